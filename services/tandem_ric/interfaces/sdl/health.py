"""The SDL's health, as seen by a service's background tasks."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from prometheus_client import Gauge

from tandem_ric.interfaces.sdl.base import EvictionError, SdlError

log = logging.getLogger(__name__)

# The same as the timeout of one call in either back end.
_LOCK_TIMEOUT_S = 2.0
_UP = Gauge("tandem_sdl_up", "Whether every kind of SDL call worked when it was last made.")


class SdlHealth:
    """Tracks which background tasks' SDL calls fail, for `/readyz`, the log and a gauge."""

    def __init__(self) -> None:
        self._faults: dict[str, str] = {}
        self._tried = False

    @property
    def fault(self) -> str | None:
        """What is wrong, if anything."""
        return next(iter(self._faults.values()), None if self._tried else "the SDL is not yet read")

    @contextmanager
    def tracking(self, job: str) -> Iterator[None]:
        """Record and suppress an `SdlError`, by job: on a full disk, only writes fail."""
        try:
            yield
        except SdlError as error:
            fault = f"the SDL is failing: {error}"
            # A wrong eviction setting is logged even during an outage.
            is_new_fault = isinstance(error, EvictionError) and fault not in self._faults.values()
            if is_new_fault or not self._faults:
                log.warning("carrying on without the SDL: %s", error)
            self._faults[job] = fault
        else:
            if self._faults.pop(job, None) and not self._faults:
                log.warning("the SDL is back")
        self._tried = True
        _UP.set(not self._faults)


@asynccontextmanager
async def lock_with_timeout(lock: asyncio.Lock) -> AsyncIterator[None]:
    """Hold a lock around SDL calls. Raise `SdlError` if it is not acquired in time."""
    try:
        async with asyncio.timeout(_LOCK_TIMEOUT_S):
            await lock.acquire()
    except TimeoutError:
        raise SdlError("earlier calls are still waiting for it") from None
    try:
        yield
    finally:
        lock.release()
