"""The xApp's side of signal learning: ties scores to the signal in force, and runs GASH."""

from dataclasses import dataclass, replace

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.messages import Scores
from tandem_ric.core.signals import gash
from tandem_ric.core.signals.inference import AllocationHistory
from tandem_ric.core.signals.outliers import mean_scores
from tandem_ric.core.signals.regions import check_region
from tandem_ric.core.signals.rounds import Region, RoundReport, SignalSpace
from tandem_ric.core.topology import Direction, NodeInfo
from tandem_ric.core.usage import Usage

# Scores for a round further back than this are dropped.
REMEMBERED_ROUNDS = 64
# The next round's load is expected this far from the last round's mean towards its last tick.
RECENCY = 0.9
# Inferred demand falls with the signal, so there the expected load follows it only at this rate.
INFERRED_RATE = 0.3


def signal_space(node: NodeInfo) -> SignalSpace:
    return SignalSpace(len(node.cell_numbers), len(Direction), node.num_levels)


@dataclass(slots=True)
class _Round:
    levels: Ints  # (C, K)
    steady: Bools  # (C,): whether those levels held in every tick
    ues: Ints  # (C,)
    backlog: Floats  # (C, 2, K), as in `RoundReport`
    loads: Floats  # (2, C, K): wanted and offered, averaged over the ticks so far
    context: Floats  # (C, K): the load that its scores are learned at
    ticks: int = 0


@kernel
def _cell_shares(
    amounts: tuple[Floats, ...], kbps_per_prb: Floats, cell: Ints, prbs: Ints
) -> Floats:
    """Turn N amounts per UE (2, U) into shares of each cell's PRBs, shape (N, C, 2)."""
    shares = np.zeros((len(amounts), prbs.shape[1], 2))
    for k, ue in np.ndindex(kbps_per_prb.shape):
        per_kbps = 1 / (kbps_per_prb[k, ue] * prbs[k, cell[ue]])
        for i, amount in enumerate(amounts):
            shares[i, cell[ue], k] += amount[k, ue] * per_kbps
    return shares


@kernel
def _add_tick(
    loads: Floats, steady: Bools, levels: Ints, ticks: int, now: Floats, heard: Ints
) -> None:
    for i, c, k in np.ndindex(loads.shape):
        loads[i, c, k] += (now[i, c, k] - loads[i, c, k]) / ticks
        steady[c] &= heard[c, k] == levels[c, k]


class Ledger:
    """Turns ticks into reports on rounds.

    Attributes:
        history: Where GASH gets its ranges.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._space = space = signal_space(node)
        self.history = AllocationHistory(space)
        self._rounds: dict[int, _Round] = {}
        self._region: Region | None = None
        self._backlog = self._latest_load = np.zeros(space[:2])
        self._no_cuts = np.zeros((*space, space.levels)), np.zeros(space)
        self._shrunk = gash.Shrunk(*self._no_cuts, None)

    def shrink(self, region: Region | None) -> None:
        """Cut `region` when the round ends, since ranges depend on the load that it ends with.

        Raises:
            InputError: The region does not fit the node or is not finite.
        """
        if region:
            check_region(region, self._space)
        self._region = region

    def observe(self, usage: Usage) -> list[RoundReport]:
        """Take a tick. Return reports for the round it ends and for rounds it brings scores for."""
        seen, demand, links = usage.indication, usage.ue_demand, usage.links
        number, tick_in_round = divmod(seen.tick, self._node.round_ticks)
        record = self._rounds.get(number) or self._open(number, usage)
        amounts = demand.wanted_kbps, demand.offered_kbps, seen.buffer_kbit
        now = _cell_shares(amounts, links.kbps_per_prb, links.members.cell, self._node.prbs)
        record.ticks += 1
        _add_tick(record.loads, record.steady, record.levels, record.ticks, now, seen.levels)

        ends = tick_in_round == self._node.round_ticks - 1
        if ends:
            self._close(record, now[0], queued_s=now[2], inferred=usage.demand_inferred)
        reports = [self._report(s) for s in seen.scores if s.round in self._rounds]
        # Without demand on E2 nothing tells what was held back, so history has nothing to learn.
        if seen.demand:
            for report in reports:
                self.history.learn_score(report, self._rounds[report.round].loads[1])
            if ends:
                self.history.learn_response(record.levels, record.steady, record.loads)
        return self._with_cuts(reports, number) if ends else reports

    def _open(self, number: int, usage: Usage) -> _Round:
        if len(self._rounds) >= REMEMBERED_ROUNDS:
            del self._rounds[next(iter(self._rounds))]
        seen, loads = usage.indication, np.zeros((2, *self._space[:2]))
        self._rounds[number] = _Round(
            seen.levels,
            steady=np.ones(len(seen.levels), dtype=bool),
            ues=seen.ue_count.sum(axis=1),
            backlog=self._backlog[:, None].repeat(2, axis=1),
            loads=loads,
            # A round's inferred load would take the credit for what its signal did.
            context=self._latest_load if usage.demand_inferred else loads[0],
        )
        return self._rounds[number]

    def _close(
        self, record: _Round, last_load: Floats, queued_s: Floats, *, inferred: bool
    ) -> None:
        round_s = self._node.round_ticks * self._node.tick_s
        self._backlog = record.backlog[:, 1] = queued_s / round_s
        wanted, offered = record.loads
        if inferred:
            surprise = offered + self._backlog - self._latest_load
            self._latest_load = self._latest_load + INFERRED_RATE * surprise
        else:
            self._latest_load = RECENCY * last_load + (1 - RECENCY) * wanted + self._backlog

    def _report(self, scores: Scores) -> RoundReport:
        record = self._rounds[scores.round]
        mean, count = mean_scores(scores.cell, scores.value, self._space.cells)
        return RoundReport(
            scores.round,
            record.levels,
            np.where(record.steady, mean, np.nan),
            record.context.copy(),
            self._latest_load,
            np.minimum(count / np.maximum(record.ues, 1), 1),
            record.backlog.copy(),
            *self._shrunk[:2],
        )

    def _with_cuts(self, reports: list[RoundReport], number: int) -> list[RoundReport]:
        """Run GASH. The report on the round that ends comes last, and carries the region."""
        region, self._region = self._region, None
        self._shrunk = gash.Shrunk(*self._no_cuts, None)
        if region:
            ranges = self.history.ranges(self._latest_load)
            self._shrunk = gash.shrink(region, self._latest_load, ranges, self._node.round_ticks)
        if all(report.round != number for report in reports):
            reports.append(self._report(Scores(number, np.zeros(0, dtype=np.int64), np.zeros(0))))
        *late, closing = sorted(reports, key=lambda report: report.round == number)
        precision, moment, region = self._shrunk
        return [
            *(replace(report, cut_precision=precision, cut_moment=moment) for report in late),
            replace(closing, cut_precision=precision, cut_moment=moment, region=region),
        ]
