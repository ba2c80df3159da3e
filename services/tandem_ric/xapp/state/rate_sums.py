"""Whether one slice's guaranteed rates in one direction fit within its maximum rates."""

from collections.abc import Callable, Set
from fractions import Fraction
from functools import cache
from itertools import chain, islice

from tandem_ric.core.sla.statements import RateLimit, Scope, Sla
from tandem_ric.core.topology import CellId
from tandem_ric.xapp.state.policy import policy_name
from tandem_ric.xapp.state.scope_index import ScopeIndex, places_of

# Gives the connected cells that have a scope's slice and are in it.
ConnectedCells = Callable[[Scope], Set[CellId]]

_MOST_NAMED = 3  # so that a message stays short


def _exact(kbps: float) -> Fraction:
    """Return a rate as it was written, so that 0.1 and 0.2 fit in 0.3 and sums do not drift."""
    return Fraction(str(kbps))


def _inside(
    guarantee: Sla, scope: Scope, connected: ConnectedCells = lambda _: frozenset()
) -> Fraction:
    """Return how much of a guarantee has to be served within `scope`."""

    def cells_of(either: Scope) -> Set[CellId]:
        return either.cells or connected(either)

    own = guarantee.scope
    if not places_of(scope):
        times = 1 if guarantee.pooled else max(len(cells_of(own)), 1)
    elif not guarantee.pooled:
        times = len(own.cells & cells_of(scope)) if own.cells else max(len(cells_of(scope)), 1)
    elif own.areas and scope.areas and own.areas <= scope.areas:
        times = 1
    else:
        times = bool(cells := cells_of(own)) and cells <= cells_of(scope)
    return times * _exact(guarantee.threshold)


def _names(keys: list[str]) -> str:
    more = " and others" if len(keys) > _MOST_NAMED else ""
    return ", ".join(map(policy_name, keys[:_MOST_NAMED])) + more


class RateSums:
    """Keeps the sum guaranteed within each maximum, so that a change adds only its own part."""

    def __init__(self) -> None:
        self._guarantees: ScopeIndex[Sla] = ScopeIndex()
        self._limits: ScopeIndex[RateLimit] = ScopeIndex()
        # These leave out what depends on the connected nodes.
        self._everywhere_kbps = Fraction()
        self._within_kbps: dict[str, Fraction] = {}

    def __bool__(self) -> bool:
        return bool(self._guarantees or self._limits)

    def add(self, key: str, rate: Sla | RateLimit) -> None:
        if isinstance(rate, Sla):
            self._guarantees.add(key, rate.scope, rate)
            self._count(rate, 1)
            return
        self._limits.add(key, rate.scope, rate)
        if places := places_of(rate.scope):
            near = self._guarantees.everywhere | self._guarantees.at(*places)
            self._within_kbps[key] = Fraction(sum(_inside(g, rate.scope) for g in near.values()))

    def remove(self, key: str, rate: Sla | RateLimit) -> None:
        if isinstance(rate, Sla):
            self._guarantees.remove(key, rate.scope)
            self._count(rate, -1)
        else:
            self._limits.remove(key, rate.scope)
            self._within_kbps.pop(key, None)

    def _count(self, guarantee: Sla, sign: int) -> None:
        self._everywhere_kbps += sign * _inside(guarantee, Scope(guarantee.scope.slice_id))
        for key, limit in self._limits.overlapping(guarantee.scope):
            if key in self._within_kbps:
                self._within_kbps[key] += sign * _inside(guarantee, limit.scope)

    def excess(self, key: str, rate: Sla | RateLimit, connected: ConnectedCells) -> str | None:
        """Describe an excess over a maximum that a rate, already added, has a part in."""
        connected = cache(connected)
        if isinstance(rate, Sla):
            limits, guarantees = dict(self._limits.overlapping(rate.scope)), {key: rate}
        else:
            limits, guarantees = {key: rate}, self._guarantees.at(*places_of(rate.scope))
            guarantees |= self._placed_by_nodes(rate.scope, connected)
        faults = chain(
            (self._over_one(name, limit, rate, connected) for name, limit in limits.items()),
            (self._over_several(name, sla, key, connected) for name, sla in guarantees.items()),
        )
        return next(filter(None, faults), None)

    def _placed_by_nodes(self, scope: Scope, connected: ConnectedCells) -> dict[str, Sla]:
        """Return the guarantees whose part in a maximum's scope may depend on what is connected."""
        found = self._guarantees
        if scope.areas:
            return found.everywhere | found.at(*scope.areas, *connected(scope))
        return found.everywhere | found.in_areas if scope.cells else found.everywhere

    def _over_one(
        self, key: str, limit: RateLimit, changed: Sla | RateLimit, connected: ConnectedCells
    ) -> str | None:
        """Compare a maximum with the sum of the guarantees inside its scope."""
        scope = limit.scope
        total_kbps = self._within_kbps.get(key, self._everywhere_kbps)
        for guarantee in self._placed_by_nodes(scope, connected).values():
            total_kbps += _inside(guarantee, scope, connected) - _inside(guarantee, scope)
        if total_kbps <= _exact(limit.kbps):
            return None
        if isinstance(changed, Sla) and not _inside(changed, scope, connected):
            return None
        keys = (k for k, g in self._guarantees.overlapping(scope) if _inside(g, scope, connected))
        return (
            f"the {limit.direction.name.lower()} guarantees of "
            f"{_names(list(islice(keys, _MOST_NAMED + 1)))} would total {float(total_kbps):.15g} "
            f"kbit/s, above the maximum of {limit.kbps:.15g} kbit/s in {policy_name(key)}"
        )

    def _covering(self, scope: Scope, connected: ConnectedCells) -> dict[str, RateLimit]:
        """Return the maximums that cover a scope between them, or none if they leave a gap."""
        if (places := places_of(scope)) and all(map(self._limits.at, places)):
            return self._limits.at(*places)
        cells = scope.cells or connected(scope)
        limits, gap = self._limits.at(*cells), {c for c in cells if not self._limits.at(c)}
        for key, limit in self._limits.in_areas.items():
            if shared := cells & connected(limit.scope):
                limits[key] = limit
                gap.difference_update(shared)
        return {} if gap else limits

    def _over_several(
        self, key: str, guarantee: Sla, changed_key: str, connected: ConnectedCells
    ) -> str | None:
        """Compare a summed guarantee with maximums that cover its scope between them."""
        if not (guarantee.pooled and self._limits):
            return None
        limits = self._covering(guarantee.scope, connected)
        if not limits or changed_key not in (key, *limits):
            return None
        total_kbps = sum(_exact(limit.kbps) for limit in limits.values())
        if _exact(guarantee.threshold) <= total_kbps:
            return None
        return (
            f"the {guarantee.direction.name.lower()} guarantee of {guarantee.threshold:.15g} "
            f"kbit/s in {policy_name(key)} would be above the maximums of "
            f"{_names(sorted(limits))}, which total {float(total_kbps):.15g} kbit/s"
        )
