"""The quality of streamed video after ITU-T P.1203, on a 1080p screen, as mean opinion scores.

The coefficients are the standard's. They define what "better" means, so they are never tuned.
"""

import numpy as np

from tandem_ric.core.arrays import Floats, kernel

# The length of the clip that is scored: the shortest for which P.1203 holds.
CLIP_S = 60.0
# Chosen as typical: 30 frames/s, and AAC-LC at 128 kbit/s, which P.1203.2 scores 4.55.
_FRAMES_PER_S = 30
_AUDIO_MOS = 4.55
_SCREEN_PIXELS = 1920 * 1080


def _mos_from_rating(rating: Floats) -> Floats:
    return 1.05 + 3.85 * rating / 100 + 7e-6 * rating * (rating - 60) * (100 - rating)


# The ratings over which `_mos_from_rating` rises, to invert it by interpolation.
_RATINGS = np.linspace(3.2, 100, 1000)
_RATINGS_MOS = _mos_from_rating(_RATINGS)


def video_quality(kbps: Floats, pixels: Floats) -> Floats:
    """Return O.22, the quality of H.264 video by P.1203.1's mode 0: coding, less upscaling.

    Args:
        kbps: The bit rate, above 0.
        pixels: In a coded frame.
    """
    detail = np.log(kbps) + np.log(kbps**2 / (pixels * _FRAMES_PER_S) + 0.13183165961)
    quantisation = 11.9983519 - 2.99991847 * np.log(41.2475074001 + detail)
    coding = np.interp(4.66 - 0.07 * np.exp(4.06 * quantisation), _RATINGS_MOS, _RATINGS)
    upscaling = 72.61 * np.log10(0.32 * np.maximum(_SCREEN_PIXELS / pixels - 1, 0) + 1)
    return _mos_from_rating(np.maximum(coding - upscaling, 0))


def audiovisual_quality(video_mos: Floats) -> Floats:
    """Return O.34, the quality of a second of video with its sound (P.1203.3, Eq. 17)."""
    mos = -0.00069084 + 0.15374283 * _AUDIO_MOS + (0.97153861 + 0.02461776 * _AUDIO_MOS) * video_mos
    return np.clip(mos, 1, 5)


@kernel
def stalling_impact(num_stalls: Floats, stalled_s: Floats, interval_s: Floats) -> Floats:
    """Return the factor on what a clip scores above 1 (P.1203.3, Eq. 29). It takes scalars too.

    Args:
        stalled_s: The stalls' total length.
        interval_s: The mean time between them.
    """
    lengths = (stalled_s / 0.91890815 + interval_s / 11.0567558) / CLIP_S
    impact: Floats = np.exp(-num_stalls / 9.35158684 - lengths)
    return impact


@kernel
def clip_mos(quality: Floats, stall_s: Floats, age_s: Floats) -> float:
    """Return O.46, the score of a clip, by P.1203.3. Recent and poor parts weigh most.

    It leaves out the terms for oscillation, and the random forest, which has a quarter of the
    weight and for which the rest stands in. docs/cell-model.md gives the error.

    Args:
        quality: O.34 of each of the clip's equal parts, in any order.
        stall_s: How long the player stalled before each part.
        age_s: The media time from each part's start to the end of the clip.
    """
    total = weights = num_stalls = stalled_s = oldest_s = 0.0
    newest_s = CLIP_S
    for mos, stall, age in zip(quality, stall_s, age_s):  # noqa: B905 (numba has no `strict`)
        recency = 0.0066662 + 4.0401884e-5 * np.exp((1 - age / CLIP_S) / 0.1564978)
        weight = recency * (0.14317974 - 0.02386416 * mos)
        total, weights = total + weight * mos, weights + weight
        if stall > 0:
            num_stalls += 1
            stalled_s += stall * (0.48412879 + 0.51587121 * 0.5 ** (age / 10))
            oldest_s, newest_s = max(oldest_s, age), min(newest_s, age)
    interval_s = (oldest_s - newest_s) / (num_stalls - 1) if num_stalls > 1 else 0.0
    impact = stalling_impact(num_stalls, stalled_s, interval_s)  # type: ignore[arg-type]
    return float(0.02833052 + 0.98117059 * (1 + (total / weights - 1) * impact))
