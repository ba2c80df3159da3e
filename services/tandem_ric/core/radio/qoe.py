"""Mean opinion scores (MOS), from 1 to 5. docs/cell-model.md gives the sources.

These functions define what "better" means, so they are never tuned to suit a controller.
"""

import math

import numpy as np

from tandem_ric.core.arrays import Floats

# Chosen as a typical 1080p stream at 30 frames/s, in a one-minute clip. The coefficients in the
# functions are their sources' own, except for the download's two anchors.
FULL_VIDEO_KBPS = 4500.0
_PIXELS_PER_S = 1920 * 1080 * 30
_CLIP_S = 60


def video_mos(bit_rate_share: Floats, stalled_share: Floats) -> Floats:
    """Score 1080p video by ITU-T P.1203: coding quality (P.1203.1, mode 0), then stalls (P.1203.3).

    Args:
        bit_rate_share: The chosen bit rate over the full one, above 0.
        stalled_share: The share of play time without data, scored as one-second stalls in a
            one-minute clip.
    """
    kbps = FULL_VIDEO_KBPS * bit_rate_share
    detail = np.log(kbps) + np.log(kbps**2 / _PIXELS_PER_S + 0.13183165961)
    quantisation = 11.9983519 - 2.99991847 * np.log(41.2475074001 + detail)
    coding = np.clip(4.66 - 0.07 * np.exp(4.06 * quantisation), 1, 5)
    num_stalls = _CLIP_S * stalled_share
    stalling = np.exp(-num_stalls / 9.35158684 - stalled_share / 0.91890815)
    mos: Floats = 1 + (coding - 1) * stalling
    return mos


def download_mos(speed_share: Floats) -> Floats:
    """Score a download by the logarithmic law of waiting times (Egger et al., 2012).

    Args:
        speed_share: Goodput over the wanted rate. 1 scores 4.5, and a twentieth scores 1.
    """
    return 4.5 + 3.5 * np.log(np.clip(speed_share, 1 / 20, 1)) / math.log(20)


def message_mos(missed_share: Floats) -> Floats:
    """Score a packet flow by the IQX hypothesis (Fiedler et al., 2010), with its fit for loss.

    Args:
        missed_share: The share of data that was lost, or too late to be of use.
    """
    return 3.010 * np.exp(-4.473 * missed_share) + 1.065
