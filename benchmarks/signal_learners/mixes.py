"""Cells with different mixes of closed-loop applications, judged on all their UEs' true scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from signal_learners.simple_rules import CapsFrom, replace_caps
from tandem_ric.core.arrays import Floats
from tandem_ric.core.signals.registry import LEARNERS, MakeLearner
from tandem_ric.core.slicing.rules import NoRic, Slicer
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.simulation import Observer, Simulation
from tandem_ric.scenario.spec import Scenario, load_scenario
from tandem_ric.traces import Trace

# UEs by slice of the `default` scenario, before the load scales their sessions.
MIXES = {
    "default": {},
    "video": {"download": 0, "call": 0},
    "downloads": {"video": 6, "download": 12, "urllc": 2, "mtc": 2, "call": 2},
    "calls": {"video": 8, "download": 3, "urllc": 2, "mtc": 2, "call": 10},
}


class Method(NamedTuple):
    """A way to signal. With no SLAs, slicers leave the cell as no RIC does, but for `Even`."""

    make_learner: MakeLearner = LEARNERS["off"]
    caps_from: CapsFrom | None = None
    make_slicer: Callable[[], Slicer] = NoRic


@dataclass(frozen=True)
class Cells:
    """One cell for each seed. They take the `mixes` in turn."""

    traces: Sequence[Trace]
    seeds: range
    load: float
    rounds: int
    profile: str = "full"
    mixes: Sequence[str] = tuple(MIXES)

    @property
    def scenario(self) -> Scenario:
        base = load_scenario("default")
        cells = [
            base.cells[0].model_copy(update={"seed": seed, "ues": MIXES[self.mix_of(i)]})
            for i, seed in enumerate(self.seeds)
        ]
        changes = {"cells": cells, "load": self.load}
        return base.model_copy(update=changes).with_profile(self.profile)

    def mix_of(self, cell: int) -> str:
        return self.mixes[cell % len(self.mixes)]

    def start(self, method: Method) -> Simulation:
        scenario = self.scenario
        ticks = self.rounds * scenario.round_ticks
        experiment = Experiment(scenario, self.traces, self.seeds.start, ticks)
        simulation = experiment.start(Candidate(method.make_slicer, method.make_learner))
        if method.caps_from:
            replace_caps(simulation, method.caps_from)
        return simulation

    def run(self, method: Method, *observers: Observer) -> Simulation:
        simulation = self.start(method)
        simulation.run(self.rounds * simulation.world.node.round_ticks, *observers)
        return simulation


def mean_scores(simulation: Simulation) -> Floats:
    """Return each cell's mean score so far, shape (C,)."""
    cells = simulation.world.cells
    scores: Floats = cells.score_sum / np.maximum(cells.score_count, 1)
    return scores
