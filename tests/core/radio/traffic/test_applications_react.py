import numpy as np
import pytest

from support.closed_loop import Sessions
from tandem_ric.core.messages import Signal
from tandem_ric.core.radio.traffic.tcp import PAYLOAD_SHARE
from tandem_ric.core.radio.traffic.video import BUFFER_S

TOP_LEVEL = Signal(0, np.array([[4, 4]]), valid_rounds=10_000)


def played_kbps(cell, seconds):
    before = cell.playback
    cell.run(seconds)
    return (cell.playback.played_kbit - before.played_kbit) / seconds


@pytest.mark.parametrize(("prbs", "rung_kbps"), [(100, 4500), (10, 3000), (4, 1100), (1, 300)])
def test_a_player_settles_on_the_highest_rung_that_fits_and_does_not_stall(prbs, rung_kbps):
    cell = Sessions("video", prbs=prbs)
    cell.run(100)
    stalled_s = cell.playback.stalled_s

    assert played_kbps(cell, 100) == pytest.approx(rung_kbps)
    assert cell.playback.stalled_s == stalled_s


def test_a_player_with_a_full_buffer_fetches_only_as_fast_as_it_plays():
    cell = Sessions("video")
    cell.run(100)

    assert cell.served_kbps(200)[0, 0] == pytest.approx(4500 / PAYLOAD_SHARE, rel=0.01)
    assert cell.scores() == pytest.approx(4.84, abs=0.01)


def test_a_player_rides_out_a_fade_on_its_buffer_then_stalls_and_recovers():
    cell = Sessions("video", prbs=15)
    cell.run(100)
    stalled_s, cell.cqi[:] = cell.playback.stalled_s, 1

    cell.run(BUFFER_S - 6)
    assert cell.playback.stalled_s == stalled_s
    cell.run(11)
    assert cell.playback.stalled_s > stalled_s + 3
    assert cell.scores() < 4.3

    cell.cqi[:] = 15
    cell.run(150)
    assert cell.scores() > 4.8


def test_the_signal_caps_a_players_rung_and_lowers_its_score():
    cell = Sessions("video")
    cell.model.post(TOP_LEVEL)
    cell.run(100)

    assert played_kbps(cell, 40) == pytest.approx(1100)
    assert cell.scores() == pytest.approx(3.99, abs=0.05)


def test_a_player_fetches_little_that_its_user_will_not_watch():
    cell = Sessions("video", seconds=60)

    fetched_kbit = PAYLOAD_SHARE * 100 * cell.served_kbps(100)[0, 0]

    assert cell.playback.played_kbit <= fetched_kbit <= cell.playback.played_kbit + 2 * 4 * 4500
    assert len(cell.scores()) == 0


def test_a_download_moves_its_logged_bytes_as_fast_as_the_link_allows():
    cell = Sessions("download", seconds=10, kbps=8000.0)

    first, rest = cell.served_kbps(3)[0, 0], cell.served_kbps(6)[0, 0]

    assert (3 * first * PAYLOAD_SHARE, rest) == (pytest.approx(80_000), 0)
    assert cell.scores() == 4.5  # for as long as it took in the log, and no longer
    assert len(cell.scores()) == 0


def test_a_slow_download_is_scored_by_its_waiting_time_until_it_ends():
    cell = Sessions("download", prbs=5, seconds=10, kbps=4 * 2000 * PAYLOAD_SHARE)
    cell.run(35)

    assert cell.scores() == pytest.approx(2.88, abs=0.05)  # two halvings
    cell.run(5)
    assert len(cell.scores()) == 0


def test_a_hopeless_download_is_given_up():
    cell = Sessions("download", prbs=1, seconds=1, kbps=100_000.0, buffer_kbit=200)
    cell.run(18)

    assert cell.scores() == 1
    cell.run(3)
    assert cell.served_kbps(1)[0, 0] == 0


def test_the_signal_paces_a_download_at_a_fifth_of_its_logged_rate():
    cell = Sessions("download", kbps=10_000.0)
    cell.model.post(TOP_LEVEL)
    cell.run(1)

    assert cell.served_kbps(10)[0, 0] * PAYLOAD_SHARE == pytest.approx(2000)


@pytest.mark.parametrize("prbs", [1, 2, 3])
def test_a_call_fills_most_of_a_narrow_link_and_keeps_its_queue_short(prbs):
    cell = Sessions("call", prbs=prbs, kbps=2000.0)
    cell.run(20)

    ticks = cell.run(60)

    assert (np.mean([t.served_kbps for t in ticks], axis=0) > 0.85 * 400 * prbs).all()
    assert np.mean([t.delay_ms for t in ticks]) < 100


def test_a_call_on_a_wide_link_sends_its_full_rate_and_a_quarter_under_the_signal():
    cell = Sessions("call", kbps=2000.0)
    cell.run(10)
    np.testing.assert_allclose(cell.served_kbps(2), 2000)
    full = cell.scores()

    cell.model.post(TOP_LEVEL)

    np.testing.assert_allclose(cell.served_kbps(2), 500)
    assert cell.scores() < full - 2


@pytest.mark.parametrize("start_tick", range(10))
def test_a_quick_downloads_score_does_not_depend_on_where_the_round_ends(start_tick):
    cell = Sessions("download", seconds=0)
    cell.run(start_tick / 10)
    cell.start(seconds=1, kbps=20_000.0)

    (scores,) = cell.run(1 - start_tick / 10)[-1].scores

    assert scores.value.tolist() == ([4.5] if start_tick < 7 else [])


def test_a_download_that_gets_next_to_nothing_has_the_lowest_score_at_once():
    assert Sessions("download", prbs=1, kbps=100_000.0).scores() == 1
