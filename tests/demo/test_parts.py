"""The demo's parts, with no browser."""

import asyncio
import copy
import socket
import struct
import tarfile
from contextlib import AsyncExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from aiohttp import WSServerHandshakeError
from aiohttp.test_utils import TestClient, TestServer

from support.needs import program
from support.services import free_ports, tandem
from tandem_ric.core.radio.ladder import RUNG_KBPS, RUNG_MOS
from tandem_ric.core.radio.p1203 import clip_mos
from tandem_ric.demo import SCENARIO
from tandem_ric.demo.cell import RelayedWorld
from tandem_ric.demo.comparison import Comparison, PageReport
from tandem_ric.demo.packages import PACKAGES, player_script
from tandem_ric.demo.playback import Playback, PlayerReport
from tandem_ric.demo.relay import UeRelay
from tandem_ric.demo.side import Side
from tandem_ric.demo.timing import Timing
from tandem_ric.demo.video import NUM_SEGMENTS, Video
from tandem_ric.demo.website import Website
from tandem_ric.errors import InputError
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import synthetic_traces

DEMO = load_scenario(str(SCENARIO)).with_profile("ocudu")


@pytest.fixture(scope="module")
def traces():
    return synthetic_traces(0).traces


def comparison_of(traces, warm_up_s=0.0):
    world = RelayedWorld(DEMO, traces, seed=0, ticks=600)
    relays = [SimpleNamespace(port=1, held_bytes=0, release=id) for _ in world.player_ids]
    return Comparison([Side(copy.deepcopy(world), relays) for _ in range(2)], warm_up_s)


def test_each_segment_is_whole_mp4_boxes_at_its_rungs_bit_rate():
    program("ffmpeg")
    video = Video()

    for rung, kbps in enumerate(RUNG_KBPS):
        for number in (1, NUM_SEGMENTS):
            segment, at, boxes = video.segment(rung, number), 0, []
            while at < len(segment):
                size, name = struct.unpack_from(">I4s", segment, at)
                at, boxes = at + size, [*boxes, name]
            assert 8 * at == 8 * len(segment) == 4 * 1000 * kbps
            assert boxes[-3:] == [b"moof", b"mdat", b"free"]


def test_a_package_with_another_hash_is_refused_and_not_kept(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "other.tgz", "w:gz") as archive:
        archive.add(__file__, f"package/{PACKAGES[0].script}")
    (npm := tmp_path / "npm").write_text(f"#!/bin/sh\n/bin/cp '{tmp_path}/other.tgz' .\n")
    npm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    with pytest.raises(InputError, match="does not have the pinned hash"):
        player_script(PACKAGES[0])

    assert list((tmp_path / "tandem").iterdir()) == []


def test_a_relay_dials_from_its_ues_address_and_passes_only_what_is_released():
    async def scenario():
        peers = []

        async def answer(requests, responses):
            peers.append(responses.get_extra_info("peername")[0])
            responses.write(await requests.readexactly(2) * 500)
            responses.close()

        async with AsyncExitStack() as stack:
            server = await stack.enter_async_context(
                await asyncio.start_server(answer, "127.0.0.1", 0)
            )
            relay = await stack.enter_async_context(
                UeRelay(263, server.sockets[0].getsockname()[1])
            )
            players = [await asyncio.open_connection("127.0.0.1", relay.port) for _ in range(2)]
            for _, writer in players:
                writer.write(b"ab")
                stack.callback(writer.close)
            while relay.held_bytes < 2000:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

            relay.release(600)
            assert [await reader.read(1000) for reader, _ in players] == [b"ab" * 150] * 2
            players[0][1].close()  # abandons the rest
            while relay.held_bytes > 700:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            relay.release(700)
            assert await players[1][0].read() == b"ab" * 350
        assert peers == ["127.1.1.7"] * 2

    asyncio.run(scenario())


def test_players_get_only_what_the_node_reports_as_served_less_headers(traces):
    world = RelayedWorld(DEMO, traces, seed=0, ticks=600)
    waiting, served_kbit = np.zeros_like(world.player_ids), 0
    waiting[:2] = sizes = 2_250_000, 150_000

    ticks = 0
    while waiting.any():
        indication, received = world.carry(waiting)
        served = indication.served_kbps[0, world.player_ids - 1] * world.node.tick_s
        # A packet of 1,500 bytes carries 1,448.
        assert received == pytest.approx(served * 125 * 1448 / 1500, abs=2)
        waiting, served_kbit, ticks = waiting - received, served_kbit + served, ticks + 1

    assert served_kbit[:2] == pytest.approx(np.array(sizes) / 125 * 1500 / 1448, rel=1e-4)
    assert not served_kbit[2:].any()
    assert ticks >= 4  # 18 Mbit, at the cell's peak of 61 Mbit/s after slow start


def test_real_players_have_the_channels_and_sessions_of_modelled_ones(traces):
    relayed, modelled = (kind(DEMO, traces, 0, 600) for kind in (RelayedWorld, World))
    players = relayed.player_ids - 1

    for tick in range(100):
        relayed.carry(np.zeros_like(players))
        inputs = modelled.workload.step(tick)
        assert relayed.cqi.tolist() == inputs.cqi[players].tolist()
        assert relayed.ticks_left.tolist() == inputs.session_ticks[players].tolist()
    assert relayed.ticks_left.any()


def test_a_stall_that_spans_reports_counts_once_in_the_score():
    playback = Playback()
    reports = [(0, 1, 0), (3.9, 1, 0), (3.95, 1, 1), (4.0, 1, 2), (7.5, 1, 2)]

    for media_s, startup_s, stalled_s in reports:
        playback.add(
            PlayerReport(rung=2, media_s=media_s, startup_s=startup_s, stalled_s=stalled_s)
        )

    stall_s = np.array([1.0, 0, 0, 0, 2, 0, 0, 0])
    assert playback.score() == pytest.approx(clip_mos(np.full(8, RUNG_MOS[2]), stall_s))


def test_results_leave_out_the_warm_up_and_are_unknown_until_something_is_played(traces):
    comparison = comparison_of(traces, warm_up_s=1)
    assert comparison.results().signals.mean_kbps is comparison.results().signals.score is None

    for tick in range(1, 31):
        comparison.step(lag_s=0, has_page=True)
        playing = PlayerReport(rung=6 * (tick > 20), media_s=tick / 10, played_s=tick / 10)
        stalled = PlayerReport(startup_s=0.5, stalled_s=tick / 10)
        comparison.take_report(PageReport(sent_at_s=0, sides=({1: playing}, {1: stalled})), 0)

    results = comparison.results()
    assert results.seconds == 2
    # Reports follow ticks 11 to 30: a second at 300 kbit/s, and one at 4,500.
    assert (results.signals.played_s, results.signals.mean_kbps) == pytest.approx((2, 2400))
    assert (results.no_ric.startup_s, results.no_ric.stalled_s) == pytest.approx((0, 2))
    assert results.no_ric.mean_kbps is None
    assert results.no_ric.score < results.signals.score
    assert results.too_busy is None


@pytest.mark.parametrize(
    ("timing", "starved_s", "why"),
    [
        (Timing(ticks=100, late_ticks=3), 0, "3 of the cell's 100 ticks were late"),
        (Timing(reports=100, late_reports=3), 0, "3 of the page's 100 reports were late"),
        (Timing(), 2, "players stalled for 2.0 s with video in their buffers"),
        (Timing(100, 2, 100, 2), 0.2, None),
    ],
)
def test_a_machine_that_falls_behind_is_noticed(timing, starved_s, why):
    assert timing.why_too_busy([SimpleNamespace(played_s=1000, starved_s=starved_s)]) == why


def test_only_the_demos_own_page_may_connect(traces):
    async def scenario():
        website = Website(comparison_of(traces), {}, {})
        async with TestClient(TestServer(website.app)) as client:
            with pytest.raises(WSServerHandshakeError, match="403"):
                await client.ws_connect("/live", origin="http://elsewhere.example")
            assert not website.has_page
            page = await client.ws_connect("/live", origin=str(client.make_url("")))
            assert (await page.receive_json())["about"]["rung_kbps"] == list(RUNG_KBPS)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        (load_scenario("mobility"), "one cell, whose UEs stay in it"),
        (load_scenario("five-slices"), "takes no SLAs"),
        (DEMO.model_copy(update={"slices": DEMO.slices[1:]}), "at this load there are 0"),
        (DEMO.at_load(20), "takes 1 to 60 UEs"),
    ],
)
def test_a_scenario_that_real_players_cannot_join_is_refused(scenario, cause, traces):
    with pytest.raises(InputError, match=cause):
        RelayedWorld(scenario, traces, seed=0, ticks=100)


def test_a_missing_program_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    with pytest.raises(InputError, match="needs ffmpeg to generate its video"):
        Video()
    with pytest.raises(InputError, match="needs npm to fetch dashjs@"):
        player_script(PACKAGES[0])


def test_a_port_that_is_taken_gets_a_clear_error():
    port = free_ports(6)
    with socket.create_server(("127.0.0.1", port + 5)):
        result = tandem("demo", "--port", port)

    assert result.returncode == 2
    assert f"127.0.0.1:{port + 5}: Address already in use; --port moves" in result.stderr
