"""From slices' claims to RRM policy ratios that are safe on a live cell.

A claim raises a slice's min ratio, which the node lends out while it is unused. Only a limit lowers
a max ratio. One ratio binds both directions, so a slice gets the larger of its two claims and the
lower of its two limits. With no statement, the ratios are the configured ones.

OCUDU schedules a slice's min and its share above that apart, and a UE gets one grant in a slot. So
a min also caps a slice that has only one busy UE, and such a slice is given none that it can spare.
"""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.messages import Control
from tandem_ric.core.ratios import Ratios, RrmPolicy, percent_for, prbs_of, share_among_slices
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.slicing.quotas import serve_by_rank
from tandem_ric.core.slicing.rules import BEST_EFFORT_SCHEDULER, Claims
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Usage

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

    A PRB is taken to carry what it did in the last tick, or in an idle slice the most that it can.
    A limit above 0 gets at least one PRB. While only one direction presses on its limit, the
    other's does not count.
    """
    node, capacity = usage.node, usage.node.prbs[..., None]
    achieved = ratio(usage.served_kbps, usage.used_prbs())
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
    within = np.where(prbs < capacity, percent_for(prbs + 1, node.prbs) - 1, 100)
    within = np.maximum(within, percent_for(np.minimum(prbs, 1), node.prbs))
    counts = is_pressing | ~is_pressing.any(axis=0)
    least: Ints = within.min(axis=0, initial=100, where=counts)
    return least


def _without_capping(claim_prbs: Floats, usage: Usage, max_prbs: Ints) -> tuple[Floats, Floats]:
    """Return the claims that need a min ratio, and the mins at which these would cap no slice.

    A slice with fewer than two busy UEs needs none while the other slices leave room for its claim.
    Otherwise its min should be the share that it would get with none. Shapes are (2, C, S).
    """
    capacity, is_lone = usage.node.prbs.astype(np.float64), usage.busy_ues() < 2
    whole = capacity[..., None]
    need = np.where(usage.buffer_kbit > 0, whole, usage.used_prbs())
    has_room = claim_prbs + need.sum(axis=2, keepdims=True) - need <= _USABLE_SHARE * whole
    claim_prbs = np.where(is_lone & has_room, 0.0, claim_prbs)
    need = np.where(claim_prbs > 0, whole, need)
    share = share_among_slices(capacity, claim_prbs, max_prbs.astype(np.float64), need)
    return claim_prbs, np.floor(share + _ROUNDING) * (is_lone & (claim_prbs > 0))


def _raised(minimum: Ints, asked: Ints, rank: Floats, most: int) -> Ints:
    """Raise min ratios (C, S) towards those `asked`, by rank, until a cell's total `most`."""
    extra = np.maximum(asked - minimum, 0).astype(np.float64)
    budget = np.maximum(most - minimum.sum(axis=1), 0).astype(np.float64)
    given = serve_by_rank(extra[None], rank[None], budget[None])[0]
    raised: Ints = minimum + (given + _ROUNDING).astype(np.int64)
    return raised


def _settle(policy: RrmPolicy, claims: Claims, usage: Usage, objectives: Objectives) -> Ratios:
    """Serve configured minimums, allocations' minimums, claims by rank, and then lone UEs."""
    node, is_settable = usage.node, policy.is_settable
    maximum = np.minimum(policy.configured.maximum, objectives.max_percent.min(axis=0))
    if objectives.any_limit:
        by_rate = _ratios_within(objectives.max_slice_kbps, usage, policy.per_cell)
        maximum = np.minimum(maximum, by_rate)
    most_prbs = node.prbs[..., None] * objectives.has_sla.any(axis=0)
    claim_prbs = np.clip(claims.prbs, 0, most_prbs, dtype=np.float64)
    claim_prbs, share_prbs = _without_capping(claim_prbs, usage, prbs_of(maximum, node.prbs))
    rank = np.where(claim_prbs > 0, claims.rank, np.inf).min(axis=0)
    claimed, shares = percent_for(np.array((claim_prbs, share_prbs)), node.prbs)
    asks = np.array((objectives.min_percent, claimed, shares)).max(axis=1) * is_settable
    minimum = policy.configured.minimum
    if not policy.per_cell:
        maximum = maximum.min(axis=0, keepdims=True, initial=100, where=is_settable)
        minimum, rank = minimum.max(axis=0, keepdims=True), rank.min(axis=0, keepdims=True)
        asks = asks.max(axis=1, keepdims=True)
    minimum = np.minimum(minimum, maximum)
    alike, most = np.zeros(rank.shape), reservable_percent(node)
    for asked, order in zip(np.minimum(asks, maximum), (alike, rank, alike), strict=True):
        minimum = _raised(minimum, asked, order, most) if asked.any() else minimum
    return Ratios(
        np.where(is_settable, minimum, policy.configured.minimum),
        np.where(is_settable, maximum, policy.configured.maximum),
    )


def ratio_control(claims: Claims, usage: Usage, objectives: Objectives) -> Control:
    """Return the control for a node with an `RrmPolicy`."""
    node, indication = usage.node, usage.indication
    assert node.rrm_policy
    ratios = _settle(node.rrm_policy, claims, usage, objectives)
    return Control(
        tick=indication.tick,
        quota_prbs=prbs_of(ratios.minimum, node.prbs),
        dedicated_prbs=objectives.dedicated_prbs,
        max_prbs=prbs_of(ratios.maximum, node.prbs),
        scheduler=np.full(node.shape, BEST_EFFORT_SCHEDULER.value),
        max_slice_kbps=objectives.max_slice_kbps,
        max_ue_kbps=objectives.max_ue_kbps,
        protected_kbps=np.zeros(node.shape),
        ue_id=indication.ue_id,
        ue_prbs=usage.links.members.zeros,
        ratios=ratios,
    )
