"""The cell model behind the emulator, the simulator and training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.controls import check_values, local_control
from tandem_ric.core.messages import (
    Caps,
    Cause,
    Control,
    Demand,
    Indication,
    Players,
    RefusalError,
    Scores,
    Signal,
)
from tandem_ric.core.radio.applications import Application, UeApplications
from tandem_ric.core.radio.grants import grant
from tandem_ric.core.radio.ladder import TOP_KBPS
from tandem_ric.core.radio.oracle import Links, fault_in_shares, updated_average, with_newcomers
from tandem_ric.core.radio.queues import Queues
from tandem_ric.core.radio.regrouping import Regrouping
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.radio.traffic import tcp
from tandem_ric.core.radio.traffic.sessions import Source
from tandem_ric.core.topology import NodeInfo

# A control that is not replaced governs this many ticks; then the node schedules by itself. Chosen:
# 1 s at the default tick, the longest loop of a near-RT RIC.
CONTROL_LIFETIME_TICKS = 10


class CellModel:
    """All cells of one node, stepped together.

    Attributes:
        ue_scores: Each UE's score in the last round, NaN if it gave none; shape (U,).
        round_score: The mean score of each cell's active UEs in the last round, whether or not the
            node reports scores; NaN if none was active. Shape (C,).
        score_sum, score_count: The sum of those over the run, and their number.
    """

    def __init__(
        self,
        node: NodeInfo,
        ue_count: Ints,
        applications: Sequence[Application],
        buffer_kbit: float,
    ) -> None:
        """Start with empty queues, `ue_count` (C, S) UEs and one application per slice."""
        self.node = node
        self.tick = 0  # the next one to run
        self._members = Membership(ue_count)
        self.ue_id = np.arange(1, ue_count.sum() + 1)
        self._joined_tick = np.zeros_like(self.ue_id)  # each UE's first tick in its cell
        self._regrouped_tick = -1
        self.applications = UeApplications(applications, self._members, node.tick_s)
        self._connections = np.zeros(len(self.ue_id), tcp.CONNECTION)
        self.queues = Queues(len(self.ue_id), buffer_kbit, node.tick_s)
        self._average_kbps = self._members.zeros
        self._local = self._control = local_control(node, self.ue_id)
        self._no_levels = self._levels = self._next_levels = np.zeros_like(node.prbs.T, order="C")
        self._next_caps: Caps | None = None
        self._signal_rounds_left = 0
        self._has_players = any(kind.source is Source.PLAYER for kind in applications)
        self.ue_scores = np.zeros(0)
        self.round_score = np.full(node.shape[1], np.nan)
        self.score_sum, self.score_count = np.zeros((2, node.shape[1]))

    @staticmethod
    def describe(node: NodeInfo) -> NodeInfo:
        """Return `node` with this model's measurements and controls, which here are all of them."""
        return node

    @property
    def has_control(self) -> bool:
        """Whether an xApp's control governs the next tick."""
        age_ticks = self.tick - self._control.tick
        return self._control is not self._local and age_ticks <= CONTROL_LIFETIME_TICKS

    def apply(self, control: Control) -> None:
        """Govern the coming ticks by `control`, or raise `RefusalError`."""
        if not 0 < self.tick - control.tick <= CONTROL_LIFETIME_TICKS:
            detail = f"a control made from tick {control.tick} cannot govern tick {self.tick}"
            raise RefusalError(Cause.CONTROL_TIMER_EXPIRED, detail)
        check_values(control)
        has_same_ids = control.ue_id is self.ue_id or np.array_equal(control.ue_id, self.ue_id)
        if control.tick < self._regrouped_tick or not has_same_ids:
            control = self._for_present_ues(control)
        if fault := self._fault_in(control):
            raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, fault)
        self._control = control

    def _for_present_ues(self, control: Control) -> Control:
        """UEs may come, go or move after a report. One that is new to its cell has no share."""
        _, given, present = np.intersect1d(control.ue_id, self.ue_id, return_indices=True)
        ue_prbs = self._members.zeros.copy()
        ue_prbs[:, present] = control.ue_prbs[:, given]
        ue_prbs[:, self._joined_tick > control.tick] = 0
        return replace(control, ue_id=self.ue_id, ue_prbs=ue_prbs)

    def regroup(self, ue_count: Ints, ue_id: Ints) -> None:
        """Have these UEs from the next tick on: `ue_count` (C, S) of them, with distinct ids (U,).

        An id that is new has arrived, one that is missing has left, and one in another cell has
        handed over.
        """
        change = Regrouping(self._members, self.ue_id, ue_count, ue_id)
        has_control = self._control is not self._local
        self._members, self.ue_id, self._regrouped_tick = change.members, ue_id, self.tick
        is_newcomer = change.is_new | change.has_moved
        self._joined_tick = np.where(is_newcomer, self.tick, change.carry(self._joined_tick))
        self._average_kbps = with_newcomers(
            change.carry(self._average_kbps), is_newcomer, change.members
        )
        self._connections = change.carry(self._connections)
        self.applications.regroup(change)
        self.queues.regroup(change)
        self._local = local_control(self.node, ue_id)
        self._control = self._for_present_ues(self._control) if has_control else self._local

    def _fault_in(self, control: Control) -> str | None:
        quota = control.quota_prbs
        if np.count_nonzero(quota.sum(axis=2) > self.node.prbs):
            return "quotas exceed a cell's PRBs"
        is_too_small = control.prioritised_prbs < control.dedicated_prbs
        if np.count_nonzero(is_too_small | (quota > control.max_prbs)):
            return "a quota is not between its dedicated and maximum PRBs"
        return fault_in_shares(control.ue_prbs, quota, self._members)

    def post(self, signal: Signal) -> None:
        """Put `signal` in force when a round next starts, so that each round has one signal."""
        self._next_levels, self._next_caps = signal.levels, signal.caps
        self._signal_rounds_left = signal.valid_rounds

    def kbps_per_prb(self, cqi: Ints) -> Floats:
        """Return each UE's rate per PRB in its own cell, shape (2, U), at its CQI (U,)."""
        return self.node.rates_at(self._members.cell, cqi)

    def step(self, wanted_kbps: Floats, cqi: Ints, session_ticks: Ints | None = None) -> Indication:
        """Run one tick.

        Args:
            wanted_kbps: What applications want, shape (2, U).
            cqi: Shape (U,).
            session_ticks: What is left of each closed-loop UE's session; see `Sessions.offer`.
        """
        node, members = self.node, self._members
        round_number, tick_in_round = divmod(self.tick, node.round_ticks)
        if tick_in_round == 0:
            self._start_round()
        control = self._control if self.has_control else self._local

        offer = self.applications.offer(wanted_kbps, control.protected_kbps, session_ticks)
        offered_kbps, queues, received_kbit = offer.kbps, self.queues, None
        if is_closed_loop := bool(self.applications.sessions):
            tcp.demand(self._connections, *offer[1:], queues.kbit, offered_kbps, node.tick_s)
        links = Links(members, self.kbps_per_prb(cqi), self._average_kbps)
        granted_prbs, peak_kbps = self._grant(control, offered_kbps, links)
        granted_kbps = granted_prbs * links.kbps_per_prb
        if is_closed_loop:
            link = granted_kbps, queues.kbit, queues.limit_kbit
            received_kbit = tcp.advance(self._connections, *link, offered_kbps, node.tick_s)
        offered_kbit = offered_kbps * node.tick_s
        self.delivery = delivery = queues.serve(offered_kbit, granted_kbps, peak_kbps)
        if is_closed_loop:
            tcp.on_uplink(self._connections, delivery.delay_ms)
        self.applications.add_tick(wanted_kbps * node.tick_s, offered_kbit, delivery, received_kbit)
        served_kbps = delivery.served_kbit / node.tick_s
        self._average_kbps = updated_average(self._average_kbps, served_kbps)

        self.tick += 1
        round_ends = tick_in_round == node.round_ticks - 1
        return Indication(
            tick=self.tick - 1,
            ue_count=members.ue_count,
            ue_id=self.ue_id,
            cqi=cqi,
            served_kbps=served_kbps,
            buffer_kbit=self.queues.kbit.copy(),
            delay_ms=delivery.delay_ms,
            used_prbs=members.total(granted_prbs),
            levels=self._levels,
            demand=Demand(wanted_kbps, offered_kbps),
            scores=(self._score(round_number),) if round_ends else (),
            players=self._players() if round_ends and self._has_players else None,
        )

    def _grant(self, control: Control, offered_kbps: Floats, links: Links) -> tuple[Floats, Floats]:
        """Return each UE's PRBs in this tick and its peak rate, as `grant` does."""
        waiting_kbps = offered_kbps + self.queues.kbit / self.node.tick_s
        return grant(control, self.node.prbs, waiting_kbps, links)

    def _start_round(self) -> None:
        is_valid = self._signal_rounds_left > 0
        self._levels = self._next_levels if is_valid else self._no_levels
        self._signal_rounds_left -= 1
        caps = self._next_caps if is_valid else None
        max_kbps = caps.of(self.ue_id, unlisted=np.inf) if caps else None
        self.applications.apply_signal(self._levels / (self.node.num_levels - 1), max_kbps)

    def _score(self, round_number: int) -> Scores:
        self.ue_scores = self.applications.close_round()
        given = ~np.isnan(self.ue_scores)
        cell, value = self._members.cell[given], self.ue_scores[given]
        total, count = (np.bincount(cell, w, self.node.shape[1]) for w in (value, None))
        self.round_score = ratio(total, count, empty=np.nan)
        self.score_sum += np.nan_to_num(self.round_score)
        self.score_count += count > 0
        return Scores(round_number, cell, value)

    def _players(self) -> Players:
        """Return what a gateway would read from the players, but for scores, which go apart."""
        assert self.applications.sessions, "players have sessions"
        kbps = self.applications.sessions.bit_rates_kbps()
        ues = np.flatnonzero(kbps > 0)
        top_kbps, no_scores = np.full(len(ues), TOP_KBPS), np.full(len(ues), np.nan)
        return Players(self.ue_id[ues], top_kbps, kbps[ues], no_scores)
