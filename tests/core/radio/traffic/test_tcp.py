import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cell_checks.cubic import RTT_MS, emulated
from cell_checks.kernel_tcp import Bottleneck
from support.closed_loop import Sessions
from tandem_ric.core.radio.traffic.tcp import ACK_SHARE

# Mbit/s and kB, and the goodput and queueing delay of Linux 7.3's CUBIC over 60 s, from
# `benchmarks/cell_model.py tcp`.
LINUX = [
    (2, 60, 1.9, 197.2),
    (2, 1000, 1.9, 2936.7),
    (8, 185, 7.7, 150.6),
    (25, 60, 24.1, 13.3),
    (50, 60, 46.5, 4.8),
    (50, 1000, 48.1, 128.9),
]


@pytest.mark.parametrize("tick_ms", [10, 100])
@pytest.mark.parametrize(("mbps", "buffer_kbytes", "goodput_mbps", "queueing_ms"), LINUX)
def test_a_download_does_as_linuxs_cubic(mbps, buffer_kbytes, goodput_mbps, queueing_ms, tick_ms):
    ours = emulated(Bottleneck(mbps, buffer_kbytes, RTT_MS), 60, np.inf, tick_ms)

    assert ours.goodput_mbps == pytest.approx(goodput_mbps, rel=0.1)
    assert ours.queueing_ms == pytest.approx(queueing_ms, rel=0.25)


def test_a_video_segment_comes_as_fast_as_over_linuxs_cubic():
    ours = emulated(Bottleneck(15, 3000, RTT_MS), 60, kbytes=2250)

    assert ours.goodput_mbps == pytest.approx(13.4, rel=0.1)


def test_a_transfer_begins_with_slow_start():
    cell = Sessions("download", prbs=10_000, kbps=1e7)

    first, second, third = (each.served_kbps[0, 0] for each in cell.run(0.3))

    assert first < 2500  # ten packets, for the round and a half after the request's
    assert 3 < third / second < 8  # it doubles in each of two and a half round trips


def test_acknowledgements_load_the_uplink():
    cell = Sessions("download", kbps=1e5)
    cell.run(5)

    (downlink,), (uplink,) = cell.served_kbps(10)

    assert uplink == pytest.approx(ACK_SHARE * downlink, rel=0.01)


@given(st.integers(0, 2**32))
def test_on_any_channel_grants_are_used_and_bits_are_conserved(seed):
    rng = np.random.default_rng(seed)
    prbs, buffer_kbit = rng.choice([1, 10, 273]), rng.choice([24, 1480, 30_000])
    cell = Sessions("download", "video", "call", prbs=prbs, buffer_kbit=buffer_kbit)
    queued_kbit = np.zeros((2, 3))

    for _ in range(60):
        cell.cqi = np.where(rng.random(3) < 0.3, rng.integers(16, size=3), cell.cqi)
        if rng.random() < 0.1:
            cell.start(rng.integers(4), rng.exponential(20_000))
        (tick,) = cell.run(0.1)

        offered_kbit, (served_kbit, dropped_kbit, _) = (
            0.1 * tick.demand.offered_kbps,
            cell.model.delivery,
        )
        assert min(offered_kbit.min(), served_kbit.min(), dropped_kbit.min()) >= 0
        np.testing.assert_allclose(
            queued_kbit + offered_kbit, served_kbit + dropped_kbit + tick.buffer_kbit, atol=1e-5
        )
        used_prbs = tick.served_kbps / cell.node.kbps_per_prb[:, tick.cqi]
        np.testing.assert_allclose(used_prbs, tick.used_prbs[:, 0], atol=1e-4)
        assert all(((s.value >= 1) & (s.value <= 5)).all() for s in tick.scores)
        queued_kbit = tick.buffer_kbit
