"""Traces, as the readers and the generator return them."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

# The built-in application models of `core.radio.applications`.
APPLICATIONS = ("video", "download", "urllc", "mtc")
# The CQI has 4 bits (3GPP TS 38.214, Table 5.2.2.1-2).
MAX_CQI = 15


@dataclass(frozen=True)
class Trace:
    """One UE's traffic and channel on a regular time grid.

    Attributes:
        name: Relative to the source, and the same for a zip and its unpacked folder.
        application: One of `APPLICATIONS`, or None if the log does not tell.
        step_ms: Spacing of the grid.
        kbps: Downlink and uplink rates, shape (2, num_steps), finite and not negative.
        cqi: From 1 to 15, shape (num_steps,).
        slice_name: The plain format's `slice` column, if there is one.
    """

    name: str
    application: str | None
    step_ms: int
    kbps: NDArray[np.float64]
    cqi: NDArray[np.uint8]
    slice_name: str | None = None

    @property
    def duration_s(self) -> float:
        """How long one replay lasts."""
        return self.cqi.size * self.step_ms / 1000


@dataclass(frozen=True)
class RowCounts:
    """Counts and sums over rows as logged, before resampling. `+` adds them field by field.

    An srsUE report is one row whatever its carriers, and so is each step of a Mahimahi trace.
    """

    rows: int = 0
    dl_kbps_sum: float = 0.0
    ul_kbps_sum: float = 0.0
    missing_dl: int = 0
    missing_ul: int = 0
    missing_cqi: int = 0
    repeated_stamps: int = 0
    unordered_stamps: int = 0
    long_gaps: int = 0
    cut_off_lines: int = 0

    def __add__(self, other: RowCounts) -> RowCounts:
        return RowCounts(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def mean_dl_kbps(self) -> float | None:
        """Mean over the rows that have a downlink rate, or None if none has."""
        present = self.rows - self.missing_dl
        return self.dl_kbps_sum / present if present else None

    @property
    def mean_ul_kbps(self) -> float | None:
        """Mean over the rows that have an uplink rate, or None if none has."""
        present = self.rows - self.missing_ul
        return self.ul_kbps_sum / present if present else None


@dataclass(frozen=True)
class Skipped:
    """A file that holds no trace, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class TraceSet:
    """Traces, with an account of what was read to get them.

    Attributes:
        source: The path as given, or "synthetic".
        traces: Sorted by name, never empty.
        row_counts: One for each of `traces`; none for generated traces, which have no log.
        formats: The format of each file that was read.
        skipped: The files that were not.
        assumptions: What was assumed or changed to get the traces, in one sentence for each kind.
    """

    source: str
    traces: tuple[Trace, ...]
    row_counts: tuple[RowCounts, ...] = ()
    formats: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    assumptions: tuple[str, ...] = ()

    @property
    def files(self) -> int:
        """How many files were read."""
        return len(self.formats)

    @property
    def logged(self) -> RowCounts:
        """Counts and sums over the rows of all traces, as logged."""
        return sum(self.row_counts, RowCounts())


class NotATraceError(Exception):
    """A file is not a trace. It is skipped, and is an error only if no other file is a trace."""
