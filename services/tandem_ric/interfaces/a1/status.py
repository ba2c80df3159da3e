"""A1's policy status object."""

from typing import Literal

from tandem_ric.interfaces.a1.schema import A1Object

Reason = Literal["SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE", "OTHER_REASON"]


class PolicyStatus(A1Object):
    """Whether a policy is applied and, if not, why. It does not say whether an SLA is met."""

    enforce_status: Literal["ENFORCED", "NOT_ENFORCED"]
    enforce_reason: Reason | None = None


def status_json(reason: Reason | None) -> dict[str, object]:
    """Return the JSON of a `PolicyStatus`, which is ENFORCED if there is no reason."""
    if reason is None:
        return {"enforceStatus": "ENFORCED"}
    return {"enforceStatus": "NOT_ENFORCED", "enforceReason": reason}
