"""Whole processes on a gNB: over each driver, against a stand-in and against the real DU."""

import json
import random
import signal
from types import SimpleNamespace

import pytest

from support import local_sctp
from support.cells import node_info
from support.du_model import SIGNALLING, A, DuModel
from support.e2_stand_in import E2StandIn
from support.gnbs import DU_YML, NODE_ID, on_slice
from support.nodes import RemoteCells, connected
from support.ocudu import PROGRAM, Du, has_sctp
from support.policies import allocation, path, put, status, tail_sla
from support.services import A1, Process, Site, command, eventually, free_ports, tandem
from support.ws_stand_in import REPORT, WsStandIn
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import ALLOCATION, TAIL_SLA
from tandem_ric.interfaces.ocudu.remote_control import SUBSCRIBE
from tandem_ric.models import shipped_model
from tandem_ric.xapp.southbound.ocudu.websocket import MAX_MESSAGE_BYTES

CAP = on_slice(allocation(maxPrbRatio=25), SIGNALLING)
NODE = f"/v1/nodes/{NODE_ID}"


def stand_in(protocol, **options):
    model, port = DuModel(**options), free_ports()
    peer = (WsStandIn if protocol == "ws" else E2StandIn)(model, port)
    flags = "--gnb", f"{protocol}://127.0.0.1:{port}", "--gnb-config", DU_YML
    settings = {} if protocol == "ws" else local_sctp.ENVIRONMENT
    return SimpleNamespace(peer=peer, model=model, flags=flags, settings=settings)


@pytest.fixture(params=["ws", "sctp", "ws on the DU", "sctp on the DU"])
def gnb(request, tmp_path):
    protocol, _, is_real = request.param.partition(" ")
    if not is_real:
        return stand_in(protocol)
    if not PROGRAM or (protocol == "sctp" and not has_sctp()):  # even in CI
        pytest.skip("it needs OCUDU's odu in TANDEM_TEST_OCUDU, and for E2 a kernel with SCTP")
    du = Du(tmp_path, protocol)
    return SimpleNamespace(peer=du, model=du, flags=du.flags, settings={})


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


def start(site, gnb, *flags):
    return site.xapp(*gnb.flags, *flags, **gnb.settings).start().wait()


def explained(xapp, type_id):
    return xapp.json(path(type_id).replace("/A1-P/v2", "/v1"))


def until_rate(gnb, mbps):
    eventually(lambda: gnb.model.dl_mbps() == pytest.approx(mbps, rel=0.05))


def test_under_up_a_cap_takes_effect_and_ends_with_its_policy_or_the_run(gnb, site):
    port = free_ports(4)
    arguments = command("up", *gnb.flags, "--port", port, "--json")
    up = site.own(Process(arguments, site.folder / "up.log", **site.settings, **gnb.settings))
    a1 = "--a1", f"http://127.0.0.1:{port + 1}"
    cap = "policy", "set", "cap", "--slice", "0", "--max-prbs", "25%", *a1
    with gnb.peer:
        up.start()
        until_rate(gnb, 45.4)
        one_way = eventually(lambda: tandem(*cap).stdout, timeout_s=150)
        assert "NOT_ENFORCED" in one_way
        assert "--both-directions" in one_way

        tandem(*cap, "--both-directions")
        eventually(lambda: "  ENFORCED" in tandem("policy", "list", *a1).stdout)
        until_rate(gnb, 11.9)
        tandem("policy", "delete", "cap", *a1)
        until_rate(gnb, 45.4)
        tandem(*cap, "--both-directions")
        until_rate(gnb, 11.9)

        up.process.send_signal(signal.SIGINT)
        assert up.process.wait(30) == 0, up.log.read_text()
        until_rate(gnb, 45.4)
    results = json.loads(up.log.read_text().splitlines()[-1])
    assert (results["node_id"], results["mean_utility"]) == (NODE_ID, None)


def test_after_a_kill_the_next_start_restores_the_ratios_even_with_no_stored_state(gnb, site):
    with gnb.peer:
        xapp = start(site, gnb)
        put(xapp, ALLOCATION, CAP)
        until_rate(gnb, 11.9)
        xapp.kill()
        until_rate(gnb, 11.9)

        site.settings["TANDEM_SDL"] += ".new"
        start(site, gnb)
        until_rate(gnb, 45.4)


def test_a_check_finds_a_slice_whose_cap_is_acknowledged_and_ignored(gnb, site):
    """Stock test UEs are in no ordinary slice, whatever the operator says."""
    ues = site.folder / "ues.csv"
    name, first = ("rnti", 0x44) if "ws://" in gnb.flags[1] else ("f1ap_id", 0)
    ues.write_text(f"{name},slice\n" + "".join(f"{first + n},1-000001\n" for n in range(4)))
    with gnb.peer:
        xapp = start(site, gnb, "--ue-slices", ues)
        until_rate(gnb, 45.4)
        eventually(lambda: (xapp.json(NODE) or {}).get("ues") == [[4, 0, 0, 0]])
        done = tandem("check", NODE_ID, "--a1", xapp.url)
        put(xapp, ALLOCATION, on_slice(CAP, A))

        assert (done.returncode, "briefly cap traffic" in done.stderr) == (1, True)
        assert "slice 1-000001: DOES NOT FOLLOW" in done.stdout
        eventually(lambda: "contradict" in explained(xapp, ALLOCATION)["explanation"])
        assert status(xapp, ALLOCATION) == "OTHER_REASON"


def test_a_check_confirms_a_slice_that_follows(gnb, site):
    with gnb.peer:
        xapp = start(site, gnb)
        until_rate(gnb, 45.4)
        eventually(lambda: (xapp.json(NODE) or {}).get("ues") == [[0, 0, 4, 0]])
        done = tandem("check", "--a1", xapp.url, "--json")

        assert done.returncode == 0, done.stdout + done.stderr
        assert [found["follows"] for found in json.loads(done.stdout)["slices"]] == [
            None,
            None,
            True,
        ]
        until_rate(gnb, 45.4)


@pytest.mark.parametrize("protocol", ["ws", "sctp"])
def test_a_guarantee_holds_for_ues_that_are_named_over_rest(protocol, site):
    gnb = stand_in(protocol, bearers=True)
    name = "rnti" if protocol == "ws" else "f1ap_id"
    entries = [
        {name: getattr(ue, name), "slice": "{}-{:06x}".format(*ue.slice)}
        for ue in gnb.model.all_ues
    ]
    with gnb.peer:
        xapp = start(site, gnb)
        eventually(lambda: (xapp.json(NODE) or {}).get("ues") == [[0, 0, 0, 4]])
        assert xapp.http.put(f"{NODE}/ue-slices", json=entries).is_success
        put(xapp, TAIL_SLA, on_slice(tail_sla(minRateKbps=31_780), A))

        eventually(lambda: explained(xapp, TAIL_SLA)["fulfilment"]["state"] == "MET")
        eventually(lambda: status(xapp, TAIL_SLA) == "ENFORCED")


def test_a_gnb_that_restarts_gets_its_cap_again(site):
    gnb = stand_in("ws")
    xapp = start(site, gnb)
    put(xapp, ALLOCATION, CAP)
    for _ in range(2):
        gnb.model.ratios[SIGNALLING] = 0, 100
        eventually(lambda: status(xapp, ALLOCATION) == "SCOPE_NOT_APPLICABLE")
        with gnb.peer:
            eventually(lambda: status(xapp, ALLOCATION) == "ENFORCED")
            assert gnb.model.ratios[SIGNALLING] == (0, 25)


def test_an_observer_only_subscribes(site):
    gnb = stand_in("ws")
    with gnb.peer:
        xapp = start(site, gnb, "--observe")
        put(xapp, ALLOCATION, CAP)
        eventually(lambda: status(xapp, ALLOCATION) == "STATEMENT_NOT_APPLICABLE")
        assert "left alone" in tandem("check", "--a1", xapp.url).stdout
        assert xapp.terminate() == 0

    assert gnb.peer.requests == [SUBSCRIBE]


def test_a_refused_command_is_the_policys_explanation(site):
    gnb = stand_in("ws")
    gnb.peer.error = "procedure failed"
    with gnb.peer:
        xapp = start(site, gnb)
        put(xapp, ALLOCATION, CAP)
        eventually(lambda: "procedure failed" in explained(xapp, ALLOCATION)["explanation"])


def test_what_emulated_runs_stored_does_not_reach_a_gnb_nor_the_other_way(site):
    gnb, emulated = stand_in("ws"), site.xapp().start().wait()
    put(emulated, ALLOCATION, CAP, "emulated")
    emulated.http.post("/v1/models", content=shipped_model())
    with gnb.peer:
        xapp = start(site, gnb)
        put(xapp, ALLOCATION, on_slice(CAP, A), "real")
        eventually(lambda: gnb.model.ratios[A] == (0, 25))

        assert gnb.model.ratios[SIGNALLING] == (0, 100)
        listed = [each.json(f"{A1}/{ALLOCATION}/policies") for each in (emulated, xapp)]
        assert listed == [["emulated"], ["real"]]
        assert [len(each.json("/v1/models")["models"]) for each in (emulated, xapp)] == [2, 1]
        assert emulated.json("/v1/nodes") == []
        with pytest.raises(InputError, match="real gNB"), connected(xapp, RemoteCells(node_info())):
            pass


def test_a_second_replica_stands_by_until_the_first_is_gone(site):
    gnb = stand_in("ws")
    with gnb.peer:
        first = start(site, gnb)
        put(first, ALLOCATION, CAP)
        eventually(lambda: status(first, ALLOCATION) == "ENFORCED")
        second = start(site, gnb)
        eventually(lambda: status(second, ALLOCATION) == "ENFORCED")
        assert gnb.peer.requests.count(SUBSCRIBE) == 1

        first.process.send_signal(signal.SIGHUP)
        assert first.process.wait(30) == 0
        eventually(lambda: second.json(NODE))
        until_rate(gnb, 11.9)


def test_fuzzed_and_oversized_messages_cost_log_lines_and_control_goes_on(site):
    gnb, rng = stand_in("ws"), random.Random(1)
    with gnb.peer:
        xapp = start(site, gnb)
        eventually(lambda: xapp.json(NODE))
        gnb.peer.send(b"[" * 100_000)
        for _ in range(300):
            data = bytearray(REPORT.encode())
            data[rng.randrange(len(data))] = rng.choice(b'0123456789-e"{}[],\xff')
            gnb.peer.send(bytes(data))
        gnb.peer.send(b" " * (MAX_MESSAGE_BYTES + 1))
        eventually(lambda: "exceeds limit" in xapp.log.read_text())
        put(xapp, ALLOCATION, CAP)

        eventually(lambda: status(xapp, ALLOCATION) == "ENFORCED")
    log = xapp.log.read_text()
    assert ("a message was dropped" in log, "Traceback" in log) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--gnb", "ws://127.0.0.1:1"), "needs --gnb-config"),
        (("--gnb-config", DU_YML), "--gnb-config needs --gnb"),
        (("--observe",), "--observe needs --gnb"),
        (("--gnb", "127.0.0.1:1", "--gnb-config", DU_YML), "must be ws://HOST:PORT"),
        (("--gnb", "ws://127.0.0.1:99999", "--gnb-config", DU_YML), "must be ws://HOST:PORT"),
        (("--gnb", "ws://127.0.0.1:1", "--gnb-config", DU_YML, "--load", 2), "for the emulator"),
    ],
)
def test_flags_that_do_not_go_together_are_refused_before_anything_starts(
    arguments, cause, tmp_path
):
    done = tandem("up", *arguments, cwd=tmp_path)

    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
