from dataclasses import replace

import numpy as np
import pytest

from tandem_ric.core.control import warm_up
from tandem_ric.core.messages import Demand, Scores
from tandem_ric.core.signals.aggregation import RETAINED_ROUNDS, RoundAggregator
from tandem_ric.core.signals.inference import AllocationHistory, congestion_features, send_ratios
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.regions import plain_region
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace, signal_space
from tandem_ric.core.usage import Meter
from tandem_ric.errors import InputError

NODE = replace(warm_up.NODE, kbps_per_prb=np.full((2, 16), 100.0))  # 2,000 kbit/s; 2-tick rounds
REGION = plain_region(np.zeros((1, 6)), np.eye(6)[None], levels=3, as_printed=False)


def scores(number, *values):
    return Scores(number, np.zeros(len(values), dtype=np.int64), np.array(values, dtype=float))


def observe(aggregator, tick, *given, level=0, ue_kbps=100.0, ue_kbit=0.0, ues=4, has_demand=True):
    rates = np.full((2, ues), ue_kbps)
    indication = replace(
        warm_up.indication(tick),
        ue_count=np.array([[1, ues - 1]]),
        ue_id=np.arange(ues),
        cqi=np.full(ues, 7),
        served_kbps=rates,
        buffer_kbit=np.full((2, ues), ue_kbit),
        levels=np.full((1, 2), level),
        demand=Demand(rates, rates) if has_demand else None,
        scores=given,
    )
    return aggregator.observe(Meter(NODE).measure(indication))


def test_without_demand_a_score_is_learned_at_the_load_expected_before_its_signal():
    aggregator = RoundAggregator(NODE)
    *_, (busy,) = (
        observe(aggregator, t, ue_kbps=500.0, has_demand=False) for t in (0, 1)
    )  # load 1
    *_, (throttled,) = (
        observe(aggregator, t, level=2, ue_kbps=100.0, has_demand=False) for t in (2, 3)
    )

    np.testing.assert_allclose(busy.latest_load, 1)
    np.testing.assert_allclose(throttled.load, 1)  # not the 0.2 that the signal left
    np.testing.assert_allclose(throttled.latest_load, 1 + 0.3 * (0.2 - 1))


def test_report_has_the_rounds_score_load_and_backlog():
    aggregator = RoundAggregator(NODE)
    assert observe(aggregator, 0, ue_kbps=250.0) == []

    (report,) = observe(aggregator, 1, scores(0, 2, 5), ue_kbps=750.0, ue_kbit=25.0)

    assert (report.score, report.coverage) == ([3.5], [0.5])
    np.testing.assert_allclose(report.load, 1)  # 0.5, then 1.5
    np.testing.assert_allclose(report.backlog[0, :, 0], [0, 0.25])  # 100 of 400 kbit
    np.testing.assert_allclose(report.latest_load, 0.9 * 1.5 + 0.1 * 1 + 0.25)


def test_late_score_counts_for_the_signal_then_in_force_though_ues_have_left():
    aggregator = RoundAggregator(NODE)
    for tick in range(3):
        observe(aggregator, tick, level=2 if tick < 2 else 1)

    late, closing = observe(aggregator, 3, scores(0, 4), level=1, ues=2)

    assert (late.round, late.levels.tolist(), late.coverage) == (0, [[2, 2]], [0.25])
    assert closing.round == 1
    assert np.isnan(closing.score)


def test_score_of_a_round_with_two_signals_is_not_used():
    aggregator = RoundAggregator(NODE)
    observe(aggregator, 0, level=0)

    assert np.isnan(observe(aggregator, 1, scores(0, 4), level=1)[0].score)


def test_only_recent_rounds_are_remembered():
    aggregator, ticks = RoundAggregator(NODE), 2 * RETAINED_ROUNDS
    for tick in range(ticks):
        observe(aggregator, tick)

    assert [report.round for report in observe(aggregator, ticks, scores(0, 4), scores(1, 4))] == [
        1
    ]


@pytest.mark.parametrize(("ue_kbps", "is_cut"), [(100.0, True), (1000.0, False)])
def test_before_any_score_gash_rules_out_signals_only_in_a_calm_cell(ue_kbps, is_cut):
    aggregator = RoundAggregator(NODE)
    aggregator.set_region(REGION)
    observe(aggregator, 0, ue_kbps=ue_kbps)

    (report,) = observe(aggregator, 1, ue_kbps=ue_kbps)

    assert (np.diff(report.region.centre.reshape(2, 3)) < -0.5).all() == is_cut
    assert report.cut_precision.any() == is_cut


def test_refused_region_leaves_the_last_in_place():
    aggregator = RoundAggregator(NODE)
    aggregator.set_region(REGION)

    with pytest.raises(InputError, match="centre"):
        aggregator.set_region(replace(REGION, centre=np.full((1, 6), np.inf)))

    assert observe(aggregator, 1)[0].region is not None


@pytest.mark.parametrize("shape", [np.full((6, 6), 1e308), 1e3 * (1 - np.eye(6)) + np.eye(6)])
def test_region_that_is_no_ellipsoid_leaves_the_learner_working(shape):
    aggregator, learner = RoundAggregator(NODE), Olas(signal_space(NODE))
    for tick in range(1, 20, 2):
        aggregator.set_region(
            replace(REGION, centre=np.array([[1e308, -1e308] * 3]), shape=shape[None])
        )
        learner.learn(*observe(aggregator, tick, scores(tick // 2, tick % 3)))

    assert np.isfinite(learner.beliefs()).all()


def test_untried_levels_continue_the_trend_of_the_tried():
    pace = send_ratios(wanted=np.array([0, 8.0, 0, 0]), offered=np.array([0, 4.0, 0, 0]))

    np.testing.assert_allclose(pace, [1, 0.5, 0.25, 0.125])


def test_history_brackets_steps_at_a_load_and_level_it_never_saw_despite_an_absurd_score():
    space, rng = SignalSpace(cells=1, resources=1, levels=3), np.random.default_rng(0)
    history = AllocationHistory(space)

    def utility_of(load, level):
        congestion, held_back = congestion_features(load * 0.6**level, 0.6**level)
        return 4 - congestion - 0.2 * held_back

    for t in range(80):
        level, load = t % 2, np.full((1, 1), rng.uniform(0.5, 2))
        levels, offered = np.array([[level]]), load * 0.6**level
        score = 1e30 if t == 40 else utility_of(load.item(), level) + rng.normal(0, 0.02)
        history.learn_response(levels, np.ones(1, dtype=bool), np.array((load, offered)))
        report = RoundReport.plain(space, t, levels, np.array([score]))
        history.learn_score(replace(report, load=load), offered)

    _, low, high = history.ranges(np.full((1, 1), 3.0))

    steps = np.diff([utility_of(3.0, level) for level in range(3)])
    assert ((low < steps) & (steps < high) & (high - low < 0.2)).all()
