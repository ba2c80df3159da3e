"""A policy's enforcement status: whether the nodes in its scope are known to apply it."""

from collections.abc import Mapping
from typing import NamedTuple

from tandem_ric.core.control.applicability import why_unsupported
from tandem_ric.core.control.evidence import PENDING, NotApplied, NotAppliedKind
from tandem_ric.core.sla.statements import Statement
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.a1.status import Reason
from tandem_ric.interfaces.sdl.roster import AppliedPolicies
from tandem_ric.xapp.state.policy import Policy
from tandem_ric.xapp.state.session import Session

# Replicas refer to a statement by its policy's key and its place in that policy.
Names = Mapping[Statement, tuple[str, int]]
Coverage = list[tuple[NodeInfo, list[int]]]  # nodes, each with the indices of its cells in scope


class EnforcementStatus(NamedTuple):
    """Why a policy is not enforced, or no reason if it is, and the same in words."""

    reason: Reason | None
    explanation: str
    is_pending: bool = False  # all that is missing is an answer that is not due yet


def not_enforced(why: str) -> EnforcementStatus:
    """Return the status for a reason that A1 has no name for."""
    return EnforcementStatus("OTHER_REASON", why)


def evidence_of(session: Session, names: Names, revision: int) -> AppliedPolicies:
    """Return what one of this replica's nodes is known to apply now."""
    if session.is_silent:
        return AppliedPolicies(revision=revision, is_silent=True)
    context, pinned = session.context, session.signals.pinned
    control = context.control_fault()
    faults = {} if control else context.statement_faults()
    return AppliedPolicies(
        revision=revision,
        control=control,
        policies={names[s][0]: fault for s, fault in faults.items() if s in names},
        pin=None if pinned is None else context.signal_fault(pinned),
    )


def unsupported(policy: Policy, node: NodeInfo) -> NotApplied | None:
    """Say why a node gets none of a policy, if it does not."""
    why = why_unsupported(policy.statements, node)
    return NotApplied(NotAppliedKind.UNSUPPORTED, why) if why else None


def status_for(node_id: str, fault: NotApplied) -> EnforcementStatus:
    is_unsupported = fault.kind is NotAppliedKind.UNSUPPORTED
    reason: Reason = "STATEMENT_NOT_APPLICABLE" if is_unsupported else "OTHER_REASON"
    return EnforcementStatus(
        reason, f"node {node_id!r} {fault.why}", fault.kind is NotAppliedKind.PENDING
    )


def _fault(policy: Policy, node: NodeInfo, evidence: AppliedPolicies | None) -> NotApplied | None:
    if fault := unsupported(policy, node):
        return fault
    if evidence is None or evidence.revision < policy.record.revision:
        return PENDING
    return evidence.pin if policy.pin else evidence.control or evidence.policies.get(policy.key)


def evaluate(
    policy: Policy, covered: Coverage, evidence: Mapping[str, AppliedPolicies]
) -> EnforcementStatus:
    """A policy is enforced if some node in scope reports, and all that do apply it."""
    silent = [
        n.node_id for n, _ in covered if n.node_id in evidence and evidence[n.node_id].is_silent
    ]
    reporting = [(node, cells) for node, cells in covered if node.node_id not in silent]
    # What a node lacks is known even while it is silent, and matters if no other reports.
    nodes = [node for node, _ in reporting] or [n for n, _ in covered if unsupported(policy, n)]
    faults = [(f, n.node_id) for n in nodes if (f := _fault(policy, n, evidence.get(n.node_id)))]
    if faults:
        fault, node_id = max(faults)
        return status_for(node_id, fault)
    if not reporting:
        return not_enforced(f"no node in scope reports; {silent[0]!r} is silent")
    if policy.pin:
        return EnforcementStatus(None, f"applied on node {policy.pin.scope.node_id!r}")
    num_cells = sum(len(cells) for _, cells in reporting)
    but = (
        f"; {len(silent)} silent node{'s are' if silent[1:] else ' is'} left out" if silent else ""
    )
    return EnforcementStatus(None, f"applied in {num_cells} cell{'s' * (num_cells != 1)}{but}")
