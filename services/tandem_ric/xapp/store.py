"""Keeps the policy book and the SDL in step, for any number of replicas.

Every write also rewrites a short journal, on condition that the journal has not changed. So no
two replicas accept conflicting policies, and each finds the others' changes by reading one key.
Unlike published events, a journal cannot be missed during a reconnection.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Collection

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import POLICY_TYPES
from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.health import turn_at
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.xapp.admission import AdmissionOrder
from tandem_ric.xapp.book import PolicyBook
from tandem_ric.xapp.policy import KEY_PREFIX, Policy, PolicyRecord, split_key

log = logging.getLogger(__name__)

JOURNAL = "journal"
MAX_POLICIES = 100_000
_JOURNAL_LINES = 32
_MOST_TRIES = 20

Change = tuple[Policy | None, Policy | None]  # before and after


def _lines(journal: bytes | None) -> list[str]:
    """Each line is a random token and the key that was written, newest last."""
    return (journal or b"").decode(errors="replace").splitlines()


class PolicyStore:
    """The book, as the SDL last had it.

    Attributes:
        loaded: Whether the SDL has been read at all.
        unreadable: Why each stored policy that is damaged or too new was left alone, by key.
    """

    def __init__(
        self,
        sdl: Sdl,
        book: PolicyBook,
        standard_probability: float,
        on_change: Callable[[list[Change]], None],
    ) -> None:
        self._sdl, self._book, self._listener = sdl, book, on_change
        self._order = AdmissionOrder()
        self._standard_probability = standard_probability
        self._journal: bytes | None = None
        self._lock = asyncio.Lock()
        self.loaded = False
        self.unreadable: dict[str, str] = {}

    async def refresh(self) -> None:
        """Take in what other replicas have written."""
        async with turn_at(self._lock):
            await self._refresh()

    async def put(self, key: str, record: PolicyRecord) -> bool:
        """Store a policy for good, and return whether it is new."""
        policy = Policy.read(key, record, self._standard_probability)

        def check() -> Policy:
            if key in self.unreadable:
                raise UnreadableError(f"{self.unreadable[key]}; delete it first")
            if key not in self._book.policies and len(self._book.policies) >= MAX_POLICIES:
                raise InputError(f"the limit of {MAX_POLICIES} policies is reached")
            self._book.check(policy)
            stamped = self._order.stamp(policy, self._book.policies.get(key))
            return Policy.read(key, stamped, self._standard_probability)

        return not await self._commit(key, check)

    async def delete(self, key: str) -> bool:
        """Remove a policy, and return whether there was one.

        It writes either way, since an earlier deletion may not have been confirmed.
        """
        return await self._commit(key, lambda: None)

    async def _commit(self, key: str, check: Callable[[], Policy | None]) -> bool:
        """Write what `check` returns, given the newest book. Return whether the key existed."""
        async with turn_at(self._lock):
            for _ in range(_MOST_TRIES):
                await self._refresh()
                existed = key in self._book.policies or key in self.unreadable
                value = policy.record.to_bytes() if (policy := check()) else None
                lines = [*_lines(self._journal), f"{secrets.token_hex(8)} {key}"]
                journal = "\n".join(lines[-_JOURNAL_LINES:]).encode()
                if await asyncio.to_thread(
                    self._sdl.write,
                    Namespace.POLICIES,
                    {key: value, JOURNAL: journal},
                    expect={JOURNAL: self._journal},
                    durable=True,
                ):
                    self._journal = journal
                    self.unreadable.pop(key, None)
                    self._on_change([(self._book.replace(key, policy), policy)])
                    return existed
        raise SdlError("other replicas kept writing first")

    def _on_change(self, changes: list[Change]) -> None:
        self._order.follow(changes)
        self._listener(changes)

    async def _refresh(self) -> None:
        found = await asyncio.to_thread(self._sdl.get, Namespace.POLICIES, [JOURNAL])
        journal = found.get(JOURNAL)
        if self.loaded and journal == self._journal:
            return
        lines, seen = _lines(journal), _lines(self._journal)[-1:]
        if self.loaded and seen and seen[0] in lines:
            keys = {line.partition(" ")[2] for line in lines[lines.index(seen[0]) + 1 :]}
            stored = await asyncio.to_thread(self._sdl.get, Namespace.POLICIES, keys)
        else:
            stored = await asyncio.to_thread(self._sdl.get_all, Namespace.POLICIES)
            keys = {*stored, *self._book.policies, *self.unreadable}
        self._take(sorted(key for key in keys if key.startswith(KEY_PREFIX)), stored)
        self._journal, self.loaded = journal, True

    def _take(self, keys: Collection[str], stored: dict[str, bytes]) -> None:
        changes = []
        for key in keys:
            self.unreadable.pop(key, None)
            policy = self._read(key, stored[key]) if key in stored else None
            if policy != self._book.policies.get(key):
                changes.append((self._book.replace(key, policy), policy))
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
