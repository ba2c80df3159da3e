"""RRM policy ratios (3GPP TS 28.541, 4.3.36): a slice's bounds, in whole percents of a cell."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints

# Numerical tolerance, in PRBs.
_ROUNDING = 1e-9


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


def prbs_of(percent: Ints, capacity: Ints) -> Ints:
    """Return the PRBs (2, C, S) of ratios (C, S) in cells of `capacity` (2, C), rounded down."""
    return percent * capacity[..., None] // 100


def percent_for(prbs: Floats | Ints, capacity: Ints) -> Ints:
    """Return the least ratios that give at least `prbs` (2, C, S), up to 100, by direction."""
    whole = np.ceil(np.clip(prbs, 0, capacity[..., None]) - _ROUNDING).astype(np.int64)
    return -(-100 * whole // capacity[..., None])
