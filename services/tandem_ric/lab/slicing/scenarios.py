"""Scenarios to train and to test on."""

from collections.abc import Sequence

import numpy as np

from tandem_ric.errors import InputError
from tandem_ric.scenario.spec import CellSpec, Scenario, SlaSpec, SliceSpec
from tandem_ric.traces import Trace

# Chosen to span the SLAs that one model should serve. A repeated entry is drawn more often.
_APPLICATIONS = ("video", "video", "download", "download", "urllc", "mtc")
_BROADBAND = ("video", "download")
_DOWNLOAD_ACTIVITY = 0.2
_TARGETS = (0.5, 0.75, 0.9, 0.95, 0.95, 0.99, 0.999)
_WINDOW_TICKS = (1, 5, 10, 10, 10, 10, 20, 50)
# Chosen: what a PRB carries on a middling channel, to size guarantees before traces are assigned.
_NOMINAL_KBPS_PER_PRB = 480.0


def _pick[Item](rng: np.random.Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def why_no_slas(scenario: Scenario) -> str:
    """Say why a scenario leaves a slicer no SLA to keep."""
    if any(spec.slas for spec in scenario.slices):
        return f"a node of profile {scenario.node_profile} can take none of its SLAs"
    return "no slice has an SLA"


def _closed_loop(spec: SliceSpec) -> SliceSpec:
    """TCP fills any queue, so a broadband slice with a delay SLA becomes one of calls."""
    is_call = spec.application in _BROADBAND and any(sla.max_delay_ms for sla in spec.slas)
    application = "call" if is_call else spec.application
    activity = _DOWNLOAD_ACTIVITY if application == "download" else 1.0
    return spec.model_copy(
        update={"application": application, "traffic": "closed-loop", "activity": activity}
    )


def random_scenario(rng: np.random.Generator, slices: tuple[int, int] = (2, 12)) -> Scenario:
    """Draw one cell with random slices, SLAs and size, at a load from 0.5 to 1.3.

    In half of them the load scales the guarantees, and most broadband slices are backlogged. In
    the others it scales logged traffic, which is replayed in half of those and closed-loop in the
    rest.
    """
    count = int(rng.integers(*slices, endpoint=True))
    load, prbs = rng.uniform(0.5, 1.3), _pick(rng, (25, 50, 100, 100, 100, 273))
    tick_ms = _pick(rng, (20, 50, 100, 100, 100, 100, 100, 250))
    saturated, has_priorities, has_one_window = rng.random(3) < (0.5, 0.25, 0.7)
    promised_kbps = rng.uniform(0.4, 1.2) * load * prbs * _NOMINAL_KBPS_PER_PRB
    windows = (_pick(rng, _WINDOW_TICKS),) if has_one_window else _WINDOW_TICKS

    def sla(**target: float) -> SlaSpec:
        terms = {
            "direction": "uplink" if not saturated and rng.random() < 0.15 else "downlink",
            "probability": _pick(rng, _TARGETS),
            "window_ms": tick_ms * _pick(rng, windows),
            "priority": int(rng.integers(1, 4)) if has_priorities else 1,
        }
        return SlaSpec.model_validate(target | terms)

    specs = []
    for index, part in enumerate(rng.dirichlet(np.full(count, 3.0))):
        application = _pick(rng, _APPLICATIONS) if index else _pick(rng, _BROADBAND)
        broadband = application in _BROADBAND
        backlogged = bool(saturated and broadband and rng.random() < 0.8)
        slas = []
        if index == 0 or rng.random() < (0.85 if broadband else 0.15):
            slas.append(sla(min_rate_kbps=part * promised_kbps * (1 if broadband else 0.1)))
        if not backlogged and rng.random() < (0.3 if broadband else 0.8):
            slas.append(sla(max_delay_ms=_pick(rng, (10, 20, 30, 50, 100, 200))))
        ues = _pick(rng, (1, 2, 3, 3, 4, 6, 12))
        specs.append(
            SliceSpec(
                name=f"slice-{index}",
                sst=index,
                application=application,
                ues=ues,
                backlogged=backlogged,
                slas=slas,
            )
        )
    if not saturated and rng.random() < 0.5:
        specs = list(map(_closed_loop, specs))
    return Scenario(
        name="random",
        tick_ms=tick_ms,
        load=load,
        load_scales="guarantees" if saturated else "traffic",
        slices=specs,
        cells=[CellSpec(dl_prbs=prbs, ul_prbs=prbs)],
    )


def with_cells(scenario: Scenario, count: int) -> Scenario:
    """Return `count` cells, taking the scenario's in turn. Each has its own traces and UEs."""
    kinds = scenario.each_cell()
    fresh = {"id": None, "count": 1, "seed": None}
    cells = [kinds[i % len(kinds)].model_copy(update=fresh | {"cluster": i}) for i in range(count)]
    return scenario.model_copy(update={"cells": cells})


def split_by_file(traces: Sequence[Trace], every: int) -> tuple[list[Trace], list[Trace]]:
    """Return traces to train and tune on, and those of every n-th file, to test on."""
    files = sorted({trace.name.partition("#")[0] for trace in traces})
    held_out = set(files[1::every])
    halves: tuple[list[Trace], list[Trace]] = [], []
    for trace in traces:
        halves[trace.name.partition("#")[0] in held_out].append(trace)
    return halves


def halves_by_file(traces: Sequence[Trace]) -> tuple[list[Trace], list[Trace]]:
    """Split for an experiment, which has no result without files that it did not train on."""
    training, test = split_by_file(traces, every=2)
    if not test:
        raise InputError("testing on traces that were not trained on takes at least two files")
    return training, test
