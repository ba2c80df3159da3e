"""What any valid control keeps to, and the one that stands for no control at all."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.messages import Cause, Control, RefusalError
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.topology import NodeInfo

_AMOUNTS = (
    *("quota_prbs", "shared_prbs", "dedicated_prbs", "max_prbs", "scheduler"),
    *("max_slice_kbps", "max_ue_kbps", "protected_kbps", "ue_prbs"),
)
_ROUNDING_PRBS = 1e-6


def local_control(node: NodeInfo, ue_id: Ints) -> Control:
    """Return what a node does with no RIC: no quotas, and round robin over each cell's UEs."""
    capacity = np.repeat(node.prbs[..., None], node.shape[2], axis=2)
    unlimited = np.full(node.shape, np.inf)
    return Control(
        tick=-1,
        quota_prbs=np.zeros_like(capacity),
        dedicated_prbs=np.zeros_like(capacity),
        max_prbs=capacity,
        scheduler=np.full(node.shape, Scheduler.ROUND_ROBIN.value),
        max_slice_kbps=unlimited,
        max_ue_kbps=unlimited,
        protected_kbps=np.zeros(node.shape),
        ue_id=ue_id,
        ue_prbs=np.zeros((2, len(ue_id))),
    )


def check_values(control: Control) -> None:
    """Raise `RefusalError` if a control has a value that no node could carry out."""
    for field in _AMOUNTS:
        values = getattr(control, field)
        if values is not None and not values.min(initial=0) >= 0:
            raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, f"{field} is negative or NaN")
    if control.scheduler.max() >= len(Scheduler):
        raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, "a scheduler is unknown")


def fault_in_shares(ue_prbs: Floats, quota_prbs: Ints, members: Membership) -> str | None:
    """Say why UEs' shares (2, U) are no division of the quotas (2, C, S), if they are not."""
    if ue_prbs.shape != members.zeros.shape:
        return f"UEs' shares have shape {ue_prbs.shape}, not {members.zeros.shape}"
    if not ue_prbs.min(initial=0) >= 0:
        return "a UE's share is negative or NaN"
    if (members.total(ue_prbs) > quota_prbs + _ROUNDING_PRBS).any():
        return "UEs' shares exceed their slice's quota"
    return None
