"""E2AP, KPM and CCC, against PDUs that OCUDU's DU sent or accepted."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycrate_asn1dir.E2AP import E2AP_PDU_Descriptions
from pycrate_asn1rt.codecs import ASN1CodecPER

from support import e2_messages as messages
from support.e2_messages import CAPTURES, CONFIG
from support.e2_stand_in import MAX_BYTES, MAX_CHANGES
from tandem_ric.core.messages import RefusalError
from tandem_ric.core.topology import NO_SST, Plmn, SliceId
from tandem_ric.interfaces.e2ap import ccc, kpm, per, procedures
from tandem_ric.interfaces.e2ap.pdu import MAX_PDU_BYTES, Ie, decode_pdu
from tandem_ric.interfaces.e2ap.procedures import NodeId, RequestId

E2AP_PDU = E2AP_PDU_Descriptions.E2AP_PDU
PLMN, NCI = CONFIG.area.plmn, CONFIG.cells[0].nci
STYLE_5 = kpm.Measurements(["DRB.UEThpDl", "DRB.RlcSduDelayDl", "RRU.PrbUsedDl"], 100)


def action_of(request):
    return messages.actions_of(decode_pdu(request).ies)[1]


def message_of(indication):
    return decode_pdu(indication).ies[Ie.INDICATION_MESSAGE]


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(st.sampled_from(originals)))
    at = st.integers(0, 60) | st.integers(0, len(data))
    for start, patch in draw(
        st.lists(st.tuples(at, st.binary(min_size=1, max_size=2)), max_size=3)
    ):
        data[start : start + len(patch)] = patch
    return bytes(data)


# The DU gives the last capture's cause another criticality than E2AP does.
@pytest.mark.parametrize("number", range(len(CAPTURES) - 1))
def test_captures_encode_to_the_same_bytes(number):
    assert messages.altered(CAPTURES[number], {}) == CAPTURES[number]


@pytest.mark.parametrize("size", [0, 1, 100, 126, 127, 128, 9000])
def test_the_frame_is_that_of_pycrate(size):
    pdu = procedures.control_request(RequestId(2, 65_535), 4095, b"header", bytes(size))
    assert per.encode(E2AP_PDU, per.decode(E2AP_PDU, pdu)) == pdu
    assert decode_pdu(pdu).ies[Ie.CONTROL_MESSAGE] == bytes(size)


def test_the_setup_request_is_read_and_answered_as_captured():
    setup = decode_pdu(messages.SETUP_REQUEST).ies
    assert procedures.node_id(setup) == NodeId(Plmn("001", "01"), 411, 22, 0)
    assert [procedures.function_id(setup, oid) for oid in (kpm.OID, ccc.OID, "1")] == [2, 4, None]
    assert procedures.setup_response(setup, PLMN) == messages.SETUP_RESPONSE


def test_subscriptions_are_made_as_captured():
    trigger = kpm.event_trigger(100)
    of_node = kpm.Measurements(messages.names_of(action_of(messages.STYLE_1_REQUEST)), 100)
    for instance, action, captured in (
        (1, of_node.of_node(), messages.STYLE_1_REQUEST),
        (5, STYLE_5.of_ues(range(4)), messages.STYLE_5_REQUEST),
    ):
        request = RequestId(1, instance)
        assert procedures.subscription_request(request, 2, trigger, {1: action}) == captured
    assert procedures.subscription_delete_request(RequestId(1, 1), 2) == messages.DELETE_REQUEST


def test_the_kpm_module_encodes_the_captured_condition_and_indications_again():
    action = per.encode(kpm.TYPES.ActionDefinition, action_of(messages.STYLE_4_REQUEST))
    assert messages.STYLE_4_REQUEST.endswith(action)
    for pdu in (messages.STYLE_1_INDICATION, messages.STYLE_4_INDICATION):
        value = per.decode(kpm.TYPES.IndicationMessage, message_of(pdu))
        again = per.encode(kpm.TYPES.IndicationMessage, value)
        assert per.decode(kpm.TYPES.IndicationMessage, again) == value


def test_a_control_is_made_as_captured():
    message = ccc.control_message(PLMN, [ccc.CellRatio(NCI, SliceId(PLMN, 2, "000002"), 1, 25)])
    made = procedures.control_request(RequestId(1, 9), 4, ccc.CONTROL_HEADER, message)
    assert made == messages.CONTROL_REQUEST


def test_the_captured_values_are_read():
    ues = STYLE_5.read_plain(message_of(messages.STYLE_5_INDICATION))
    assert [(kbps, prbs) for kbps, _, prbs in ues.values()] == [
        (2018, 2), (19755, 22), (3027, 3), (19985, 22),
    ]  # fmt: skip
    assert ues[0][1] == 139

    style_4 = kpm.Measurements(messages.names_of(action_of(messages.STYLE_4_REQUEST)), 100)
    message = message_of(messages.STYLE_4_INDICATION)
    assert style_4.read_plain(message) == style_4.read_any(message)
    with pytest.raises(RefusalError, match="other measurements"):
        STYLE_5.read(message)


VALUES = st.none() | st.integers(0, 2**32 - 1) | st.floats(2**-20, 2**40, width=32) | st.just(0.0)


@given(st.dictionaries(st.integers(0, 2**32 - 1), st.tuples(VALUES, VALUES, VALUES), min_size=1))
def test_the_plain_reader_reads_what_the_module_encodes(ues):
    message = messages.ue_message(action_of(messages.STYLE_5_REQUEST), ues)
    expected = {number: list(values) for number, values in ues.items()}
    assert repr(STYLE_5.read_plain(message)) == repr(STYLE_5.read_any(message)) == repr(expected)


def test_other_valid_encodings_are_read_by_the_module():
    ue_id = ("gnbDuUeId", {"gnbCuUeF1apId": 9, "ranUeId": bytes(8)})
    record = [("real", (-3, 2, 1)), ("real", (1, 2, 5000)), ("integer", 7)]
    ue = {"ueId": ue_id, "measReport": {"measData": [{"measRecord": record}]}}
    value = {"formats": ("format3", {"ueMeasReportList": [ue]})}
    assert (
        repr(STYLE_5.read(per.encode(kpm.TYPES.IndicationMessage, value))) == "{9: [-6.0, nan, 7]}"
    )


@settings(max_examples=400)
@given(damaged([message_of(messages.STYLE_5_INDICATION)]))
def test_the_readers_agree_on_whatever_the_plain_one_accepts(message):
    try:
        values = STYLE_5.read_plain(message)
    except ValueError, IndexError:
        with suppress(RefusalError):
            STYLE_5.read(message)
    else:
        assert values == STYLE_5.read_any(message)


@settings(max_examples=400)
@given(damaged(CAPTURES))
def test_a_damaged_pdu_leaves_no_trace_in_pycrate(data):
    with suppress(RefusalError):
        ies = decode_pdu(data).ies
        for ie in Ie:
            ies.get(ie)
    assert ASN1CodecPER._off == []
    for pdu in (messages.SETUP_RESPONSE, messages.STYLE_5_REQUEST, messages.CONTROL_FAILURE):
        assert messages.altered(pdu, {}) == pdu


def test_threads_do_not_share_values():
    pdus = CAPTURES[:-1] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda pdu: messages.altered(pdu, {}), pdus)) == pdus


def test_an_oversized_pdu_is_refused_unread():
    with pytest.raises(RefusalError, match="longer than the limit"):
        decode_pdu(messages.SETUP_REQUEST.ljust(MAX_PDU_BYTES + 1))


def test_the_largest_control_fits_the_du():
    plmn = Plmn("999", "999")
    ratios = [
        ccc.CellRatio(nci, SliceId(plmn, 255, "abcdef"), 100, 100) for nci in range(ccc.MAX_RATIOS)
    ]
    message = ccc.control_message(plmn, ratios)
    pdu = procedures.control_request(RequestId(2, 65_535), 4095, ccc.CONTROL_HEADER, message)
    assert len(pdu) <= MAX_BYTES
    assert ccc.MAX_RATIOS <= MAX_CHANGES


def test_a_slice_with_no_sd_has_none_and_numpy_ratios_are_numbers():
    ratio = ccc.CellRatio(NCI, SliceId(PLMN, 0), np.int64(0), np.int64(25))
    (cell,) = json.loads(ccc.control_message(PLMN, [ratio]))["controlMessageFormat"][
        "listOfCellsControlled"
    ]
    (structure,) = cell["listOfConfigurationStructures"]
    values = structure["newValuesOfAttributes"]["ranConfigurationStructure"]
    assert values["rRMPolicyMemberList"][0]["snssai"] == {"sst": 0}
    assert [values[f"rRMPolicy{name}Ratio"] for name in ("Dedicated", "Min", "Max")] == [1, 0, 25]


VALID = ccc.CellRatio(NCI, SliceId(PLMN, 1), 0, 50)


@pytest.mark.parametrize(
    "ratios",
    [
        [],
        [VALID] * (ccc.MAX_RATIOS + 1),
        [VALID._replace(maximum="25")],
        [VALID._replace(maximum=25.0)],
        [VALID._replace(maximum=101)],
        [VALID._replace(minimum=-1)],
        [VALID._replace(minimum=51)],
        [VALID._replace(nci=2**36)],
        [VALID._replace(slice_id=SliceId(PLMN, NO_SST))],
        [VALID._replace(slice_id=SliceId(PLMN, 1, "1"))],
        [VALID._replace(slice_id=SliceId(Plmn("1", "1"), 1))],
    ],
)
def test_no_control_is_made_of_invalid_ratios(ratios):
    with pytest.raises(ValueError, match=r"must|holds"):
        ccc.control_message(PLMN, ratios)
