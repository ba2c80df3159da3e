"""From slices' claims to RRM policy ratios that are safe on a live cell.

A claim raises a slice's min ratio, which the node lends out while it is unused. Only a limit lowers
a max ratio. One ratio binds both directions, so a slice gets the larger of its two claims and the
lower of its two limits. With no statement, the ratios are the configured ones.

OCUDU schedules a slice's min and its share above that apart, and a UE gets one grant in a slot. So
a min also caps a slice that has only one busy UE, and such a slice is given none that it can spare.
"""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel, ratio
from tandem_ric.core.messages import Control
from tandem_ric.core.ratios import (
    Ratios,
    RrmPolicy,
    percent_for,
    percent_within,
    prbs_of,
    share_among_slices,
)
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.slicing.quotas import serve_by_rank
from tandem_ric.core.slicing.rules import BEST_EFFORT_SCHEDULER, Claims
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Unknown, Usage

# Bounds on the part of a cell that no min ratio takes. Chosen: enough for TCP's acknowledgements
# and small requests, and not most of a narrow cell with many slices.
_LEAST_UNRESERVED, _MOST_UNRESERVED = 5, 50
# A cell has room for a claim if this part of it would do. Chosen below the 95% of its PRBs that a
# full cell grants.
_USABLE_SHARE = 0.9
# A direction whose queue is not seen presses on its rate limit from this part of it. Chosen, to
# allow for the rounding of a small limit.
_PRESSING_SHARE = 0.5
# Numerical tolerance.
_ROUNDING = 1e-9


def reservable_percent(node: NodeInfo) -> int:
    """Return the most that a cell's min ratios may total: all but a PRB for each other slice."""
    for_others = -(-100 * (len(node.slice_ids) - 1) // int(node.prbs.min()))
    return 100 - min(max(for_others, _LEAST_UNRESERVED), _MOST_UNRESERVED)


def _ratios_within(limit_kbps: Floats, usage: Usage, per_cell: bool) -> Ints:
    """Return the largest ratios (C, S) at which slices keep to their rate limits (2, C, S).

    A PRB is taken to carry what it did in the last tick, or if that is unknown the most it can.
    A limit above 0 gets at least one PRB. While only one direction presses on its limit, the
    other's does not count.
    """
    node, capacity = usage.node, usage.node.prbs[..., None]
    achieved = ratio(usage.where_known(usage.served_kbps, Unknown.SERVED), usage.used_prbs())
    whole_kbps = capacity * np.where(achieved > 0, achieved, node.cell_kbps_per_prb[..., -1:])
    is_pressing = (usage.buffer_kbit > 0) | (usage.served_kbps > _PRESSING_SHARE * limit_kbps)
    if not per_cell:  # one ratio must do for the sum over the cells in which the slice has UEs
        is_used = usage.indication.ue_count > 0
        whole_kbps = (whole_kbps * (is_used | ~is_used.any(axis=0))).sum(axis=1, keepdims=True)
        is_limited = np.isfinite(limit_kbps)
        total_kbps = limit_kbps.sum(axis=1, keepdims=True, where=is_limited)
        limit_kbps = np.where(is_limited.any(axis=1, keepdims=True), total_kbps, np.inf)
        is_pressing = is_pressing.any(axis=1, keepdims=True)
    prbs = np.floor(np.minimum(limit_kbps / whole_kbps, 1) * capacity + _ROUNDING)
    prbs = np.maximum(prbs, limit_kbps > 0)
    one_prb = percent_for(np.minimum(prbs, 1), node.prbs)
    within = np.maximum(percent_within(prbs, node.prbs), one_prb)
    counts = is_pressing | ~is_pressing.any(axis=0)
    least: Ints = within.min(axis=0, initial=100, where=counts)
    return least


@kernel
def _asks(
    claim_prbs: Floats,
    has_sla: Bools,
    busy_ues: Floats,
    used_prbs: Floats,
    buffer_kbit: Floats,
    capacity: Ints,
    maximum: Ints,
) -> Floats:
    """Return the claims that need a min ratio, and the mins at which these would cap no slice.

    A slice with fewer than two busy UEs needs none while the other slices leave room for its claim.
    Otherwise its min should be the share that it would get with none.

    Returns:
        The two in PRBs, shape (2, 2, C, S).
    """
    asks = np.zeros((2, *claim_prbs.shape))
    claimed, need, high = asks[0], used_prbs.copy(), np.empty(claim_prbs.shape)
    for d, c in np.ndindex(capacity.shape):
        whole, slices = float(capacity[d, c]), range(claim_prbs.shape[2])
        for s in slices:
            need[d, c, s] = whole if buffer_kbit[d, c, s] > 0 else need[d, c, s]
        room = _USABLE_SHARE * whole - need[d, c].sum()
        for s in slices:
            claim = min(claim_prbs[d, c, s], whole) if has_sla[:, d, c, s].any() else 0.0
            if claim > 0 and (busy_ues[d, c, s] >= 2 or claim > room + need[d, c, s]):
                claimed[d, c, s], need[d, c, s] = claim, whole
            high[d, c, s] = maximum[c, s] * capacity[d, c] // 100
    share = share_among_slices(capacity.astype(np.float64), claimed, high, need)
    for d, c, s in np.ndindex(share.shape):
        if claimed[d, c, s] > 0 and busy_ues[d, c, s] < 2:
            asks[1, d, c, s] = np.floor(share[d, c, s] + _ROUNDING)
    return asks


@kernel
def _min_ratios(
    configured: Ints,
    maximum: Ints,
    is_settable: Bools,
    min_percent: Ints,
    asks: Floats,
    rank: Floats,
    capacity: Ints,
    per_cell: bool,
    most: int,
) -> Ints:
    """Return min ratios (C, S) that total at most `most`, unless the configured ones do not.

    Configured minimums come first, then allocations', then claims by their rank, and last what
    keeps a min from capping its slice. Unless `per_cell`, all cells are settled as one.
    """
    cells, slices = configured.shape
    shape = 1, cells if per_cell else 1, slices
    minimum, wanted, order = np.zeros(shape), np.zeros((3, *shape)), np.zeros((3, *shape))
    order[1] = np.inf
    for d, c, s in np.ndindex(rank.shape):
        row = c if per_cell else 0
        minimum[0, row, s] = max(minimum[0, row, s], min(configured[c, s], maximum[c, s]))
        for stage in range(3 if is_settable[c, s] else 0):
            percent = min_percent[d, c, s]
            if stage > 0:
                prbs = int(np.ceil(asks[stage - 1, d, c, s] - _ROUNDING))
                percent = -(-100 * prbs // capacity[d, c])
            wanted[stage, 0, row, s] = max(wanted[stage, 0, row, s], min(percent, maximum[c, s]))
        if asks[0, d, c, s] > 0:
            order[1, 0, row, s] = min(order[1, 0, row, s], rank[d, c, s])
    for stage in range(3):
        budget = np.maximum(most - minimum.sum(axis=2), 0.0)
        given = serve_by_rank(np.maximum(wanted[stage] - minimum, 0.0), order[stage], budget)
        minimum += np.floor(given + _ROUNDING)
    settled = configured.copy()
    for c, s in np.ndindex(settled.shape):
        if is_settable[c, s]:
            settled[c, s] = minimum[0, c if per_cell else 0, s]
    return settled


def _max_ratios(policy: RrmPolicy, usage: Usage, objectives: Objectives) -> Ints:
    """Return the configured max ratios (C, S), lowered to any limit in either direction."""
    if not (objectives.any_limit or objectives.any_maximum):
        return policy.configured.maximum
    maximum = np.minimum(policy.configured.maximum, objectives.max_percent.min(axis=0))
    if objectives.any_limit:
        by_rate = _ratios_within(objectives.max_slice_kbps, usage, policy.per_cell)
        maximum = np.minimum(maximum, by_rate)
    if not policy.per_cell:
        maximum = maximum.min(axis=0, keepdims=True, initial=100, where=policy.is_settable)
    return np.where(policy.is_settable, maximum, policy.configured.maximum)


def ratio_control(claims: Claims, usage: Usage, objectives: Objectives) -> Control:
    """Return the control for a node with an `RrmPolicy`."""
    node, policy = usage.node, usage.node.rrm_policy
    assert policy
    maximum = _max_ratios(policy, usage, objectives)
    activity = usage.busy_ues(), usage.used_prbs(), usage.buffer_kbit
    asks = _asks(claims.prbs, objectives.has_sla, *activity, node.prbs, maximum)
    bounds = policy.configured.minimum, maximum, policy.is_settable, objectives.min_percent
    most = reservable_percent(node)
    minimum = _min_ratios(*bounds, asks, claims.rank, node.prbs, policy.per_cell, most)
    return Control(
        tick=usage.indication.tick,
        quota_prbs=prbs_of(minimum, node.prbs),
        dedicated_prbs=objectives.dedicated_prbs,
        max_prbs=prbs_of(maximum, node.prbs),
        scheduler=np.full(node.shape, BEST_EFFORT_SCHEDULER.value),
        max_slice_kbps=objectives.max_slice_kbps,
        max_ue_kbps=objectives.max_ue_kbps,
        protected_kbps=np.zeros(node.shape),
        ue_id=usage.indication.ue_id,
        ue_prbs=usage.links.members.zeros,
        ratios=Ratios(minimum, maximum),
    )
