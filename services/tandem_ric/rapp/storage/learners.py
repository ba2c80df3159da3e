"""Which nodes this replica learns for, and the saving of what it learns.

A replica holds an expiring lease on each of its nodes. State is written in one transaction with
the lease and the cursor, so a replica that lost a node cannot overwrite its successor's work.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.e2.setup import node_from_text
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.health import SdlHealth, turn_at
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.roster import owners, read_roster
from tandem_ric.rapp.api.a1 import A1Link, Steering
from tandem_ric.rapp.state.learner import Cursor, LearnerSpec, NodeLearner
from tandem_ric.rapp.state.overrides import CellOverrides, Overrides
from tandem_ric.rapp.state.saves import SaveCounts
from tandem_ric.rapp.storage.overrides_copy import OverridesCopy
from tandem_ric.rapp.storage.state_names import node_id_of

log = logging.getLogger(__name__)

SYNC_S = 0.2
LEASE_S = 1.5
# A node that drops out is kept this long, since it is most likely just dialling again.
_GRACE_S = 10.0


@dataclass(frozen=True, slots=True)
class Sighting:
    """A node as the roster shows it."""

    node: NodeInfo
    session: str
    a1_url: str | None


@dataclass(slots=True)
class Enrolment:
    steering: Steering
    task: asyncio.Task[None]
    found_cursor: bytes | None
    stored_orders: bytes | None
    seen_at_s: float = field(default_factory=time.monotonic)
    # Signs its cursors, so that it knows one for its own even if the write's reply was lost.
    mark: str = field(default_factory=secrets.token_hex)


class _Keys(NamedTuple):
    lease: str
    cursor: str
    orders: str


class School:
    def __init__(
        self,
        sdl: Sdl,
        name: str,
        method: LearnerSpec,
        link: A1Link,
        max_cells: int,
        state_name: str | None = None,
    ) -> None:
        """`state_name` is that of the one node, if any, whose state is not under its id."""
        self._state_names = {node_id_of(state_name): state_name} if state_name else {}
        self._sdl, self._name, self._method = sdl, name.encode(), method
        self._link, self._max_cells = link, max_cells
        self.health = SdlHealth()
        self.sightings: dict[str, Sighting] = {}
        self.enrolled: dict[str, Enrolment] = {}
        self._lock = asyncio.Lock()
        self._orders_copy, self._saves = OverridesCopy(sdl), SaveCounts(LEASE_S)
        self._had_roster_at_s = time.monotonic()

    def pupils(self) -> list[NodeLearner]:
        return [enrolment.steering.pupil for enrolment in self.enrolled.values()]

    async def sync(self) -> None:
        for enrolment in self.enrolled.values():
            if enrolment.task.done():
                enrolment.task.result()  # a learner's own error must not pass in silence
        async with self._lock:
            with self.health.watching("sync"):
                await self._look_around()
                stored = await self._follow(self.sightings.keys() | self.enrolled.keys())
                newcomers = self._room_for(stored)
                leaving = [node_id for node_id in self.enrolled if self._has_left(node_id)]
                if await self._save(stored, [n.node_id for n in newcomers], leaving):
                    for node in newcomers:
                        await self._enrol(node)

    async def close(self) -> None:
        """Save, and free the nodes for another replica at once."""
        for enrolment in self.enrolled.values():
            enrolment.task.cancel()
        with suppress(SdlError):
            stored = await self._follow(self.enrolled)
            await self._save(stored, [], list(self.enrolled))

    async def pupil(self, node_id: str) -> NodeLearner | None:
        """Return a node's learner: the live one, or a copy of what another replica last saved."""
        if enrolment := self.enrolled.get(node_id):
            return enrolment.steering.pupil
        sighting = self.sightings.get(node_id)
        return (await self._load(sighting.node))[0] if sighting else None

    async def order(self, node: NodeInfo, cell: int, **changes: object) -> None:
        """Change a cell's orders for good. Whichever replica has the node follows them."""
        node_id, key = node.node_id, self._keys(node.node_id).orders
        async with turn_at(self._lock):
            was = (await asyncio.to_thread(self._orders_copy.get, [key])).get(key)
            if was and "reset_at_us" not in changes:
                Overrides.from_bytes(
                    key, was
                )  # only a reset may replace orders that are unreadable
            orders = self._orders(node, was)
            changes["given_at_us"] = max(time.time_ns() // 1000, orders.of(cell).given_at_us + 1)
            orders.cells[cell] = orders.of(cell).model_copy(update=changes)
            data = orders.to_bytes()
            if not await asyncio.to_thread(self._orders_copy.put, key, was, data):
                raise SdlError("another order for this node came first")
            if enrolment := self.enrolled.get(node_id):
                self._obey(enrolment, data)

    def _keys(self, node_id: str) -> _Keys:
        state_name = self._state_names.get(node_id, node_id)
        return _Keys(f"lease/{node_id}", f"cursor/{node_id}", f"orders/{state_name}")

    def _orders(self, node: NodeInfo, data: bytes | None) -> Overrides:
        try:
            return (
                Overrides.from_bytes(self._keys(node.node_id).orders, data) if data else Overrides()
            )
        except UnreadableError as error:
            log.error("%s; the node's cells are paused", error)
            return Overrides(
                cells={cell: CellOverrides(mode="paused") for cell in node.cell_numbers}
            )

    async def _get(self, keys: Iterable[str]) -> dict[str, bytes]:
        return await asyncio.to_thread(self._sdl.get, Namespace.LEARNERS, list(keys))

    async def _look_around(self) -> None:
        roster = await asyncio.to_thread(read_roster, self._sdl)
        if roster:
            self._had_roster_at_s = time.monotonic()
        elif time.monotonic() > self._had_roster_at_s + _GRACE_S:
            self._had_roster_at_s = time.monotonic()
            log.warning("no xApp is in the SDL's roster; both need the same --sdl or --state-dir")
        sightings = {}
        for node_id, name in owners(roster).items():
            presence, known = roster[name].nodes[node_id], self.sightings.get(node_id)
            if not known or known.session != presence.session:
                if not (node := node_from_text(presence.setup)):
                    continue
                known = Sighting(node, presence.session, roster[name].a1_url)
                if enrolment := self.enrolled.get(node_id):
                    enrolment.steering.a1_url = known.a1_url
                    enrolment.steering.post_again()
            sightings[node_id] = known
        self.sightings = sightings

    async def _follow(self, node_ids: Collection[str]) -> dict[str, bytes]:
        """Read and return these nodes' leases, cursors and orders.

        Take new orders, and let go of nodes that another replica has or has had.
        """
        keys = [key for node_id in node_ids for key in self._keys(node_id)]
        stored = await asyncio.to_thread(self._orders_copy.get, keys)
        for node_id in node_ids:
            self._saves.note(node_id, stored.get(self._keys(node_id).cursor))
        for node_id, enrolment in list(self.enrolled.items()):
            lease, cursor, orders = map(stored.get, self._keys(node_id))
            if self._saves.is_lost(node_id) and lease in (None, self._name):
                log.warning("the SDL has lost node %s's learner state; writing it back", node_id)
                enrolment.found_cursor, enrolment.steering.pupil.unsaved = cursor, True
            is_ours = (
                not cursor or cursor == enrolment.found_cursor or enrolment.mark.encode() in cursor
            )
            if lease not in (None, self._name) or not is_ours:
                self._drop(node_id)
            elif orders != enrolment.stored_orders:
                self._obey(enrolment, orders)
        return stored

    def _obey(self, enrolment: Enrolment, data: bytes | None) -> None:
        pupil, enrolment.stored_orders = enrolment.steering.pupil, data
        pupil.apply_overrides(self._orders(pupil.node, data))
        enrolment.steering.post_again()

    def _has_left(self, node_id: str) -> bool:
        enrolment, sighting = self.enrolled[node_id], self.sightings.get(node_id)
        if not sighting:
            return time.monotonic() > enrolment.seen_at_s + _GRACE_S
        enrolment.seen_at_s = time.monotonic()
        now, was = sighting.node, enrolment.steering.pupil.node
        return (now.cell_numbers, now.num_levels) != (was.cell_numbers, was.num_levels)

    def _room_for(self, stored: dict[str, bytes]) -> list[NodeInfo]:
        """Return the free nodes that fit. A replica with no node takes one of any size."""
        num_cells = sum(len(pupil.node.cell_numbers) for pupil in self.pupils())
        newcomers = []
        for node_id in sorted(self.sightings.keys() - self.enrolled.keys()):
            node = self.sightings[node_id].node
            fits = not num_cells or num_cells + len(node.cell_numbers) <= self._max_cells
            if stored.get(self._keys(node_id).lease) not in (None, self._name):
                continue
            if self._saves.is_lost(node_id):
                continue  # the replica that had it may be about to write it back
            if fits:
                newcomers.append(node)
                num_cells += len(node.cell_numbers)
            else:
                log.warning("node %s waits for an rApp with room; see --max-cells", node_id)
        return newcomers

    async def _save(self, stored: dict[str, bytes], joining: list[str], leaving: list[str]) -> bool:
        """Renew leases and write what is unsaved, if leases and cursors are still as `stored`."""
        leases = {
            self._keys(n).lease: None if n in leaving else self._name
            for n in (*self.enrolled, *joining)
        }
        changes = dict(leases)
        saving = {n: e for n, e in self.enrolled.items() if e.steering.pupil.unsaved}
        for node_id, enrolment in saving.items():
            pupil = enrolment.steering.pupil
            changes |= pupil.snapshot() | {
                self._keys(node_id).cursor: pupil.cursor.model_copy(
                    update={"mark": enrolment.mark, "saves": self._saves.next(node_id)}
                ).to_bytes()
            }
            pupil.unsaved = False
            await asyncio.sleep(0)
        expect = {
            key: stored.get(key) for key in (*leases, *(self._keys(n).cursor for n in saving))
        }
        written = False
        try:
            written = not changes or await asyncio.to_thread(
                self._sdl.write,
                Namespace.LEARNERS,
                changes,
                expect=expect,
                expiry_s=dict.fromkeys(leases, LEASE_S),
            )
        finally:
            for enrolment in saving.values():
                enrolment.steering.pupil.unsaved |= not written
        for node_id in leaving if written else ():
            self._drop(node_id)
        return written

    async def _load(self, node: NodeInfo) -> tuple[NodeLearner, bytes | None, bytes | None]:
        pupil = NodeLearner(node, self._method, self._state_names.get(node.node_id))
        _, cursor_key, orders_key = self._keys(node.node_id)
        stored = await self._get([cursor_key, orders_key, *pupil.state_keys()])
        pupil.restore(stored, self._orders(node, stored.get(orders_key)))
        with suppress(UnreadableError, KeyError):  # a cursor only matters for a few rounds
            pupil.cursor = Cursor.from_bytes(cursor_key, stored[cursor_key])
        return pupil, stored.get(cursor_key), stored.get(orders_key)

    async def _enrol(self, node: NodeInfo) -> None:
        pupil, cursor, orders = await self._load(node)
        steering = Steering(pupil, self._link)
        steering.a1_url = self.sightings[node.node_id].a1_url
        task = asyncio.create_task(steering.run())
        self.enrolled[node.node_id] = Enrolment(steering, task, cursor, orders)
        log.info("learning for node %s, from round %d", node.node_id, pupil.rounds.max())

    def _drop(self, node_id: str) -> None:
        self.enrolled.pop(node_id).task.cancel()
        log.info("let go of node %s", node_id)
