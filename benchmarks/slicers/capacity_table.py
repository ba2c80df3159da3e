"""The slicing benchmark's table of SLA capacity on five-slices."""

import functools

import numpy as np

from slicers import sb3
from slicers.measures import UeRates, sla_capacity
from slicers.planner import planned_capacity
from slicers.runs import FIVE, UNTRAINED, UNTRAINED_FILLING, Pinned, describe
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.rules import Adaptive, Even, NoRic, PriorityRule
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.training.baselines import D4pg, DuacWithoutServicePenalty, Rmix
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.learner import Learner
from tandem_ric.lab.statistics import estimate

BASELINE_ACTOR_RATES = (1e-4, 1e-3)  # the paper's, and our DUAC's
FAIR_SCHEDULERS = (Scheduler.ROUND_ROBIN, Scheduler.PROPORTIONAL_FAIR)


def tuned_rules(bench):
    """Return the best rule, and the best that does not fill water."""
    return (
        bench.rule("five", bench.tune_for_capacity, list(Scheduler)),
        bench.rule("five-fair", bench.tune_for_capacity, FAIR_SCHEDULERS),
    )


def measured(bench, methods):
    """Return each method's measures, with a row for each seed. A method makes a seed's slicer."""

    def measure(make, seed):
        slicer, experiment = make(seed), bench.test(FIVE, seed)
        capacity, outcome = sla_capacity(experiment, slicer), evaluate_slicer(experiment, slicer)
        at_capacity = UeRates()
        evaluate_slicer(experiment.at_load(max(capacity, 0.01)), slicer, at_capacity)
        return {
            "capacity": capacity,
            "weak_ue_kbps": at_capacity.weak_ue_kbps(),
            "weak_by_slice": [at_capacity.weak_ue_kbps(s) for s in range(len(FIVE.slices))],
            "attained": outcome.attained.tolist(),
            "exceeded": outcome.exceeded.tolist(),
        }

    runs = {n: bench.per_seed(n, functools.partial(measure, make)) for n, make in methods.items()}
    return {n: {k: np.array([r[k] for r in rs]) for k in rs[0]} for n, rs in runs.items()}


def measure_own(bench):
    (tuned, fair), shipped = tuned_rules(bench), Duac(bench.shipped)

    def duac(seconds, learner=Learner):
        return lambda seed: bench.trained(FIVE.name, learner, seed, seconds)

    def baseline(learner, seconds):
        def train(actor_rate, seed, seconds):
            return bench.trained(FIVE.name, learner, seed, seconds, actor_learning_rate=actor_rate)

        return functools.partial(
            bench.best_of, learner.__name__, BASELINE_ACTOR_RATES, train, seconds
        )

    methods = {
        "No RIC": lambda _: NoRic(),
        "Even": lambda _: Even(),
        "Adaptive": lambda _: Adaptive(),
        "Priority rule": lambda _: PriorityRule(),
        "Tuned rule": lambda _: tuned,
        "Tuned rule, no water-filling": lambda _: fair,
        "Untrained actor": lambda _: UNTRAINED,
        "Untrained actor, water-filling": lambda _: UNTRAINED_FILLING,
        "DUAC": duac(bench.seconds),
        "DUAC, half the time": duac(bench.seconds / 2),
        "DUAC without penalties, a quarter of the time": duac(
            bench.seconds / 4, DuacWithoutServicePenalty
        ),
        "D4PG": baseline(D4pg, bench.seconds),
        "RMIX": baseline(Rmix, bench.seconds),
        # Neither maximises windows met, so training on can make them worse.
        "D4PG, a tenth of the time": baseline(D4pg, bench.seconds / 10),
        "RMIX, a tenth of the time": baseline(Rmix, bench.seconds / 10),
        bench.shipped_name: lambda _: shipped,
        f"{bench.shipped_name}, round robin": lambda _: Pinned(shipped, Scheduler.ROUND_ROBIN),
    }
    return measured(bench, methods)


def measure_libraries(bench):
    def stable_baseline(name, water_filling=True):
        def train(settings, seed, seconds):
            config, traces = TrainingConfig(FIVE), bench.tuning_traces
            return Duac(sb3.train(name, settings, config, traces, seed, seconds, water_filling))

        return functools.partial(bench.best_of, name, sb3.GRIDS[name], train, bench.seconds)

    methods = {
        "PPO": stable_baseline("PPO"),
        # It takes the settings that the row above tuned.
        "PPO, no water-filling": stable_baseline("PPO", water_filling=False),
        "TQC": stable_baseline("TQC"),
    }
    return measured(bench, methods)


def capacity_table(bench):
    found, (tuned, fair) = measure_own(bench) | measure_libraries(bench), tuned_rules(bench)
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
    weak = [
        (name, *(f"{mean:.0f}" for mean in found[name]["weak_by_slice"].mean(axis=0)))
        for name in ("Priority rule", "Tuned rule", "DUAC", bench.shipped_name)
    ]
    targets = [f"σ = {100 * spec.slas[0].probability:g}%" for spec in FIVE.slices]
    return (
        "## SLA capacity on five-slices\n\n"
        + markdown_table(header, [*rows, (*row("Planner (bound)", bound), "")])
        + f"\nTuned rule: {describe(tuned)}. Without water-filling: {describe(fair)}.\n"
        + "\n## Each slice's weak UE at capacity, in kbit/s\n\n"
        + markdown_table(("Method", *targets), weak)
        + f"\n## SLAs at load {FIVE.load}, in percent\n\n"
        + markdown_table(("Method", "Measure", *targets), held)
    )
