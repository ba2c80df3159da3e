"""Signal learners in the whole loop, with seeds and fixed signals as the cells of one batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, ratio
from tandem_ric.core.messages import Indication
from tandem_ric.core.signals.baselines import Baseline, Fixed, Random, all_signals
from tandem_ric.core.signals.inference import AllocationHistory
from tandem_ric.core.signals.registry import MakeLearner
from tandem_ric.core.signals.rounds import Proposal, RoundReport, SignalSpace, signal_space
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.simulation import Simulation
from tandem_ric.scenario.spec import Scenario, load_scenario
from tandem_ric.scenario.world import describe_node
from tandem_ric.traces import Trace

Fault = Callable[[Indication], Indication]
_DECILES = np.linspace(0, 1, 11)[1:-1]
# Chosen: a signal's effect is summed over this many rounds, since queues carry it over.
_EFFECT_ROUNDS = 3


class Run(NamedTuple):
    """What happened in each round."""

    score: Floats  # (rounds, C): the mean of the UEs' true scores, whatever reached the xApp
    levels: Ints  # (rounds, C, K)
    latest_load: Floats  # (rounds, C, K): the forecast for the round after


class _RoundRecorder:
    """An observer of each round. It keeps the true scores before a fault changes them."""

    def __init__(self, fault: Fault | None) -> None:
        self._fault = fault
        self.rounds: list[tuple[Floats, Ints, Floats]] = []

    def e2_filter(self, indication: Indication) -> Indication:
        cells = len(indication.levels)
        for scores in indication.scores:
            total = np.bincount(scores.cell, scores.value, cells)
            self._score = ratio(total, np.bincount(scores.cell, minlength=cells), empty=np.nan)
        return self._fault(indication) if self._fault else indication

    def __call__(self, simulation: Simulation) -> None:
        if simulation.world.node.ends_round(simulation.context.tick):
            report = simulation.reports[-1]
            self.rounds.append((self._score, report.levels, report.latest_load))


def replayed_default() -> Scenario:
    """Return the `default` scenario with no calls, and its other slices replaying logged rates."""
    default, replay = load_scenario("default"), {"traffic": "replay", "activity": 1.0}
    slices = [s.model_copy(update=replay) for s in default.slices if s.application != "call"]
    return default.model_copy(update={"slices": slices})


@dataclass(frozen=True)
class LoopSetup:
    """A scenario of one cell, at one load, with a copy of the cell for each seed."""

    traces: Sequence[Trace]
    seeds: Sequence[int]
    load: float
    rounds: int = 500
    swing: float = 0.0
    period_s: float = 1000.0
    base: Scenario = field(default_factory=replayed_default)

    @property
    def scenario(self) -> Scenario:
        cells = [self.base.cells[0].model_copy(update={"seed": seed}) for seed in self.seeds]
        swing = {"load_swing": self.swing, "load_period_s": self.period_s}
        return self.base.model_copy(update={"cells": cells, "load": self.load} | swing)

    @property
    def space(self) -> SignalSpace:
        return signal_space(describe_node(self.scenario))

    def repeated(self, times: int) -> LoopSetup:
        """Return this set-up with each seed's traffic in `times` cells, side by side."""
        return replace(self, seeds=np.repeat(self.seeds, times).tolist())

    def run(
        self,
        make_learner: MakeLearner,
        fault: Fault | None = None,
        history: AllocationHistory | None = None,
    ) -> Run:
        """Run a learner, perhaps with a fault in the indications or other ranges for GASH."""
        scenario, recorder = self.scenario, _RoundRecorder(fault)
        experiment = Experiment(scenario, self.traces, 0, self.rounds * scenario.round_ticks)
        rng = np.random.default_rng(list(self.seeds))
        simulation = experiment.start(Candidate(make_learner=lambda s, _: make_learner(s, rng)))
        simulation.e2_filter = recorder.e2_filter
        if history:
            simulation.controller.aggregator.history = history
        simulation.run(experiment.ticks, recorder)
        return Run(*map(np.array, zip(*recorder.rounds, strict=True)))

    def fixed_signal_scores(self) -> Floats:
        """Return every fixed signal's mean score, shape (seeds, Q^K). The first is no signal."""
        signals = all_signals(self.space)
        levels = np.tile(signals, (len(self.seeds), 1))
        run = self.repeated(len(signals)).run(lambda space, rng: Fixed(levels))
        means: Floats = np.nanmean(run.score, axis=0).reshape(len(self.seeds), -1)
        return means


class LoadTable(Baseline):
    """Gives each resource the level that a table has for the decile of its expected load."""

    def __init__(self, cells: int, edges: Floats, table: Ints) -> None:
        """Take the loads between deciles (K, 9) and the levels (K, 10)."""
        super().__init__()
        self._edges, self._table = edges, table
        self._load = np.zeros((cells, len(table)))

    def propose(self, allowed: Bools) -> Proposal:
        decile = (self._load[..., None] > self._edges).sum(axis=2)
        return Proposal(self._table[np.arange(len(self._table)), decile])

    def learn(self, report: RoundReport) -> None:
        self._load = report.latest_load


def fit_load_table(setup: LoopSetup, copies: int) -> tuple[Floats, Ints]:
    """Return the arguments of the `LoadTable` that scores best, from trials of random signals.

    Each seed's traffic is played in `copies` cells, so that comparing them takes the traffic out.
    """
    run = setup.repeated(copies).run(Random)
    _, resources, levels = setup.space
    score = run.score.reshape(setup.rounds, -1, copies)
    advantage = np.nan_to_num(score - score.mean(axis=2, keepdims=True)).reshape(run.score.shape)
    effect = np.lib.stride_tricks.sliding_window_view(advantage[1:], _EFFECT_ROUNDS, 0).sum(axis=2)
    load, played = run.latest_load[: len(effect)], run.levels[1 : len(effect) + 1]
    edges = np.quantile(load, _DECILES, axis=(0, 1)).T
    entry = (load[..., None] > edges).sum(axis=3) * levels + played
    table = []
    for k in range(resources):
        entries = entry[..., k].ravel()
        total, count = (np.bincount(entries, w, 10 * levels) for w in (effect.ravel(), None))
        table.append(ratio(total, count, empty=-np.inf).reshape(10, levels).argmax(axis=1))
    return edges, np.array(table)
