"""Confidence regions: constructing them, validating them, and evaluating them at a load."""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, kernel
from tandem_ric.core.signals.rounds import Region, SignalSpace
from tandem_ric.errors import InputError


class Utilities(NamedTuple):
    """A normal distribution of each resource's and level's utility at one load."""

    mean: Floats  # (C, K·Q)
    covariance: Floats  # (C, K·Q, K·Q), in the unit of the matrix that was projected


def plain_region(centre: Floats, shape: Floats, levels: int, *, as_printed: bool) -> Region:
    """Return a region whose weights are the levels' utilities themselves, whatever the load."""
    return Region(centre, shape, np.eye(levels), np.ones((1, levels)), np.ones(1), as_printed)


def check_region(region: Region, space: SignalSpace) -> None:
    """Raise `InputError` unless `region` is finite and fits `space`."""
    if not isinstance(region.as_printed, bool):
        raise InputError("region.as_printed must be true or false")
    for name in ("centre", "shape", "by_level", "by_load", "loads"):
        if not isinstance(getattr(region, name), np.ndarray):
            raise InputError(f"region.{name} must be an array")
    knots, per_resource = region.loads.size, region.by_level.size // space.levels
    size = space.resources * per_resource
    for name, expected in {
        "by_level": (space.levels, per_resource),
        "by_load": (knots, per_resource),
        "loads": (knots,),
        "centre": (space.cells, size),
        "shape": (space.cells, size, size),
    }.items():
        array = getattr(region, name)
        if array.size == 0:
            raise InputError(f"region.{name} is empty")
        if array.shape != expected:
            raise InputError(f"region.{name} has shape {array.shape}; this node needs {expected}")
        if array.dtype != np.float64 or not np.isfinite(array).all():
            raise InputError(f"region.{name} must hold finite floating-point numbers")
    if region.loads[0] <= 0 or (region.loads[1:] <= region.loads[:-1]).any():
        raise InputError("region.loads must be positive and increasing")
    if region.shape.diagonal(axis1=1, axis2=2).min() < 0:
        raise InputError("region.shape has a negative variance")


@kernel
def level_features(by_level: Floats, by_load: Floats, loads: Floats, load: Floats) -> Floats:
    """Return the features Φ, shape (C, K, Q, D), with utilities = Φ · weights at `load` (C, K).

    The other arguments are those of `Region`. Between its loads, Φ is linear in log load.
    """
    features = np.empty(load.shape + by_level.shape)
    for c, k in np.ndindex(load.shape):
        within = min(max(load[c, k], loads[0]), loads[-1])
        above = min(int(np.searchsorted(loads, within)), len(loads) - 1)
        below = max(above - 1, 0)
        part = 0.0
        if above > below:
            part = np.log(within / loads[below]) / np.log(loads[above] / loads[below])
        for q, d in np.ndindex(by_level.shape):
            at_load = (1 - part) * by_load[below, d] + part * by_load[above, d]
            features[c, k, q, d] = by_level[q, d] * at_load
    return features


@kernel
def project(centre: Floats, shape: Floats, features: Floats) -> Utilities:
    """Map an ellipsoid over weights to one over utilities: Φ·centre and Φ·shape·Φᵀ.

    Args:
        centre, shape: The first K·D weights are used.
        features: From `level_features`.
    """
    cells, resources, levels, size = features.shape
    utility = np.zeros((cells, resources * levels))
    covariance = np.zeros((cells, resources * levels, resources * levels))
    row = np.empty(resources * size)
    for c, k, q in np.ndindex((cells, resources, levels)):
        row[:] = 0
        for d in range(size):
            feature = features[c, k, q, d]
            if feature != 0:
                utility[c, k * levels + q] += feature * centre[c, k * size + d]
                for j in range(len(row)):
                    row[j] += feature * shape[c, k * size + d, j]
        for other in range(k + 1):
            for r in range(levels):
                total = 0.0
                for d in range(size):
                    total += row[other * size + d] * features[c, other, r, d]
                covariance[c, k * levels + q, other * levels + r] = total
                covariance[c, other * levels + r, k * levels + q] = total
    return Utilities(utility, covariance)
