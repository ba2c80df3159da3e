"""Infer a trace's application from a label, its folders, its slice or its traffic."""

import re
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
# ColO-RAN's logs show about 63 and 127 kbit/s, which is 49 and 99 such packets a second: well above
# the rates in its README. The ranges are chosen in the same way.
_COLORAN_PACKETS_PER_S = {"mtc": (33.0, 66.0), "urllc": (66.0, 132.0)}
# From the READMEs of ColO-RAN and of COMMAG's slice_traffic. Slice 0 is eMBB at a constant rate,
# which is none of the applications.
_SLICE_APPLICATIONS = {"1": "mtc", "2": "urllc"}
_SLICED_BY_TRAFFIC = re.compile(r"slice_traffic|rome_[a-z_]+/sched\d/|oran-coloran-dataset")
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


def slices_follow_traffic(path: str) -> bool:
    """Whether `path` is in a data set that gives each traffic class its own slice."""
    return bool(_SLICED_BY_TRAFFIC.search(path))


def application_from_slice(slice_id: str) -> str | None:
    """Return the application of a slice in such a data set."""
    return _SLICE_APPLICATIONS.get(slice_id)


def application_from_traffic(
    dl_kbps: NDArray[np.float64], step_ms: int, slice_id: str = ""
) -> str | None:
    """Recognise the URLLC and MTC sources of COMMAG and ColO-RAN: Poisson, with small packets.

    ColO-RAN's higher rates count only if `slice_id` is the one that it gives to that source.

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
    ranges = list(_PACKETS_PER_S.items())
    if expected := application_from_slice(slice_id):
        ranges.append((expected, _COLORAN_PACKETS_PER_S[expected]))
    return next((name for name, (low, high) in ranges if low <= packets_per_s <= high), None)
