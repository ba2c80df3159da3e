"""The xApp's state, and how its parts tell each other of changes. Servers call into this."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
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
from tandem_ric.interfaces.http.caller import Caller
from tandem_ric.interfaces.sdl import Sdl
from tandem_ric.interfaces.sdl.roster import LIFETIME_S
from tandem_ric.interfaces.security import Security
from tandem_ric.xapp.api.notifications import Notifier
from tandem_ric.xapp.state.enforcer import Enforcer
from tandem_ric.xapp.state.policy import Policy
from tandem_ric.xapp.state.policy_index import PolicyIndex
from tandem_ric.xapp.state.session import Session
from tandem_ric.xapp.state.signal_policies import SignalPolicies
from tandem_ric.xapp.state.status import EnforcementStatus
from tandem_ric.xapp.storage.models import ModelStore
from tandem_ric.xapp.storage.policies import Change, PolicyStore

log = logging.getLogger(__name__)

MAX_CELLS_SERVED = 20_000
_REMEMBERED_DEPARTURES = 100
_LOOK_S = 0.25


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
        roster_changed: Set when other services should hear of a change here at once.
    """

    def __init__(self, sdl: Sdl, caller: Caller, security: Security, config: ControlConfig) -> None:
        self._config = config
        self.sessions: dict[str, Session] = {}
        self.departed: dict[str, Summary] = {}
        self._is_notification_leader = False
        self.on_connect: list[Callable[[Session], None]] = []
        self.roster_changed = asyncio.Event()
        self.pool = Pool()
        self.index = PolicyIndex(lambda scope: self.enforcer.inventory.cells_within(scope))
        self.enforcer = Enforcer(self.index, self.sessions, self._status_changed)
        self.signal_policies = SignalPolicies(self.sessions, self.enforcer.inventory)
        self.store = PolicyStore(
            sdl, self.index, config.standard_probability, self._policies_changed
        )
        self.models = ModelStore(sdl, self._swap_model)
        self.notifier = Notifier(caller, security, self._destination)

    def make_slicer(self) -> Slicer:
        return self._config.make_slicer(self.models.model)

    async def wait_for_cells_of(self, node: NodeInfo) -> None:
        """Wait a while for a node that has these cells to leave, unless it is known to report."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LIFETIME_S + 1):
                while taken := self.enforcer.inventory.taken_cell(node):
                    holder = self.sessions.get(taken[1])
                    tick = holder and holder.context.tick
                    await asyncio.sleep(_LOOK_S)
                    if holder and holder.context.tick != tick:
                        return

    def check_room_for(self, node: NodeInfo) -> None:
        """Raise `RefusalError` if the node cannot be served beside the others."""
        others = (s.node for node_id, s in self.sessions.items() if node_id != node.node_id)
        if sum(len(n.cell_numbers) for n in (node, *others)) > MAX_CELLS_SERVED:
            detail = f"this xApp serves at most {MAX_CELLS_SERVED} cells"
            raise RefusalError(Cause.RESOURCE_LIMIT, detail)
        if taken := self.enforcer.inventory.taken_cell(node):
            detail = "{} is taken by node {!r}; give this node's cells other ids".format(*taken)
            raise RefusalError(Cause.SEMANTIC_ERROR, detail)

    def admit(self, node: NodeInfo, setup: str, dialled_at_us: int) -> Session:
        """Take a node, in place of any earlier connection with its id."""
        self.check_room_for(node)
        if earlier := self.sessions.get(node.node_id):
            self.supersede(earlier)
        controller = Controller(node, self.make_slicer(), self._config.oracle, self.pool)
        controller.on_fault = lambda fault, error: log.error(
            "node %s: %s, so a built-in rule decides", node.node_id, fault, exc_info=error
        )
        takes_shares = ControlKind.UE_SHARES in node.capabilities.controls
        if self._config.oracle is not allocate and not takes_shares:
            log.warning("node %s lacks UE_SHARES, so --oracle has no effect there", node.node_id)
        session = Session(controller, setup, dialled_at_us)
        self.sessions[node.node_id] = session
        self.enforcer.nodes_changed({node.node_id: node})
        self.signal_policies.greet(session)
        for greet in self.on_connect:
            greet(session)
        self.announce(node.node_id)
        self.roster_changed.set()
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
        self.announce(node_id)
        self.roster_changed.set()
        log.info("node %s disconnected", node_id)

    def announce(self, node_id: str) -> None:
        """Notify the node's signal policy of its status and of the reports not yet notified."""
        if not (policy := self.signal_policies.by_node.get(node_id)):
            return

        def status() -> object:
            after = 0
            if session := self.sessions.get(node_id):
                after, session.notified = session.notified, session.signals.sequence
            return self.signal_status(node_id, self.signal_policies.status(policy), after)

        self.notifier.notify(policy.key, status)

    def set_notification_leader(self, is_turn: bool) -> None:
        """One replica sends stored policies' notifications. It starts by sending every status,
        since any may have changed while nobody did.
        """
        took_over, self._is_notification_leader = (
            is_turn and not self._is_notification_leader,
            is_turn,
        )
        for policy in self.index.policies.values() if took_over else ():
            if policy.record.notification_destination:
                self.enforcer.notify_again(policy)

    def signal_status(
        self, node_id: str, status: EnforcementStatus, after: int = 0
    ) -> dict[str, object]:
        body = status_json(status.reason)
        if session := self.sessions.get(node_id):
            rounds = [round_json(*entry) for entry in session.signals.reports_after(after)]
            body |= {"session": session.presence.session, "rounds": rounds}
        return body

    def _policies_changed(self, changes: list[Change]) -> None:
        for old, new in changes:
            if old and not new:
                self.notifier.forget(old.key)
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
            self.notifier.notify(policy.key, lambda: status_json(reason))

    def _swap_model(self) -> None:
        for session in self.sessions.values():
            session.controller.replace_slicer(self.make_slicer())
        log.info("model %d is now serving", self.models.version)
