"""A1-P v2 against the running server. Test names carry their A1TS 6.2.x case numbers."""

import json

import jsonschema
import pytest

from support.cells import slice_json
from support.nodes import connected, ticking
from support.policies import allocation, path, put, receiver, signal, sla_target, status, tail_sla
from support.services import A1
from tandem_ric.interfaces.a1.types import (
    ALLOCATION,
    CONTROL_SIGNAL,
    SLA_TARGET,
    SLA_TARGET_V4,
    TAIL_SLA,
)

SLA = sla_target(guaDlThptPerSlice=5000)
VALID = {
    SLA_TARGET: SLA,
    SLA_TARGET_V4: sla_target(guaDlThptPerSlice=5000, dlSlicePriority=2),
    CONTROL_SIGNAL: signal([[1, 2]], validRounds=3),
    TAIL_SLA: tail_sla(cells=[1], maxDelayMs=20, probability=0.999),
    ALLOCATION: allocation(minPrbRatio=10, scheduler="round-robin"),
}
UNKNOWN = "ORAN_Unknown_1.0.0"
NO_NODE = {"enforceStatus": "NOT_ENFORCED", "enforceReason": "SCOPE_NOT_APPLICABLE"}
ENFORCED = {"enforceStatus": "ENFORCED"}


def detail(response, code):
    """Check that a response is the ProblemDetails for `code`, and return its detail."""
    assert response.status_code == code, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == code
    return response.json()["detail"]


def test_1_1_query_all_type_ids(xapp):
    assert sorted(xapp.json(A1)) == sorted(VALID)


@pytest.mark.parametrize("type_id", VALID)
def test_1_2_query_a_type(xapp, type_id):
    schemas = xapp.json(f"{A1}/{type_id}")
    put(xapp, type_id, VALID[type_id])
    its_status = xapp.json(path(type_id) + "/status")

    assert "$ref" not in json.dumps(schemas)
    for name, instance in (("policySchema", VALID[type_id]), ("statusSchema", its_status)):
        assert jsonschema.validators.validator_for(schemas[name]) is jsonschema.Draft7Validator
        jsonschema.validate(instance, schemas[name])
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(instance | {"extra": 1}, schemas[name])


def test_1_3_query_an_unknown_type(xapp):
    assert SLA_TARGET in detail(xapp.http.get(f"{A1}/{UNKNOWN}"), 404)


@pytest.mark.parametrize("type_id", VALID)
def test_2_1_create_a_policy(xapp, type_id):
    response = xapp.http.put(path(type_id, "my%20sla"), json=VALID[type_id])

    assert (response.status_code, response.json()) == (201, VALID[type_id])
    assert xapp.json(response.headers["location"]) == VALID[type_id]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({}, "scope: Field required"),
        (sla_target(), "at least one objective"),
        (sla_target(guaDlThptPerSlice=-1), "sliceSlaObjectives.guaDlThptPerSlice: Input should be"),
        (sla_target(guaDlThptPerSlice="5"), "guaDlThptPerSlice: Input should be a valid number"),
        (sla_target(guaDlThptPerSlice=None), "guaDlThptPerSlice is null"),
        (sla_target(guaDlThptPerSlice=9, maxDlThptPerSlice=8), "guarantee is above its maximum"),
        (sla_target(maxDlPacketDelayPerUe=5), "maxDlPacketDelayPerUe: unknown key"),
        (sla_target(gua_dl_thpt_per_slice=5), "gua_dl_thpt_per_slice: unknown key"),
        (sla_target(sst=256, guaDlThptPerSlice=5), "scope.sliceId.sst"),
        (SLA | {"sliceSlaResources": {}}, "exactly one of cellIdList and taIList"),
    ],
)
def test_2_2_create_an_invalid_policy(xapp, policy, message):
    assert message in detail(xapp.http.put(path(SLA_TARGET), json=policy), 400)
    assert xapp.json(f"{A1}/{SLA_TARGET}/policies") == []


def test_2_3_create_a_policy_of_an_unknown_type(xapp):
    detail(xapp.http.put(path(UNKNOWN), json=SLA), 404)


def test_3_1_query_all_policy_ids(xapp):
    put(xapp, SLA_TARGET, SLA, "a___b")
    put(xapp, SLA_TARGET, sla_target(sst=2, guaDlThptPerSlice=1), "é")

    assert xapp.json(f"{A1}/{SLA_TARGET}/policies") == ["a___b", "é"]
    assert xapp.json(f"{A1}/{TAIL_SLA}/policies") == []


def test_3_2_query_policy_ids_of_an_unknown_type(xapp):
    detail(xapp.http.get(f"{A1}/{UNKNOWN}/policies"), 404)


def test_3_3_query_a_policy(xapp):
    put(xapp, SLA_TARGET, SLA)

    assert xapp.json(path(SLA_TARGET)) == SLA


def test_3_4_query_an_unknown_policy(xapp):
    detail(xapp.http.get(path(SLA_TARGET)), 404)


def test_3_5_query_a_status(xapp):
    put(xapp, SLA_TARGET, SLA)

    assert xapp.json(path(SLA_TARGET) + "/status") == NO_NODE


def test_3_6_query_the_status_of_an_unknown_policy(xapp):
    detail(xapp.http.get(path(SLA_TARGET) + "/status"), 404)


def test_4_1_update_a_policy(xapp):
    put(xapp, SLA_TARGET, SLA)

    for policy in (SLA, sla_target(guaDlThptPerSlice=6000)):
        response = xapp.http.put(path(SLA_TARGET), json=policy)
        assert (response.status_code, response.json()) == (200, policy)
        assert xapp.json(path(SLA_TARGET)) == policy


def test_4_2_an_invalid_update_changes_nothing(xapp):
    put(xapp, SLA_TARGET, SLA)

    detail(xapp.http.put(path(SLA_TARGET), content=b'{"scope":'), 400)

    assert xapp.json(path(SLA_TARGET)) == SLA


def test_5_1_delete_a_policy(xapp):
    put(xapp, SLA_TARGET, SLA)

    response = xapp.http.delete(path(SLA_TARGET))

    assert (response.status_code, response.content) == (204, b"")
    assert xapp.json(path(SLA_TARGET)) is None


def test_5_2_delete_an_unknown_policy(xapp):
    detail(xapp.http.delete(path(SLA_TARGET)), 404)


def test_6_1_notifications_are_set_changed_and_cancelled(xapp):
    with receiver() as first, receiver() as second, receiver() as witness:
        put(xapp, SLA_TARGET, SLA, notificationDestination=first.url)
        with connected(xapp) as cells, ticking(cells):
            assert first.next_status() == ENFORCED
            put(xapp, SLA_TARGET, SLA, notificationDestination=second.url)
        assert second.next_status() == NO_NODE

        put(xapp, SLA_TARGET, SLA)
        put(xapp, ALLOCATION, VALID[ALLOCATION], notificationDestination=witness.url)
        with connected(xapp) as cells, ticking(cells):
            assert witness.next_status() == ENFORCED
        assert witness.next_status() == NO_NODE
        assert first.posts.empty()
        assert second.posts.empty()


def test_a_notification_is_retried_and_a_redirect_is_not_followed(xapp):
    with receiver() as elsewhere, receiver((307, {"Location": elsewhere.url}), (500, {})) as flaky:
        put(xapp, SLA_TARGET, SLA, notificationDestination=flaky.url)

        with connected(xapp) as cells, ticking(cells):
            assert [flaky.next_status() for _ in range(3)] == [ENFORCED] * 3

        assert elsewhere.posts.empty()


@pytest.mark.parametrize(
    ("method", "where", "allowed"),
    [
        ("POST", A1, {"GET"}),
        ("PUT", f"{A1}/{SLA_TARGET}", {"GET"}),
        ("POST", f"{A1}/{SLA_TARGET}/policies", {"GET"}),
        ("PATCH", path(SLA_TARGET), {"GET", "PUT", "DELETE"}),
    ],
)
def test_other_methods_get_405(xapp, method, where, allowed):
    response = xapp.http.request(method, where)

    detail(response, 405)
    assert set(response.headers["allow"].split(", ")) == allowed


@pytest.mark.parametrize(
    ("first", "second", "conflicts"),
    [
        ((SLA_TARGET, SLA), (SLA_TARGET, SLA), True),
        ((SLA_TARGET, SLA), (SLA_TARGET, sla_target(maxDlThptPerSlice=4999)), True),
        ((SLA_TARGET, SLA), (SLA_TARGET, sla_target(maxDlThptPerSlice=5000)), False),
        ((SLA_TARGET, SLA), (TAIL_SLA, tail_sla(cells=[4], minRateKbps=1)), True),
        ((SLA_TARGET, SLA), (TAIL_SLA, tail_sla(maxDelayMs=9)), False),
        ((SLA_TARGET, SLA), (SLA_TARGET, sla_target(guaUlThptPerSlice=1)), False),
        (
            (TAIL_SLA, tail_sla(cells=[1, 2], minRateKbps=1)),
            (SLA_TARGET, sla_target(cells=[2], guaDlThptPerSlice=1)),
            True,
        ),
        (
            (TAIL_SLA, tail_sla(cells=[1], minRateKbps=1)),
            (TAIL_SLA, tail_sla(cells=[2], minRateKbps=1)),
            False,
        ),
        (
            (ALLOCATION, allocation(1, minPrbRatio=60)),
            (ALLOCATION, allocation(2, [3], minPrbRatio=41)),
            True,
        ),
        (
            (ALLOCATION, allocation(1, minPrbRatio=60)),
            (ALLOCATION, allocation(2, minPrbRatio=40)),
            False,
        ),
        (
            (ALLOCATION, allocation(1, [1], minPrbRatio=60)),
            (ALLOCATION, allocation(2, [2], minPrbRatio=60)),
            False,
        ),
        ((CONTROL_SIGNAL, signal([[1, 1]])), (CONTROL_SIGNAL, signal([[2, 2]])), True),
    ],
)
def test_a_policy_that_contradicts_another_gets_409(xapp, first, second, conflicts):
    put(xapp, *first, "first")

    response = xapp.http.put(path(second[0], "second"), json=second[1])

    assert response.status_code == (409 if conflicts else 201)
    assert (xapp.json(path(second[0], "second")) is None) == conflicts


@pytest.mark.parametrize(
    ("policy", "reason", "explanation"),
    [
        (SLA, "ENFORCED", "applied in 1 cell"),
        (sla_target(sst=9, guaDlThptPerSlice=1), "SCOPE_NOT_APPLICABLE", "has slice sst 9"),
        (sla_target(cells=[9], guaDlThptPerSlice=1), "SCOPE_NOT_APPLICABLE", "policy's scope"),
        (sla_target(maxNumberOfUes=3), "STATEMENT_NOT_APPLICABLE", "enforce maxNumberOfUes"),
        (sla_target(guaDlThptPerSlice=60_001), "STATEMENT_NOT_APPLICABLE", "than the 60000 kbit/s"),
        *(
            (SLA | {"sliceSlaResources": {"taIList": [area]}}, reason, "cell")
            for tac, reason in (("000001", "ENFORCED"), ("000002", "SCOPE_NOT_APPLICABLE"))
            for area in [{"plmnId": slice_json(1)["plmnId"], "tac": tac}]
        ),
    ],
)
def test_status_has_the_right_reason_and_words_are_one_get_away(xapp, policy, reason, explanation):
    with connected(xapp) as cells:
        cells.run(1)
        put(xapp, SLA_TARGET, policy)
        cells.run(2)

        assert status(xapp, SLA_TARGET) == reason
        assert explanation in xapp.json(f"/v1/policytypes/{SLA_TARGET}/policies/p")["explanation"]


def test_o_rans_own_schemas_accept_our_policy_and_status(xapp, real_data):
    put(xapp, SLA_TARGET, sla_target(cells=[1], guaDlThptPerSlice=1, maxUlThptPerUe=2))

    for suffix, name in (("", "policy_schema_slice_sla_target"), ("/status", "policy_status")):
        schema = json.loads((real_data / "a1" / f"{name}.json").read_text())
        jsonschema.validate(xapp.json(path(SLA_TARGET) + suffix), schema)


RELIABILITY = {"packetSize": 32, "userPlaneLatency": 1, "successProbability": 0.999}
ADDED_IN_4 = {
    "maxDlPacketDelayPerUe": 5,
    "maxUlPacketDelayPerUe": 0.5,
    "maxDlPdcpSduPacketLossRatePerUe": 0.01,
    "maxUlRlcSduPacketLossRatePerUe": 0,
    "minDlReliabilityPerUe": RELIABILITY,
    "minUlReliabilityPerUe": {"packetSize": 32, "userPlaneLatency": 1, " successProbability": 1},
    "maxDlJitterPerUe": 2,
    "maxUlJitterPerUe": 2,
    "dlSlicePriority": 1,
    "ulSlicePriority": 3000,
    "maxDlPktSize": 1500,
    "maxUlPktSize": 160,
}


def test_the_rates_of_version_4_are_enforced(xapp):
    with connected(xapp) as cells:
        put(xapp, SLA_TARGET_V4, sla_target(guaDlThptPerSlice=1000, maxDlThptPerSlice=3000))

        assert cells.settled()[0, 0, 0].sum() == pytest.approx(3000)
        assert status(xapp, SLA_TARGET_V4) == "ENFORCED"


@pytest.mark.parametrize("objective", ADDED_IN_4)
def test_an_objective_that_version_4_adds_is_taken_and_not_enforced(xapp, objective):
    policy = sla_target(guaDlThptPerSlice=1000, **{objective: ADDED_IN_4[objective]})

    assert f"{objective}: unknown key" in detail(xapp.http.put(path(SLA_TARGET), json=policy), 400)
    assert xapp.http.put(path(SLA_TARGET_V4), json=policy).status_code == 201

    assert xapp.json(path(SLA_TARGET_V4)) == policy
    jsonschema.validate(policy, xapp.json(f"{A1}/{SLA_TARGET_V4}")["policySchema"])
    assert status(xapp, SLA_TARGET_V4) == "STATEMENT_NOT_APPLICABLE"
    assert objective in xapp.json(f"/v1/policytypes/{SLA_TARGET_V4}/policies/p")["explanation"]


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        ("dlSlicePriority", 0),
        ("maxDlPacketDelayPerUe", -1),
        ("maxDlPdcpSduPacketLossRatePerUe", 1.5),
        ("maxUlPktSize", "big"),
        ("minDlReliabilityPerUe", {"packetSize": 32, "userPlaneLatency": 1}),
        ("minDlReliabilityPerUe", RELIABILITY | {"successProbability": 99}),
        ("minDlReliabilityPerUe", RELIABILITY | {" successProbability": 0.9}),
    ],
)
def test_version_4_refuses_a_bad_value_as_its_schema_does(xapp, objective, value):
    policy = sla_target(**{objective: value})

    assert objective in detail(xapp.http.put(path(SLA_TARGET_V4), json=policy), 400)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(policy, xapp.json(f"{A1}/{SLA_TARGET_V4}")["policySchema"])
