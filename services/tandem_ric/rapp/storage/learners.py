"""The reads and writes that a `LeaseTable` asks for, and those of operators' overrides."""

import asyncio
import logging
import time
from contextlib import suppress

from tandem_ric.core.signals.conservative import share_evidence
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.health import SdlHealth, lock_with_timeout
from tandem_ric.interfaces.sdl.roster import read_roster
from tandem_ric.rapp.state.learner import LearnerSpec, NodeLearner
from tandem_ric.rapp.state.leases import GRACE_S, LeaseTable, Stored
from tandem_ric.rapp.state.overrides import Overrides, read_overrides
from tandem_ric.rapp.storage.overrides_copy import OverridesCopy

log = logging.getLogger(__name__)

SYNC_S = 0.2  # a lease outlasts seven passes
_SHARE_S = 60.0  # chosen: evidence grows by a cycle of trials, which takes many minutes


class LearnerStore:
    """Keeps a replica's leases and learners in step with the SDL."""

    def __init__(self, sdl: Sdl, table: LeaseTable, spec: LearnerSpec) -> None:
        self._sdl, self.table, self._spec = sdl, table, spec
        self.health = SdlHealth()
        self._lock = asyncio.Lock()
        self._overrides = OverridesCopy(sdl)
        self._had_roster_at_s = self._share_at_s = time.monotonic()

    async def sync(self) -> None:
        """Make one pass of the lease table."""
        async with self._lock:
            with self.health.tracking("sync"):
                replicas, now_s = await asyncio.to_thread(read_roster, self._sdl), time.monotonic()
                if replicas:
                    self._had_roster_at_s = now_s
                elif now_s > self._had_roster_at_s + GRACE_S:
                    self._had_roster_at_s = now_s
                    log.warning(
                        "no xApp is in the SDL's roster; both need the same --sdl or --state-dir"
                    )
                self.table.on_roster(replicas)
                await self._transact(is_closing=False)

    async def close(self) -> None:
        """Save, and free the nodes for another replica at once."""
        with suppress(SdlError):
            await self._transact(is_closing=True)

    async def learner(self, node_id: str) -> NodeLearner | None:
        """Return a node's learner: the live one, or a copy of what another replica last saved."""
        if leased := self.table.leased.get(node_id):
            return leased.learner
        listed = self.table.roster.get(node_id)
        return (await self._load(listed.node))[0] if listed else None

    async def override(self, node: NodeInfo, cell: int, **changes: object) -> None:
        """Change a cell's overrides for good. Whichever replica has the node follows them."""
        key = self.table.keys_of(node.node_id).overrides
        async with lock_with_timeout(self._lock):
            was = (await asyncio.to_thread(self._overrides.get, [key])).get(key)
            if was and "reset_at_us" not in changes:
                Overrides.from_bytes(key, was)  # only a reset may replace unreadable ones
            overrides = read_overrides(node, key, was)
            overrides.change(cell, changes, now_us=time.time_ns() // 1000)
            data = overrides.to_bytes()
            if not await asyncio.to_thread(self._overrides.put, key, was, data):
                raise SdlError("another override for this node came first")
            self.table.on_overrides(node.node_id, data)

    async def _transact(self, *, is_closing: bool) -> None:
        table, written = self.table, False
        stored = await asyncio.to_thread(self._overrides.get, table.keys())
        transaction = table.plan(stored, time.monotonic(), is_closing=is_closing)
        try:
            for node_id in transaction.saving:
                table.add_state(transaction, node_id)
                await asyncio.sleep(0)  # A1 is served in between
            written = not transaction.changes or await asyncio.to_thread(
                self._sdl.write,
                Namespace.LEARNERS,
                transaction.changes,
                expect=transaction.expect,
                expiry_s=transaction.expiry_s,
            )
        finally:
            won = table.on_written(transaction, written)
        for listed in won:
            table.acquire(listed, *await self._load(listed.node), time.monotonic())
        if won or time.monotonic() >= self._share_at_s:
            self._share_at_s = time.monotonic() + _SHARE_S
            share_evidence(leased.learner.agent.learner for leased in table.leased.values())

    async def _load(self, node: NodeInfo) -> tuple[NodeLearner, Stored]:
        learner = NodeLearner(node, self._spec, self.table.state_names.get(node.node_id))
        keys = self.table.keys_of(node.node_id)
        wanted = [*keys, *learner.state_keys()]
        stored = await asyncio.to_thread(self._sdl.get, Namespace.LEARNERS, wanted)
        learner.restore(stored, read_overrides(node, keys.overrides, stored.get(keys.overrides)))
        return learner, stored
