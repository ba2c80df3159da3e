"""The default learner against no RIC, simple rules and MABWiser, on cells with video players."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from signal_learners import simple_rules as rules
from signal_learners.libraries import LearnerConfig, library_learner
from signal_learners.mixes import MIXES, Cells, Method, mean_scores
from signal_learners.scenario_one import FINAL_SEED, TUNING_SEED
from tandem_ric.core.arrays import Floats
from tandem_ric.core.signals.conservative import INTENSITIES, Conservative, share_evidence
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import SignalSpace
from tandem_ric.core.signals.switchback import Design
from tandem_ric.core.slicing.rules import Even
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.results import cached_json
from tandem_ric.lab.simulation import Simulation
from tandem_ric.lab.statistics import estimate, estimate_ratio
from tandem_ric.traces import Trace

LOADS = (0.4, 1.0, 1.5)
NO_RIC, DEFAULT, HINDSIGHT = "No RIC", "`conservative`", "Each cell's best choice, in hindsight"
IN_SHORT_CYCLES, IN_LONG_CYCLES = (f"{DEFAULT}, in {x} cycles" for x in ("short", "long"))
PLAYERS_ALONE = "Best fixed level, for players alone"


def _mabwiser(alpha: float) -> Method:
    config = LearnerConfig("mabwiser", {"alpha": alpha, "l2_lambda": 1.0})
    return Method(lambda space, _: library_learner(config, space))


def _trials_at_once(design: Design) -> Method:
    return Method(lambda space, rng: Conservative(space, rng, replace(design, wait_rounds=1)))


def _intensity(intensity: float) -> Method:
    return Method(lambda space, _: rules.FixedIntensity(space, intensity))


# Each row's variants. The one that does best at load 1.5, over all cells, stands for the row.
ROWS: dict[str, dict[str, Method]] = {
    "Even split of PRBs": {"": Method(make_slicer=Even)},
    "Level for 1 / load": {"": Method(rules.InverseLoad)},
    "Best fixed level": {str(q): Method(rules.fixed_level(q)) for q in (1, 2, 3)},
    "Cap at the fair share": {
        "of rate": Method(caps_from=rules.equal_rates),
        "of PRBs": Method(caps_from=rules.equal_prbs),
    },
    PLAYERS_ALONE: {str(q): Method(caps_from=rules.players_at_level(q)) for q in (1, 2, 3)},
    "MABWiser": {f"α = {alpha}": _mabwiser(alpha) for alpha in (0.02, 0.1, 0.35)},
    "`olas`": {"": Method(LEARNERS["olas"])},
    "The default's rule, with no trials": {"": _intensity(1.0)},
    DEFAULT: {"": Method(LEARNERS["conservative"])},
    # A run ends before the default's first trial, so these show what trials cost later on.
    IN_SHORT_CYCLES: {"": _trials_at_once(Design())},
    IN_LONG_CYCLES: {"": _trials_at_once(Design(short_cycles=0))},
}
_LEARNERS = "MABWiser", "`olas`", DEFAULT, IN_SHORT_CYCLES, IN_LONG_CYCLES
_OTHER_ARMS = {str(x): _intensity(x) for x in INTENSITIES.tolist() if x not in (0, 1)}


def _rows(profile: str) -> list[str]:
    """On a node that carries no signal, every level is for players alone."""
    return [row for row in ROWS if profile == "full" or row != PLAYERS_ALONE]


def _outcome(simulation: Simulation) -> dict[str, Any]:
    return {"scores": mean_scores(simulation).tolist(), **simulation.world.ground_truth()["video"]}


@dataclass(frozen=True)
class MixBenchmark:
    """Alternate traces test, and the others train. Baselines are tuned on the test cells."""

    folder: Path
    traces: Sequence[Trace]
    cells: int
    rounds: int
    design: Design

    def _test_cells(self, load: float, profile: str) -> Cells:
        seeds = range(FINAL_SEED, FINAL_SEED + self.cells)
        return Cells(self.traces[1::2] or self.traces, seeds, load, self.rounds, profile)

    def _run(self, cells: Cells, name: str, method: Method) -> dict[str, Any]:
        path = self.folder / f"{cells.profile}-load{cells.load}" / LearnerConfig(name).file
        outcome: dict[str, Any] = cached_json(path, lambda: _outcome(cells.run(method)))
        return outcome

    def _gain(self, cells: Cells, name: str, method: Method) -> Floats:
        with_it, without = self._run(cells, name, method), self._run(cells, NO_RIC, Method())
        gain: Floats = np.subtract(with_it["scores"], without["scores"])
        return gain

    def _variants(self, cells: Cells, row: str) -> dict[str, Floats]:
        return {v: self._gain(cells, f"{row} {v}", method) for v, method in ROWS[row].items()}

    def _best_variant(self, row: str, load: float, profile: str) -> str:
        """A rule is tuned once. A learner is tuned for each load that congests the cell."""
        tuning_load = max(load, 1.0) if row in _LEARNERS else max(LOADS)
        gains = self._variants(self._test_cells(tuning_load, profile), row)
        return max(gains, key=lambda variant: gains[variant].mean())

    def _row_gain(self, row: str, load: float, profile: str) -> Floats:
        variant = self._best_variant(row, load, profile)
        return self._gain(self._test_cells(load, profile), f"{row} {variant}", ROWS[row][variant])

    def _hindsight(self, cells: Cells) -> Floats:
        """Return each cell's best gain among no signal, all rules' variants and all intensities."""
        rows = (row for row in _rows(cells.profile) if row not in _LEARNERS)
        fixed = (self._variants(cells, row).values() for row in rows)
        arms = (self._gain(cells, f"intensity {name}", arm) for name, arm in _OTHER_ARMS.items())
        best: Floats = np.max([*(g for row in fixed for g in row), *arms], axis=0, initial=0)
        return best

    def gain_table(self, profile: str) -> str:
        gains = {
            row: [self._row_gain(row, load, profile) for load in LOADS] for row in _rows(profile)
        }
        congested = [self._test_cells(load, profile) for load in LOADS[1:]]
        hindsight = list(map(self._hindsight, congested))
        means = (self._run(self._test_cells(x, profile), NO_RIC, Method())["scores"] for x in LOADS)
        rows = [
            ["(Mean score with no RIC)", *(f"{np.mean(m):.3f}" for m in means), "", ""],
            [HINDSIGHT, "", *(f"{estimate(g):+.3f}" for g in hindsight), "", ""],
        ]
        for row, (light, full, heavy) in gains.items():
            variant = self._best_variant(row, max(LOADS), profile)
            lead = estimate(gains[DEFAULT][1] - full)
            times = f"{estimate_ratio(gains[DEFAULT][2], heavy):.2f}" if heavy.mean() > 0 else ""
            each = f"{estimate(light):+.4f}", f"{estimate(full):+.3f}", f"{estimate(heavy):+.3f}"
            rows.append([f"{row} ({variant})" if variant else row, *each, f"{lead:+.3f}", times])
        loads = (f"Load {load}" for load in LOADS)
        header = f"Gain on `{profile}`", *loads, "Default's lead at 1.0", "Its multiple at 1.5"
        shares = (estimate_ratio(*pair) for pair in zip(gains[DEFAULT][1:], hindsight, strict=True))
        by_mix = (
            f"{mix} {gains[DEFAULT][2][i :: len(MIXES)].mean():+.3f}" for i, mix in enumerate(MIXES)
        )
        return (
            f"{markdown_table(header, rows)}\nThe default's share of the best in hindsight: "
            f"{', '.join(f'{share:.2f}' for share in shares)}. "
            f"By mix at 1.5: {', '.join(by_mix)}.\n"
        )

    def stall_table(self, profile: str) -> str:
        rows = []
        for load in LOADS[1:]:
            for name, method in ((NO_RIC, Method()), (f"{DEFAULT} ", ROWS[DEFAULT][""])):
                video = self._run(self._test_cells(load, profile), name, method)
                stalled, starting = video["stalled_share"], video["starting_share"]
                shares = (f"{100 * x:.3f}" for x in (stalled, starting, stalled - starting))
                rows.append((load, name.strip(), *shares, f"{video['mean_kbps']:.0f}"))
        header = "Load", f"On `{profile}`", "Stalled, %", "To start", "Later", "kbit/s played"
        return markdown_table(header, rows)

    def _rounds_for(self, short_cycles: int, long_cycles: int = 0) -> int:
        design = self.design
        periods = short_cycles * design.short_periods + long_cycles * design.long_periods
        return design.wait_rounds + periods * design.period_rounds

    def _learner(self, space: SignalSpace, rng: np.random.Generator) -> Conservative:
        return Conservative(space, rng, self.design)

    def newcomer_table(self, trained: int) -> str:
        """Return the regret of cells that each join `trained` others, at load 1.5."""
        cells = self._test_cells(1.5, "full")

        def join() -> list[float]:
            seeds, rounds = range(TUNING_SEED, TUNING_SEED + trained), self._rounds_for(1, 1)
            others = Cells(self.traces[::2], seeds, cells.load, rounds).run(Method(self._learner))
            simulation = cells.start(Method(self._learner))
            share_evidence(s.agent and s.agent.learner for s in (others, simulation))
            simulation.run(cells.rounds * simulation.world.node.round_ticks)
            return mean_scores(simulation).tolist()  # type: ignore[no-any-return]

        no_ric = self._run(cells, NO_RIC, Method())["scores"]
        gains = {
            f"{DEFAULT}, joining {trained} cells": np.subtract(
                cached_json(self.folder / "newcomer.json", join), no_ric
            ),
            **{
                f"{row}, alone": self._row_gain(row, cells.load, "full")
                for row in (DEFAULT, IN_SHORT_CYCLES)
            },
            "MABWiser, the best α for each cell": np.max(
                list(self._variants(cells, "MABWiser").values()), axis=0
            ),
        }
        regrets = {name: cells.rounds * (self._hindsight(cells) - g) for name, g in gains.items()}
        *_, peer = regrets.values()
        rows = (
            (name, f"{estimate(regret):.1f}", f"{estimate_ratio(regret, peer):.2f}")
            for name, regret in regrets.items()
        )
        return markdown_table(("Learner", "Regret", "Over MABWiser's"), rows)

    def estimate_table(self, runs: int, load: float, profile: str) -> str:
        """Return how often a lone `default` cell's interval covers its gain over no RIC."""
        cycles = (3, self.design.short_cycles)
        seeds, rounds = range(FINAL_SEED, FINAL_SEED + runs), self._rounds_for(max(cycles))
        cells = replace(self._test_cells(load, profile), seeds=seeds, rounds=rounds)
        cells = replace(cells, mixes=["default"])
        # Each cell keeps the short cycles that it would have alone.
        design = replace(self.design, short_cycles=runs * max(cycles))

        def history(has_ric: bool) -> list[list[list[float]]]:
            """After each of `cycles`: the cells' mean scores, and any estimate and its bounds."""
            simulation = cells.start(Method(lambda space, rng: Conservative(space, rng, design)))
            world, learner, found = simulation.world, simulation.agent.learner, []  # type: ignore[union-attr]
            assert isinstance(learner, Conservative)
            for number in cycles:
                while world.cells.tick < self._rounds_for(number) * world.node.round_ticks:
                    simulation.tick() if has_ric else world.step()
                bounds = learner.gain() if has_ric else ()
                found.append([x.tolist() for x in (mean_scores(simulation), *bounds)])
            return found

        folder = self.folder / f"estimate-{profile}-load{load}-{runs}"
        no_ric = cached_json(folder / "no-ric.json", lambda: history(has_ric=False))
        default = cached_json(folder / "default.json", lambda: history(has_ric=True))
        rows = []
        for number, (without,), (score, mean, low, high) in zip(
            cycles, np.array(no_ric), np.array(default), strict=True
        ):
            truth = score - without
            counts = ((low <= truth) & (truth <= high)).sum(), (low > 0).sum(), (high < 0).sum()
            means = (f"{x:+.3f}" for x in (truth.mean(), mean.mean()))
            width = f"{np.median(high - mean):.3f}"
            rows.append((profile, load, self._rounds_for(number), *means, width, *counts))
        header = "Node", "Load", "Rounds", "True gain", "Estimate", "Median half width"
        return markdown_table((*header, f"Of {runs}: covered", "Above 0", "Below 0"), rows)
