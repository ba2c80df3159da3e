"""The xApp's side of signals to video players: who plays, and how far each is capped."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel, ratio
from tandem_ric.core.messages import Caps, Players, Scores
from tandem_ric.core.radio.regrouping import Regrouping
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.signals import rules
from tandem_ric.core.signals.outliers import mean_scores, winsorised
from tandem_ric.core.signals.rounds import CapRule, RoundReport
from tandem_ric.core.signals.score_estimates import estimated_scores
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Usage

# Chosen: a UE counts as a player for this many rounds after its last report, in case one is lost.
_LIFETIME_ROUNDS = 3
# The time constant of the channel's and the queue's averages. From 1 to 10 s gains the same.
_AVERAGE_S = 3.0
# Rows of the table: a player's last report, moving averages, and sums over the open round.
_WANTED, _OFFERED, _SCORE, _UNTIL_TICK, _RATE, _WAITING, _WAITED_TICKS, _PRB_TICKS = range(8)


class PlayerCounts(NamedTuple):
    """Each cell's players, shape (C,) each. Rates are the downlink's."""

    playing: Ints
    capped: Ints
    wanted_kbps: Floats
    offered_kbps: Floats


@kernel
def _add_tick(
    table: Floats, kbps_per_prb: Floats, served_kbps: Floats, buffer_kbit: Floats, weight: float
) -> None:
    """Add a tick's downlink measurements (2, U). An unknown queue adds nothing to the price."""
    for ue in range(table.shape[1]):
        rate, is_waiting = kbps_per_prb[0, ue], buffer_kbit[0, ue] > 0
        table[_RATE, ue] += (weight if table[_RATE, ue] else 1.0) * (rate - table[_RATE, ue])
        table[_WAITING, ue] += weight * (is_waiting - table[_WAITING, ue])
        # With no queue to judge it by, a UE gets no estimate for the round.
        table[_WAITED_TICKS, ue] += np.nan if np.isnan(buffer_kbit[0, ue]) else 1.0 * is_waiting
        if served_kbps[0, ue] > 0:
            table[_PRB_TICKS, ue] += served_kbps[0, ue] / rate


class PlayerTable:
    """A node's UEs, with the reports of those that play video.

    The price of a cell comes from the queues that the node measures. So the rates that a player
    claims move no other player's cap.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._members = Membership(np.zeros(node.shape[1:], dtype=np.int64))
        self._ue_id = np.zeros(0, dtype=np.int64)
        self._table = np.zeros((_PRB_TICKS + 1, 0))
        self._tick = self._until_tick = self._round_ticks = 0
        self._kbps_per_prb = self._members.zeros
        self._weight = -np.expm1(-node.tick_s / _AVERAGE_S)

    @property
    def has_players(self) -> bool:
        return self._tick < self._until_tick

    def observe(self, usage: Usage) -> None:
        """Take a tick. With no players, that only follows the UEs."""
        indication, links = usage.indication, usage.links
        if links.members is not self._members:
            change = Regrouping(self._members, self._ue_id, indication.ue_count, indication.ue_id)
            self._table = change.carry(self._table)
            self._table[_RATE, change.has_moved] = 0
            self._members, self._ue_id = links.members, indication.ue_id
        self._tick = indication.tick
        if indication.players:
            self.report(indication.players)
        if self.has_players:
            flows = indication.served_kbps, indication.buffer_kbit
            _add_tick(self._table, links.kbps_per_prb, *flows, self._weight)
            self._round_ticks += 1
        self._kbps_per_prb = links.kbps_per_prb

    def report(self, players: Players) -> None:
        """Take players' reports. Those with no demand, or of an unknown UE, are left out."""
        has_demand = ~np.isnan(players.wanted_kbps)
        _, given, at = np.intersect1d(players.ue_id[has_demand], self._ue_id, return_indices=True)
        if not len(at):
            return
        if not self.has_players:  # the averages have not been kept up
            self._table[_RATE:], self._round_ticks = 0, 0
        self._until_tick = self._tick + _LIFETIME_ROUNDS * self._node.round_ticks
        reported = players.wanted_kbps, players.offered_kbps, players.score
        self._table[:_UNTIL_TICK, at] = np.array(reported)[:, has_demand][:, given]
        self._table[_UNTIL_TICK, at] = self._until_tick

    @property
    def is_playing(self) -> Bools:
        """Whether each UE has a player, shape (U,)."""
        is_playing: Bools = self._table[_UNTIL_TICK] > self._tick
        return is_playing

    def with_loads(self, report: RoundReport, usage: Usage) -> RoundReport:
        """Return `report` with its `open_loop_load` and `known_load`, by the tick of `usage`."""
        members, is_inferred = self._members, usage.demand_inferred
        wanted_prbs = usage.ue_demand.wanted_kbps / usage.links.kbps_per_prb
        is_open_loop = np.ones(self._node.shape[1:], dtype=bool) & ~is_inferred[:, None]
        is_open_loop[:, self._node.closed_loop] = False
        open_loop_prbs = members.total(wanted_prbs * ~self.is_playing) * is_open_loop
        share = ratio(open_loop_prbs.sum(axis=2), members.total(wanted_prbs).sum(axis=2))
        return replace(
            report,
            open_loop_load=np.nan_to_num(report.latest_load) * share.T,
            known_load=np.where(
                is_inferred, self._by_cell(self._wanted_shares()), np.nan_to_num(report.load[:, 0])
            ),
        )

    def caps(self, levels: Ints, rule: CapRule | None, guaranteed_kbps: Floats) -> Caps:
        """Return every UE's cap, which is infinite for one that has no player or is not held back.

        Args:
            levels: The cells' signal, shape (C, 2), which holds for players too.
            guaranteed_kbps: Each slice's, shape (2, C, S). No cap is below an equal share of it.
        """
        members, top, is_playing = self._members, self._node.num_levels - 1, self.is_playing
        cell, wanted_kbps = members.cell, self._table[_WANTED] * is_playing
        strength = levels[cell, 0] / top
        if rule:
            weight = np.where(is_playing, rules.PLAYER_WEIGHT, rules.WAITING_WEIGHT)
            price = rule.intensity * self._by_cell(weight * self._table[_WAITING])
            own = rules.player_strength(price[cell], self._wanted_shares())
            strength = np.maximum(strength, np.minimum(own, rule.highest[cell] / top))
        max_kbps = wanted_kbps * rules.rate_share(strength)
        if guaranteed_kbps.any():
            playing = members.total(is_playing * members.ones)
            equal_share_kbps = members.spread(ratio(guaranteed_kbps, playing))[0]
            max_kbps = np.clip(equal_share_kbps, max_kbps, wanted_kbps)
        is_capped = ~np.isclose(max_kbps, wanted_kbps)
        return Caps(self._ue_id, np.where(is_capped, max_kbps, np.inf))

    def counts(self, caps: Caps) -> PlayerCounts:
        """Count each cell's players under the result of `caps`."""
        cell, cells = self._members.cell, self._node.shape[1]
        wanted_kbps, offered_kbps = (
            np.nan_to_num(self._table[[_WANTED, _OFFERED]]) * self.is_playing
        )
        return PlayerCounts(
            playing=np.bincount(cell[self.is_playing], minlength=cells),
            capped=np.bincount(cell[np.isfinite(caps.max_kbps)], minlength=cells),
            wanted_kbps=self._by_cell(wanted_kbps),
            offered_kbps=self._by_cell(offered_kbps),
        )

    def take_scores(self, number: int) -> Scores:
        """Return the scores reported since the last call, as those of round `number`."""
        is_given = self.is_playing & ~np.isnan(self._table[_SCORE])
        cell, value = self._members.cell[is_given], self._table[_SCORE, is_given]
        self._table[_SCORE] = np.nan
        return Scores(number, cell, winsorised(cell, value))

    def mean_score_of_all(self, given: Sequence[Scores]) -> Floats:
        """End a round. Return the mean (C,) of the `given` scores and estimates for other UEs."""
        ticks, prbs = max(self._round_ticks, 1), self._node.prbs[0, self._members.cell]
        waited, used = self._table[_WAITED_TICKS] / ticks, self._table[_PRB_TICKS] / ticks / prbs
        is_active = ~self.is_playing & (waited + used > 0)
        self._table[_WAITED_TICKS:], self._round_ticks = 0, 0
        cell = np.concatenate((*(g.cell for g in given), self._members.cell[is_active]))
        value = np.concatenate(
            (*(g.value for g in given), estimated_scores(waited, used)[is_active])
        )
        return mean_scores(cell, value, self._node.shape[1])[0]

    def _wanted_shares(self) -> Floats:
        averaged, prbs = self._table[_RATE], self._node.prbs[0, self._members.cell]
        kbps_per_prb = np.where(averaged > 0, averaged, self._kbps_per_prb[0])
        return ratio(self._table[_WANTED] * self.is_playing, kbps_per_prb * prbs)

    def _by_cell(self, per_ue: Floats | Bools) -> Floats:
        return np.bincount(self._members.cell, per_ue, self._node.shape[1]).astype(np.float64)
