"""No mix of capabilities, gaps, missing values and refusals makes Tandem claim too much."""

import dataclasses

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from support.actors import guarantee
from support.cells import SteadyCells, node_info, scope
from tandem_ric.core.capabilities import Capabilities, ControlKind, MeasurementKind
from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import Cause, ControlOutcome
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.topology import Direction
from tandem_ric.interfaces.e2 import codec
from tandem_ric.models import shipped_model

MODEL = Model.from_bytes(shipped_model())
WINDOW_TICKS, RATE_KBPS, BOUND_MS = 5, 15_000, 50
SLAS = [
    guarantee(1, RATE_KBPS, window_ms=100 * WINDOW_TICKS),
    Sla(scope(2), Direction.DOWNLINK, Metric.DELAY, BOUND_MS, 0.9, 100 * WINDOW_TICKS),
]
COLUMNS = ("served_kbps", "buffer_kbit", "delay_ms", "used_prbs")

capabilities = st.builds(
    Capabilities,
    st.frozensets(st.sampled_from(MeasurementKind)) | st.just(frozenset(MeasurementKind)),
    st.frozensets(st.sampled_from(ControlKind)) | st.just(frozenset(ControlKind)),
    st.sampled_from([1, 1, 3]),
)
chances = st.sampled_from([0, 0, 0.03, 0.3, 1])


def damaged(indication, chance, rng):
    def spoil(values):
        nonsense = rng.choice([np.nan, -1, np.inf], values.shape)
        return np.where(rng.random(values.shape) < chance, nonsense, values)

    return dataclasses.replace(indication, **{n: spoil(getattr(indication, n)) for n in COLUMNS})


def shows_rate(window, measures):
    served = np.array([report.served_kbps[0, :2] for report in window])
    if MeasurementKind.DEMAND in measures:
        wanted = np.array([report.demand.wanted_kbps[0, :2] for report in window])
        owed = np.fmin(RATE_KBPS, wanted.sum(axis=1).mean())
    else:  # the guarantee holds in each tick that has data
        queued = np.array([report.buffer_kbit[0, :2] for report in window])
        waiting = served + 10 * queued if MeasurementKind.BUFFER in measures else served * np.nan
        owed = np.fmin(RATE_KBPS, waiting.sum(axis=1)).mean()
    return served.sum(axis=1).mean() >= owed * (1 - 1e-5)


def shows_delay(window, measures):
    delay, served, queued = (
        np.array([getattr(report, name)[0, 2:] for report in window])
        for name in ("delay_ms", "served_kbps", "buffer_kbit")
    )
    kbit = served / 10 + np.nan_to_num(queued) * (MeasurementKind.BUFFER in measures)
    delay, kbit = delay[kbit != 0], kbit[kbit != 0]
    is_within = kbit.size and delay @ kbit <= BOUND_MS * kbit.sum() * (1 + 1e-5)
    return MeasurementKind.DELAY in measures and is_within


@given(capabilities, st.tuples(*[chances] * 4), st.integers(0, 2**32))
def test_nothing_is_applied_or_met_without_evidence(capabilities, chances, seed):
    rng, (loss, damage, refusal, silence) = np.random.default_rng(seed), chances
    node = dataclasses.replace(node_info(), capabilities=capabilities)
    cells, context = SteadyCells(node), NodeContext(Controller(node, SLICERS["duac"](MODEL)))
    record, set_at = context.controller.attainment.record, rng.integers(10)
    last_answer, windows, met = None, {}, np.zeros(2)

    for tick in range(60):
        if tick == set_at:
            context.amend([], SLAS)
        if tick % 10 == 0:
            cells.wanted_kbps[:] = rng.choice([0, 3000, 30_000], (1, 1, 2, 1))
        sent = damaged(cells.step(), damage, rng)
        if rng.random() < loss:
            continue
        indication, _ = codec.decode_indication(codec.encode_indication(sent), node)
        control = context.on_indication(indication)
        context.after_send()
        if control and rng.random() >= silence:
            cause = Cause.CONTROL_FAILED if rng.random() < refusal else None
            context.on_outcome(last_answer := ControlOutcome(control, cause=cause))
            if not cause:
                assert np.isfinite(control.ue_prbs).all()
                cells.model.apply(control)

        if tick >= set_at and not context.control_fault() and not context.statement_faults():
            assert last_answer.cause is None
            assert set_at <= last_answer.request.tick
        if tick >= set_at:
            windows.setdefault(tick // WINDOW_TICKS, []).append(indication)
        ended = [windows.pop(n) for n in list(windows) if (n + 1) * WINDOW_TICKS <= tick + 1]
        earlier, met = met, record.met[[0, 1], 0, 0, [0, 1]]
        for shows, newly_met in zip((shows_rate, shows_delay), met - earlier, strict=True):
            assert newly_met <= sum(shows(w, capabilities.measures) for w in ended if len(w) >= 4)
