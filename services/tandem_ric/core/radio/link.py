"""From channel quality to bit rate."""

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.topology import Rat

# Bits per resource element for CQI 1 to 15: 3GPP TS 38.214 Table 5.2.2.1-2, which LTE shares.
SPECTRAL_EFFICIENCY = (
    *(0.1523, 0.2344, 0.3770, 0.6016, 0.8770, 1.1758),  # QPSK
    *(1.4766, 1.9141, 2.4063),  # 16-QAM
    *(2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547),  # 64-QAM
)
MAX_CQI = len(SPECTRAL_EFFICIENCY)

# The largest IP packet on Ethernet, 1,500 bytes.
PACKET_KBIT = 12.0

# One PRB at 15 kHz: 12 subcarriers by 14 symbols in each 1 ms slot (3GPP TS 38.211).
RESOURCE_ELEMENTS_PER_MS = 12 * 14

# Downlink and uplink. NR's are those of TS 38.306 for FR1. LTE's is fitted to the rates per PRB
# in the COMMAG logs, so it covers link adaptation and headers too.
OVERHEAD: dict[Rat, tuple[float, float]] = {"nr": (0.14, 0.08), "lte": (0.36, 0.36)}


def rate_table(rat: Rat) -> Floats:
    """Return the kbit/s of one continuously granted PRB, by direction and CQI, shape (2, 16).

    It is 168 · spectral efficiency · (1 − overhead). CQI 0 ("out of range") is served as CQI 1, so
    that no demand needs infinitely many PRBs.
    """
    efficiency = np.array((SPECTRAL_EFFICIENCY[0], *SPECTRAL_EFFICIENCY))
    return np.outer(1 - np.array(OVERHEAD[rat]), efficiency * RESOURCE_ELEMENTS_PER_MS)
