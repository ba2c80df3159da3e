"""DUAC against rules, the paper's learners and Stable-Baselines3. See docs/slicing.md.

    python benchmarks/slicing.py --traces raca-5g.zip [--seconds 180] [--quick]

Every result is kept under --out as soon as it is known, so a second run resumes.
"""

import argparse
import functools
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from slicers.capacity_table import capacity_table, measure_libraries, measure_own
from slicers.measures import GuardShare
from slicers.runs import (
    BURSTY,
    FIVE,
    TUNING_SEED,
    UNTRAINED,
    UNTRAINED_FILLING,
    Benchmark,
    describe,
)
from slicers.tuning import best_uniform_rule
from tandem_ric.cli.options import read_traces
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.guard import guarded_duac
from tandem_ric.core.slicing.rules import NoRic, PriorityRule
from tandem_ric.errors import InputError
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.scenarios import random_scenario, with_cells
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.learner import Learner
from tandem_ric.lab.slicing.training.trainer import Trainer
from tandem_ric.lab.statistics import estimate, estimate_ratio

BURSTY_LOADS = (2.0, 3.0, 4.0)


def bursty_table(bench):
    def test(load, seed):
        # A few cells have most of the shortfall, so it takes many to measure it.
        return bench.test(BURSTY.at_load(load), seed, cells=4 * bench.cells)

    rows = []
    for load in BURSTY_LOADS:
        experiment = bench.tuning(BURSTY.at_load(load))
        rule = bench.rule(f"bursty-{load}", bench.tune_for_shortfall, experiment)
        methods = {
            "No RIC": lambda _: NoRic(),
            "Tuned rule": lambda _, rule=rule: rule,
            "Untrained actor, water-filling": lambda _: UNTRAINED_FILLING,
            "DUAC": lambda seed: bench.trained(BURSTY.name, Learner, seed, bench.seconds / 4),
            bench.shipped_name: lambda _: Duac(bench.shipped),
        }

        def shortfall(make, seed, load=load):
            return evaluate_slicer(test(load, seed), make(seed)).shortfall

        found = {
            name: bench.per_seed(f"bursty-{load}-{name}", functools.partial(shortfall, make))
            for name, make in methods.items()
        }
        each = (f"{estimate(values):.3f}" for values in found.values())
        over_rule = estimate_ratio(found["DUAC"], found["Tuned rule"])
        rows.append((load, *each, f"{over_rule:.2f}", describe(rule)))
    header = "Load", *methods, "DUAC over the rule", "The rule's tuning"
    return "## Total shortfall on bursty\n\n" + markdown_table(header, rows)


def random_table(bench):
    def experiment(seed, traces):
        scenario = random_scenario(np.random.default_rng([seed, 0, 1]))
        scenario = with_cells(scenario, max(1, bench.cells // 10))
        return Experiment(scenario, traces, seed, 2 * bench.ticks)

    def tune():
        experiments = [
            experiment(TUNING_SEED + i, bench.tuning_traces) for i in range(bench.scenarios // 5)
        ]
        shorter = [replace(t, ticks=t.ticks // 4) for t in experiments]
        return best_uniform_rule(
            lambda rule: -sum(evaluate_slicer(t, rule).shortfall for t in shorter)
        )

    def outcome(make, seed):
        guard = GuardShare()
        return evaluate_slicer(
            experiment(seed, bench.test_traces), make(), guard
        ).shortfall, guard.share

    def outcomes(make):
        return [outcome(make, seed) for seed in range(bench.scenarios)]

    tuned = bench.rule("random", tune)
    methods = {
        f"{bench.shipped_name}, guarded": lambda: guarded_duac(bench.shipped),
        "Untrained actor": lambda: UNTRAINED,
        "Untrained actor, water-filling": lambda: UNTRAINED_FILLING,
        "Priority rule": PriorityRule,
        "Tuned rule": lambda: tuned,
        "No RIC": NoRic,
    }
    found = {n: np.array(bench.cached(f"random-{n}", outcomes, m)).T for n, m in methods.items()}
    ours, guard_share = next(iter(found.values()))
    rows = [
        (name, f"{estimate(theirs):.3f}", f"{estimate(theirs - ours):+.3f}",
         f"{(ours - theirs).max():.3f}", (ours - theirs > 0.02).sum())
        for name, (theirs, _) in found.items()
    ]  # fmt: skip
    header = "Method", "Shortfall", "Shipped's lead", "Its worst deficit", "Deficits over 0.02"
    return (
        f"## {bench.scenarios} random scenarios\n\n{markdown_table(header, rows)}\n"
        f"The guard took {guard_share.mean():.2%} of decisions. Tuned rule: {describe(tuned)}.\n"
    )


def signals_table(bench):
    def change(scenario, learner, seed):
        experiment = bench.test(scenario, seed, cells=bench.cells // 4, ticks=2 * bench.ticks)
        on, off = (
            evaluate_slicer(experiment, Duac(bench.shipped), make_learner=LEARNERS[name]).attained
            for name in (learner, "off")
        )
        return (on - off).tolist()

    rows = []
    for learner in ("conservative", "olas"):
        for scenario in (FIVE, BURSTY.at_load(1.0), BURSTY):
            name = f"{learner}-{scenario.name}-{scenario.load}-{bench.shipped_name}"
            changes = np.array(bench.per_seed(name, functools.partial(change, scenario, learner)))
            each = ", ".join(f"{estimate(column):+.3f}" for column in changes.T)
            rows.append((learner, scenario.name, scenario.load, each, f"{changes.min():+.3f}"))
    header = "Learner", "Scenario", "Load", "Each SLA", "Worst in any seed"
    return "## Attainment with signals, less that with none\n\n" + markdown_table(header, rows)


TABLES = {
    "capacity": capacity_table,
    "bursty": bursty_table,
    "random": random_table,
    "signals": signals_table,
}


def run(traces, settings, job):
    threadpool_limits(1)  # idle BLAS threads spin, and would use up a learner's CPU time
    # Compiles the kernels, on no learner's time.
    Trainer(TrainingConfig(), traces.traces, seed=0).train_episode(0)
    return job(Benchmark(traces, *settings))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--traces", type=Path, help="without it, traffic is synthetic")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks/slicing"))
    parser.add_argument("--seconds", type=float, help="CPU time per training (180; quick: 0.5)")
    parser.add_argument("--only", choices=TABLES, nargs="+", default=list(TABLES))
    parser.add_argument("--quick", action="store_true", help="check that it runs; not a result")
    args = parser.parse_args()
    seconds = args.seconds or (0.5 if args.quick else 180)
    try:
        traces = read_traces(args.traces, seed=0)
        print(f"# Slicing on {traces.source} traces, {seconds:g} s of CPU per training run\n")
        work = functools.partial(run, traces, (args.out, seconds, args.quick))
        tables = [TABLES[name] for name in dict.fromkeys(args.only)]
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            if capacity_table in tables:
                # Its halves take most of the time, so each gets a core. The table reads them back.
                list(pool.map(work, (measure_own, measure_libraries)))
            for table in pool.map(work, tables):
                print(table, flush=True)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
