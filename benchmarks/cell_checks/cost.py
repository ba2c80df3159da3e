"""What the whole loop costs in one process: its speed, how that scales, and memory over time."""

import os
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tandem_ric.core.radio.link import PACKET_KBIT
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.slicing.guard import guarded_duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.simulation import Simulation
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import Scenario, load_scenario
from tandem_ric.traces import synthetic_traces

Row = tuple[object, ...]


def _start(scenario: Scenario, ticks: int) -> Simulation:
    """Begin what `tandem simulate` runs by default."""
    model = Model.from_bytes(shipped_model())
    candidate = Candidate(lambda: guarded_duac(model), LEARNERS["olas"])
    return Experiment(scenario, synthetic_traces(0).traces, 0, ticks).start(candidate)


def _enlarged(name: str, cells: int, ues: int) -> Scenario:
    """Multiply a scenario's cells and its UEs. Its load rises with the UEs, so all stay as busy."""
    scenario = load_scenario(name)
    return scenario.model_copy(
        update={
            "load": (scenario.load or 1) * ues,
            "cells": [c.model_copy(update={"count": c.count * cells}) for c in scenario.cells],
            "slices": [s.model_copy(update={"ues": s.ues * ues}) for s in scenario.slices],
        }
    )


def _seconds_and_mb(scenario: Scenario, ticks: int) -> tuple[float, float]:
    """Return a run's processor time, with its set-up, and a shorter run's peak of allocations."""
    began_s = time.process_time()
    _start(scenario, ticks).run(ticks)
    seconds = time.process_time() - began_s
    tracemalloc.start()
    _start(scenario, ticks // 10).run(ticks // 10)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak_mb


def scaling(ticks: int, factors: tuple[int, ...]) -> Iterator[Row]:
    """Yield the cost of each size, and its ratio to that of a tenth of the size."""
    for name in ("default", "mobility"):
        _start(load_scenario(name), 100).run(100)  # loads the kernels
        base = _seconds_and_mb(load_scenario(name), ticks)
        yield name, f"{ticks / 10 / base[0]:.0f}", "", f"{base[1]:.1f}", ""
        for kind in ("cells", "UEs"):
            last = base
            for factor in factors:
                larger = _enlarged(name, *((factor, 1) if kind == "cells" else (1, factor)))
                seconds, mb = now = _seconds_and_mb(larger, ticks)
                speed, ratios = f"{ticks / 10 / seconds:.0f}", np.divide(now, last).round(1)
                yield f"{name}, {factor} times the {kind}", speed, ratios[0], f"{mb:.1f}", ratios[1]
                last = now


def soak(ticks: int) -> Iterator[Row]:
    """Run `mobility`, and yield ten checks. A refused control or a lost packet is an error.

    Traffic is counted from the indications, and only what was dropped comes from the queues.
    """
    simulation = _start(load_scenario("mobility"), ticks)
    world, offered_kbit, served_kbit = simulation.world, 0.0, 0.0
    for _ in range(10):
        for _ in range(ticks // 10):
            usage = simulation.measure()
            simulation.decide(usage)
            offered_kbit += world.node.tick_s * usage.ue_demand.offered_kbps.sum()
            served_kbit += world.node.tick_s * usage.indication.served_kbps.sum()
        dropped_kbit = world.cells.queues.totals.dropped_kbit.sum()
        lost_kbit = offered_kbit - served_kbit - dropped_kbit - usage.indication.buffer_kbit.sum()
        if not abs(lost_kbit) < PACKET_KBIT:
            raise AssertionError(f"{lost_kbit:g} kbit were neither served, dropped nor queued")
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        yield (
            f"{world.cells.tick:,}",
            *(f"{count:,}" for count in world.workload.mobility.events),
            f"{offered_kbit / 8e6:,.0f}",
            f"{125 * lost_kbit:.2f}",
            f"{resident_pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.1f}",
        )
