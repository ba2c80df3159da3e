"""OLAS: keep a confidence region for the levels' utilities, and choose optimistically in it."""

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats
from tandem_ric.core.signals.basis import LOADS, VARIANCES, utility_basis
from tandem_ric.core.signals.cuts import Cuts
from tandem_ric.core.signals.regions import level_features, project
from tandem_ric.core.signals.regression import Posterior, Regression
from tandem_ric.core.signals.rounds import Beliefs, Proposal, Region, RoundReport, SignalSpace
from tandem_ric.core.signals.ucb import optimistic_levels

# Exploration starts from no signal, and reaches the strongest level after this many scores.
CAUTIOUS_ROUNDS = 6


class Olas:
    """The default learner. It learns utilities as functions of load, so signals follow the load."""

    def __init__(self, space: SignalSpace, *, gash: bool = True) -> None:
        self._space = space
        self._gash = gash
        self._basis = utility_basis(space.levels)
        groups = np.tile(self._basis.group, space.resources)
        self._regression = Regression(space.cells, space.resources, groups, VARIANCES)
        self._cuts = Cuts(space, self._regression)
        self._load = np.zeros(space[:2])
        self.state: Arrays = self._regression.state | self._cuts.state | {"load": self._load}

    def propose(self, allowed: Bools) -> Proposal:
        features = self._features(self._load)
        uncut, evidence = self._regression.posterior(), self._cuts.evidence(features)
        shrunk = self._regression.posterior(evidence) if evidence else uncut
        utility, spread = project(*shrunk, features)
        # While no scale is known all utilities are equal, and any unit gives the same choice.
        noise = np.where(self._regression.noise > 0, self._regression.noise, 1)
        best = np.where(allowed, utility.reshape(self._space), -np.inf).argmax(axis=2)
        eligible = self._explorable(allowed) | (np.arange(self._space.levels) == best[..., None])
        scores = self._regression.count
        levels = optimistic_levels(utility, spread, noise, scores, eligible & allowed, start=best)
        return Proposal(levels, self._region(uncut) if self._gash else None)

    def learn(self, report: RoundReport) -> None:
        self._load[:] = report.latest_load
        if self._gash:
            self._cuts.take(report)
        played = np.take_along_axis(self._features(report.load), report.levels[..., None, None], 2)
        rows, scored = self._regression.add(played.reshape(self._space.cells, -1), report)
        if scored.any():
            features = self._features(self._load)
            self._cuts.judge(features, scored)
            self._regression.adapt(self._shrunk(features), rows, scored)

    def beliefs(self) -> Beliefs:
        features = self._features(self._load)
        gain, spread = project(*self._shrunk(features), features - features[:, :, :1])
        variance = spread.diagonal(axis1=1, axis2=2) * self._regression.noise[:, None]
        deviation = np.sqrt(np.maximum(variance, 0))
        return Beliefs(gain.reshape(self._space), deviation.reshape(self._space))

    def _features(self, load: Floats) -> Floats:
        return level_features(self._basis.by_level, self._basis.by_load, LOADS, load)

    def _shrunk(self, features: Floats) -> Posterior:
        return self._regression.posterior(self._cuts.evidence(features))

    def _explorable(self, allowed: Bools) -> Bools:
        """Return which levels (C, K, Q) are near enough to the weakest allowed to be tried yet."""
        level = np.arange(self._space.levels)
        reach = np.ceil(self._regression.count * level[-1] / CAUTIOUS_ROUNDS)[:, None, None]
        near: Bools = level <= allowed.argmax(axis=2, keepdims=True) + reach
        return near

    def _region(self, posterior: Posterior) -> Region:
        """Return the ellipsoid of the utilities' weights, in the scores' own units."""
        resources, per_resource = self._space.resources, len(self._basis.group)
        size = resources * per_resource
        centre = posterior.mean[:, :size].copy()
        centre[:, ::per_resource] += self._regression.origin[:, None] / resources
        shape = posterior.spread[:, :size, :size] * self._regression.noise[:, None, None]
        return Region(centre, shape, self._basis.by_level, self._basis.by_load, LOADS)
