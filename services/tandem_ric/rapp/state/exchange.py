"""The A1 exchange about one node, as a state machine: post a signal, learn its round, post again.

Round reports come in the signal policy's status notifications. While those are late or have gaps,
the status is polled, since it holds the last 32 reports.
"""

import math
from collections import deque
from collections.abc import Callable
from enum import Enum, auto

from tandem_ric.interfaces.a1.signals import SignalStatus
from tandem_ric.rapp.state.learner import NodeLearner

# The pause after a failed call: short against a round of 1 s.
RETRY_S = 0.25
# In rounds: how long to wait for a notification, and how often to poll while none are coming.
NOTIFICATION_TIMEOUT, POLL_PERIOD = 1.25, 0.1
# Older notifications are dropped, and a poll then fills the gap.
_MOST_QUEUED = 8


class A1Call(Enum):
    """What the rApp can ask of the xApp about its signal policy."""

    PUT_SIGNAL = auto()
    GET_STATUS = auto()


class A1Exchange:
    """Says which call to make next. An adapter makes one at a time, and tells how it ended.

    Attributes:
        a1_url: The xApp replica that serves the node, if it has a URL of its own.
        on_change: Called when `plan` may have a call before `due_s`.
    """

    def __init__(self, learner: NodeLearner, a1_url: str | None) -> None:
        self.learner, self.a1_url = learner, a1_url
        self.on_change: Callable[[], None] = lambda: None
        self._round_s = learner.node.tick_s * learner.node.round_ticks
        self._notifications: deque[SignalStatus] = deque(maxlen=_MOST_QUEUED)
        self._call: A1Call | None = None
        self._must_post = self._must_poll = self._is_notified = True
        self._has_polled_for_gap = False
        self._poll_at_s, self._retry_at_s = math.inf, -math.inf

    @property
    def due_s(self) -> float:
        """When to call `plan` again, after it gave None."""
        return self._retry_at_s if self._must_poll else self._poll_at_s

    def on_notification(self, status: SignalStatus) -> None:
        self._notifications.append(status)
        self.on_change()

    def post_again(self) -> None:
        """Have the signal sent even with no new report, as after an override or a reconnection."""
        self._must_post = True
        self.on_change()

    def plan(self, now_s: float) -> A1Call | None:
        """Learn from the notifications that have come, and return the call that is due."""
        self._call = None
        if now_s < self._retry_at_s:
            return None
        while self._notifications:
            if self.learner.skips_reports(self._notifications[0]) and not self._has_polled_for_gap:
                self._must_poll = self._has_polled_for_gap = True
                break
            self._is_notified, self._has_polled_for_gap = True, False
            self._must_post |= self.learner.learn(self._notifications.popleft())
            self._wait_from(now_s)
        if self._must_poll or (now_s >= self._poll_at_s and not self._must_post):
            self._call = A1Call.GET_STATUS
        elif self._must_post:
            # Cleared before the call, so that an override given during it is not missed.
            self._call, self._must_post = A1Call.PUT_SIGNAL, False
        return self._call

    def on_posted(self, now_s: float) -> None:
        self._wait_from(now_s)

    def on_status(self, status: SignalStatus | None, now_s: float) -> None:
        """Take a polled status. None means that the xApp has no such policy, as after a restart."""
        has_news = bool(status and self.learner.learn(status))
        if has_news and not self._notifications:
            self._is_notified = False
        self._must_post |= has_news or not status or status.enforce_reason == "OTHER_REASON"
        self._must_poll = False
        self._wait_from(now_s)

    def on_failure(self, now_s: float) -> None:
        """Take a call that failed, or a report that could not be read."""
        self._must_post |= self._call is A1Call.PUT_SIGNAL
        self._must_poll, self._has_polled_for_gap = True, False
        self._retry_at_s = now_s + RETRY_S

    def _wait_from(self, now_s: float) -> None:
        rounds = NOTIFICATION_TIMEOUT if self._is_notified else POLL_PERIOD
        self._poll_at_s = now_s + rounds * self._round_s
