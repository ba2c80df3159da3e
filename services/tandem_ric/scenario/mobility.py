"""UEs that arrive, leave and hand over, as a Markov process that no control affects."""

import heapq
from collections import Counter, defaultdict
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Ints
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

    arrivals: int
    departures: int
    handovers: int


class _Event(IntEnum):
    ARRIVAL = 0
    DEPARTURE = 1
    MOVE = 2  # a handover, if the UE is attached


def place(users: Membership, cell: Ints, ue_id: Ints) -> Placement:
    """Order N users as E2 does, given their cells and UE ids (N,). One with the id 0 is away."""
    shape, attached = users.ue_count.shape, np.flatnonzero(ue_id)
    group = cell[attached] * shape[1] + users.slice[attached]
    user = attached[np.argsort(group, kind="stable")]
    ue_count = np.bincount(group, minlength=users.ue_count.size).reshape(shape)
    return Placement(ue_count, ue_id[user], user)


def attached_share(spec: SliceSpec) -> float:
    """Return the share of the time for which each of a slice's users is attached."""
    if spec.attached_s and spec.detached_s:
        return spec.attached_s / (spec.attached_s + spec.detached_s)
    return 1.0


def _neighbours(scenario: Scenario) -> dict[int, tuple[int, int]]:
    """Return the two neighbours of each cell that has any: a cluster's cells form a ring."""
    rings = defaultdict(list)
    for index, cell in enumerate(scenario.each_cell()):
        rings[cell.cluster].append(index)
    return {
        cell: (ring[at - 1], ring[(at + 1) % len(ring)])
        for ring in rings.values()
        if len(ring) > 1
        for at, cell in enumerate(ring)
    }


class Mobility:
    """The cell of each of N users, and whether it is attached. All times are exponential.

    A user keeps its UE id when it hands over, and gets a new one whenever it arrives. Its random
    numbers are those of the cell in which it starts, so cells with one seed behave alike.

    Attributes:
        placement: It is a new object after every change.
    """

    def __init__(self, scenario: Scenario, users: Membership, seed: int) -> None:
        self._scenario, self._users, self._cell = scenario, users, users.cell.copy()
        self._is_attached = np.ones(len(users.cell), dtype=bool)
        self._ue_id, self._last_id = np.arange(1, len(users.cell) + 1), len(users.cell)
        self._due: list[tuple[int, int, _Event]] = []  # a heap of ticks, users and their events
        self._counts = Counter[_Event]()
        if scenario.has_mobility:
            self._neighbours = _neighbours(scenario)
            self._rngs = [
                np.random.default_rng([*entropy, *b"mobility"])
                for entropy in scenario.cell_seeds(seed)
            ]
            for user in range(len(users.cell)):
                self._start(user)
        self._place()

    @property
    def events(self) -> Events:
        return Events._make(self._counts[event] for event in _Event)

    def advance(self, tick: int) -> None:
        """Carry out what is due at the start of `tick`."""
        has_changed = False
        while self._due and self._due[0][0] <= tick:
            _, user, event = heapq.heappop(self._due)
            if event is _Event.MOVE:
                self._cell[user] = self._neighbours[self._cell[user]][self._rng(user).integers(2)]
                self._schedule(user, event, tick)
            elif event is _Event.ARRIVAL:
                self._ue_id[user] = self._last_id = self._last_id + 1
                self._is_attached[user] = True
                self._schedule(user, _Event.DEPARTURE, tick)
            else:
                self._is_attached[user] = False
                self._schedule(user, _Event.ARRIVAL, tick)
            if event is not _Event.MOVE or self._is_attached[user]:
                self._counts[event] += 1
                has_changed = True
        if has_changed:
            self._place()

    def _rng(self, user: int) -> np.random.Generator:
        return self._rngs[int(self._users.cell[user])]

    def _spec(self, user: int) -> SliceSpec:
        return self._scenario.slices[int(self._users.slice[user])]

    def _start(self, user: int) -> None:
        self._is_attached[user] = self._rng(user).random() < attached_share(self._spec(user))
        self._schedule(user, _Event.DEPARTURE if self._is_attached[user] else _Event.ARRIVAL, 0)
        if self._cell[user] in self._neighbours:
            self._schedule(user, _Event.MOVE, 0)

    def _schedule(self, user: int, event: _Event, tick: int) -> None:
        """Draw the time of a user's next such event, if its slice has them."""
        spec = self._spec(user)
        if mean_s := (spec.detached_s, spec.attached_s, spec.dwell_s)[event]:
            ticks = self._rng(user).exponential(1000 * mean_s / self._scenario.tick_ms)
            heapq.heappush(self._due, (tick + max(round(ticks), 1), user, event))

    def _place(self) -> None:
        self.placement = place(self._users, self._cell, self._ue_id * self._is_attached)
