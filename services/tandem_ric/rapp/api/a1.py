"""The rApp's end of A1: the calls that each `A1Exchange` asks for, and its notifications."""

import asyncio
import hmac
import logging
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import ValidationError
from pydantic_core import to_json

from tandem_ric.core.messages import SIGNAL_LIFETIME_ROUNDS
from tandem_ric.errors import InputError, PluginError
from tandem_ric.interfaces.a1.signals import SignalStatus, signal_json
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, policy_path
from tandem_ric.interfaces.http.async_client import AsyncClient
from tandem_ric.interfaces.http.server import Endpoint
from tandem_ric.rapp.api import metrics
from tandem_ric.rapp.state.exchange import A1Call, A1Exchange
from tandem_ric.rapp.state.leases import LeaseTable
from tandem_ric.validation import describe

log = logging.getLogger(__name__)


class A1Consumer:
    """Runs the exchange of every leased node.

    The xApp sends no token with a notification. So the destination, which only the xApp is told,
    holds a secret.
    """

    def __init__(
        self, table: LeaseTable, client: AsyncClient, endpoint: Endpoint, a1_url: str
    ) -> None:
        self._table, self._client, self._a1_url = table, client, a1_url
        self._credentials: Mapping[str, str] = endpoint.security.headers
        self._secret = secrets.token_urlsafe()
        self._destination = f"{endpoint.url}/notifications/{self._secret}"
        self.router = APIRouter(include_in_schema=False)
        self.router.post("/notifications/{secret}/{node_id}")(self._receive)

    async def run(self) -> None:
        """Keep one task for each leased node. A learner's error ends them all, and is raised."""
        tasks: dict[A1Exchange, asyncio.Task[None]] = {}
        ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()

        def start(exchange: A1Exchange) -> None:
            tasks[exchange] = asyncio.create_task(self._follow(exchange))
            tasks[exchange].add_done_callback(ended.put_nowait)

        self._table.on_acquired = start
        self._table.on_released = lambda exchange: tasks.pop(exchange).cancel()
        try:
            while True:
                if not (task := await ended.get()).cancelled():
                    task.result()
        finally:
            for task in tasks.values():
                task.cancel()

    async def _receive(self, request: Request, secret: str, node_id: str) -> Response:
        leased = self._table.leased.get(node_id)
        if not (hmac.compare_digest(secret.encode(), self._secret.encode()) and leased):
            raise HTTPException(404, "no such subscription")
        try:
            leased.exchange.on_notification(SignalStatus.model_validate_json(await request.body()))
        except ValidationError as error:
            raise InputError(describe(error)) from error
        return Response(status_code=204)

    async def _follow(self, exchange: A1Exchange) -> None:
        changed = asyncio.Event()
        exchange.on_change = changed.set
        while True:
            changed.clear()
            try:
                if call := exchange.plan(time.monotonic()):
                    await self._make(call, exchange)
                    continue
            except PluginError:
                raise  # trying again would only hide it
            except (InputError, ValidationError) as error:
                metrics.A1_FAILURES.inc()
                log.warning("node %s: A1 failed: %s", exchange.learner.node.node_id, error)
                exchange.on_failure(time.monotonic())
            with suppress(TimeoutError):
                async with asyncio.timeout(exchange.due_s - time.monotonic()):
                    await changed.wait()

    async def _make(self, call: A1Call, exchange: A1Exchange) -> None:
        node_id, send = exchange.learner.node.node_id, self._client.send
        url = (exchange.a1_url or self._a1_url) + policy_path(
            CONTROL_SIGNAL, f"tandem-rapp.{node_id}"
        )
        if call is A1Call.GET_STATUS:
            metrics.POLLS.inc()
            answer = await send("GET", f"{url}/status", None, self._credentials)
            if not answer.is_success and answer.status != 404:
                raise InputError(answer.problem)
            status = SignalStatus.model_validate_json(answer.body) if answer.is_success else None
            exchange.on_status(status, time.monotonic())
            return
        query = urlencode({"notificationDestination": f"{self._destination}/{node_id}"})
        body = to_json(signal_json(node_id, exchange.learner.proposal(), SIGNAL_LIFETIME_ROUNDS))
        if not (answer := await send("PUT", f"{url}?{query}", body, self._credentials)).is_success:
            raise InputError(answer.problem)
        metrics.POSTS.inc()
        exchange.on_posted(time.monotonic())
