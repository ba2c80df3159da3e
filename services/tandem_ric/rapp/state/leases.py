"""Which nodes this replica learns for, as a state machine over the learners' namespace in the SDL.

A replica holds an expiring lease on each of its nodes. State is written in one transaction with
the lease and the cursor, so a replica that lost a node cannot overwrite its successor's work.

Each pass is `on_roster`, a read of `keys`, `plan`, `add_state` for each node to save, the write,
`on_written`, and `acquire` for each node that this returns.
"""

import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.roster import Replica, owners
from tandem_ric.rapp.state.exchange import A1Exchange
from tandem_ric.rapp.state.learner import Cursor, NodeLearner
from tandem_ric.rapp.state.overrides import read_overrides
from tandem_ric.rapp.state.saves import SaveCounts

log = logging.getLogger(__name__)

# Another replica takes a dead one's nodes after this long, well within a signal's five rounds.
LEASE_S = 1.5
# A node that drops out of the roster is kept this long, since it is most likely dialling again.
GRACE_S = 10.0

Stored = Mapping[str, bytes]


class RosterNode(NamedTuple):
    """A node as the roster shows it, with its E2 session and the xApp replica that serves it."""

    node: NodeInfo
    session: str
    a1_url: str | None


@dataclass(slots=True, eq=False)
class LeasedNode:
    """A node that this replica has the lease on.

    Attributes:
        found_cursor, stored_overrides: What the SDL held when they were last taken from it.
        listed_at_s: When the node was last in the roster.
        lease_id: Identifies the cursors written under this lease, even if a write's reply was lost.
    """

    learner: NodeLearner
    exchange: A1Exchange
    found_cursor: bytes | None
    stored_overrides: bytes | None
    listed_at_s: float
    lease_id: str = field(default_factory=secrets.token_hex)


class NodeKeys(NamedTuple):
    """A node's keys in the SDL, apart from those of its cells' state."""

    lease: str
    cursor: str
    overrides: str


class Transaction(NamedTuple):
    """The arguments of one `Sdl.write`, and the nodes that it acquires, saves and releases."""

    changes: dict[str, bytes | None]
    expect: dict[str, bytes | None]
    expiry_s: dict[str, float]
    acquiring: list[RosterNode]
    saving: list[str]
    releasing: set[str]


class LeaseTable:
    """One replica's leases.

    Attributes:
        roster, leased: By node id.
        on_acquired, on_released: Called with the exchange of a node that `leased` gains or loses.
    """

    def __init__(self, name: str, max_cells: int, state_names: Mapping[str, str]) -> None:
        """`state_names` has the nodes whose state and overrides are not stored under their id."""
        self._name, self._max_cells, self.state_names = name.encode(), max_cells, state_names
        self.roster: dict[str, RosterNode] = {}
        self.leased: dict[str, LeasedNode] = {}
        self.on_acquired: Callable[[A1Exchange], object] = lambda _: None
        self.on_released: Callable[[A1Exchange], object] = lambda _: None
        self._saves = SaveCounts(LEASE_S)

    def keys_of(self, node_id: str) -> NodeKeys:
        state_name = self.state_names.get(node_id, node_id)
        return NodeKeys(f"lease/{node_id}", f"cursor/{node_id}", f"orders/{state_name}")

    def keys(self) -> list[str]:
        """Return what `plan` needs from the SDL."""
        return [key for node_id in {*self.roster, *self.leased} for key in self.keys_of(node_id)]

    def on_roster(self, replicas: dict[str, Replica]) -> None:
        """Take the xApps' roster. A node with a new E2 session is sent its signal again."""
        earlier, self.roster = self.roster, {}
        for node_id, name in owners(replicas).items():
            presence, known = replicas[name].nodes[node_id], earlier.get(node_id)
            if known and known.session == presence.session:
                self.roster[node_id] = known
            elif node := presence.node():
                self.roster[node_id] = RosterNode(node, presence.session, replicas[name].a1_url)
                if leased := self.leased.get(node_id):
                    leased.exchange.a1_url = replicas[name].a1_url
                    leased.exchange.post_again()

    def plan(self, stored: Stored, now_s: float, *, is_closing: bool = False) -> Transaction:
        """Return the write that renews leases and saves state, if the SDL is still as `stored`.

        A replica that `is_closing` frees its nodes for another at once.
        """
        self._follow(stored, now_s)
        acquiring = [] if is_closing else self._free_nodes_that_fit(stored)
        releasing = {n for n in self.leased if is_closing or self._has_left(n, now_s)}
        held = *self.leased, *(listed.node.node_id for listed in acquiring)
        leases = {self.keys_of(n).lease: None if n in releasing else self._name for n in held}
        saving = [node_id for node_id, leased in self.leased.items() if leased.learner.unsaved]
        guarded = *leases, *(self.keys_of(node_id).cursor for node_id in saving)
        expect, expiry_s = {key: stored.get(key) for key in guarded}, dict.fromkeys(leases, LEASE_S)
        return Transaction(leases, expect, expiry_s, acquiring, saving, releasing)

    def add_state(self, transaction: Transaction, node_id: str) -> None:
        """Add one node's state and cursor. It is a step of its own, since many nodes take long."""
        leased, saves = self.leased[node_id], self._saves.next(node_id)
        cursor = leased.learner.cursor.model_copy(update={"mark": leased.lease_id, "saves": saves})
        transaction.changes[self.keys_of(node_id).cursor] = cursor.to_bytes()
        transaction.changes.update(leased.learner.snapshot())
        leased.learner.unsaved = False

    def on_written(self, transaction: Transaction, written: bool) -> list[RosterNode]:
        """Take whether a write is known to have happened. Return the nodes that it won."""
        if not written:
            for node_id in transaction.saving:
                self.leased[node_id].learner.unsaved = True
            return []
        for node_id in transaction.saving:
            self._saves.on_saved(node_id)
        for node_id in transaction.releasing:
            self._release(node_id)
        return transaction.acquiring

    def acquire(
        self, listed: RosterNode, learner: NodeLearner, stored: Stored, now_s: float
    ) -> None:
        """Start on a node that was won, with a learner that was restored from `stored`."""
        node_id, exchange = listed.node.node_id, A1Exchange(learner, listed.a1_url)
        _, cursor, overrides = map(stored.get, self.keys_of(node_id))
        with suppress(UnreadableError):  # a cursor only matters for a few rounds
            learner.cursor = Cursor.from_bytes(node_id, cursor) if cursor else Cursor()
        self.leased[node_id] = LeasedNode(learner, exchange, cursor, overrides, now_s)
        self.on_acquired(exchange)
        log.info("learning for node %s, from round %d", node_id, learner.rounds.max())

    def on_overrides(self, node_id: str, data: bytes | None) -> None:
        """Take a node's stored overrides."""
        if (leased := self.leased.get(node_id)) and data != leased.stored_overrides:
            leased.stored_overrides = data
            learner, key = leased.learner, self.keys_of(node_id).overrides
            learner.apply_overrides(read_overrides(learner.node, key, data))
            leased.exchange.post_again()

    def _follow(self, stored: Stored, now_s: float) -> None:
        """Take new overrides, and release the nodes that another replica has or has had."""
        for node_id in {*self.roster, *self.leased}:
            self._saves.note(node_id, stored.get(self.keys_of(node_id).cursor), now_s)
        for node_id, leased in list(self.leased.items()):
            lease, cursor, overrides = map(stored.get, self.keys_of(node_id))
            is_taken = lease not in (None, self._name)
            if self._saves.is_lost(node_id) and not is_taken:
                log.warning("the SDL has lost node %s's learner state; writing it back", node_id)
                leased.found_cursor, leased.learner.unsaved = cursor, True
            is_ours = (
                not cursor or cursor == leased.found_cursor or leased.lease_id.encode() in cursor
            )
            if is_taken or not is_ours:
                self._release(node_id)
            else:
                self.on_overrides(node_id, overrides)

    def _has_left(self, node_id: str, now_s: float) -> bool:
        """Whether a node is gone, or has come back with cells that its learner does not fit."""
        leased, listed = self.leased[node_id], self.roster.get(node_id)
        if not listed:
            return now_s > leased.listed_at_s + GRACE_S
        leased.listed_at_s = now_s
        now, was = listed.node, leased.learner.node
        return (now.cell_numbers, now.num_levels) != (was.cell_numbers, was.num_levels)

    def _free_nodes_that_fit(self, stored: Stored) -> list[RosterNode]:
        """A replica with no node takes one of any size."""
        num_cells = sum(len(leased.learner.node.cell_numbers) for leased in self.leased.values())
        found = []
        for node_id in sorted(self.roster.keys() - self.leased.keys()):
            size = len(self.roster[node_id].node.cell_numbers)
            if stored.get(self.keys_of(node_id).lease) not in (None, self._name):
                continue
            if self._saves.is_lost(node_id):
                continue  # the replica that had it may be about to write it back
            if num_cells and num_cells + size > self._max_cells:
                log.warning("node %s waits for an rApp with room; see --max-cells", node_id)
                continue
            found.append(self.roster[node_id])
            num_cells += size
        return found

    def _release(self, node_id: str) -> None:
        self.on_released(self.leased.pop(node_id).exchange)
        log.info("let go of node %s", node_id)
