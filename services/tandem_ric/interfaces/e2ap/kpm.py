"""E2SM-KPM: triggers and actions to subscribe with, and the per-UE values of indications."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from math import ldexp, nan
from typing import Any

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.e2ap import per

OID = "1.3.6.1.4.1.53148.1.2.2.2"  # O-RAN's for E2SM-KPM, as OCUDU gives it
TYPES = per.compile_module(files(__package__).joinpath("e2sm_kpm.asn").read_text(), "Tandem-KPM")

# An INTEGER is an int, a REAL a float, and None is noValue.
Value = int | float | None
UeValues = dict[int, list[Value]]  # by gNB-CU UE F1AP ID, in the order of the measurements


def event_trigger(period_ms: int) -> bytes:
    return per.encode(TYPES.EventTrigger, {"formats": ("format1", {"reportingPeriod": period_ms})})


class Measurements:
    """Measurements by name, with no labels and one sample in each period."""

    def __init__(self, names: Sequence[str], period_ms: int) -> None:
        self.names = tuple(names)
        labels = [{"measLabel": {"noLabel": "true"}}]
        self._info: dict[str, Any] = {
            "measInfoList": [{"measType": ("measName", n), "labelInfoList": labels} for n in names],
            "granulPeriod": period_ms,
        }
        # Each UE's report ends with these two fields. The first octet has only presence bits.
        self._encoded_info = per.encode(TYPES.SubscriptionInfo, self._info)[1:]

    def of_node(self) -> bytes:
        """Return the action definition of report style 1."""
        return self._action(1, self._info)

    def of_ues_in_slices(self) -> bytes:
        """Return that of style 4, for each UE that has an S-NSSAI."""
        test = {"testCondInfo": {"testType": ("sNSSAI", "true"), "testExpr": "present"}}
        return self._action(4, {"matchingUeCondList": [test], "subscriptionInfo": self._info})

    def of_ues(self, f1ap_ids: Sequence[int]) -> bytes:
        """Return that of style 5, for two or more UEs."""
        ues = [{"ueId": ("gnbDuUeId", {"gnbCuUeF1apId": number})} for number in f1ap_ids]
        return self._action(5, {"matchingUeIdList": ues, "subscriptionInfo": self._info})

    def read(self, message: bytes) -> UeValues:
        """Read an indication message of style 4 or 5, or raise `RefusalError`."""
        with suppress(ValueError, IndexError):
            return self.read_plain(message)
        return self.read_any(message)

    def read_node(self, message: bytes) -> list[Value]:
        """Read one of style 1, or raise `RefusalError`."""
        return self._values(_content(message, "format1"))

    def read_any(self, message: bytes) -> UeValues:
        """Do as `read` does, for any valid encoding, through pycrate."""
        ues = {}
        for item in _content(message, "format3")["ueMeasReportList"]:
            kind, ue_id = item["ueId"]
            if kind != "gnbDuUeId":
                raise RefusalError(Cause.SEMANTIC_ERROR, "a KPM indication names no UE of a DU")
            ues[ue_id["gnbCuUeF1apId"]] = self._values(item["measReport"])
        return ues

    def read_plain(self, message: bytes) -> UeValues:
        """Read the one layout that OCUDU sends, or raise `ValueError` or `IndexError`.

        It has one sample for each UE, the subscription's own list of measurements, and nothing
        else that is optional. pycrate spends most of its time on that list, which is only
        compared here.
        """
        # The choice of format 3, then its content: an extension bit, and the UEs' count less one.
        content, end = per.read_with_length(message, 2)
        if message[:2] != b"\x40\x00" or end != len(message) or content[0]:
            raise ValueError
        num_ues, at = int.from_bytes(content[1:3]) + 1, 3
        # Both optional fields are present, and one sample follows with this many values.
        report_start = b"\x60\x00\x00\x00" + bytes([len(self.names)])
        ues = {}
        for _ in range(num_ues):
            # The choice of a gNB-DU's UE, and two bits for the octets of its id, less one.
            head = content[at] << 8 | content[at + 1]
            id_end = at + 3 + (head >> 7 & 3)
            if head & ~0x0180 != 0x0800 or not content.startswith(report_start, id_end):
                raise ValueError
            values, end = _read_record(content, id_end + len(report_start), len(self.names))
            if not content.startswith(self._encoded_info, end):
                raise ValueError
            ues[int.from_bytes(content[at + 2 : id_end])] = values
            at = end + len(self._encoded_info)
        if at != len(content):
            raise ValueError
        return ues

    def _action(self, style: int, definition: dict[str, Any]) -> bytes:
        action = {"ricStyleType": style, "formats": (f"format{style}", definition)}
        return per.encode(TYPES.ActionDefinition, action)

    def _values(self, report: dict[str, Any]) -> list[Value]:
        asked, record = self._info["measInfoList"], report["measData"][-1]["measRecord"]
        if report.get("measInfoList", asked) != asked or len(record) != len(asked):
            detail = "a KPM indication has other measurements than those subscribed to"
            raise RefusalError(Cause.SEMANTIC_ERROR, detail)
        return [_value(*choice) for choice in record]


def _content(message: bytes, expected_format: str) -> Any:
    kind, content = per.decode(TYPES.IndicationMessage, message)["formats"]
    if kind != expected_format:
        raise RefusalError(Cause.SEMANTIC_ERROR, f"a KPM indication is not in {expected_format}")
    return content


def _read_record(data: bytes, at: int, count: int) -> tuple[list[Value], int]:
    """Read a measRecord's values from octet `at`. Return them, and the next whole octet."""
    values: list[Value] = []
    bit = 8 * at
    for _ in range(count):
        # Three bits choose the kind. Two more give an integer's octets, less one.
        bits = (data[bit >> 3] << 8 | data[(bit >> 3) + 1]) >> (11 - (bit & 7)) & 0x1F
        if bits >> 2 == 0:
            start = (bit + 5 + 7) >> 3
            end = start + 1 + (bits & 3)
            values.append(int.from_bytes(data[start:end]))
            bit = 8 * end
        elif bits >> 2 == 1:
            start = ((bit + 3 + 7) >> 3) + 1
            end = start + data[start - 1]
            values.append(_read_real(data[start:end]))
            bit = 8 * end
        elif bits >> 2 == 2:
            values.append(None)
            bit += 3
        else:
            raise ValueError
    return values, (bit + 7) >> 3


def _read_real(octets: bytes) -> float:
    """Read zero, or a positive binary REAL with one octet of exponent (ITU-T X.690, 8.5.7)."""
    if not octets:
        return 0.0
    if octets[0] != 0x80 or not 3 <= len(octets) <= 10:
        raise ValueError
    return ldexp(int.from_bytes(octets[2:]), int.from_bytes(octets[1:2], signed=True))


def _value(kind: str, content: Any) -> Value:
    if kind == "integer":
        return int(content)
    if kind != "real":
        return None
    mantissa, base, exponent = content  # infinities and NaN have None for the last two
    try:
        return float(mantissa * float(base) ** exponent)
    except TypeError, OverflowError:
        return nan
