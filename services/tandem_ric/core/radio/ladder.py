"""The bit rate ladder of every emulated video, and the quality of its rungs."""

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.radio import p1203

# Bit rates in kbit/s and frame sizes, from the lowest rung. Chosen as a typical H.264 ladder.
RUNG_KBPS = (300.0, 600.0, 1100.0, 1500.0, 2000.0, 3000.0, 4500.0)
_FRAMES = ((426, 240), (640, 360), (960, 540), (1280, 720), (1280, 720), (1920, 1080), (1920, 1080))
_PIXELS = np.prod(_FRAMES, axis=1, dtype=float)
TOP_KBPS = RUNG_KBPS[-1]


def video_quality(kbps: Floats) -> Floats:
    """Return O.22 at any bit rates above 0, each with the frame size of the rung at or below it."""
    # A rate that is a rung's but for rounding has that rung's frames.
    rung = np.searchsorted(RUNG_KBPS, kbps * (1 + 1e-9), side="right") - 1
    return p1203.video_quality(kbps, _PIXELS[np.maximum(rung, 0)])


# O.22 of each rung.
RUNG_MOS = tuple(video_quality(np.array(RUNG_KBPS)).tolist())
