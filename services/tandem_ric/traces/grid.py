"""Resample one UE's rows on a regular time grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tandem_ric.traces.model import MAX_CQI

# Design limit: a longer gap is removed rather than filled, which bounds the grid's size.
MAX_HELD_STEPS = 10
# The median of the Raca set, for logs with no CQI at all.
DEFAULT_CQI = 11


@dataclass(frozen=True)
class Grid:
    """A time grid for one UE's rows.

    Attributes:
        indices: Each row's step on the grid, shape (num_rows,).
        long_gaps: How many gaps of over `MAX_HELD_STEPS` steps were removed.
    """

    step_ms: int
    indices: NDArray[np.int64]
    long_gaps: int


def typical_step_ms(time_ms: NDArray[np.float64]) -> float | None:
    """Return the median spacing of the distinct, sorted stamps, or None if there is only one."""
    spacings_ms = np.diff(time_ms)
    spacings_ms = np.sort(spacings_ms[spacings_ms > 0])
    # The lower median is a spacing that really occurs.
    return float(spacings_ms[(spacings_ms.size - 1) // 2]) if spacings_ms.size else None


def make_grid(time_ms: NDArray[np.float64], step_ms: int) -> Grid:
    """Give each of the sorted timestamps its nearest step, with long gaps shortened to one step.

    The grid therefore has at most `MAX_HELD_STEPS` steps per row, whatever the timestamps are.
    """
    steps = np.diff(time_ms, prepend=time_ms[0]) / step_ms
    long = steps > MAX_HELD_STEPS
    indices = np.rint(np.cumsum(np.where(long, 1.0, steps))).astype(np.int64)
    return Grid(step_ms, indices, int(long.sum()))


def rates_on_grid(grid: Grid, kbps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return rates of shape (2, num_steps) from rows of shape (2, num_rows); NaN is no traffic."""
    return np.stack([_step_means(grid.indices, rates) for rates in np.nan_to_num(kbps)])


def cqi_on_grid(grid: Grid, cqi: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Return whole CQIs from 1 to 15; across NaN, the last known one holds."""
    if np.isnan(cqi).all():
        return np.full(grid.indices[-1] + 1, DEFAULT_CQI, dtype=np.uint8)
    return np.clip(np.rint(_step_means(grid.indices, cqi)), 1, MAX_CQI).astype(np.uint8)


def _step_means(indices: NDArray[np.int64], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Average the values in each step; an empty one takes the last mean, or else the first."""
    known = ~np.isnan(values)
    size = int(indices[-1]) + 1
    counts = np.bincount(indices[known], minlength=size)
    sums = np.bincount(indices[known], weights=values[known], minlength=size)
    source = np.maximum.accumulate(np.where(counts > 0, np.arange(size), indices[known][0]))
    means: NDArray[np.float64] = sums[source] / counts[source]
    return means
