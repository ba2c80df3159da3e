"""What only the benchmark measures: SLA capacity, weak UEs' rates and the guard's share."""

from collections.abc import Callable

import numpy as np

from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.simulation import Simulation
from tandem_ric.lab.slicing.evaluation import evaluate_slicer


class UeRates:
    """An observer of each UE's mean downlink rate."""

    def __init__(self) -> None:
        self._sum_kbps, self._slice, self._ticks = np.zeros(1), np.zeros(1, dtype=np.int64), 0

    def __call__(self, simulation: Simulation) -> None:
        assert simulation.controller.latest
        usage = simulation.controller.latest.usage
        self._sum_kbps = self._sum_kbps + usage.indication.served_kbps[0]
        self._slice = usage.links.members.slice
        self._ticks += 1

    def weak_ue_kbps(self, in_slice: int | None = None) -> float:
        """Return the fifth percentile, in one slice or in all."""
        rates = self._sum_kbps / self._ticks
        return float(
            np.percentile(rates if in_slice is None else rates[self._slice == in_slice], 5)
        )


class GuardShare:
    """An observer of the decisions about SLAs, one per tick and cell, that the guard took over."""

    def __init__(self) -> None:
        self._guarded = self._decisions = 0

    def __call__(self, simulation: Simulation) -> None:
        controller = simulation.controller
        assert controller.latest
        guard = controller.latest.claims.guard
        self._guarded += 0 if guard is None else int(np.count_nonzero(guard))
        self._decisions += int(controller.objectives.has_sla.any(axis=(0, 3)).sum())

    @property
    def share(self) -> float:
        return self._guarded / self._decisions


def sla_slack(experiment: Experiment, slicer: Slicer) -> float:
    """Return the least (attained − σ) / (1 − σ) of any SLA. It is negative if one failed."""
    target, attained, _ = evaluate_slicer(experiment, slicer)
    return float(np.nanmin((attained - target) / np.maximum(1 - target, 1e-6)))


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


def sla_capacity(experiment: Experiment, slicer: Slicer) -> float:
    """Return the highest load at which every SLA holds, under a slicer that keeps no state."""
    return highest_load(lambda load: sla_slack(experiment.at_load(load), slicer))
