"""A DASH player that picks each segment's rung by the throughput of the last ones.

It fetches one segment at a time until its buffer is full. It plays once it has a segment, and
stalls when it has none. All constants are chosen as typical of such players.
"""

import numpy as np

from tandem_ric.core.arrays import Record, kernel
from tandem_ric.core.radio.ladder import RUNG_KBPS, RUNG_MOS
from tandem_ric.core.radio.p1203 import CLIP_S, clip_mos

SEGMENT_S = 4
BUFFER_S = 20
# A rung must fit this part of the estimated throughput.
_SAFETY = 0.9
# The estimate before the first segment, and the weight of each segment in its harmonic mean.
_FIRST_ESTIMATE_KBPS, _SAMPLE_WEIGHT = 1000.0, 0.5
# The segments that are remembered: those of the scored clip, and those that are not yet played.
_KEPT = (CLIP_S + BUFFER_S) // SEGMENT_S + 3
# Numerical tolerance.
_ROUNDING_S = 1e-9

PLAYER = np.dtype(
    [
        ("estimate_kbps", float),
        ("requested_kbps", float),  # the bit rate of the newest segment
        ("fetching_s", float),  # the time that the present segment has taken
        ("played_s", float),  # media time
        ("fetched", int),  # the number of whole segments received
        ("rung", int, _KEPT),  # of segment n, at n modulo `_KEPT`
        ("stall_s", float, _KEPT),  # how long the player waited for it
    ]
)


@kernel
def start(player: Record) -> None:
    """Begin a new video."""
    player.estimate_kbps = _FIRST_ESTIMATE_KBPS
    player.fetching_s = player.played_s = player.fetched = player.stall_s[0] = 0


@kernel
def request(player: Record, left_s: float, max_kbps: float) -> float:
    """Return the size in kbit of the segment to fetch now, or 0. Call it when none is under way.

    Args:
        left_s: How much longer the user watches.
        max_kbps: The highest bit rate that the signal allows. The lowest rung is always allowed.
    """
    if player.fetched * SEGMENT_S - player.played_s > min(BUFFER_S - SEGMENT_S, left_s):
        return 0.0
    rung, allowed_kbps = 0, min(_SAFETY * player.estimate_kbps, max_kbps)
    while rung + 1 < len(RUNG_KBPS) and RUNG_KBPS[rung + 1] <= allowed_kbps:
        rung += 1
    player.rung[player.fetched % _KEPT], player.fetching_s = rung, 0.0
    player.requested_kbps = RUNG_KBPS[rung]
    return RUNG_KBPS[rung] * SEGMENT_S


@kernel
def play(player: Record, has_segment: bool, tick_s: float) -> float:
    """Pass a tick, by whose end the segment under way `has_segment` arrived. Return the stall."""
    played_s = min(player.fetched * SEGMENT_S - player.played_s, tick_s)
    stalled_s = tick_s - played_s if played_s < tick_s - _ROUNDING_S else 0.0
    at = player.fetched % _KEPT
    player.played_s += played_s
    player.stall_s[at] += stalled_s
    player.fetching_s += tick_s
    if has_segment:
        s_per_kbit = player.fetching_s / (RUNG_KBPS[player.rung[at]] * SEGMENT_S)
        weight = _SAMPLE_WEIGHT if player.fetched else 1.0
        player.estimate_kbps = 1 / (weight * s_per_kbit + (1 - weight) / player.estimate_kbps)
        player.fetched += 1
        player.stall_s[player.fetched % _KEPT] = 0.0
    return float(stalled_s)


@kernel
def _present_second(player: Record) -> int:
    """Return the second of media that is being played, or waited for, from 0."""
    if player.played_s < player.fetched * SEGMENT_S - _ROUNDING_S:
        return int(player.played_s - _ROUNDING_S)
    # With an empty buffer, the next segment counts once the player has waited for it.
    return int(player.fetched * SEGMENT_S - (player.stall_s[player.fetched % _KEPT] == 0))


@kernel
def bit_rate_kbps(player: Record) -> float:
    """Return the bit rate of the segment that is being played, or waited for."""
    return float(RUNG_KBPS[player.rung[_present_second(player) // SEGMENT_S % _KEPT]])


@kernel
def score(player: Record) -> float:
    """Return P.1203's score of the last minute of media. Waiting to start is a stall."""
    end = _present_second(player) + 1
    video_mos, stall_s = np.zeros((2, min(end, CLIP_S)))
    for t, second in enumerate(range(end - len(video_mos), end)):
        at = second // SEGMENT_S % _KEPT
        video_mos[t] = RUNG_MOS[player.rung[at]]
        stall_s[t] = player.stall_s[at] if second % SEGMENT_S == 0 else 0.0
    return clip_mos(video_mos, stall_s)
