"""`tandem demo` in a headless Chromium, on a cell so roomy that only a signal limits a rung.

The tests share one run and follow its course. Segments are of the real length, since the players'
buffers and timers would not scale with shorter ones.
"""

import json
import re
import signal
import socket
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import takewhile
from typing import NamedTuple

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from support.needs import program
from support.services import command, environment, eventually, free_ports
from tandem_ric.cli.demo_run import NUM_PORTS, PAGE_PORT_OFFSET
from tandem_ric.core.radio.ladder import RUNG_KBPS, TOP_KBPS
from tandem_ric.demo.video import AUDIO_KBPS, AUDIO_TRACK

SCENARIO = """
[[slices]]
name = "video"
sst = 1
application = "video"
traffic = "closed-loop"
ues = 3
[[cells]]
bandwidth_mhz = 100
dl_layers = 2
"""
# A short trace is repeated to make a session of three minutes.
TRACE = "time_s,dl_kbps,ul_kbps,cqi\n" + "".join(f"{t},4000,50,15\n" for t in range(5))
PLAYERS = {1: "dash.js on DASH", 2: "Shaka on DASH", 3: "Shaka on HLS"}
# Until the test of the page, little is on show, which leaves the processor to the players.
SMALL = {"width": 400, "height": 200}
CELL = "/v1/nodes/roomy/cells/1"
# The highest level leaves a quarter of 4,508 kbit/s, in which 1,100 and the sound just fit.
CAPPED_RUNG = RUNG_KBPS.index(1100)

expect.set_options(timeout=60_000)  # only ends a test that has failed


class Segment(NamedTuple):
    rung: int
    requested_at_s: float
    mb: int | None


class Demo:
    """A running demo, and the video segments that its page has fetched, by relay port."""

    def __init__(self, process, port, page):
        self.process, self.port, self.page = process, port, page
        self.url = f"http://127.0.0.1:{port + PAGE_PORT_OFFSET}/"
        self.rapp, self.xapp, self.gateway = (
            httpx.Client(base_url=f"http://127.0.0.1:{port + offset}", trust_env=False)
            for offset in (0, 1, NUM_PORTS - 1)
        )
        self.complaints, self._segments = [], defaultdict(list)
        page.on("pageerror", lambda error: self.complaints.append(error.stack))
        page.on("response", self._on_response)

    def _on_response(self, response):
        match = re.match(r"http://127.0.0.1:(\d+)/\d+/(\d)/([1-9]\d*)\.mp4", response.url)
        if match and int(match[2]) != AUDIO_TRACK:
            mb = re.search(r"mb=(\d+)", response.headers.get("cmsd-dynamic", ""))
            at_s = response.request.timing["startTime"] / 1000
            self._segments[match[1]].append(Segment(int(match[2]), at_s, mb and int(mb[1])))

    def segments(self, with_signals):
        """Return each player's segments on one side. Only the gateway adds CMSD."""
        return [s for s in self._segments.values() if (s[0].mb is not None) == with_signals]

    def wait(self, condition):
        """As `eventually`, while the browser's events are taken."""
        try:
            return eventually(lambda: self.page.wait_for_timeout(200) or condition())
        except AssertionError as error:
            fetched = [[(s.rung, s.mb) for s in own] for own in self._segments.values()]
            error.add_note(f"rungs and mb: {fetched}\n{self.page.inner_text('body')}")
            raise

    def players(self):
        return self.gateway.get("/v1/players").json()

    def pin(self, level):
        """Pin the downlink's level, and return the time by which the gateway has taken it up."""
        self.wait(lambda: self.rapp.post(f"{CELL}/pin", json={"levels": [level, 0]}).is_success)
        self.wait(lambda: all(bool(p["max_kbps"]) == bool(level) for p in self.players()))
        return time.time()

    def latest(self, with_signals=True):
        return [segments[-1] for segments in self.segments(with_signals)]

    def are_above_the_cap(self, with_signals=True):
        return sum(s.rung > CAPPED_RUNG for s in self.latest(with_signals)) == len(PLAYERS)

    def segments_until(self, has_followed, since_s):
        """Wait, and return how many segments each player asked for before one that followed."""

        def counts():
            later = ([s for s in own if s.requested_at_s > since_s] for own in self.segments(True))
            marks = [[has_followed(segment.rung) for segment in own] for own in later]
            return all(map(any, marks)) and [own.index(True) for own in marks]

        return self.wait(counts)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("demo"), free_ports(NUM_PORTS)
    browser_path, _, _ = map(program, ("chromium", "ffmpeg", "npm"))
    (folder / "roomy.toml").write_text(SCENARIO)
    (folder / "steady.csv").write_text(TRACE)
    arguments = command("demo", "roomy.toml", "--traces", "steady.csv", "--port", port, "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        # The demo must not take up the settings of a deployment.
        settings = environment(TANDEM_SIGNALS="no-such-learner")
        process = stack.enter_context(
            subprocess.Popen(arguments, cwd=folder, env=settings, **pipes)
        )
        stack.callback(process.kill)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=browser_path, args=["--disable-gpu"]
        )
        demo = Demo(process, port, browser.new_context(viewport=SMALL).new_page())
        said = list(takewhile(lambda line: "Ctrl-C" not in line, process.stderr))
        assert demo.url in said[-1], said
        demo.page.goto(demo.url)
        demo.pin(0)
        demo.wait(lambda: demo.are_above_the_cap() and demo.are_above_the_cap(with_signals=False))
        yield demo


def test_players_follow_a_signal_down_within_two_segments(demo):
    counts = demo.segments_until(lambda rung: rung <= CAPPED_RUNG, since_s=demo.pin(4))

    assert len(counts) == len(PLAYERS)
    assert max(counts) <= 2
    assert demo.are_above_the_cap(with_signals=False)


def test_cmcd_reaches_the_xapp_as_demand_and_scores(demo):
    def capped_players():
        players = demo.players()
        return all((p["offered_kbps"] or TOP_KBPS) < 1500 for p in players) and players

    def capped_node():
        node = demo.xapp.get("/v1/nodes/roomy").json()
        is_capped = node.get("players", {}).get("capped") == [len(PLAYERS)]
        return is_capped and node["players"]["offered_kbps"][0] < 3 * 1500 and node

    players, node = demo.wait(capped_players), demo.wait(capped_node)

    assert sorted(player["ue_id"] for player in players) == sorted(PLAYERS)
    for player in players:
        assert player["wanted_kbps"] == pytest.approx(TOP_KBPS + AUDIO_KBPS)
        assert player["offered_kbps"] == pytest.approx(1100, rel=0.05)
        assert 1 < player["score"] < 5
    # This node reports no demand and no scores, so these can only have come from the players.
    assert node["players"]["wanted_kbps"] == [pytest.approx(3 * (TOP_KBPS + AUDIO_KBPS))]
    assert 1 < node["score"][0] < 5


def test_players_go_up_again_within_two_segments(demo):
    demo.wait(lambda: all(s.rung <= CAPPED_RUNG and s.mb < 1500 for s in demo.latest()))

    # How far up each goes is left to its own estimate of the throughput.
    counts = demo.segments_until(lambda rung: rung > CAPPED_RUNG, since_s=demo.pin(0))

    assert len(counts) == len(PLAYERS)
    assert max(counts) <= 2


def test_the_page_draws_each_player_on_both_sides_at_any_width(demo):
    page = demo.page
    has_ink = """canvas => canvas.getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"""

    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        for ue_id, name in PLAYERS.items():
            cards = page.locator(".player", has_text=f"UE {ue_id}, {name}")
            expect(cards).to_contain_text([re.compile(r"\d kbit/s, buffer \d+ s, CQI 15")] * 2)
        for canvas in page.locator("canvas").all():
            canvas.scroll_into_view_if_needed()
            demo.wait(lambda canvas=canvas: canvas.evaluate(has_ink))
        assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".figures dd")).to_have_text([re.compile(r"^[\d,.]+( s)?$")] * 10)
    assert demo.complaints == []


def test_a_second_tab_takes_over_from_the_first(demo):
    first, demo.page = demo.page, demo.page.context.new_page()

    demo.page.goto(demo.url)

    expect(first.locator("#banner")).to_contain_text("another tab")
    expect(first.locator("video")).to_have_count(0)
    expect(demo.page.locator(".player").first).to_contain_text("kbit/s")


def test_ctrl_c_prints_the_results_and_frees_every_port(demo):
    demo.process.send_signal(signal.SIGINT)
    output, errors = demo.process.communicate()

    assert demo.process.returncode == 0
    assert [line for line in errors.splitlines() if not re.search("=audit|real time", line)] == []
    signals, no_ric = (json.loads(output)[side] for side in ("signals", "no_ric"))
    assert RUNG_KBPS[0] < signals["mean_kbps"] < no_ric["mean_kbps"] <= TOP_KBPS
    assert signals["failures"] == no_ric["failures"] == 0
    assert min(signals["startup_s"], no_ric["startup_s"]) > 0
    expect(demo.page.locator("#banner")).to_have_text("The demo has stopped.")
    for offset in range(NUM_PORTS):
        socket.create_server(("127.0.0.1", demo.port + offset)).close()
