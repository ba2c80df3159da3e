"""Keeps the policy index and the SDL in step, for any number of replicas.

Every write also rewrites a short journal, on condition that the journal has not changed. So no
two replicas accept conflicting policies, and each finds the others' changes by reading one key.
Unlike published events, a journal cannot be missed during a reconnection. It also shows when
the SDL has lost writes, as a Redis does that comes back empty or older; they are written back.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import POLICY_TYPES
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.base import Changes, EvictionError
from tandem_ric.interfaces.sdl.health import lock_with_timeout
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.writers import MAX_ATTEMPTS, ContentionError, write_ids
from tandem_ric.xapp.state.admission_order import AdmissionOrder
from tandem_ric.xapp.state.policy import KEY_PREFIX, Change, Policy, PolicyRecord, split_key
from tandem_ric.xapp.state.policy_index import PolicyIndex
from tandem_ric.xapp.storage.journal import Journal
from tandem_ric.xapp.storage.policy_copy import PolicyCopy

log = logging.getLogger(__name__)

# Design limits: on a replica's memory, and on the time for which one write holds Redis up.
MAX_POLICIES = 100_000
_MOST_PER_WRITE = 1000


class PolicyStore:
    """Reads and writes stored policies, and holds a `PolicyIndex` as the SDL last had them.

    Attributes:
        loaded: Whether the SDL has been read at all.
        unreadable: Why each stored policy that is damaged or too new was left alone, by key.
    """

    def __init__(
        self,
        sdl: Sdl,
        index: PolicyIndex,
        standard_probability: float,
        on_change: Callable[[list[Change]], None],
    ) -> None:
        self._sdl, self._index, self._listener = sdl, index, on_change
        self._order = AdmissionOrder()
        self._standard_probability = standard_probability
        self._journal, self._copy, self._write_ids = Journal(), PolicyCopy(), write_ids()
        self._may_be_evicted = False
        self._lock = asyncio.Lock()
        self.loaded = False
        self.unreadable: dict[str, str] = {}

    async def refresh(self) -> None:
        """Take in what other replicas have written."""
        async with lock_with_timeout(self._lock):
            await self._refresh()

    async def put(
        self,
        key: str,
        record: PolicyRecord,
        check_replacement: Callable[[Policy, Policy], None] | None = None,
    ) -> bool:
        """Store a policy for good, and return whether it is new.

        `check_replacement` is given the stored policy and the new one, and may raise.
        """
        policy = Policy.read(key, record, self._standard_probability)

        def check() -> Policy:
            if key in self.unreadable:
                raise UnreadableError(f"{self.unreadable[key]}; delete it first")
            if key not in self._index.policies and len(self._index.policies) >= MAX_POLICIES:
                raise InputError(f"the limit of {MAX_POLICIES} policies is reached")
            self._index.check(policy)
            if (old := self._index.policies.get(key)) and check_replacement:
                check_replacement(old, policy)
            stamped = self._order.stamp(policy, old, time.time_ns() // 1000)
            return Policy.read(key, stamped, self._standard_probability)

        return not await self._commit(key, check)

    async def delete(self, key: str) -> bool:
        """Remove a policy, and return whether there was one.

        It writes either way, since an earlier deletion may not have been confirmed.
        """
        return await self._commit(key, lambda: None)

    async def _commit(self, key: str, check: Callable[[], Policy | None]) -> bool:
        """Write what `check` returns, given the newest index. Return whether the key existed."""
        async with lock_with_timeout(self._lock):
            for _ in range(MAX_ATTEMPTS):
                await self._refresh()
                existed = key in self._index.policies or key in self.unreadable
                policy = check()
                write, value = next(self._write_ids), None
                if policy:
                    policy.record.write_id = str(write)
                    value = policy.record.to_bytes()
                journal = self._journal.after(write, key)
                if await self._write({key: value}, self._journal, journal):
                    self._journal = journal
                    self._copy.note(key, value, journal)
                    self.unreadable.pop(key, None)
                    self._on_change([(self._index.replace(key, policy), policy)])
                    return existed
        raise ContentionError

    def _on_change(self, changes: list[Change]) -> None:
        self._order.follow(changes)
        self._listener(changes)

    async def _write(self, changes: Changes, before: Journal, after: Journal) -> bool:
        return await asyncio.to_thread(
            self._sdl.write,
            Namespace.POLICIES,
            {**changes, **after.stored},
            expect=before.stored,
            durable=True,
        )

    async def _get(self, keys: Collection[str]) -> dict[str, bytes]:
        return await asyncio.to_thread(self._sdl.get, Namespace.POLICIES, keys)

    async def _read_journal(self) -> Journal:
        return Journal.of(await self._get(self._journal.stored))

    async def _refresh(self) -> None:
        try:
            for _ in range(MAX_ATTEMPTS):
                journal = await self._read_journal()
                is_known = self.loaded and journal == self._journal and not self._may_be_evicted
                if not (is_known or await self._follow(journal)):
                    continue
                if self._journal.writers.newest or not self._copy.values:
                    return
                try:
                    await self._write_back({}, journal)  # a loss shows only in a version vector
                except EvictionError:
                    raise
                except SdlError:  # a full SDL still serves what it has; the next call tries again
                    return
        except EvictionError:
            self._may_be_evicted = True
            raise
        raise ContentionError

    async def _follow(self, journal: Journal) -> bool:
        """Take in the SDL as of `journal`, or return False if that must be read again."""
        is_behind = not journal.includes(self._journal)
        written = None if is_behind else journal.keys_since(self._journal)
        if written is None or self._may_be_evicted:
            found = await asyncio.to_thread(self._sdl.get_all, Namespace.POLICIES)
            stored = {key: data for key, data in found.items() if key.startswith(KEY_PREFIX)}
            keys = {*stored, *self._copy.values}
        else:
            stored, keys = await self._get(written), written
        if not (await self._read_journal()).is_unbroken_since(journal):
            return False
        if is_behind:
            await self._write_back(self._copy.lost(stored, journal, self._journal), journal)
            return False
        if written is not None and (evicted := keys - written - stored.keys()):
            await self._write_back({key: self._copy.values[key] for key in evicted}, journal)
            return False
        self._take(sorted(key for key in keys if key.startswith(KEY_PREFIX)), stored, journal)
        self._journal, self.loaded, self._may_be_evicted = journal, True, False
        return True

    async def _write_back(self, lost: Changes, found: Journal) -> None:
        """Write unless another replica does first. Either way, the journal is read again."""
        if lost:
            deletions = sum(value is None for value in lost.values())
            log.warning(
                "the SDL has lost policy changes; writing back %d put and %d deleted",
                len(lost) - deletions,
                deletions,
            )
        # Redis answers nobody during a write, so a large one is made in parts. They count as
        # another writer's, since only the last may say that all is restored.
        changes, part_ids = list(lost.items()), write_ids()
        while len(changes) > _MOST_PER_WRITE:
            after = found.after_write_back(next(part_ids), Journal())
            if not await self._write(dict(changes[-_MOST_PER_WRITE:]), found, after):
                return
            del changes[-_MOST_PER_WRITE:]
            found = after
        after = found.after_write_back(next(self._write_ids), self._journal)
        await self._write(dict(changes), found, after)

    def _take(self, keys: Collection[str], stored: dict[str, bytes], journal: Journal) -> None:
        changes = []
        for key in keys:
            if not self._copy.note(key, stored.get(key), journal):
                continue
            self.unreadable.pop(key, None)
            policy = self._read(key, stored[key]) if key in stored else None
            if policy != self._index.policies.get(key):
                changes.append((self._index.replace(key, policy), policy))
        self._on_change(changes)

    def _read(self, key: str, data: bytes) -> Policy | None:
        try:
            if split_key(key)[0] not in POLICY_TYPES:
                raise UnreadableError(f"stored {key!r} is of a type that this Tandem lacks")
            return Policy.read(key, PolicyRecord.from_bytes(key, data), self._standard_probability)
        except InputError as error:
            self.unreadable[key] = f"stored {key!r} is damaged: {error}"
        except UnreadableError as error:
            self.unreadable[key] = str(error)
        log.error("%s; it is not enforced", self.unreadable[key])
        return None
