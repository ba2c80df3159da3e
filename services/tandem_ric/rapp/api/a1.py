"""The A1 conversation about one node: post a signal, hear how the round went, post the next."""

import asyncio
import logging
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from pydantic import ValidationError
from pydantic_core import to_json

from tandem_ric.errors import InputError, PluginError
from tandem_ric.interfaces.a1.signals import SignalStatus, signal_json
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, policy_path
from tandem_ric.interfaces.http.caller import Answer, Caller
from tandem_ric.rapp.api import metrics
from tandem_ric.rapp.state.learner import NodeLearner

log = logging.getLogger(__name__)

# A signal outlasts a few lost rounds, and then the cell is left alone.
VALID_ROUNDS = 5
_RETRY_S = 0.25
# In rounds: how long to wait for a notification, and how often to poll while none are coming.
_PATIENCE, _POLLING = 1.25, 0.1


@dataclass(frozen=True, slots=True)
class A1Link:
    """How to reach the xApp, and where it should send each node's notifications."""

    caller: Caller
    credentials: Mapping[str, str]
    a1_url: str
    notifications_url: str


class Steering:
    """Learns from notifications, and polls when one is lost.

    Attributes:
        a1_url: The replica that serves the node, if it has a URL of its own.
    """

    def __init__(self, pupil: NodeLearner, link: A1Link) -> None:
        self.pupil, self._link = pupil, link
        self.a1_url: str | None = None
        node = pupil.node
        self._path = policy_path(CONTROL_SIGNAL, f"tandem-rapp.{node.node_id}")
        destination = f"{link.notifications_url}/{node.node_id}"
        self._query = "?" + urlencode({"notificationDestination": destination})
        self._round_s = node.tick_s * node.round_ticks
        self._notified: deque[SignalStatus] = deque(maxlen=8)
        self._wake = asyncio.Event()
        self._must_post = self._must_poll = True
        self._is_notified = True

    def notified(self, status: SignalStatus) -> None:
        self._notified.append(status)
        self._wake.set()

    def post_again(self) -> None:
        self._must_post = True
        self._wake.set()

    async def run(self) -> None:
        while True:
            try:
                await self._step()
            except PluginError:
                raise  # trying again would only hide it
            except (InputError, ValidationError) as error:
                metrics.A1_FAILURES.inc()
                log.warning("node %s: A1 failed: %s", self.pupil.node.node_id, error)
                self._must_poll = True
                await asyncio.sleep(_RETRY_S)

    async def _step(self) -> None:
        self._wake.clear()
        while self._notified:
            status, self._is_notified = self._notified.popleft(), True
            if self.pupil.skips_reports(status):
                await self._poll()
            self._learn(status)
        if self._must_poll:
            await self._poll()
        if self._must_post:
            await self._post()
        with suppress(TimeoutError):
            async with asyncio.timeout(
                self._round_s * (_PATIENCE if self._is_notified else _POLLING)
            ):
                await self._wake.wait()
        self._must_poll = not self._wake.is_set()

    def _learn(self, status: SignalStatus) -> bool:
        learned = self.pupil.learn(status)
        self._must_post |= learned
        return learned

    async def _poll(self) -> None:
        metrics.POLLS.inc()
        answer = await self._call("GET", "/status")
        if answer.status == 404:
            self._must_post = True  # a policy manager deleted it, or the xApp restarted
            return
        status = SignalStatus.model_validate_json(answer.body)
        if self._learn(status) and not self._notified:
            self._is_notified = False
        self._must_post |= status.enforce_reason == "OTHER_REASON"

    async def _post(self) -> None:
        policy = signal_json(self.pupil.node.node_id, self.pupil.proposal(), VALID_ROUNDS)
        self._must_post = False  # before the call, so that an order given during it is not missed
        try:
            await self._call("PUT", self._query, to_json(policy))
        except InputError:
            self._must_post = True
            raise
        metrics.POSTS.inc()

    async def _call(self, method: str, suffix: str, body: bytes | None = None) -> Answer:
        link = self._link
        url = (self.a1_url or link.a1_url) + self._path + suffix
        answer = await link.caller.send(method, url, body, link.credentials)
        if not answer.is_success and (method, answer.status) != ("GET", 404):
            raise InputError(answer.problem)
        return answer
