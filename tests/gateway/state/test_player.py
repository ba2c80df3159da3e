"""Demand and scores from CMCD, on a made-up clock."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.origin import MPD
from tandem_ric.core.radio.ladder import video_quality
from tandem_ric.core.radio.p1203 import clip_mos
from tandem_ric.core.radio.traffic import video
from tandem_ric.gateway.state.addresses import Ue
from tandem_ric.gateway.state.player import MAX_KBPS, Player, Report
from tandem_ric.gateway.state.players import FORGET_AFTER_S, Players
from tandem_ric.interfaces.cmcd import Cmcd, Media
from tandem_ric.interfaces.manifests import Ladder
from tandem_ric.validation import MAX_PLAYERS

SEGMENT = Cmcd("s", Media.VIDEO, kbps=1000, top_kbps=4500, duration_s=4, buffer_s=8)
# Every second of this session has the same quality.
SMOOTH = clip_mos(video_quality(np.array([1000.0])), np.zeros(1))


def fetch(player, at_s, takes_s=0.1, kbit=4000, **claims):
    request = SEGMENT._replace(**claims)
    player.on_response(player.on_request(request, at_s), request, kbit, at_s + takes_s)


def watching(seconds=80, **claims):
    """Return a player that has fetched a segment every 4 s, and whose next is due."""
    player = Player(0)
    for at_s in range(0, seconds, 4):
        fetch(player, at_s, **claims)
    return player


def test_demand_is_the_top_rate_and_the_rate_fetched_with_their_sound():
    player = watching()
    fetch(player, 77, media=Media.AUDIO, kbps=128, kbit=512)

    assert player.report(78) == pytest.approx((4628, 1128, SMOOTH))


def test_what_was_not_reported_is_unknown():
    assert Player(0).report(1) == Report()
    assert watching(top_kbps=None).report(77) == Report()
    assert watching(buffer_s=None).report(77) == (4500, 1000, None)
    assert watching(duration_s=None).report(77) == (4500, 1000, None)
    assert watching(kbit=0).report(77) == Report()  # every response failed


def test_a_player_that_stops_fetching_wants_nothing():
    assert watching().report(76 + 13) == Report()


def test_a_player_is_active_while_it_plays_from_its_buffer():
    player = watching(buffer_s=30)

    assert player.report(76 + 33).wanted_kbps == 4500
    assert player.report(76 + 35) == Report()


def test_a_stall_counts_while_it_lasts_and_after_it():
    player, request = watching(), SEGMENT
    session = player.on_request(request, 80)  # with 8 s in the buffer, so it stalls from 88 s
    scores = [player.report(at_s).score for at_s in (87, 89, 93)]
    player.on_response(session, request, 4000, 93)
    fetch(player, 93, buffer_s=4)

    stall_s = np.zeros(60)
    stall_s[-1] = 5
    expected = clip_mos(video_quality(np.full(60, 1000.0)), stall_s)
    assert scores[0] == pytest.approx(SMOOTH)
    assert scores[0] > scores[1] > scores[2] == pytest.approx(expected)
    assert player.report(93.5).score == pytest.approx(expected)


@pytest.mark.parametrize("buffer_s", [8, 0], ids=["pause", "pause and seek"])
def test_a_pause_is_no_stall(buffer_s):
    player = watching()
    fetch(player, 150, buffer_s=buffer_s)

    assert player.report(154).score == pytest.approx(SMOOTH)


def test_starvation_counts_even_with_no_buffer_length():
    player = watching(buffer_s=None)
    fetch(player, 85, buffer_s=None, was_starved=True)

    stall_s = np.zeros(60)
    stall_s[-8] = 85 - 76 - 4  # the time since the last request, less the segment that it brought
    expected = clip_mos(video_quality(np.full(60, 1000.0)), stall_s)
    assert player.report(86).score == pytest.approx(expected)


def test_claiming_an_empty_buffer_while_keeping_up_is_no_stall():
    assert watching(buffer_s=0).report(77).score == pytest.approx(SMOOTH)


@pytest.mark.parametrize("seed", range(6))
def test_the_score_from_cmcd_follows_the_emulated_players_own(seed):
    rng, tick_s = np.random.default_rng(seed), 0.1
    link_kbps = np.repeat(rng.choice([150, 400, 1500, 6000], 30), 100)
    truth, player = np.zeros(1, video.PLAYER).view(np.recarray)[0], Player(0)
    video.start(truth)
    size_kbit = left_kbit = 0
    errors, true_scores = [], []
    for tick, kbps in enumerate(link_kbps):
        if left_kbit <= 0 and (left_kbit := video.request(truth, np.inf, np.inf)):
            size_kbit, buffer_s = left_kbit, round(truth.fetched * 4 - truth.played_s, 1)
            request = SEGMENT._replace(kbps=size_kbit / 4, buffer_s=buffer_s)
            session = player.on_request(request, tick * tick_s)
        has_arrived = 0 < left_kbit <= kbps * tick_s
        left_kbit -= kbps * tick_s
        video.play(truth, has_arrived, tick_s)
        if has_arrived:
            player.on_response(session, request, size_kbit, (tick + 1) * tick_s)
        if tick % 10 == 9 and (score := player.report((tick + 1) * tick_s).score):
            true_scores.append(video.score(truth))
            errors.append(abs(score - true_scores[-1]))

    assert (len(errors) > 250, np.ptp(true_scores) > 1) == (True, True)
    # This player sends no `bs`, so a stall of one tick is below what `bl` can show.
    assert (np.median(errors) < 1e-9, np.mean(errors) < 0.05) == (True, True)


def test_a_cap_does_not_lower_what_is_wanted():
    """dash.js gives as `tb` the top rung that its cap allows."""
    player = watching()
    player.set_cap(1200, until_s=math.inf)
    player.announce_cap(79)
    fetch(player, 80, top_kbps=1100)
    assert player.report(81).wanted_kbps == 4500

    player.ladder = Ladder(300, 6000)
    fetch(player, 84, top_kbps=1100, session_id="began under the cap")
    assert player.report(85).wanted_kbps == 6000


def test_a_cap_is_never_below_the_ladder_and_lapses():
    player = Player(0)
    player.ladder = Ladder(428, 4628)
    player.set_cap(100, until_s=3)

    assert (player.cap_kbps(2), player.cap_kbps(3)) == (428, math.inf)


def test_a_liar_is_believed_only_as_far_as_its_bytes_go():
    player = Player(0)
    fetch(player, 0, kbit=80, kbps=1e14, top_kbps=1e14, duration_s=0.001)

    # 80 kbit over the 10 s that are remembered, times 5; and 15 times that.
    assert player.report(1)[:2] == pytest.approx((600, 40))


AMOUNTS = st.none() | st.floats(1e-3, 1e15) | st.sampled_from([0.3, 1.0, 4.0, 30.0])
CLAIMS = st.builds(
    Cmcd,
    st.sampled_from("aaaaabcdef"),
    st.sampled_from([Media.VIDEO, Media.VIDEO, Media.AUDIO]),
    *(AMOUNTS, AMOUNTS, AMOUNTS, AMOUNTS | st.just(0.0)),
    st.booleans(),
    st.sampled_from([0.0, 1e-3, 1.0, 1.0, 1e15]),
)


@given(
    st.lists(
        st.tuples(CLAIMS, st.floats(0, 60), st.sampled_from([0, 0.008, 4000]), st.booleans()),
        min_size=10,
        max_size=25,
    )
)
def test_no_claims_give_figures_out_of_bounds(steps):
    player, now_s, delivered_kbit, under_way = Player(0), 0.0, 0.0, []
    for request, takes_s, kbit, ends in steps:
        under_way.append((player.on_request(request, now_s), request, kbit))
        now_s += takes_s
        while ends and under_way:
            delivered_kbit += under_way[-1][2]
            player.on_response(*under_way.pop(), now_s)
        wanted_kbps, offered_kbps, score = player.report(now_s)

        assert score is None or 1 <= score <= 5
        if wanted_kbps is not None:
            assert 0 <= offered_kbps <= wanted_kbps <= MAX_KBPS
            assert wanted_kbps <= 15 * 5 * delivered_kbit / 10 + 1e-6


def test_invented_sessions_add_no_demand():
    player = Player(0)
    for number in range(1000):
        fetch(player, number / 100, takes_s=0, session_id=str(number))

    assert player.report(10)[:2] == (4500, 1000)


def test_one_clients_query_does_not_choose_anothers_ladder():
    players = Players()
    honest, liar, cached = (players.requesting(Ue(None, n), 0) for n in range(3))
    players.on_manifest(honest, "/v/a.mpd", MPD, has_query=False)
    players.on_manifest(liar, "/v/a.mpd", MPD.replace(b'"300000', b'"4000000'), has_query=True)
    players.find_ladder(cached, "/v/720p/1.m4s")

    assert (cached.ladder, liar.ladder) == ((428, 4628), (4128, 4628))


def test_another_manifest_in_the_folder_does_not_become_the_ladder_of_others():
    players = Players()
    honest, other, cached = (players.requesting(Ue(None, n), 0) for n in range(3))
    players.on_manifest(honest, "/v/a.mpd", MPD, has_query=False)
    for _ in range(2):
        players.on_manifest(other, "/v/b.mpd", MPD.replace(b'"300000', b'"4000000'), False)
    players.find_ladder(cached, "/v/720p/1.m4s")

    assert (honest.ladder, cached.ladder) == ((428, 4628), None)


def test_players_are_limited_in_number_and_forgotten():
    players = Players()
    found = [players.requesting(Ue(None, n), 0) for n in range(MAX_PLAYERS + 1)]
    players.requesting(Ue(None, 5), FORGET_AFTER_S)
    players.forget_idle(FORGET_AFTER_S + 1)

    assert (found.count(None), list(players.by_ue)) == (1, [Ue(None, 5)])
