"""All stored policies, indexed so that one change costs the same however many there are."""

from collections import defaultdict
from collections.abc import Iterable

from tandem_ric.core.topology import CellId
from tandem_ric.xapp.state.conflicts import Conflicts
from tandem_ric.xapp.state.policy import Policy
from tandem_ric.xapp.state.rate_sums import ConnectedCells

# A policy is indexed by each cell that it lists, or the node that it pins, or else by None.
ScopeKey = CellId | str | None


class ConflictError(Exception):
    """A policy contradicts another one."""


def _scope_keys(policy: Policy) -> Iterable[ScopeKey]:
    if policy.pin:
        return (policy.pin.scope.node_id,)
    return (policy.scope and policy.scope.cells) or (None,)


class PolicyIndex:
    """Stored policies by key and by scope, and the check that a new one contradicts none."""

    def __init__(self, connected: ConnectedCells = lambda scope: frozenset()) -> None:
        self._conflicts = Conflicts(connected)
        self.policies: dict[str, Policy] = {}
        self._by_scope: defaultdict[ScopeKey, dict[str, Policy]] = defaultdict(dict)

    def replace(self, key: str, policy: Policy | None) -> Policy | None:
        """Put `policy` under `key`, or remove the key if it is None. Return what was there."""
        if old := self.policies.pop(key, None):
            self._conflicts.remove(old)
            for scope_key in _scope_keys(old):
                del self._by_scope[scope_key][key]
                if not self._by_scope[scope_key]:
                    del self._by_scope[scope_key]
        if policy:
            self.policies[key] = policy
            self._conflicts.add(policy)
            for scope_key in _scope_keys(policy):
                self._by_scope[scope_key][key] = policy
        return old

    def on(self, *scope_keys: ScopeKey) -> list[Policy]:
        found: dict[str, Policy] = {}
        for scope_key in scope_keys:
            found |= self._by_scope.get(scope_key, {})
        return list(found.values())

    def overlapping(self, policy: Policy) -> list[Policy]:
        """Return the policies that set what this one does. No write is accepted that has any, but
        an import or a write-back may bring them together.
        """
        return [other for other, _ in self._conflicts.overlapping(policy)]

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
