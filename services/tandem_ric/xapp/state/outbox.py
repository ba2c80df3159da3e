"""A1 status notifications that are still to be delivered, as a state machine.

    put ──▶ waiting ──▶ in flight ──▶ delivered
               ▲            │ failed
               └─ backing off ──▶ given up, after the last pause

A policy has at most one notification, which is sent with its newest status.
"""

import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cached_property

from pydantic_core import to_json
from yarl import URL

from tandem_ric.xapp.state.policy import policy_name

log = logging.getLogger(__name__)

# The pauses between tries total a minute, in which a subscriber can restart.
BACK_OFF_S = (0.1, 0.2, 0.5, 1, 2, 4, 8, 15, 30)

Server = tuple[object, ...]  # a URL's scheme, host and port


@dataclass(eq=False)
class Notification:
    """A policy's status on its way to a `notificationDestination`.

    Attributes:
        status: Gives a status that is newer than `body`, if there is one.
    """

    key: str
    url: str
    status: Callable[[], object] | None
    body: bytes = b""
    failures: int = 0

    @cached_property
    def server(self) -> Server:
        try:
            return (url := URL(self.url)).scheme, url.raw_host, url.port
        except ValueError, IndexError:  # it was stored like that, and its call will say so
            return (self.url,)


class Outbox:
    """Decides which notifications are in flight. An adapter makes the calls.

    Those to a busy server wait here, so that queueing does not count towards a call's time limit.

    Attributes:
        on_change: Called when `plan` may have something new to say.
    """

    def __init__(self, destination_of: Callable[[str], str | None]) -> None:
        """`destination_of` gives the URL to which a policy key now subscribes, if any."""
        self._destination_of = destination_of
        self.on_change: Callable[[], None] = lambda: None
        self._by_key: dict[str, Notification] = {}
        self._waiting: dict[Server, OrderedDict[Notification, None]] = {}
        self._in_flight: dict[Notification, Server] = {}
        # By the length of the pause, so that each is in the order in which its entries are due.
        self._backing_off: dict[float, OrderedDict[Notification, float]] = {
            pause_s: OrderedDict() for pause_s in BACK_OFF_S
        }

    def put(self, key: str, status: Callable[[], object]) -> None:
        """Send what `status` gives when its turn comes, in place of any status not yet sent."""
        url, earlier = self._destination_of(key), self._by_key.get(key)
        if earlier and earlier.url == url:
            earlier.status = status
            return
        self.forget(key)  # its call may be to a subscriber that no longer answers
        if url:
            self._enqueue(Notification(key, url, status))

    def forget(self, key: str) -> None:
        """Drop a policy's notification, so that no later policy of that id is sent it."""
        if notification := self._by_key.pop(key, None):
            self._waiting.get(notification.server, OrderedDict()).pop(notification, None)
            self._in_flight.pop(notification, None)
            for due_s in self._backing_off.values():
                due_s.pop(notification, None)
            self.on_change()

    def redirect(self, key: str) -> bool:
        """Follow a change of destination, and return whether it did. A call in flight may end."""
        url, old = self._destination_of(key), self._by_key.get(key)
        if not old or old.url == url or (url and old in self._in_flight):
            return False
        self.forget(key)
        if url:
            self._enqueue(Notification(key, url, old.status, old.body))
        return True

    def plan(self, now_s: float, calls_per_server: int) -> Set[Notification]:
        """Return the notifications that should now be in flight. Other calls should be ended."""
        for due_s in self._backing_off.values():
            while due_s and next(iter(due_s.values())) <= now_s:
                self._enqueue(due_s.popitem(last=False)[0])
        calls = Counter(self._in_flight.values())
        for server, waiting in list(self._waiting.items()):
            while waiting and calls[server] < calls_per_server:
                notification, _ = waiting.popitem(last=False)
                if not self.redirect(notification.key):
                    if notification.status:
                        notification.body = to_json(notification.status())
                    notification.status, self._in_flight[notification] = None, server
                    calls[server] += 1
            if not waiting:
                del self._waiting[server]
        return self._in_flight.keys()

    def on_result(self, notification: Notification, failure: str | None, now_s: float) -> None:
        """Take the end of a call, with why it failed if it did."""
        if not self._in_flight.pop(notification, None):
            return
        key = notification.key
        self.on_change()
        if failure and notification.failures < len(BACK_OFF_S):
            pause_s = BACK_OFF_S[notification.failures]
            self._backing_off[pause_s][notification] = now_s + pause_s
            notification.failures += 1
            self.redirect(key)
            return
        if failure:
            log.warning("gave up notifying the status of %s: %s", policy_name(key), failure)
        del self._by_key[key]
        if notification.status:
            self.put(key, notification.status)

    def _enqueue(self, notification: Notification) -> None:
        self._by_key[notification.key] = notification
        self._waiting.setdefault(notification.server, OrderedDict())[notification] = None
        self.on_change()
