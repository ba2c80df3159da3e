import numpy as np
import pytest

from support.cells import REPLAYED_FILE
from tandem_ric.scenario.replay import Replay, TraceOffset
from tandem_ric.scenario.spec import CellSpec, load_scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace, synthetic_traces

TRACES = synthetic_traces(0).traces
REPLAYED = load_scenario(REPLAYED_FILE)


def steady(kbps, application=None):
    return Trace("steady", application, 1000, np.full((2, 5), float(kbps)), np.full(5, 9, np.uint8))


def wanted(world, ticks):
    """Return rates (ticks, 2, U) and the PRBs that they take."""
    indications = [world.step() for _ in range(ticks)]
    kbps = np.array([s.demand.wanted_kbps for s in indications])
    return kbps, kbps / np.array([world.node.kbps_per_prb[:, s.cqi] for s in indications])


def test_a_tick_averages_the_rows_that_it_spans_and_the_trace_loops():
    trace = Trace("t", None, 250, np.array([[100.0, 300], [0, 0]]), np.array([5, 9], np.uint8))
    replay = Replay([TraceOffset(trace, 0)], [TraceOffset(trace, 0)], tick_ms=100)

    assert [replay.kbps(tick)[0, 0] for tick in range(6)] == [100, 100, 200, 300, 300, 100]
    assert [replay.cqi(tick)[0] for tick in range(6)] == [5, 5, 5, 9, 9, 5]


@pytest.mark.parametrize("load", [0.4, 1.5])
def test_prbs_wanted_over_the_run_average_the_load_each_way(load):
    _, prbs = wanted(World(REPLAYED.at_load(load), TRACES, seed=3, ticks=700), 700)

    np.testing.assert_allclose(prbs.sum(axis=2).mean(axis=0), 100 * load)


def test_without_a_load_traffic_is_as_logged_and_small_slices_are_poisson():
    world = World(REPLAYED, [steady(700)], seed=0)

    kbps = wanted(world, 1000)[0].mean(axis=(0, 1))

    np.testing.assert_allclose(kbps[:18], 700)
    np.testing.assert_allclose([kbps[18:24].mean(), kbps[24:].mean()], [10, 30], rtol=0.05)


def test_each_slice_replays_its_own_applications_traces():
    traces = [steady(1, "video"), steady(2, "download"), steady(3, "urllc"), steady(4, "mtc")]
    world = World(REPLAYED, traces, seed=0)

    assert world.step().demand.wanted_kbps[0].tolist() == [1] * 12 + [2] * 6 + [3] * 6 + [4] * 6


def test_five_slices_guarantees_keep_the_papers_ratios_and_sum_to_the_load():
    world = World(load_scenario("five-slices"), [steady(0)], seed=0, ticks=100)

    ratios = np.array([0.76, 0.42, 0.30, 0.24, 0.58])
    capacity_kbps = 100 * world.node.kbps_per_prb[0, 9]
    expected = 0.85 * capacity_kbps * ratios / ratios.sum()
    np.testing.assert_allclose([sla.threshold for sla in world.slas], expected)


def test_cells_with_one_seed_see_the_same_traffic_and_others_do_not():
    cells = [CellSpec(count=2, seed=5), CellSpec(seed=6)]
    scenario = load_scenario("default").model_copy(update={"cells": cells}).at_load(0.3)

    first, twin, other = np.split(wanted(World(scenario, TRACES, 0, 50), 50)[0], 3, axis=2)

    assert np.array_equal(first, twin)
    assert not np.array_equal(first, other)
