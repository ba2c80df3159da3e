"""Water-filling: dividing a budget among the UEs of a slice, or those of a whole cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tandem_ric.core.arrays import Floats, Ints, kernel

_FREE = -1.0  # marks a share that is not fixed yet; no real one is negative


class CellShares(NamedTuple):
    """The result of round robin over each cell's UEs, in PRBs."""

    prbs: Floats  # (2, C, S)
    level: Floats  # (2, C): the most that the water level gave any UE


@kernel
def water_level(
    budget: float, cap: Floats, weight: Floats, row: int, span: tuple[int, int]
) -> float:
    """Return the L at which Σ min(cap_i, weight_i · L) over a span of one row spends the budget.

    It is infinite if every cap fits. This is `fill` with floors of 0, in far fewer steps.
    """
    level, was_uncapped = 0.0, -1
    while True:
        volume, slope, uncapped = budget, 0.0, 0
        for i in range(span[0], span[1]):
            is_uncapped = cap[row, i] > weight[row, i] * level
            volume -= 0.0 if is_uncapped else cap[row, i]
            slope += weight[row, i] if is_uncapped else 0.0
            uncapped += is_uncapped
        if uncapped == 0 or uncapped == was_uncapped:
            return level if uncapped else np.inf
        level, was_uncapped = max(volume / slope, level), uncapped


@kernel
def fill_group(budget: float, cap: Floats, weight: Floats, floor: Floats, out: Floats) -> None:
    """Solve one group of `fill` into `out`, exactly, by the variable fixing of Bitran and Hax."""
    members = range(len(cap))
    for i in members:
        out[i] = _FREE if budget > 0 and cap[i] > 0 and weight[i] > 0 else 0.0
    for _ in members:  # each pass fixes at least one member
        slope, volume = 0.0, budget
        for i in members:
            if out[i] == _FREE:
                slope += weight[i]
                volume += weight[i] * floor[i]
        if slope == 0:
            return
        level = volume / slope
        over = under = 0.0
        for i in members:
            if out[i] == _FREE:
                share = weight[i] * (level - floor[i])
                over += max(share - cap[i], 0.0)
                under += max(-share, 0.0)
        # The level can only move towards the larger violation, so those members keep their bound.
        for i in members:
            share = weight[i] * (level - floor[i])
            at_bound = share > cap[i] if over > under else share < 0
            if out[i] == _FREE and (at_bound or over == under):
                out[i] = min(max(share, 0.0), cap[i])
                budget -= out[i]


@kernel
def fill(budget: Floats, starts: Ints, cap: Floats, weight: Floats, floor: Floats) -> Floats:
    """Divide each group's budget among its members by weighted water-filling with caps.

    Member i gets clip(weight_i · (level − floor_i), 0, cap_i). A group's level is the one that
    spends its budget, or that fills every cap if the budget is larger.

    Args:
        budget: What each group has, shape (rows, groups).
        starts: Group g is the members starts[g] to starts[g + 1], shape (groups + 1,).
        cap, weight, floor: Shape (rows, members). Caps may be infinite.
    """
    out = np.empty(cap.shape)
    for row in range(budget.shape[0]):
        for group in range(budget.shape[1]):
            a, b = starts[group], starts[group + 1]
            fill_group(
                budget[row, group], cap[row, a:b], weight[row, a:b], floor[row, a:b], out[row, a:b]
            )
    return out


@kernel
def totals(values: Floats, starts: Ints) -> Floats:
    """Sum values (rows, members) over the groups that begin at `starts`, to (rows, groups)."""
    out = np.zeros((values.shape[0], len(starts) - 1))
    for row in range(values.shape[0]):
        for group in range(len(starts) - 1):
            for member in range(starts[group], starts[group + 1]):
                out[row, group] += values[row, member]
    return out


@kernel
def _unbounded(
    budget: Floats, need: Floats, ones: Floats, starts: Ints, prbs: Floats, at: tuple[int, int]
) -> float:
    """Solve one cell of `round_robin_in_cell` whose slices have no bounds, into `prbs`."""
    (d, c), slices, most = at, prbs.shape[2], 0.0
    span = int(starts[c * slices]), int(starts[(c + 1) * slices])
    level = water_level(float(budget[d, c]), need, ones, d, span)
    for s in range(slices):
        total = 0.0
        for ue in range(starts[c * slices + s], starts[c * slices + s + 1]):
            given = min(float(need[d, ue]), level)
            total, most = total + given, max(most, given)
        prbs[d, c, s] = total
    return most


@kernel
def round_robin_in_cell(
    budget: Floats, low: Floats, high: Floats, need: Floats, starts: Ints
) -> CellShares:
    """Share each cell's PRBs among all of its UEs alike, but keep each slice within its bounds.

    Slice s gets clip(Σ_u min(need_u, L), low_s, high_s), with the level L that spends the budget.

    Args:
        budget: Shape (2, C).
        low, high: Shape (2, C, S). The lows must fit the budget.
        need, starts: Each UE's need (2, U), and where each slice's UEs start (C·S + 1,).
    """
    prbs, level, slices = low.copy(), np.zeros(budget.shape), low.shape[2]
    all_ones, zeros = np.ones(need.shape), np.zeros(starts[-1])
    ones = all_ones[0]
    floor, room, extra = np.empty(starts[-1]), np.empty(starts[-1]), np.empty(starts[-1])
    for d, c in np.ndindex(budget.shape):
        is_bounded = False
        for s in range(slices):
            is_bounded |= bool(low[d, c, s] > 0 or high[d, c, s] < budget[d, c])
        if not is_bounded:
            level[d, c] = _unbounded(budget, need, all_ones, starts, prbs, (d, c))
            continue
        for s in range(slices):
            ues = slice(starts[c * slices + s], starts[c * slices + s + 1])
            fill_group(float(low[d, c, s]), need[d, ues], ones[ues], zeros[ues], floor[ues])
            if high[d, c, s] < budget[d, c]:
                fill_group(float(high[d, c, s]), need[d, ues], ones[ues], zeros[ues], room[ues])
            for ue in range(ues.start, ues.stop):
                room[ue] = (room[ue] if high[d, c, s] < budget[d, c] else need[d, ue]) - floor[ue]
        ues = slice(starts[c * slices], starts[(c + 1) * slices])
        unclaimed = float(budget[d, c] - low[d, c].sum())
        fill_group(unclaimed, room[ues], ones[ues], floor[ues], extra[ues])
        for s in range(slices):
            for ue in range(starts[c * slices + s], starts[c * slices + s + 1]):
                prbs[d, c, s] += extra[ue]
                if extra[ue] > 0:
                    level[d, c] = max(level[d, c], floor[ue] + extra[ue])
    return CellShares(prbs, level)


class Membership:
    """Which UEs belong to which slice of which cell. Moves values between (2, U) and (2, C, S).

    Attributes:
        ue_count: Shape (C, S).
        starts: The index of each slice's first UE, and then U; shape (C·S + 1,).
        cell, slice: Each UE's, shape (U,).
    """

    def __init__(self, ue_count: Ints) -> None:
        self.ue_count = ue_count
        self.starts = np.concatenate(([0], ue_count.cumsum()))
        self._group = np.repeat(np.arange(ue_count.size), ue_count.ravel())
        self.cell, self.slice = np.divmod(self._group, ue_count.shape[1])
        self.ones = np.ones((2, len(self._group)))
        self.zeros = np.zeros((2, len(self._group)))

    def total(self, per_ue: Floats) -> Floats:
        """Sum over each slice's UEs."""
        return totals(per_ue, self.starts).reshape(-1, *self.ue_count.shape)

    def spread[Scalar: np.generic](self, per_slice: NDArray[Scalar]) -> NDArray[Scalar]:
        """Give each UE its slice's value."""
        return per_slice.reshape(2, -1).take(self._group, axis=1)

    def fill(
        self, budget: Floats, cap: Floats, weight: Floats, floor: Floats | None = None
    ) -> Floats:
        """Divide each slice's budget among its UEs; see `fill`."""
        floor = self.zeros if floor is None else floor
        return fill(budget.reshape(2, -1), self.starts, cap, weight, floor)

    def limited(self, ue_kbps: Floats, max_ue_kbps: Floats, max_slice_kbps: Floats) -> Floats:
        """Cut UEs' rates (2, U) to each UE's and each slice's limit (2, C, S), largest first."""
        allowed_kbps = np.minimum(ue_kbps, self.spread(max_ue_kbps))
        if np.count_nonzero(np.isfinite(max_slice_kbps)):
            return self.fill(max_slice_kbps, allowed_kbps, self.ones)
        return allowed_kbps
