"""The node as a user runs it: its commands, and a real xApp on loopback."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from support.policies import allocation, put
from support.services import ROOT, Site, environment
from tandem_ns3.__main__ import app
from tandem_ns3.build import why_unavailable
from tandem_ns3.world import Ns3World
from tandem_ric.core.messages import Signal
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import ALLOCATION
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace, synthetic_traces

BULK = 'application = "download"\nbacklogged = true\n'
# A UE at CQI 9 that wants 1,000 kbit/s down and 200 up.
STEADY = [Trace("steady", None, 1000, np.tile([[1000.0], [200.0]], 60), np.full(60, 9, np.uint8))]


@pytest.fixture
def scenario(tmp_path):
    def write(*slices, cells=1, top='rat = "lte"', prbs=15):
        """Write a scenario with one UE in each cell for each of these slices' keys."""
        text = f"{top}\n[[cells]]\ncount = {cells}\ndl_prbs = {prbs}\nul_prbs = {prbs}\n"
        for sst, keys in enumerate(slices, 1):
            text += f'[[slices]]\nname = "s{sst}"\nsst = {sst}\nues = 1\n{keys}\n'
        (path := tmp_path / "test.toml").write_text(text)
        return str(path)

    return write


@pytest.fixture(scope="module")
def xapp(ns3, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        yield site.xapp("--slicer", "priority").start().wait()


def run(*arguments, **settings):
    command = [sys.executable, "-m", "tandem_ns3", *map(str, arguments)]
    env = environment(PYTHONPATH=str(ROOT / "integrations/ns3"), **settings)
    return subprocess.run(command, capture_output=True, text=True, env=env)


def run_node(xapp, path, ticks):
    done = run("node", path, "--e2", xapp.e2, "--a1", xapp.url, "--ticks", ticks, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def in_process(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_cap_that_is_set_over_a1_moves_throughput_to_the_other_slice(xapp, scenario):
    path = scenario(BULK, BULK)
    equal = json.loads(in_process("simulate", path, "--slicer", "none", "--ticks", 40, "--json"))
    put(xapp, ALLOCATION, allocation(sst=2, maxPrbRatio=20))

    capped = run_node(xapp, path, ticks=40)

    gain = np.divide(*([each["dl_kbps"] for each in r["slices"]] for r in (capped, equal)))
    assert gain == pytest.approx([0.8 / 0.5, 0.2 / 0.5], rel=0.15)
    assert capped["refused_controls"] == 0


def test_an_sla_is_enforced_through_handovers_and_no_control_is_refused(xapp, scenario):
    mobile = f"{BULK}dwell_s = 1.5\nslas = [{{ min_rate_kbps = 300 }}]"

    results = run_node(xapp, scenario(mobile, cells=2), ticks=50)

    (sla,) = results["slices"][0]["slas"]
    assert results["mobility"]["handovers"] >= 3
    assert results["refused_controls"] == 0
    assert sla["windows"] > 0
    assert results["slices"][0]["dl_kbps"] > 300


def test_it_has_the_emulators_ues_cells_channels_and_traffic(ns3, scenario):
    keys = 'application = "urllc"\ndwell_s = 1\nattached_s = 1\ndetached_s = 0.5'
    arguments = load_scenario(scenario(keys, keys, cells=2)), synthetic_traces(0).traces, 0
    emulator = World(*arguments)

    with closing(Ns3World(*arguments)) as world:
        for _ in range(30):
            ours, theirs = emulator.step(), world.step()
            for field in ("ue_count", "ue_id", "cqi"):
                np.testing.assert_array_equal(getattr(theirs, field), getattr(ours, field))
            np.testing.assert_array_equal(theirs.demand.wanted_kbps, ours.demand.wanted_kbps)

    assert min(emulator.workload.mobility.events) > 0


def test_a_signal_slows_udp_and_a_player_gets_its_segments(ns3, scenario):
    video = 'application = "video"'
    path = scenario(video, f'{video}\ntraffic = "closed-loop"')

    with closing(Ns3World(load_scenario(path), STEADY, 0)) as world:
        world.cells.post(Signal(0, np.array([[4, 0]]), valid_rounds=5))
        served_kbps = np.mean([world.step().served_kbps for _ in range(40)], axis=0)

    # At the top level video sends a quarter of its rate, and the uplink has no signal.
    assert served_kbps[:, 0] == pytest.approx([250, 200], rel=0.02)
    assert world.ground_truth()["video"]["stalled_share"] < 0.5


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"top": ""}, 'ns-3 has no NR; set rat = "lte"'),
        ({"prbs": 30}, "cells: LTE has 6, 15, 25, 50, 75, 100 PRBs, not 30"),
        ({"cells": 400}, "ns-3 takes at most 318 UEs, not 400"),
        ({"top": 'rat = "lte"\nbuffer_kbytes = 1'}, "buffer_kbytes: ns-3 needs more than 1.5"),
    ],
)
def test_a_scenario_that_ns3_cannot_run_is_refused(scenario, keys, words):
    with pytest.raises(InputError, match=f"test: {words}"):
        in_process("simulate", scenario(BULK, **keys))


def test_a_missing_compiler_gets_one_line():
    done = run("rates", CXX="no-such-compiler")

    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "error: the C++ compiler no-such-compiler is not installed; on Debian: apt-get install g++"
    ]


def test_missing_headers_name_the_package(ns3, monkeypatch):
    monkeypatch.setenv("CXX", "g++ -nostdinc")

    assert "apt-get install libns3-dev" in why_unavailable()
