"""Short-lived signal policies. They are sent again every round, so they live in memory alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.signals import ControlSignal, unpack_region
from tandem_ric.xapp.state.inventory import NodeInventory
from tandem_ric.xapp.state.policy import split_key
from tandem_ric.xapp.state.policy_index import ConflictError
from tandem_ric.xapp.state.session import Clock, Session
from tandem_ric.xapp.state.status import EnforcementStatus, not_enforced, status_for

# Design limits, which bound a replica's memory. OLAS's region takes about 14 kB a cell in base64.
MAX_SIGNAL_POLICIES = 20_000
_BYTES_PER_CELL = 64 * 2**10  # and as much again for the policy itself
# A policy for a node that is not connected here is forgotten this long after it was last sent.
_UNCLAIMED_S = 60.0


@dataclass(slots=True)
class SignalPolicy:
    """An A1 signal policy with `validRounds`: its body as it was sent, and what that means."""

    key: str
    text: bytes
    signal: ControlSignal
    destination: str | None
    sent_at_s: float = 0.0


class SignalPolicies:
    """The signal policies that this replica holds, at most one per node.

    Attributes:
        on_change: Called with the key of a policy that was put or deleted.
    """

    def __init__(
        self, sessions: Mapping[str, Session], inventory: NodeInventory, clock: Clock
    ) -> None:
        self._sessions, self._inventory, self._clock = sessions, inventory, clock
        self.on_change: Callable[[str], object] = lambda _: None
        self.by_key: dict[str, SignalPolicy] = {}
        self.by_node: dict[str, SignalPolicy] = {}

    def put(self, policy: SignalPolicy) -> bool:
        """Take a policy, and return whether its key is new. If it is refused, nothing changes."""
        node_id, is_new = policy.signal.scope.node_id, policy.key not in self.by_key
        session, other = self._sessions.get(node_id), self.by_node.get(node_id)
        if other and other.key != policy.key and not (session and session.signals.expired):
            raise ConflictError(
                f"policy {split_key(other.key)[1]!r} already signals to this node; "
                "leave out validRounds to pin a signal over it"
            )
        if is_new and len(self.by_key) >= MAX_SIGNAL_POLICIES:
            raise InputError(f"the limit of {MAX_SIGNAL_POLICIES} signal policies is reached")
        most_bytes = _BYTES_PER_CELL * (1 + (len(session.node.cell_numbers) if session else 0))
        if len(policy.text) > most_bytes:
            raise InputError(f"a signal for this node is limited to {most_bytes} bytes now")
        region = unpack_region(policy.signal.region) if policy.signal.region else None
        if session:
            if objection := self._inventory.objection_to_signal(policy.signal):
                raise InputError(objection.explanation)
            session.controller.aggregator.set_region(region)
        policy.signal = policy.signal.model_copy(update={"region": None})  # `text` has it too
        if other and other.key != policy.key:
            self.delete(other.key)
        self._remove(policy.key)
        self.by_key[policy.key] = self.by_node[node_id] = policy
        policy.sent_at_s = self._clock()
        if session:
            session.post(policy.signal)
        self.on_change(policy.key)
        return is_new

    def delete(self, key: str) -> bool:
        """Withdraw a policy's signal, and return whether there was such a policy."""
        if was_held := self._remove(key):
            self.on_change(key)
        return was_held

    def _remove(self, key: str) -> bool:
        if policy := self.by_key.pop(key, None):
            del self.by_node[policy.signal.scope.node_id]
            if session := self._sessions.get(policy.signal.scope.node_id):
                session.post(None)
        return bool(policy)

    def on_connect(self, session: Session) -> None:
        """Start the signal that was waiting for a node that has just connected."""
        policy = self.by_node.get(session.node.node_id)
        if policy and not self._inventory.objection_to_signal(policy.signal):
            session.post(policy.signal)

    def drop_unclaimed(self) -> None:
        """Drop policies for nodes that another replica serves, or that stay away."""
        for node_id in self.by_node.keys() - self._sessions.keys():
            policy = self.by_node[node_id]
            if node_id in self._inventory.nodes or self._clock() > policy.sent_at_s + _UNCLAIMED_S:
                self.delete(policy.key)

    def status(self, policy: SignalPolicy) -> EnforcementStatus:
        node_id = policy.signal.scope.node_id
        if objection := self._inventory.objection_to_signal(policy.signal):
            return objection
        if not (session := self._sessions.get(node_id)):
            return not_enforced("another replica now serves the node; send it again")
        if session.is_silent:
            return not_enforced(f"node {node_id!r} is silent")
        if session.signals.is_pinned:
            return not_enforced("a pinned signal overrides it")
        if session.signals.expired:
            return not_enforced("it was not sent again in time, so there is no signal")
        if fault := session.context.signal_fault():
            return status_for(node_id, fault)
        return EnforcementStatus(None, f"applied on node {node_id!r}")
