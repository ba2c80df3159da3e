"""Measurements under their E2SM-KPM names, each with its unit. "No value" is never zero."""

import asyncio
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.control.kpis import Kpis
from tandem_ric.core.messages import NO_CQI
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.rules import Guard
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.xapp.state.enforcer import Enforcer
from tandem_ric.xapp.state.fulfilment import sla_rows
from tandem_ric.xapp.state.session import Session

_QUEUED_REPORTS = 8


class Measure(NamedTuple):
    """Names for downlink and uplink. Those under TANDEM have no KPM equivalent."""

    names: tuple[str, str]
    unit: str


THROUGHPUT = Measure(("DRB.UEThpDl", "DRB.UEThpUl"), "kbit/s")
RLC_DELAY = Measure(("DRB.RlcSduDelayDl", "DRB.RlcDelayUl"), "0.1 ms")  # as in TS 28.552
DELAY = Measure(("TANDEM.DelayDl", "TANDEM.DelayUl"), "ms")
USED = Measure(("RRU.PrbUsedDl", "RRU.PrbUsedUl"), "PRB")
QUOTA = Measure(("TANDEM.PrbQuotaDl", "TANDEM.PrbQuotaUl"), "PRB")
WANTED = Measure(("TANDEM.WantedThpDl", "TANDEM.WantedThpUl"), "kbit/s")
OFFERED = Measure(("TANDEM.OfferedThpDl", "TANDEM.OfferedThpUl"), "kbit/s")
BUFFER = Measure(("TANDEM.BufferDl", "TANDEM.BufferUl"), "kbit")

Column = tuple[str, str, Floats]  # name, unit, values


def _columns(*measured: tuple[Measure, Floats]) -> list[Column]:
    return [
        (name, measure.unit, one_way)
        for measure, values in measured
        for name, one_way in zip(measure.names, values, strict=True)
    ]


def slice_columns(kpis: Kpis) -> list[Column]:
    """Values have shape (C, S). A slice's throughput is the sum over its UEs."""
    return _columns(
        (THROUGHPUT, kpis.served_kbps),
        (RLC_DELAY, 10 * kpis.delay_ms),
        (DELAY, kpis.delay_ms),
        (USED, kpis.used_prbs),
        (QUOTA, kpis.quota_prbs),
        (WANTED, kpis.wanted_kbps),
        (OFFERED, kpis.offered_kbps),
    )


def node_report(session: Session, enforcer: Enforcer) -> dict[str, Any]:
    """Return a node's last whole round. Arrays go by cell, then by slice or direction."""
    node, accumulator, signals = session.node, session.controller.kpis, session.signals
    schedulers = np.array([scheduler.name.lower().replace("_", "-") for scheduler in Scheduler])
    guards = np.array([None if guard is Guard.OFF else guard.name.lower() for guard in Guard])
    report, chosen, columns = (
        accumulator.report,
        accumulator.scheduler,
        slice_columns(accumulator.recent),
    )
    return {
        **node.identity(),
        "tick": session.context.tick,
        "tick_ms": node.tick_ms,
        "round_ticks": node.round_ticks,
        "signal_levels": node.num_levels,
        "signal": "pinned" if signals.is_pinned else "expired" if signals.expired else "live",
        "round": report.round if report else None,
        "prbs": node.prbs.T.tolist(),
        "ues": accumulator.ue_count.tolist(),
        "load": report.load.tolist() if report else None,
        "levels": report.levels.tolist() if report else None,
        "score": report.score.tolist() if report else None,
        "guard": guards[accumulator.guard.T].tolist(),
        "schedulers": None if chosen is None else schedulers[chosen.transpose(1, 2, 0)].tolist(),
        "decision_ms": 1000 * session.decision_s,
        "measurements": {
            name: {"unit": unit, "values": values.tolist() if report else None}
            for name, unit, values in columns
        },
        "slas": sla_rows(session.controller, enforcer.names),
        "policy_revision": enforcer.revision,
    }


def _measurements(columns: list[Column], at: tuple[int, ...]) -> list[pb.Measurement]:
    return [
        pb.Measurement(name=name, unit=unit, value=None if np.isnan(values[at]) else values[at])
        for name, unit, values in columns
    ]


class KpmFeed:
    """One subscriber's reports. If it reads too slowly, the newest are skipped."""

    def __init__(self, session: Session, period_ticks: int, per_ue: bool) -> None:
        self._session, self._period_ticks, self._per_ue = session, period_ticks, per_ue
        self._mark = session.controller.kpis.mark()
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
        kpis, self._mark = accumulator.since(self._mark), accumulator.mark()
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
        columns = _columns(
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
