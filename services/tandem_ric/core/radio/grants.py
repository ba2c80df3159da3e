"""The simulated node's MAC scheduler, which applies a control to the next tick's traffic."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.messages import Control
from tandem_ric.core.radio.oracle import Links, allocate
from tandem_ric.core.radio.sharing import round_robin_in_cell

# Numerical tolerance.
_ROUNDING_KBPS = 1e-6


def grant(
    control: Control, capacity_prbs: Ints, waiting_kbps: Floats, links: Links
) -> tuple[Floats, Floats]:
    """Grant one tick's PRBs.

    A slice gets what round robin over all of the cell's UEs would give it, raised to its
    prioritised PRBs if it needs them, and cut to its maximum. Its UEs first use their shares of
    the prioritised PRBs, and its scheduler divides the rest.

    Args:
        capacity_prbs: Shape (2, C).
        waiting_kbps: The rate that would empty each UE's queue, shape (2, U).

    Returns:
        Each UE's PRBs, and the rate in kbit/s at which it is served while it has data. That rate
        counts PRBs it could have had and did not need. Shape (2, U) each.
    """
    members, prioritised = links.members, control.prioritised_prbs
    allowed_kbps = members.limited(waiting_kbps, control.max_ue_kbps, control.max_slice_kbps)
    need = allowed_kbps / links.kbps_per_prb

    own = np.minimum(members.total(need), prioritised)
    budget = capacity_prbs - np.maximum(control.dedicated_prbs - own, 0).sum(axis=2)
    most = control.max_prbs.astype(np.float64)
    used, level = round_robin_in_cell(budget, own, most, need, members.starts)

    planned = control.ue_prbs * members.spread(ratio(prioritised, control.quota_prbs))
    planned = np.minimum(need, planned)
    granted = planned + allocate(
        control.scheduler, used - members.total(planned), need - planned, links
    )

    idle = np.maximum(budget - used.sum(axis=2), 0)[..., None]
    available = np.maximum(prioritised, np.maximum(used, control.dedicated_prbs) + idle)
    # Round robin takes a UE's data in its next turn, so even in a full cell it gets the level.
    peak = np.maximum(granted + members.spread(available - used), level.take(members.cell, axis=1))
    peak_kbps = np.minimum(peak, granted + members.spread(most - used)) * links.kbps_per_prb
    # A UE that a rate limit holds back gains nothing from idle PRBs.
    limit_kbps = members.spread(np.minimum(control.max_ue_kbps, control.max_slice_kbps))
    limit_kbps = np.where(allowed_kbps < waiting_kbps - _ROUNDING_KBPS, allowed_kbps, limit_kbps)
    return granted, np.minimum(peak_kbps, limit_kbps)
