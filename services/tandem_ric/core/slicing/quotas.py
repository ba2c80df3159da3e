"""From slices' claims to quotas. Slicers only propose: capacity and bounds are enforced here."""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.radio.sharing import fill_group, round_robin_in_cell

# Lets idle slices take what nobody needs, for data that has not arrived yet. Chosen to be
# negligible beside any unmet need.
_IDLE_WEIGHT = 1e-6
# Numerical tolerance, in PRBs.
_ROUNDING = 1e-9


class Quotas(NamedTuple):
    """Whole PRBs, shape (2, C, S) each, as the fields of `Control` with the same names."""

    quota_prbs: Ints
    shared_prbs: Ints


@kernel
def _served(ask: Floats, rank: Floats, budget: float, own: int) -> float:
    """Return what slice `own` gets if asks (S,) are served lowest rank first; ties share by ask."""
    ahead = tied = 0.0
    for other in range(len(ask)):
        ahead += ask[other] * (rank[other] < rank[own])
        tied += ask[other] * (rank[other] == rank[own])
    return float(ask[own]) * min(max(budget - ahead, 0.0) / tied, 1.0) if tied > 0 else 0.0


@kernel
def serve_by_rank(asks: Floats, rank: Floats, budget: Floats) -> Floats:
    """Serve asks (2, C, S) from each cell's budget (2, C) in the order of their rank."""
    given = asks.copy()
    for d, c in np.ndindex(budget.shape):
        ask, own_rank = asks[d, c], rank[d, c]
        for s in range(len(ask) if ask.sum() > budget[d, c] else 0):
            given[d, c, s] = _served(ask, own_rank, float(budget[d, c]), s)
    return given


@kernel
def _round(shares: Floats, high: Ints, capacity: int, quota: Ints) -> None:
    """Round shares (S,) down, then hand the PRBs that this frees to the largest remainders."""
    for s, share in enumerate(shares):
        quota[s] = int(share + _ROUNDING)
    for _ in range(min(capacity - int(quota.sum()), len(shares))):
        best, largest = -1, _ROUNDING
        for s, share in enumerate(shares):
            if quota[s] < high[s] and share - quota[s] > largest:
                best, largest = s, share - quota[s]
        if best >= 0:
            quota[best] += 1


@kernel
def floor_prbs(min_prbs: Ints, max_prbs: Ints, ue_count: Ints, capacity: Ints) -> Ints:
    """Return each slice's minimum, raised to one PRB if it has UEs and the cell has room.

    Args:
        min_prbs, max_prbs: The bounds that policies set, shape (2, C, S).
        ue_count, capacity: Shapes (C, S) and (2, C).
    """
    low = min_prbs.copy()
    for d, c in np.ndindex(capacity.shape):
        total = 0
        for s in range(low.shape[2]):
            low[d, c, s] = max(low[d, c, s], min(ue_count[c, s], max_prbs[d, c, s], 1))
            total += low[d, c, s]
        if total > capacity[d, c]:
            for s, least in enumerate(min_prbs[d, c]):
                low[d, c, s] = least
    return low


@kernel
def merge_prbs(
    prbs: Floats, rank: Floats, min_prbs: Ints, max_prbs: Ints, ue_count: Ints, capacity: Ints
) -> Floats:
    """Raise each slice's first claim towards its further ones, by what is left at their ranks.

    Args:
        prbs, rank: Each slice's L claims, shape (L, 2, C, S).
        min_prbs, max_prbs, ue_count, capacity: As for `floor_prbs`.
    """
    slices = prbs.shape[3]
    low = floor_prbs(min_prbs, max_prbs, ue_count, capacity)
    merged: Floats = prbs[0].copy()
    ask, flat_rank = np.empty(len(prbs) * slices), np.empty(len(prbs) * slices)
    for d, c in np.ndindex(capacity.shape):
        for s in range(slices):
            for n in range(len(prbs)):
                # A claim asks for what it exceeds the slice's claims of better rank by.
                held, own = float(low[d, c, s]), rank[n, d, c, s]
                for m in range(len(prbs) if n else 0):
                    if m == 0 or rank[m, d, c, s] < own or (rank[m, d, c, s] == own and m < n):
                        held = max(held, float(np.ceil(prbs[m, d, c, s])))
                whole = min(float(np.ceil(prbs[n, d, c, s])), float(max_prbs[d, c, s]))
                ask[n * slices + s], flat_rank[n * slices + s] = max(whole - held, 0.0), own
        unreserved = float(capacity[d, c] - low[d, c].sum())
        for s in range(slices):
            extra = 0
            for n in range(1, len(prbs)):
                extra += int(_served(ask, flat_rank, unreserved, n * slices + s))
            if extra > 0:
                merged[d, c, s] = low[d, c, s] + ask[s] + extra
    return merged


@kernel
def settle(
    claim_prbs: Floats, rank: Floats, fair_prbs: Floats, lowest: Ints, highest: Ints, capacity: Ints
) -> Ints:
    """Return whole quotas within their bounds that fit each cell, whatever was claimed.

    Minimums come first, then claims in the order of their rank. What is left goes to the slices
    that are still short of their fair share, in proportion to what they lack.

    Args:
        claim_prbs, rank, fair_prbs: Shape (2, C, S).
        lowest, highest: Bounds on the quotas, shape (2, C, S). The lowest must fit the cell.
        capacity: Shape (2, C).
    """
    quota, slices = np.empty(fair_prbs.shape, dtype=np.int64), range(fair_prbs.shape[2])
    work = np.zeros((6, fair_prbs.shape[2]))
    ask, shares, room, unmet = work[0], work[1], work[2], work[3]
    no_floor, extra = work[4], work[5]
    for d, c in np.ndindex(capacity.shape):
        low, high = lowest[d, c], highest[d, c]
        for s in slices:
            # Claims are rounded up, since a guarantee that is short by half a PRB is missed.
            whole = np.ceil(claim_prbs[d, c, s] - _ROUNDING)
            ask[s] = min(whole, high[s]) - low[s] if whole > low[s] else 0.0
        unreserved, own_rank = float(capacity[d, c] - low.sum()), rank[d, c]
        for s in slices:
            shares[s] = low[s] + _served(ask, own_rank, unreserved, s)
            room[s] = high[s] - shares[s]
            unmet[s] = max(fair_prbs[d, c, s] - shares[s], _IDLE_WEIGHT)
        fill_group(capacity[d, c] - shares.sum(), room, unmet, no_floor, extra)
        for s in slices:
            shares[s] += extra[s]
        _round(shares, high, int(capacity[d, c]), quota[d, c])
    return quota


@kernel
def divide_cells(
    claim_prbs: Floats,
    rank: Floats,
    min_prbs: Ints,
    max_prbs: Ints,
    ue_count: Ints,
    starts: Ints,
    need_prbs: Floats,
    capacity: Ints,
) -> Quotas:
    """Return quotas, and the part of each that nobody claimed, shape (2, C, S) each.

    A slice's fair share is what round robin over all of the cell's UEs would give it, so that
    asking for more wins nothing.

    Args:
        claim_prbs, rank, min_prbs, max_prbs: Shape (2, C, S).
        ue_count, starts: As in `Membership`.
        need_prbs: Shape (2, U).
    """
    budget, high = capacity.astype(np.float64), max_prbs.astype(np.float64)
    fair_prbs, _ = round_robin_in_cell(budget, np.zeros(high.shape), high, need_prbs, starts)
    low = floor_prbs(min_prbs, max_prbs, ue_count, capacity)
    quota = settle(claim_prbs, rank, fair_prbs, low, max_prbs, capacity)
    shared = np.empty_like(quota)
    for at in np.ndindex(quota.shape):
        claimed = max(float(min_prbs[at]), float(np.ceil(claim_prbs[at] - _ROUNDING)))
        shared[at] = max(float(quota[at]) - claimed, 0.0)
    return Quotas(quota, shared)
