"""A policy is ENFORCED only while the nodes in its scope are known to apply it."""

import dataclasses
from contextlib import closing

import numpy as np
import pytest

from support.cells import node_info, slice_json
from support.nodes import RawStream, RemoteCells, Toy, connected, lacking, refuse, ticking
from support.policies import (
    allocation,
    path,
    put,
    receiver,
    signal,
    sla_target,
    status,
    tail_sla,
)
from support.reports import explained, fulfilment
from support.services import eventually
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import ALLOCATION, CONTROL_SIGNAL, SLA_TARGET, TAIL_SLA
from tandem_ric.interfaces.applications import ApplicationClient
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.xapp.state.policy import PolicyRecord, policy_key

GUARANTEE = tail_sla(minRateKbps=30_000)


def test_a_node_that_refuses_controls_is_named_with_its_cause_until_it_applies_one(xapp):
    toy = Toy()
    toy.apply = refuse
    with connected(xapp, toy), receiver() as subscriber, ticking(toy):
        put(xapp, TAIL_SLA, GUARANTEE, notificationDestination=subscriber.url)

        assert status(xapp, TAIL_SLA) == "OTHER_REASON"
        assert (
            "control-failed-to-execute: the scheduler is locked" in explained(xapp)["explanation"]
        )
        assert subscriber.next_status()["enforceStatus"] == "NOT_ENFORCED"
        assert xapp.json("/v1/nodes/test/summary")["refused_controls"] > 0

        del toy.apply
        assert subscriber.next_status() == {"enforceStatus": "ENFORCED"}
        assert explained(xapp)["explanation"] == "applied in 1 cell"


def test_a_policy_is_not_enforced_before_a_control_has_carried_it(xapp):
    with connected(xapp, Toy()) as toy:
        toy.run(5)
        put(xapp, TAIL_SLA, GUARANTEE)
        toy.run(1)  # this answers the last control from before the policy
        assert status(xapp, TAIL_SLA) == "OTHER_REASON"

        toy.run(1)
        assert status(xapp, TAIL_SLA) == "ENFORCED"


def test_a_node_that_never_answers_controls_applies_nothing(xapp):
    put(xapp, TAIL_SLA, GUARANTEE)
    toy = Toy()
    with RawStream(xapp.e2) as stream:
        stream.set_up(toy.node)
        for _ in range(12):
            stream.indicate(toy.step())
            next(stream.replies)

        assert explained(xapp)["explanation"] == "node 'test' does not answer controls"


@pytest.mark.parametrize(
    ("type_id", "policy", "field", "value", "words"),
    [
        (TAIL_SLA, GUARANTEE, "quota_prbs", 50, "a smaller quota"),
        (ALLOCATION, allocation(minPrbRatio=70), "quota_prbs", 50, "a smaller quota"),
        (ALLOCATION, allocation(maxPrbRatio=20), "max_prbs", 100, "a higher maximum"),
        (ALLOCATION, allocation(dedicatedPrbRatio=20), "dedicated_prbs", 0, "fewer dedicated"),
        (ALLOCATION, allocation(scheduler="water-filling"), "scheduler", 0, "another scheduler"),
        (SLA_TARGET, sla_target(maxDlThptPerUe=100), "max_ue_kbps", np.inf, "a higher rate limit"),
    ],
)
def test_a_node_that_applies_less_than_it_was_asked(xapp, type_id, policy, field, value, words):
    toy = Toy()
    toy.apply = lambda control: dataclasses.replace(control, **{field: np.full((2, 1, 2), value)})
    put(xapp, type_id, policy)
    put(xapp, SLA_TARGET, sla_target(2, maxUlThptPerSlice=9000), "other")
    with connected(xapp, toy):
        toy.run(3)

        assert status(xapp, type_id) == "OTHER_REASON"
        assert words in explained(xapp, type_id)["explanation"]
        assert status(xapp, SLA_TARGET, "other") == "ENFORCED"


@pytest.mark.parametrize("limit", ["maxDlThptPerSlice", "maxDlThptPerUe"])
def test_shares_keep_to_a_limit_and_a_node_that_exceeds_it_is_found_out(xapp, limit):
    put(xapp, SLA_TARGET, sla_target(**{limit: 2000}))
    with connected(xapp, Toy()) as toy:
        toy.run(30)
        rates = xapp.json("/v1/nodes/test")["measurements"]["DRB.UEThpDl"]["values"]
        assert (rates[0][0], status(xapp, SLA_TARGET)) == (pytest.approx(2000), "ENFORCED")

        toy.sends["served_kbps"] = 8000.0
        toy.run(30)
        assert status(xapp, SLA_TARGET) == "OTHER_REASON"
        assert "measurements exceed it" in explained(xapp, SLA_TARGET)["explanation"]

        put(xapp, SLA_TARGET, sla_target(**{limit: 9000}))
        toy.run(2)
        assert status(xapp, SLA_TARGET) == "ENFORCED"


def test_a_node_that_uses_more_prbs_than_the_maximum_is_found_out(xapp):
    put(xapp, ALLOCATION, allocation(maxPrbRatio=20))
    with connected(xapp, Toy()) as toy:
        toy.run(30)
        assert status(xapp, ALLOCATION) == "ENFORCED"

        toy.sends["used_prbs"] = 50.0
        toy.run(20)
        assert "measurements exceed it" in explained(xapp, ALLOCATION)["explanation"]


def test_a_delay_that_no_cell_can_have_replaces_no_sla(xapp):
    with connected(xapp, Toy()) as toy:
        toy.run(1)
        put(xapp, TAIL_SLA, working := tail_sla(maxDelayMs=500))

        impossible = tail_sla(maxDelayMs=0.001)
        answer = xapp.http.put(path(TAIL_SLA), json=impossible, params={"keepApplicable": True})

    assert (answer.status_code, xapp.json(path(TAIL_SLA))) == (400, working)


def with_overlapping(site, older, newer, names="ab"):
    """Start an xApp on two stored policies for one slice, which no PUT would let stand together."""

    def stored(objectives, at, **snssai):
        policy = sla_target(**objectives) | {"scope": {"sliceId": slice_json(1) | snssai}}
        return PolicyRecord(policy=policy, updated_by="", updated_at=at).to_bytes()

    keys = (policy_key(SLA_TARGET, name) for name in names)
    records = stored(older, "2026"), stored(newer, "2027", sd="FFFFFF")
    with closing(open_sdl(site.settings["TANDEM_SDL"], site.folder)) as sdl:
        sdl.write(Namespace.POLICIES, dict(zip(keys, records, strict=True)))
    return site.xapp().start().wait()


@pytest.mark.parametrize(
    "newer",
    [
        {"guaDlThptPerSlice": 0},
        {"guaDlThptPerSlice": 10**9},
        {"guaDlThptPerSlice": 1000, "maxNumberOfUes": 5},
    ],
)
def test_a_newer_stored_policy_that_applies_nothing_leaves_the_older_in_force(site, newer):
    xapp = with_overlapping(site, {"guaDlThptPerSlice": 30_000}, newer)
    with connected(xapp) as cells:
        assert cells.settled()[0, 0, 0].sum() >= 30_000
        assert status(xapp, SLA_TARGET, "a") == "ENFORCED"


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_of_equal_stored_policies_the_one_in_force_has_the_nodes_fault(site, names):
    xapp = with_overlapping(site, *[{"maxDlThptPerSlice": 1000}] * 2, names)
    toy = Toy()
    toy.apply = lambda control: dataclasses.replace(control, max_slice_kbps=control.max_ue_kbps)
    with connected(xapp, toy):
        toy.run(3)
        assert "a higher rate limit" in explained(xapp, SLA_TARGET, names[1])["explanation"]


def test_of_stored_policies_that_overlap_the_newest_holds_until_it_is_deleted(site):
    xapp = with_overlapping(site, {"maxDlThptPerSlice": 1000}, {"maxDlThptPerSlice": 9000})
    with connected(xapp) as cells:
        assert cells.settled()[0, 0, 0].sum() == pytest.approx(9000)
        assert [status(xapp, SLA_TARGET, name) for name in "ab"] == ["OTHER_REASON", "ENFORCED"]

        xapp.http.delete(path(SLA_TARGET, "b"))

        assert cells.settled()[0, 0, 0].sum() == pytest.approx(1000)
        assert status(xapp, SLA_TARGET, "a") == "ENFORCED"


@pytest.mark.parametrize(
    ("post", "words"), [(refuse, "the scheduler is locked"), (lambda _: None, "other levels")]
)
@pytest.mark.parametrize("lifetime", [{}, {"validRounds": 50}])
def test_a_signal_that_the_node_refuses_or_ignores(xapp, post, words, lifetime):
    toy = Toy()
    toy.post = post
    with connected(xapp, toy):
        toy.run(1)
        put(xapp, CONTROL_SIGNAL, signal([[2, 1]], **lifetime))
        toy.run(25)

        assert status(xapp, CONTROL_SIGNAL) == "OTHER_REASON"
        assert words in explained(xapp, CONTROL_SIGNAL)["explanation"]


@pytest.mark.parametrize(
    ("missing", "type_id", "policy"),
    [
        ("QUOTA", TAIL_SLA, GUARANTEE),
        ("CQI", SLA_TARGET, sla_target(guaDlThptPerSlice=1000)),
        ("DELAY", TAIL_SLA, tail_sla(maxDelayMs=10)),
        ("RATE_LIMIT", SLA_TARGET, sla_target(guaDlThptPerSlice=30_000, maxUlThptPerUe=1000)),
        ("MAX_PRBS", ALLOCATION, allocation(maxPrbRatio=20)),
        ("DEDICATED_PRBS", ALLOCATION, allocation(dedicatedPrbRatio=70)),
        ("SCHEDULER", ALLOCATION, allocation(scheduler="water-filling")),
        ("SIGNAL", CONTROL_SIGNAL, signal([[1, 1]])),
    ],
)
def test_a_policy_that_needs_more_than_the_node_has_names_it(xapp, missing, type_id, policy):
    put(xapp, type_id, policy)
    with connected(xapp, Toy(lacking(missing))) as toy:
        toy.run(3)

        assert status(xapp, type_id) == "STATEMENT_NOT_APPLICABLE"
        assert f"lacks {missing}" in explained(xapp, type_id)["explanation"]
        assert toy.controls[-1].quota_prbs.ravel().tolist() == [50] * 4
        assert missing not in str(xapp.json("/v1/nodes")[0]["capabilities"].values()).split("'")


def test_applications_read_from_the_xapp_a_signal_that_their_node_cannot_carry(xapp):
    put(xapp, CONTROL_SIGNAL, signal([[2, 1]]))
    with connected(xapp, Toy(lacking("SIGNAL"))) as toy:
        toy.run(11)

        heard = ApplicationClient(xapp.url, "test", ue_id=1).signal()

        assert (heard.downlink, heard.uplink, toy.levels.tolist()) == (2, 1, [[0, 0]])
        assert status(xapp, CONTROL_SIGNAL) == "ENFORCED"


def test_a_node_gets_controls_no_more_often_than_it_takes_them(xapp):
    with connected(xapp, Toy(lacking(control_period_ticks=4))) as toy:
        toy.run(10)

    assert [control.tick for control in toy.controls] == [0, 4, 8]


def test_a_silent_node_is_evidence_of_nothing(xapp):
    put(xapp, TAIL_SLA, GUARANTEE)
    weak, sound = Toy(node_info("weak", (2,)), served_kbps=1.0), Toy()
    with connected(xapp, weak):
        weak.run(200)
        assert (status(xapp, TAIL_SLA), fulfilment(xapp)["state"]) == ("ENFORCED", "VIOLATED")

        eventually(lambda: status(xapp, TAIL_SLA) == "OTHER_REASON")
        assert explained(xapp)["explanation"] == "no node in scope reports; 'weak' is silent"
        assert (fulfilment(xapp)["state"], fulfilment(xapp)["attained"]) == ("UNKNOWN", None)

        with connected(xapp, sound):
            sound.run(300)
            assert explained(xapp)["explanation"] == "applied in 1 cell; 1 silent node is left out"
            assert fulfilment(xapp)["state"] == "MET"


@pytest.mark.parametrize("sd", ["FFFFFF", "ffffff"])
def test_the_reserved_sd_names_the_slice_that_has_none(xapp, sd):
    def guarantee(**snssai):
        return sla_target(guaDlThptPerSlice=25_000) | {"scope": {"sliceId": slice_json(1) | snssai}}

    with connected(xapp, Toy()) as toy, ticking(toy):
        put(xapp, SLA_TARGET, guarantee(sd=sd))
        put(xapp, SLA_TARGET, guarantee(sd="000000"), "real")

        assert status(xapp, SLA_TARGET) == "ENFORCED"
        assert status(xapp, SLA_TARGET, "real") == "SCOPE_NOT_APPLICABLE"
        assert xapp.http.put(path(SLA_TARGET, "none"), json=guarantee()).status_code == 409


def test_a_node_is_told_that_its_cell_is_taken(xapp):
    with (
        connected(xapp, RemoteCells(node_info("first", (1, 2)))) as first,
        ticking(first),
        pytest.raises(InputError, match="cell 2 in 001/01 is taken by node 'first'"),
        connected(xapp, RemoteCells(node_info("second", (2, 3)))),
    ):
        pass
