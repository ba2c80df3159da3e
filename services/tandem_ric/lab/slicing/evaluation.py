"""Measuring a slicer: how often SLAs hold, and the highest load at which they all do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.slicing.rules import Claims, Slicer
from tandem_ric.core.usage import Usage
from tandem_ric.lab.simulation import Simulation
from tandem_ric.lab.slicing.scenarios import with_cells
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace

DISCOUNT = 0.95  # the paper's γ, per tick
# Returns that start nearer the end of a run than this lack over 1% of their weight.
_HORIZON_TICKS = 90


class Outcome(NamedTuple):
    """A run's SLAs, each pooled over the cells, ordered by metric, direction and slice.

    Attributes:
        target, attained: σ and the share of windows met, shape (slas,); NaN if none was judged.
        returns: The paper's Z over η for each guarantee, shape (ticks, cells, guarantees).
        ue_kbps, ue_slice: Each UE's mean downlink rate and its slice, shape (U,).
        guard_share: Of the decisions about SLAs, those that the guard took over.
    """

    target: Floats
    attained: Floats
    returns: Floats
    ue_kbps: Floats
    ue_slice: Ints
    guard_share: float

    @property
    def shortfall(self) -> float:
        return float(np.nansum(np.maximum(self.target - self.attained, 0)))

    @property
    def slack(self) -> float:
        """The least part of its allowed misses that an SLA left unused; negative if one failed."""
        return float(np.nanmin((self.attained - self.target) / np.maximum(1 - self.target, 1e-6)))

    @property
    def exceeded(self) -> Floats:
        """The paper's P(Z > η) for each guarantee."""
        share: Floats = (self.returns > 1).mean(axis=(0, 1))
        return share

    def weak_ue_kbps(self, in_slice: int | None = None) -> float:
        """Return the fifth percentile of UEs' rates, in one slice or in all."""
        rates = self.ue_kbps if in_slice is None else self.ue_kbps[self.ue_slice == in_slice]
        return float(np.percentile(rates, 5))


def discounted(rates: Floats) -> Floats:
    """Return Z_t = (1 − γ) Σ_k γ^k r_{t+k} of Eq. (21) along axis 0, where the run allows it."""
    returns = rates.copy()
    for t in reversed(range(len(rates) - 1)):
        returns[t] = (1 - DISCOUNT) * rates[t] + DISCOUNT * returns[t + 1]
    return returns[: max(1, len(rates) - _HORIZON_TICKS)]


class _Recorder:
    """A slicer that notes what another one sees and does."""

    def __init__(self, slicer: Slicer) -> None:
        self._slicer = slicer
        self.served_kbps: list[Floats] = []
        self.ue_kbps_sum, self.ue_slice = np.zeros(1), np.zeros(1, dtype=np.int64)
        self.guarded = 0

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        claims = self._slicer.claim(usage, attainment)
        self.served_kbps.append(usage.served_kbps)
        self.ue_kbps_sum = self.ue_kbps_sum + usage.indication.served_kbps[0]
        self.ue_slice = usage.links.members.slice
        self.guarded += 0 if claims.guard is None else int(np.count_nonzero(claims.guard))
        return claims


@dataclass(frozen=True)
class Trial:
    """A run to put slicers through. Every slicer meets the same traffic and channels."""

    scenario: Scenario
    traces: Sequence[Trace]
    seed: int
    cells: int
    ticks: int

    def at_load(self, load: float) -> Trial:
        return replace(self, scenario=self.scenario.at_load(load))

    def world(self) -> World:
        return World(with_cells(self.scenario, self.cells), self.traces, self.seed, self.ticks)

    def run(self, slicer: Slicer, signals: str | None = None) -> Outcome:
        """Run `slicer`, beside the named signal learner if there is one."""
        world, recorder = self.world(), _Recorder(slicer)
        if signals:
            learner = LEARNERS[signals](signal_space(world.node), np.random.default_rng(self.seed))
            simulation = Simulation(world, learner, recorder)
            simulation.run(self.ticks)
            return self._outcome(simulation.controller.attainment, recorder)
        controller = Controller(world.node, recorder)
        controller.enforce(world.slas)
        for _ in range(self.ticks):
            world.cells.apply(controller.decide(controller.measure(world.step())))
        return self._outcome(controller.attainment, recorder)

    def _outcome(self, attainment: Attainment, recorder: _Recorder) -> Outcome:
        objectives = attainment.objectives
        target = objectives.probability.max(axis=2)
        attained = ratio(attainment.met.sum(axis=2), attainment.windows.sum(axis=2), empty=np.nan)
        directions, slices = target[Metric.THROUGHPUT].nonzero()
        served_kbps = np.array(recorder.served_kbps).transpose(0, 2, 1, 3)[..., directions, slices]
        guaranteed_kbps = objectives.threshold[Metric.THROUGHPUT][directions, :, slices].T
        return Outcome(
            target=target[target > 0],
            attained=attained[target > 0],
            returns=discounted(served_kbps / guaranteed_kbps),
            ue_kbps=recorder.ue_kbps_sum / self.ticks,
            ue_slice=recorder.ue_slice,
            guard_share=recorder.guarded
            / (self.ticks * int(objectives.has_sla.any(axis=(0, 3)).sum())),
        )


def highest_load(slack_at: Callable[[float], float], start: float = 0.9) -> float:
    """Return the load at which `slack_at` falls through zero, or 0 if it is below at any load.

    Steps that double find a bracket, bisection narrows it to 0.03, and a line finishes.
    """
    slack = {start: slack_at(start)}
    load, holds, step = start, slack[start] >= 0, 0.1
    while (slack[load] >= 0) == holds:
        previous, load = load, load + step if holds else max(load - step, load / 2)
        if not 0.02 < load < 20:
            return previous if holds else 0.0
        slack[load], step = slack_at(load), 2 * step
    low, high = sorted((previous, load))
    while high - low > 0.03:
        middle = (low + high) / 2
        slack[middle] = slack_at(middle)
        low, high = (middle, high) if slack[middle] >= 0 else (low, middle)
    return low + (high - low) * slack[low] / (slack[low] - slack[high])


def sla_capacity(trial: Trial, make_slicer: Callable[[], Slicer]) -> float:
    """Return the highest load at which every SLA of the trial holds."""
    return highest_load(lambda load: trial.at_load(load).run(make_slicer()).slack)
