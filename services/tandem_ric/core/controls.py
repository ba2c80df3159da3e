"""The validity of a control's values, and the control that is equivalent to having no RIC."""

import numpy as np

from tandem_ric.core.arrays import Ints
from tandem_ric.core.messages import Cause, Control, RefusalError
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.topology import NodeInfo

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
    amounts = {name: v for name in _AMOUNTS if (v := getattr(control, name)) is not None}
    # One reduction over all of them costs a tick far less than one for each.
    if not np.concatenate(list(amounts.values()), axis=None).min() >= 0:
        name = next(name for name, values in amounts.items() if not values.min(initial=0) >= 0)
        raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, f"{name} is negative or NaN")
    if control.scheduler.max() >= len(Scheduler):
        raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, "a scheduler is unknown")
