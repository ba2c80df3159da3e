"""Evaluation of a slicer: SLA attainment, and the DUAC paper's discounted return.

The paper calls that return Z. In training, Z is a window's coverage instead.
"""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, ratio
from tandem_ric.core.signals.registry import MakeLearner
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.simulation import Observer, Simulation

GAMMA = 0.95  # per tick; the DUAC paper, section 5.4
# γ^90 < 0.01, so returns that start nearer the end of a run lack over 1% of their weight.
_HORIZON_TICKS = 90


class SlaResult(NamedTuple):
    """A run's SLAs, each pooled over the cells, ordered by metric, direction and slice.

    Attributes:
        target, attained: σ and the share of windows met, shape (slas,); NaN if none was judged.
        returns: The paper's Z over η for each guarantee, shape (ticks, cells, guarantees).
    """

    target: Floats
    attained: Floats
    returns: Floats

    @property
    def shortfall(self) -> float:
        """Σ max(σ − attained, 0) over the SLAs."""
        return float(np.nansum(np.maximum(self.target - self.attained, 0)))

    @property
    def exceeded(self) -> Floats:
        """The paper's P(Z > η) for each guarantee."""
        share: Floats = (self.returns > 1).mean(axis=(0, 1))
        return share


def discounted_returns(rates: Floats) -> Floats:
    """Return Z_t = (1 − γ) Σ_k γ^k r_{t+k} of Eq. (21) along axis 0, where the run allows it."""
    returns = rates.copy()
    for t in reversed(range(len(rates) - 1)):
        returns[t] = (1 - GAMMA) * rates[t] + GAMMA * returns[t + 1]
    return returns[: max(1, len(rates) - _HORIZON_TICKS)]


def evaluate_slicer(
    experiment: Experiment,
    slicer: Slicer,
    *observers: Observer,
    make_learner: MakeLearner | None = None,
) -> SlaResult:
    """Run `slicer`, beside a signal learner if one is given."""
    by_tick: list[Floats] = []

    def keep_rates(simulation: Simulation) -> None:
        assert simulation.controller.latest
        by_tick.append(simulation.controller.latest.usage.served_kbps)

    simulation = experiment.run(Candidate(lambda: slicer, make_learner), keep_rates, *observers)
    attainment, objectives = simulation.controller.attainment, simulation.controller.objectives
    target = objectives.probability.max(axis=2)
    attained = ratio(attainment.met.sum(axis=2), attainment.windows.sum(axis=2), empty=np.nan)
    directions, slices = target[Metric.THROUGHPUT].nonzero()
    served_kbps = np.array(by_tick).transpose(0, 2, 1, 3)[..., directions, slices]
    guaranteed_kbps = objectives.threshold[Metric.THROUGHPUT][directions, :, slices].T
    returns = discounted_returns(served_kbps / guaranteed_kbps)
    return SlaResult(target[target > 0], attained[target > 0], returns)
