"""Which policies about slices cannot stand together. The order of their arrival plays no part."""

from collections import defaultdict
from collections.abc import Iterator

from tandem_ric.core.sla.statements import Allocation, Metric, RateLimit, Sla
from tandem_ric.core.topology import CellId, Direction, SliceId
from tandem_ric.xapp.state.policy import Policy
from tandem_ric.xapp.state.rate_sums import ConnectedCells, RateSums
from tandem_ric.xapp.state.scope_index import ScopeIndex


def _slice_rates(policy: Policy) -> Iterator[Sla | RateLimit]:
    """Yield the guaranteed and maximum rates of the slice as a whole."""
    for statement in policy.statements:
        match statement:
            case Sla(metric=Metric.THROUGHPUT) | RateLimit(pooled=True):
                yield statement


def _minimums(policy: Policy) -> Iterator[Allocation]:
    return (s for s in policy.statements if isinstance(s, Allocation) and s.min_percent)


class Conflicts:
    """An index of what policies set. It also takes ones that conflict, as stored ones may."""

    def __init__(self, connected: ConnectedCells) -> None:
        self._connected = connected
        self._setters: defaultdict[tuple[SliceId, str], ScopeIndex[Policy]] = defaultdict(
            ScopeIndex
        )
        self._rates: defaultdict[tuple[SliceId, Direction], RateSums] = defaultdict(RateSums)
        self._minimums: dict[Direction, ScopeIndex[Allocation]] = {
            direction: ScopeIndex() for direction in Direction
        }

    def add(self, policy: Policy) -> None:
        if not (scope := policy.scope):
            return
        for subject in policy.subjects:
            self._setters[scope.slice_id, subject].add(policy.key, scope, policy)
        for rate in _slice_rates(policy):
            self._rates[scope.slice_id, rate.direction].add(policy.key, rate)
        for allocation in _minimums(policy):
            self._minimums[allocation.direction].add(policy.key, scope, allocation)

    def remove(self, policy: Policy) -> None:
        if not (scope := policy.scope):
            return
        for subject in policy.subjects:
            self._setters[scope.slice_id, subject].remove(policy.key, scope)
            if not self._setters[scope.slice_id, subject]:
                del self._setters[scope.slice_id, subject]
        for rate in _slice_rates(policy):
            self._rates[scope.slice_id, rate.direction].remove(policy.key, rate)
            if not self._rates[scope.slice_id, rate.direction]:
                del self._rates[scope.slice_id, rate.direction]
        for allocation in _minimums(policy):
            self._minimums[allocation.direction].remove(policy.key, scope)

    def find(self, policy: Policy, replaced: Policy | None) -> str | None:
        """Describe a conflict that `policy` would have, if it took the place of `replaced`."""
        if replaced:
            self.remove(replaced)
        self.add(policy)
        try:
            return next(self._involving(policy), None)
        finally:
            self.remove(policy)
            if replaced:
                self.add(replaced)

    def overlapping(self, policy: Policy) -> Iterator[tuple[Policy, str]]:
        """Yield the other policies that set what this one does, each with that subject."""
        if scope := policy.scope:
            for subject in policy.subjects:
                setters = self._setters.get((scope.slice_id, subject))
                overlapping = setters.overlapping(scope) if setters else ()
                yield from ((other, subject) for key, other in overlapping if key != policy.key)

    def _involving(self, policy: Policy) -> Iterator[str]:
        if not (scope := policy.scope):
            return
        for other, subject in self.overlapping(policy):
            yield f"{other.name} already sets this slice's {subject}"
        for rate in _slice_rates(policy):
            sums = self._rates[scope.slice_id, rate.direction]
            if excess := sums.excess(policy.key, rate, self._connected):
                yield excess
        for allocation in _minimums(policy):
            if (total := self._most_percent(allocation)) > 100:
                direction = allocation.direction.name.lower()
                yield f"the slices' minimum {direction} ratios would total {total}%"

    def _most_percent(self, allocation: Allocation) -> int:
        """Return the largest sum of all slices' minimum ratios in a cell of the allocation."""
        minimums, own = self._minimums[allocation.direction], allocation.scope.cells
        in_cell: defaultdict[CellId, int] = defaultdict(int)
        for _, other in minimums.overlapping(allocation.scope):
            cells = other.scope.cells or frozenset()
            for cell in cells & own if own else cells:
                in_cell[cell] += other.min_percent
        everywhere = sum(other.min_percent for other in minimums.everywhere.values())
        return everywhere + max(in_cell.values(), default=0)
