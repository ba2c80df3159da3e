import numpy as np
import pytest

from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.lab.signals.paper import ScenarioOne, run_bandit
from tandem_ric.lab.signals.traced import TracedScenario, Variant, fair_utility
from tandem_ric.lab.statistics import estimate_ratio
from tandem_ric.traces import Trace


def regret(name, scenario, rounds=100):
    learner = LEARNERS[name](scenario.space, np.random.default_rng(0))
    return scenario.regret(run_bandit(scenario, learner, rounds))[-1]


def test_ranges_halve_the_regret_and_scores_alone_halve_randoms():
    with_ranges, without, random = (
        regret(name, ScenarioOne(range(12))).mean() for name in ("olas", "olas-no-gash", "random")
    )

    assert 4 * with_ranges < 2 * without < random


def test_a_seed_has_one_result_whatever_else_is_in_the_batch():
    together = regret("olas", ScenarioOne([3, 4]), rounds=40)

    assert regret("olas", ScenarioOne([4]), rounds=40) == pytest.approx(together[1:])


def test_olas_gives_up_ranges_that_point_to_the_worst_levels():
    scenario = ScenarioOne(range(8), noise=0.1)
    scenario.midpoints = 1 - scenario.midpoints

    so_far = scenario.regret(run_bandit(scenario, LEARNERS["olas"](scenario.space, None), 150))

    assert (so_far[-1] - so_far[-50]).mean() < 0.05 * 50


def test_sixteen_resources_of_32_levels_need_no_enumeration():
    scenario = ScenarioOne([0], resources=16, levels=32, width=0.05)

    # A random signal would lose about 16 · 0.47 in each round.
    assert regret("olas", scenario, rounds=3) < 3


def test_fair_utility_is_the_papers():
    # 2 · 1^0.05 / 0.05 − 0.4 · 1
    assert fair_utility(np.ones(1), np.array([0.4]), np.array([2.0])) == pytest.approx([39.6])


def steady(rule=None):
    trace = Trace("steady", None, 1000, np.array([[3000.0], [100.0]]), np.ones(1, dtype=np.uint8))
    scenario = TracedScenario([trace], range(1), Variant("linear", users=2, rule=rule))
    scenario.report(0, np.array([[4, 0]]))
    return scenario.history[0][:, 0]


def test_scenario_two_takes_the_signal_off_each_demand():
    # Level 4 is q = 1: two users get 2 Mbit/s, worth 4 each, in 1.5 s. The uplink is cut to none.
    np.testing.assert_allclose(steady(), [16, 4, (1.5 + 10) / 2])


@pytest.mark.parametrize("rule", ["proportional", "water-filling"])
def test_scenario_three_grants_80_to_100_percent(rule):
    assert 0.8 * 4 < steady(rule)[1] < 0.99 * 4


def test_ratio_of_proportional_samples_has_no_margin():
    assert estimate_ratio([2, 4, 12], [1, 2, 6]) == pytest.approx((2, 0))
