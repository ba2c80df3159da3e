"""Statements laid out as arrays over one node's directions, cells and slices."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.ratios import prbs_of
from tandem_ric.core.sla.statements import Allocation, Metric, RateLimit, Sla, Statement
from tandem_ric.core.topology import NodeInfo

# In `Objectives.scheduler`, where the slicer chooses. No `Scheduler` has this number.
UNPINNED = -1
# Added to each cell's demand, so that a pooled rate is split evenly while all cells are idle.
# Chosen to be negligible beside real traffic.
_IDLE_KBPS = 1.0


class Place(NamedTuple):
    """Where a statement applies: an index into arrays of shape (2, C, S)."""

    direction: int
    cells: Ints
    slice: int


@kernel
def _next_newcomer(precedence: Floats, admitted: Ints) -> Floats:
    found = np.full(precedence.shape, np.inf)
    for m, d, c, s in np.ndindex(precedence.shape):
        own = precedence[m, d, c, s]
        if own < np.inf:
            for n, t in np.ndindex(precedence.shape[0], precedence.shape[3]):
                if precedence[n, d, c, t] > own and admitted[n, d, c, t] > admitted[m, d, c, s]:
                    found[m, d, c, s] = min(found[m, d, c, s], precedence[n, d, c, t])
    return found


def _is_summed(statement: Statement) -> bool:
    is_pooled = not isinstance(statement, Allocation) and statement.pooled
    return is_pooled and not statement.scope.is_one_cell


def _blank(statement: Statement) -> Statement:
    """Return a statement of the same subject that asks for nothing."""
    match statement:
        case Sla():
            return Sla(statement.scope, statement.direction, statement.metric, 0, 0, 0)
        case RateLimit():
            return replace(statement, kbps=np.inf)
        case Allocation():
            return Allocation(statement.scope, statement.direction)


class Objectives:
    """Everything asked of a node, as arrays.

    SLA arrays have shape (metrics, 2, C, S), with `Metric` first; the others (2, C, S).

    Attributes:
        threshold: η, in kbit/s or ms. Under a pooled guarantee it is the cell's share.
        whole_threshold: η as its statement gives it.
        probability: σ, the share of windows that must meet η; 0 where there is no SLA.
        places: Where each statement applies.
        pooled: The statements whose rate is a sum over more than one cell.
        summed: Which SLA entries belong to one of those.
        min_percent, max_percent: The ratios from which `min_prbs` and `max_prbs` come.
    """

    def __init__(self, node: NodeInfo, statements: Iterable[Statement] = ()) -> None:
        self._node = node
        sla_shape = (len(Metric), *node.shape)
        self.threshold, self.whole_threshold = np.zeros((2, *sla_shape))
        self.probability = np.zeros(sla_shape)
        self.window_ticks = np.ones(sla_shape, dtype=np.int64)
        self.priority = np.full(sla_shape, np.inf)
        self.admitted = np.zeros(sla_shape, dtype=np.int64)
        self.summed = np.zeros(sla_shape, dtype=bool)
        self.sla = np.full(sla_shape, None)  # the statement behind each entry

        self.dedicated_prbs = np.zeros(node.shape, dtype=np.int64)
        self.min_prbs = np.zeros(node.shape, dtype=np.int64)
        self.max_prbs = np.repeat(node.prbs[..., None], node.shape[2], axis=2)
        self.min_percent, self.max_percent = np.zeros_like(self.min_prbs), np.full(node.shape, 100)
        self.scheduler = np.full(node.shape, UNPINNED)
        self.max_slice_kbps = np.full(node.shape, np.inf)
        self.max_ue_kbps = np.full(node.shape, np.inf)

        self.places: dict[Statement, Place] = {}
        self.pooled: set[Statement] = set()
        self._take(statements)

    def amended(self, withdrawn: Iterable[Statement], added: Iterable[Statement]) -> Objectives:
        """Return a copy with some statements changed, without laying out the others again."""
        amended = object.__new__(Objectives)
        vars(amended).update(
            (name, copy.copy(value))
            for name, value in vars(self).items()
            if not hasattr(Objectives, name)  # cached properties are worked out again
        )
        amended._node = self._node
        for statement in withdrawn:
            if place := amended.places.pop(statement, None):
                amended._write(_blank(statement), place)
                amended.pooled.discard(statement)
        amended._take(added)
        return amended

    def capped(self, percent: Ints) -> Objectives:
        """Return a copy whose bounds on PRBs are all within these ratios (C, S)."""
        capped, prbs = copy.copy(self), prbs_of(percent, self._node.prbs)
        capped.max_percent, capped.any_maximum = np.minimum(self.max_percent, percent), True
        capped.dedicated_prbs, capped.min_prbs, capped.max_prbs = np.minimum(
            (self.dedicated_prbs, self.min_prbs, self.max_prbs), prbs
        )
        return capped

    def _take(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            if cells := statement.scope.cells_of(self._node):
                slice_index = self._node.slice_ids.index(statement.scope.slice_id)
                self.places[statement] = Place(statement.direction, np.array(cells), slice_index)
                self._write(statement, self.places[statement])
                if _is_summed(statement):
                    self.pooled.add(statement)
        self.has_sla = self.probability > 0
        self.any_sla = bool(self.has_sla.any())
        self.any_pinned = bool((self.scheduler != UNPINNED).any())
        self.any_maximum = bool((self.max_prbs < self._node.prbs[..., None]).any())
        self.any_limit = bool(min(self.max_slice_kbps.min(), self.max_ue_kbps.min()) < np.inf)

    @cached_property
    def precedence(self) -> Floats:
        """Each SLA's place in the order of service, by priority and then by admission.

        Places are whole numbers, equal for SLAs that take turns, and infinite where there is none.
        """
        _, earlier = np.unique(self.admitted, return_inverse=True)
        place: Floats = self.priority * (earlier.max() + 1) + earlier.reshape(self.priority.shape)
        return place

    @cached_property
    def later(self) -> Bools | None:
        """Which SLAs come after another of their own slice, or None if none does."""
        later: Bools = self.has_sla & (self.precedence > self.precedence.min(axis=0))
        return later if later.any() else None

    @cached_property
    def next_newcomer(self) -> Floats:
        """For each SLA, the best precedence of those in its cell that were admitted after it and
        are served after it; infinite if there is none.
        """
        return _next_newcomer(self.precedence, self.admitted)

    @cached_property
    def any_newcomer(self) -> bool:
        return bool(np.isfinite(self.next_newcomer).any())

    def _write(self, statement: Statement, place: Place) -> None:
        match statement:
            case Sla():
                at = (statement.metric, *place)
                self.threshold[at] = self.whole_threshold[at] = statement.threshold
                self.probability[at] = statement.probability
                self.window_ticks[at] = max(1, round(statement.window_ms / self._node.tick_ms))
                self.priority[at] = statement.priority if statement.probability else np.inf
                self.admitted[at], self.summed[at] = statement.admitted, _is_summed(statement)
                self.sla[at] = statement if statement.probability else None
            case RateLimit():
                limits = self.max_slice_kbps if statement.pooled else self.max_ue_kbps
                limits[place] = statement.kbps
            case Allocation():
                # Rounding down keeps minimums that total 100% within the cell.
                capacity = self._node.prbs[place.direction, place.cells]
                self.dedicated_prbs[place] = capacity * statement.dedicated_percent // 100
                self.min_prbs[place] = capacity * statement.min_percent // 100
                self.max_prbs[place] = capacity * statement.max_percent // 100
                self.min_percent[place] = statement.min_percent
                self.max_percent[place] = statement.max_percent
                pinned = statement.scheduler
                self.scheduler[place] = UNPINNED if pinned is None else pinned

    def pooled_demand(self, wanted_kbps: Floats) -> dict[Statement, float]:
        """Return this node's demand under each statement that is summed over cells."""
        return {s: float((wanted_kbps[self.places[s]] + _IDLE_KBPS).sum()) for s in self.pooled}

    def split_pooled(self, wanted_kbps: Floats, total_kbps: Mapping[Statement, float]) -> None:
        """Give each cell its part of every pooled rate, by its part of all nodes' demand."""
        for statement in self.pooled:
            place = self.places[statement]
            share = (wanted_kbps[place] + _IDLE_KBPS) / total_kbps[statement]
            if isinstance(statement, Sla):
                self.threshold[statement.metric, *place] = statement.threshold * share
            elif isinstance(statement, RateLimit):
                self.max_slice_kbps[place] = statement.kbps * share
