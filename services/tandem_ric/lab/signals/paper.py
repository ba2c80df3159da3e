"""The paper's Scenario I, and the bandit loop that runs any of its scenarios."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.signals import gash
from tandem_ric.core.signals.rounds import RoundReport, SignalLearner, SignalSpace

ROUND_TICKS = 10  # the paper's χ, chosen as in the built-in scenarios


class Environment(Protocol):
    """A problem for a learner, with one seed in each cell."""

    space: SignalSpace

    def report(self, number: int, levels: Ints) -> RoundReport:
        """Play levels (C, K) in a round."""
        ...

    def ranges(self) -> gash.Ranges:
        """Return the side information there is now."""
        ...


def run_bandit(
    environment: Environment, learner: SignalLearner, rounds: int, *, with_gash: bool = True
) -> Ints:
    """Run OLAS's loop and GASH's. Returns the levels chosen, shape (rounds, C, K)."""
    space = environment.space
    allowed, chosen = np.ones(space, dtype=bool), []
    # Round −1 is not played: it lets GASH pass on the ranges that are known beforehand.
    for number in range(-1, rounds):
        proposal = learner.propose(allowed)
        if number < 0:
            report = RoundReport.plain(space, 0, proposal.levels, np.full(space.cells, np.nan))
        else:
            report = environment.report(number, proposal.levels)
            chosen.append(proposal.levels)
        if with_gash and proposal.region:
            ranges = environment.ranges()
            shrunk = gash.shrink(proposal.region, report.latest_load, ranges, ROUND_TICKS)
            report = replace(report, **shrunk._asdict())
        learner.learn(report)
    return np.array(chosen)


class ScenarioOne:
    """Scenario I: utilities uniform on [0, 1], normal noise, and random ranges around the truth.

    Attributes:
        utility, midpoints: The truth and the middle of its ranges, shape (C, K, Q) each.
    """

    def __init__(
        self,
        seeds: Sequence[int],
        resources: int = 2,
        levels: int = 5,
        noise: float = 0.5,
        width: float = 0.3,
    ) -> None:
        """Take the noise's deviation and the ranges' width."""
        self.space = SignalSpace(len(seeds), resources, levels)
        self._streams = [np.random.default_rng([seed, resources, levels]) for seed in seeds]
        self.utility, place = np.stack(
            [stream.random((2, resources, levels)) for stream in self._streams], axis=1
        )
        self.midpoints = self.utility + (0.5 - place) * width
        self._noise, self._width = noise, width

    def report(self, number: int, levels: Ints) -> RoundReport:
        noise = np.array([stream.normal(scale=self._noise) for stream in self._streams])
        return RoundReport.plain(self.space, number, levels, self._mean_score(levels) + noise)

    def ranges(self) -> gash.Ranges:
        low, high = self.midpoints - self._width / 2, self.midpoints + self._width / 2
        return gash.Ranges(np.eye(self.space.levels), low, high)

    def regret(self, levels: Ints) -> Floats:
        """Return the regret so far (rounds, C) of the levels that `run_bandit` returned."""
        shortfall: Floats = self.utility.max(axis=2).sum(axis=1) - self._mean_score(levels)
        return np.cumsum(shortfall, axis=0)

    def _mean_score(self, levels: Ints) -> Floats:
        cell, resource = np.indices(self.space[:2])
        total: Floats = self.utility[cell, resource, levels].sum(axis=-1)
        return total
