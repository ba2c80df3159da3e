"""Mean opinion scores (MOS) of a round, from 1 to 5. docs/cell-model.md gives the sources.

These functions define what "better" means, so they are never tuned to suit a controller. Their
coefficients are their sources' own, except for the download's two anchors.
"""

import math

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.radio import ladder, p1203

# Chosen as a typical call at 720p.
CALL_KBPS = 2000.0
# A download scores 1 from this many times its expected waiting time.
WORST_SLOWDOWN = 20.0
_IQX_EXPONENT = 4.473


def video_mos(bit_rate_share: Floats, stalled_share: Floats) -> Floats:
    """Score replayed video, which has no player, by P.1203's video quality and stalling impact.

    Args:
        bit_rate_share: The chosen bit rate over that of the ladder's top rung, above 0.
        stalled_share: The share of play time without data, scored as one-second stalls.
    """
    stalled_s = p1203.CLIP_S * stalled_share
    impact = p1203.stalling_impact(stalled_s, stalled_s, 0 * stalled_s)
    return 1 + (ladder.video_quality(ladder.TOP_KBPS * bit_rate_share) - 1) * impact


def call_mos(bit_rate_share: Floats, missed_share: Floats) -> Floats:
    """Score a video call by P.1203's audiovisual quality, which loss lowers as in `message_mos`.

    Args:
        bit_rate_share: The bit rate that was sent over `CALL_KBPS`, above 0.
    """
    quality = p1203.audiovisual_quality(ladder.video_quality(CALL_KBPS * bit_rate_share))
    return 1 + (quality - 1) * np.exp(-_IQX_EXPONENT * missed_share)


def download_mos(speed_share: Floats) -> Floats:
    """Score a download by the logarithmic law of waiting times (Egger et al., 2012).

    Args:
        speed_share: Goodput over the wanted rate. 1 scores 4.5, and a twentieth scores 1.
    """
    share = np.clip(speed_share, 1 / WORST_SLOWDOWN, 1)
    return 4.5 + 3.5 * np.log(share) / math.log(WORST_SLOWDOWN)


def message_mos(missed_share: Floats) -> Floats:
    """Score a packet flow by the IQX hypothesis (Fiedler et al., 2010), with its fit for loss.

    Args:
        missed_share: The share of data that was lost, or too late to be of use.
    """
    return 3.010 * np.exp(-_IQX_EXPONENT * missed_share) + 1.065
