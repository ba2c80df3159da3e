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
import slicing_sb3 as sb3
from slicing_runs import BURSTY, FIVE, TUNING_SEED, Benchmark

from tandem_ric.cli.options import read_traces
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.guard import Guarded
from tandem_ric.core.slicing.rules import Adaptive, Even, PriorityRule
from tandem_ric.errors import InputError
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.slicing.evaluation import Trial, sla_capacity
from tandem_ric.lab.slicing.learner import Learner
from tandem_ric.lab.slicing.networks import Actor
from tandem_ric.lab.slicing.planner import planned_capacity
from tandem_ric.lab.slicing.rivals import D4pg, Rmix, Unrestrained
from tandem_ric.lab.slicing.scenarios import random_scenario
from tandem_ric.lab.slicing.training import Course, Trainer
from tandem_ric.lab.slicing.tuning import best_uniform_rule
from tandem_ric.lab.statistics import estimate, estimate_ratio

RIVAL_ACTOR_RATES = (1e-4, 1e-3)  # the paper's, and our DUAC's
BURSTY_LOADS = (2.0, 3.0, 4.0)
FAIR_SCHEDULERS = (Scheduler.ROUND_ROBIN, Scheduler.PROPORTIONAL_FAIR)


class Pinned:
    """A slicer with its scheduler taken out of its hands, as an allocation policy can."""

    def __init__(self, slicer, scheduler):
        self._slicer, self._scheduler = slicer, scheduler

    def claim(self, usage, attainment):
        claims = self._slicer.claim(usage, attainment)
        return claims._replace(scheduler=np.full_like(claims.scheduler, self._scheduler))


# DUAC's structure with nothing learned, as it is and with the best scheduler given to it.
UNTRAINED = Duac(Actor().export())
UNTRAINED_FILLING = Pinned(UNTRAINED, Scheduler.WATER_FILLING)


def describe(rule):
    return f"{rule.scheduler.name.lower().replace('_', ' ')}, margins {rule.margin.tolist()}"


def capacity_table(bench):
    tuned = bench.rule("five", bench.tune_for_capacity, list(Scheduler))
    fair = bench.rule("five-fair", bench.tune_for_capacity, FAIR_SCHEDULERS)
    shipped = Duac(bench.shipped)

    def duac(seconds, learner=Learner):
        return lambda seed: bench.trained(FIVE.name, learner, seed, seconds)

    def rival(learner, seconds):
        def train(actor_rate, seed, seconds):
            make_learner = functools.partial(learner, actor_rate=actor_rate)
            return bench.trained(FIVE.name, make_learner, seed, seconds)

        return functools.partial(bench.best_of, learner.__name__, RIVAL_ACTOR_RATES, train, seconds)

    def stable_baseline(name, water_filling=True):
        def train(settings, seed, seconds):
            course = Course(bench.tuning_traces, FIVE)
            return Duac(sb3.train(name, settings, course, seed, seconds, water_filling))

        return functools.partial(bench.best_of, name, sb3.TRIALS[name], train, bench.seconds)

    methods = {
        "Even": lambda _: Even(),
        "Adaptive": lambda _: Adaptive(),
        "Priority rule": lambda _: PriorityRule(),
        "Tuned rule": lambda _: tuned,
        "Tuned rule, no water-filling": lambda _: fair,
        "Untrained actor": lambda _: UNTRAINED,
        "Untrained actor, water-filling": lambda _: UNTRAINED_FILLING,
        "DUAC": duac(bench.seconds),
        "DUAC, half the time": duac(bench.seconds / 2),
        "DUAC unrestrained, a quarter of the time": duac(bench.seconds / 4, Unrestrained),
        "D4PG": rival(D4pg, bench.seconds),
        "RMIX": rival(Rmix, bench.seconds),
        # Neither maximises windows met, so training on can make them worse.
        "D4PG, a tenth of the time": rival(D4pg, bench.seconds / 10),
        "RMIX, a tenth of the time": rival(Rmix, bench.seconds / 10),
        "PPO": stable_baseline("PPO"),
        # It takes the settings that the row above tuned.
        "PPO, no water-filling": stable_baseline("PPO", water_filling=False),
        "TQC": stable_baseline("TQC"),
        bench.shipped_name: lambda _: shipped,
        f"{bench.shipped_name}, round robin": lambda _: Pinned(shipped, Scheduler.ROUND_ROBIN),
    }

    def measure(make, seed):
        slicer, trial = make(seed), bench.test(FIVE, seed)
        capacity, outcome = sla_capacity(trial, lambda: slicer), trial.run(slicer)
        return {
            "capacity": capacity,
            "weak_ue_kbps": trial.at_load(max(capacity, 0.01)).run(slicer).weak_ue_kbps,
            "attained": outcome.attained.tolist(),
            "exceeded": outcome.exceeded.tolist(),
        }

    runs = {n: bench.per_seed(n, functools.partial(measure, make)) for n, make in methods.items()}
    found = {n: {k: np.array([r[k] for r in rs]) for k in rs[0]} for n, rs in runs.items()}
    bound = np.array(bench.per_seed("planner", lambda s: planned_capacity(bench.test(FIVE, s))))

    def row(name, capacity):
        over_rule = 100 * (capacity / np.maximum(found["Tuned rule"]["capacity"], 0.01) - 1)
        lead = found["DUAC"]["capacity"] - capacity
        return (
            name,
            f"{estimate(capacity):.3f}",
            f"{estimate(over_rule):+.1f}",
            f"{estimate(lead):+.3f}",
        )

    rows = [
        (*row(n, f["capacity"]), f"{estimate(f['weak_ue_kbps']):.0f}") for n, f in found.items()
    ]
    header = "Method", "SLA capacity", "% over tuned rule", "DUAC's lead", "Weak UE, kbit/s"
    held = [
        (name, what, *(f"{estimate(100 * column):.1f}" for column in found[name][key].T))
        for name in ("Tuned rule", "PPO", "DUAC", bench.shipped_name)
        for what, key in (("windows met", "attained"), ("P(Z > η)", "exceeded"))
    ]
    targets = (f"σ = {100 * spec.slas[0].probability:g}%" for spec in FIVE.slices)
    return (
        "## SLA capacity on five-slices\n\n"
        + markdown_table(header, [*rows, (*row("Planner (bound)", bound), "")])
        + f"\nTuned rule: {describe(tuned)}. Without water-filling: {describe(fair)}.\n"
        + f"\n## SLAs at load {FIVE.load}, in percent\n\n"
        + markdown_table(("Method", "Measure", *targets), held)
    )


def bursty_table(bench):
    def test(load, seed):
        # A few cells have most of the shortfall, so it takes many to measure it.
        return replace(bench.test(BURSTY.at_load(load), seed), cells=4 * bench.cells)

    rows = []
    for load in BURSTY_LOADS:
        trial = bench.tuning(BURSTY.at_load(load))
        rule = bench.rule(f"bursty-{load}", bench.tune_for_shortfall, trial)
        methods = {
            "Tuned rule": lambda _, rule=rule: rule,
            "Untrained actor, water-filling": lambda _: UNTRAINED_FILLING,
            "DUAC": lambda seed: bench.trained(BURSTY.name, Learner, seed, bench.seconds / 4),
            bench.shipped_name: lambda _: Duac(bench.shipped),
        }

        def shortfall(make, seed, load=load):
            return test(load, seed).run(make(seed)).shortfall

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
    def trial(seed, traces):
        scenario = random_scenario(np.random.default_rng([seed, 0, 1]))
        return Trial(scenario, traces, seed, max(1, bench.cells // 10), 2 * bench.ticks)

    def tune():
        trials = [trial(TUNING_SEED + i, bench.tuning_traces) for i in range(bench.scenarios // 5)]
        shorter = [replace(t, ticks=t.ticks // 4) for t in trials]
        return best_uniform_rule(lambda rule: -sum(t.run(rule).shortfall for t in shorter))

    def outcomes(make):
        runs = (trial(seed, bench.test_traces).run(make()) for seed in range(bench.scenarios))
        return [(run.shortfall, run.guard_share) for run in runs]

    tuned = bench.rule("random", tune)
    methods = {
        f"{bench.shipped_name}, guarded": lambda: Guarded(bench.shipped),
        "Untrained actor": lambda: UNTRAINED,
        "Untrained actor, water-filling": lambda: UNTRAINED_FILLING,
        "Priority rule": PriorityRule,
        "Tuned rule": lambda: tuned,
    }
    found = {n: np.array(bench.kept(f"random-{n}", outcomes, m)).T for n, m in methods.items()}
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
    def change(scenario, seed):
        trial = replace(bench.test(scenario, seed), cells=bench.cells // 4, ticks=2 * bench.ticks)
        on, off = (trial.run(Duac(bench.shipped), signals).attained for signals in ("olas", "off"))
        return (on - off).tolist()

    rows = []
    for scenario in (FIVE, BURSTY.at_load(1.0), BURSTY):
        name = f"signals-{scenario.name}-{scenario.load}-{bench.shipped_name}"
        changes = np.array(bench.per_seed(name, functools.partial(change, scenario)))
        each = ", ".join(f"{estimate(column):+.3f}" for column in changes.T)
        rows.append((scenario.name, scenario.load, each, f"{changes.min():+.3f}"))
    header = "Scenario", "Load", "Each SLA", "Worst in any seed"
    return "## Attainment with OLAS, less that with no signal\n\n" + markdown_table(header, rows)


TABLES = {
    "capacity": capacity_table,
    "bursty": bursty_table,
    "random": random_table,
    "signals": signals_table,
}


def make_table(traces, settings, name):
    Trainer(Course(traces.traces), seed=0).episode(0)  # compiles kernels, on no learner's time
    return TABLES[name](Benchmark(traces, *settings))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--traces", type=Path, help="without it, traffic is synthetic")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks/slicing"))
    parser.add_argument("--seconds", type=float, help="CPU time per training run (180; quick: 1)")
    parser.add_argument("--only", choices=TABLES, nargs="+", default=list(TABLES))
    parser.add_argument("--quick", action="store_true", help="check that it runs; not a result")
    args = parser.parse_args()
    seconds = args.seconds or (1 if args.quick else 180)
    try:
        traces = read_traces(args.traces, seed=0)
        print(f"# Slicing on {traces.source} traces, {seconds:g} s of CPU per training run\n")
        make = functools.partial(make_table, traces, (args.out, seconds, args.quick))
        # The capacity table takes most of the time, so the others are made beside it.
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            for table in pool.map(make, args.only):
                print(table, flush=True)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
