"""Running controllers on the same traffic. Every seed and load is a block of cells in one world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.radio.oracle import Oracle
from tandem_ric.core.signals.registry import MakeLearner
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.core.topology import MAX_CELLS, MAX_UES
from tandem_ric.errors import InputError
from tandem_ric.lab.simulation import Simulation
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace

# Rounds are thinned out so that a slice's distribution has at most about this many samples.
_MOST_SAMPLES = 100_000


class Contender(NamedTuple):
    name: str
    make_learner: MakeLearner
    make_slicer: Callable[[], Slicer]
    oracle: Oracle


class Run(NamedTuple):
    """One copy of the scenario. `swept_load` is None for those at the scenario's own load."""

    swept_load: float | None
    seed: int


@dataclass(frozen=True)
class Course:
    """What every contender is given."""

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

    def world(self) -> World:
        """Return a new world with the cells of each of `runs` in turn."""
        cells = []
        for load, seed in self.runs:
            block = self.scenario.each_cell()
            for index, cell in enumerate(block):
                own = {"seed": seed * len(block) + index, "load": load or cell.load}
                cells.append(cell.model_copy(update=own | {"id": None, "count": 1}))
        everything = self.scenario.model_copy(update={"cells": cells})
        return World(everything, self.traces, self.seeds.start, self.ticks)


class Outcome(NamedTuple):
    """How a contender did. Samples are of the N cells at the scenario's own load.

    Attributes:
        controller: As the run left it, with totals for every cell.
        rounds: The numbers of the T rounds that were sampled.
        score: Shape (T, N).
        served_kbps, delay_ms: Shape (T, 2, N, S).
    """

    controller: Controller
    rounds: list[int]
    score: Floats
    served_kbps: Floats
    delay_ms: Floats


def race(course: Course, contender: Contender, after_tick: Callable[[], None]) -> Outcome:
    world = course.world()
    rng = np.random.default_rng(course.seeds.start)
    learner = contender.make_learner(signal_space(world.node), rng)
    simulation = Simulation(world, learner, contender.make_slicer(), contender.oracle)
    accumulator, round_ticks = simulation.controller.kpis, world.node.round_ticks

    own = len(course.seeds) * len(course.scenario.each_cell())
    stride = 1 + course.ticks // round_ticks * own // _MOST_SAMPLES
    rounds, samples = [], []
    for _ in range(course.ticks):
        simulation.tick()
        after_tick()
        if (
            accumulator.report
            and accumulator.ticks % round_ticks == 0
            and accumulator.report.round % stride == 0
        ):
            kpis = accumulator.recent
            rounds.append(accumulator.report.round)
            parts = (
                accumulator.report.score[:own],
                kpis.served_kbps[:, :own],
                kpis.delay_ms[:, :own],
            )
            samples.append([part.copy() for part in parts])  # a view would keep every cell alive
    score, served_kbps, delay_ms = map(np.array, zip(*samples, strict=True))
    return Outcome(simulation.controller, rounds, score, served_kbps, delay_ms)
