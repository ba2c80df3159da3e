import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cells import LocalCells, decide, node_info, scope
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import Cause, RefusalError, Signal
from tandem_ric.core.radio.applications import APPLICATIONS
from tandem_ric.core.radio.cell import CONTROL_LIFETIME_TICKS, CellModel
from tandem_ric.core.radio.link import rate_table
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.sla.statements import Allocation, Metric, RateLimit, Sla
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.topology import Direction
from tandem_ric.models import shipped_model

MODEL = Model.from_bytes(shipped_model())


def random_statements(rng, slices):
    for sst in range(1, slices + 1):
        way = Direction(rng.integers(2))
        dedicated, low = sorted(rng.integers(100 // slices + 1, size=2).tolist())
        rule = Scheduler(rng.integers(4))
        yield Allocation(scope(sst), way, dedicated, low, int(rng.integers(low, 101)), rule)
        yield Sla(scope(sst), way, Metric(rng.integers(2)), rng.uniform(5, 9000), 0.9, 500)
        yield RateLimit(scope(sst), way, rng.uniform(0, 20_000), pooled=bool(rng.integers(2)))


@given(st.integers(0, 2**32), st.sampled_from(sorted(SLICERS.keys() - {"none"})))
def test_grants_fit_capacity_and_demand_and_bits_are_conserved(seed, slicer):
    rng = np.random.default_rng(seed)
    cells, slices = rng.integers(1, 5, size=2)
    node = node_info(cells=range(cells), slices=slices, prbs=rng.choice([2, 7, 100]))
    ue_count = rng.integers(0, 4, size=(cells, slices))
    applications = list(APPLICATIONS.values())[:slices]
    model = CellModel(node, ue_count, applications, buffer_kbit=rng.uniform(10, 2000))
    controller = Controller(node, SLICERS[slicer](MODEL))
    controller.amend([], [s for s in random_statements(rng, slices) if rng.random() < 0.5])
    limits, num_ues = controller.objectives, ue_count.sum()
    queued_kbit = np.zeros((2, num_ues))

    for tick in range(25):
        model.post(Signal(0, rng.integers(5, size=(cells, 2)), valid_rounds=1))
        wanted_kbps = rng.exponential(4000, (2, num_ues)) * (rng.random((2, num_ues)) < 0.6)
        indication = model.step(wanted_kbps, rng.integers(16, size=num_ues))
        control = decide(controller, indication)
        model.apply(control)

        arrived_kbit, served_kbit = (
            0.1 * indication.demand.offered_kbps,
            0.1 * indication.served_kbps,
        )
        np.testing.assert_allclose(
            queued_kbit + arrived_kbit,
            served_kbit + model.delivery.dropped_kbit + indication.buffer_kbit,
            atol=1e-6,
        )
        assert min(served_kbit.min(initial=0), model.delivery.dropped_kbit.min(initial=0)) >= 0
        assert (served_kbit <= queued_kbit + arrived_kbit + 1e-6).all()
        used_prbs = controller.latest.usage.links.members.total(
            indication.served_kbps / node.kbps_per_prb[:, indication.cqi]
        )
        np.testing.assert_allclose(used_prbs, indication.used_prbs, atol=1e-5)
        assert (indication.used_prbs.sum(axis=2) <= node.prbs + 1e-6).all()
        assert (control.quota_prbs.sum(axis=2) <= node.prbs).all()
        assert (control.quota_prbs >= limits.min_prbs).all()
        assert tick == 0 or (indication.used_prbs <= limits.max_prbs + 1e-6).all()
        assert (np.isnan(indication.delay_ms) == (queued_kbit + arrived_kbit == 0)).all()
        assert all(((s.value >= 1) & (s.value <= 5)).all() for s in indication.scores)
        queued_kbit = indication.buffer_kbit


# Median Mbit/s per continuously granted PRB in the COMMAG logs.
@pytest.mark.parametrize(
    ("cqi", "measured_mbps"), [(7, 0.156), (9, 0.278), (11, 0.364), (13, 0.476), (15, 0.592)]
)
def test_lte_cell_is_within_a_quarter_of_measured_rates(cqi, measured_mbps):
    node = dataclasses.replace(node_info(prbs=15), rat="lte", kbps_per_prb=rate_table("lte"))
    cells = LocalCells(node)
    cells.cqi[:] = cqi

    mbps_per_prb = cells.settled()[0].sum() / 1000 / 15

    assert mbps_per_prb == pytest.approx(measured_mbps, rel=0.25)


def test_fresh_data_is_served_from_prbs_that_another_slice_leaves_unused():
    cells = LocalCells()
    cells.wanted_kbps[:, :, 1] = 0
    cells.settled()
    cells.wanted_kbps[:, :, 0], cells.wanted_kbps[:, :, 1] = 0, 5000

    served_kbps = cells.run(1)  # under a control that gave the second slice one PRB

    assert served_kbps[0, 0, 1].sum() > 9000


def test_delay_is_resolved_within_a_tick():
    cells = LocalCells(wanted_kbps=100.0)

    cells.settled()

    # 4 ms on the air, and a tick's 10 kbit at nearly 40 Mbit/s.
    np.testing.assert_allclose(cells.last.delay_ms, 4.25, atol=0.01)


def test_a_full_queue_delays_by_about_its_length_over_the_rate():
    cells = LocalCells()

    cells.settled()

    np.testing.assert_allclose(cells.last.delay_ms, 1000 * 1480 / 10_000, rtol=0.35)


def test_a_signal_starts_with_the_next_round_and_expires():
    cells, levels = LocalCells(), []
    cells.run(3)

    cells.model.post(Signal(0, np.array([[3, 1]]), valid_rounds=2))
    for ticks in (7, 10, 10, 10):
        cells.run(ticks)
        levels.append(cells.last.levels[0].tolist())

    assert levels == [[0, 0], [3, 1], [3, 1], [0, 0]]


def test_without_fresh_controls_the_node_splits_evenly():
    cells = LocalCells()
    cells.controller.amend([], [Allocation(scope(1), Direction.DOWNLINK, max_percent=10)])
    cells.settled()

    used = [cells.step().used_prbs[0, 0, 0] for _ in range(CONTROL_LIFETIME_TICKS + 1)]

    assert used == pytest.approx([10] * CONTROL_LIFETIME_TICKS + [50])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"quota_prbs": np.full((2, 1, 2), 51)}, Cause.CONTROL_MESSAGE_INVALID),
        ({"ue_prbs": np.full((2, 4), 30.0)}, Cause.CONTROL_MESSAGE_INVALID),
        ({"ue_prbs": np.full((2, 4), np.nan)}, Cause.CONTROL_MESSAGE_INVALID),
        ({"ue_prbs": np.full((2, 4), -1.0)}, Cause.CONTROL_MESSAGE_INVALID),
        ({"scheduler": np.full((2, 1, 2), 4)}, Cause.CONTROL_MESSAGE_INVALID),
        ({"max_prbs": np.full((2, 1, 2), 5)}, Cause.CONTROL_MESSAGE_INVALID),
        ({"tick": 5}, Cause.CONTROL_TIMER_EXPIRED),
    ],
)
def test_a_control_that_cannot_be_carried_out_is_refused_with_a_cause(change, cause):
    cells = LocalCells()
    cells.settled()

    with pytest.raises(RefusalError) as refusal:
        cells.model.apply(dataclasses.replace(cells.controller.latest.control, **change))

    assert refusal.value.cause is cause


def test_a_control_for_a_ue_that_has_left_still_governs_the_others():
    cells = LocalCells()
    cells.controller.amend([], [Allocation(scope(1), Direction.DOWNLINK, min_percent=80)])
    cells.settled()

    cells.model.apply(
        dataclasses.replace(cells.controller.latest.control, ue_id=np.array([1, 2, 3, 9]))
    )

    np.testing.assert_allclose(cells.step().served_kbps[0], [16_000, 16_000, 4000, 4000])
