"""A file download. Its user expects it to take as long as it did in the log."""

import numpy as np

from tandem_ric.core.arrays import Record, kernel
from tandem_ric.core.radio.qoe import WORST_SLOWDOWN

# Chosen: users allow this long for the request and slow start, which the logged rate leaves out.
_SETUP_S = 0.3
# Numerical tolerance.
_ROUNDING_S = 1e-9

DOWNLOAD = np.dtype(
    [
        ("logged_kbps", float),
        ("logged_s", float),
        ("elapsed_s", float),
        ("received_kbit", float),
    ]
)


@kernel
def start(download: Record, logged_kbps: float, logged_s: float) -> float:
    """Begin a download, and return its size in kbit."""
    download.logged_kbps, download.logged_s = logged_kbps, logged_s
    download.elapsed_s = download.received_kbit = 0.0
    return logged_kbps * logged_s


@kernel
def is_given_up(download: Record) -> bool:
    """Whether it has taken so long that its user stops waiting."""
    return bool(download.elapsed_s > WORST_SLOWDOWN * download.logged_s)


@kernel
def speed_share(download: Record) -> float:
    """Return its mean rate after setting up over the logged rate; NaN while it is setting up."""
    sending_s = download.elapsed_s - _SETUP_S
    if sending_s < _ROUNDING_S:
        return np.nan
    return float(download.received_kbit / (sending_s * download.logged_kbps))
