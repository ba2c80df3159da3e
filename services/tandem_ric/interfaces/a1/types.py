"""The registry of the policy types that the xApp offers, and their ids and URL paths."""

from typing import NamedTuple
from urllib.parse import quote

from pydantic import ValidationError

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.signals import ControlSignal, SignalStatus
from tandem_ric.interfaces.a1.sla_target_v4 import SliceSlaTargetV4
from tandem_ric.interfaces.a1.slices import SliceAllocation, SliceSlaTarget, SliceTailSla
from tandem_ric.interfaces.a1.status import PolicyStatus
from tandem_ric.validation import describe

# The API's base path (O-RAN A1AP v04.04, 6.2).
ROOT = "/A1-P/v2"

# A type id is `name_major.minor.patch`. Those that start with ORAN_ are defined by O-RAN.
SLA_TARGET = "ORAN_SliceSLATarget_1.0.0"
SLA_TARGET_V4 = "ORAN_SliceSLATarget_4.0.0"
CONTROL_SIGNAL = "TANDEM_ControlSignal_1.0.0"
TAIL_SLA = "TANDEM_SliceTailSla_1.0.0"
ALLOCATION = "TANDEM_SliceAllocation_1.0.0"
# A scenario's SLAs have the ids `scenario.NODE.N`, and share one place in the order of admission.
SCENARIO_PREFIX = "scenario."

PolicyBody = SliceSlaTarget | ControlSignal | SliceTailSla | SliceAllocation


class PolicyType(NamedTuple):
    """The models of a type's policies and of their status, which give its two published schemas."""

    body: type[PolicyBody]
    status: type[PolicyStatus]


POLICY_TYPES = {
    SLA_TARGET: PolicyType(SliceSlaTarget, PolicyStatus),
    SLA_TARGET_V4: PolicyType(SliceSlaTargetV4, PolicyStatus),
    CONTROL_SIGNAL: PolicyType(ControlSignal, SignalStatus),
    TAIL_SLA: PolicyType(SliceTailSla, PolicyStatus),
    ALLOCATION: PolicyType(SliceAllocation, PolicyStatus),
}


def policy_path(type_id: str, policy_id: str, root: str = ROOT) -> str:
    if "/" in policy_id or not policy_id:
        raise InputError("a policy id cannot be empty or have a slash")
    # Dots are escaped so that no client takes an id for a relative path segment.
    name = quote(policy_id, safe="")
    name = name.replace(".", "%2E") if not name.strip(".") else name
    return f"{root}/policytypes/{quote(type_id, safe='')}/policies/{name}"


def parse_policy(type_id: str, text: str | bytes) -> PolicyBody:
    """Validate a policy's JSON against its type, or raise `InputError`."""
    try:
        return POLICY_TYPES[type_id].body.model_validate_json(text)
    except ValidationError as error:
        raise InputError(describe(error)) from error


def is_scenario_sla_id(policy_id: str, node_id: str) -> bool:
    """Whether an id is `scenario.NODE.N`, which is reserved for that node's emulator."""
    stem, _, number = policy_id.rpartition(".")
    return stem == f"{SCENARIO_PREFIX}{node_id}" and number.isdecimal()
