"""GASH: shrinks the rApp's region with inference ranges (Zhang et al., Algorithm 2)."""

import math
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, kernel
from tandem_ric.core.signals.regions import level_features, plain_region, project
from tandem_ric.core.signals.rounds import Region

# Numerical limits, in standard deviations. Further out, or over a narrower range, the moments of a
# truncated normal lose their precision in float64.
_MAX_DEVIATIONS = 6.0
_MIN_WIDTH = 0.01


class Ranges(NamedTuple):
    """Side information: for each resource, low ≤ normals · its levels' utilities ≤ high.

    Attributes:
        normals: Shape (R, Q). The identity gives the paper's ranges; differences give ranges on
            the steps between levels, which hold whatever offset the utilities have.
        low, high: Shape (C, K, R); infinite where nothing is known.
    """

    normals: Floats
    low: Floats
    high: Floats


class Shrunk(NamedTuple):
    """GASH's result, as the fields of `RoundReport` with the same names."""

    cut_precision: Floats
    cut_moment: Floats
    region: Region | None


def shrink(region: Region, load: Floats, ranges: Ranges, ticks: int) -> Shrunk:
    """Read `region` at `load` (C, K), and cut it by the ranges that hold there.

    A region as printed gets one central cut for each of the round's `ticks`.
    """
    features = level_features(region.by_level, region.by_load, region.loads, load)
    centre, shape = project(region.centre, region.shape, features)
    levels = len(region.by_level)
    precision, moment = np.zeros((*load.shape, levels, levels)), np.zeros((*load.shape, levels))
    if region.as_printed:
        for _ in range(ticks):
            cut_through_centre(centre, shape, sign_gradient(centre, ranges))
    else:
        _cut_to_ranges(centre, shape, ranges, precision, moment)
    # A matrix that came over the network may be finite and still no ellipsoid.
    if not all(np.isfinite(part).all() for part in (centre, shape, precision, moment)):
        return Shrunk(np.zeros_like(precision), np.zeros_like(moment), None)
    shrunk = plain_region(centre, shape, levels, as_printed=region.as_printed)
    return Shrunk(precision, moment, shrunk)


def sign_gradient(centre: Floats, ranges: Ranges) -> Floats:
    """Eq. (7): +1 where the estimate lies below its range, −1 above it, else 0. Shape (C, K·Q)."""
    estimate = centre.reshape(*ranges.low.shape[:2], -1) @ ranges.normals.T
    sign = (estimate < ranges.low).astype(np.float64) - (estimate > ranges.high)
    gradient: Floats = (sign @ ranges.normals).reshape(centre.shape)
    return gradient


def cut_through_centre(centre: Floats, shape: Floats, gradient: Floats) -> None:
    """Keep, in place, the smallest ellipsoids around the halves that `gradient` points into.

    Algorithm 2, lines 6 to 8, on the shape matrix P = βA⁻¹. A gradient of zero cuts nothing.
    """
    n = centre.shape[1]
    direction = np.einsum("cij,cj->ci", shape, gradient)
    variance = np.einsum("ci,ci->c", gradient, direction)
    cut = variance > 0
    step = direction[cut] / np.sqrt(variance[cut])[:, None]
    centre[cut] += step / (n + 1)
    shape[cut] = n**2 / (n**2 - 1) * (shape[cut] - 2 / (n + 1) * step[:, :, None] * step[:, None])


@kernel
def truncated_moments(low: float, high: float) -> tuple[float, float]:
    """Return the mean and variance of a standard normal that is known to lie in [low, high]."""
    mass = (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2))) / 2
    at_low = math.exp(-(low**2) / 2) / math.sqrt(2 * math.pi)
    at_high = math.exp(-(high**2) / 2) / math.sqrt(2 * math.pi)
    mean = (at_low - at_high) / mass
    return mean, 1 + (low * at_low - high * at_high) / mass - mean**2


@kernel
def deep_cut(value: float, variance: float, low: float, high: float) -> tuple[float, float]:
    """Return the pseudo-observation, as precision and moment, that confines an estimate to a range.

    It matches the mean and variance of the truncated normal, as in expectation propagation. Its
    precision is at most that of a uniform distribution on the range, 12 / (high − low)², so that
    scores can still undo it. This replaces the central cut of Algorithm 2.
    """
    if not low < high:
        return 0.0, 0.0
    uniform = 12 / (high - low) ** 2
    if variance > 0:
        deviation = math.sqrt(variance)
        below = min(max((low - value) / deviation, -_MAX_DEVIATIONS), _MAX_DEVIATIONS - 2)
        above = max(min((high - value) / deviation, _MAX_DEVIATIONS), 2 - _MAX_DEVIATIONS)
        if above - below > _MIN_WIDTH:
            shift, variance_ratio = truncated_moments(below, above)
            precision = (1 / variance_ratio - 1) / variance
            if uniform == 0 or precision < uniform:
                return precision, precision * value + shift / (variance_ratio * deviation)
    return (uniform, uniform * (low + high) / 2) if uniform > 0 else (0.0, 0.0)


@kernel
def _cut_to_ranges(
    centre: Floats, shape: Floats, ranges: Ranges, precision: Floats, moment: Floats
) -> None:
    """Make one deep cut per range in place, and add what it did to `precision` and `moment`."""
    normals, low, high = ranges
    levels, size = normals.shape[1], centre.shape[1]
    direction = np.empty(size)
    for c, k, r in np.ndindex(low.shape):
        if np.isinf(low[c, k, r]) and np.isinf(high[c, k, r]):
            continue
        normal, first = normals[r], k * levels
        direction[:] = value = variance = 0.0
        for q in range(levels):
            if normal[q]:
                value += normal[q] * centre[c, first + q]
                for j in range(size):
                    direction[j] += normal[q] * shape[c, first + q, j]
        for q in range(levels):
            variance += normal[q] * direction[first + q]
        weight, target = deep_cut(value, variance, float(low[c, k, r]), float(high[c, k, r]))
        for q in range(levels):
            moment[c, k, q] += target * normal[q]
            for other in range(levels):
                precision[c, k, q, other] += weight * normal[q] * normal[other]
        damping = 1 / (1 + weight * variance)
        for i in range(size):
            centre[c, i] += direction[i] * (target - weight * value) * damping
            scaled = direction[i] * weight * damping
            for j in range(size):
                shape[c, i, j] -= scaled * direction[j]
