"""The `ocudu` node profile, against what was measured on OCUDU 26.04's DU.

The DU had its dummy radio, a 10 MHz FDD cell at 15 kHz, and test UEs at CQI 15.
"""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from support.cells import node_info
from tandem_ric.core.controls import local_control
from tandem_ric.core.messages import RefusalError, Signal
from tandem_ric.core.radio.applications import APPLICATIONS
from tandem_ric.core.radio.carrier import Carrier
from tandem_ric.core.radio.ocudu import OcuduCellModel
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.radio.ratio_grants import grant_by_ratios, ratios_of
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.ratios import OCUDU_DELAY_MS, Ratios, prbs_of

CARRIER = Carrier(bandwidth_mhz=10, scs_khz=15, cqi_table="256qam")
BACKLOGGED = 1000
# The DU's downlink and uplink in Mbit/s, by the max ratio of a slice with all four UEs.
DU_BY_MAX = {
    100: (45.4, 46.6),
    75: (35.4, 36.8),
    50: (23.7, 24.7),
    25: (11.9, 12.2),
    10: (4.5, 4.4),
    5: (1.8, 1.5),
    1: (0, 0),
    0: (0, 0),
}
# Two slices of two UEs: each one's min and max, the Mbit/s offered to the first, and the DU's
# downlink for each. The second is backlogged.
DU_BY_PAIR = [
    ((0, 100), (0, 100), BACKLOGGED, (23.8, 21.6)),
    ((0, 25), (0, 100), BACKLOGGED, (11.8, 34.2)),
    ((0, 30), (0, 30), BACKLOGGED, (13.8, 13.8)),
    ((30, 100), (0, 100), BACKLOGGED, (23.9, 21.9)),
    ((70, 100), (0, 100), BACKLOGGED, (32.7, 13.1)),
    ((90, 100), (0, 100), BACKLOGGED, (40.8, 4.9)),
    ((100, 100), (0, 100), BACKLOGGED, (45.4, 0)),
    ((60, 100), (20, 100), BACKLOGGED, (27.3, 18.1)),
    ((90, 100), (60, 100), BACKLOGGED, (23.8, 21.8)),
    ((80, 100), (0, 100), 0, (0, 45.4)),
    ((0, 100), (0, 100), 5, (5.1, 40.4)),
    ((0, 15), (0, 100), 5, (5.3, 40.4)),
]
# Backlogged slices with no max: each one's UEs, its min, and the DU's downlink.
DU_BY_MINS = [
    ((1, 3), (0, 0), (21.6, 23.7)),
    ((1, 3), (70, 0), (32.7, 13.1)),
    ((1, 3), (0, 70), (12.5, 33.4)),
    ((1, 3), (90, 20), (34.6, 10.8)),
    ((1, 1, 1), (0, 0, 0), (15.1, 15.1, 15.2)),
    ((1, 1, 1), (50, 0, 0), (23.7, 11.9, 9.8)),
    ((1, 1, 1), (90, 60, 0), (23.7, 21.8, 0)),
]


class Du:
    """One cell on the DU's carrier, with each slice's offered Mbit/s spread over its UEs."""

    def __init__(self, ues, offered_mbps=BACKLOGGED, tick_ms=100):
        node = node_info(slices=len(ues), prbs=CARRIER.num_prbs)
        node = replace(node, kbps_per_prb=CARRIER.kbps_per_prb, tick_ms=tick_ms)
        self.node, self._members = OcuduCellModel.describe(node), Membership(np.array([ues]))
        applications = [APPLICATIONS["download"]] * len(ues)
        self.model = OcuduCellModel(self.node, np.array([ues]), applications, buffer_kbit=1480)
        self._kbps = np.tile(np.repeat(1000 * np.divide(offered_mbps, ues), ues), (2, 1))

    def control(self, *bounds):
        low, high = (prbs_of(np.array([p]), self.node.prbs) for p in zip(*bounds, strict=True))
        local = local_control(self.node, self.model.ue_id)
        return replace(local, tick=self.model.tick - 1, quota_prbs=low, max_prbs=high)

    def send(self, *bounds):
        self.model.apply(self.control(*bounds))

    def shares(self, ticks=1):
        """Return the last tick's rates in percent of the full cell's, shape (2, S)."""
        for _ in range(ticks):
            self.last = self.model.step(self._kbps.copy(), np.full(self._kbps.shape[1], 15))
        full_kbps = CARRIER.num_prbs * CARRIER.kbps_per_prb[:, 15:]
        return 100 * self._members.total(self.last.served_kbps)[:, 0] / full_kbps


@pytest.mark.parametrize(("maximum", "du_mbps"), DU_BY_MAX.items())
def test_a_max_ratio_gives_the_dus_share_in_both_directions(maximum, du_mbps):
    du = Du([4])
    du.send((0, maximum))

    assert du.shares(5)[:, 0] == pytest.approx(100 * np.divide(du_mbps, DU_BY_MAX[100]), abs=5)


@pytest.mark.parametrize("tick_ms", [10, 100])
@pytest.mark.parametrize(("first", "second", "offered_mbps", "du_mbps"), DU_BY_PAIR)
def test_two_slices_get_the_dus_shares(first, second, offered_mbps, du_mbps, tick_ms):
    du = Du([2, 2], [offered_mbps, BACKLOGGED], tick_ms)
    du.send(first, second)

    assert du.shares(20)[0] == pytest.approx(100 * np.divide(du_mbps, DU_BY_MAX[100][0]), abs=5)


@pytest.mark.parametrize(("ues", "minima", "du_mbps"), DU_BY_MINS)
def test_unequal_slices_and_mins_over_100_get_the_dus_shares(ues, minima, du_mbps):
    du = Du(ues)
    du.send(*((minimum, 100) for minimum in minima))

    assert du.shares(5)[0] == pytest.approx(100 * np.divide(du_mbps, DU_BY_MAX[100][0]), abs=5)


@pytest.mark.parametrize(("old", "new", "du_mbps"), [(100, 25, 19.2), (25, 100, 38.4)])
def test_a_100_ms_report_mixes_the_old_and_new_rates_as_the_dus_does(old, new, du_mbps):
    du = Du([4])
    du.send((0, old))
    du.shares(3)

    du.send((0, new))

    assert du.shares()[0, 0] == pytest.approx(100 * du_mbps / DU_BY_MAX[100][0], abs=5)


@pytest.mark.parametrize(("old", "new"), [(100, 25), (25, 100), (50, 0)])
def test_the_first_report_wholly_at_a_new_rate_is_as_late_as_the_dus(old, new):
    du = Du([4], tick_ms=10)
    du.send((0, old))
    du.shares(10)

    du.send((0, new))
    shares = np.array([du.shares()[0, 0] for _ in range(10)])

    assert shares[0] == pytest.approx(old)
    assert 25 <= 10 * (1 + np.isclose(shares, new).argmax()) <= 43


@given(st.integers(10, 1000), st.lists(st.sampled_from([0, 25, 50, 100]), min_size=1, max_size=8))
def test_at_any_tick_each_command_acts_after_the_same_time(tick_ms, maxima):
    du = Du([1], tick_ms=tick_ms)
    in_force = np.full(len(maxima) * tick_ms, 100)  # in each millisecond

    shares = []
    for tick, maximum in enumerate(maxima):
        du.send((0, maximum))
        in_force[tick * tick_ms + round(OCUDU_DELAY_MS) :] = maximum
        shares.append(du.shares()[0, 0])

    assert shares == pytest.approx(in_force.reshape(-1, tick_ms).mean(axis=1), abs=1e-6)


def test_a_slice_that_was_held_back_catches_up_within_the_tick():
    du = Du([1], offered_mbps=5)
    du.send((0, 0))
    du.shares(2)

    du.send((0, 100))
    du.shares()

    assert not du.last.buffer_kbit.any()


def test_slices_share_a_cell_equally_whatever_their_ues():
    du = Du([1, 3])

    assert du.shares(3) == pytest.approx(50)
    assert du.last.served_kbps[0] / du.last.served_kbps[0, 0] == pytest.approx([1, *[1 / 3] * 3])


def test_ratios_stay_until_they_are_replaced_and_an_old_control_is_taken():
    du = Du([4])
    old = du.control((0, 50))
    assert not du.model.has_control

    du.send((0, 25))
    assert du.shares(50) == pytest.approx(25)
    assert du.model.has_control

    du.model.apply(old)
    assert du.shares(2) == pytest.approx(50)


def test_a_min_above_its_max_is_accepted_and_changes_nothing_for_that_slice():
    du = Du([2, 2])
    du.send((0, 25), (0, 100))

    du.send((60, 50), (0, 50))

    assert du.shares(3)[0] == pytest.approx([25, 50])


def test_a_negative_value_is_refused():
    with pytest.raises(RefusalError, match="max_prbs is negative"):
        Du([4]).send((0, -10))


def test_a_cap_on_one_direction_binds_both():
    du = Du([4])
    control = du.control((0, 100))
    control.max_prbs[1] = 13

    du.model.apply(control)

    assert du.shares(3) == pytest.approx(25)


def test_all_but_the_ratios_is_ignored():
    plain, du = Du([2, 2], [0, BACKLOGGED]), Du([2, 2], [0, BACKLOGGED])
    plain.send((50, 100), (25, 100))
    control = du.control((50, 100), (25, 100))
    limit_kbps = np.full(du.node.shape, 100.0)
    extras = {
        "dedicated_prbs": control.quota_prbs,
        "scheduler": np.full(du.node.shape, Scheduler.PROPORTIONAL.value),
        "max_slice_kbps": limit_kbps,
        "max_ue_kbps": limit_kbps,
        "ue_prbs": np.tile([0.0, 0, 13, 0], (2, 1)),
    }

    du.model.apply(replace(control, **extras))
    du.model.post(Signal(0, np.full((1, 2), 4), valid_rounds=5))

    assert np.array_equal(du.shares(15), plain.shares(15))
    assert np.array_equal(du.last.served_kbps, plain.last.served_kbps)
    assert not du.last.levels.any()


def test_it_reports_only_what_the_du_measures():
    du = Du([4])
    du.shares(du.node.round_ticks)

    assert (du.last.demand, du.last.scores) == (None, ())
    assert np.isnan(du.last.used_prbs).all()
    assert np.isnan(du.last.delay_ms).tolist() == [[False] * 4, [True] * 4]
    assert (du.last.buffer_kbit > 0).all()


def test_a_tight_cap_slows_a_light_slice_and_a_backlogged_neighbour_hardly_does():
    def delay_ms(maximum, neighbour_mbps):
        du = Du([2, 2], [5, neighbour_mbps])
        du.send((0, maximum), (0, 100))
        du.shares(5)
        return du.last.delay_ms[0, 0]

    assert delay_ms(100, 0) <= delay_ms(100, BACKLOGGED) < delay_ms(100, 0) + 1
    assert delay_ms(15, BACKLOGGED) > delay_ms(100, BACKLOGGED) + 1


CAPACITIES = arrays(np.int64, (2, 2), elements=st.integers(1, 300))
RATIOS = arrays(np.int64, (2, 2, 3), elements=st.integers(0, 100)).map(
    lambda both: Ratios(*np.sort(both, axis=0))
)


def control_of(capacity, quota_prbs, max_prbs):
    node = replace(node_info(cells=(1, 2), slices=3), prbs=capacity)
    return replace(local_control(node, np.arange(0)), quota_prbs=quota_prbs, max_prbs=max_prbs)


@given(CAPACITIES, RATIOS)
def test_prbs_that_were_made_from_ratios_are_kept_exactly(capacity, ratios):
    prbs = [prbs_of(percent, capacity) for percent in ratios]

    found = ratios_of(control_of(capacity, *prbs), capacity)

    assert np.array_equal([prbs_of(percent, capacity) for percent in found], prbs)


@given(CAPACITIES, arrays(np.int64, (2, 2, 2, 3), elements=st.integers(0, 400) | st.just(2**62)))
def test_any_other_control_keeps_its_caps_and_within_them_its_quotas(capacity, prbs):
    quota, most = np.sort(prbs, axis=0)

    low, high = ratios_of(control_of(capacity, quota, most), capacity)

    assert ((low >= 0) & (low <= high) & (high <= 100)).all()
    assert (prbs_of(high, capacity) <= most).all()
    assert ((high == 100) | (prbs_of(high + 1, capacity) > most).any(axis=0)).all()
    assert ((low == high) | (prbs_of(low, capacity) >= quota).all(axis=0)).all()


@given(CAPACITIES, RATIOS, arrays(np.int64, (2, 3), elements=st.integers(0, 3)), st.data())
def test_grants_keep_to_the_bounds_and_waste_nothing(capacity, ratios, ue_count, data):
    members = Membership(ue_count)
    need = data.draw(arrays(np.float64, members.zeros.shape, elements=st.floats(0, 400)))

    granted, peak = grant_by_ratios(ratios, capacity, need, members)

    low, high = (prbs_of(percent, capacity) for percent in ratios)
    used, usable = members.total(granted), np.minimum(members.total(need), high)
    floors_fit = (low.sum(axis=2) <= capacity)[..., None]
    assert ((granted >= 0) & (granted <= need) & (granted <= peak + 1e-6)).all()
    assert (peak <= members.spread(high) + 1e-6).all()
    assert ((used <= usable + 1e-6) & (used >= floors_fit * np.minimum(low, usable) - 1e-6)).all()
    assert used.sum(axis=2) == pytest.approx(np.minimum(usable.sum(axis=2), capacity), abs=1e-6)
