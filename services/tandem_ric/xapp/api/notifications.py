"""Sends policy status to a client's notificationDestination."""

import asyncio
import logging
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from pydantic_core import to_json
from yarl import URL

from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.caller import CALLS_PER_HOST, Caller
from tandem_ric.interfaces.security import Security
from tandem_ric.xapp.api import metrics
from tandem_ric.xapp.state.policy import policy_name

log = logging.getLogger(__name__)

MAX_URL_LENGTH = 2048
_BACK_OFF_S = (0.1, 0.2, 0.5, 1, 2, 4, 8, 15, 30)
# A subscriber that answers one call at a time keeps the others waiting on their connections.
_TRY_S = 30.0


def check_destination(text: str, security: Security) -> URL:
    """Return the URL to call, so that none but the one checked is, or raise `InputError`."""
    try:
        url = URL(text)
        usable = url.scheme in ("http", "https") and url.port and "@" not in url.raw_authority
    except ValueError, IndexError:
        usable = False
    if not usable or len(text) > MAX_URL_LENGTH:
        raise InputError("notificationDestination must be an http(s) URL with no user or password")
    if not security.may_notify(url.raw_host or ""):
        raise InputError("notificationDestination must be on loopback or in TANDEM_NOTIFY_HOSTS")
    return url


class _Sender(NamedTuple):
    url: str
    task: asyncio.Task[None]


class Notifier:
    """Delivers each policy's newest status. One that is overtaken before it is sent is dropped.

    A subscriber's notifications wait here for a free connection, so the wait is part of no try.
    """

    def __init__(
        self, caller: Caller, security: Security, destination_of: Callable[[str], str | None]
    ) -> None:
        self._caller, self._security, self._destination_of = caller, security, destination_of
        self._newest: dict[str, Callable[[], object]] = {}
        self._senders: dict[str, _Sender] = {}
        self._connections: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    def notify(self, key: str, status: Callable[[], object]) -> None:
        """Send what `status` gives when its turn comes, to wherever `key` then subscribes."""
        if not (url := self._destination_of(key)):
            return
        self._newest[key] = status
        if sender := self._senders.get(key):
            if sender.url == url and not sender.task.done():
                return
            sender.task.cancel()  # it may be waiting for a subscriber that no longer answers
        self._senders[key] = _Sender(url, asyncio.create_task(self._deliver(key)))

    def forget(self, key: str) -> None:
        """Drop what waits for a policy that is gone, so that none of that id hears it later."""
        self._newest.pop(key, None)
        if sender := self._senders.pop(key, None):
            sender.task.cancel()

    async def _deliver(self, key: str) -> None:
        body, back_off_s = None, iter(_BACK_OFF_S)
        while (url := self._destination_of(key)) and (body or key in self._newest):
            self._senders[key] = self._senders[key]._replace(url=url)
            async with self._connections_to(url):
                if self._destination_of(key) != url:
                    continue
                if key in self._newest:
                    body = to_json(self._newest.pop(key)())
                failure = await self._post(url, body)
            if not failure:
                body, back_off_s = None, iter(_BACK_OFF_S)
            elif pause_s := next(back_off_s, None):
                await self._pause(key, url, pause_s)
            else:
                log.warning("gave up notifying the status of %s: %s", policy_name(key), failure)
                body, back_off_s = None, iter(_BACK_OFF_S)
        self._newest.pop(key, None)
        del self._senders[key]

    def _connections_to(self, url: str) -> asyncio.Semaphore:
        parts = URL(url)
        server = parts.scheme, parts.raw_host, parts.port
        return self._connections.setdefault(server, asyncio.Semaphore(CALLS_PER_HOST))

    async def _pause(self, key: str, url: str, pause_s: float) -> None:
        """Wait, but not on behalf of a destination that has since been replaced."""
        for _ in range(round(pause_s / _BACK_OFF_S[0])):
            if self._destination_of(key) == url:
                await asyncio.sleep(_BACK_OFF_S[0])

    async def _post(self, url: str, body: bytes | None) -> str | None:
        """Return why the try failed, if it did."""
        try:
            # Settings may have changed since the destination was stored.
            checked = check_destination(url, self._security)
            answer = await self._caller.send("POST", checked, body, read=False, timeout_s=_TRY_S)
            failure = None if answer.is_success else f"{checked.host} answered {answer.status}"
        except InputError as error:
            failure = str(error)
        metrics.NOTIFICATIONS.labels("failed" if failure else "delivered").inc()
        if failure:
            log.info("a notification failed: %s", failure)
        return failure

    def close(self) -> None:
        for sender in self._senders.values():
            sender.task.cancel()
