"""The slicing benchmark's training and tuning runs, and where their results are kept."""

import functools
import hashlib
import sys
import time

import numpy as np

from slicers.measures import sla_capacity, sla_slack
from slicers.tuning import best_uniform_rule, with_best_margins
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.results import cached_json, versioned_folder
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.networks import Actor
from tandem_ric.lab.slicing.scenarios import halves_by_file, with_cells
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.trainer import Trainer
from tandem_ric.models import shipped_model
from tandem_ric.scenario.spec import load_scenario

FIVE, BURSTY = load_scenario("five-slices"), load_scenario("bursty")
TUNING_SEED = 1000  # chosen apart from the test seeds, which count from 0
MOST_TUNING_SECONDS = 45  # for each setting, which keeps the whole benchmark under 90 minutes


class Pinned:
    """A slicer whose scheduler is fixed, as by an allocation policy."""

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
    """The traces, sizes and CPU budget that all tables share, and their cache of results."""

    def __init__(self, traces, out, seconds, quick):
        self.tuning_traces, self.test_traces = halves_by_file(traces.traces)
        self.seconds, self.seeds = seconds, range(2 if quick else 3)
        self.cells, self.ticks, self.scenarios = (4, 300, 5) if quick else (40, 1000, 50)
        self._settings_tried = 1 if quick else None  # of each grid; None for all
        self.shipped = Model.from_bytes(shipped_model())
        # Results made from other inputs must not be taken up.
        source = "".join(f"{t.name}{t.kbps.sum()}" for t in traces.traces)
        self._folder = versioned_folder(out) / digest(f"{source}{seconds}{quick}".encode())
        self.shipped_name = f"shipped-{digest(shipped_model())}"
        self.trained = functools.cache(self._trained)

    def cached(self, name, compute, *arguments):
        def announced():
            print(f"{time.strftime('%X')} {name}", file=sys.stderr, flush=True)
            return compute(*arguments)

        return cached_json(self._folder / f"{name}.json", announced)

    def per_seed(self, name, compute):
        return [self.cached(f"{name}-{seed}", compute, seed) for seed in self.seeds]

    def test(self, scenario, seed, cells=None, ticks=None):
        scenario = with_cells(scenario, cells or self.cells)
        return Experiment(scenario, self.test_traces, seed, ticks or self.ticks)

    def tuning(self, scenario):
        scenario = with_cells(scenario, self.cells)
        return Experiment(scenario, self.tuning_traces, TUNING_SEED, self.ticks)

    def _trained(self, scenario_name, algorithm, seed, seconds, **hyperparameters):
        config = TrainingConfig(load_scenario(scenario_name), **hyperparameters)
        trainer = Trainer(config, self.tuning_traces, seed, algorithm=algorithm)
        start = time.process_time()
        while (spent := time.process_time() - start) < seconds:
            trainer.train_episode(progress=spent / seconds)
        return Duac(trainer.learner.policy.export())

    def rule(self, name, tune, *arguments):
        def as_json():
            rule = tune(*arguments)
            return np.round(rule.margin, 2).tolist(), int(rule.scheduler)

        margin, scheduler = self.cached(f"rule-{name}", as_json)
        return PriorityRule(np.array(margin), Scheduler(scheduler))

    def tune_for_capacity(self, schedulers):
        """Tune twice, each time at the load at which the best rule so far just holds."""
        experiment = self.tuning(FIVE)

        def slack_at_capacity_of(rule):
            loaded = experiment.at_load(max(sla_capacity(experiment, rule), 0.1))
            return lambda other: sla_slack(loaded, other)

        first = max(
            (PriorityRule(0.05, s) for s in schedulers), key=lambda r: sla_slack(experiment, r)
        )
        rule = best_uniform_rule(slack_at_capacity_of(first), schedulers)
        return with_best_margins(rule, slack_at_capacity_of(rule), len(FIVE.slices))

    def tune_for_shortfall(self, experiment):
        def score(rule):
            return -evaluate_slicer(experiment, rule).shortfall

        return with_best_margins(best_uniform_rule(score), score, len(experiment.scenario.slices))

    def best_of(self, name, grid, train, seconds, seed):
        """Train with whichever settings reach the highest capacity on the tuning traces."""

        def capacity(settings):
            slicer = train(settings, TUNING_SEED, min(self.seconds, MOST_TUNING_SECONDS))
            return sla_capacity(self.tuning(FIVE), slicer)

        grid = grid[: self._settings_tried]
        scores = [self.cached(f"tuning-{name}-{i}", capacity, t) for i, t in enumerate(grid)]
        return train(grid[np.argmax(scores)], seed, seconds)


def digest(data):
    return hashlib.sha256(data).hexdigest()[:8]
