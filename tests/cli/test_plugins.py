"""A plug-in that goes wrong stops the command, or is replaced in plain sight."""

import json

import pytest

from support.services import ROOT, free_ports, tandem

CONTENTION = ROOT / "examples" / "contention.toml"


@pytest.fixture
def run(tmp_path):
    def run(command, *arguments):
        live = ("--port", free_ports(4), "--speed", "max") if command == "up" else ()
        words = command, *arguments, *live, "--ticks", 100, "--json"
        return tandem(*words, cwd=ROOT / "tests", TANDEM_STATE_DIR=str(tmp_path))

    return run


@pytest.mark.parametrize(
    ("command", "flag", "name", "words"),
    [
        ("simulate", "--slicer", "nan_claims", "claims or ranks are NaN"),
        ("up", "--slicer", "nan_claims", "claims or ranks are NaN"),
        ("simulate", "--slicer", "unknown_scheduler", "schedulers must be 0 to 3"),
        ("simulate", "--oracle", "nan_shares", "negative or NaN"),
        ("simulate", "--oracle", "negative_shares", "negative or NaN"),
        ("simulate", "--oracle", "late_greedy_shares", "exceed their slice's quota"),
    ],
)
def test_a_result_that_cannot_be_used_is_an_error(run, command, flag, name, words):
    result = run(command, CONTENTION, flag, f"support.faulty:{name}")

    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("flag", "name", "guard_share", "words"),
    [
        ("--slicer", "late_raiser", 0.5, "the slicer raised ZeroDivisionError"),
        ("--slicer", "late_nan_claims", 0.5, "claims or ranks are NaN"),
        ("--oracle", "late_greedy_shares", 1, "exceed their slice's quota"),
    ],
)
def test_a_built_in_rule_takes_over_in_a_live_run_and_says_so(run, flag, name, guard_share, words):
    result = run("up", CONTENTION, flag, f"support.faulty:{name}")

    found = json.loads(result.stdout)
    assert (found["ticks"], found["guard_share"], found["refused_controls"]) == (
        100,
        guard_share,
        0,
    )
    assert words in found["plugin_fault"]
    assert words in result.stderr


@pytest.mark.parametrize("command", ["simulate", "up"])
def test_a_level_out_of_range_is_clipped_in_both_loops(run, command):
    clipped = run(command, "--signals", "support.faulty:out_of_range")
    nearest = run("simulate", "--signals", "support.faulty:nearest_in_range")

    assert json.loads(clipped.stdout)["slices"] == json.loads(nearest.stdout)["slices"]
    assert "they are clipped" in clipped.stderr
