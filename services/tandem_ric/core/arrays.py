"""Array types and helpers shared by the core.

Shapes in docstrings use these letters:

    2  directions: downlink, uplink     K  resources that get a signal
    C  cells of a node                  Q  signal levels
    S  slices of a cell                 U  UEs of a node, ordered by cell and then by slice
"""

import zlib
from collections.abc import Callable
from enum import EnumType
from inspect import getmodule, getsource
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
# A structured array, and one of its elements. Kernels reach the fields as attributes.
Records = NDArray[np.void]
type Record = Any


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop with numba, once per machine.

    numba renews its cache only when the function's own file changes, and fails on a cache that
    names a class which is gone. So the cache is named after that file's text, and after the
    kernels, constants and named tuples that the function takes from elsewhere.
    """
    borrowed = [getsource(getmodule(function) or function)]
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if callee := getattr(value, "py_func", None):
            borrowed.append(callee.__qualname__)
        elif isinstance(value, int | float | tuple | EnumType):
            borrowed.append(repr(list(value) if isinstance(value, EnumType) else value))
        elif fields := getattr(value, "_fields", None):
            borrowed.append(repr(fields))
    function.__qualname__ += f"_{zlib.crc32(repr(borrowed).encode()):x}"
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


@kernel
def is_nonnegative(values: NDArray[Any]) -> bool:
    """Whether no value is negative or NaN. On small arrays it is much faster than numpy's `min`."""
    for value in values.flat:  # noqa: SIM110 (numba has no generator expressions)
        if not value >= 0:
            return False
    return True


def ratio(numerator: NDArray[Any], denominator: NDArray[Any], *, empty: float = 0.0) -> Floats:
    """Divide, and give `empty` where the denominator is not positive."""
    result = np.empty(numerator.shape)
    result.fill(empty)
    np.divide(numerator, denominator, out=result, where=denominator > 0)
    return result
