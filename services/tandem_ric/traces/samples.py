"""A table's times, rates and CQIs as checked numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.traces.formats import PLAIN, SRSENB, SRSUE
from tandem_ric.traces.model import MAX_CQI, NotATraceError
from tandem_ric.traces.table import Table
from tandem_ric.traces.values import has_decimal_commas, read_numbers, read_times_ms

# Design limit: 1 Tbit/s is beyond any UE, and points to a wrong column or unit.
MAX_KBPS = 1e9


@dataclass(frozen=True)
class Samples:
    """Values by row, with NaN for missing.

    Attributes:
        rows: Each one's row in the table, shape (num_rows,).
        time_ms: Shape (num_rows,).
        kbps: Downlink and uplink, shape (2, num_rows). A byte counter's column is still in bytes.
        cqi: Shape (num_rows,).
    """

    rows: NDArray[np.int64]
    time_ms: NDArray[np.float64]
    kbps: NDArray[np.float64]
    cqi: NDArray[np.float64]

    def take(self, indices: NDArray[np.int64]) -> Samples:
        """Return the samples at `indices`."""
        return Samples(
            self.rows[indices], self.time_ms[indices], self.kbps[:, indices], self.cqi[indices]
        )

    def in_time_order(self) -> Samples:
        """Return the samples sorted by time; equal times keep their order."""
        return self.take(np.argsort(self.time_ms, kind="stable"))


def read_samples(table: Table) -> Samples:
    """Return all rows' samples, or raise for the first value that cannot be one."""
    log_format = table.header.format
    decimal_commas = has_decimal_commas(table)
    unit_ms = 1.0 if log_format in (SRSUE, SRSENB) else 1e3
    time_ms = read_times_ms(table, decimal_commas=decimal_commas, unit_ms=unit_ms)
    dl, ul, cqi = (
        read_numbers(table, role, decimal_commas=decimal_commas) for role in ("dl", "ul", "cqi")
    )
    for role, rates in (("dl", dl), ("ul", ul)):
        if log_format in (SRSUE, SRSENB):
            # They divide the bits by a number of subframes that can be 0.
            rates[np.isposinf(rates)] = np.nan
        column = table.header.columns.get(role)
        if column and column.factor:
            bad = (rates < 0) | (rates > MAX_KBPS / column.factor)
            table.refuse(pl.Series(bad), role, "but a rate lies between 0 and 1 Tbit/s")
            rates *= column.factor
    if np.isnan(dl).all():
        raise NotATraceError(f"column {table.header.columns['dl'].header!r} has no values")
    out_of_range = (cqi < 0) | (cqi > MAX_CQI)
    if log_format == PLAIN:
        table.refuse(pl.Series(out_of_range), "cqi", f"but a CQI lies between 0 and {MAX_CQI}")
    # Phones report an unknown CQI as -1 or as the largest integer.
    cqi[out_of_range] = np.nan
    return Samples(np.arange(dl.size), time_ms, np.stack([dl, ul]), cqi)
