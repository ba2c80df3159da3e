"""The benchmark in Scenario I: OLAS against tuned libraries, with ranges and without."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from signal_learners.libraries import VW_GRID, LearnerConfig, grid, library_learner
from tandem_ric.core.arrays import Floats
from tandem_ric.core.signals.baselines import Fixed
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import SignalLearner
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.results import cached_json
from tandem_ric.lab.signals.paper import ScenarioOne, run_bandit
from tandem_ric.lab.statistics import estimate

# Seeds below 1,000 were used in development.
TUNING_SEED, FINAL_SEED = 1_000, 10_000
_ALPHAS = (0.15, 0.25, 0.45, 0.75, 1.1)
GRIDS = {
    "MABWiser": grid("mabwiser", alpha=_ALPHAS, l2_lambda=(0.1, 0.6, 3.0)),
    "MABWiser, ranges as prior": grid("mabwiser-prior", alpha=_ALPHAS, l2_lambda=(1.3, 6.0, 33.0)),
    "Vowpal Wabbit": VW_GRID,
}


class Setting(NamedTuple):
    """K, Q and the standard deviation of the noise."""

    resources: int
    levels: int
    noise: float


SETTINGS = [Setting(*s) for s in itertools.product((2, 4), (5, 10), (0.1, 0.5))]


def _learner(config: LearnerConfig, scenario: ScenarioOne) -> SignalLearner:
    if config.name in LEARNERS:
        return LEARNERS[config.name](scenario.space, np.random.default_rng(0))
    if config.name == "midpoint":
        return Fixed(scenario.midpoints.argmax(axis=2))
    return library_learner(config, scenario.space, midpoints=scenario.midpoints)


@dataclass(frozen=True)
class ScenarioOneBenchmark:
    """The regret table of Scenario I. Runs are cached in `folder`."""

    folder: Path
    seeds: int
    tuning_seeds: int
    rounds: int

    def regret(self, config: LearnerConfig, setting: Setting, seeds: range) -> Floats:
        def run() -> Any:
            scenario = ScenarioOne(seeds, *setting)
            levels = run_bandit(scenario, _learner(config, scenario), self.rounds)
            return scenario.regret(levels)[-1].tolist()

        name = "K{}-Q{}-noise{}".format(*setting)
        return np.array(cached_json(self.folder / f"{name}-{seeds.start}" / config.file, run))

    def final(self, configs: list[LearnerConfig]) -> Floats:
        """Return the regret (settings, seeds) of one configuration for each setting."""
        seeds = range(FINAL_SEED, FINAL_SEED + self.seeds)
        return np.array([self.regret(*pair, seeds) for pair in zip(configs, SETTINGS, strict=True)])

    def tuned(self, name: str) -> dict[str, Floats]:
        """Return a library's regret with its best parameters for each setting, and overall."""
        candidates = GRIDS[name]
        # Vowpal Wabbit is several times slower, and too far behind for fine tuning to matter.
        slow = name == "Vowpal Wabbit"
        seeds = range(TUNING_SEED, TUNING_SEED + self.tuning_seeds // (3 if slow else 1))
        tuning = np.array([[self.regret(c, s, seeds).mean() for c in candidates] for s in SETTINGS])
        rows = {f"{name}, tuned per setting": self.final([candidates[i] for i in tuning.argmin(1)])}
        if not slow:
            overall = candidates[tuning.sum(axis=0).argmin()]
            rows[f"{name}, tuned once"] = self.final([overall] * len(SETTINGS))
        return rows

    def table(self) -> str:
        libraries = {row: regret for name in GRIDS for row, regret in self.tuned(name).items()}
        ours = ("olas", "olas-no-gash", "midpoint")
        rows = {
            name: self.final([LearnerConfig(name)] * len(SETTINGS)) for name in ours
        } | libraries
        header = ["Learner", *("K={}, Q={}, σ={}".format(*s) for s in SETTINGS), "Pooled"]
        return markdown_table(
            [*header, "Over `olas`", "Over `olas-no-gash`"],
            (
                [
                    name,
                    *(f"{mean:.1f}" for mean in regret.mean(axis=1)),
                    f"{estimate(regret.mean(axis=0)):.1f}",
                    *(f"{estimate((regret - rows[own]).mean(axis=0)):+.1f}" for own in ours[:2]),
                ]
                for name, regret in rows.items()
            ),
        )
