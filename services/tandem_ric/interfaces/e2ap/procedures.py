"""The RIC's messages in each E2AP procedure (O-RAN E2AP, clause 8)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.core.topology import Plmn
from tandem_ric.interfaces.e2ap.pdu import Ie, Ies, encode_pdu, items_of, list_of

_RIC_ID = (1, 20)  # a 20-bit number that the operator may choose, and that OCUDU does not read
# For each list of components that a node may send: its items, our list, and that list's items.
_COMPONENT_ACKS = {
    Ie.COMPONENTS_ADDED: (
        Ie.COMPONENT_ADDED_ITEM, Ie.COMPONENTS_ADDED_ACK, Ie.COMPONENT_ADDED_ACK_ITEM,
    ),
    Ie.COMPONENTS_UPDATED: (
        Ie.COMPONENT_UPDATED_ITEM, Ie.COMPONENTS_UPDATED_ACK, Ie.COMPONENT_UPDATED_ACK_ITEM,
    ),
    Ie.COMPONENTS_REMOVED: (
        Ie.COMPONENT_REMOVED_ITEM, Ie.COMPONENTS_REMOVED_ACK, Ie.COMPONENT_REMOVED_ACK_ITEM,
    ),
}  # fmt: skip


class RequestId(NamedTuple):
    """A RIC Request ID. Each part is 0 to 65535."""

    requestor: int
    instance: int


class NodeId(NamedTuple):
    """A gNB's Global E2 Node ID. `du_id` is None in a central unit's."""

    plmn: Plmn
    gnb_id: int
    gnb_id_bits: int
    du_id: int | None

    def __str__(self) -> str:
        unit = "with no DU id" if self.du_id is None else f"DU {self.du_id}"
        network = f"{self.plmn.mcc}/{self.plmn.mnc}"
        return f"gNB {self.gnb_id} ({self.gnb_id_bits} bits) {unit} in {network}"


def node_id(setup: Ies) -> NodeId:
    match setup[Ie.GLOBAL_NODE_ID]:
        case (
            "gNB",
            {"global-gNB-ID": {"plmn-id": plmn, "gnb-id": ("gnb-ID", (number, bits))}} as gnb,
        ):
            return NodeId(_decode_plmn(plmn), number, bits, gnb.get("gNB-DU-ID"))
    raise RefusalError(Cause.SEMANTIC_ERROR, "the E2 node is not a gNB")


def function_id(setup: Ies, oid: str) -> int | None:
    """Return the node's own number for the RAN function with this OID, if it offers that."""
    functions = items_of(Ie.FUNCTION_ITEM, setup[Ie.FUNCTIONS_ADDED])
    return next((f["ranFunctionID"] for f in functions if f["ranFunctionOID"] == oid), None)


def changed_function_ids(update: Ies) -> set[int]:
    """Return the RAN functions that a RIC Service Update modifies or deletes."""
    modified = items_of(Ie.FUNCTION_ITEM, update.get(Ie.FUNCTIONS_MODIFIED, []))
    deleted = items_of(Ie.FUNCTION_ID_ITEM, update.get(Ie.FUNCTIONS_DELETED, []))
    return {function["ranFunctionID"] for function in modified + deleted}


def request_id(ies: Ies) -> RequestId:
    number = ies[Ie.REQUEST_ID]
    return RequestId(number["ricRequestorID"], number["ricInstanceID"])


def cause_text(ies: Ies) -> str:
    group, value = ies.get(Ie.CAUSE, ("no", "cause"))
    return f"{group} {value}" if isinstance(value, str) else "an unknown cause"


def setup_response(setup: Ies, plmn: Plmn) -> bytes:
    ric_id = {"pLMN-Identity": _encode_plmn(plmn), "ric-ID": _RIC_ID}
    ies = {Ie.GLOBAL_RIC_ID: ric_id, **_function_acks(setup), **_component_acks(setup)}
    return _answer("E2setupResponse", setup, ies)


def setup_failure(setup: Ies) -> bytes:
    return _answer("E2setupFailure", setup, {Ie.CAUSE: ("misc", "om-intervention")})


def service_update_acknowledge(update: Ies) -> bytes:
    return _answer("RICserviceUpdateAcknowledge", update, _function_acks(update))


def configuration_update_acknowledge(update: Ies) -> bytes:
    return _answer("E2nodeConfigurationUpdateAcknowledge", update, _component_acks(update))


def reset_response(reset: Ies) -> bytes:
    return _answer("ResetResponse", reset, {})


def removal_response(removal: Ies) -> bytes:
    return _answer("E2RemovalResponse", removal, {})


def error_indication(protocol_cause: Cause) -> bytes:
    return encode_pdu("ErrorIndication", {Ie.CAUSE: ("protocol", protocol_cause.value)})


def subscription_request(
    request: RequestId, function: int, trigger: bytes, actions: Mapping[int, bytes]
) -> bytes:
    """Ask for one report action for each definition in `actions`, whose keys are their ids."""
    items = (
        {"ricActionID": number, "ricActionType": "report", "ricActionDefinition": definition}
        for number, definition in actions.items()
    )
    details = {
        "ricEventTriggerDefinition": trigger,
        "ricAction-ToBeSetup-List": list_of(Ie.ACTION_ITEM, items),
    }
    return _request("RICsubscriptionRequest", request, function, {Ie.SUBSCRIPTION_DETAILS: details})


def subscription_delete_request(request: RequestId, function: int) -> bytes:
    return _request("RICsubscriptionDeleteRequest", request, function, {})


def control_request(request: RequestId, function: int, header: bytes, message: bytes) -> bytes:
    ies = {Ie.CONTROL_HEADER: header, Ie.CONTROL_MESSAGE: message, Ie.CONTROL_ACK_REQUEST: "ack"}
    return _request("RICcontrolRequest", request, function, ies)


def _request(name: str, request: RequestId, function: int, ies: Mapping[Ie, Any]) -> bytes:
    number = {"ricRequestorID": request.requestor, "ricInstanceID": request.instance}
    return encode_pdu(name, {Ie.REQUEST_ID: number, Ie.FUNCTION_ID: function, **ies})


def _answer(name: str, request: Ies, ies: Mapping[Ie, Any]) -> bytes:
    try:
        return encode_pdu(name, {Ie.TRANSACTION_ID: request[Ie.TRANSACTION_ID], **ies})
    except ValueError as error:  # an answer repeats values of the request
        detail = f"a request has values that its {name} cannot hold"
        raise RefusalError(Cause.SEMANTIC_ERROR, detail) from error


def _function_acks(request: Ies) -> dict[Ie, Any]:
    offered = request.get(Ie.FUNCTIONS_ADDED, []) + request.get(Ie.FUNCTIONS_MODIFIED, [])
    accepted = [
        {key: function[key] for key in ("ranFunctionID", "ranFunctionRevision")}
        for function in items_of(Ie.FUNCTION_ITEM, offered)
    ]
    return {Ie.FUNCTIONS_ACCEPTED: list_of(Ie.FUNCTION_ID_ITEM, accepted)} if accepted else {}


def _component_acks(request: Ies) -> dict[Ie, Any]:
    ies = {}
    for components, (item, acks, ack_item) in _COMPONENT_ACKS.items():
        acknowledged = [
            {
                "e2nodeComponentInterfaceType": component["e2nodeComponentInterfaceType"],
                "e2nodeComponentID": component["e2nodeComponentID"],
                "e2nodeComponentConfigurationAck": {"updateOutcome": "success"},
            }
            for component in items_of(item, request.get(components, []))
        ]
        if acknowledged:
            ies[acks] = list_of(ack_item, acknowledged)
    return ies


# A PLMN identity is six BCD digits with the first of each pair in the low half of its octet: the
# MCC, then the MNC, which has an F before it if it has two digits (3GPP TS 38.413, 9.3.3.5).
def _encode_plmn(plmn: Plmn) -> bytes:
    digits = plmn.mcc + plmn.mnc.rjust(3, "f")
    return bytes.fromhex(digits[::-1])[::-1]


def _decode_plmn(octets: bytes) -> Plmn:
    digits = octets[::-1].hex()[::-1]
    return Plmn(digits[:3], digits[3:].removeprefix("f"))
