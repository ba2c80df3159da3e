"""Each objective, changed alone over A1, moves the measured rates as promised.

The cell carries 40 Mbit/s each way. Two slices of two UEs each want 60, so each gets 20.
"""

import numpy as np
import pytest

from support.cells import node_info
from support.nodes import RemoteCells, connected
from support.policies import allocation, path, put, sla_target, tail_sla
from tandem_ric.interfaces.a1.types import ALLOCATION, SLA_TARGET, TAIL_SLA

both_ways = pytest.mark.parametrize(("way", "name"), [(0, "Dl"), (1, "Ul")])
DIRECTIONS = ("downlink", "uplink")


@pytest.fixture
def cells(xapp):
    with connected(xapp) as cells:
        yield cells


def slice_mbps(cells):
    """Return the first cell's rates, by direction and slice."""
    return cells.settled()[:, 0].sum(axis=2) / 1000


@both_ways
def test_a_guarantee_raises_the_slice_and_delete_lets_it_fall_back(xapp, cells, way, name):
    np.testing.assert_allclose(slice_mbps(cells), 20, atol=0.5)

    for mbps in (26, 34):
        put(xapp, SLA_TARGET, sla_target(**{f"gua{name}ThptPerSlice": 1000 * mbps}))
        rates = slice_mbps(cells)
        assert mbps <= rates[way, 0] < 40
        np.testing.assert_allclose(rates[1 - way], 20, atol=0.5)

    xapp.http.delete(path(SLA_TARGET))
    np.testing.assert_allclose(slice_mbps(cells), 20, atol=0.5)


@both_ways
@pytest.mark.parametrize("mbps", [0, 7])
def test_a_slice_limit_caps_it_and_frees_the_rest(xapp, cells, way, name, mbps):
    put(xapp, SLA_TARGET, sla_target(**{f"max{name}ThptPerSlice": 1000 * mbps}))

    rates = slice_mbps(cells)

    np.testing.assert_allclose(rates[[way, 1 - way]], [[mbps, 40 - mbps], [20, 20]], atol=0.5)
    assert rates[way, 0] == pytest.approx(mbps)


@both_ways
def test_a_ue_limit_caps_each_ue(xapp, cells, way, name):
    put(xapp, SLA_TARGET, sla_target(**{f"max{name}ThptPerUe": 3000}))

    np.testing.assert_allclose(cells.settled()[way, 0], [[3000] * 2, [17_000] * 2], rtol=1e-3)


def test_rates_are_summed_over_the_cells_of_all_nodes_and_split_by_demand(xapp):
    near, far = RemoteCells(node_info("near", (1, 2))), RemoteCells(node_info("far", (3,)))
    near.wanted_kbps[:, 1, 0] = 15_000
    far.wanted_kbps[:, 0, 0] = 15_000
    put(xapp, SLA_TARGET, sla_target(maxDlThptPerSlice=20_000, guaUlThptPerSlice=64_000))

    with connected(xapp, near), connected(xapp, far):
        for _ in range(12):
            kbps = np.hstack([node.run(10)[:, :, 0].sum(axis=2) for node in (near, far)])

    np.testing.assert_allclose(kbps[0], [10_000, 5000, 5000], rtol=0.01)
    assert (kbps[1] >= [32_000, 16_000, 16_000]).all()


def test_a_policy_for_one_cell_leaves_the_other_alone(xapp):
    put(xapp, SLA_TARGET, sla_target(cells=[2], maxDlThptPerSlice=1000))

    with connected(xapp, RemoteCells(node_info(cells=(1, 2)))) as cells:
        np.testing.assert_allclose(cells.settled()[0, :, 0].sum(axis=1), [20_000, 1000], rtol=0.03)


@pytest.mark.parametrize("way", [0, 1])
def test_a_tail_sla_on_rate(xapp, cells, way):
    put(xapp, TAIL_SLA, tail_sla(direction=DIRECTIONS[way], minRateKbps=33_000, probability=0.99))

    assert slice_mbps(cells)[way, 0] >= 33


@pytest.mark.parametrize("way", [0, 1])
def test_a_tail_sla_on_delay(xapp, cells, way):
    cells.wanted_kbps[:, :, 0] = 12_000  # more than round robin gives a UE
    cells.settled()
    assert cells.last.delay_ms[way, :2].min() > 50

    put(xapp, TAIL_SLA, tail_sla(direction=DIRECTIONS[way], maxDelayMs=20, windowMs=100))

    cells.settled()
    assert cells.last.delay_ms[way, :2].max() <= 20


@pytest.mark.parametrize(
    ("ratios", "contended_mbps", "idle_mbps", "alone_mbps"),
    [
        # The first slice's rate under contention; the second's when the first is idle; the
        # first's when the second is idle. A minimum is a floor, and unmet need shares the rest.
        ({"dedicatedPrbRatio": 70}, (28, 36), 12, 40),
        ({"minPrbRatio": 70}, (28, 36), 40, 40),
        ({"maxPrbRatio": 30}, (12, 12), 40, 12),
    ],
)
def test_prb_ratios_under_contention_and_when_idle(
    xapp, cells, ratios, contended_mbps, idle_mbps, alone_mbps
):
    put(xapp, ALLOCATION, allocation(**ratios))
    lowest, highest = contended_mbps
    assert all(lowest - 1e-6 <= mbps <= highest + 1e-6 for mbps in slice_mbps(cells)[:, 0])

    cells.wanted_kbps[:, :, 0] = 0
    np.testing.assert_allclose(slice_mbps(cells), [[0, idle_mbps]] * 2, atol=1e-6)

    cells.wanted_kbps[:, :, 0], cells.wanted_kbps[:, :, 1] = 30_000, 0
    np.testing.assert_allclose(slice_mbps(cells), [[alone_mbps, 0]] * 2, atol=1e-6)


@pytest.mark.parametrize(
    ("scheduler", "prbs"),
    [
        # 20 PRBs for two UEs at 600 and 120 kbit/s per PRB.
        ("round-robin", [10, 10]),
        ("proportional-fair", [10, 10]),
        ("water-filling", [40 / 3, 20 / 3]),  # floors of 1/0.6 and 1/0.12 PRBs
        ("proportional", [10 / 3, 50 / 3]),  # equal rates, since both want the same
    ],
)
def test_a_pinned_scheduler(xapp, cells, scheduler, prbs):
    cells.cqi[0, 0] = [15, 3]

    put(xapp, ALLOCATION, allocation(minPrbRatio=20, maxPrbRatio=20, scheduler=scheduler))

    np.testing.assert_allclose(cells.settled()[0, 0, 0] / [600, 120], prbs, rtol=0.01)
