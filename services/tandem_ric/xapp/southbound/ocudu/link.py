"""A connection to a gNB as a `NodeLink`. Each of its reports is a tick."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import cache

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.messages import Control, ControlOutcome, Indication, RefusalError, Signal
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.ocudu.messages import Reply, UeKey, UeReport
from tandem_ric.validation import MAX_VALUE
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
# Chosen wide, so that a misread number of layers still leaves a rate plausible.
_MOST_OVER_PEAK, _LEAST_KBPS_PER_PRB = 16, 1e-3


def _ue_id(key: UeKey) -> int:
    """Return its F1AP id, or else its 16-bit RNTI under the index of its cell."""
    return key.f1ap_id if key.f1ap_id is not None else (key.cell or 0) << 16 | (key.rnti or 0)


def _prbs_only(ue: UeReport) -> UeReport:
    """Drop a UE's rates and delay, which KPM gives for only one of its bearers."""
    return UeReport(ue.key, used_prbs=ue.used_prbs)


@cache
def _plausible(node: NodeInfo) -> Floats:
    """Return the least and the most that each column of a report can hold, shape (2, 5, 1, 1)."""
    prbs, kbps_per_prb = node.prbs.max(), _MOST_OVER_PEAK * node.kbps_per_prb.max()
    most = prbs * kbps_per_prb, MAX_VALUE, MAX_VALUE, prbs, kbps_per_prb
    return np.array(((0, 0, 0, 0, _LEAST_KBPS_PER_PRB), most))[..., None, None]


def indication_of(
    tick: int, ues: list[UeReport], places: list[tuple[int, int]], node: NodeInfo
) -> Indication:
    """Lay a report out by cell and slice, given the indices of each UE's.

    An impossible value becomes unknown.
    """
    _, num_cells, num_slices = node.shape
    order = sorted(range(len(ues)), key=places.__getitem__)
    ues = [ues[index] for index in order]
    group = np.array([places[i][0] * num_slices + places[i][1] for i in order], dtype=np.int64)
    rows = [
        (*ue.served_kbps, *ue.buffer_kbit, *ue.delay_ms, *ue.used_prbs, *ue.kbps_per_prb)
        for ue in ues
    ]
    columns = np.array(rows, dtype=np.float64).T.copy().reshape(5, 2, len(ues))
    least, most = _plausible(node)
    columns[(columns < least) | (columns > most)] = np.nan
    served_kbps, buffer_kbit, delay_ms, ue_prbs, kbps_per_prb = columns
    size = num_cells * num_slices
    used_prbs = np.array([np.bincount(group, prbs, size) for prbs in ue_prbs], dtype=np.float64)
    return Indication(
        tick=tick,
        ue_count=np.bincount(group, minlength=size).reshape(num_cells, num_slices),
        ue_id=np.array([_ue_id(ue.key) for ue in ues], dtype=np.int64),
        cqi=np.array([ue.cqi for ue in ues], dtype=np.int64),
        served_kbps=served_kbps,
        buffer_kbit=buffer_kbit,
        delay_ms=delay_ms,
        used_prbs=used_prbs.reshape(node.shape),
        levels=np.zeros((num_cells, 2), dtype=np.int64),
        kbps_per_prb=kbps_per_prb,
    )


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
