"""Short-lived signal policies. They are sent again every round, so they live in memory alone."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.signals import ControlSignal, unpack_region
from tandem_ric.xapp.book import ConflictError
from tandem_ric.xapp.network import Network
from tandem_ric.xapp.policy import split_key
from tandem_ric.xapp.session import Session
from tandem_ric.xapp.status import Verdict, verdict_on

MAX_SIGNAL_POLICIES = 20_000
_BYTES_PER_CELL = 64 * 2**10  # and as much again for the policy itself
# A policy for a node that is not connected here is forgotten this long after it was last sent.
_UNCLAIMED_S = 60.0


@dataclass(slots=True)
class Posting:
    key: str
    text: bytes
    signal: ControlSignal
    destination: str | None
    sent_at_s: float = field(default_factory=time.monotonic)


class SignalDesk:
    """Holds at most one posting per node."""

    def __init__(self, sessions: Mapping[str, Session], network: Network) -> None:
        self._sessions, self._network = sessions, network
        self.by_key: dict[str, Posting] = {}
        self.by_node: dict[str, Posting] = {}

    def put(self, posting: Posting) -> bool:
        """Take a posting, and return whether its key is new. If it is refused, nothing changes."""
        node_id, is_new = posting.signal.scope.node_id, posting.key not in self.by_key
        session, other = self._sessions.get(node_id), self.by_node.get(node_id)
        if other and other.key != posting.key and not (session and session.signals.expired):
            raise ConflictError(
                f"policy {split_key(other.key)[1]!r} already signals to this node; "
                "leave out validRounds to pin a signal over it"
            )
        if is_new and len(self.by_key) >= MAX_SIGNAL_POLICIES:
            raise InputError(f"the limit of {MAX_SIGNAL_POLICIES} signal policies is reached")
        most_bytes = _BYTES_PER_CELL * (1 + (len(session.node.cell_numbers) if session else 0))
        if len(posting.text) > most_bytes:
            raise InputError(f"a signal for this node is limited to {most_bytes} bytes now")
        region = unpack_region(posting.signal.region) if posting.signal.region else None
        if session:
            if objection := self._network.objection_to_signal(posting.signal):
                raise InputError(objection.explanation)
            session.controller.ledger.shrink(region)
        posting.signal = posting.signal.model_copy(update={"region": None})  # `text` has it too
        for replaced in filter(None, (other, self.by_key.get(posting.key))):
            self.delete(replaced.key)
        self.by_key[posting.key] = self.by_node[node_id] = posting
        if session:
            session.post(posting.signal)
        return is_new

    def delete(self, key: str) -> bool:
        if posting := self.by_key.pop(key, None):
            del self.by_node[posting.signal.scope.node_id]
            if session := self._sessions.get(posting.signal.scope.node_id):
                session.post(None)
        return bool(posting)

    def greet(self, session: Session) -> None:
        """Start the signal that was waiting for a node that has just connected."""
        posting = self.by_node.get(session.node.node_id)
        if posting and not self._network.objection_to_signal(posting.signal):
            session.post(posting.signal)

    def tidy(self) -> None:
        """Drop postings for nodes that another replica serves, or that stay away."""
        for node_id in self.by_node.keys() - self._sessions.keys():
            posting = self.by_node[node_id]
            if (
                node_id in self._network.nodes
                or time.monotonic() > posting.sent_at_s + _UNCLAIMED_S
            ):
                self.delete(posting.key)

    def verdict(self, posting: Posting) -> Verdict:
        node_id = posting.signal.scope.node_id
        if objection := self._network.objection_to_signal(posting.signal):
            return objection
        if not (session := self._sessions.get(node_id)):
            return Verdict("OTHER_REASON", "another replica now serves the node; send it again")
        if session.is_silent:
            return Verdict("OTHER_REASON", f"node {node_id!r} is silent")
        if session.signals.is_pinned:
            return Verdict("OTHER_REASON", "a pinned signal overrides it")
        if session.signals.expired:
            return Verdict("OTHER_REASON", "it was not sent again in time, so there is no signal")
        if fault := session.context.signal_fault():
            return verdict_on(node_id, fault)
        return Verdict(None, f"applied on node {node_id!r}")
