import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from support.cells import REPLAYED_FILE
from tandem_ric.cli.main import app
from tandem_ric.core.signals.registry import LEARNERS


def simulate(*arguments):
    result = CliRunner().invoke(app, ["simulate", *map(str, arguments), "--json"])
    assert result.exit_code == 0, result.exception
    return json.loads(result.stdout)


@pytest.mark.parametrize("signals", LEARNERS)
def test_one_seed_gives_one_result(signals):
    first, again, other = (
        simulate("--ticks", 150, "--signals", signals, "--seed", s) for s in (1, 1, 2)
    )

    assert first == again
    assert first["mean_utility"] != other["mean_utility"]
    assert (first["ticks"], first["rounds"], first["traces"]) == (150, 15, "synthetic")
    assert first["slices"][0]["target"] is first["slices"][0]["attained"] is None


def test_a_run_shorter_than_a_round_has_no_utility():
    assert simulate("five-slices", "--ticks", 3)["mean_utility"] is None


@pytest.mark.parametrize("learner", ["conservative", "olas"])
def test_a_learner_beats_no_signal_on_replayed_raca_traces_in_overload(real_data, learner):
    run = REPLAYED_FILE, "--traces", real_data / "raca-5g.zip", "--load", 1.5

    on, off = (simulate(*run, "--signals", name)["mean_utility"] for name in (learner, "off"))

    assert on > off


def test_duacs_own_decisions_meet_more_slas_than_even_and_adaptive(real_data):
    def slas_met(slicer):
        run = simulate("five-slices", "--traces", real_data / "raca-5g.zip", "--slicer", slicer)
        assert run["guard_share"] == 0
        return sum(row["attained"] >= row["target"] for row in run["slices"])

    assert slas_met("duac-no-guard") > max(slas_met("even"), slas_met("adaptive"))


@pytest.mark.parametrize("folder", ["commag", "tractor"])
def test_scope_logs_are_replayed_at_the_load_asked_for(real_data, folder):
    run = simulate(REPLAYED_FILE, "--traces", real_data / folder, "--ticks", 500, "--load", 0.8)

    assert run["dl_load"] == pytest.approx(0.8)


@pytest.mark.parametrize("traces", ["raca-5g.zip", "commag", "tractor"])
def test_sessions_from_each_public_set_come_near_the_load_asked_for(real_data, traces):
    run = simulate("--traces", real_data / traces, "--ticks", 1000, "--load", 1.5)

    assert run["dl_load"] == pytest.approx(1.5, rel=0.05)


def test_a_run_says_how_its_traces_were_scaled_and_what_was_assumed(real_data):
    arguments = "--traces", str(real_data / "raca-5g.zip"), "--ticks", "100"

    run, printed = simulate(*arguments), CliRunner().invoke(app, ["simulate", *arguments]).stdout

    words = " ".join(printed.split())
    assert f"sessions ×{run['session_scale']:.3g}" in words
    assert all(sentence in words for sentence in run["assumptions"])
    assert "ping" in words
    assert "In download: logged bytes are cut into downloads of up to 10 s" in words


def test_a_run_accounts_for_its_traffic_and_its_ues_moves():
    run = simulate("mobility", "--ticks", 300)

    for total in run["totals"].values():
        assert total.pop("offered_kbit") == pytest.approx(sum(total.values()))
    served_kbps = sum(row["dl_kbps"] for row in run["slices"])
    assert run["totals"]["downlink"]["served_kbit"] == pytest.approx(30 * served_kbps)
    assert min(run["mobility"].values()) > 0 == run["refused_controls"]
    assert 300 <= run["video"]["mean_kbps"] <= 4500


def test_help_imports_nothing_heavy_and_the_services_import_no_extra():
    def imported(*modules):
        code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    services = (f"tandem_ric.{name}.service" for name in ("rapp", "xapp", "emulator"))
    assert not imported("tandem_ric.cli.main") & {"numpy", "pydantic", "httpx", "rich"}
    assert not imported(*services) & {"torch", "matplotlib", "gymnasium", "redis"}


@pytest.mark.parametrize("load", [0.4, 1.0, 1.5])
@pytest.mark.parametrize("traces", [None, "raca-5g.zip", "commag", "tractor"])
def test_with_no_sla_and_no_signal_users_get_what_they_would_with_no_ric(real_data, traces, load):
    run = "--ticks", 300, "--load", load, *(("--traces", real_data / traces) if traces else ())

    default, no_ric = simulate(*run, "--signals", "off"), simulate(*run, "--slicer", "none")

    assert no_ric["signals"] == "off"
    assert default["mean_utility"] == pytest.approx(no_ric["mean_utility"], abs=1e-9)


def test_an_sla_for_each_cell_has_the_attainment_of_the_worst(tmp_path):
    (scenario := tmp_path / "uneven.toml").write_text("""
        [[slices]]
        name = "gold"
        sst = 1
        application = "download"
        backlogged = true
        ues = 4
        slas = [{ min_rate_kbps = 4000, probability = 0.95 }]
        [[cells]]
        count = 97
        [[cells]]
        count = 3
        dl_prbs = 6
    """)

    (sla,) = simulate(scenario, "--ticks", 100)["slices"][0]["slas"]
    printed = CliRunner().invoke(app, ["simulate", str(scenario), "--ticks", "100"]).stdout

    assert (sla["attained"], sla["cells"], sla["cells_missed"]) == (0, 100, 3)
    assert "missed in 3" in " ".join(printed.split())
