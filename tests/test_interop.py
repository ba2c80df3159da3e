"""Other people's tools against the running services."""

import importlib
import json
import os
import subprocess
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    positive_data_acceptance,
    status_code_conformance,
)

from support.needs import program, unavailable
from support.nodes import connected
from support.policies import allocation, put, receiver, signal, sla_target, tail_sla
from support.services import Site, eventually
from tandem_ric.interfaces.a1.types import (
    ALLOCATION,
    CONTROL_SIGNAL,
    SLA_TARGET,
    SLA_TARGET_V4,
    TAIL_SLA,
)
from tandem_ric.interfaces.e2.channel import SERVICE

EXAMPLES = int(os.environ.get("TANDEM_TEST_API_EXAMPLES", "12"))
VALID = {
    SLA_TARGET: sla_target(guaDlThptPerSlice=5000),
    SLA_TARGET_V4: sla_target(dlSlicePriority=2),
    CONTROL_SIGNAL: signal([[1, 2]]),
    TAIL_SLA: tail_sla(maxDelayMs=20),
    ALLOCATION: allocation(minPrbRatio=10),
}
REAL = {
    "policyId": "p",
    "policy_id": "p",
    "node_id": "default",
    "cell": 1,
    "ue_id": 1,
}
# O-RAN's file 2.0.1 leaves 404 out of these; later versions have it.
KNOWN_MISSING_404 = {
    "PUT /policytypes/{policyTypeId}/policies/{policyId}",
    "GET /policytypes/{policyTypeId}/policies",
}


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("interop")) as site, receiver() as site.receiver:
        site.rapp_, site.xapp_, site.emulator_ = site.loop()
        eventually(lambda: site.rapp_.json("/v1/cells"))
        yield site


def explore(operation, base_url, destination):
    """Send valid and invalid requests, half of them about things that exist. Return the codes."""
    modes = schemathesis.GenerationMode
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes)
    codes = set()

    def check(case, type_id, with_valid_body):
        if "notificationDestination" in (case.query or {}):
            case.query["notificationDestination"] = destination
        if type_id:
            real = REAL | {"policyTypeId": type_id, "type_id": type_id}
            case.path_parameters = {
                name: real.get(name, v) for name, v in case.path_parameters.items()
            }
            is_policy_put = "/policytypes/" in case.path and case.method == "PUT"
            if with_valid_body and is_policy_put and case.meta.generation.mode is modes.POSITIVE:
                case.body = VALID[type_id]
        # Checking a node takes seconds for each slice that is busy.
        response = case.call(base_url=base_url, timeout=120)
        # A schema cannot say which type's policy fits a path, or that a minimum is below a maximum.
        excluded = [positive_data_acceptance]
        if response.status_code == 404 and operation.label in KNOWN_MISSING_404:
            excluded += [status_code_conformance, content_type_conformance]
        case.validate_response(response, excluded_checks=excluded)
        codes.add(response.status_code)

    def run(examples, *strategies):
        tuned = settings(max_examples=examples, suppress_health_check=list(HealthCheck))
        tuned(given(*strategies)(check))()

    run(EXAMPLES, cases, st.sampled_from([*VALID, None, None]), st.booleans())
    if "/policytypes/" in operation.path:  # so that a policy's life does not depend on the draws
        run(2, operation.as_strategy(), st.just(SLA_TARGET), st.just(True))
    return codes


def explore_all(schema, base_url, destination):
    operations = [result.ok() for result in schema.get_all_operations()]
    return set().union(*(explore(operation, base_url, destination) for operation in operations))


def test_schemathesis_with_o_rans_openapi_file(loop, real_data):
    schema = schemathesis.openapi.from_path(real_data / "a1" / "a1p_v2.0.1.yaml")

    codes = explore_all(schema, f"{loop.xapp_.url}/A1-P/v2", loop.receiver.url)

    assert codes >= {200, 201, 204, 400, 404}


@pytest.mark.parametrize("name", ["rapp_", "xapp_", "emulator_"])
def test_schemathesis_with_our_own_openapi_documents(loop, name):
    service = getattr(loop, name)
    schema = schemathesis.openapi.from_dict(service.json("/openapi.json"))

    assert 200 in explore_all(schema, service.url, loop.receiver.url)


def test_a_client_generated_from_o_rans_file_completes_a_policys_life(
    xapp, real_data, tmp_path, monkeypatch
):
    generator = [program("openapi-python-client"), "generate", "--meta", "none"]
    # The generator wants status codes as strings, which a trip through JSON makes them.
    document = schemathesis.openapi.from_path(real_data / "a1" / "a1p_v2.0.1.yaml").raw_schema
    (tmp_path / "a1p.json").write_text(json.dumps(document))
    source = ["--path", tmp_path / "a1p.json", "--output-path", tmp_path / "a1p"]
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    subprocess.run([*generator, *source, "--config", tmp_path / "config.json"], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    client = importlib.import_module("a1p").Client(
        f"{xapp.url}/A1-P/v2", httpx_args={"trust_env": False}
    )
    body = importlib.import_module("a1p.models").PolicyObject.from_dict(VALID[SLA_TARGET])

    def call(verb, suffix="", **arguments):
        name = f"{verb}_policytypes_policy_type_id_policies_policy_id{suffix}"
        (file,) = tmp_path.glob(f"a1p/api/*/{name}.py")
        operation = importlib.import_module(f"a1p.api.{file.parent.name}.{name}")
        return operation.sync_detailed(SLA_TARGET, "life", client=client, **arguments)

    assert [call("put", body=body).status_code for _ in range(2)] == [201, 200]
    assert call("get").parsed == body
    assert call("get", "_status").parsed["enforceStatus"] == "NOT_ENFORCED"
    assert call("delete").status_code == 204
    assert call("get").parsed.status == 404


RICSDL_READER = """
import json, time
from ricsdl.syncstorage import SyncStorage

sdl, events = SyncStorage(), []
sdl.subscribe_channel("tandem_policies", lambda channel, news: events.extend(news), "changes")
sdl.handle_events()
print("subscribed", flush=True)
while not (events and (kpis := sdl.get("tandem_kpis", {"test"}))):
    sdl.handle_events()
    time.sleep(0.01)
policies = {k: json.loads(v) for k, v in sdl.find_and_get("tandem_policies", "policy/*").items()}
print(json.dumps({"events": events, "policies": policies, "kpis": json.loads(kpis["test"])}))
"""


def test_ricsdl_reads_our_policies_and_kpis_and_gets_our_events(tmp_path, redis_server):
    python = os.environ.get("TANDEM_TEST_RICSDL", "")
    if not Path(python).is_file():
        unavailable("TANDEM_TEST_RICSDL does not name a Python that has ricsdl")
    address = {"DBAAS_SERVICE_HOST": "127.0.0.1", "DBAAS_SERVICE_PORT": str(redis_server.port)}

    with Site(tmp_path, redis_server.url) as site:
        xapp = site.xapp().start().wait()
        reader = subprocess.Popen(
            [python, "-c", RICSDL_READER], env=address, stdout=subprocess.PIPE
        )
        site.callback(reader.kill)
        assert reader.stdout.readline() == b"subscribed\n"
        put(xapp, SLA_TARGET, VALID[SLA_TARGET])
        with connected(xapp) as cells:
            cells.run(30)
            seen = json.loads(reader.communicate(timeout=60)[0])

    key = f"policy/{SLA_TARGET}/p"
    assert key in seen["events"]
    assert seen["policies"][key]["policy"] == VALID[SLA_TARGET]
    assert seen["kpis"]["measurements"]["DRB.UEThpDl"]["unit"] == "kbit/s"


def test_grpcurl_lists_and_calls_the_e2_service(loop):
    grpcurl, address = [program("grpcurl"), "-plaintext"], loop.xapp_.e2
    assert SERVICE in subprocess.check_output([*grpcurl, address, "list"], text=True).split()

    request = ["-max-time", "60", "-d", '{"node_id": "default", "reporting_period_ms": 100}']
    call = [*grpcurl, *request, address, f"{SERVICE}/Subscribe"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        first = json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")
        process.kill()

    assert first["records"][0]["slice"] == "video"
    assert first["records"][0]["measurements"][0]["name"] == "DRB.UEThpDl"
