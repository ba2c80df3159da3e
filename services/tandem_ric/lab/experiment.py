"""The experiment harness: candidates run on common random numbers, and observers collect data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.signals.registry import MakeLearner, learner_rng
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.slicing.rules import PriorityRule, Slicer
from tandem_ric.errors import PluginError
from tandem_ric.lab.simulation import Observer, Simulation
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace


class Candidate(NamedTuple):
    """A controller under test. Without `make_learner`, only slicing runs: see `Simulation`."""

    make_slicer: Callable[[], Slicer] = PriorityRule
    make_learner: MakeLearner | None = None
    oracle: Oracle = allocate


@dataclass(frozen=True)
class Experiment:
    """The conditions of a run. Every candidate meets the same traffic and channels.

    Attributes:
        seed: Of the signal learner, and of the traces of each cell that has no seed of its own.
        ticks: The length of the run, over which traffic is scaled to the scenario's load.
    """

    scenario: Scenario
    traces: Sequence[Trace]
    seed: int
    ticks: int

    def at_load(self, load: float) -> Experiment:
        return replace(self, scenario=self.scenario.at_load(load))

    def world(self) -> World:
        return World(self.scenario, self.traces, self.seed, self.ticks)

    def start(self, candidate: Candidate) -> Simulation:
        """Return a new simulation, before its first tick."""
        world = self.world()
        rng = learner_rng(self.seed, world.node)
        make_slicer, make_learner, oracle = candidate
        learner = make_learner(signal_space(world.node), rng) if make_learner else None
        if make_learner and learner is None:
            raise PluginError("the function that makes a signal learner returned None")
        return Simulation(world, learner, make_slicer(), oracle)

    def run(self, candidate: Candidate, *observers: Observer) -> Simulation:
        """Return a new simulation, after its last tick."""
        simulation = self.start(candidate)
        simulation.run(self.ticks, *observers)
        return simulation
