"""The basis functions of level and load in which OLAS expresses a resource's utility."""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints

# The knots in load. Chosen about evenly in log load, from a lightly loaded cell to a sixfold
# overload.
LOADS = np.array([0.3, 0.5, 0.75, 1.0, 1.4, 2.0, 3.0, 6.0])
# The default of `OlasConfig.prior_variances`, for these groups: the offset, the effect of load
# alone, smooth effects of the level that change with load, and each level's own effect.
VARIANCES = (25.0, 9.0, 0.75, 1.0)
# How many functions of load go with a constant, a linear and a quadratic function of the level.
# Chosen few, since each is a weight to learn.
_LOAD_SHAPES, _LINEAR_SHAPES, _QUADRATIC_SHAPES = 4, 3, 3
# Of the squared-exponential kernel over load, in knots. Chosen.
_LENGTH_SCALE = 2.5


class Basis(NamedTuple):
    """D basis functions, each the product of a function of the level and one of the load."""

    by_level: Floats  # (Q, D)
    by_load: Floats  # (B, D)
    group: Ints  # (D,), an index into `VARIANCES`


def _smooth_in_load(count: int) -> Floats:
    """Return the leading principal components (B, count) of a Gaussian process over the knots."""
    position = np.arange(len(LOADS))
    variance, shapes = np.linalg.eigh(
        np.exp(-(((position[:, None] - position) / _LENGTH_SCALE) ** 2) / 2)
    )
    # An eigenvector's sign is arbitrary, and saved weights must mean the same on every machine.
    main: Floats = (shapes * np.sign(shapes[0]))[:, -count:] * np.sqrt(variance[-count:])
    return main


def utility_basis(levels: int) -> Basis:
    """Return the basis for Q levels. Its first function is the constant 1."""
    strength = np.linspace(-1, 1, levels)[:, None]
    any_level, any_load = np.ones((levels, 1)), np.ones((len(LOADS), 1))
    parts = (
        (0, any_level, any_load),
        (1, any_level, _smooth_in_load(_LOAD_SHAPES)),
        (2, strength, _smooth_in_load(_LINEAR_SHAPES)),
        (2, (strength**2 - 0.5) * 0.7, _smooth_in_load(_QUADRATIC_SHAPES)),
        (3, np.eye(levels), any_load),
    )
    shapes = [
        (of_level, of_load, group)
        for group, by_level, by_load in parts
        for of_level in by_level.T
        for of_load in by_load.T
    ]
    by_level, by_load, groups = (np.stack(column, axis=-1) for column in zip(*shapes, strict=True))
    return Basis(np.ascontiguousarray(by_level), np.ascontiguousarray(by_load), groups)
