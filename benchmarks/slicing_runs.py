"""The slicing benchmark's training and tuning runs, and where their results are kept."""

import functools
import hashlib
import sys
import time

import numpy as np

from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.lab.results import of_this_version, remembered
from tandem_ric.lab.slicing.evaluation import Trial, sla_capacity
from tandem_ric.lab.slicing.networks import Actor
from tandem_ric.lab.slicing.scenarios import halves_by_file
from tandem_ric.lab.slicing.training import Course, Trainer
from tandem_ric.lab.slicing.tuning import best_uniform_rule, with_best_margins
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import load_scenario

FIVE, BURSTY = load_scenario("five-slices"), load_scenario("bursty")
TUNING_SEED = 1000
MOST_TUNING_SECONDS = 45  # for each trial, which keeps the whole benchmark under 90 minutes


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


class Benchmark:
    def __init__(self, traces, out, seconds, quick):
        self.tuning_traces, self.test_traces = halves_by_file(traces.traces)
        self.seconds, self.seeds = seconds, range(2 if quick else 3)
        self.cells, self.ticks, self.scenarios = (4, 300, 5) if quick else (40, 1000, 50)
        self.shipped = Model.from_bytes(shipped_model())
        # Results made from other inputs must not be taken up.
        source = "".join(f"{t.name}{t.kbps.sum()}" for t in traces.traces)
        self._folder = of_this_version(out) / digest(f"{source}{seconds}{quick}".encode())
        self.shipped_name = f"shipped-{digest(shipped_model())}"
        self.trained = functools.cache(self._trained)

    def kept(self, name, compute, *arguments):
        def announced():
            print(f"{time.strftime('%X')} {name}", file=sys.stderr, flush=True)
            return compute(*arguments)

        return remembered(self._folder / f"{name}.json", announced)

    def per_seed(self, name, compute):
        return [self.kept(f"{name}-{seed}", compute, seed) for seed in self.seeds]

    def test(self, scenario, seed):
        return Trial(scenario, self.test_traces, seed, self.cells, self.ticks)

    def tuning(self, scenario):
        return Trial(scenario, self.tuning_traces, TUNING_SEED, self.cells, self.ticks)

    def _trained(self, scenario_name, make_learner, seed, seconds):
        course = Course(self.tuning_traces, load_scenario(scenario_name))
        trainer = Trainer(course, seed, make_learner=make_learner)
        start = time.process_time()
        while (spent := time.process_time() - start) < seconds:
            trainer.episode(progress=spent / seconds)
        return Duac(trainer.learner.policy.export())

    def rule(self, name, tune, *arguments):
        def as_json():
            rule = tune(*arguments)
            return np.round(rule.margin, 2).tolist(), int(rule.scheduler)

        margin, scheduler = self.kept(f"rule-{name}", as_json)
        return PriorityRule(np.array(margin), Scheduler(scheduler))

    def tune_for_capacity(self, schedulers):
        """Tune twice, each time at the load at which the best rule so far just holds."""
        trial = self.tuning(FIVE)

        def slack_at_capacity_of(rule):
            loaded = trial.at_load(max(sla_capacity(trial, lambda: rule), 0.1))
            return lambda other: loaded.run(other).slack

        first = max((PriorityRule(0.05, s) for s in schedulers), key=lambda r: trial.run(r).slack)
        rule = best_uniform_rule(slack_at_capacity_of(first), schedulers)
        return with_best_margins(rule, slack_at_capacity_of(rule), len(FIVE.slices))

    def tune_for_shortfall(self, trial):
        def score(rule):
            return -trial.run(rule).shortfall

        return with_best_margins(best_uniform_rule(score), score, len(trial.scenario.slices))

    def best_of(self, name, trials, train, seconds, seed):
        """Train with whichever settings reach the highest capacity on the tuning traces."""

        def capacity(settings):
            slicer = train(settings, TUNING_SEED, min(self.seconds, MOST_TUNING_SECONDS))
            return sla_capacity(self.tuning(FIVE), lambda: slicer)

        scores = [self.kept(f"tuning-{name}-{i}", capacity, t) for i, t in enumerate(trials)]
        return train(trials[np.argmax(scores)], seed, seconds)


def digest(data):
    return hashlib.sha256(data).hexdigest()[:8]
