import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from support.policies import path, sla_target
from support.services import ROOT, command, environment, eventually, free_ports, tandem
from tandem_ric.core.radio.link import rate_table
from tandem_ric.interfaces.a1.types import SLA_TARGET
from tandem_ric.interfaces.sdl import Namespace, open_sdl


def results(*arguments, **options):
    done = tandem(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def up(folder, *arguments, **options):
    place = "--port", free_ports(4), "--state-dir", folder
    return results("up", *arguments, "--speed", "max", *place, **options)


@pytest.fixture
def running(tmp_path):
    """`tandem up` in a process group of its own, as a terminal would start it."""
    port = free_ports(4)
    scenario, trace = tmp_path / "two-slices.toml", tmp_path / "busy.csv"
    slice_table = '[[slices]]\nname = "s{0}"\nsst = {0}\napplication = "download"\nues = 2\n'
    scenario.write_text(slice_table.format(1) + slice_table.format(2))
    trace.write_text("time,ue,Rate (kb/s),cqi\n" + "".join(f"{t},a,200000,10\n" for t in range(9)))
    place = "--port", port, "--state-dir", tmp_path
    arguments = command(
        "up",
        scenario,
        "--traces",
        trace,
        "--column",
        "dl_kbps=Rate (kb/s)",
        "--speed",
        "max",
        *place,
        "--json",
    )
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, env=environment(), start_new_session=True
    ) as process:
        process.port = port
        process.xapp = httpx.Client(base_url=f"http://127.0.0.1:{port + 1}", trust_env=False)
        eventually(lambda: process.xapp.get("/v1/nodes/two-slices").json().get("round"), 150)
        yield process
        process.kill()


def ports_are_free(first):
    for port in range(first, first + 4):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return False
    return True


@pytest.mark.parametrize(("scenario", "sdl"), [("default", "sqlite"), ("five-slices", "redis")])
def test_the_services_give_exactly_what_simulate_gives(tmp_path, request, scenario, sdl):
    where = ("--sdl", request.getfixturevalue("redis_server").url) if sdl == "redis" else ()
    run = scenario, "--ticks", 600, "--seed", 4

    live = up(tmp_path, *run, *where)

    assert live.pop("rounds_learned") == 60
    assert live == results("simulate", *run)


def test_users_own_parts_run_in_the_services_as_in_simulate(tmp_path):
    run = (
        *("examples/gaming.toml", "--ticks", 200),
        *("--signals", "examples.my_learner:EpsilonGreedy"),
        *("--slicer", "examples.my_slicer:SmallestFirst"),
        *("--oracle", "examples.my_oracle:by_channel"),
    )

    live = up(tmp_path, *run, cwd=ROOT)

    assert live.pop("rounds_learned") == 20
    assert live == results("simulate", *run, cwd=ROOT)


def test_a_slice_sla_raises_its_throughput_until_it_is_deleted(running):
    def next_round():
        """Return the downlink rates of a round that starts after this call."""
        first = running.xapp.get("/v1/nodes/two-slices").json()["round"] + 3
        report = eventually(
            lambda: (r := running.xapp.get("/v1/nodes/two-slices").json())["round"] >= first and r
        )
        return report["measurements"]["DRB.UEThpDl"]["values"][0]

    half_kbps = pytest.approx(100 * rate_table("nr")[0, 10] / 2, rel=0.05)  # of about 39,450

    assert next_round() == [half_kbps] * 2
    sla = sla_target(guaDlThptPerSlice=30_000)
    assert running.xapp.put(path(SLA_TARGET), json=sla).status_code == 201
    assert next_round()[0] >= 30_000
    assert running.xapp.delete(path(SLA_TARGET)).status_code == 204
    assert next_round() == [half_kbps] * 2


def test_ctrl_c_prints_the_results_and_leaves_nothing_running(running, tmp_path):
    second = tandem("up", "--port", free_ports(4), "--state-dir", tmp_path)
    assert (second.returncode, "another `tandem up` is using it" in second.stderr) == (2, True)

    os.killpg(running.pid, signal.SIGINT)

    assert json.load(running.stdout)["rounds"] > 0
    assert running.wait() == 0
    assert ports_are_free(running.port)


HANG_UP = """
import itertools, os, socket
from contextlib import suppress

from tandem_ric.core.radio.oracle import allocate

calls = itertools.count()


def once(*arguments):
    "Allocate as usual, but once close the E2 connection of the xApp that this runs in."
    if next(calls) == 100:
        for fd in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError), socket.fromfd(fd, socket.AF_INET6, socket.SOCK_STREAM) as own:
                if own.getpeername() and own.getsockname()[1:2] == (int(os.environ["E2_PORT"]),):
                    own.shutdown(socket.SHUT_RDWR)
    return allocate(*arguments)
"""


def test_it_fails_if_e2_drops_rather_than_report_the_last_connection(tmp_path):
    (tmp_path / "hang_up.py").write_text(HANG_UP)
    port = free_ports(4)
    run = "--oracle", "hang_up:once", "--ticks", 300, "--speed", "max", "--port", port, "--json"

    done = tandem("up", *run, cwd=tmp_path, E2_PORT=str(port + 3))

    assert (done.returncode, done.stdout) == (1, "")
    assert "error: the E2 connection dropped" in done.stderr
    assert "no results for the 300 ticks" in done.stderr


def test_ticks_that_a_slow_xapp_missed_are_counted(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nfrom tandem_ric.core.radio.oracle import allocate\n"
        "def rule(*arguments): return time.sleep(0.05) or allocate(*arguments)"
    )
    (tmp_path / "fast.toml").write_text(
        'tick_ms = 10\n[[slices]]\nname = "a"\nsst = 1\napplication = "download"\nues = 2'
    )
    run = "fast.toml", "--oracle", "slow:rule", "--ticks", 200, "--port", free_ports(4)

    live = results("up", *run, cwd=tmp_path)

    assert live["ticks_missed"] == 200 - live["ticks"] > 0


def test_of_two_runs_that_start_on_one_redis_one_is_refused(redis_server):
    def start(scenario):
        place = "--port", free_ports(4), "--sdl", redis_server.url
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        run = subprocess.Popen(command("up", scenario, *place), env=environment(), **pipes)
        stack.enter_context(run)
        stack.callback(run.kill)
        return run

    with ExitStack() as stack:
        runs = [start("default"), start("bursty")]
        (refused,) = eventually(lambda: [run for run in runs if run.poll() is not None], 150)
        assert refused.returncode == 2
        assert "another `tandem up` is using it" in refused.stderr.read()
        (other,) = (run for run in runs if run is not refused)
        assert any("mean score" in line for line in other.stdout)
        other.kill()

    after = "--sdl", redis_server.url, "--ticks", 20, "--port", free_ports(4), "--speed", "max"
    assert results("up", "five-slices", *after)["rounds_learned"] == 2


def test_it_is_refused_on_the_sdl_of_a_running_xapp(site):
    site.xapp().start().wait()

    done = tandem("up", "--port", free_ports(4), "--ticks", 10, **site.settings)

    assert (done.returncode, "is already running on it" in done.stderr) == (2, True)


def test_it_is_refused_if_another_rapp_has_its_node(tmp_path):
    open_sdl(None, tmp_path).write(Namespace.LEARNERS, {"lease/default": b"elsewhere:8080"})

    done = tandem("up", "--port", free_ports(4), "--ticks", 10, "--state-dir", tmp_path)

    assert done.returncode == 2
    assert "another rApp on this SDL has node 'default'" in done.stderr


def test_no_service_outlives_kill_9(running):
    running.kill()

    eventually(lambda: ports_are_free(running.port))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--speed", "fast"], "--speed must be a number"),
        (["--duration", "-1"], "--duration must be a positive"),
        (["--load", "nan"], "--load must be above 0"),
        (["--signals", "olass"], "did you mean 'olas'?"),
        (["--slicer", "nowhere:Thing"], "cannot load --slicer 'nowhere:Thing'"),
        (["--traces", "absent.zip"], "absent.zip"),
        (["--host", "0.0.0.0"], "set TANDEM_TOKEN"),
        (["--sdl", "mysql://localhost"], "--sdl must start with"),
        (["five-slices", "--load", "9"], "more than the 80254 kbit/s that a cell can carry"),
        (["absent.toml"], "absent.toml: no such file"),
    ],
)
def test_bad_input_gets_one_message_and_stores_nothing(tmp_path, arguments, words):
    done = tandem("up", *arguments, "--port", free_ports(4), cwd=tmp_path)

    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert words in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_named(tmp_path):
    port = free_ports(4)

    with socket.create_server(("127.0.0.1", port + 3)):
        done = tandem("up", "--port", port, cwd=tmp_path)

    assert done.returncode == 2
    assert f"127.0.0.1:{port + 3}: Address already in use" in done.stderr
