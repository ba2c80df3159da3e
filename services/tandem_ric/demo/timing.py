"""Whether the machine keeps real time. Players cannot be slowed down, so nothing else shows it."""

from collections.abc import Iterable
from dataclasses import dataclass

from tandem_ric.demo.side import SideResults

# Chosen: both are small beside a segment, but would show in the wait to start.
_LATE_TICK_S, _LATE_REPORT_S = 0.1, 0.5
# Chosen: the share of ticks or reports that may be late.
_TOLERATED_LATE_SHARE = 0.02
# Chosen: the share of playing time for which the browser may fall behind. It is a fifth of the
# time that modelled players wait in the default scenario.
_TOLERATED_STARVED_SHARE = 0.0005


@dataclass(slots=True)
class Timing:
    """Counts of the cell's ticks and of the page's reports on them."""

    ticks: int = 0
    late_ticks: int = 0
    reports: int = 0
    late_reports: int = 0

    def add_tick(self, lag_s: float) -> None:
        self.ticks += 1
        self.late_ticks += lag_s > _LATE_TICK_S

    def add_report(self, lag_s: float) -> None:
        self.reports += 1
        self.late_reports += lag_s > _LATE_REPORT_S

    def why_too_busy(self, sides: Iterable[SideResults]) -> str | None:
        """Return the sign that the machine did not keep real time, if there is one."""
        if self.late_ticks > _TOLERATED_LATE_SHARE * self.ticks:
            return f"{self.late_ticks} of the cell's {self.ticks} ticks were late"
        if self.late_reports > _TOLERATED_LATE_SHARE * self.reports:
            return f"{self.late_reports} of the page's {self.reports} reports were late"
        for side in sides:
            if side.starved_s > _TOLERATED_STARVED_SHARE * side.played_s:
                return f"players stalled for {side.starved_s:.1f} s with video in their buffers"
        return None
