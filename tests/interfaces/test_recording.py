import json
import threading
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from support.nodes import connected
from support.services import eventually
from tandem_ric.cli.main import app
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.errors import InputError
from tandem_ric.interfaces.recording import MAX_QUEUED_PARTS, Recorder, read_recording, recorded
from tandem_ric.lab.simulation import Simulation
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import synthetic_traces


def simulate(*arguments):
    words = ["simulate", "bursty", "--slicer", "priority", "--json", *map(str, arguments)]
    return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)


@pytest.fixture
def simulation():
    world = World(load_scenario("default"), synthetic_traces(0).traces, seed=0, ticks=10)
    learner = LEARNERS["off"](signal_space(world.node), np.random.default_rng(0))
    return Simulation(world, learner, PriorityRule())


def test_a_recording_adds_up_to_the_runs_results(tmp_path):
    results = simulate("--ticks", 650, "--record", tmp_path)  # more than one part

    header, steps = read_recording(tmp_path / "bursty-001")

    assert list(header.slices) == [row["name"] for row in results["slices"]]
    assert steps["tick"].tolist() == list(range(650))
    assert np.nanmean(steps["score"]) == pytest.approx(results["mean_utility"])
    assert steps["served_kbps"][:, 0, 0].mean(axis=0, dtype=float) == pytest.approx(
        [row["dl_kbps"] for row in results["slices"]]
    )
    s = header.slices.index("download")
    download = steps["sla_coverage"][:, 0, 0, 0, s]
    assert np.flatnonzero(~np.isnan(download)).tolist() == list(range(9, 650, 10))
    assert np.mean(download[9::10] >= 1 - 1e-6) == pytest.approx(results["slices"][s]["attained"])


def test_a_second_run_leaves_the_first_alone(tmp_path):
    for ticks in (3, 5):
        simulate("--ticks", ticks, "--record", tmp_path)

    assert [len(read_recording(p)[1]["tick"]) for p in sorted(tmp_path.iterdir())] == [3, 5]


def test_a_stuck_disk_costs_parts_and_holds_up_no_tick(simulation, tmp_path, monkeypatch):
    unstuck, write_bytes = threading.Event(), Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda *a: unstuck.wait(60) and write_bytes(*a))
    recorder = Recorder(tmp_path)
    recording = recorder.begin(simulation.controller)

    for _ in range(MAX_QUEUED_PARTS + 3):
        simulation.tick()
        recording.after_tick()
        recording.flush()
    unstuck.set()
    recorder.close()

    assert recorder.lost_ticks == 3
    assert len(read_recording(recording.folder)[1]["tick"]) == MAX_QUEUED_PARTS


def test_a_run_that_could_not_be_written_is_an_error(simulation, tmp_path):
    def run():
        with recorded(simulation.controller, tmp_path / "gone") as recording:
            (tmp_path / "gone").rmdir()
            simulation.tick()
            recording.after_tick()

    with pytest.raises(InputError, match="1 ticks could not be recorded"):
        run()


def test_a_newer_format_is_refused(tmp_path):
    simulate("--ticks", 1, "--record", tmp_path)
    header = tmp_path / "bursty-001/recording.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"format": 2}))

    with pytest.raises(InputError, match="format: Input should be 1"):
        read_recording(header.parent)


def test_the_xapp_finishes_a_recording_when_its_node_leaves(site, tmp_path):
    xapp = site.xapp("--record", tmp_path / "kept").start().wait()
    with connected(xapp) as cells:
        cells.run(25)
        eventually(lambda: xapp.metric("tandem_xapp_indications_total") == 25)

    (part,) = eventually(lambda: list(tmp_path.glob("kept/*/*.safetensors")))

    assert read_recording(part.parent)[1]["tick"].tolist() == list(range(25))
