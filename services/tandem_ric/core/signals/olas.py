"""The OLAS signal learner (Zhang et al., Algorithm 1, with Bayesian estimation)."""

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats
from tandem_ric.core.signals.basis import LOADS, utility_basis
from tandem_ric.core.signals.config import DEFAULT_CONFIG, OlasConfig
from tandem_ric.core.signals.cuts import Cuts
from tandem_ric.core.signals.regions import level_features, project
from tandem_ric.core.signals.regression import Posterior, Regression
from tandem_ric.core.signals.rounds import Beliefs, Proposal, Region, RoundReport, SignalSpace
from tandem_ric.core.signals.ucb import optimistic_levels


class Olas:
    """A linear UCB bandit whose context is the load.

    A round's score is Σ_k u_k(level_k, load_k) + noise, over resources k. Each utility u_k is
    linear in the functions of `basis`, with weights that `Regression` estimates. With `gash`,
    proposals carry the confidence region, and the cuts that come back count as further
    observations.
    """

    def __init__(
        self, space: SignalSpace, *, gash: bool = True, config: OlasConfig = DEFAULT_CONFIG
    ) -> None:
        self._space, self._config = space, config
        self._gash = gash
        self._basis = utility_basis(space.levels)
        groups = np.tile(self._basis.group, space.resources)
        self._regression = Regression(space, groups, config.prior_variances, config)
        self._cuts = Cuts(space, self._regression, config)
        self._load = np.zeros(space[:2])
        self.state: Arrays = self._regression.state | self._cuts.state | {"load": self._load}

    def propose(self, allowed: Bools) -> Proposal:
        features = self._features(self._load)
        uncut, evidence = self._regression.posterior(), self._cuts.evidence(features)
        shrunk = self._regression.posterior(evidence) if evidence else uncut
        utility, covariance = project(*shrunk, features)
        # While no scale is known all utilities are equal, and any unit gives the same choice.
        noise = np.where(self._regression.noise > 0, self._regression.noise, 1)
        best = np.where(allowed, utility.reshape(self._space), -np.inf).argmax(axis=2)
        eligible = self._explorable(allowed) | (np.arange(self._space.levels) == best[..., None])
        horizon = self._config.horizon(self._regression.count)
        levels = optimistic_levels(
            utility, covariance, noise, horizon, eligible & allowed, start=best
        )
        return Proposal(levels, self._region(uncut) if self._gash else None)

    def learn(self, report: RoundReport) -> None:
        self._load[:] = report.latest_load
        if self._gash:
            self._cuts.replace(report)
        played = np.take_along_axis(self._features(report.load), report.levels[..., None, None], 2)
        rows, scored = self._regression.add(played.reshape(self._space.cells, -1), report)
        if scored.any():
            features = self._features(self._load)
            self._cuts.update_support(features, scored)
            self._regression.adapt(self._shrunk(features), rows, scored)

    def beliefs(self) -> Beliefs:
        features = self._features(self._load)
        gain, covariance = project(*self._shrunk(features), features - features[:, :, :1])
        variance = covariance.diagonal(axis1=1, axis2=2) * self._regression.noise[:, None]
        deviation = np.sqrt(np.maximum(variance, 0))
        return Beliefs(gain.reshape(self._space), deviation.reshape(self._space))

    def _features(self, load: Floats) -> Floats:
        return level_features(self._basis.by_level, self._basis.by_load, LOADS, load)

    def _shrunk(self, features: Floats) -> Posterior:
        """Return the posterior given the scores and the trusted cuts."""
        return self._regression.posterior(self._cuts.evidence(features))

    def _explorable(self, allowed: Bools) -> Bools:
        """Return which levels (C, K, Q) are near enough to the lowest allowed to be tried yet."""
        level = np.arange(self._space.levels)
        max_step = np.ceil(self._regression.count * level[-1] / self._config.cautious_rounds)
        is_near: Bools = level <= allowed.argmax(axis=2, keepdims=True) + max_step[:, None, None]
        return is_near

    def _region(self, posterior: Posterior) -> Region:
        """Return the ellipsoid of the utilities' weights, in the scores' own units."""
        resources, per_resource = self._space.resources, len(self._basis.group)
        size = resources * per_resource
        centre = posterior.mean[:, :size].copy()
        centre[:, ::per_resource] += self._regression.origin[:, None] / resources
        shape = posterior.covariance[:, :size, :size] * self._regression.noise[:, None, None]
        return Region(centre, shape, self._basis.by_level, self._basis.by_load, LOADS)
