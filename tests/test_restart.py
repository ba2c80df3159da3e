"""What is stored outlasts processes, on both back ends."""

import pytest

from support.nodes import connected
from support.policies import path, put, receiver, sla_target, status
from support.services import Site, eventually, tandem
from tandem_ric.interfaces.a1.types import SLA_TARGET
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.interfaces.sdl.roster import Replica
from tandem_ric.models import shipped_model

CELL = "/v1/nodes/test/cells/1"
SLA = sla_target(guaDlThptPerSlice=30_000)


@pytest.fixture(params=["sqlite", "redis"])
def site(request, tmp_path):
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else None
    with Site(tmp_path, url) as site:
        site.sdl = open_sdl(site.settings["TANDEM_SDL"], tmp_path)
        yield site


def view(rapp, rounds):
    return eventually(lambda: (cell := rapp.json(CELL)) and cell["rounds"] == rounds and cell)


@pytest.mark.parametrize(("learner", "learned"), [("conservative", "trials"), ("olas", "beliefs")])
def test_policies_models_overrides_and_learning_survive_kill_9(site, learner, learned):
    xapp = site.xapp().start()
    rapp = site.rapp(xapp, "--signals", learner).start().wait()
    put(xapp.wait(), SLA_TARGET, SLA)
    xapp.http.post("/v1/models", content=shipped_model())
    xapp.http.put("/v1/models/active", json={"version": 1})
    with connected(xapp) as cells:
        cells.rounds(12)
        rapp.http.put(f"{CELL}/range", json={"highest": [3, 2]})
        before = view(rapp, 12)
        eventually(
            lambda: b'"sequence":12' in site.sdl.get_all(Namespace.LEARNERS).get("cursor/test", b"")
        )

    for service in (rapp, xapp):
        service.kill()
        service.start()

    with connected(xapp.wait()) as cells:
        after = view(rapp.wait(), 12)
        assert before[learned]
        assert (after[learned], after["highest"]) == (before[learned], [3, 2])
        assert xapp.json("/v1/models")["serving"] == 1
        cells.rounds(2)
        assert (xapp.json(path(SLA_TARGET)), status(xapp, SLA_TARGET)) == (SLA, "ENFORCED")
        view(rapp, 14)
    assert [service.terminate() for service in (rapp, xapp)] == [0, 0]


def test_a_status_that_changed_during_a_restart_is_notified(tmp_path):
    with Site(tmp_path) as site, receiver() as listener:
        xapp = site.xapp().start().wait()
        with connected(xapp) as cells:
            cells.run(1)
            put(xapp, SLA_TARGET, SLA, notificationDestination=listener.url)
            xapp.kill()

        xapp.start()

        eventually(lambda: listener.next_status().get("enforceReason") == "SCOPE_NOT_APPLICABLE")


def test_damaged_or_newer_state_is_refused_by_name_and_never_overwritten(tmp_path):
    policies = {f"policy/{SLA_TARGET}/new": b'{"format": 2}', f"policy/{SLA_TARGET}/cut": b'{"for'}
    state_key = "state/conservative/5/test/1"
    sdl = open_sdl(None, tmp_path)
    sdl.write(Namespace.POLICIES, policies)
    sdl.write(Namespace.LEARNERS, {state_key: b"noise"})
    stranger = {"session": "s", "dialled_at_us": 1, "setup": "CAI="}  # speaks E2 version 2
    sdl.write(Namespace.ROSTER, {"new": Replica(a1_url=None, nodes={"x": stranger}).to_bytes()})

    with Site(tmp_path) as site:
        xapp = site.xapp().start()
        rapp = site.rapp(xapp).start().wait()
        for name, cause in (("new", "has format 2"), ("cut", "is damaged")):
            refusal = xapp.wait().http.put(path(SLA_TARGET, name), json=SLA)
            assert refusal.status_code == 409
            assert f"{SLA_TARGET}/{name}' {cause}" in refusal.json()["detail"]
        with connected(xapp) as cells:
            cells.rounds(3)
            assert f"'{state_key}' is damaged" in view(rapp, 3)["unreadable_state"]
            eventually(lambda: sdl.get(Namespace.LEARNERS, ["cursor/test"]))
            assert sdl.get(Namespace.POLICIES, policies) == policies
            assert sdl.get(Namespace.LEARNERS, [state_key]) == {state_key: b"noise"}

            rapp.http.post(f"{CELL}/reset")
            eventually(lambda: sdl.get(Namespace.LEARNERS, [state_key]) != {state_key: b"noise"})


def test_without_the_sdl_ticks_go_on_and_writes_get_503(tmp_path, redis_server):
    with Site(tmp_path, redis_server.url) as site:
        xapp = site.xapp().start()
        rapp = site.rapp(xapp).start().wait()
        put(xapp.wait(), SLA_TARGET, SLA)
        with connected(xapp) as cells:
            cells.rounds(2)

            redis_server.kill()

            eventually(
                lambda: [s.http.get("/readyz").status_code for s in (rapp, xapp)] == [503] * 2
            )
            assert xapp.http.delete(path(SLA_TARGET)).status_code == 503
            assert rapp.http.post(f"{CELL}/pause").status_code == 503
            assert status(xapp, SLA_TARGET) == "ENFORCED"
            cells.rounds(5)
            view(rapp, 7)

            redis_server.start()

            assert xapp.wait().http.delete(path(SLA_TARGET)).status_code == 204
            cells.rounds(1)
            view(rapp.wait(), 8)


def test_export_and_import_move_everything_between_back_ends(tmp_path, redis_server):
    contents = {
        Namespace.POLICIES: {f"policy/{SLA_TARGET}/..%2F": b"{}"},
        Namespace.MODELS: {"model/1": bytes(range(256))},
        Namespace.LEARNERS: {"state/olas/5/n/1": b"x"},
    }
    source, target = open_sdl(None, tmp_path), open_sdl(redis_server.url, tmp_path)
    for namespace, values in contents.items():
        source.write(namespace, values)
    file = tmp_path / "state.zip"

    assert tandem("state", "export", file, "--state-dir", tmp_path).returncode == 0
    assert tandem("state", "import", file, "--sdl", redis_server.url).returncode == 0

    assert {namespace: target.get_all(namespace) for namespace in contents} == contents
    target.write(Namespace.MODELS, {"model/1": b"newer"})
    assert "already holds" in tandem("state", "import", file, "--sdl", redis_server.url).stderr
    assert "File exists" in tandem("state", "export", file, "--state-dir", tmp_path).stderr
    assert target.get_all(Namespace.MODELS) == {"model/1": b"newer"}
