"""A node's measurements under their E2SM-KPM names and units. What is unknown is never zero."""

from typing import Any, NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.control.kpis import Kpis
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.rules import Guard
from tandem_ric.xapp.state.enforcer import Enforcer
from tandem_ric.xapp.state.fulfilment import sla_rows
from tandem_ric.xapp.state.session import Session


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


def kpm_columns(*measured: tuple[Measure, Floats]) -> list[Column]:
    return [
        (name, measure.unit, one_way)
        for measure, values in measured
        for name, one_way in zip(measure.names, values, strict=True)
    ]


def slice_columns(kpis: Kpis) -> list[Column]:
    """Values have shape (C, S). A slice's throughput is the sum over its UEs."""
    return kpm_columns(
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
    ratios = session.controller.latest and session.controller.latest.control.ratios
    players = session.context.players.counts(session.context.caps())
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
        "players": {name: values.tolist() for name, values in players._asdict().items()},
        "guard": guards[accumulator.guard.T].tolist(),
        "schedulers": None if chosen is None else schedulers[chosen.transpose(1, 2, 0)].tolist(),
        "ratios": ratios and {"min": ratios.minimum.tolist(), "max": ratios.maximum.tolist()},
        "decision_ms": 1000 * session.decision_s,
        "measurements": {
            name: {"unit": unit, "values": values.tolist() if report else None}
            for name, unit, values in columns
        },
        "slas": sla_rows(session.controller, enforcer.names),
        "policy_revision": enforcer.revision,
    }
