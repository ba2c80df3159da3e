"""What `tandem up` takes over from earlier runs, and how it says so."""

import hashlib
import json
from pathlib import Path

import pytest

from support.policies import put, signal, sla_target, tail_sla
from support.services import ROOT, Site, eventually, free_ports, tandem
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, SLA_TARGET, TAIL_SLA
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.models import shipped_model
from tandem_ric.xapp.state.policy import PolicyRecord, policy_key

SCENARIO = """name = "test"
load = 1.5
cells = [{ count = 3 }]

[[slices]]
name = "a"
sst = 1
application = "download"
ues = 2
slas = [{ max_delay_ms = 500 }]
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.toml").write_text(SCENARIO)


def up(*arguments, ticks=50):
    """Return the results and the heading."""
    run = "--ticks", ticks, "--speed", "max", "--port", free_ports(4), "--state-dir", "."
    done = tandem("up", "my.toml", *run, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def learner_state():
    stored = open_sdl(None, Path()).get_all(Namespace.LEARNERS)
    return {key: value for key, value in stored.items() if key.startswith("state/")}


@pytest.mark.timeout(400)
def test_the_same_scenario_resumes_and_any_other_starts_afresh_beside_it():
    first, heading = up()
    assert ("inherited" in first, "learner" in heading) == (False, False)
    kept = learner_state()
    assert sorted(kept) == [f"state/conservative/5/test/{cell}" for cell in (1, 2, 3)]

    Path("my.toml").write_text(SCENARIO.replace("ues = 2", "ues = 3"))
    changed, heading = up()
    simulated = json.loads(tandem("simulate", "my.toml", "--ticks", 50, "--json").stdout)
    assert changed == simulated | {"rounds_learned": 5}
    assert "starts afresh" in heading
    resumed = {"learner": {"cells": 3, "rounds": 5, "same_scenario": True}}
    assert up()[0]["inherited"] == resumed

    Path("my.toml").write_text(f"# as at first\n{SCENARIO}")
    assert "inherited" not in up("--load", 2)[0]
    assert kept.items() <= learner_state().items()
    again, heading = up("--seed", 1, "--load", 1.5)
    assert again["inherited"] == resumed
    assert "resumes after 5 rounds of this scenario" in heading


def test_a_rewritten_trace_file_starts_afresh():
    for kbps in (900, 100):
        rows = "".join(f"{t},{kbps * (t % 3)}\n" for t in range(30))
        Path("log.csv").write_text(f"time,dl_kbps\n{rows}")

        assert "inherited" not in up("--traces", "log.csv")[0]


def test_overrides_policies_and_a_model_are_named(tmp_path):
    with Site(tmp_path) as site:
        rapp, xapp, _ = services = site.loop("my.toml")
        cells = "/v1/nodes/test/cells"
        eventually(lambda: rapp.json(f"{cells}/1"))
        rapp.http.post(f"{cells}/1/pin", json={"levels": [3, 1]}).raise_for_status()
        rapp.http.post(f"{cells}/2/pause").raise_for_status()
        rapp.http.put(f"{cells}/3/range", json={"highest": [4, 2]}).raise_for_status()
        put(xapp, SLA_TARGET, sla_target(maxDlThptPerUe=500), "scenario.cap")
        put(xapp, CONTROL_SIGNAL, signal([[1, 1]], "test"), "tandem-rapp.test")
        put(xapp, CONTROL_SIGNAL, signal([[1, 1]], "other"), "elsewhere")
        xapp.http.post("/v1/models", content=shipped_model()).raise_for_status()
        xapp.http.put("/v1/models/active", json={"version": 1}).raise_for_status()
        for service in services:
            service.terminate()
    open_sdl(None, tmp_path).write(Namespace.POLICIES, {f"policy/{SLA_TARGET}/cut": b"{"})

    results, heading = up(ticks=1000)  # the first has no control yet, and so no limit

    inherited = results["inherited"]
    assert inherited["overrides"] == [
        {"cell": 1, "mode": "pinned", "levels": [3, 1]},
        {"cell": 2, "mode": "paused", "levels": [0, 0]},
        {"cell": 3, "mode": "learning", "lowest": [0, 0], "highest": [4, 2]},
    ]
    assert {policy["id"]: policy["applied"] for policy in inherited["policies"]} == {
        "scenario.cap": True,
        "tandem-rapp.test": True,
        "elsewhere": False,
        "cut": False,
    }
    assert results["slices"][0]["dl_kbps"] == pytest.approx(6 * 500, rel=0.1)
    assert inherited["model"]["version"] == 1
    assert inherited["model"]["sha256"] == hashlib.sha256(shipped_model()).hexdigest()
    for words in (
        "cell 1 pinned to levels [3, 1]",
        "cell 2 paused",
        "cell 3 kept to levels [0, 0] to [4, 2]",
        "inherited and applied: scenario.cap, tandem-rapp.test",
        "inherited and not applicable: cut, elsewhere",
        "model 1 is active",
    ):
        assert words in heading


def test_state_that_records_no_scenario_is_resumed_and_named_as_such():
    stored = ROOT / "tests/fixtures/format-1/state.zip"
    assert tandem("state", "import", stored, "--state-dir", ".").returncode == 0

    results, heading = up("--signals", "olas")

    assert results["inherited"]["learner"] == {"cells": 1, "rounds": 20, "same_scenario": None}
    assert results["inherited"].keys() == {"learner", "overrides", "policies", "model"}
    assert "resumes after 20 rounds of a run that recorded no scenario" in heading


def test_slas_that_are_displaced_removed_or_unreadable_are_named():
    def record(policy):
        return PolicyRecord(policy=policy, updated_by="", updated_at="").to_bytes()

    Path("my.toml").write_text(SCENARIO.replace("max_delay_ms = 500", "min_rate_kbps = 9000"))
    sdl = open_sdl(None, Path())
    stored = {
        policy_key(SLA_TARGET, "cap"): record(sla_target(maxDlThptPerSlice=1000)),
        policy_key(TAIL_SLA, "scenario.ops.1"): record(tail_sla(cells=[1], maxDelayMs=50)),
        policy_key(TAIL_SLA, "scenario.test.7"): record(tail_sla(sst=2, maxDelayMs=50)),
        policy_key(TAIL_SLA, "scenario.test.8"): b"{",
        policy_key(TAIL_SLA, "scenario.old.0"): b"{",
    }
    sdl.write(Namespace.POLICIES, stored)

    results, heading = up()

    assert results.keys().isdisjoint({"slas_posted", "displaced_slas", "removed_slas"})
    inherited = results["inherited"]
    (displaced,) = inherited["displaced_slas"]
    assert displaced["id"] == "scenario.test.0"
    assert "maximum of 1000 kbit/s in policy 'cap'" in displaced["explanation"]
    assert f"scenario.test.0 is not set: {displaced['explanation']}" in heading
    removed = ["scenario.ops.1", "scenario.test.7", "scenario.test.8"]
    assert [sla["id"] for sla in inherited["removed_slas"]] == removed
    assert f"removed, to make way for this scenario's: {', '.join(removed)}" in heading
    policies = {policy["id"]: policy for policy in inherited["policies"]}
    assert {name: p["applied"] for name, p in policies.items()} == {
        "cap": True,
        "scenario.old.0": False,
    }
    assert policies["cap"]["explanation"] == "it applies from the first control"
    assert sdl.get(Namespace.POLICIES, stored).keys() == {
        policy_key(SLA_TARGET, "cap"),
        policy_key(TAIL_SLA, "scenario.old.0"),
    }
