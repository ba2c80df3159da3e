"""Running measurements of a node, for summaries, metrics and status pages."""

from dataclasses import dataclass

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel, ratio
from tandem_ric.core.capabilities import ControlKind
from tandem_ric.core.messages import Control
from tandem_ric.core.signals.rounds import RoundReport
from tandem_ric.core.slicing.rules import Claims, Guard
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Unknown, Usage

# For each of the fields of `Kpis` that is a mean over ticks, the bit that makes a tick unknown.
_UNKNOWN = (Unknown.WANTED.value, Unknown.OFFERED.value, Unknown.SERVED.value, 0, 0)
_MEANS = len(_UNKNOWN)


@dataclass(frozen=True, slots=True)
class Kpis:
    """Means over those ticks of a span that had a value; NaN if none had. Shapes are (2, C, S)."""

    wanted_kbps: Floats
    offered_kbps: Floats
    served_kbps: Floats
    used_prbs: Floats
    quota_prbs: Floats
    delay_ms: Floats  # weighted by data
    carried_kbit: Floats  # the total of that data

    @classmethod
    def from_sums(cls, sums: Floats) -> Kpis:
        """Take sums of shape (total | weight, the first six fields, 2, C, S)."""
        wanted, offered, served, used, quota, delay = ratio(sums[0], sums[1], empty=np.nan)
        return cls(wanted, offered, served, used, quota, delay, sums[1, _MEANS].copy())


@kernel
def _add_tick(
    sums: Floats, values: tuple[Floats, ...], waited: Floats, carried: Floats, unknown: Ints
) -> None:
    """Add a tick's known values to the totals and weights of `Kpis.from_sums`."""
    for row in range(_MEANS):
        value, bit = values[row], _UNKNOWN[row]
        for d, c, s in np.ndindex(unknown.shape):
            if not (unknown[d, c, s] & bit or np.isnan(value[d, c, s])):
                sums[0, row, d, c, s] += value[d, c, s]
                sums[1, row, d, c, s] += 1
    for d, c, s in np.ndindex(unknown.shape):
        sums[0, _MEANS, d, c, s] += waited[d, c, s]
        sums[1, _MEANS, d, c, s] += carried[d, c, s]


def _add_known(total: Floats, count: Floats, values: Floats) -> None:
    is_known = ~np.isnan(values)
    np.add(total, values, out=total, where=is_known)
    count += is_known


class KpiAccumulator:
    """Sums since the node connected, and the newest values.

    Attributes:
        recent: KPIs of the last whole round.
        report: That round's report.
        scheduler: The schedulers last chosen, shape (2, C, S); None if the node takes none.
        guard: The `Guard` of the last decision, shape (2, C).
        has_ended_round: Whether that round ended with the last tick, or just before it.
        refused_controls: How many controls the node refused.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self.ticks = self.rounds = self.refused_controls = 0
        self._open_round: int | None = None
        self.has_ended_round = False
        self._run_sums, self._round_sums = np.zeros((2, 2, _MEANS + 1, *node.shape))
        self._has_quota, self._has_scheduler = (
            kind in node.capabilities.controls
            for kind in (ControlKind.QUOTA, ControlKind.SCHEDULER)
        )
        self._no_quota = np.full(node.shape, np.nan)
        self.recent = Kpis.from_sums(self._round_sums)
        self.report: RoundReport | None = None
        self.scheduler: Ints | None = None
        self.ue_count: Ints = np.zeros(node.shape[1:], dtype=np.int64)
        self.guard = np.zeros_like(node.prbs)
        self.score_sum, self.score_count, self.guarded_ticks = np.zeros((3, node.shape[1]))
        self._load_sum, self._load_count = np.zeros((2, node.shape[1], 2))

    @property
    def overall(self) -> Kpis:
        """KPIs since the node connected."""
        return Kpis.from_sums(self.snapshot())

    def snapshot(self) -> Floats:
        """Return a snapshot of the running sums, for `since`."""
        sums: Floats = self._run_sums + self._round_sums
        return sums

    def since(self, snapshot: Floats) -> Kpis:
        """Return the KPIs of the ticks after a `snapshot`."""
        return Kpis.from_sums(self.snapshot() - snapshot)

    @property
    def mean_load(self) -> Floats:
        """PRBs wanted over capacity in the whole rounds whose load is known, shape (C, 2)."""
        return ratio(self._load_sum, self._load_count, empty=np.nan)

    def add(
        self, usage: Usage, claims: Claims, control: Control, reports: list[RoundReport]
    ) -> None:
        """Add a tick, with the decision made from it and the round reports that it gave."""
        indication, self.has_ended_round = usage.indication, False
        number = indication.tick // self._node.round_ticks
        if self._open_round not in (None, number):  # its last tick was lost
            self._end_round(reports)
        self._open_round = number
        self.ticks += 1
        self.scheduler = control.scheduler if self._has_scheduler and not claims.no_ric else None
        self.ue_count = indication.ue_count
        if claims.guard is None:
            self.guard.fill(Guard.OFF)
        else:
            self.guard[:] = claims.guard
            self.guarded_ticks += self.guard.any(axis=0)
        quota = control.quota_prbs if self._has_quota and not claims.no_ric else self._no_quota
        rates = usage.wanted_kbps, usage.offered_kbps, usage.served_kbps
        prbs = np.ascontiguousarray(indication.used_prbs, np.float64), quota.astype(np.float64)
        delay = usage.waited_ms_kbit, usage.carried_kbit
        _add_tick(self._round_sums, (*rates, *prbs), *delay, usage.unknown)
        for report in reports:
            _add_known(self.score_sum, self.score_count, report.score)
        if self._node.ends_round(indication.tick):
            self._end_round(reports)

    def _end_round(self, reports: list[RoundReport]) -> None:
        self.report = next(r for r in reversed(reports) if r.round == self._open_round)
        self.rounds, self._open_round, self.has_ended_round = self.rounds + 1, None, True
        _add_known(self._load_sum, self._load_count, self.report.load)
        self.recent = Kpis.from_sums(self._round_sums)
        self._run_sums += self._round_sums
        self._round_sums[:] = 0
