"""Policies on a node that is controlled by ratios: what is sent, and what counts as proof."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.du_model import SIGNALLING, A, B, DuModel
from support.gnbs import CONFIG, LocalGnb, configured
from support.policies import allocation, sla_target, tail_sla
from support.ws_stand_in import CAPTURES, answer
from tandem_ric.core.control.commissioning import Commissioning
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.slicing.rules import Claims
from tandem_ric.interfaces.a1.types import ALLOCATION, SLA_TARGET, TAIL_SLA
from tandem_ric.interfaces.ocudu.indications import indication_of
from tandem_ric.interfaces.ocudu.messages import Reply, UeKey, UeReport

CAP = allocation(maxPrbRatio=25)
GUARANTEE = tail_sla(minRateKbps=0.7 * 45_400)
FIRST_CELL = CONFIG.cells[0].nci


def with_bearers(**options):
    return LocalGnb(DuModel(bearers=True), **options)


def test_the_stand_in_gives_the_captured_replies_and_rates():
    for line in (CAPTURES / "ws-commands.jsonl").read_text().splitlines():
        case, model = json.loads(line), DuModel()
        model.ratios[SIGNALLING] = 0, 50
        sent = case["sent"] if isinstance(case["sent"], str) else json.dumps(case["sent"])

        assert ("error" in answer(model, sent)) == ("error" in case["reply"]), case
        assert model.dl_mbps() == pytest.approx(case["dl_mbps_after"], rel=0.01), case


def test_with_no_policy_only_the_configured_ratios_are_sent_and_only_once():
    gnb = LocalGnb(config=configured({0: {"minimum": 10, "maximum": 30}})).run(50)

    assert sorted(gnb.model.commands) == [(0, None, 0, 100), (1, 1, 10, 30), (2, 2, 0, 100)]


def test_a_cap_is_pending_until_the_rates_confirm_it_and_ends_with_its_policy():
    gnb = LocalGnb().run()
    cap = gnb.put(ALLOCATION, CAP, SIGNALLING)

    assert gnb.run(3).ric.enforcer.status(cap).is_pending
    assert (gnb.run(12).status(cap)[0], gnb.model.ratios[SIGNALLING]) == ("ENFORCED", (0, 25))
    gnb.delete(cap)
    assert gnb.run(1).model.dl_mbps() == pytest.approx(45.4)


@pytest.mark.parametrize("efficiency", [1.0, 0.26])
def test_an_ignored_cap_is_contradicted_at_any_channel_until_it_is_obeyed(efficiency):
    gnb = LocalGnb()
    for ue in gnb.model.all_ues:
        ue.efficiency = efficiency
    gnb.model.ignored, cap = {SIGNALLING}, gnb.put(ALLOCATION, CAP, SIGNALLING)

    reason, why = gnb.run().status(cap)
    assert (reason, "contradict" in why, "above its max of 13" in why) == ("OTHER_REASON", 1, 1)
    gnb.model.ignored = set()
    assert gnb.run(25).status(cap)[0] == "ENFORCED"


def test_a_cap_that_no_traffic_tests_is_enforced_only_once_that_slice_has_obeyed():
    gnb = with_bearers()
    own = [ue for ue in gnb.model.all_ues if ue.slice == A]
    caps = gnb.put(ALLOCATION, CAP, A), gnb.put(ALLOCATION, CAP, B, "other")
    for offered_kbps, is_enforced in ((5_500, False), (50_000, True), (0, True)):
        for ue in own:
            ue.offered_kbps = offered_kbps
        reason, why = gnb.run().status(caps[0])

        assert (reason == "ENFORCED", "not yet confirmed" in why) == (is_enforced, not is_enforced)
        assert gnb.status(caps[1])[0] == "ENFORCED"


def test_a_cap_that_the_slice_would_keep_to_anyway_is_no_proof():
    gnb = with_bearers()
    gnb.model.ignored, cap = {A}, gnb.put(ALLOCATION, allocation(maxPrbRatio=50), A)

    assert "not yet confirmed" in gnb.run(40).status(cap)[1]


def test_a_guarantee_raises_only_a_min_and_the_other_slice_gets_the_rest():
    gnb = with_bearers()
    sla = gnb.put(TAIL_SLA, GUARANTEE, A)

    assert gnb.run(60).status(sla)[0] == "ENFORCED"
    first = summarise(gnb.run(340).session.controller).slices[0]
    assert (first.attained >= 0.95, first.dl_kbps < 35_000) == (True, True), first
    assert gnb.model.dl_mbps() == pytest.approx(45.4)
    assert {command[3] for command in gnb.model.commands} == {100}


@pytest.mark.parametrize(
    ("guaranteed_kbps", "others_kbps", "least", "most"),
    [(9_000, 0, 0, 0), (9_000, 50_000, 50, 50), (31_780, 2_000, 0, 0), (31_780, 10_000, 66, 90)],
)
def test_a_slice_with_one_busy_ue_gets_no_min_that_would_cap_it(
    guaranteed_kbps, others_kbps, least, most
):
    gnb = with_bearers()
    for ue, kbps in zip(gnb.model.all_ues, (np.inf, others_kbps, 0, others_kbps), strict=True):
        ue.offered_kbps = kbps
    gnb.put(TAIL_SLA, tail_sla(minRateKbps=guaranteed_kbps), A)

    assert least <= gnb.run(41).model.ratios[A][0] <= most
    assert summarise(gnb.session.controller).slices[0].attained == 1


def test_an_ignored_guarantee_is_contradicted():
    gnb = with_bearers()
    gnb.model.ignored, sla = {A}, gnb.put(TAIL_SLA, GUARANTEE, A)

    assert "other slices used its min" in gnb.run().status(sla)[1]


def test_a_guarantee_that_poor_channels_make_miss_is_enforced_and_leaves_others_some_prbs():
    gnb = with_bearers()
    for ue in gnb.model.all_ues:
        ue.efficiency = 0.26
    sla = gnb.put(TAIL_SLA, GUARANTEE, A)

    assert gnb.run(60).status(sla)[0] == "ENFORCED"
    assert summarise(gnb.session.controller).slices[0].attained == 0
    assert (gnb.model.ratios[A], gnb.model.dl_mbps(B) > 0.5) == ((94, 100), True)


def test_light_traffic_that_is_all_served_meets_a_guarantee_although_packets_are_in_transit():
    gnb = with_bearers()
    for ue in gnb.model.all_ues:
        ue.offered_kbps = 1000
    gnb.put(TAIL_SLA, GUARANTEE, A)

    assert summarise(gnb.run(40).session.controller).slices[0].attained == 1


def test_while_ues_are_in_no_known_slice_a_slice_without_ues_is_unknown_and_not_met():
    gnb = with_bearers()
    gnb.said = {ue.rnti: None for ue in gnb.model.all_ues}
    sla = gnb.put(TAIL_SLA, GUARANTEE, A)

    first, *_, unassigned = summarise(gnb.run(40).session.controller).slices
    assert (first.attained, first.dl_kbps) == (None, None)
    assert (unassigned.name, unassigned.dl_kbps) == ("unassigned", pytest.approx(45_400))
    assert "not yet confirmed" in gnb.status(sla)[1]


@pytest.mark.parametrize("others", [SIGNALLING, None])
def test_a_wrongly_placed_ue_whose_plain_share_equals_an_ignored_cap_confirms_nothing(others):
    gnb = LocalGnb()
    gnb.said = {ue.rnti: others for ue in gnb.model.all_ues} | {0x44: A}
    cap = gnb.run().put(ALLOCATION, CAP, A)

    assert "not yet confirmed" in gnb.run(40).status(cap)[1]


def test_a_cap_that_equals_the_plain_share_is_confirmed_by_the_fall_to_it():
    gnb = with_bearers()
    gnb.model.all_ues[2].slice = B
    cap = gnb.run().put(ALLOCATION, CAP, A)

    assert gnb.run().status(cap)[0] == "ENFORCED"


@pytest.mark.parametrize("most_prbs", [0, 2])
def test_ues_that_cannot_use_their_min_do_not_contradict_it(most_prbs):
    gnb = with_bearers()
    sla = gnb.put(TAIL_SLA, GUARANTEE, A)
    for ue in gnb.run().model.all_ues[::2]:
        ue.most_prbs = most_prbs

    assert gnb.run().status(sla)[0] == "ENFORCED"


@pytest.mark.parametrize("cells", [({},), ({}, {})])
def test_a_guarantee_is_not_enforced_once_its_ues_are_no_longer_known(cells):
    gnb = with_bearers(config=configured(*cells))
    sla = gnb.put(TAIL_SLA, GUARANTEE, A)
    gnb.run().said = dict.fromkeys((0x44, 0x46))

    assert "none that is known to be this one's" in gnb.run().status(sla)[1]


@pytest.mark.parametrize(("guaranteed_kbps", "attained"), [(31_780, None), (5_000, 1)])
def test_beside_an_unassigned_ue_a_window_is_met_or_unknown(guaranteed_kbps, attained):
    gnb = with_bearers(config=configured({}, {}))
    gnb.said = {0x46: None}
    gnb.put(SLA_TARGET, sla_target(guaDlThptPerSlice=guaranteed_kbps), A)

    assert summarise(gnb.run(50).session.controller).slices[0].attained == attained


def test_a_starved_dus_rates_are_unknown_and_confirm_nothing():
    gnb = LocalGnb()
    gnb.model.error_indications, cap = 240, gnb.put(ALLOCATION, CAP, SIGNALLING)

    assert "not yet confirmed" in gnb.run().status(cap)[1]
    assert summarise(gnb.session.controller).slices[2].dl_kbps is None
    assert "no usable rate" in check(gnb)["0"].explanation


def test_a_check_takes_no_unknown_rate_for_a_capped_one():
    gnb = with_bearers()
    gnb.model.ignored, commissioning = {A}, Commissioning(gnb.session.context, None)
    while not commissioning.is_done:
        gnb.model.error_indications = 0 if gnb.session.controller.probe is None else 240
        commissioning.step(gnb.run(1).session.controller.latest.usage)

    assert commissioning.slices[0].follows is None


def test_a_fall_that_other_ues_cause_does_not_clear_an_ignored_cap():
    gnb = LocalGnb()
    gnb.said, others = {0x44: A}, gnb.model.all_ues[1:]
    for ue in others:
        ue.offered_kbps = 0
    cap = gnb.run().put(ALLOCATION, CAP, A)
    gnb.run()
    for ue in others:
        ue.offered_kbps = np.inf

    assert "contradict" in gnb.run().status(cap)[1]


def test_an_idle_unassigned_ue_whose_queue_is_unknown_hides_no_miss():
    gnb = with_bearers()
    gnb.keeps = lambda ue: ue._replace(buffer_kbit=(ue.buffer_kbit[0], np.nan))
    gnb.model.ignored, gnb.said, gnb.model.all_ues[3].offered_kbps = {A}, {0x47: None}, 0
    gnb.put(TAIL_SLA, GUARANTEE, A)

    assert summarise(gnb.run(40).session.controller).slices[0].attained == 0


def test_a_rate_limit_holds_while_one_ues_rate_is_unknown():
    gnb = with_bearers(protocol="sctp")
    prbs = {ue.rnti: ue for ue in gnb.model.all_ues}
    gnb.keeps = lambda ue: ue._replace(
        used_prbs=(prbs[ue.key.rnti].prbs, 0),
        served_kbps=(np.nan, np.nan) if ue.key.rnti == 0x44 else ue.served_kbps,
    )
    gnb.put(SLA_TARGET, sla_target(maxDlThptPerSlice=8_000, maxUlThptPerSlice=8_000), A)

    assert 5 < gnb.run().model.dl_mbps(A) <= 8


def test_impossible_values_are_unknown():
    ue = UeReport(UeKey(0, 1, None, True), served_kbps=(1e12, 5), kbps_per_prb=(1e-300, 900))
    indication = indication_of(0, [ue._replace(used_prbs=(53, 52))], [(0, 0)], LocalGnb().node)

    values = indication.served_kbps, indication.kbps_per_prb, indication.used_prbs[..., 0]
    np.testing.assert_equal(np.hstack(values), [[np.nan] * 3, [5, 900, 52]])


def test_with_unknown_channels_a_cap_is_contradicted_only_by_a_rate_that_it_cannot_carry():
    gnb = LocalGnb(config=configured({}, {}), protocol="sctp")
    gnb.keeps = lambda ue: ue._replace(kbps_per_prb=(np.nan, np.nan))
    cap = gnb.put(ALLOCATION, CAP, SIGNALLING)
    assert "not yet confirmed" in gnb.run().status(cap)[1]

    gnb.model.ignored, gnb.model.ratios[SIGNALLING] = {SIGNALLING}, (0, 100)
    assert "contradict" in gnb.run().status(cap)[1]
    gnb.model.ignored = set()
    gnb.delete(cap)
    assert check(gnb)["0"].follows


def test_a_rate_limit_over_unlike_cells_is_judged_on_their_sum_and_not_by_an_idle_uplink():
    gnb = with_bearers(config=configured({}, {}))
    gnb.other_cells = [DuModel(bearers=True)]
    for ue in gnb.other_cells[0].all_ues:
        ue.efficiency = 0.26
    limits = sla_target(maxDlThptPerSlice=15_000, maxUlThptPerSlice=15_000)
    policy = gnb.put(SLA_TARGET, limits, A)

    assert gnb.run(50).status(policy)[0] == "ENFORCED"
    assert 12.8 < gnb.model.dl_mbps(A) + gnb.other_cells[0].dl_mbps(A) <= 15


def test_rate_limits_for_both_directions_become_a_max_that_keeps_to_them():
    gnb = LocalGnb()
    limits = sla_target(maxDlThptPerSlice=20_000, maxUlThptPerSlice=20_000)
    policy = gnb.put(SLA_TARGET, limits, SIGNALLING)

    assert gnb.run(30).status(policy)[0] == "ENFORCED"
    assert 18.5 < gnb.model.dl_mbps() <= 20


def test_minimums_for_different_directions_that_do_not_fit_together_are_not_enforced():
    gnb = with_bearers()
    down = gnb.put(ALLOCATION, allocation(minPrbRatio=70, direction="downlink"), A)
    gnb.put(ALLOCATION, allocation(minPrbRatio=70, direction="uplink"), B, "other")

    assert "only 47%" in gnb.run().status(down)[1]


DEDICATED = configured({0: {"dedicated": 20, "minimum": 20}})
NARROW = configured({0: {"maximum": 30}})


@pytest.mark.parametrize(
    ("options", "type_id", "policy", "key", "advice"),
    [
        ({}, ALLOCATION, allocation(maxPrbRatio=25, direction="uplink"), A, 'direction "both"'),
        ({}, SLA_TARGET, sla_target(maxDlThptPerSlice=10_000), A, "10698 kbit/s up"),
        ({}, SLA_TARGET, sla_target(maxDlThptPerSlice=9e3, maxUlThptPerSlice=1e3), A, "935 kbit/s"),
        ({}, SLA_TARGET, sla_target(maxDlThptPerSlice=99, maxUlThptPerSlice=99), A, "whole PRBs"),
        ({}, SLA_TARGET, sla_target(maxDlThptPerUe=9e3, maxUlThptPerUe=9e3), A, "whole slice"),
        ({}, ALLOCATION, allocation(minPrbRatio=100), A, "at most 94%"),
        ({}, ALLOCATION, allocation(dedicatedPrbRatio=10), A, "lacks DEDICATED_PRBS"),
        ({}, TAIL_SLA, tail_sla(maxDelayMs=20, direction="uplink"), A, "DELAY in the uplink"),
        ({"config": configured({}, {}), "protocol": "sctp"}, TAIL_SLA, GUARANTEE, A, "lacks CQI"),
        ({"observe": True}, ALLOCATION, CAP, A, "--observe"),
        ({"config": DEDICATED}, TAIL_SLA, tail_sla(minRateKbps=1), A, "would erase"),
        ({"config": NARROW}, ALLOCATION, allocation(minPrbRatio=40), A, "at most 30%"),
        ({"config": NARROW}, TAIL_SLA, GUARANTEE, A, "the 16692 kbit/s"),
        ({"config": NARROW}, SLA_TARGET, sla_target(guaDlThptPerSlice=2e4), A, "the 16692 kbit/s"),
        ({}, TAIL_SLA, tail_sla(minRateKbps=1, windowMs=50), A, "du_report_period"),
        ({"config": configured(test_rntis=range(0))}, ALLOCATION, CAP, SIGNALLING, "test mode"),
        ({"config": configured({}, {0: {"maximum": 50}})}, ALLOCATION, CAP, A, "differ between"),
        (
            {"config": configured({}, {})},
            *(ALLOCATION, allocation(cells=[FIRST_CELL], maxPrbRatio=25), A, "does not name"),
        ),
    ],
)
def test_what_ratios_cannot_do_safely_is_not_applicable_and_changes_nothing(
    options, type_id, policy, key, advice
):
    gnb = LocalGnb(**options).run(2)
    sent = list(gnb.model.commands)
    reason, why = gnb.status(gnb.put(type_id, policy, key))

    assert (reason, advice in why) == ("STATEMENT_NOT_APPLICABLE", True), why
    assert gnb.run().model.commands == sent


@pytest.mark.parametrize(
    ("options", "touched"),
    [
        ({"observe": True}, set()),
        ({"config": DEDICATED}, {B, SIGNALLING}),
        ({"config": configured(test_rntis=range(0))}, {A, B}),
    ],
)
def test_a_locked_slice_is_sent_nothing_on_connecting_checking_or_exit(options, touched):
    gnb = with_bearers(**options).run(2)
    check(gnb)
    gnb.send(gnb.commands.for_exit())

    assert {command[:2] for command in gnb.model.commands} == touched


def test_over_e2_a_limit_binds_only_the_cell_that_it_names():
    gnb = LocalGnb(config=configured({}, {}), protocol="sctp").run(2)
    gnb.put(ALLOCATION, allocation(cells=[FIRST_CELL + 1], maxPrbRatio=25), A)

    ratios = gnb.run(2).session.controller.latest.control.ratios
    assert ratios.maximum[:, 0].tolist() == [100, 25]


PERCENT = st.integers(0, 100)


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 30), PERCENT), min_size=3, max_size=3),
        min_size=2,
        max_size=2,
    ),
    st.lists(st.tuples(PERCENT, PERCENT), min_size=3, max_size=3),
    st.sampled_from(["ws", "sctp"]),
    st.integers(0, 1000),
)
def test_whatever_is_asked_ratios_keep_to_the_configuration_and_leave_room(
    cells, asked, protocol, seed
):
    cells = cells if protocol == "sctp" else cells[:1] * 2
    slices = [
        {i: {"minimum": min(pair), "maximum": max(pair)} for i, pair in enumerate(cell)}
        for cell in cells
    ]
    gnb, rng = LocalGnb(config=configured(*slices), protocol=protocol), np.random.default_rng(seed)
    for number, (key, pair) in enumerate(zip((A, B, SIGNALLING), asked, strict=True)):
        bounds = allocation(minPrbRatio=min(pair), maxPrbRatio=max(pair))
        gnb.put(ALLOCATION, bounds, key, f"bounds-{number}")
        sla = gnb.put(TAIL_SLA, tail_sla(minRateKbps=1), key, f"sla-{number}")
        gnb.session.amend(dict.fromkeys(sla.statements, True))  # even where it is not applicable
    controller, shape = gnb.run(1).session.controller, gnb.node.shape
    claims = Claims(
        rng.choice([0, 5, 40, np.inf], shape), rng.integers(0, 2, shape) * 1.0, np.zeros(shape)
    )

    minimum, maximum = controller.decide(controller.latest.usage, claims).ratios
    configuration = gnb.node.rrm_policy.configured
    assert ((minimum >= 0) & (minimum <= maximum) & (maximum <= configuration.maximum)).all()
    assert (minimum >= np.minimum(configuration.minimum, maximum)).all()
    assert (minimum.sum(axis=1) <= 94).all()
    assert protocol == "sctp" or (minimum[0] == minimum[1]).all()


def test_a_min_is_lowered_before_another_is_raised():
    gnb = with_bearers()
    first = gnb.put(ALLOCATION, allocation(minPrbRatio=80), B)
    gnb.run(3).delete(first)
    gnb.put(ALLOCATION, allocation(minPrbRatio=80), A)

    assert gnb.run(1).model.commands[-2:] == [(2, 2, 0, 100), (1, 1, 80, 100)]


def test_a_refusal_is_reported_and_everything_is_sent_again_a_second_later():
    gnb = LocalGnb().run(2)
    control, commands = gnb.session.controller.latest.control, gnb.commands
    commands.for_control(
        control.__replace__(ratios=control.ratios._replace(minimum=control.ratios.minimum + 1)), 5.0
    )
    commands.on_reply(Reply("no"), 5.0)

    assert commands.outcomes.pop().detail == "no"
    assert [len(commands.for_control(control, now_s)) for now_s in (5.5, 6.0)] == [0, 3]


def check(gnb):
    commissioning = Commissioning(gnb.session.context, None)
    while not commissioning.is_done:
        commissioning.step(gnb.run(1).session.controller.latest.usage)
    return {found.name: found for found in commissioning.slices.values()}


def test_a_check_tells_slices_that_follow_from_ignored_and_idle_ones_and_leaves_no_cap():
    gnb = with_bearers()
    gnb.model.ignored = {B}
    mins = [gnb.put(ALLOCATION, allocation(minPrbRatio=10), key, str(key)) for key in (A, B)]
    assert "not yet confirmed" in gnb.run().status(mins[0])[1]

    found = check(gnb)

    assert [found[name].follows for name in ("1-000001", "2-000002", "0")] == [True, False, None]
    assert found["1-000001"].kbps == pytest.approx([22_700, 11_300, 22_700], rel=0.05)
    assert (found["1-000001"].delay_ms, gnb.model.ratios[A]) == (100, (10, 100))
    assert [gnb.run().status(policy)[0] for policy in mins] == ["ENFORCED", "OTHER_REASON"]
