"""A connection to a gNB as a `NodeLink`. Each of its reports is a tick."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from tandem_ric.core.messages import Control, ControlOutcome, RefusalError, Signal
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.ocudu.indications import indication_of
from tandem_ric.interfaces.ocudu.messages import Reply, UeReport
from tandem_ric.xapp.southbound.driver import NodeMessage
from tandem_ric.xapp.southbound.ocudu.connection import GnbConnection
from tandem_ric.xapp.state.ratio_commands import RatioCommands
from tandem_ric.xapp.state.ue_slices import UeSlices

log = logging.getLogger(__name__)

# A reply that is this late is lost, and only a new connection puts commands and replies in step
# again. Chosen, far above the few milliseconds that one takes.
_REPLY_TIMEOUT_S = 5.0
# Chosen, to fit well within the 5 s that `tandem up` waits for a service to stop.
_RESTORE_TIMEOUT_S = 1.0
# The shortest time between two log lines on one connection's faults. Chosen.
_FAULT_PERIOD_S = 1.0


def _prbs_only(ue: UeReport) -> UeReport:
    """Drop a UE's rates and delay, which KPM gives for only one of its bearers."""
    return UeReport(ue.key, used_prbs=ue.used_prbs)


class GnbLink:
    """Its methods raise `ConnectionError` once the connection has ended."""

    def __init__(self, connection: GnbConnection, node: NodeInfo, ue_slices: UeSlices) -> None:
        self.node, self.dialled_at_us = node, time.time_ns() // 1000
        self._connection, self._ue_slices = connection, ue_slices
        self._commands = RatioCommands(node)
        self._arrived_at_s = 0.0

    async def subscribe(self) -> None:
        await self._connection.subscribe()

    async def messages(self) -> AsyncIterator[NodeMessage]:
        tick, quiet_until_s = 0, 0.0
        while True:
            try:
                received = await self._connection.receive()
            except RefusalError as fault:
                if time.monotonic() >= quiet_until_s:
                    quiet_until_s = time.monotonic() + _FAULT_PERIOD_S
                    yield NodeMessage(fault=fault)
            else:
                if isinstance(received, Reply):
                    self._commands.on_reply(received, time.monotonic())
                    yield NodeMessage(outcomes=self._outcomes())
                else:
                    ues, self._arrived_at_s = received
                    if several := self._ue_slices.with_several_bearers:
                        ues = [_prbs_only(ue) if ue.key.f1ap_id in several else ue for ue in ues]
                    places = self._ue_slices.locate(tuple(ue.key for ue in ues))
                    yield NodeMessage(indication_of(tick, ues, places, self.node), self._outcomes())
                    tick += 1
            await asyncio.sleep(0)  # a gNB with messages always waiting must not hold up the rest

    def _outcomes(self) -> Iterator[ControlOutcome]:
        while self._commands.outcomes:
            yield self._commands.outcomes.popleft()

    async def answer(self, tick: int, control: Control | None) -> float:
        now_s = time.monotonic()
        if now_s - self._commands.sent_at_s > _REPLY_TIMEOUT_S:
            raise ConnectionError(f"it left a command unanswered for {_REPLY_TIMEOUT_S:g} s")
        if commands := self._commands.for_control(control, now_s):
            await self._connection.send(commands)
        return time.perf_counter() - self._arrived_at_s

    async def send_signal(self, signal: Signal) -> None:
        raise NotImplementedError("the node declares no SIGNAL, so it is given none")

    async def send_fault(self, fault: RefusalError) -> None:
        """Send nothing: OCUDU has no use for an error, and it is in the log."""

    async def restore(self) -> None:
        """Bring the configured ratios back, or log that they may not be."""
        if not (commands := self._commands.for_exit()):
            return
        try:
            async with asyncio.timeout(_RESTORE_TIMEOUT_S):
                await self._connection.send(commands)
                error = await self._last_reply()
        except (TimeoutError, ConnectionError) as failure:
            error = str(failure) or "no reply"
        if error:
            node_id = self.node.node_id
            log.error("node %s may keep its ratios until the next start: %s", node_id, error)

    async def _last_reply(self) -> str | None:
        """Wait until no command is unanswered, and return the last one's error."""
        error = None
        while self._commands.is_waiting:
            with suppress(RefusalError):
                if isinstance(received := await self._connection.receive(), Reply):
                    self._commands.on_reply(received, time.monotonic())
                    error = received.error
            await asyncio.sleep(0)
        return error
