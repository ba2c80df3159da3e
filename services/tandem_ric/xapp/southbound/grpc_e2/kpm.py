"""The `Subscribe` call, which streams a node's KPM reports to other xApps."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping

import grpc
import numpy as np

from tandem_ric.core.control.kpis import Kpis
from tandem_ric.core.messages import NO_CQI
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.xapp.southbound.attach import first_to_end, until_ended
from tandem_ric.xapp.southbound.grpc_e2.link import Context
from tandem_ric.xapp.state.reports import (
    BUFFER,
    DELAY,
    RLC_DELAY,
    THROUGHPUT,
    Column,
    kpm_columns,
    slice_columns,
)
from tandem_ric.xapp.state.session import Session

# Design limits: each subscriber adds to a tick's work, and each queued report to memory.
MAX_SUBSCRIBERS_PER_NODE = 16
_QUEUED_REPORTS = 8


def _measurements(columns: list[Column], at: tuple[int, ...]) -> list[pb.Measurement]:
    return [
        pb.Measurement(name=name, unit=unit, value=None if np.isnan(values[at]) else values[at])
        for name, unit, values in columns
    ]


class KpmFeed:
    """One subscriber's reports. If it reads too slowly, the newest are skipped."""

    def __init__(self, session: Session, period_ticks: int, per_ue: bool) -> None:
        self._session, self._period_ticks, self._per_ue = session, period_ticks, per_ue
        self._snapshot = session.controller.kpis.snapshot()
        self._sequence = 0
        self._ended: int | None = None  # how many periods had, by the last tick
        self.reports: asyncio.Queue[pb.KpmReport] = asyncio.Queue(_QUEUED_REPORTS)

    def after_tick(self) -> None:
        session, accumulator = self._session, self._session.controller.kpis
        tick = session.context.tick
        earlier, self._ended = self._ended, (tick + 1) // self._period_ticks
        # A period whose last tick was lost ends with the next one that comes.
        if (tick + 1) % self._period_ticks and earlier in (None, self._ended):
            return
        kpis, self._snapshot = accumulator.since(self._snapshot), accumulator.snapshot()
        self._sequence += 1
        if not self.reports.full():
            records = [*self._slice_records(kpis), *(self._ue_records() if self._per_ue else ())]
            report = pb.KpmReport(sequence=self._sequence, tick=tick, records=records)
            self.reports.put_nowait(report)

    def _slice_records(self, kpis: Kpis) -> Iterator[pb.KpmRecord]:
        node, columns = self._session.node, slice_columns(kpis)
        for cell, s in np.ndindex(node.shape[1:]):
            yield pb.KpmRecord(
                cell_id=node.cell_numbers[cell],
                slice=node.slice_names[s],
                measurements=_measurements(columns, (cell, s)),
            )

    def _ue_records(self) -> Iterator[pb.KpmRecord]:
        node, latest = self._session.node, self._session.controller.latest
        assert latest, "a tick has passed"
        indication, members = latest.usage.indication, latest.usage.links.members
        columns = kpm_columns(
            (THROUGHPUT, indication.served_kbps),
            (RLC_DELAY, 10 * indication.delay_ms),
            (DELAY, indication.delay_ms),
            (BUFFER, indication.buffer_kbit),
        )
        columns.append(
            ("TANDEM.Cqi", "index", np.where(indication.cqi == NO_CQI, np.nan, indication.cqi))
        )
        for ue, ue_id in enumerate(indication.ue_id.tolist()):
            yield pb.KpmRecord(
                cell_id=node.cell_numbers[members.cell[ue]],
                slice=node.slice_names[members.slice[ue]],
                ue_id=ue_id,
                measurements=_measurements(columns, (ue,)),
            )


class KpmService:
    """Serves subscriptions to the nodes of any driver."""

    def __init__(self, sessions: Mapping[str, Session]) -> None:
        self._sessions = sessions
        self._subscribers: Counter[Session] = Counter()

    async def subscribe(self, request: pb.KpmSubscription, context: Context) -> None:
        if not (session := self._sessions.get(request.node_id)):
            await context.abort(grpc.StatusCode.NOT_FOUND, "no such node is connected to this xApp")
        node = session.node
        period_ticks, rest_ms = divmod(request.reporting_period_ms, node.tick_ms)
        if rest_ms:
            detail = f"action-not-supported: the period must be a multiple of {node.tick_ms} ms"
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, detail)
        if self._subscribers[session] >= (most := MAX_SUBSCRIBERS_PER_NODE):
            detail = f"ric-resource-limit: a node has at most {most} subscribers"
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, detail)
        feed = KpmFeed(session, period_ticks or node.round_ticks, request.per_ue)

        async def send_reports() -> None:
            await context.send_initial_metadata(())
            while True:
                await context.write(await feed.reports.get())

        session.on_tick.add(feed.after_tick)
        self._subscribers[session] += 1
        try:
            await first_to_end(until_ended(session), send_reports())
        finally:
            session.on_tick.discard(feed.after_tick)
            self._subscribers -= Counter([session])
        await context.abort(grpc.StatusCode.UNAVAILABLE, "the node has disconnected")
