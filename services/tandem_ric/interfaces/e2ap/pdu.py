"""An E2AP PDU as a message's name and its IEs, by the definitions that pycrate ships.

Every PDU has the same frame, which PER aligns to whole octets:

    kind, procedure code, criticality, length, 0, count (2 octets), and for each IE:
    id (2 octets), criticality, length, value

The frame is read and written here, and pycrate codes each value. A value is decoded only when it is
looked up. That keeps reports and controls quick, and lets a node be refused by its id alone.
"""

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Any, NamedTuple, Self

from pycrate_asn1dir.E2AP import E2AP_IEs, E2AP_PDU_Contents, E2AP_PDU_Descriptions

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.e2ap import per

# Design limit, which bounds the time that decoding takes. It is the longest value that PER does
# not fragment, and OCUDU sends at most 9,100 bytes.
MAX_PDU_BYTES = 16_383

_CRITICALITIES = {"reject": 0x00, "ignore": 0x40}
_KINDS = {"InitiatingMessage": 0x00, "SuccessfulOutcome": 0x20, "UnsuccessfulOutcome": 0x40}
# The first three octets of each message, by its name.
_HEADERS: dict[str, bytes] = {
    procedure[field]._typeref.called[1]: bytes(
        [kind, procedure["procedureCode"], _CRITICALITIES[procedure["criticality"]]]
    )
    for procedure in E2AP_PDU_Descriptions.E2AP_ELEMENTARY_PROCEDURES.get_val().root
    for field, kind in _KINDS.items()
    if field in procedure
}
_NAMES = {header[:2]: name for name, header in _HEADERS.items()}


class Ie(IntEnum):
    """The protocol IEs in use: id, ASN.1 type and criticality, from O-RAN's E2AP, clause 9.3."""

    type_name: str
    criticality: str
    asn_type: per.AsnType

    def __new__(cls, number: int, type_name: str = "", criticality: str = "reject") -> Self:
        ie = int.__new__(cls, number)
        ie._value_, ie.type_name, ie.criticality = number, type_name, criticality
        name = type_name.replace("-", "_")
        ie.asn_type = getattr(E2AP_IEs if hasattr(E2AP_IEs, name) else E2AP_PDU_Contents, name)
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


class Ies:
    """A message's IEs. Looking up one that is absent or damaged raises `RefusalError`."""

    def __init__(self, encoded: dict[int, bytes]) -> None:
        self._encoded = encoded

    def __contains__(self, ie: Ie) -> bool:
        return ie in self._encoded

    def __iter__(self) -> Iterator[int]:
        return iter(self._encoded)

    def __getitem__(self, ie: Ie) -> Any:
        """Return the value in pycrate's notation."""
        if ie not in self._encoded:
            raise RefusalError(Cause.SEMANTIC_ERROR, f"an E2AP message lacks its {ie.type_name}")
        return per.decode(ie.asn_type, self._encoded[ie])

    def get(self, ie: Ie, default: Any = None) -> Any:
        return self[ie] if ie in self._encoded else default


class Pdu(NamedTuple):
    """A message, named as its ASN.1 type is, such as "E2setupRequest"."""

    name: str
    ies: Ies


def encode_pdu(name: str, ies: Mapping[Ie, Any]) -> bytes:
    """Encode a message with values in pycrate's notation, or raise `ValueError`."""
    message = b"\0" + len(ies).to_bytes(2)
    for ie, value in ies.items():
        message += ie.to_bytes(2) + _CRITICALITIES[ie.criticality].to_bytes()
        message += per.with_length(per.encode(ie.asn_type, value))
    return _HEADERS[name] + per.with_length(message)


def decode_pdu(data: bytes) -> Pdu:
    """Read the frame of any PDU, or raise `RefusalError`."""
    if len(data) > MAX_PDU_BYTES:
        detail = f"an E2AP message is longer than the limit of {MAX_PDU_BYTES} bytes"
        raise RefusalError(Cause.RESOURCE_LIMIT, detail)
    try:
        name, encoded = _NAMES[data[:2]], {}
        message, end = per.read_with_length(data, 3)
        at = 3
        for _ in range(int.from_bytes(message[1:3])):
            number = int.from_bytes(message[at : at + 2])
            encoded[number], at = per.read_with_length(message, at + 3)
        if (end, at, message[0]) != (len(data), len(message), 0):
            raise ValueError
    except LookupError, ValueError:
        detail = f"{len(data)} bytes are not a valid E2AP PDU"
        raise RefusalError(Cause.TRANSFER_SYNTAX_ERROR, detail) from None
    return Pdu(name, Ies(encoded))


def list_of(ie: Ie, items: Iterable[Any]) -> list[Any]:
    """Return an IE list, in which E2AP wraps each item as an IE of its own."""
    field = {"id": int(ie), "criticality": ie.criticality}
    return [{**field, "value": (ie.type_name, item)} for item in items]


def items_of(ie: Ie, fields: list[Any]) -> list[Any]:
    """Return the items of an IE list. pycrate gives another type to one that does not belong."""
    return [field["value"][1] for field in fields if field["value"][0] == ie.type_name]
