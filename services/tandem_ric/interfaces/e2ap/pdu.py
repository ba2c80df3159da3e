"""An E2AP PDU as a message's name and its IEs, by the definitions that pycrate ships."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple, NoReturn, Self

from pycrate_asn1dir.E2AP import E2AP_PDU_Descriptions

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.e2ap import per

# Design limit, which bounds the time that decoding takes. It is the longest value that PER does
# not fragment, and OCUDU sends at most 9,100 bytes.
MAX_PDU_BYTES = 16_383

_PDU = E2AP_PDU_Descriptions.E2AP_PDU
# By a message's name: its alternative of E2AP-PDU, its procedure's code, and the criticality.
_HEADERS = {
    procedure[field]._typeref.called[1]: (
        field[0].lower() + field[1:],
        procedure["procedureCode"],
        procedure["criticality"],
    )
    for procedure in E2AP_PDU_Descriptions.E2AP_ELEMENTARY_PROCEDURES.get_val().root
    for field in ("InitiatingMessage", "SuccessfulOutcome", "UnsuccessfulOutcome")
    if field in procedure
}


class Ie(IntEnum):
    """The protocol IEs in use: id, ASN.1 type and criticality, from O-RAN's E2AP, clause 9.3."""

    type_name: str
    criticality: str

    def __new__(cls, number: int, type_name: str = "", criticality: str = "reject") -> Self:
        ie = int.__new__(cls, number)
        ie._value_, ie.type_name, ie.criticality = number, type_name, criticality
        return ie

    CAUSE = 1, "Cause", "ignore"
    GLOBAL_NODE_ID = 3, "GlobalE2node-ID"
    GLOBAL_RIC_ID = 4, "GlobalRIC-ID"
    FUNCTION_ID = 5, "RANfunctionID"
    FUNCTION_ID_ITEM = 6, "RANfunctionID-Item", "ignore"
    FUNCTION_ITEM = 8, "RANfunction-Item", "ignore"
    FUNCTIONS_ACCEPTED = 9, "RANfunctionsID-List"
    FUNCTIONS_ADDED = 10, "RANfunctions-List"
    FUNCTIONS_DELETED = 11, "RANfunctionsID-List"
    FUNCTIONS_MODIFIED = 12, "RANfunctions-List"
    ACTION_ADMITTED_ITEM = 14, "RICaction-Admitted-Item", "ignore"
    ACTION_ID = 15, "RICactionID"
    ACTIONS_ADMITTED = 17, "RICaction-Admitted-List"
    ACTION_ITEM = 19, "RICaction-ToBeSetup-Item", "ignore"
    CONTROL_ACK_REQUEST = 21, "RICcontrolAckRequest"
    CONTROL_HEADER = 22, "RICcontrolHeader"
    CONTROL_MESSAGE = 23, "RICcontrolMessage"
    INDICATION_HEADER = 25, "RICindicationHeader"
    INDICATION_MESSAGE = 26, "RICindicationMessage"
    INDICATION_TYPE = 28, "RICindicationType"
    REQUEST_ID = 29, "RICrequestID"
    SUBSCRIPTION_DETAILS = 30, "RICsubscriptionDetails"
    CONTROL_OUTCOME = 32, "RICcontrolOutcome"
    COMPONENTS_UPDATED = 33, "E2nodeComponentConfigUpdate-List"
    COMPONENT_UPDATED_ITEM = 34, "E2nodeComponentConfigUpdate-Item"
    COMPONENTS_UPDATED_ACK = 35, "E2nodeComponentConfigUpdateAck-List"
    COMPONENT_UPDATED_ACK_ITEM = 36, "E2nodeComponentConfigUpdateAck-Item"
    TRANSACTION_ID = 49, "TransactionID"
    COMPONENTS_ADDED = 50, "E2nodeComponentConfigAddition-List"
    COMPONENT_ADDED_ITEM = 51, "E2nodeComponentConfigAddition-Item"
    COMPONENTS_ADDED_ACK = 52, "E2nodeComponentConfigAdditionAck-List"
    COMPONENT_ADDED_ACK_ITEM = 53, "E2nodeComponentConfigAdditionAck-Item"
    COMPONENTS_REMOVED = 54, "E2nodeComponentConfigRemoval-List"
    COMPONENT_REMOVED_ITEM = 55, "E2nodeComponentConfigRemoval-Item"
    COMPONENTS_REMOVED_ACK = 56, "E2nodeComponentConfigRemovalAck-List"
    COMPONENT_REMOVED_ACK_ITEM = 57, "E2nodeComponentConfigRemovalAck-Item"


class Ies(dict[int, Any]):
    """IEs by id, in pycrate's notation. Looking up an absent one raises `RefusalError`."""

    def __missing__(self, ie: Ie) -> NoReturn:
        raise RefusalError(Cause.SEMANTIC_ERROR, f"an E2AP message lacks its {ie.type_name}")


class Pdu(NamedTuple):
    """A message, named as its ASN.1 type is, such as "E2setupRequest"."""

    name: str
    ies: Ies


def encode_pdu(name: str, ies: Mapping[Ie, Any]) -> bytes:
    kind, code, criticality = _HEADERS[name]
    message = (name, {"protocolIEs": [_field(ie, value) for ie, value in ies.items()]})
    header = {"procedureCode": code, "criticality": criticality}
    return per.encode(_PDU, (kind, {**header, "value": message}))


def decode_pdu(data: bytes) -> Pdu:
    """Decode any PDU, or raise `RefusalError`."""
    if len(data) > MAX_PDU_BYTES:
        detail = f"an E2AP message is longer than the limit of {MAX_PDU_BYTES} bytes"
        raise RefusalError(Cause.RESOURCE_LIMIT, detail)
    _, body = per.decode(_PDU, data)
    if not isinstance(body, dict) or body["value"][0] not in _HEADERS:
        raise RefusalError(Cause.TRANSFER_SYNTAX_ERROR, "a PDU is of no E2AP procedure")
    name, message = body["value"]
    return Pdu(name, Ies(_known(message["protocolIEs"])))


def list_of(ie: Ie, items: Iterable[Any]) -> list[Any]:
    """Return an IE list, in which E2AP wraps each item as an IE of its own."""
    return [_field(ie, item) for item in items]


def items_of(ie: Ie, fields: list[Any]) -> list[Any]:
    """Return the items of an IE list."""
    return [value for number, value in _known(fields) if number == ie]


def _field(ie: Ie, value: Any) -> dict[str, Any]:
    return {"id": int(ie), "criticality": ie.criticality, "value": (ie.type_name, value)}


def _known(fields: list[Any]) -> Iterable[tuple[int, Any]]:
    # pycrate leaves an IE that does not belong where it stands as bytes, and names its type so.
    return ((f["id"], f["value"][1]) for f in fields if not f["value"][0].startswith("_unk_"))
