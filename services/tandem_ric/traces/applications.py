"""Infer a trace's application from a label, its folders or its traffic."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tandem_ric.traces.formats import normalise_name
from tandem_ric.traces.model import APPLICATIONS

# Normalised label -> application. The Raca set's video folders are named after the services.
_LABELS = {name: name for name in APPLICATIONS} | {"netflix": "video", "amazonprime": "video"}

# COMMAG's sources send 125-byte packets, about 160 bytes with the headers that SCOPE counts.
_PACKET_BYTES = 160
# COMMAG's sources send 10 and 30 packets/s. The ranges are chosen: about a third either way.
_PACKETS_PER_S = {"urllc": (7.0, 14.0), "mtc": (20.0, 42.0)}
# Chosen: about a factor of 3 either way, which still excludes packets of 1,500 bytes.
_PACKET_BYTES_RANGE = (50.0, 500.0)
# Chosen: these sources leave few rows empty, and quartiles need some tens of rows.
_MIN_ACTIVE_SHARE = 0.7
_MIN_ROWS = 40
# The interquartile range of the standard normal distribution.
_IQR_PER_SIGMA = 1.349


def application_from_label(label: str) -> str | None:
    """Return the application that a table cell or a folder name stands for, if any."""
    return _LABELS.get(normalise_name(label))


def application_from_folders(folders: Sequence[str]) -> str | None:
    """Return the application named by the innermost folder that names one."""
    return next(filter(None, map(application_from_label, reversed(folders))), None)


def application_from_traffic(dl_kbps: NDArray[np.float64], step_ms: int) -> str | None:
    """Recognise COMMAG's URLLC and MTC sources: Poisson, small packets, 10 or 30 a second.

    SCOPE's own packet counter includes retransmissions and segments. The packet size is therefore
    measured as variance over mean of the bytes in a row, which it equals for Poisson arrivals.
    The variance is estimated from the quartiles, since the burst after a fade would dominate it.
    """
    row_bytes = dl_kbps[~np.isnan(dl_kbps)] * step_ms / 8
    if row_bytes.size < _MIN_ROWS or np.mean(row_bytes > 0) < _MIN_ACTIVE_SHARE:
        return None
    lower, upper = np.quantile(row_bytes, [0.25, 0.75])
    packet_bytes = ((upper - lower) / _IQR_PER_SIGMA) ** 2 / row_bytes.mean()
    if not _PACKET_BYTES_RANGE[0] <= packet_bytes <= _PACKET_BYTES_RANGE[1]:
        return None
    packets_per_s = row_bytes.mean() / _PACKET_BYTES * 1000 / step_ms
    return next(
        (name for name, (low, high) in _PACKETS_PER_S.items() if low <= packets_per_s <= high), None
    )
