"""Puts stored policies into force on this replica's nodes, and keeps their status true."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from tandem_ric.core.sla.statements import Statement
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.a1.status import Reason
from tandem_ric.interfaces.sdl.roster import AppliedPolicies
from tandem_ric.xapp.state.inventory import NodeInventory
from tandem_ric.xapp.state.policy import Change, Policy, subject_of
from tandem_ric.xapp.state.policy_index import PolicyIndex, ScopeKey
from tandem_ric.xapp.state.session import Session
from tandem_ric.xapp.state.status import (
    EnforcementStatus,
    evaluate,
    evidence_of,
    not_enforced,
    unsupported,
)


def _node_wide(evidence: AppliedPolicies | None) -> object:
    return evidence and (evidence.is_silent, evidence.control, evidence.pin)


def _written(policy: Policy) -> tuple[int, str, str]:
    return policy.record.revision, policy.record.updated_at, policy.key


class Enforcer:
    """Gives each session the statements that apply to it, and tracks policies' statuses.

    Told of a change in policies, nodes or evidence, it touches only what that can affect.

    Attributes:
        names: Each statement's policy key, and its place in that policy.
        revision: The newest of the policies that it has been given.
        evidence: By node, as of the last `observe`.
    """

    def __init__(
        self,
        index: PolicyIndex,
        inventory: NodeInventory,
        sessions: Mapping[str, Session],
        on_status: Callable[[Policy, Reason | None], None],
    ) -> None:
        self._inventory = inventory
        self._index, self._sessions, self._on_status = index, sessions, on_status
        self._reasons: dict[str, Reason | Literal["unsent"] | None] = {}  # as subscribers know them
        self._pending: set[str] = set()
        self.names: dict[Statement, tuple[str, int]] = {}
        self.revision = 0
        self.evidence: dict[str, AppliedPolicies] = {}

    def status(self, policy: Policy) -> EnforcementStatus:
        """Return a policy's status, from the newest evidence that this replica has."""
        covered = self._inventory.covered_by(policy)
        evidence = {
            node.node_id: found for node, _ in covered if (found := self._evidence_on(node.node_id))
        }
        return self._objection(policy) or evaluate(policy, covered, evidence)

    def _objection(self, policy: Policy) -> EnforcementStatus | None:
        """Say why no node is given a policy. Of overlapping ones, the newest applicable holds."""
        if objection := self._inventory.objection(policy):
            return objection
        subjects = set(map(subject_of, policy.statements))
        newer = (
            other for other in self._index.overlapping(policy) if _written(other) > _written(policy)
        )
        for other in newer:
            is_same = not subjects.isdisjoint(map(subject_of, other.statements))
            if is_same and not self._inventory.objection(other):
                return not_enforced(f"{other.name} is newer, and sets the same")
        return None

    def _evidence_on(self, node_id: str) -> AppliedPolicies | None:
        session = self._sessions.get(node_id)
        return self.own_evidence(session) if session else self.evidence.get(node_id)

    def own_evidence(self, session: Session) -> AppliedPolicies:
        return evidence_of(session, self.names, self.revision)

    def notify_again(self, policy: Policy) -> None:
        """Pass on a policy's status once it is next known, even if it has not changed."""
        self._reasons[policy.key] = "unsent"
        self._pending.add(policy.key)

    def policies_changed(self, changes: list[Change]) -> None:
        for old, new in changes:
            if new:
                self.revision = max(self.revision, new.record.revision)
            elif old:
                self._reasons.pop(old.key, None)
        self._reconcile(changes)

    def nodes_changed(self, nodes: Mapping[str, NodeInfo | None]) -> None:
        """Take nodes that came, changed or (as None) left."""
        earlier = [self._inventory.replace(node_id, node) for node_id, node in nodes.items()]
        self.evidence = {name: known for name, known in self.evidence.items() if name not in nodes}
        self._reconcile([(policy, policy) for policy in self._near([*earlier, *nodes.values()])])

    def observe(self, evidence: dict[str, AppliedPolicies]) -> None:
        """Take the evidence on every node, and pass on each status that it changes."""
        earlier, self.evidence = self.evidence, evidence
        keys, self._pending, changed = self._pending, set(), []
        for node_id, now in evidence.items():
            was = earlier.get(node_id)
            if _node_wide(now) != _node_wide(was):
                changed.append(self._inventory.nodes.get(node_id))
            elif was:
                keys |= {key for key, _ in now.policies.items() ^ was.policies.items()}
        keys |= {policy.key for policy in self._near(changed)}
        for policy in filter(None, map(self._index.policies.get, keys)):
            covered = self._inventory.covered_by(policy)
            self._note(policy, self._objection(policy) or evaluate(policy, covered, evidence))

    def _near(self, nodes: Iterable[NodeInfo | None]) -> list[Policy]:
        """Return the policies that may concern any of these nodes."""
        scope_keys: list[ScopeKey] = [
            s for n in nodes if n for s in (None, n.node_id, *n.cell_index)
        ]
        return self._index.on(*dict.fromkeys(scope_keys))

    def _reconcile(self, changes: list[Change]) -> None:
        """Bring sessions and statuses up to date with these policies and all that they overlap."""
        overlapping: dict[str, Policy] = {}
        reached = [policy for change in changes for policy in change if policy]
        for version in reached:  # it grows, since policies may have equal statements
            for other in self._index.overlapping(version):
                if other.key not in overlapping:
                    overlapping[other.key] = other
                    reached.append(other)
        changes = [*changes, *((policy, policy) for policy in overlapping.values())]
        for statement in (statement for old, _ in changes if old for statement in old.statements):
            self.names.pop(statement, None)
        wanted: defaultdict[Session, dict[Statement, bool]] = defaultdict(dict)
        pinned_nodes = set()
        for old, new in changes:
            objection = self._objection(new) if new else None
            if new and objection:
                self._reasons.setdefault(new.key, objection.reason)  # a first status is no change
                self._note(new, objection)
            elif new:
                self._pending.add(new.key)
                self.names |= {s: (new.key, index) for index, s in enumerate(new.statements)}
            for policy, applies in ((old, False), (new, not objection)):
                if policy and policy.pin:
                    pinned_nodes.add(policy.pin.scope.node_id)
                elif policy:
                    for session in self._sessions_under(policy):
                        keep = applies and not unsupported(policy, session.node)
                        own = wanted[session]
                        own |= {s: keep or own.get(s, False) for s in policy.statements}
        for session, statements in wanted.items():
            session.amend(statements)
        for node_id in pinned_nodes & self._sessions.keys():
            pins = (p.pin for p in self._index.on(node_id) if not self._inventory.objection(p))
            self._sessions[node_id].pin(next(pins, None))

    def _sessions_under(self, policy: Policy) -> list[Session]:
        covered = self._inventory.covered_by(policy)
        return [s for node, _ in covered if (s := self._sessions.get(node.node_id))]

    def _note(self, policy: Policy, status: EnforcementStatus) -> None:
        """Pass on a status if it is final, and differs from what the subscriber knows."""
        if status.is_pending:
            self._pending.add(policy.key)
            return
        # A policy that was accepted is taken to be enforced until its subscriber hears otherwise.
        earlier, self._reasons[policy.key] = self._reasons.get(policy.key), status.reason
        if earlier != status.reason:
            self._on_status(policy, status.reason)
