"""The experiments behind the paper's figures."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.lab.signals.paper import Environment, ScenarioOne, run_bandit
from tandem_ric.lab.signals.traced import TracedScenario, Variant
from tandem_ric.traces import Trace

# Labels, and the names that `LEARNERS` has.
OURS = {"OLAS as printed": "olas-paper", "OLAS, our version": "olas"}
BASELINES = {"Random": "random", "Fixed": "fixed", "UCB": "ucb"}


class Measure(IntEnum):
    """The rows of what `PaperRuns.traced` returns."""

    UTILITY = 0
    THROUGHPUT = 1
    LATENCY = 2


Panels = dict[str, tuple[Variant, Measure]]


def _network(decay: float) -> Panels:
    return {
        m.name.title(): (Variant(decay=decay), m) for m in (Measure.THROUGHPUT, Measure.LATENCY)
    }


def _utility(variants: dict[str, Variant]) -> Panels:
    return {title: (variant, Measure.UTILITY) for title, variant in variants.items()}


FIGURES: dict[int, tuple[str, Panels]] = {
    6: ("utility, Scenario II", _utility({"Linear": Variant("linear"), "α-fair": Variant()})),
    7: ("the network with η = 1, Scenario II", _network(1.0)),
    8: ("the network with η = 0.5, Scenario II", _network(0.5)),
    9: (
        "utility by number of users, Scenario II",
        _utility({f"{users} users": Variant(users=users) for users in (60, 180, 300)}),
    ),
    10: (
        "utility by allocation rule, Scenario III",
        _utility(
            {
                "Proportional": Variant(rule="proportional"),
                "Water-filling": Variant(rule="water-filling"),
            }
        ),
    ),
}


class PaperRuns:
    """Runs each experiment once, however many figures and claims ask for it."""

    def __init__(self, traces: Sequence[Trace], seeds: range, rounds: int) -> None:
        self._traces, self._seeds, self._rounds = traces, seeds, rounds
        self._kept_regret, self.traced = cache(self._regret), cache(self._traced)

    def regret(
        self, learner: str, resources: int = 2, levels: int = 5, width: float | None = 0.3
    ) -> Floats:
        """Return the regret so far in Scenario I, shape (rounds, seeds). GASH needs a `width`."""
        return self._kept_regret(learner, resources, levels, width)

    def _run(self, environment: Environment, learner: str, rounds: int, gash: bool) -> Ints:
        made = LEARNERS[learner](environment.space, np.random.default_rng(self._seeds.start))
        return run_bandit(environment, made, rounds, with_gash=gash)

    def _regret(self, learner: str, resources: int, levels: int, width: float | None) -> Floats:
        scenario = ScenarioOne(self._seeds, resources, levels, width=width or 0)
        return scenario.regret(self._run(scenario, learner, self._rounds, width is not None))

    def _traced(self, learner: str, variant: Variant) -> Floats:
        """Return utility, throughput and latency, shape (3, rounds, seeds)."""
        scenario = TracedScenario(self._traces, self._seeds, variant)
        # The paper runs 500 rounds, but Scenario III for 300.
        self._run(scenario, learner, self._rounds * 3 // 5 if variant.rule else self._rounds, True)
        return np.stack(scenario.history, axis=1)
