"""RRM policy ratios (3GPP TS 28.541, 4.3.36): a slice's bounds, in whole percents of a cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel

# Numerical tolerance, in PRBs.
_ROUNDING = 1e-9
# Measured on an OCUDU DU: the first 10 ms report that is wholly at a new ratio comes 25 to 43 ms
# after the command, which follows a report.
OCUDU_DELAY_MS = 20.0


class Ratios(NamedTuple):
    """Each slice's floor, which is lent out while unused, and its cap. Shapes are (C, S)."""

    minimum: Ints
    maximum: Ints


@dataclass(frozen=True, eq=False)
class RrmPolicy:
    """The configuration of a node that is controlled by ratios alone.

    On such a node a ratio binds both directions, and stays in force until it is replaced. Its
    acknowledgement says nothing of whether the ratio took effect.

    Attributes:
        configured: The ratios with no RIC. The maximum is 0 in a cell that lacks the slice.
        dedicated: The part of the configured minimum that is never lent out, shape (C, S).
        locked: For each slice, why it must be sent no ratio, or "" if it may. Each is a predicate,
            with the node as its subject.
        per_cell: Whether a command names its cell. If not, it changes all of them.
        delay_ms: From a command to its effect on what the node reports.
    """

    configured: Ratios
    dedicated: Ints
    locked: tuple[str, ...]
    per_cell: bool
    delay_ms: float

    @cached_property
    def is_settable(self) -> Bools:
        """Where a ratio may be sent, shape (C, S)."""
        return np.logical_and(self.configured.maximum > 0, [not why for why in self.locked])


@kernel
def prbs_of(percent: Ints, capacity: Ints) -> Ints:
    """Return the PRBs (2, C, S) of ratios (C, S) in cells of `capacity` (2, C), rounded down."""
    prbs = np.empty((len(capacity), *percent.shape), dtype=np.int64)
    for d, c, s in np.ndindex(prbs.shape):
        prbs[d, c, s] = percent[c, s] * capacity[d, c] // 100
    return prbs


def percent_for(prbs: Floats | Ints, capacity: Ints) -> Ints:
    """Return the least ratios that give at least `prbs` (2, C, S), up to 100, by direction."""
    whole = np.ceil(np.clip(prbs, 0, capacity[..., None]) - _ROUNDING).astype(np.int64)
    return -(-100 * whole // capacity[..., None])


def percent_within(prbs: Floats | Ints, capacity: Ints) -> Ints:
    """Return the greatest ratios that give at most whole `prbs` (2, C, S), by direction."""
    return np.where(prbs < capacity[..., None], percent_for(prbs + 1, capacity) - 1, 100)


@kernel
def _level(capacity: float, floor: Floats, most: Floats) -> float:
    """Return the L at which Σ clip(L, floor, most) is the capacity, by bisection."""
    below, above = 0.0, capacity
    while above - below > _ROUNDING:
        level, total = (below + above) / 2, 0.0
        for s in range(len(floor)):
            total += min(max(level, floor[s]), most[s])
        below, above = (level, above) if total <= capacity else (below, level)
    return below


@kernel
def share_among_slices(capacity: Floats, low: Floats, high: Floats, need: Floats) -> Floats:
    """Return each slice's PRBs as OCUDU's inter-slice scheduler gives them, as means over slots.

    Slices take turns, so slice s gets min(need_s, clip(L, low_s, high_s)), with the level L that
    spends the cell. Floors that do not fit the cell together take turns in the same way, and leave
    nothing for a slice that has none.

    Args:
        capacity: Shape (2, C).
        low, high, need: Shape (2, C, S). A need may be infinite.
    """
    prbs = np.empty(need.shape)
    for d, c in np.ndindex(capacity.shape):
        most = np.minimum(need[d, c], high[d, c])
        floor = np.minimum(low[d, c], most)
        if floor.sum() > capacity[d, c] + _ROUNDING:
            floor, most = np.zeros(len(floor)), floor
        level = _level(float(capacity[d, c]), floor, most)
        for s in range(len(floor)):
            prbs[d, c, s] = min(max(level, floor[s]), most[s])
    return prbs
