from collections import deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.cells import LocalCells, node_info, scope
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.messages import Signal
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.topology import Direction
from tandem_ric.lab.compare.runs import Comparison
from tandem_ric.lab.experiment import Candidate, Experiment
from tandem_ric.lab.slicing.training.rollout import with_antithetic_pairs
from tandem_ric.models import shipped_model
from tandem_ric.scenario.mobility import Mobility
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import synthetic_traces

MODEL = Model.from_bytes(shipped_model())
TRACES = synthetic_traces(0).traces
MOBILITY = load_scenario("mobility")


def with_times(scenario, **times_s):
    slices = [spec.model_copy(update=times_s) for spec in scenario.slices]
    return scenario.model_copy(update={"slices": slices})


RESTLESS = with_times(MOBILITY, attached_s=1.0, detached_s=2.0, dwell_s=0.5)


def test_users_arrive_leave_and_hand_over_at_the_rates_that_their_times_give():
    scenario = with_times(MOBILITY, attached_s=30.0, detached_s=10.0, dwell_s=20.0)
    mobility, attached = Mobility(scenario, Membership(np.full((3, 4), 10)), seed=0), []

    for tick in range(4000):
        mobility.advance(tick)
        attached.append(len(mobility.placement.ue_id))

    assert np.mean(attached) == pytest.approx(90, rel=0.05)
    assert mobility.events == pytest.approx((1200, 1200, 1800), rel=0.1)


def test_a_ue_keeps_its_id_until_it_leaves_and_no_id_is_used_again():
    mobility = Mobility(RESTLESS, Membership(np.full((3, 4), 2)), seed=0)
    earlier, gone = {}, set()

    for tick in range(300):
        mobility.advance(tick)
        now = dict(zip(mobility.placement.user, mobility.placement.ue_id, strict=True))
        gone |= {ue_id for user, ue_id in earlier.items() if user not in now}
        assert all(earlier.get(user, ue_id) == ue_id for user, ue_id in now.items())
        assert gone.isdisjoint(now.values())
        earlier = now

    assert len(gone) == mobility.events.departures > 100


@settings(max_examples=12)
@given(
    st.integers(0, 1000),
    st.sampled_from(sorted(SLICERS)),
    st.sampled_from(["full", "ocudu"]),
    st.integers(0, 3),
)
def test_bits_are_conserved_and_no_control_is_refused_however_late(seed, slicer, profile, late):
    experiment = Experiment(RESTLESS.with_profile(profile), TRACES, seed, 200)
    simulation = experiment.start(Candidate(lambda: SLICERS[slicer](MODEL), LEARNERS["olas"]))
    cells, on_the_way = simulation.world.cells, deque()
    apply, offered_kbit, served_kbit = cells.apply, 0, 0

    def apply_late(control):  # it raises if the control is refused
        on_the_way.append(control)
        if len(on_the_way) > late:
            apply(on_the_way.popleft())

    cells.apply = apply_late
    for _ in range(200):
        simulation.tick()
        indication = simulation.controller.latest.usage.indication
        served_kbit += 0.1 * indication.served_kbps.sum(axis=1)
        if profile == "full":
            offered_kbit += 0.1 * indication.demand.offered_kbps.sum(axis=1)
            assert (indication.used_prbs.sum(axis=2) <= cells.node.prbs + 1e-6).all()

    totals = cells.queues.totals
    accounted_kbit = served_kbit + totals.dropped_kbit + indication.buffer_kbit.sum(axis=1)
    np.testing.assert_allclose(accounted_kbit, offered_kbit if profile == "full" else totals[0])
    assert summarise(simulation.controller).plugin_fault is None


def test_a_handover_keeps_the_queue_and_a_departure_drops_it():
    cells = LocalCells(node_info(cells=(1, 2), slices=1))
    cells.run(20)
    queued_kbit, dropped_kbit = cells.last.buffer_kbit, cells.model.queues.totals.dropped_kbit

    cells.model.regroup(np.array([[1], [3]]), np.array([9, 2, 3, 4]))

    np.testing.assert_array_equal(cells.model.queues.kbit, queued_kbit * [0, 1, 1, 1])
    lost_kbit = cells.model.queues.totals.dropped_kbit - dropped_kbit
    np.testing.assert_allclose(lost_kbit, queued_kbit[:, 0])


def test_a_ue_follows_its_new_cells_signal_and_scores_neither_for_that_round():
    cells = LocalCells(node_info(cells=(1, 2), slices=1), wanted_kbps=1000.0, application="video")
    cells.model.post(Signal(0, np.array([[0, 0], [4, 4]]), valid_rounds=9))
    cells.run(5)

    cells.model.regroup(np.array([[1], [3]]), np.array([1, 2, 3, 4]))
    cells.run(5)

    assert cells.last.demand.offered_kbps[0].tolist() == [1000, 250, 250, 250]
    assert cells.last.scores[0].cell.tolist() == [0, 1, 1]
    cells.run(10)
    assert cells.last.scores[0].cell.tolist() == [0, 1, 1, 1]


def test_a_guarantee_follows_its_ues_to_another_cell():
    cells = LocalCells(node_info(cells=(1, 2)))
    cells.controller.amend(
        [], [Sla(scope(1), Direction.DOWNLINK, Metric.THROUGHPUT, 30_000, 0.9, 1000)]
    )
    cells.run(50)

    # The first cell is left with no UE of the slice, and so owes it nothing.
    cells.model.regroup(np.array([[0, 2], [4, 2]]), np.array([3, 4, 1, 2, 5, 6, 7, 8]))
    cells.run(200)

    assert summarise(cells.controller).slices[0].attained > 0.95
    assert cells.last.served_kbps[0, 2:6].sum() >= 30_000


def test_no_ue_hands_over_between_the_runs_of_a_comparison():
    scenario = with_times(MOBILITY, attached_s=None, detached_s=None, dwell_s=0.5)
    world = Comparison(scenario, TRACES, range(2), 100, sweep=[3.0]).experiment().world()

    first, *_, last = (world.step().ue_count for _ in range(100))

    assert not np.array_equal(first, last)
    np.testing.assert_array_equal(*(count.reshape(4, 3, -1).sum(axis=1) for count in (first, last)))


def test_both_cells_of_an_antithetic_pair_keep_the_same_ues():
    scenario = with_antithetic_pairs(RESTLESS, 2, np.random.default_rng(0))
    world = Experiment(scenario, TRACES, 0, 50).world()

    counts = np.array([world.step().ue_count for _ in range(50)])

    np.testing.assert_array_equal(counts[:, ::2], counts[:, 1::2])
    assert not np.array_equal(counts[:, 0], counts[:, 2])
