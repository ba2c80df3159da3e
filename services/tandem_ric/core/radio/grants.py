"""The simulated node's MAC scheduler, which applies a control to the next tick's traffic."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.messages import Control
from tandem_ric.core.radio.oracle import Links, allocate
from tandem_ric.core.radio.sharing import round_robin_in_cell, totals

# Numerical tolerance.
_ROUNDING_KBPS = 1e-6


@kernel
def _slice_prbs(
    bounds: Floats, capacity: Ints, need: Floats, shares: Floats, starts: Ints
) -> tuple[Floats, Floats, Floats]:
    """Divide each cell among its slices.

    Args:
        bounds: The prioritised PRBs, the quota, and the dedicated and most PRBs, (4, 2, C, S).
        need, shares: Each UE's need in PRBs, and its share of the quota, shape (2, U).

    Returns:
        The PRBs that each UE takes by its share (2, U); those left for each slice's scheduler
        (2, C, S); and for each UE the PRBs that its slice could have had and did not need, its
        slice's room below its maximum, and the most that round robin gave any UE (3, 2, U).
    """
    prioritised, quota, dedicated, most = bounds[0], bounds[1], bounds[2], bounds[3]
    own, budget = totals(need, starts).reshape(quota.shape), capacity.astype(np.float64)
    for d, c, s in np.ndindex(quota.shape):
        own[d, c, s] = min(own[d, c, s], prioritised[d, c, s])
        budget[d, c] -= max(dedicated[d, c, s] - own[d, c, s], 0.0)
    used, level = round_robin_in_cell(budget, own, most, need, starts)

    planned, left, spare = np.empty(need.shape), used.copy(), np.empty((3, *need.shape))
    for d, c in np.ndindex(budget.shape):
        idle = max(budget[d, c] - used[d, c].sum(), 0.0)
        for s in range(quota.shape[2]):
            at, group, taken = (d, c, s), c * quota.shape[2] + s, 0.0
            part = prioritised[at] / quota[at] if quota[at] > 0 else 0.0
            available = max(prioritised[at], max(used[at], dedicated[at]) + idle)
            for ue in range(starts[group], starts[group + 1]):
                planned[d, ue] = min(need[d, ue], shares[d, ue] * part)
                taken += planned[d, ue]
                spare[0, d, ue], spare[1, d, ue] = available - used[at], most[at] - used[at]
                spare[2, d, ue] = level[d, c]
            left[at] -= taken
    return planned, left, spare


@kernel
def _peak_kbps(
    granted: Floats, spare: Floats, rate: Floats, waiting: Floats, allowed: Floats, limit: Floats
) -> Floats:
    """Return the rate at which each UE is served while it has data. Rates are in kbit/s, (2, U)."""
    peak_kbps = np.empty(granted.shape)
    for at in np.ndindex(granted.shape):
        unused, room, level = spare[0][at], spare[1][at], spare[2][at]
        # Round robin takes a UE's data in its next turn, so even in a full cell it gets the level.
        prbs = min(max(granted[at] + unused, level), granted[at] + room)
        # A UE that a rate limit holds back gains nothing from idle PRBs.
        is_held = allowed[at] < waiting[at] - _ROUNDING_KBPS
        peak_kbps[at] = min(prbs * rate[at], allowed[at] if is_held else limit[at])
    return peak_kbps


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
    members, rate = links.members, links.kbps_per_prb
    allowed_kbps = members.limited(waiting_kbps, control.max_ue_kbps, control.max_slice_kbps)
    need = allowed_kbps / rate
    bounds = control.prioritised_prbs, control.quota_prbs, control.dedicated_prbs, control.max_prbs
    shares = np.array(control.ue_prbs, np.float64, order="C")
    planned, left, spare = _slice_prbs(
        np.array(bounds, np.float64), capacity_prbs, need, shares, members.starts
    )
    granted = planned + allocate(control.scheduler, left, need - planned, links)
    limit_kbps = members.spread(np.minimum(control.max_ue_kbps, control.max_slice_kbps))
    return granted, _peak_kbps(granted, spare, rate, waiting_kbps, allowed_kbps, limit_kbps)
