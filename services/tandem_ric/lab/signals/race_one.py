"""The benchmark in Scenario I: OLAS against tuned peers, with ranges and without."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.signals.baselines import Fixed
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import SignalLearner
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.results import remembered
from tandem_ric.lab.signals.paper import ScenarioOne, play
from tandem_ric.lab.signals.peers import VW_GRID, Entrant, grid, peer
from tandem_ric.lab.statistics import estimate

# Seeds below 1,000 were used in development.
TUNING_SEED, FINAL_SEED = 1_000, 10_000
_ALPHAS = (0.15, 0.25, 0.45, 0.75, 1.1)
PEERS = {
    "MABWiser": grid("mabwiser", alpha=_ALPHAS, l2_lambda=(0.1, 0.6, 3.0)),
    "MABWiser, ranges as prior": grid("mabwiser-prior", alpha=_ALPHAS, l2_lambda=(1.3, 6.0, 33.0)),
    "Vowpal Wabbit": VW_GRID,
}


class Setting(NamedTuple):
    resources: int
    levels: int
    noise: float


SETTINGS = [Setting(*s) for s in itertools.product((2, 4), (5, 10), (0.1, 0.5))]


def _learner(entrant: Entrant, scenario: ScenarioOne) -> SignalLearner:
    if entrant.name in LEARNERS:
        return LEARNERS[entrant.name](scenario.space, np.random.default_rng(0))
    if entrant.name == "midpoint":
        return Fixed(scenario.midpoints.argmax(axis=2))
    return peer(entrant, scenario.space, midpoints=scenario.midpoints)


@dataclass(frozen=True)
class RaceOne:
    """Runs are kept in `folder`."""

    folder: Path
    seeds: int
    tuning_seeds: int
    rounds: int

    def regret(self, entrant: Entrant, setting: Setting, seeds: range) -> Floats:
        def run() -> Any:
            scenario = ScenarioOne(seeds, *setting)
            levels = play(scenario, _learner(entrant, scenario), self.rounds)
            return scenario.regret(levels)[-1].tolist()

        name = "K{}-Q{}-noise{}".format(*setting)
        return np.array(remembered(self.folder / f"{name}-{seeds.start}" / entrant.file, run))

    def final(self, entrants: list[Entrant]) -> Floats:
        """Return the regret (settings, seeds) of one entrant for each setting."""
        seeds = range(FINAL_SEED, FINAL_SEED + self.seeds)
        return np.array(
            [self.regret(*pair, seeds) for pair in zip(entrants, SETTINGS, strict=True)]
        )

    def tuned(self, name: str) -> dict[str, Floats]:
        """Return a peer's regret with its best parameters for each setting, and for all at once."""
        candidates = PEERS[name]
        # Vowpal Wabbit is several times slower, and too far behind for fine tuning to matter.
        slow = name == "Vowpal Wabbit"
        seeds = range(TUNING_SEED, TUNING_SEED + self.tuning_seeds // (3 if slow else 1))
        trial = np.array([[self.regret(c, s, seeds).mean() for c in candidates] for s in SETTINGS])
        rows = {f"{name}, tuned per setting": self.final([candidates[i] for i in trial.argmin(1)])}
        if not slow:
            overall = candidates[trial.sum(axis=0).argmin()]
            rows[f"{name}, tuned once"] = self.final([overall] * len(SETTINGS))
        return rows

    def table(self) -> str:
        peers = {row: regret for name in PEERS for row, regret in self.tuned(name).items()}
        ours = ("olas", "olas-no-gash", "midpoint")
        rows = {name: self.final([Entrant(name)] * len(SETTINGS)) for name in ours} | peers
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
