"""Read Mahimahi's traces of a link's capacity.

Each line is a time in ms at which one packet of 1,500 bytes can cross the link, and the trace
starts again at its last time (traces/README and src/frontend/link_queue.cc in ravinet/mahimahi).
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from tandem_ric.errors import InputError
from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.formats import MAHIMAHI
from tandem_ric.traces.grid import DEFAULT_CQI
from tandem_ric.traces.model import NotATraceError, RowCounts, Trace
from tandem_ric.traces.parsed import ParsedLog
from tandem_ric.traces.sources import SourceFile, without_gzip_suffix

_PACKET_KBIT = 12.0
# Chosen: the default tick.
_STEP_MS = 100
# Design limit on the mean time between packets. It bounds the grid's size by the file's.
_MAX_SPACING_MS = 10_000
_FIRST_LINE = re.compile(r"\s*[0-9]+[^\S\n]*(\n|\Z)")
# 18 digits fit a 64-bit integer.
_BAD_LINE = re.compile(r"(?m)^(?![^\S\n]*[0-9]{0,18}[^\S\n]*$).+")


@dataclass(frozen=True)
class Schedule:
    """One file's sorted packet times in ms, and whether a cut-off last line was dropped."""

    times_ms: NDArray[np.int64]
    cut_off: bool

    @property
    def period_ms(self) -> int:
        """The time after which the schedule repeats."""
        return int(self.times_ms[-1])

    def kbps(self, edges_ms: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the mean rate between each two of `edges_ms`, shape (num_edges - 1,)."""
        periods, rest_ms = np.divmod(edges_ms, self.period_ms)
        packets = periods * self.times_ms.size + np.searchsorted(self.times_ms, rest_ms, "right")
        kbps: NDArray[np.float64] = np.diff(packets) * _PACKET_KBIT * 1000 / np.diff(edges_ms)
        return kbps


def direction_of(name: PurePosixPath) -> str | None:
    """Return "down" or "up" if the file's suffix says so."""
    suffix = without_gzip_suffix(name).suffix.lower()
    return suffix[1:] if suffix in (".down", ".up") else None


def read_schedule(file: SourceFile, text: str) -> Schedule | None:
    """Parse `text`, the content of `file`, or return None if it is not one integer to a line."""
    named = direction_of(file.name)
    if not _FIRST_LINE.match(text):
        if named and text.strip():
            raise NotATraceError("its first line is not a Mahimahi time in whole ms")
        return None

    def error(line: int, cause: str) -> Exception:
        # Without the suffix, the file may be any list of numbers.
        if named:
            return InputError(f"{file.location}, line {line}: {cause}")
        return NotATraceError(f"no header, and no Mahimahi trace at line {line}: {cause}")

    if bad := _BAD_LINE.search(text):
        if not named:
            return None
        raise error(
            text.count("\n", 0, bad.start()) + 1, f"{bad[0][:60]!r} is not a time in whole ms"
        )
    times_ms = np.array(text.split(), dtype=np.int64)
    cut_off = (
        times_ms.size > 1 and text[-1].isdigit() and len(str(times_ms[-1])) < len(str(times_ms[-2]))
    )
    times_ms = times_ms[:-1] if cut_off else times_ms
    falls = np.flatnonzero(np.diff(times_ms) < 0) + 1
    if falls.size:
        raise error(
            _line_of(text, falls[0]), f"{times_ms[falls[0]]} is less than the time before it"
        )
    if not 0 < times_ms[-1] <= _MAX_SPACING_MS * times_ms.size:
        raise error(
            _line_of(text, times_ms.size - 1),
            f"the last time is {times_ms[-1]} ms, but must be above 0 and leave a packet "
            f"every {_MAX_SPACING_MS // 1000} s on average; times count from the trace's start",
        )
    return Schedule(times_ms, cut_off)


def _line_of(text: str, packet: int) -> int:
    return [number for number, line in enumerate(text.split("\n"), 1) if line.strip()][packet]


def join_directions(
    schedules: Mapping[PurePosixPath, Schedule],
) -> Iterator[tuple[PurePosixPath, ParsedLog]]:
    """Yield a name and a log for each pair of NAME.down and NAME.up, and for each other file."""
    stems: defaultdict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
    for name in schedules:
        stems[without_gzip_suffix(name).with_suffix("") if direction_of(name) else name].append(
            name
        )
    for stem, names in stems.items():
        pair = {direction_of(name): schedules[name] for name in names}
        if len(names) == 2 and pair.keys() == {"down", "up"}:
            yield stem, _log(pair["down"], pair["up"])
            continue
        for name in names:
            alone = schedules[name]
            yield name, _log(None, alone) if direction_of(name) == "up" else _log(alone, None)


def _log(down: Schedule | None, up: Schedule | None) -> ParsedLog:
    given = [schedule for schedule in (down, up) if schedule]
    duration_ms = max(schedule.period_ms for schedule in given)
    num_steps = max(1, round(duration_ms / _STEP_MS))
    edges_ms = np.linspace(0, duration_ms, num_steps + 1)
    trace = Trace(
        name="",
        application="download",
        step_ms=round(duration_ms / num_steps),
        kbps=np.stack([s.kbps(edges_ms) if s else np.zeros(num_steps) for s in (down, up)]),
        cqi=np.full(num_steps, DEFAULT_CQI, dtype=np.uint8),
    )
    dl_kbps, ul_kbps = (
        s.times_ms.size * _PACKET_KBIT * 1000 / s.period_ms if s else 0.0 for s in (down, up)
    )
    counts = RowCounts(
        rows=num_steps,
        dl_kbps_sum=dl_kbps * num_steps,
        ul_kbps_sum=ul_kbps * num_steps,
        missing_dl=0 if down else num_steps,
        missing_ul=0 if up else num_steps,
        missing_cqi=num_steps,
        cut_off_lines=sum(schedule.cut_off for schedule in given),
    )
    assumed = {
        Assumption.CAPACITY: 1,
        Assumption.LOOPED_DIRECTION: int(given[0].period_ms != given[-1].period_ms),
        Assumption.CUT_OFF_LINE: counts.cut_off_lines,
        Assumption.NO_DOWNLINK: int(down is None),
        Assumption.NO_UPLINK: int(up is None),
        Assumption.NO_CQI: 1,
    }
    return ParsedLog(MAHIMAHI, [(trace, counts)], Counter(assumed), num_files=len(given))
