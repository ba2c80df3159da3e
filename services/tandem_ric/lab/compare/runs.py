"""The runs of a comparison. Every seed and load is a block of cells in one experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.topology import MAX_CELLS, MAX_UES
from tandem_ric.errors import InputError
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.simulation import Observer, Simulation
from tandem_ric.scenario.assumptions import scaling
from tandem_ric.scenario.spec import Scenario
from tandem_ric.traces import Trace

# A design limit, for memory: rounds are thinned out to about this many samples for each slice.
_MOST_SAMPLES = 100_000


class Run(NamedTuple):
    """One copy of the scenario. `swept_load` is None for those at the scenario's own load."""

    swept_load: float | None
    seed: int


@dataclass(frozen=True)
class Comparison:
    """A scenario, replicated for each seed at its own load and at each load of `sweep`."""

    scenario: Scenario
    traces: Sequence[Trace]
    seeds: range
    ticks: int
    sweep: Sequence[float] = ()

    def __post_init__(self) -> None:
        scenario, copies = self.scenario, len(self.seeds) * (1 + len(self.sweep))
        if self.ticks < scenario.round_ticks:
            raise InputError(f"--ticks must be at least one round, which is {scenario.round_ticks}")
        cells = scenario.each_cell()
        ues = sum(sum(scenario.ue_count(cell)) for cell in cells)
        if copies * len(cells) > MAX_CELLS or copies * ues > MAX_UES:
            raise InputError(
                f"{copies} copies of this scenario would be over {MAX_CELLS} cells or {MAX_UES} "
                "UEs; give fewer --seeds, or --sweep none"
            )

    @cached_property
    def runs(self) -> list[Run]:
        return [Run(load, seed) for load in (None, *self.sweep) for seed in self.seeds]

    def experiment(self) -> Experiment:
        """Return one experiment with the cells of each of `runs` in turn."""
        cells, block = [], self.scenario.each_cell()
        for copy, (load, seed) in enumerate(self.runs):
            for index, cell in enumerate(block):
                own = {"seed": seed * len(block) + index, "load": load or cell.load}
                # No UE may hand over from one run to another.
                apart = {"id": None, "count": 1, "cluster": cell.cluster * len(self.runs) + copy}
                cells.append(cell.model_copy(update=own | apart))
        everything = self.scenario.model_copy(update={"cells": cells})
        return Experiment(everything, self.traces, self.seeds.start, self.ticks)


class Measurements(NamedTuple):
    """One candidate's raw results. Samples are of the N cells at the scenario's own load.

    Attributes:
        controller: As the run left it, with totals for every cell.
        cells: The same. They know every UE's score, even where the node reports none.
        rounds: The numbers of the T rounds that were sampled.
        score: Shape (T, N).
        served_kbps, delay_ms: Shape (T, 2, N, S).
        scaling: How the traces of those cells were scaled, as in a run's metadata.
    """

    controller: Controller
    cells: CellModel
    rounds: list[int]
    score: Floats
    served_kbps: Floats
    delay_ms: Floats
    scaling: dict[str, Any]


def run_candidate(
    comparison: Comparison, candidate: Candidate, *observers: Observer
) -> Measurements:
    scenario = comparison.scenario
    own = len(comparison.seeds) * len(scenario.each_cell())
    stride = 1 + comparison.ticks // scenario.round_ticks * own // _MOST_SAMPLES
    rounds, samples = [], []

    def sample_round(simulation: Simulation) -> None:
        kpis, report = simulation.controller.kpis, simulation.controller.kpis.report
        if report and kpis.ticks % scenario.round_ticks == 0 and report.round % stride == 0:
            recent, score = kpis.recent, simulation.world.cells.round_score
            rounds.append(report.round)
            parts = score[:own], recent.served_kbps[:, :own], recent.delay_ms[:, :own]
            samples.append([part.copy() for part in parts])  # a view would keep every cell alive

    simulation = comparison.experiment().run(candidate, sample_round, *observers)
    score, served_kbps, delay_ms = map(np.array, zip(*samples, strict=True))
    scaled = scaling(scenario, simulation.world.workload.scales, slice(own))
    return Measurements(
        simulation.controller, simulation.world.cells, rounds, score, served_kbps, delay_ms, scaled
    )
