"""The C++ program, driven tick by tick. Cells have 15 PRBs each way."""

import subprocess
from contextlib import ExitStack, closing

import numpy as np
import pytest

from tandem_ns3.ran import Ran, Report, Setup, UeInputs
from tandem_ns3.rates import lone_ue_rates
from tandem_ric.core.messages import Control
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.errors import InputError

PRBS, TICK_S = 15, 0.1
# Above what the cell carries at CQI 7.
FLOOD_KBPS = 4000


@pytest.fixture
def start(ns3):
    with ExitStack() as stack:

        def network(slices, cqi=7, cells=1):
            """Return a network whose UEs are in these slices, and inputs with no traffic."""
            size = len(slices)
            cell, cqi, none = np.zeros(size, int), np.full(size, cqi), np.zeros((2, size))
            setup = Setup(100, 50_000, 0, 2, np.full((2, cells), PRBS), np.array(slices), cell, cqi)
            ran = stack.enter_context(closing(Ran(setup)))
            return ran, UeInputs(cell, cqi, none, none, none[0])

        yield network


def control(**per_slice):
    """Return a control for two slices, the same in both directions."""
    fields = {"quota_prbs": 0, "dedicated_prbs": 0, "max_prbs": PRBS, "scheduler": 0}
    fields |= {"max_slice_kbps": np.inf, "max_ue_kbps": np.inf, "protected_kbps": 0} | per_slice
    arrays = {name: np.broadcast_to(value, (2, 1, 2)) for name, value in fields.items()}
    return Control(tick=0, ue_id=None, ue_prbs=None, **arrays)


def flooding(ues, *which):
    udp_kbps = np.zeros_like(ues.udp_kbps)
    udp_kbps[:, list(which) or slice(None)] = FLOOD_KBPS
    return ues._replace(udp_kbps=udp_kbps)


def mean_report(ran, ues, control=None, ticks=6):
    """Return the mean of some ticks, after two in which queues fill."""
    reports = [ran.step(ues, control) for _ in range(2 + ticks)][2:]
    return Report._make(np.mean(field, axis=0) for field in zip(*reports, strict=True))


def test_each_ue_reports_the_cqi_that_it_is_given(start):
    ran, ues = start([0] * 16)

    report = ran.step(ues._replace(cqi=np.arange(16)))

    assert report.cqi.tolist() == [1, *range(1, 16)]


def test_an_idle_ue_has_no_delay_and_a_starved_one_a_growing_delay(start):
    ran, ues = start([0, 1])

    reports = [ran.step(flooding(ues, 1), control(max_prbs=[PRBS, 0])) for _ in range(3)]

    assert np.isnan(reports[-1].delay_ms[:, 0]).all()
    assert (reports[-1].served_kbit == 0).all()
    np.testing.assert_allclose(reports[2].delay_ms[:, 1] - reports[1].delay_ms[:, 1], 100)
    np.testing.assert_allclose(reports[2].dropped_kbit[:, 1], FLOOD_KBPS * TICK_S, rtol=0.05)


@pytest.mark.parametrize(
    ("given", "prbs"),
    [
        ({}, [3.75, 11.25]),  # one UE of four
        ({"quota_prbs": [9, 0]}, [9, 6]),
        ({"quota_prbs": [2, 0]}, [3.75, 11.25]),  # less than it gets anyway
        ({"max_prbs": [PRBS, 5]}, [10, 5]),
    ],
)
def test_ues_share_equally_within_their_slices_bounds(start, given, prbs):
    ran, ues = start([0, 1, 1, 1])

    report = mean_report(ran, flooding(ues), control(**given))

    np.testing.assert_allclose(report.used_prbs[:, 0], [prbs, prbs], atol=0.15)


@pytest.mark.parametrize(("dedicated_prbs", "lent_prbs"), [(0, PRBS), (4, PRBS - 4)])
def test_an_idle_slice_lends_all_but_its_dedicated_prbs(start, dedicated_prbs, lent_prbs):
    ran, ues = start([0, 1])
    given = control(quota_prbs=[6, 0], dedicated_prbs=[dedicated_prbs, 0])

    report = mean_report(ran, flooding(ues, 1), given)

    np.testing.assert_allclose(report.used_prbs[:, 0, 1], lent_prbs, atol=0.15)


def test_rate_limits_hold_a_slice_and_a_ue(start):
    ran, ues = start([0, 0, 1])
    limits = control(max_slice_kbps=[1000, np.inf], max_ue_kbps=[np.inf, 800])

    kbps = mean_report(ran, flooding(ues), limits, ticks=10).served_kbit / TICK_S

    # The limits count RLC's headers too.
    np.testing.assert_allclose(kbps, [[500, 500, 800]] * 2, rtol=0.07)


def test_shares_divide_a_quota(start):
    ran, ues = start([0, 0])
    ues = flooding(ues)._replace(share_prbs=np.array([[12, 3]] * 2))

    served = mean_report(ran, ues, control(quota_prbs=[PRBS, 0]), ticks=10).served_kbit

    np.testing.assert_allclose(served[:, 0] / served.sum(axis=1), 12 / PRBS, atol=0.03)


def test_schedulers_favour_the_channels_that_the_cell_model_says(start):
    good_share = {}
    for scheduler in Scheduler:
        ran, ues = start([0, 0], cqi=[4, 8])
        served = mean_report(ran, flooding(ues), control(scheduler=scheduler)).served_kbit[0]
        prbs = served / lone_ue_rates(PRBS, PRBS)[0, ues.cqi]
        good_share[scheduler.name] = prbs[1] / prbs.sum()

    # Rates per PRB are 97 and 239 kbit/s, so water-filling's floors differ by 6.1 of 15 PRBs.
    expected = {"ROUND_ROBIN": 0.5, "WATER_FILLING": 0.70, "PROPORTIONAL_FAIR": 0.5}
    assert good_share == pytest.approx(expected | {"PROPORTIONAL": 97 / (97 + 239)}, abs=0.04)


def test_bulk_tcp_fills_the_cell_at_the_declared_rate(start):
    ran, ues = start([0], cqi=12)
    ues = ues._replace(tcp_bytes=np.array([np.inf]))
    mean_report(ran, ues, ticks=8)  # slow start

    report = mean_report(ran, ues, ticks=10)

    rate_kbps = PRBS * lone_ue_rates(PRBS, PRBS)[0, 12]
    assert report.served_kbit[0, 0] / TICK_S == pytest.approx(rate_kbps, rel=0.03)
    assert 0 < report.served_kbit[1, 0] < 0.05 * report.served_kbit[0, 0]  # acknowledgements


def test_tcp_delivers_every_byte_across_a_handover_that_loses_packets(start):
    ran, ues = start([0], cells=2)
    size, written, reports = 500_000, 0, []

    for tick in range(40):
        inputs = ues._replace(cell=np.array([int(tick >= 7)]), tcp_bytes=np.array([size - written]))
        reports.append(ran.step(inputs))
        written += reports[-1].tcp_written_bytes[0]

    run = Report._make(map(np.array, zip(*reports, strict=True)))
    assert run.cell[:, 0].tolist() == [0] * 7 + [1] * 33
    assert run.used_prbs[8:, 0, 0].sum() == 0 < run.used_prbs[8:, 0, 1].sum()
    assert run.dropped_kbit[7:, 0].sum() > 0
    assert 0 < run.tcp_delivered_bytes[:7].sum() < size == run.tcp_delivered_bytes.sum()


def test_an_impossible_input_ends_the_program_with_its_name(start):
    ran, ues = start([0])

    with pytest.raises(InputError, match="ns-3 stopped: a UE's cell is out of range"):
        ran.step(ues._replace(cell=np.array([1])))


def test_a_short_setup_is_refused(ns3):
    done = subprocess.run([ns3], input="100 185000\n", capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (1, "the seed is missing\n")
