"""The E2AP PDUs captured from an OCUDU DU, and others like them."""

from dataclasses import replace
from pathlib import Path

from tandem_ric.interfaces.e2ap import kpm, per
from tandem_ric.interfaces.e2ap.pdu import Ie, decode_pdu, encode_pdu, items_of, list_of
from tandem_ric.interfaces.ocudu.config_file import read_config

FIXTURES = Path(__file__).parents[1] / "fixtures" / "ocudu"
CAPTURES = [
    bytes.fromhex(line)
    for line in (FIXTURES / "e2.hex").read_text().splitlines()
    if not line.startswith("#")
]
(
    SETUP_REQUEST, SETUP_RESPONSE,
    STYLE_1_REQUEST, SUBSCRIPTION_RESPONSE, STYLE_1_INDICATION, DELETE_REQUEST, DELETE_RESPONSE,
    STYLE_4_REQUEST, _, STYLE_4_INDICATION,
    STYLE_5_REQUEST, _, STYLE_5_INDICATION,
    CONTROL_REQUEST, CONTROL_ACKNOWLEDGE, _, CONTROL_FAILURE,
    _, SUBSCRIPTION_FAILURE,
) = CAPTURES  # fmt: skip

CONFIG = read_config([FIXTURES / "du.yml", FIXTURES / "e2.yml"])  # that of the captures
LIVE_CONFIG = replace(CONFIG, test_rntis=range(0))


def altered(pdu, changes):
    """Return a PDU with other values for some IEs."""
    name, ies = decode_pdu(pdu)
    return encode_pdu(name, {ie: ies[ie] for ie in map(Ie, ies)} | changes)


def answer(captured, request, changes=None):
    """Return a captured PDU with the request id and RAN function of `request`, which is IEs."""
    ids = {ie: request[ie] for ie in (Ie.REQUEST_ID, Ie.FUNCTION_ID)}
    return altered(captured, ids | (changes or {}))


def setup_request(function_ids=None, gnb_id=CONFIG.gnb_id, du_id=0, plmn="00f110"):
    """Return the captured request, with only the RAN functions of `function_ids`, by OID."""
    gnb = {"plmn-id": bytes.fromhex(plmn), "gnb-id": ("gnb-ID", (gnb_id, CONFIG.gnb_id_bits))}
    changes = {Ie.GLOBAL_NODE_ID: ("gNB", {"global-gNB-ID": gnb, "gNB-DU-ID": du_id})}
    if function_ids is not None:
        offered = items_of(Ie.FUNCTION_ITEM, decode_pdu(SETUP_REQUEST).ies[Ie.FUNCTIONS_ADDED])
        kept = [
            function | {"ranFunctionID": function_ids[function["ranFunctionOID"]]}
            for function in offered
            if function["ranFunctionOID"] in function_ids
        ]
        changes[Ie.FUNCTIONS_ADDED] = list_of(Ie.FUNCTION_ITEM, kept)
    return altered(SETUP_REQUEST, changes)


def actions_of(request):
    """Return the decoded action definitions of a subscription request's IEs, by action id."""
    items = items_of(Ie.ACTION_ITEM, request[Ie.SUBSCRIPTION_DETAILS]["ricAction-ToBeSetup-List"])
    return {
        item["ricActionID"]: per.decode(kpm.TYPES.ActionDefinition, item["ricActionDefinition"])
        for item in items
    }


def subscription_info(action):
    content = action["formats"][1]
    return content.get("subscriptionInfo", content)


def names_of(action):
    return [item["measType"][1] for item in subscription_info(action)["measInfoList"]]


def subscription_response(request):
    admitted = [{"ricActionID": number} for number in actions_of(request)]
    changes = {Ie.ACTIONS_ADMITTED: list_of(Ie.ACTION_ADMITTED_ITEM, admitted)}
    return answer(SUBSCRIPTION_RESPONSE, request, changes)


def indication(request, action_id, message):
    changes = {Ie.ACTION_ID: action_id, Ie.INDICATION_MESSAGE: message}
    return answer(STYLE_1_INDICATION, request, changes)


def node_message(action, values):
    """Return a KPM indication message. A value is an int, a float, or None for noValue."""
    formats = ("format1", _report(action, values))
    return per.encode(kpm.TYPES.IndicationMessage, {"formats": formats})


def ue_message(action, values_by_f1ap_id):
    ues = [
        {"ueId": ("gnbDuUeId", {"gnbCuUeF1apId": number}), "measReport": _report(action, values)}
        for number, values in values_by_f1ap_id.items()
    ]
    formats = ("format3", {"ueMeasReportList": ues})
    return per.encode(kpm.TYPES.IndicationMessage, {"formats": formats})


def _report(action, values):
    return {"measData": [{"measRecord": list(map(_choice, values))}], **subscription_info(action)}


def _choice(value):
    if value is None:
        return "noValue", 0
    if isinstance(value, int):
        return "integer", value
    mantissa, denominator = value.as_integer_ratio()
    return "real", (mantissa, 2, 1 - denominator.bit_length())
