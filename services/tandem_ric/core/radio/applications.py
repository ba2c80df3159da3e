"""Simulated applications: their response to a signal, and their scores. Hidden from controllers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tandem_ric.core.arrays import Floats, ratio
from tandem_ric.core.radio import qoe
from tandem_ric.core.radio.queues import Delivery
from tandem_ric.core.radio.sharing import Membership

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
    """

    pace: Callable[[Floats], Floats]
    score: Callable[[Experience], Floats]
    delay_budget_ms: float = 300.0
    defers: bool = False


# The responses and delay budgets are chosen: at the top level, video sends a quarter of its rate
# and a download a fifth. Like `qoe`, they are never tuned to suit a controller.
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
}


class UeApplications:
    """The applications on a node's UEs, one kind per slice."""

    def __init__(self, kinds: Sequence[Application], members: Membership, tick_s: float) -> None:
        self._members = members
        self._tick_s = tick_s
        self._kinds = [(kind, np.flatnonzero(members.slice == s)) for s, kind in enumerate(kinds)]
        self._budget_ms = np.array([kind.delay_budget_ms for kind in kinds])[members.slice]
        self._defers = np.array([kind.defers for kind in kinds], dtype=float)[members.slice]
        self._pace = members.ones.copy()
        self._deferred_kbit = members.zeros.copy()
        self._round_kbit = np.zeros((5, *members.zeros.shape))  # the fields of `Experience`

    def apply_signal(self, strength: Floats) -> None:
        """Set each UE's send ratio from the signal's strength, 0 to 1, shape (C, 2)."""
        for kind, ues in self._kinds:
            self._pace[:, ues] = kind.pace(strength[self._members.cell[ues]].T)

    def offer(self, wanted_kbps: Floats, protected_kbps: Floats) -> Floats:
        """Return the rates (2, U) that applications send this tick.

        Args:
            protected_kbps: Demand up to this rate per slice ignores the signal, shape (2, C, S).
        """
        members = self._members
        offered = self._pace * (wanted_kbps + self._deferred_kbit / RETRY_S)
        if protected_kbps.any():
            held = np.maximum(wanted_kbps - offered, 0)
            owed = np.minimum(protected_kbps, members.total(wanted_kbps)) - members.total(offered)
            offered += members.fill(owed, cap=held, weight=held)
        change_kbps = wanted_kbps - offered - self._deferred_kbit / ABANDON_S
        deferred_kbit = self._deferred_kbit + self._defers * change_kbps * self._tick_s
        self._deferred_kbit = np.maximum(deferred_kbit, 0)  # rounding can take it just below
        return offered

    def add_tick(self, wanted_kbit: Floats, offered_kbit: Floats, delivery: Delivery) -> None:
        """Add a tick to the round."""
        served = delivery.served_kbit
        on_time = served * (delivery.delay_ms <= self._budget_ms)
        self._round_kbit += (wanted_kbit, offered_kbit, served, on_time, delivery.dropped_kbit)

    def close_round(self) -> Floats:
        """Return each UE's score, shape (U,): NaN if it wanted nothing, whatever the signal was."""
        totals = self._round_kbit.sum(axis=1)
        self._round_kbit[:] = 0
        scores = np.full(totals.shape[1], np.nan)
        for kind, ues in self._kinds:
            active = ues[totals[0, ues] > 0]
            scores[active] = kind.score(Experience(*totals[:, active]))
        return scores
