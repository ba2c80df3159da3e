"""Simulated applications: their response to a signal, and their scores. Hidden from controllers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel, ratio
from tandem_ric.core.radio import qoe
from tandem_ric.core.radio.ladder import TOP_KBPS
from tandem_ric.core.radio.queues import Delivery
from tandem_ric.core.radio.regrouping import Regrouping
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.radio.traffic.sessions import Offer, Sessions, Source

# Time constants with which deferred data is sent again, and abandoned. Chosen as tens of rounds, so
# that deferring moves traffic out of a peak.
RETRY_S = 60.0
ABANDON_S = 30.0


@dataclass(frozen=True, slots=True)
class Experience:
    """A round's traffic for each UE that wanted any, in kbit over both directions.

    Attributes:
        wanted, offered: Before and after the signal.
        on_time: What was served within the application's delay budget.
    """

    wanted: Floats
    offered: Floats
    served: Floats
    on_time: Floats
    dropped: Floats

    @property
    def missed_share(self) -> Floats:
        """The share of data that was dropped or late; all of it if nothing came through."""
        return 1 - ratio(self.on_time, self.served + self.dropped)

    @property
    def goodput(self) -> Floats:
        """What was served, less the part that repairs losses."""
        return self.served * ratio(self.served, self.served + self.dropped)


@dataclass(frozen=True, slots=True)
class Application:
    """One kind of application.

    Attributes:
        pace: From signal strength (0 is none, 1 the highest level) to the share of its traffic
            that it sends.
        score: From a round's experience to one score per UE.
        delay_budget_ms: Data that waited longer is not on time.
        defers: Whether what it held back is sent later or skipped.
        source: What makes its traffic. A player or a download keeps a score of its own.
    """

    pace: Callable[[Floats], Floats]
    score: Callable[[Experience], Floats]
    delay_budget_ms: float = 300.0
    defers: bool = False
    source: Source = Source.REPLAY


# The responses and delay budgets are chosen: at the top level, video sends a quarter of its rate
# and a download a fifth. A call's budget is that of ITU-T G.114. Like `qoe`, they are never tuned
# to suit a controller.
APPLICATIONS = {
    "video": Application(
        pace=lambda strength: 0.25**strength,
        score=lambda experience: qoe.video_mos(
            experience.offered / experience.wanted, experience.missed_share
        ),
    ),
    "download": Application(
        pace=lambda strength: 1 - 0.8 * strength,
        score=lambda experience: qoe.download_mos(experience.goodput / experience.wanted),
        defers=True,
    ),
    "urllc": Application(
        pace=np.ones_like,
        score=lambda experience: qoe.message_mos(experience.missed_share),
        delay_budget_ms=30,
    ),
    "mtc": Application(
        pace=np.ones_like, score=lambda experience: qoe.message_mos(experience.missed_share)
    ),
    "call": Application(
        pace=lambda strength: 0.25**strength,
        score=lambda experience: qoe.call_mos(
            experience.offered / experience.wanted, experience.missed_share
        ),
        delay_budget_ms=150,
    ),
}
# The same, in a slice whose traffic is closed-loop. Messages have no congestion control to run.
CLOSED_LOOP = APPLICATIONS | {
    "video": replace(APPLICATIONS["video"], source=Source.PLAYER),
    "download": replace(APPLICATIONS["download"], source=Source.DOWNLOAD, defers=False),
    "call": replace(APPLICATIONS["call"], source=Source.CALL),
}
_SELF_SCORING = Source.PLAYER, Source.DOWNLOAD


@kernel
def _defer(deferred_kbit: Floats, defers: Bools, held_kbps: Floats, tick_s: float) -> None:
    """Add what a tick held back (2, U) to the deferred data, less what is abandoned."""
    for d, ue in np.ndindex(deferred_kbit.shape):
        if defers[ue]:
            change_kbps = held_kbps[d, ue] - deferred_kbit[d, ue] / ABANDON_S
            # Rounding can take it just below 0.
            deferred_kbit[d, ue] = max(float(deferred_kbit[d, ue] + change_kbps * tick_s), 0.0)


@kernel
def _add_tick(
    round_kbit: Floats,
    budget_ms: Floats,
    wanted_kbit: Floats,
    offered_kbit: Floats,
    served_kbit: Floats,
    dropped_kbit: Floats,
    delay_ms: Floats,
) -> None:
    """Add a tick to the sums of `Experience`'s fields, shape (5, 2, U)."""
    for d, ue in np.ndindex(wanted_kbit.shape):
        at = d, ue
        on_time = served_kbit[at] if delay_ms[at] <= budget_ms[ue] else 0.0
        added = wanted_kbit[at], offered_kbit[at], served_kbit[at], on_time, dropped_kbit[at]
        for row, kbit in enumerate(added):
            round_kbit[row, d, ue] += kbit


class UeApplications:
    """The applications on a node's UEs, one kind per slice.

    In each tick, call `offer`, carry it, and call `add_tick`.

    Attributes:
        sessions: Those of the closed-loop applications; None if there are no such applications.
    """

    def __init__(self, kinds: Sequence[Application], members: Membership, tick_s: float) -> None:
        self._kinds, self._tick_s = kinds, tick_s
        self._strength = np.zeros((len(members.ue_count), 2))
        self._deferred_kbit = members.zeros.copy()
        self._round_kbit = np.zeros((5, *members.zeros.shape))  # the fields of `Experience`
        self._has_moved = np.zeros(len(members.cell), dtype=bool)
        self._max_kbps = np.full(len(members.cell), np.inf)
        self._set_members(members)
        is_closed_loop = any(kind.source for kind in kinds)
        self.sessions = Sessions(self._source, tick_s) if is_closed_loop else None
        self._no_transfers = np.zeros(0), np.zeros(0)

    def _set_members(self, members: Membership) -> None:
        self._members, kinds = members, self._kinds
        self._ues = [np.flatnonzero(members.slice == s) for s in range(len(kinds))]
        self._budget_ms = np.array([kind.delay_budget_ms for kind in kinds], float)[members.slice]
        self._defers = np.array([kind.defers for kind in kinds], bool)[members.slice]
        self._source = np.array([kind.source for kind in kinds])[members.slice]
        self.apply_signal(self._strength, self._max_kbps)

    def regroup(self, change: Regrouping) -> None:
        """Follow UEs that arrive, leave or hand over. Each takes up its cell's signal at once."""
        self._deferred_kbit = change.carry(self._deferred_kbit)
        self._round_kbit = change.carry(self._round_kbit)
        self._has_moved = change.carry(self._has_moved) | change.has_moved
        self._max_kbps = np.where(change.is_new, np.inf, change.carry(self._max_kbps))
        self._set_members(change.members)
        if self.sessions:
            self.sessions.regroup(change, self._source)

    def apply_signal(self, strength: Floats, max_kbps: Floats | None = None) -> None:
        """Set each UE's send ratio.

        Args:
            strength: The cells' signal, 0 to 1, shape (C, 2).
            max_kbps: Caps, which only players follow, shape (U,).
        """
        self._strength, self._pace = strength, self._members.ones.copy()
        for kind, ues in zip(self._kinds, self._ues, strict=True):
            self._pace[:, ues] = kind.pace(strength[self._members.cell[ues]].T)
        self._max_kbps = np.inf * self._members.ones[0] if max_kbps is None else max_kbps
        is_player = self._source == Source.PLAYER
        np.minimum(self._pace[0], self._max_kbps / TOP_KBPS, out=self._pace[0], where=is_player)

    def offer(
        self, wanted_kbps: Floats, protected_kbps: Floats, session_ticks: Ints | None = None
    ) -> Offer:
        """Return what applications send in this tick. With no `sessions`, it is only `kbps`.

        Args:
            wanted_kbps: Shape (2, U).
            protected_kbps: Demand up to this rate per slice ignores the signal, shape (2, C, S).
            session_ticks: What is left of each closed-loop UE's session; see `Sessions.offer`.
        """
        members, pace = self._members, self._pace
        offered = pace * (wanted_kbps + self._deferred_kbit / RETRY_S)
        if np.count_nonzero(protected_kbps):
            held = np.maximum(wanted_kbps - offered, 0)
            owed = np.minimum(protected_kbps, members.total(wanted_kbps)) - members.total(offered)
            spared = members.fill(owed, cap=held, weight=held)
            offered += spared
            pace = 1 - (1 - pace) * (1 - ratio(spared, held))  # exactly 1 where all is spared
        _defer(self._deferred_kbit, self._defers, wanted_kbps - offered, self._tick_s)
        if not self.sessions:
            return Offer(offered, *self._no_transfers)
        assert session_ticks is not None, "closed-loop applications need their sessions"
        return self.sessions.offer(session_ticks, wanted_kbps, pace, offered)

    def add_tick(
        self,
        wanted_kbit: Floats,
        offered_kbit: Floats,
        delivery: Delivery,
        received_kbit: Floats | None = None,
    ) -> None:
        """Add a tick to the round. `received_kbit` is each UE's TCP payload, shape (U,)."""
        _add_tick(self._round_kbit, self._budget_ms, wanted_kbit, offered_kbit, *delivery)
        if self.sessions and received_kbit is not None:
            self.sessions.receive(received_kbit, delivery)

    def close_round(self) -> Floats:
        """Return each UE's score, shape (U,).

        It is NaN if the UE wanted nothing, whatever the signal was, or if it handed over, since it
        then had two cells' signals.
        """
        totals = self._round_kbit.sum(axis=1)
        scores = self.sessions.scores() if self.sessions else np.full(totals.shape[1], np.nan)
        for kind, ues in zip(self._kinds, self._ues, strict=True):
            if kind.source not in _SELF_SCORING:
                active = ues[totals[0, ues] > 0]
                scores[active] = kind.score(Experience(*totals[:, active]))
        scores[self._has_moved] = np.nan
        self._round_kbit[:] = self._has_moved[:] = 0
        return scores
