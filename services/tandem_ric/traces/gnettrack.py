"""Fill the pauses that G-NetTrack's pings leave in a download.

The app leaves its test download while it pings, so those rows measure neither demand nor capacity
(the Raca set's maintainers, in the discussion of uccmisl/5Gdataset's collection procedure).
"""

import numpy as np
from numpy.typing import NDArray

# Chosen: a row is nearly idle below this share of the rate around the pause. In the Raca
# downloads that holds for about half of the rows beside a ping.
_NEARLY_IDLE_SHARE = 0.1
# Chosen: a column with a value in most rows repeats the last result, and marks no pause. The Raca
# downloads have one in 7.6% of their rows.
_MAX_PING_SHARE = 0.5


def ping_pauses(dl_kbps: NDArray[np.float64], pinged: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which rows are pauses: each with a ping, and a nearly idle one on either side of it.

    All shapes are (num_rows,), in time order. A missing rate is NaN.
    """
    if not 0 < pinged.mean() <= _MAX_PING_SHARE:
        return np.zeros_like(pinged)
    pings = np.flatnonzero(pinged)
    last = pinged.size - 1
    around_kbps = np.fmax(dl_kbps[(pings - 2).clip(0, last)], dl_kbps[(pings + 2).clip(0, last)])
    paused = pinged.copy()
    for side in (-1, 1):
        beside = (pings + side).clip(0, last)
        paused[beside[dl_kbps[beside] < _NEARLY_IDLE_SHARE * around_kbps]] = True
    return pinged if paused.all() else paused


def fill_pauses(kbps: NDArray[np.float64], paused: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return `kbps`, shape (2, num_rows), with the paused rows interpolated from the others."""
    filled = kbps.copy()
    for rates in filled:
        measured = np.flatnonzero(~paused & ~np.isnan(rates))
        if measured.size:
            rates[paused] = np.interp(np.flatnonzero(paused), measured, rates[measured])
    return filled
