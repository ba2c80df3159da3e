import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tandem_ric.core.radio.traffic.sessions import Source
from tandem_ric.errors import InputError
from tandem_ric.scenario.sessions import RULES, cut
from tandem_ric.scenario.spec import Scenario, load_scenario
from tandem_ric.scenario.workload import Workload
from tandem_ric.scenario.world import describe_node
from tandem_ric.traces import Trace, synthetic_traces

TRACES = synthetic_traces(0).traces
DEFAULT = load_scenario("default")


def trace(kbps, application=None, step_ms=1000):
    rates = np.array([kbps, np.zeros(len(kbps))], float)
    return Trace("t", application, step_ms, rates, np.full(len(kbps), 9, np.uint8))


def scenario_of(application, ues=4, slice_keys=(), **keys):
    spec = {"name": "a", "sst": 1, "application": application, "ues": ues, "traffic": "closed-loop"}
    return Scenario.model_validate({"name": "n", "slices": [spec | dict(slice_keys)], **keys})


def wanted(scenario, traces, ticks, seed=0):
    """Return the downlink rates that are wanted (ticks, U), and the load in each tick."""
    node = describe_node(scenario)
    workload = Workload(scenario, node, traces, seed, ticks)
    inputs = [workload.step(tick) for tick in range(ticks)]
    kbps = np.array([each.wanted_kbps[0] for each in inputs])
    rates = np.array([node.kbps_per_prb[0, each.cqi] for each in inputs])
    return kbps, (kbps / rates).sum(axis=1) / node.prbs[0, 0]


def test_a_players_pauses_are_part_of_its_session_and_a_long_silence_is_not():
    kbps = [0] * 5 + [900] + [0] * 40 + [900] + [0] * 100 + [900] * 400

    start_ms, end_ms, rates = cut(trace(kbps), RULES[Source.PLAYER])

    assert (start_ms // 1000).tolist() == [5, 147, 280, 414]
    assert (end_ms // 1000).tolist() == [47, 280, 414, 547]
    assert (rates[0] == 4500).all()


@given(
    st.lists(st.sampled_from([0, 0, 1, 700, 3e5]), min_size=1), st.sampled_from([50, 250, 60_000])
)
def test_downloads_hold_all_of_the_logged_bytes_and_do_not_overlap(kbps, step_ms):
    start_ms, end_ms, rates = cut(trace(kbps, step_ms=step_ms), RULES[Source.DOWNLOAD])

    assert rates[0] @ (end_ms - start_ms) == pytest.approx(sum(kbps) * step_ms)
    assert (start_ms[1:] >= end_ms[:-1]).all()
    assert (end_ms - start_ms <= max(10_000, step_ms)).all()


@settings(max_examples=8)
@given(st.sampled_from([0.4, 1.0, 1.5, 4.0]), st.integers(0, 1000))
def test_load_scales_the_number_of_sessions_and_never_the_ladder(load, seed):
    kbps, loads = wanted(DEFAULT.at_load(load), TRACES, 3000, seed)

    assert loads.mean() == pytest.approx(load, abs=0.1)
    assert set(np.unique(kbps[:, :12])) <= {0, 4500}


def test_with_no_load_every_logged_session_is_played():
    kbps, _ = wanted(scenario_of("download"), [trace([800] * 20 + [0] * 20)], 400)

    np.testing.assert_allclose(kbps.mean(axis=0), 400)


def test_activity_is_the_share_of_sessions_that_are_played():
    scenario = scenario_of("download", slice_keys={"activity": 0.25})

    kbps, _ = wanted(scenario, [trace([800] * 100)], 10_000)

    np.testing.assert_allclose(kbps.mean(axis=0), 200, rtol=0.1)


def test_a_load_above_what_the_users_have_adds_users():
    kbps, loads = wanted(scenario_of("video", ues=2, load=3.0), [trace([1] * 900)], 3000)

    assert kbps.shape[1] == 24  # each of which wants 13% of the cell
    assert loads.mean() == pytest.approx(3, rel=0.02)


def test_a_load_that_would_take_too_many_users_is_refused():
    with pytest.raises(InputError, match="more sessions than 200000 UEs"):
        wanted(scenario_of("download", load=100.0), [trace([0.001] * 10)], 10)


def test_traces_with_no_traffic_give_no_sessions():
    kbps, _ = wanted(scenario_of("video", load=1.0), [trace([0] * 10)], 50)

    assert not kbps.any()


def test_a_swing_changes_how_many_sessions_begin():
    scenario = scenario_of("download", ues=60, load=1.0, load_swing=0.5, load_period_s=400)

    _, loads = wanted(scenario, [trace([1000] * 100)], 4000)

    assert loads.mean() == pytest.approx(1, rel=0.02)
    assert (loads[:500].mean(), loads[1750:2250].mean()) == pytest.approx((0.55, 1.5), abs=0.15)


def test_beside_sessions_replayed_rates_are_scaled_alike_both_ways():
    scenario = scenario_of("video", ues=12, load=1.5)
    replayed = scenario.slices[0].model_copy(update={"name": "b", "sst": 2, "traffic": "replay"})
    scenario = scenario.model_copy(update={"slices": [*scenario.slices, replayed]})

    scales = Workload(scenario, describe_node(scenario), TRACES, 0, 3000).scales

    assert scales.traffic[0] == scales.traffic[1] < 1
    assert wanted(scenario, TRACES, 3000)[1].mean() == pytest.approx(1.5, rel=0.05)


@pytest.mark.parametrize(
    ("application", "keys", "message"),
    [
        ("examples.my_application:gaming", {}, "closed-loop traffic is for video, download"),
        ("video", {"backlogged": True}, "only download can be backlogged"),
        ("mtc", {"activity": 0.5}, "activity needs closed-loop"),
        ("video", {"attached_s": 5}, "both attached_s and detached_s"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(application, keys, message):
    with pytest.raises(ValueError, match=message):
        scenario_of(application, slice_keys=keys)


def test_a_short_trace_is_repeated_to_fill_a_session():
    scenario = scenario_of("video", ues=1)
    workload = Workload(scenario, describe_node(scenario), [trace([900] * 4)], 0, 1000)

    ticks_left = [workload.step(tick).session_ticks[0] for tick in range(1000)]

    assert (np.diff(ticks_left) == -1).all()
