"""Values with scopes, found by the cells or tracking areas that they list."""

from collections.abc import Collection, Iterator

from tandem_ric.core.sla.statements import Scope
from tandem_ric.core.topology import CellId, TrackingArea

Place = CellId | TrackingArea


def places_of(scope: Scope) -> Collection[Place]:
    """Return what a scope lists, which is nothing if it is everywhere."""
    return scope.cells or scope.areas or ()


class ScopeIndex[Value]:
    """One value for each policy key. The scopes' slices play no part.

    Attributes:
        everywhere: The values whose scopes list nothing.
        in_areas: Those whose scopes list tracking areas.
    """

    def __init__(self) -> None:
        self.everywhere: dict[str, Value] = {}
        self._in_cells: dict[str, Value] = {}
        self.in_areas: dict[str, Value] = {}
        self._at: dict[Place, dict[str, Value]] = {}

    def __bool__(self) -> bool:
        return bool(self.everywhere or self._at)

    def _of_kind(self, scope: Scope) -> dict[str, Value]:
        if scope.cells:
            return self._in_cells
        return self.in_areas if scope.areas else self.everywhere

    def add(self, key: str, scope: Scope, value: Value) -> None:
        self._of_kind(scope)[key] = value
        for place in places_of(scope):
            self._at.setdefault(place, {})[key] = value

    def remove(self, key: str, scope: Scope) -> None:
        del self._of_kind(scope)[key]
        for place in places_of(scope):
            del self._at[place][key]
            if not self._at[place]:
                del self._at[place]

    def at(self, *places: Place) -> dict[str, Value]:
        """Return the values whose scopes list any of these."""
        return {key: value for place in places for key, value in self._at.get(place, {}).items()}

    def overlapping(self, scope: Scope) -> Iterator[tuple[str, Value]]:
        """Yield, once each, the values whose scopes may share a cell with `scope`."""
        yield from self.everywhere.items()
        # Any cell may turn out to be in any tracking area.
        yield from (self.at(*scope.cells) if scope.cells else self._in_cells).items()
        yield from (self.at(*scope.areas) if scope.areas else self.in_areas).items()
