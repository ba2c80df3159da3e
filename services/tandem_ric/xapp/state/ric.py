"""The xApp's state, and how its parts tell each other of changes. Adapters call into this."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from tandem_ric.core.capabilities import ControlKind
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.control.summary import Summary, summarise
from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.sla.pooling import Pool
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.a1.signals import round_json
from tandem_ric.interfaces.a1.status import Reason, status_json
from tandem_ric.interfaces.sdl.roster import Presence
from tandem_ric.xapp.state.enforcer import Enforcer
from tandem_ric.xapp.state.inventory import NodeInventory
from tandem_ric.xapp.state.outbox import Outbox
from tandem_ric.xapp.state.policy import Change, Policy
from tandem_ric.xapp.state.policy_index import PolicyIndex
from tandem_ric.xapp.state.session import Clock, Session
from tandem_ric.xapp.state.signal_policies import SignalPolicies
from tandem_ric.xapp.state.status import EnforcementStatus

log = logging.getLogger(__name__)

# Design limits, which bound a replica's memory.
MAX_CELLS_SERVED = 20_000
_REMEMBERED_DEPARTURES = 100


@dataclass(frozen=True, slots=True)
class ControlConfig:
    """How this xApp decides.

    Attributes:
        standard_probability: The share of 1 s windows in which a standard slice SLA must hold.
    """

    make_slicer: Callable[[Model | None], Slicer]
    oracle: Oracle
    standard_probability: float


class Ric:
    """One replica of the near-RT RIC.

    Attributes:
        departed: The last summaries of nodes that have left.
        on_connect: Called with each new session, before its first tick.
        on_roster_change: Called when other services should hear of a change here at once.
    """

    def __init__(
        self, config: ControlConfig, clock: Clock, on_roster_change: Callable[[], None]
    ) -> None:
        self.config, self._clock, self.on_roster_change = config, clock, on_roster_change
        self.sessions: dict[str, Session] = {}
        self.departed: dict[str, Summary] = {}
        self.on_connect: list[Callable[[Session], None]] = []
        self.pool, self.inventory = Pool(), NodeInventory()
        self.index = PolicyIndex(self.inventory.cells_within)
        self.enforcer = Enforcer(self.index, self.inventory, self.sessions, self._status_changed)
        self.signal_policies = SignalPolicies(self.sessions, self.inventory, clock)
        self.outbox = Outbox(self._destination)
        self.signal_policies.on_change = self.outbox.redirect
        self._model: Model | None = None
        self._is_notification_leader = False

    def make_slicer(self) -> Slicer:
        return self.config.make_slicer(self._model)

    def swap_model(self, model: Model) -> None:
        """Give every node a slicer with this model, from its next tick on."""
        self._model = model
        for session in self.sessions.values():
            session.controller.replace_slicer(self.make_slicer())

    def check_room_for(self, node: NodeInfo) -> None:
        """Raise `RefusalError` if the node cannot be served beside the others."""
        others = (s.node for node_id, s in self.sessions.items() if node_id != node.node_id)
        if sum(len(n.cell_numbers) for n in (node, *others)) > MAX_CELLS_SERVED:
            detail = f"this xApp serves at most {MAX_CELLS_SERVED} cells"
            raise RefusalError(Cause.RESOURCE_LIMIT, detail)
        if taken := self.inventory.taken_cell(node):
            detail = "{} is taken by node {!r}; give this node's cells other ids".format(*taken)
            raise RefusalError(Cause.SEMANTIC_ERROR, detail)

    def admit(self, node: NodeInfo, presence: Presence) -> Session:
        """Take a node, in place of any earlier connection with its id."""
        self.check_room_for(node)
        if earlier := self.sessions.get(node.node_id):
            self.supersede(earlier)
        controller = Controller(node, self.make_slicer(), self.config.oracle, self.pool)
        controller.on_fault = lambda fault, error: log.error(
            "node %s: %s, so a built-in rule decides", node.node_id, fault, exc_info=error
        )
        takes_shares = ControlKind.UE_SHARES in node.capabilities.controls
        if self.config.oracle is not allocate and not takes_shares:
            log.warning("node %s lacks UE_SHARES, so --oracle has no effect there", node.node_id)
        session = Session(controller, presence, self._clock)
        self.sessions[node.node_id] = session
        self.enforcer.nodes_changed({node.node_id: node})
        self.signal_policies.on_connect(session)
        for listener in self.on_connect:
            listener(session)
        self.notify_rounds(node.node_id)
        self.on_roster_change()
        log.info("node %s connected with %d cells", node.node_id, len(node.cell_numbers))
        return session

    def supersede(self, session: Session) -> None:
        session.end(f"a newer connection with node id {session.node.node_id!r} replaced this one")

    def release(self, session: Session) -> None:
        node_id = session.node.node_id
        session.end("the node left")
        if self.sessions.get(node_id) is not session:
            return
        del self.sessions[node_id], self.pool.listeners[node_id]
        self.pool.update(node_id, {})
        self.departed.pop(node_id, None)
        self.departed[node_id] = summarise(session.controller)
        if len(self.departed) > _REMEMBERED_DEPARTURES:
            del self.departed[next(iter(self.departed))]
        self.enforcer.nodes_changed({node_id: None})
        self.notify_rounds(node_id)
        self.on_roster_change()
        log.info("node %s disconnected", node_id)

    def notify_rounds(self, node_id: str) -> None:
        """Notify the node's signal policy of its status and of the reports not yet notified."""
        if not (policy := self.signal_policies.by_node.get(node_id)):
            return

        def status() -> object:
            after = 0
            if session := self.sessions.get(node_id):
                after, session.notified = session.notified, session.signals.sequence
            return self.signal_status(node_id, self.signal_policies.status(policy), after)

        self.outbox.put(policy.key, status)

    def set_notification_leader(self, is_leader: bool) -> None:
        """Say whether this is the one replica that sends stored policies' notifications.

        A new leader sends every status, since any may have changed while there was none.
        """
        took_over = is_leader and not self._is_notification_leader
        self._is_notification_leader = is_leader
        for policy in self.index.policies.values() if took_over else ():
            if policy.record.notification_destination:
                self.enforcer.notify_again(policy)

    def signal_status(
        self, node_id: str, status: EnforcementStatus, after: int = 0
    ) -> dict[str, object]:
        """Return a signal policy's A1 status, with the round reports that follow `after`."""
        body = status_json(status.reason)
        if session := self.sessions.get(node_id):
            rounds = [round_json(*entry) for entry in session.signals.reports_after(after)]
            body |= {"session": session.presence.session, "rounds": rounds}
        return body

    def policies_changed(self, changes: list[Change]) -> None:
        """Take changes to stored policies, which `index` already has."""
        for old, new in changes:
            if new:
                self.outbox.redirect(new.key)
            elif old:
                self.outbox.forget(old.key)
        self.enforcer.policies_changed(changes)

    def _destination(self, key: str) -> str | None:
        if policy := self.index.policies.get(key):
            return policy.record.notification_destination
        return (
            self.signal_policies.by_key[key].destination
            if key in self.signal_policies.by_key
            else None
        )

    def _status_changed(self, policy: Policy, reason: Reason | None) -> None:
        if self._is_notification_leader:
            self.outbox.put(policy.key, lambda: status_json(reason))
