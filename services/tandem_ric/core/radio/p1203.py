"""The quality of streamed video after ITU-T P.1203, on a 1080p screen, as mean opinion scores.

The coefficients are the standard's. They define what "better" means, so they are never tuned.
"""

import numpy as np

from tandem_ric.core.arrays import Floats, kernel

# The length of the clip that is scored: the shortest for which P.1203 holds.
CLIP_S = 60
# Chosen as typical: 30 frames/s, and AAC-LC at 128 kbit/s, which P.1203.2 scores 4.55.
_FRAMES_PER_S = 30
_AUDIO_MOS = 4.55
_SCREEN_PIXELS = 1920 * 1080
# The least change in video quality that P.1203.3 counts.
_NOTICED_MOS = 0.2
# a, b and c in a + b·(quality − 1)·impact^c, which stands in for P.1203.3's random forest. A least-
# squares fit to the reference implementation on 400 random clips.
_FOREST = (1.75, 0.72, 0.67)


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


@kernel
def audiovisual_quality[Mos: (float, Floats)](video_mos: Mos) -> Mos:
    """Return O.34, the quality of a second of video with its sound (P.1203.3, Eq. 19)."""
    mos = -0.00069084 + 0.15374283 * _AUDIO_MOS + (0.97153861 + 0.02461776 * _AUDIO_MOS) * video_mos
    clipped: Mos = np.minimum(np.maximum(mos, 1.0), 5.0)
    return clipped


@kernel
def stalling_impact[Value: (float, Floats)](
    num_stalls: Value, stalled_s: Value, interval_s: Value
) -> Value:
    """Return the factor on what a clip scores above 1 (P.1203.3, Eq. 29).

    Args:
        stalled_s: The stalls' total length.
        interval_s: The mean time between them.
    """
    lengths = (stalled_s / 0.91890815 + interval_s / 11.0567558) / CLIP_S
    impact: Value = np.exp(-num_stalls / 9.35158684 - lengths)
    return impact


@kernel
def _switching_penalty(video_mos: Floats) -> float:
    """Return what frequent changes in O.22 (one value a second) cost: P.1203.3, Eqs. 23 to 27."""
    # Quality changes direction where its mean over 5 s, read every 3 s, turns.
    last, earlier_mos = len(video_mos) - 1, video_mos[0]
    num_turns = steady_s = longest_s = direction = 0
    for end in range(3, last + 5, 3):
        mos = 0.0
        for t in range(end - 4, end + 1):
            mos += video_mos[min(max(t, 0), last)] / 5
        if abs(mos - earlier_mos) >= _NOTICED_MOS and np.sign(mos - earlier_mos) != direction:
            num_turns, steady_s, direction = num_turns + 1, 0, int(np.sign(mos - earlier_mos))
        steady_s += 3
        earlier_mos, longest_s = mos, max(longest_s, steady_s)
    if longest_s >= CLIP_S / 4:
        return 0.0
    spread, rate = video_mos.max() - video_mos.min(), 0.0
    for t in range(last):
        rate += (abs(video_mos[t + 1] - video_mos[t]) > _NOTICED_MOS) / CLIP_S
    depth = max(1 + np.log10(spread + 0.001), 0.0)
    oscillation = min(depth * np.exp(0.6775608 * num_turns - 8.05533303), 1.5)
    return float(oscillation + min(max(0.17332553 * spread * rate - 0.01035647, 0.0), 0.5))


@kernel
def _clip_stalling_impact(stall_s: Floats) -> float:
    """Return `stalling_impact` for the stall before each second. Recent ones weigh most."""
    count = first = last = 0
    weighted_s = 0.0
    for t, length_s in enumerate(stall_s):
        if length_s > 0:
            count, first, last = count + 1, first if count else t, t
            weighted_s += length_s * (0.48412879 + 0.51587121 * 0.5 ** ((len(stall_s) - t) / 10))
    return stalling_impact(float(count), weighted_s, (last - first) / max(count - 1, 1))


@kernel
def clip_mos(video_mos: Floats, stall_s: Floats) -> float:
    """Return O.46, the score of a clip, by P.1203.3. Recent and poor seconds weigh most.

    It leaves out the negative bias, which is under 0.1, and has a formula in place of the random
    forest. docs/cell-model.md gives the error.

    Args:
        video_mos: O.22 of each second of media. Fewer than `CLIP_S` are taken as the clip's end.
        stall_s: How long the player stalled before each of those seconds.
    """
    total = weights = 0.0
    for t, mos in enumerate(video_mos):
        quality, position = audiovisual_quality(mos), 1 - (len(video_mos) - t) / CLIP_S
        recency = 0.0066662 + 4.0401884e-5 * np.exp(position / 0.1564978)
        weight = recency * (0.14317974 - 0.02386416 * quality)
        total, weights = total + weight * quality, weights + weight
    baseline, impact = total / weights, _clip_stalling_impact(stall_s)
    mos = 1 + max(baseline - _switching_penalty(video_mos) - 1, 0.0) * impact
    forest = _FOREST[0] + _FOREST[1] * (baseline - 1) * impact ** _FOREST[2]
    return float(0.02833052 + 0.98117059 * (0.75 * mos + 0.25 * forest))
