"""All stored policies, indexed so that one change costs the same however many there are."""

from collections import defaultdict
from collections.abc import Iterable

from tandem_ric.core.topology import CellId
from tandem_ric.xapp.conflicts import Conflicts
from tandem_ric.xapp.policy import Policy
from tandem_ric.xapp.rate_sums import ConnectedCells

# A policy is filed under each cell that it lists, or the node that it pins, or else under None.
Shelf = CellId | str | None


class ConflictError(Exception):
    """A policy contradicts another one."""


def _shelves(policy: Policy) -> Iterable[Shelf]:
    if policy.pin:
        return (policy.pin.scope.node_id,)
    return (policy.scope and policy.scope.cells) or (None,)


class PolicyBook:
    def __init__(self, connected: ConnectedCells = lambda scope: frozenset()) -> None:
        self._conflicts = Conflicts(connected)
        self.policies: dict[str, Policy] = {}
        self._shelves: defaultdict[Shelf, dict[str, Policy]] = defaultdict(dict)

    def replace(self, key: str, policy: Policy | None) -> Policy | None:
        """File `policy` under `key`, or remove the key if it is None. Return what was there."""
        if old := self.policies.pop(key, None):
            self._conflicts.remove(old)
            for shelf in _shelves(old):
                del self._shelves[shelf][key]
                if not self._shelves[shelf]:
                    del self._shelves[shelf]
        if policy:
            self.policies[key] = policy
            self._conflicts.add(policy)
            for shelf in _shelves(policy):
                self._shelves[shelf][key] = policy
        return old

    def on(self, *shelves: Shelf) -> list[Policy]:
        found: dict[str, Policy] = {}
        for shelf in shelves:
            found |= self._shelves.get(shelf, {})
        return list(found.values())

    def rivals(self, policy: Policy) -> list[Policy]:
        """Return the policies that set what this one does. No write is accepted that has any, but
        an import or a write-back may bring them together.
        """
        return [other for other, _ in self._conflicts.rivals(policy)]

    def check(self, policy: Policy) -> None:
        """Raise `ConflictError` if `policy` cannot stand beside the others."""
        old = self.policies.get(policy.key)
        # A policy manager sends its policies again, and forgets them all if one is refused.
        if old and old.record.policy == policy.record.policy:
            return
        for other in self.on(policy.pin.scope.node_id) if policy.pin else ():
            if other.key != policy.key:
                raise ConflictError(f"{other.name} already pins this node's signal")
        if conflict := self._conflicts.find(policy, old):
            raise ConflictError(conflict)
