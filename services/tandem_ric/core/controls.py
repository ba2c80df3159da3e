"""The validity of a control's values, and the control that is equivalent to having no RIC."""

import numpy as np

from tandem_ric.core.arrays import Ints, is_nonnegative
from tandem_ric.core.messages import Cause, Control, RefusalError
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.topology import NodeInfo

_NUM_SCHEDULERS = len(Scheduler)
_AMOUNTS = (
    *("quota_prbs", "shared_prbs", "dedicated_prbs", "max_prbs", "scheduler"),
    *("max_slice_kbps", "max_ue_kbps", "protected_kbps", "ue_prbs"),
)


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
        if values is not None and not is_nonnegative(values):
            raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, f"{field} is negative or NaN")
    if np.count_nonzero(control.scheduler >= _NUM_SCHEDULERS):
        raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, "a scheduler is unknown")
