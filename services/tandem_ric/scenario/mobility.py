"""UEs that arrive, leave and hand over, as a Markov process that no control affects."""

import math
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.scenario.spec import Scenario, SliceSpec


class Placement(NamedTuple):
    """The U attached UEs, ordered by cell and then by slice.

    Attributes:
        ue_count: Shape (C, S).
        user: Each UE's index among all users, attached or not.
    """

    ue_count: Ints
    ue_id: Ints
    user: Ints


class Events(NamedTuple):
    """How often UEs have done each of these."""

    arrivals: int = 0
    departures: int = 0
    handovers: int = 0


def attached_share(spec: SliceSpec) -> float:
    """Return the share of the time for which each of a slice's users is attached."""
    return (
        spec.attached_s / (spec.attached_s + spec.detached_s)
        if spec.attached_s and spec.detached_s
        else 1.0
    )


class Mobility:
    """The cell of each of N users, and whether it is attached. All times are exponential.

    The cells form a ring, in the scenario's order, and a user moves to either neighbour. It keeps
    its UE id when it hands over, and gets a new one whenever it arrives.

    Attributes:
        placement: It is a new object after every change.
    """

    def __init__(self, scenario: Scenario, users: Membership, seed: int) -> None:
        self._rng = np.random.default_rng([seed, *b"mobility"])
        self._shape, self._slice, self._cell = users.ue_count.shape, users.slice, users.cell.copy()
        has_neighbours = self._shape[0] > 1
        times_s = [
            (s.detached_s, s.attached_s, s.dwell_s if has_neighbours else None)
            for s in scenario.slices
        ]
        # Rows: while detached, while attached, and in a cell. NaN means for ever.
        self._mean_ticks = np.array(times_s, float).T[:, users.slice] * 1000 / scenario.tick_ms
        share = np.array([attached_share(spec) for spec in scenario.slices])[users.slice]
        self._is_attached = self._rng.random(len(share)) < share
        self._ue_id, self._next_id = np.arange(1, len(share) + 1), len(share) + 1
        everyone = np.arange(len(share))
        self._toggle_tick = self._duration(self._is_attached.astype(int), everyone)
        self._move_tick = self._duration(2, everyone)
        self.events = Events()
        self._place()

    def advance(self, tick: int) -> None:
        """Carry out what is due at the start of `tick`."""
        if tick < self._next_tick:
            return
        moving = np.flatnonzero(self._move_tick <= tick)
        step = self._rng.choice((-1, 1), len(moving))
        self._cell[moving] = (self._cell[moving] + step) % self._shape[0]
        self._move_tick[moving] = tick + self._duration(2, moving)

        toggling, was_attached = np.flatnonzero(self._toggle_tick <= tick), self._is_attached.copy()
        self._is_attached[toggling] = now = ~was_attached[toggling]
        self._toggle_tick[toggling] = tick + self._duration(now.astype(int), toggling)
        arriving = toggling[now]
        self._ue_id[arriving] = self._next_id + np.arange(len(arriving))
        self._next_id += len(arriving)

        handovers = int((was_attached & self._is_attached)[moving].sum())
        added = len(arriving), len(toggling) - len(arriving), handovers
        self.events = Events(*np.add(self.events, added).tolist())
        self._place()

    def _duration(self, row: Ints | int, users: Ints) -> Floats:
        """Draw whole numbers of ticks, at least 1, from a row of the mean times."""
        ticks = self._rng.standard_exponential(len(users)) * self._mean_ticks[row, users]
        return np.where(np.isnan(ticks), np.inf, np.maximum(ticks.round(), 1))

    def _place(self) -> None:
        attached = np.flatnonzero(self._is_attached)
        group = self._cell[attached] * self._shape[1] + self._slice[attached]
        user = attached[np.argsort(group, kind="stable")]
        ue_count = np.bincount(group, minlength=math.prod(self._shape)).reshape(self._shape)
        self.placement = Placement(ue_count, self._ue_id[user], user)
        self._next_tick = min(self._toggle_tick.min(), self._move_tick.min())
