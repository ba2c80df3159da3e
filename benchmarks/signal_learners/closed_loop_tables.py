"""The benchmark on replayed traffic: OLAS against fixed signals, tuned libraries and faults."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from signal_learners.closed_loop import LoadTable, LoopSetup, Run, fit_load_table
from signal_learners.faults import LostAndLate, OptimisticHistory, OutlierScores, ReversedHistory
from signal_learners.libraries import VW_GRID, LearnerConfig, grid, library_learner
from signal_learners.scenario_one import FINAL_SEED, TUNING_SEED
from signal_learners.simple_rules import InverseLoad
from tandem_ric.core.arrays import Floats
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.results import cached_json
from tandem_ric.lab.statistics import estimate, estimate_ratio
from tandem_ric.traces import Trace

GRIDS = {
    "MABWiser": grid(
        "mabwiser", alpha=(0.02, 0.05, 0.1, 0.2, 0.35, 0.6), l2_lambda=(0.3, 1.0, 3.0)
    ),
    "Vowpal Wabbit": VW_GRID,
}
REFERENCE = "Best signal per load decile"
PRETRAINED = "`olas`, having played the same rounds twice"
BEST_FIXED = "Best fixed signal for each seed, in hindsight"
# Each runs a learner under one fault.
FAULTS: dict[str, Callable[[LoopSetup], Run]] = {
    "`olas`, ranges reversed": lambda c: c.run(LEARNERS["olas"], history=ReversedHistory(c.space)),
    "`olas`, ranges that favour the top level": lambda c: c.run(
        LEARNERS["olas"], history=OptimisticHistory(c.space)
    ),
    "`olas`, 30% of scores lost, the rest late": lambda c: c.run(
        LEARNERS["olas"], LostAndLate(0.3, 3)
    ),
    "`olas-no-gash`, 30% of scores lost, the rest late": lambda c: c.run(
        LEARNERS["olas-no-gash"], LostAndLate(0.3, 3)
    ),
    "`olas`, 10% outliers, up to 10³⁰": lambda c: c.run(LEARNERS["olas"], OutlierScores(0.1, 1e30)),
    "`olas`, 10% outliers, up to 20": lambda c: c.run(LEARNERS["olas"], OutlierScores(0.1, 20)),
    "`olas`, no demand on E2": lambda c: c.run(
        LEARNERS["olas"], lambda indication: replace(indication, demand=None)
    ),
}


def _pretrained(setup: LoopSetup) -> Run:
    """Run OLAS with nothing left to learn, which shows what learning itself costs."""
    learner = Olas(setup.space)
    return [setup.run(lambda *_: learner) for _ in range(3)][-1]


@dataclass(frozen=True)
class ClosedLoopBenchmark:
    """Gain and regret tables. Libraries tune on every second trace, as OLAS did; the rest test."""

    folder: Path
    traces: Sequence[Trace]
    seeds: int
    rounds: int
    copies: int  # of each seed, to fit the reference with

    def setup(self, load: float) -> LoopSetup:
        seeds = range(FINAL_SEED, FINAL_SEED + self.seeds)
        return LoopSetup(self.traces[1::2] or self.traces, seeds, load, self.rounds)

    def _cached(self, setup: LoopSetup, file: str, compute: Callable[[], Any]) -> Any:
        name = f"load{setup.load}-swing{setup.swing:.2f}-{setup.seeds[0]}"
        return cached_json(self.folder / name / file, compute)

    def _score(
        self, setup: LoopSetup, config: LearnerConfig, run: Callable[[LoopSetup], Run]
    ) -> Floats:
        """Return each seed's mean score."""
        return np.array(
            self._cached(setup, config.file, lambda: np.nanmean(run(setup).score, 0).tolist())
        )

    def _library_score(self, setup: LoopSetup, config: LearnerConfig) -> Floats:
        return self._score(
            setup, config, lambda c: c.run(lambda space, _: library_learner(config, space))
        )

    def _tuned(self, name: str, load: float) -> LearnerConfig:
        seeds = range(TUNING_SEED, TUNING_SEED + self.seeds // 2)
        tuning = LoopSetup(self.traces[::2], seeds, load, self.rounds)
        return max(GRIDS[name], key=lambda config: self._library_score(tuning, config).mean())

    def _reference(self, setup: LoopSetup) -> Run:
        fitting = replace(setup, seeds=range(TUNING_SEED, TUNING_SEED + 2 * self.seeds))
        edges, table = fit_load_table(fitting, self.copies)
        return setup.run(lambda space, _: LoadTable(space.cells, edges, table))

    def scores(self, setup: LoopSetup, tuning_load: float) -> dict[str, Floats]:
        """Return each seed's mean score by row of the table."""
        fixed = np.array(
            self._cached(setup, "fixed.json", lambda: setup.fixed_signal_scores().tolist())
        )
        rows = {
            "No signal": fixed[:, 0],
            "Best fixed signal for all seeds": fixed[:, fixed.mean(axis=0).argmax()],
            BEST_FIXED: fixed.max(axis=1),
        }
        for name in GRIDS:
            rows[name] = self._library_score(setup, self._tuned(name, tuning_load))
        rule = LearnerConfig("inverse-load")
        rows["Level for 1 / load"] = self._score(setup, rule, lambda c: c.run(InverseLoad))
        for name in ("conservative", "olas", "olas-no-gash"):
            run = partial(LoopSetup.run, make_learner=LEARNERS[name])
            rows[f"`{name}`"] = self._score(setup, LearnerConfig(name), run)
        return rows

    def load_table(self) -> str:
        """Return the gain in mean score over no signal, at each load."""
        return self._gains({f"Load {x}": self.scores(self.setup(x), x) for x in (0.4, 1.0, 1.5)})

    def swing_table(self) -> str:
        """Return the same under a load that swings, over ten times as many rounds."""
        swinging = replace(self.setup(0.95), rounds=10 * self.rounds, swing=0.55 / 0.95)
        swinging = replace(swinging, period_s=2.0 * self.rounds)
        return self._gains({"Load 0.4 to 1.5": self.scores(swinging, tuning_load=1.0)})

    def _gains(self, columns: dict[str, dict[str, Floats]]) -> str:
        def row(name: str, cell: Callable[[dict[str, Floats]], str]) -> list[str]:
            return [name, *map(cell, columns.values())]

        def gain(name: str, over: str, s: dict[str, Floats]) -> str:
            return f"{estimate(s[name] - s[over]):+.4f}"

        def seeds_ahead(over: str, s: dict[str, Floats]) -> str:
            return f"{(s['`olas`'] > s[over]).sum()} of {self.seeds}"

        names = list(next(iter(columns.values())))[1:]
        return markdown_table(
            ["Gain over no signal", *columns],
            [
                row("(Mean score with no signal)", lambda s: f"{s['No signal'].mean():.3f}"),
                *(row(name, partial(gain, name, "No signal")) for name in names),
                row(
                    "`olas` less the best fixed for each seed", partial(gain, "`olas`", BEST_FIXED)
                ),
                row("`olas` less MABWiser", partial(gain, "`olas`", "MABWiser")),
                row("Seeds where `olas` beats no signal", partial(seeds_ahead, "No signal")),
                row(
                    "Seeds where `olas` beats every fixed signal", partial(seeds_ahead, BEST_FIXED)
                ),
            ],
        )

    def regrets(self, load: float) -> dict[str, Floats]:
        """Return each seed's regret against the reference, summed over the rounds."""
        setup = self.setup(load)
        scores = self.scores(setup, load)
        scores |= {
            name: self._score(setup, LearnerConfig(name), run) for name, run in FAULTS.items()
        }
        scores[PRETRAINED] = self._score(setup, LearnerConfig(PRETRAINED), _pretrained)
        best = self._score(setup, LearnerConfig(REFERENCE), self._reference)
        return {name: self.rounds * (best - score) for name, score in scores.items()}

    def regret_table(self) -> str:
        light, heavy = self.regrets(1.0), self.regrets(1.5)
        both = {name: (light[name] + heavy[name]) / 2 for name in light}
        learning = {name: both[name] - both[PRETRAINED] for name in both}
        comparisons = "Less `olas`'s", "Over `olas-no-gash`'s", "Learning cost over `olas`'s"
        return markdown_table(
            ["Regret", "Load 1.0", "Load 1.5", "Both", *comparisons],
            (
                [
                    name,
                    *(f"{estimate(column[name]):.1f}" for column in (light, heavy, both)),
                    f"{estimate(both[name] - both['`olas`']):+.1f}",
                    f"{estimate_ratio(both[name], both['`olas-no-gash`']):.2f}",
                    f"{estimate_ratio(learning[name], learning['`olas`']):.2f}",
                ]
                for name in both
            ),
        )
