"""The MAC scheduler of a simulated node whose only controls are RRM policy ratios."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.messages import Control
from tandem_ric.core.radio.sharing import Membership, round_robin_in_cell
from tandem_ric.core.ratios import Ratios, percent_for, percent_within, prbs_of, share_among_slices

# Numerical tolerance.
_ROUNDING_PRBS = 1e-6


def ratios_of(control: Control, capacity_prbs: Ints) -> Ratios:
    """Return the ratios that stand for a control's PRBs in cells of `capacity_prbs` (2, C).

    The max is the greatest that exceeds `max_prbs` in neither direction, and the min is the least
    that reaches `quota_prbs` in both, up to the max. So PRBs that were made from ratios are kept
    exactly, and a bound on one direction binds the other too.
    """
    maximum = percent_within(control.max_prbs, capacity_prbs).min(axis=0)
    minimum = percent_for(control.quota_prbs, capacity_prbs).max(axis=0)
    return Ratios(np.minimum(minimum, maximum), maximum)


def grant_by_ratios(
    ratios: Ratios, capacity_prbs: Ints, need_prbs: Floats, members: Membership
) -> tuple[Floats, Floats]:
    """Share each cell equally among its slices, within their ratios, and each slice among its UEs.

    Args:
        capacity_prbs: Shape (2, C).
        need_prbs: What would empty each UE's queue, shape (2, U).

    Returns:
        Each UE's PRBs, and those on which it is served while it has data: they include PRBs that
        it could have had and did not need. Shape (2, U) each.
    """
    capacity = capacity_prbs.astype(np.float64)
    low, high = (prbs_of(percent, capacity_prbs).astype(np.float64) for percent in ratios)
    used = share_among_slices(capacity, low, high, members.total(need_prbs))
    ue_level = _ue_level(used, need_prbs, members)
    granted = np.minimum(need_prbs, ue_level)

    # A slice that needs little is still served as fast as its turn among the others allows.
    slice_level = np.where(used > low + _ROUNDING_PRBS, used, 0).max(axis=2, keepdims=True)
    idle = np.maximum(capacity - used.sum(axis=2), 0)[..., None]
    available = np.clip(np.maximum(used + idle, slice_level), low, high)
    return granted, np.maximum(granted + members.spread(available - used), ue_level)


def _ue_level(slice_prbs: Floats, need_prbs: Floats, members: Membership) -> Floats:
    """Return the most that round robin gives any UE of each UE's slice, shape (2, U)."""
    budget = slice_prbs.reshape(2, -1)
    no_floor = np.zeros((*budget.shape, 1))  # each slice is solved as a cell with no bounds
    shares = round_robin_in_cell(budget, no_floor, no_floor + np.inf, need_prbs, members.starts)
    return members.spread(shares.level)
