"""Other libraries' bandits as signal learners, with the features that OLAS has."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints
from tandem_ric.core.signals.baselines import Baseline
from tandem_ric.core.signals.basis import LOADS, VARIANCES, utility_basis
from tandem_ric.core.signals.regions import level_features
from tandem_ric.core.signals.rounds import Proposal, RoundReport, SignalLearner, SignalSpace

_OFFSET_SCALE = 10.0  # chosen large, so that the ridge penalty leaves the intercept nearly free


class Mabwiser(Baseline):
    """MABWiser's LinUCB: one linear model per cell, shared by all signals.

    Its public interface fits a model per arm, which would share nothing among the Q^K signals. So
    there is one arm, signals are its contexts, and its model is called without the per-call checks.
    """

    def __init__(
        self,
        space: SignalSpace,
        *,
        alpha: float,
        l2_lambda: float,
        with_load: bool,
        midpoints: Floats | None = None,
    ) -> None:
        """With the ranges' `midpoints` (C, K, Q) as its prior, it learns how far off they are."""
        from mabwiser.mab import MAB, LearningPolicy

        super().__init__()
        self._space, self._with_load = space, with_load
        self._prior = np.zeros(space) if midpoints is None else midpoints
        # Without a prior, scores are measured from the first and the offset is nearly free.
        self._origin = np.full(space.cells, np.nan if midpoints is None else 0.0)
        self._offset_scale = _OFFSET_SCALE if midpoints is None else 0.0
        self._load = np.zeros(space[:2])
        self._levels = np.zeros(space[:2], dtype=np.int64)
        self._basis = utility_basis(space.levels)
        self._models = []
        features = self._features(self._load)[0, :, 0].size
        for _ in range(space.cells):
            bandit = MAB([0], LearningPolicy.LinUCB(alpha, l2_lambda))
            bandit.fit([0], [0.0], np.zeros((1, features)))
            self._models.append(bandit._imp.arm_to_model[0])

    def _features(self, load: Floats) -> Floats:
        """Return shape (C, K, Q, D): OLAS's own features, or a constant and one-hot levels."""
        if self._with_load:
            basis = self._basis
            scale = np.sqrt(VARIANCES)[basis.group]
            return level_features(basis.by_level * scale, basis.by_load, LOADS, load)
        one_hot = np.insert(np.eye(self._space.levels), 0, self._offset_scale, axis=1)
        return np.broadcast_to(one_hot, (*load.shape, *one_hot.shape))

    def propose(self, allowed: Bools) -> Proposal:
        """Improve the last signal one resource at a time, as OLAS searches."""
        cells, resources, levels = self._space
        features = self._features(self._load)
        for k in range(resources):
            candidates = _played(features, self._levels)[:, None].repeat(levels, axis=1)
            candidates[:, :, k] = features[:, k]
            contexts = candidates.reshape(cells, levels, -1)
            value = [model.predict(x) for model, x in zip(self._models, contexts, strict=True)]
            self._levels[:, k] = (self._prior[:, k] + value).argmax(axis=1)
        return Proposal(self._levels.copy())

    def learn(self, report: RoundReport) -> None:
        self._load = report.latest_load
        self._origin = np.where(np.isnan(self._origin), report.score, self._origin)
        contexts = _played(self._features(report.load), report.levels).reshape(
            len(self._models), -1
        )
        expected = _played(self._prior[..., None], report.levels).sum(axis=(1, 2))
        rewards = report.score - self._origin - expected
        for c in np.flatnonzero(~np.isnan(rewards)):
            self._models[c].fit(contexts[c : c + 1], rewards[c : c + 1])


def _played(features: Floats, levels: Ints) -> Floats:
    """Pick from shape (C, K, Q, D) each resource's level (C, K)."""
    return np.take_along_axis(features, levels[..., None, None], axis=2)[:, :, 0]


class VowpalWabbit(Baseline):
    """Vowpal Wabbit's contextual bandit: one per cell and resource, with levels as its actions."""

    def __init__(self, space: SignalSpace, *, arguments: str, with_load: bool) -> None:
        from vowpalwabbit import Workspace

        super().__init__()
        command = f"--cb_explore_adf --quiet -b 12 {'-q sa' * with_load} {arguments}"
        self._bandits = {at: Workspace(command) for at in np.ndindex(space[:2])}
        self._rng = np.random.default_rng(0)
        self._with_load = with_load
        strengths = enumerate(np.linspace(-1, 1, space.levels))
        self._actions = [f"|a q{q}" + f" s:{s:.3f} b:{s * s:.3f}" * with_load for q, s in strengths]
        self._load, self._probability = np.zeros((2, *space[:2]))
        self._mean, self._count = np.zeros((2, space.cells))

    def _example(self, load: Floats, resource: int) -> list[str]:
        if not self._with_load:
            return list(self._actions)
        log_load = np.log(np.clip(np.roll(load, -resource), LOADS[0], LOADS[-1]))
        context = " ".join(f"l{k}:{x:.3f}" for k, x in enumerate(log_load))
        return [f"shared |s {context}", *self._actions]

    def propose(self, allowed: Bools) -> Proposal:
        levels = np.zeros(self._load.shape, dtype=np.int64)
        for (c, k), bandit in self._bandits.items():
            chances = bandit.predict(self._example(self._load[c], k))
            total = list(itertools.accumulate(chances))
            levels[c, k] = q = np.searchsorted(total, self._rng.random() * total[-1])
            self._probability[c, k] = chances[q]
        return Proposal(levels)

    def learn(self, report: RoundReport) -> None:
        self._load, scored = report.latest_load, ~np.isnan(report.score)
        # Costs are measured from the mean so far, which the gradient steps need not then learn.
        self._count += scored
        self._mean[scored] += (report.score - self._mean)[scored] / self._count[scored]
        for (c, k), bandit in self._bandits.items():
            if scored[c]:
                lines = self._example(report.load[c], k)
                at = report.levels[c, k] + self._with_load
                cost = self._mean[c] - report.score[c]
                lines[at] = f"0:{cost:.5f}:{self._probability[c, k]:.6g} {lines[at]}"
                bandit.learn(lines)


@dataclass(frozen=True)
class LearnerConfig:
    """A learner by name, with values for its parameters."""

    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def file(self) -> str:
        """A name for the file that keeps its result."""
        words = " ".join((self.name, *map(str, self.parameters.values())))
        return re.sub(r"[^\w.]+", "-", words) + ".json"


def grid(name: str, **values: Sequence[Any]) -> list[LearnerConfig]:
    """Return a configuration for every combination of the parameters' values."""
    combinations = itertools.product(*values.values())
    return [LearnerConfig(name, dict(zip(values, chosen, strict=True))) for chosen in combinations]


def library_learner(
    config: LearnerConfig, space: SignalSpace, midpoints: Floats | None = None
) -> SignalLearner:
    """Build a learner for Scenario I if its ranges' `midpoints` are given, else for the loop."""
    options = {"with_load": midpoints is None, **config.parameters}
    if config.name == "vw":
        return VowpalWabbit(space, **options)
    prior = midpoints if config.name == "mabwiser-prior" else None
    return Mabwiser(space, midpoints=prior, **options)


# Chosen to cover three kinds of exploration: SquareCB, softmax and random network distillation.
VW_GRID = grid(
    "vw",
    arguments=[
        *(f"--squarecb --gamma_scale {g} -l {rate}" for g in (30, 150) for rate in (0.15, 0.5)),
        *(f"--softmax --lambda {sharpness}" for sharpness in (10, 20, 60)),
        "--rnd 1 --epsilon 0",
    ],
)
