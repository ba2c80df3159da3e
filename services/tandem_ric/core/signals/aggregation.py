"""The xApp's side of signal learning: ties scores to the signal in force, and runs GASH."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.messages import Scores
from tandem_ric.core.signals import gash
from tandem_ric.core.signals.inference import AllocationHistory
from tandem_ric.core.signals.outliers import mean_scores
from tandem_ric.core.signals.regions import check_region
from tandem_ric.core.signals.rounds import ASSUMED_LOAD, Region, RoundReport, signal_space
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Unknown, Usage

# Design limit on memory: scores for a round further back, about a minute by default, are dropped.
RETAINED_ROUNDS = 64
# The next round's load is expected this far from the last round's mean towards its last tick.
# Chosen near 1, since the last tick is the nearest to that round.
RECENCY = 0.9
# Inferred demand falls with the signal, so there the expected load is a moving average at this
# rate. Chosen, to span about three rounds.
INFERRED_RATE = 0.3
# What makes a cell's wanted load, offered load and backlog unknown.
_LOAD_UNKNOWN = Unknown.WANTED | Unknown.OFFERED | Unknown.CQI
_UNKNOWN = (_LOAD_UNKNOWN, _LOAD_UNKNOWN, Unknown.BUFFER | Unknown.CQI)


@dataclass(slots=True)
class _Round:
    """What is kept of a round until its scores arrive."""

    number: int
    levels: Ints  # (C, K)
    is_constant: Bools  # (C,): whether those levels held in every tick
    ues: Ints  # (C,)
    backlog: Floats  # (C, 2, K), as in `RoundReport`
    loads: Floats  # (2, C, K): wanted and offered, averaged over the ticks in which they were known
    ticks: Ints  # (C, K): how many those were
    last: Floats  # (3, C, K): the last known wanted load, offered load, and queues in seconds
    inferred: Bools  # (C, 1): whether no demand was reported in its first tick
    expected: Floats  # (C, K): the load expected as it began, NaN if none was

    @property
    def load(self) -> Floats:
        """The load that its scores are learned at, shape (C, K); NaN if it is unknown."""
        # A round's inferred load would take the credit for what its signal did.
        load = np.where(self.inferred, self.expected, self.loads[0])
        return np.where(self.ticks > 0, load, np.nan)


@kernel
def _cell_shares(
    amounts: tuple[Floats, ...], kbps_per_prb: Floats, cell: Ints, prbs: Ints, unknown: Ints
) -> Floats:
    """Turn wanted rates, offered rates and buffers (2, U) into shares of each cell's PRBs.

    Returns:
        Shape (3, C, 2), with NaN where a UE's amount or channel is unknown.
    """
    shares = np.zeros((len(amounts), prbs.shape[1], 2))
    for k, ue in np.ndindex(kbps_per_prb.shape):
        per_kbps = 1 / (kbps_per_prb[k, ue] * prbs[k, cell[ue]])
        for i, amount in enumerate(amounts):
            shares[i, cell[ue], k] += amount[k, ue] * per_kbps
    for k, c, s in np.ndindex(unknown.shape):
        for i, bits in enumerate(_UNKNOWN):
            if unknown[k, c, s] & bits:
                shares[i, c, k] = np.nan
    return shares


@kernel
def _add_tick(
    loads: Floats, ticks: Ints, last: Floats, now: Floats, same: Bools, first: Ints, levels: Ints
) -> None:
    """Add a tick's shares `now` to a `_Round`. Clear `same` if `levels` have changed."""
    for c, k in np.ndindex(ticks.shape):
        same[c] &= levels[c, k] == first[c, k]
        ticks[c, k] += not np.isnan(now[0, c, k])
        for i in range(len(now)):
            if not np.isnan(now[i, c, k]):
                last[i, c, k] = now[i, c, k]
                if i < len(loads):
                    loads[i, c, k] += (now[i, c, k] - loads[i, c, k]) / ticks[c, k]


def by_round(groups: Iterable[Scores]) -> tuple[Scores, ...]:
    """Join groups of scores so that each round has one."""
    parts: defaultdict[int, list[Scores]] = defaultdict(list)
    for group in groups:
        parts[group.round].append(group)
    return tuple(
        Scores(number, np.hstack([g.cell for g in some]), np.hstack([g.value for g in some]))
        for number, some in parts.items()
    )


class RoundAggregator:
    """Aggregates ticks and UEs' scores into a `RoundReport` for each round.

    Attributes:
        history: Where GASH gets its ranges.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._space = space = signal_space(node)
        self.history = AllocationHistory(space)
        self._rounds: dict[int, _Round] = {}
        self._region: Region | None = None
        self._open_round: _Round | None = None
        self._backlog, self._expected = np.zeros(space[:2]), np.full(space[:2], np.nan)
        self._no_cuts = np.zeros((*space, space.levels)), np.zeros(space)
        self._shrunk = gash.Shrunk(*self._no_cuts, None)

    def set_region(self, region: Region | None) -> None:
        """Cut `region` when the round ends, since ranges depend on the load that it ends with.

        Raises:
            InputError: The region does not fit the node or is not finite.
        """
        if region:
            check_region(region, self._space)
        self._region = region

    def has_round(self, number: int) -> bool:
        """Whether scores for this round can be tied to its signal."""
        return number in self._rounds

    def observe(self, usage: Usage, more_scores: Scores | None = None) -> list[RoundReport]:
        """Take a tick. Return reports for the rounds it ends and for those it brings scores for.

        A round ends with its last tick or, if that was lost, with the first of a later round.
        """
        indication, demand, links = usage.indication, usage.ue_demand, usage.links
        number, scores, reports = indication.tick // self._node.round_ticks, indication.scores, []
        if more_scores:
            scores = by_round((*scores, more_scores))
        if (overdue := self._open_round) and overdue.number != number:
            reports = self._advance([s for s in scores if s.round < number], usage, overdue)
            scores = tuple(s for s in scores if s.round >= number)
        record = self._open_round = self._rounds.get(number) or self._open(number, usage)
        buffer_kbit = np.ascontiguousarray(indication.buffer_kbit, np.float64)
        amounts = demand.wanted_kbps, demand.offered_kbps, buffer_kbit
        cells = links.members.cell, self._node.prbs, usage.unknown
        now = _cell_shares(amounts, links.kbps_per_prb, *cells)
        sums = record.loads, record.ticks, record.last
        _add_tick(*sums, now, record.is_constant, record.levels, indication.levels)
        ending = record if self._node.ends_round(indication.tick) else None
        return reports + self._advance(scores, usage, ending) if scores or ending else reports

    def _advance(
        self, scores: Iterable[Scores], usage: Usage, ending: _Round | None
    ) -> list[RoundReport]:
        """Close the `ending` round if there is one, report on `scores`, and fit the history."""
        if ending:
            self._close(ending)
        reports = [self._report(s) for s in scores if s.round in self._rounds]
        # Without demand on E2 the send ratios are unknown, so the history cannot be fitted.
        if usage.indication.demand:
            for report in reports:
                is_known = ~np.isnan(report.load).any(axis=1)
                score = np.where(is_known, report.score, np.nan)
                offered = self._rounds[report.round].loads[1]
                self.history.learn_score(replace(report, score=score).with_assumptions(), offered)
            if ending:
                usable = ending.is_constant & ending.ticks.all(axis=1)
                self.history.learn_response(ending.levels, usable, ending.loads)
        return self._with_cuts(reports, ending.number) if ending else reports

    def _open(self, number: int, usage: Usage) -> _Round:
        if len(self._rounds) >= RETAINED_ROUNDS:
            del self._rounds[next(iter(self._rounds))]
        indication, shape = usage.indication, self._space[:2]
        self._rounds[number] = _Round(
            number,
            indication.levels,
            is_constant=np.ones(len(indication.levels), dtype=bool),
            ues=indication.ue_count.sum(axis=1),
            backlog=self._backlog[:, None].repeat(2, axis=1),
            loads=np.zeros((2, *shape)),
            ticks=np.zeros(shape, dtype=np.int64),
            last=np.full((3, *shape), np.nan),
            inferred=usage.demand_inferred[:, None],
            expected=self._expected,
        )
        return self._rounds[number]

    def _close(self, record: _Round) -> None:
        """Bring the backlog and the expected load up to date. What is unknown stays as it was."""
        round_s, (last_load, _, queued_s) = self._node.round_ticks * self._node.tick_s, record.last
        self._backlog = np.where(np.isnan(queued_s), self._backlog, queued_s / round_s)
        record.backlog[:, 1] = self._backlog
        np.copyto(record.backlog, np.nan, where=np.isnan(queued_s)[:, None])
        wanted, offered = record.loads
        reported = RECENCY * last_load + (1 - RECENCY) * wanted + self._backlog
        arrived = offered + self._backlog
        inferred = self._expected + INFERRED_RATE * (arrived - self._expected)
        load = np.where(record.inferred, np.where(np.isnan(inferred), arrived, inferred), reported)
        self._expected = np.where(record.ticks > 0, load, self._expected)
        self._open_round = None

    def _report(self, scores: Scores) -> RoundReport:
        record = self._rounds[scores.round]
        mean, count = mean_scores(scores.cell, scores.value, self._space.cells)
        return RoundReport(
            scores.round,
            record.levels,
            np.where(record.is_constant, mean, np.nan),
            record.load,
            self._expected,
            np.minimum(count / np.maximum(record.ues, 1), 1),
            record.backlog.copy(),
            *self._shrunk[:2],
        )

    def _with_cuts(self, reports: list[RoundReport], number: int) -> list[RoundReport]:
        """Run GASH. The report on the round that ends comes last, and carries the region."""
        region, self._region = self._region, None
        self._shrunk = gash.Shrunk(*self._no_cuts, None)
        if region:
            load = np.where(np.isnan(self._expected), ASSUMED_LOAD, self._expected)
            self._shrunk = gash.shrink(
                region, load, self.history.ranges(load), self._node.round_ticks
            )
        if all(report.round != number for report in reports):
            reports.append(self._report(Scores(number, np.zeros(0, dtype=np.int64), np.zeros(0))))
        *late, closing = sorted(reports, key=lambda report: report.round == number)
        precision, moment, region = self._shrunk
        return [
            *(replace(report, cut_precision=precision, cut_moment=moment) for report in late),
            replace(closing, cut_precision=precision, cut_moment=moment, region=region),
        ]
