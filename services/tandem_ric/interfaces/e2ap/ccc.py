"""E2SM-CCC's JSON for setting O-RRMPolicyRatio: control style 2, message format 2.

OCUDU's DU dies on a control that is not JSON, has an empty list, lacks the old values, or has a
ratio as a string. `control_message` is the only source of controls, and can give none of these.
"""

import json
import re
from collections.abc import Sequence
from operator import index
from typing import Any, NamedTuple

from tandem_ric.core.topology import Plmn, SliceId

OID = "1.3.6.1.4.1.53148.1.6.2.4"  # O-RAN's for E2SM-CCC, as OCUDU gives it
CONTROL_HEADER = b'{"controlHeaderFormat":{"ricStyleType":2}}'
# OCUDU reads at most 9,100 bytes of a message, and has room for 16 changes to a cell. One ratio in
# a cell of its own takes under 750 bytes.
MAX_RATIOS = 12
# OCUDU fails a control whose dedicated ratio is 0 or absent. It applies no other value either.
_DEDICATED = 1


class CellRatio(NamedTuple):
    """A slice's ratios in percent, in the cell with this NR cell identity."""

    nci: int
    slice_id: SliceId
    minimum: int
    maximum: int


def control_message(plmn: Plmn, ratios: Sequence[CellRatio]) -> bytes:
    """Return the message for cells of this network, or raise `ValueError`."""
    if not 1 <= len(ratios) <= MAX_RATIOS:
        raise ValueError(f"a control holds 1 to {MAX_RATIOS} ratios")
    structures: dict[int, list[Any]] = {}
    for ratio in ratios:
        structures.setdefault(ratio.nci, []).append(_structure(ratio))
    cells = [
        {"cellGlobalId": _cell_global_id(plmn, nci), "listOfConfigurationStructures": listed}
        for nci, listed in structures.items()
    ]
    message = {"controlMessageFormat": {"listOfCellsControlled": cells}}
    return json.dumps(message, separators=(",", ":")).encode()


def _structure(ratio: CellRatio) -> dict[str, Any]:
    maximum = _whole("a max ratio", ratio.maximum, 100)
    values = {
        "ranConfigurationStructure": {
            "resourceType": "PRB_DL",  # binds the uplink too, and "PRB" gets no answer
            "rRMPolicyMemberList": [_member(ratio.slice_id)],
            "rRMPolicyMaxRatio": maximum,
            "rRMPolicyMinRatio": _whole("a min ratio", ratio.minimum, maximum),
            "rRMPolicyDedicatedRatio": _DEDICATED,
        }
    }
    # Nothing reads the old values back from the DU, and it only repeats them in its answer.
    return {
        "ranConfigurationStructureName": "O-RRMPolicyRatio",
        "oldValuesOfAttributes": values,
        "newValuesOfAttributes": values,
    }


def _member(slice_id: SliceId) -> dict[str, Any]:
    # The DU would keep only the low octet of a larger SST, and so change another slice.
    snssai: dict[str, Any] = {"sst": _whole("an SST", slice_id.sst, 255)}
    if slice_id.sd is not None:
        snssai["sd"] = _digits("an SD", slice_id.sd, "[0-9a-f]{6}")
    return {"plmnId": _plmn(slice_id.plmn), "snssai": snssai}


def _cell_global_id(plmn: Plmn, nci: int) -> dict[str, Any]:
    number = _whole("an NR cell identity", nci, 2**36 - 1)  # 36 bits: 3GPP TS 38.413, 9.3.1.7
    return {"plmnIdentity": _plmn(plmn), "nRCellIdentity": f"{number:09X}"}


def _plmn(plmn: Plmn) -> dict[str, str]:
    return {
        "mcc": _digits("an MCC", plmn.mcc, "[0-9]{3}"),
        "mnc": _digits("an MNC", plmn.mnc, "[0-9]{2,3}"),
    }


def _whole(what: str, value: int, most: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= value <= most:
        raise ValueError(f"{what} must be a whole number from 0 to {most}, not {value!r}")
    return int(index(value))


def _digits(what: str, value: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value):
        raise ValueError(f"{what} must match {pattern}, and {value!r} does not")
    return value
