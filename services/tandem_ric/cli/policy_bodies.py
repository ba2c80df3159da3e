"""Build an A1 policy from the flags of `tandem policy set`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tandem_ric import quantities
from tandem_ric.core.sla.statements import Scope
from tandem_ric.core.topology import CellId, Plmn, SliceId
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.a1.identifiers import scope_json
from tandem_ric.interfaces.a1.types import ALLOCATION, SLA_TARGET, TAIL_SLA
from tandem_ric.validation import check_choice

# Each flag's key in its policy, and how its text is read. {} stands for Dl or Ul.
_FLAGS: dict[str, tuple[str, Callable[[str, Any], object]]] = {
    "--min-rate": ("minRateKbps", quantities.kbps),
    "--max-delay": ("maxDelayMs", quantities.milliseconds),
    "--for": ("probability", quantities.share),
    "--window": ("windowMs", quantities.milliseconds),
    "--priority": ("priority", lambda _, number: number),
    "--max-rate": ("max{}ThptPerSlice", quantities.kbps),
    "--max-ue-rate": ("max{}ThptPerUe", quantities.kbps),
    "--dedicated-prbs": ("dedicatedPrbRatio", quantities.whole_percent),
    "--min-prbs": ("minPrbRatio", quantities.whole_percent),
    "--max-prbs": ("maxPrbRatio", quantities.whole_percent),
    "--scheduler": ("scheduler", lambda _, name: name),
}
_IN_KEYS = {"downlink": ("Dl",), "uplink": ("Ul",), "both": ("Dl", "Ul")}


def find_scope(a1: A1Client, name: str, cells: list[int]) -> Scope:
    """Look a slice up among the connected nodes, by its name or as SST or SST-SD."""
    nodes = a1.call("GET", "/v1/nodes")
    if not nodes:
        raise InputError(
            "no node is connected, so slices cannot be looked up; PUT the policy over A1"
        )
    known = [(node, s) for node in nodes for s in node["slices"] if s["sst"] is not None]
    matches = [(node, s) for node, s in known if s["name"] == name]
    if not matches and (code := re.fullmatch(r"([0-9]{1,3})(?:-([0-9a-f]{6}))?", name.lower())):
        matches = [(node, {"sst": int(code[1]), "sd": code[2]}) for node in nodes]
    if not matches:
        check_choice("slice", name, sorted({s["name"] for _, s in known}))
    slice_ids = {SliceId(Plmn(node["mcc"], node["mnc"]), s["sst"], s["sd"]) for node, s in matches}
    if len(slice_ids) > 1:
        raise InputError(f"{name!r} names several slices: {'; '.join(sorted(map(str, slice_ids)))}")
    (slice_id,) = slice_ids
    rats = {cell: node["rat"] for node, _ in matches for cell in node["cells"]}
    if unknown := set(cells) - rats.keys():
        raise InputError(f"--cell: no connected node has slice {name!r} in cell {min(unknown)}")
    return Scope(slice_id, frozenset(CellId(slice_id.plmn, rats[c], c) for c in cells) or None)


@dataclass(frozen=True)
class PolicyFlags:
    """Flags and their values, None if not given, grouped by the policy type that they belong to."""

    direction: str
    sla: dict[str, Any]
    limits: dict[str, Any]
    allocation: dict[str, Any]

    def policy(self, get_scope: Callable[[], Scope]) -> tuple[str, dict[str, Any]]:
        """Return the policy's type id and body. `get_scope` is called once the flags are valid."""
        sla, limits, allocation = map(self._terms, (self.sla, self.limits, self.allocation))
        if sum(map(bool, (sla, limits, allocation))) != 1:
            raise InputError(
                "give one kind per policy: an SLA (--min-rate or --max-delay), rate limits "
                "(--max-rate, --max-ue-rate) or an allocation (--min-prbs and the like)"
            )
        if sla and ("minRateKbps" in sla) == ("maxDelayMs" in sla):
            raise InputError("an SLA takes either --min-rate or --max-delay")
        if sla and self.direction == "both":
            raise InputError("an SLA is for one direction; set another with --uplink")
        scope, direction = scope_json(get_scope()), {"direction": self.direction}
        if sla:
            return TAIL_SLA, {"scope": scope, "sla": direction | sla}
        if allocation:
            return ALLOCATION, {"scope": scope, "allocation": direction | allocation}
        body = {"scope": {"sliceId": scope.pop("sliceId")}, "sliceSlaObjectives": limits}
        return SLA_TARGET, body | ({"sliceSlaResources": scope} if scope else {})

    def _terms(self, flags: dict[str, Any]) -> dict[str, Any]:
        given = ((flag, text, *_FLAGS[flag]) for flag, text in flags.items() if text is not None)
        return {
            key.format(direction): read(flag, text)
            for flag, text, key, read in given
            for direction in _IN_KEYS[self.direction]
        }
