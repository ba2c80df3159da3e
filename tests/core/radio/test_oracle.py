import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from tandem_ric.core.radio.oracle import AVERAGING, Links, Scheduler, allocate, updated_average
from tandem_ric.core.radio.sharing import Membership


def shares(rule, budget, need, kbps_per_prb=400.0, average_kbps=0.0):
    """Divide one slice."""
    both_ways = np.ones((2, len(need)))
    members = Membership(np.array([[len(need)]]))
    links = Links(members, both_ways * kbps_per_prb, both_ways * average_kbps)
    budget = np.full((2, 1, 1), float(budget))
    return allocate(np.full((2, 1, 1), rule.value), budget, both_ways * need, links)[0]


def test_proportional_gives_everyone_the_same_part_of_their_need():
    np.testing.assert_allclose(shares(Scheduler.PROPORTIONAL, 10, [2, 6, 12]), [1, 3, 6])


def test_round_robin_passes_on_what_a_small_ue_leaves():
    # A third each is 4; the first needs 2, so the others get (12 - 2) / 2.
    np.testing.assert_allclose(shares(Scheduler.ROUND_ROBIN, 12, [2, 9, 30]), [2, 5, 5])


def test_water_filling_leaves_out_a_poor_channel_when_prbs_are_scarce():
    # Floors are 1 / rate = 2, 4 and 20 PRBs. A level of 8 spends 6 + 4 + 0.
    got = shares(Scheduler.WATER_FILLING, 10, [99, 99, 99], [500, 250, 50])

    np.testing.assert_allclose(got, [6, 4, 0])


def test_proportional_fair_favours_the_ue_that_has_had_less():
    # Floors are 99 * average / rate = 0 and 4.5 PRBs. A level of 7.25 spends 10.
    got = shares(Scheduler.PROPORTIONAL_FAIR, 10, [99, 99], 440, [0, 20])

    np.testing.assert_allclose(got, [7.25, 2.75])


def test_proportional_fair_serves_each_ue_at_its_peaks_when_fades_last_a_second():
    # Round robin gives each 5 PRBs at a mean of 400. Turns give 10 at 600, half the time.
    average_kbps, served_kbps = np.zeros(2), []
    for tick in range(1000):
        rates = np.roll([600.0, 200.0], tick // 10)
        served_kbps.append(
            rates * shares(Scheduler.PROPORTIONAL_FAIR, 10, [99, 99], rates, average_kbps)
        )
        average_kbps = updated_average(average_kbps, served_kbps[-1])

    np.testing.assert_allclose(np.mean(served_kbps[500:], axis=0), [3000, 3000])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rule", [Scheduler.WATER_FILLING, Scheduler.PROPORTIONAL_FAIR])
def test_rule_agrees_with_scipys_optimiser(rule, seed):
    rng = np.random.default_rng(seed)
    need, rate, average = rng.uniform([0.5, 30, 50], [20, 800, 1500], (6, 3)).T
    budget = need.sum() * rng.uniform(0.1, 0.9)
    base = 1000 if rule is Scheduler.WATER_FILLING else (1 - AVERAGING) / AVERAGING * average

    best = minimize(
        lambda prbs: -100 * np.log1p(rate * prbs / base).sum(),  # scaled to suit the solver
        x0=need * budget / need.sum(),
        bounds=[(0, most) for most in need],
        constraints={"type": "ineq", "fun": lambda prbs: budget - prbs.sum()},
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 500},
    )

    np.testing.assert_allclose(shares(rule, budget, need, rate, average), best.x, atol=1e-3)


@given(
    st.sampled_from(Scheduler),
    st.floats(0, 300),
    st.lists(
        st.tuples(st.just(0.0) | st.floats(1e-6, 1e4), st.floats(10, 900), st.floats(0, 1e5)),
        min_size=1,
        max_size=12,
    ),
)
def test_shares_stay_within_need_and_spend_exactly_what_can_be_used(rule, budget, ues):
    need, rate, average = np.array(ues).T

    got = shares(rule, budget, need, rate, average)

    assert (got >= 0).all()
    assert (got <= need).all()
    assert got.sum() == pytest.approx(min(budget, need.sum()), abs=1e-7)
