"""What a player has played and how long it stalled, from its video requests, and P.1203's score.

The player tells how much it has buffered, and the gateway's clock tells how long it then waited.
So no stall is longer than the time that really passed.
"""

import math
from functools import lru_cache

import numpy as np

from tandem_ric.core.radio.ladder import video_quality
from tandem_ric.core.radio.p1203 import CLIP_S, clip_mos
from tandem_ric.interfaces.cmcd import Cmcd

# Design limit on a segment's length: three times the longest in common use.
MAX_SEGMENT_S = 30.0
# Design limit on the buffer that is believed: twice the most that dash.js keeps by default.
MAX_BUFFER_S = 120
_KEPT_S = CLIP_S + MAX_BUFFER_S + int(MAX_SEGMENT_S) + 2
# CTA-5004 rounds `bl` to 100 ms. Chosen: a wait within twice that may not have been a stall.
_MIN_STALL_S = 0.2
# After a stall the buffer holds the awaited segment and little else. Chosen: these parts of it.
_AFTER_STALL = (0.25, 1.25)
# The range of bit rates that is scored. Chosen: P.1203.1's score is flat beyond both ends.
_SCORED_KBPS = (10, 100_000)


@lru_cache(maxsize=4096)
def _video_mos(kbps: int) -> float:
    return float(video_quality(np.array([kbps], float))[0])


class Playback:
    """The last minutes of one session's video, second by second."""

    def __init__(self) -> None:
        self._video_mos, self._stall_s = np.zeros((2, _KEPT_S))
        self._fetched_s = 0.0  # media time, from the first second that is kept
        self._request: Cmcd | None = None  # the latest, and what follows is about it
        self._requested_at_s = 0.0
        self._ended_at_s: float | None = None
        self._gained_s = 0.0  # the media that has been delivered since
        self._has_starved = False

    def on_request(self, request: Cmcd, now_s: float) -> None:
        """Take a request for a video segment, which settles whether the last one came in time."""
        if self._request and self._fetched_s:
            stall_s = self._stall_before(request, self._request, now_s - self._requested_at_s)
            self._stall_s[self._awaited_second()] += stall_s
            self._has_starved |= request.was_starved
        self._request, self._requested_at_s = request, now_s
        self._ended_at_s, self._gained_s = None, 0.0

    def on_segment(self, kbps: float, duration_s: float) -> None:
        """Add a segment that was delivered whole. It is at most `MAX_SEGMENT_S` long."""
        if (surplus := math.ceil(self._fetched_s + duration_s) + 1 - _KEPT_S) > 0:
            for series in (self._video_mos, self._stall_s):
                series[:-surplus], series[-surplus:] = series[surplus:], 0
            self._fetched_s -= surplus
        first = math.ceil(self._fetched_s)
        self._fetched_s += duration_s
        self._gained_s += duration_s
        mos = _video_mos(round(min(max(kbps, _SCORED_KBPS[0]), _SCORED_KBPS[1])))
        # Up to the second after it, which stands in for the next segment while that is awaited.
        self._video_mos[first : math.ceil(self._fetched_s) + 1] = mos

    def on_response_end(self, request: Cmcd, now_s: float) -> None:
        if request is self._request:
            self._ended_at_s = now_s

    def score(self, now_s: float) -> float | None:
        """Return P.1203's score of the last minute played, or None if too little was reported."""
        request = self._request
        if not (request and self._fetched_s):
            return None
        if request.buffer_s is None:
            # With no `bl`, the lack of `bs` means something only from a player that has sent it.
            return self._clip_score(math.ceil(self._fetched_s)) if self._has_starved else None
        buffer_s = min(request.buffer_s, MAX_BUFFER_S)
        left_s = buffer_s + self._gained_s - (now_s - self._requested_at_s) * request.speed
        end = max(math.ceil(self._fetched_s - max(left_s, 0)), 1)
        until_s = now_s if self._ended_at_s is None else self._ended_at_s
        waited_s = _beyond(request, until_s - self._requested_at_s, request.buffer_s)
        if waited_s < _MIN_STALL_S:
            return self._clip_score(end)
        return self._clip_score(max(end, self._awaited_second() + 1), waited_s)

    def _awaited_second(self) -> int:
        return max(math.ceil(self._fetched_s - self._gained_s), 0)

    def _stall_before(self, request: Cmcd, last: Cmcd, elapsed_s: float) -> float:
        """Return how long the player stalled between its `last` request and this one."""
        gained_s, stall_s = self._gained_s, 0.0
        if last.buffer_s is None or request.buffer_s is None:
            stall_s = _beyond(last, elapsed_s, gained_s) * request.was_starved
        # More in the buffer follows a pause, and less follows a seek.
        elif (
            _AFTER_STALL[0] * gained_s
            <= request.buffer_s
            <= (_AFTER_STALL[1] * gained_s + _MIN_STALL_S)
        ):
            played_s = last.buffer_s + max(gained_s - request.buffer_s, 0)
            stall_s = _beyond(last, elapsed_s, played_s)
        if stall_s >= _MIN_STALL_S:
            return stall_s
        return min(_MIN_STALL_S, elapsed_s) if request.was_starved else 0.0

    def _clip_score(self, end: int, waited_s: float = 0.0) -> float:
        """Score the clip that ends before second `end`, with a stall that is not yet settled."""
        first = max(end - CLIP_S, 0)
        stall_s = self._stall_s[first:end].copy()
        if waited_s:
            stall_s[max(self._awaited_second() - first, 0)] += waited_s
        return clip_mos(self._video_mos[first:end], stall_s)


def _beyond(request: Cmcd, elapsed_s: float, media_s: float) -> float:
    """Return how much of `elapsed_s` is left once `media_s` has been played."""
    return max(elapsed_s - media_s / request.speed, 0.0) if request.speed else 0.0
