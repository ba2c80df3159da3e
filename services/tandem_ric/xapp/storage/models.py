"""Slice models in the SDL: publishing, activating and rolling back."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress

from tandem_ric.core.slicing.model import Model
from tandem_ric.errors import InputError
from tandem_ric.interfaces.logs import timestamp
from tandem_ric.interfaces.sdl import Sdl, SdlError
from tandem_ric.interfaces.sdl.health import lock_with_timeout
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.models import shipped_model
from tandem_ric.xapp.storage.model_copy import ModelCopy
from tandem_ric.xapp.storage.model_index import SHIPPED, ModelIndex, Release, model_key

log = logging.getLogger(__name__)

MAX_MODELS = 1000  # a design limit: the index is one value, which every change rewrites


class ModelStore:
    """Serves the active model, and goes on serving the last good one if that cannot be read."""

    def __init__(self, sdl: Sdl, on_swap: Callable[[Model], None]) -> None:
        self._copy, self._on_swap = ModelCopy(sdl), on_swap
        self.shipped = Model.from_bytes(shipped_model())
        self.version = SHIPPED
        self._digest: str | None = None
        self._followed: dict[str, bytes] = {}
        self._lock = asyncio.Lock()
        on_swap(self.shipped)

    async def read_index(self) -> ModelIndex:
        async with lock_with_timeout(self._lock):
            return await self._newest_index()

    async def refresh(self) -> None:
        """Swap in whichever model any replica has activated."""
        async with lock_with_timeout(self._lock):
            await asyncio.to_thread(self._copy.refresh)
            await self._follow()

    async def publish(self, data: bytes, by: str) -> Release:
        metadata = Model.from_bytes(data).metadata
        async with lock_with_timeout(self._lock):
            index = await self._newest_index()
            if len(index.releases) >= MAX_MODELS:
                raise InputError(f"the limit of {MAX_MODELS} models is reached")
            release = Release(
                version=len(index.releases) + 1,
                sha256=hashlib.sha256(data).hexdigest(),
                published_by=by,
                published_at=timestamp(),
                metadata=metadata,
            )
            index.releases.append(release)
            await asyncio.to_thread(self._copy.write, index, {model_key(release.version): data})
        return release

    async def activate(self, version: int) -> None:
        async with lock_with_timeout(self._lock):
            index = await self._newest_index()
            if version != index.active:
                index.activated = [*index.activated, version][-MAX_MODELS:]
            await self._write_activations(index)  # even unchanged: it may not have been confirmed

    async def roll_back(self) -> int:
        """Undo the last activation, and return the version that is now active."""
        async with lock_with_timeout(self._lock):
            index = await self._newest_index()
            if not index.activated:
                raise InputError("there is no activation to roll back")
            index.activated.pop()
            await self._write_activations(index)
        return index.active

    async def _newest_index(self) -> ModelIndex:
        await asyncio.to_thread(self._copy.refresh)
        return self._copy.index()

    async def _follow(self) -> None:
        if self._copy.stored == self._followed:
            return
        try:
            index = self._copy.index()
            # After a loss in the SDL, a version may have come to mean another file.
            digest = next((r.sha256 for r in index.releases if r.version == index.active), None)
            if (index.active, digest) != (self.version, self._digest):
                self._on_swap(await self._load_active(index))
                self.version, self._digest = index.active, digest
                log.info("model %d is now serving", self.version)
        except (InputError, UnreadableError) as error:
            log.error("model %d keeps serving: %s", self.version, error)
        self._followed = self._copy.stored

    async def _load_active(self, index: ModelIndex) -> Model:
        if (version := index.active) == SHIPPED:
            return self.shipped
        if not 0 < version <= len(index.releases):
            raise InputError(f"there is no model {version}; the newest is {len(index.releases)}")
        release = index.releases[version - 1]
        return Model.from_bytes(await asyncio.to_thread(self._copy.read_file, release))

    async def _write_activations(self, index: ModelIndex) -> None:
        await self._load_active(index)
        index.activated_at = timestamp()
        await asyncio.to_thread(self._copy.write, index, {})
        with suppress(SdlError):  # the write is confirmed, and the next refresh will follow it
            await self._follow()
