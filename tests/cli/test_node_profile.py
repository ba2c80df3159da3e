"""`simulate` and `compare` claim no more under `--node-profile ocudu` than such a node knows."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tandem_ric.cli.main import app
from tandem_ric.errors import InputError

OCUDU = "--node-profile ocudu"
BRIEF = "--ticks 50 --seeds 2 --sweep none"
CAMERAS = """
load = 0.3
[[slices]]
name = "cameras"
sst = 1
application = "video"
ues = 4
slas = [{ max_delay_ms = 5000, direction = "uplink" }, { min_rate_kbps = 100 }]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cameras.toml").write_text(CAMERAS)


def tandem(line, **environment):
    result = CliRunner().invoke(app, line, env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def results(line, **environment):
    return json.loads(tandem(f"{line} --json", **environment).stdout)


def test_full_is_the_default_and_the_environment_can_choose():
    run = "simulate --ticks 30"

    assert results(run) == results(f"{run} --node-profile full")
    assert results(run)["node_profile"] == "full"
    assert results(run, TANDEM_NODE_PROFILE="ocudu") == results(f"{run} {OCUDU}")


def test_what_is_not_measured_is_unknown_and_no_signal_is_learned():
    run = results(f"simulate cameras.toml {OCUDU} --ticks 50")

    assert (run["node_profile"], run["signals"], run["mean_utility"]) == ("ocudu", "off", None)
    assert all(row["ul_delay_ms"] is None for row in run["slices"])
    assert all(row["dl_delay_ms"] > 0 for row in run["slices"] if row["dl_kbps"])
    assert run["refused_controls"] == 0


def test_players_hear_a_signal_and_only_their_scores_are_reported():
    run = results(f"simulate {OCUDU} --ticks 50")

    assert run["signals"] == "conservative"
    assert 1 <= run["mean_utility"] <= 5
    assert run["mean_utility"] != pytest.approx(run["mean_score"])


@pytest.mark.parametrize("command", ["simulate", "compare"])
@pytest.mark.parametrize("flag", ["--signals olas", "--oracle mine:rule"])
def test_a_choice_that_could_have_no_effect_is_refused(command, flag):
    with pytest.raises(InputError, match=f"{flag} would have no effect: with {OCUDU}"):
        tandem(f"{command} cameras.toml {OCUDU} {flag}")


def test_an_uplink_delay_sla_is_unknown_and_so_is_its_slice():
    assert results("simulate cameras.toml --ticks 50")["slices"][0]["attained"] == 1

    run = tandem(f"simulate cameras.toml {OCUDU} --ticks 50 --json")

    (row,) = json.loads(run.stdout)["slices"]
    assert row["attained"] is None
    assert {s["metric"]: s["attained"] for s in row["slas"]} == {"throughput": 1, "delay": None}
    assert "uplink delay SLA of slice 'cameras' is neither enforced nor judged" in run.stderr


def test_a_comparison_counts_it_as_unknown_and_names_the_profile():
    run = tandem(f"compare cameras.toml {OCUDU} {BRIEF} --slicer priority,none --out first")

    settings = json.loads(Path("first/settings.json").read_text())
    page = Path("first/report.html").read_text("utf-8")
    assert "node profile: ocudu" in run.stdout
    assert "1 of 2, 1 unknown" in run.stdout
    assert (settings["node_profile"], settings["signals"]) == ("ocudu", ["off"])
    assert OCUDU in settings["command"]
    assert "with node profile ocudu" in page
    assert "which the node does not report" in page
    assert "neither enforced nor judged" in page
    assert "Applications wanted" not in page


def test_with_no_sla_a_comparison_says_that_there_is_nothing_to_control():
    Path("plain.toml").write_text(CAMERAS.partition("slas")[0])

    run = tandem(f"compare plain.toml {OCUDU} {BRIEF} --json")

    rows = json.loads(run.stdout)["controllers"]
    assert [(row["controller"], row["gain"]) for row in rows] == [("duac", 0), ("none", 0)]
    assert "every controller does the same as no RIC" in run.stderr
