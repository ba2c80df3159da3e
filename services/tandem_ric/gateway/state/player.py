"""One UE's player: its demand and score from CMCD, within what the gateway measured, and its cap.

A UE has one demand and one score, which are those of the session that last asked for video.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from tandem_ric.gateway.state.playback import MAX_BUFFER_S, MAX_SEGMENT_S, Playback
from tandem_ric.interfaces.cmcd import Cmcd, Media
from tandem_ric.interfaces.manifests import Ladder

# Design limit: the sessions of one UE that are followed. The least recently used is forgotten.
MAX_SESSIONS = 4
# Design limit on any claimed bit rate: above that of 8K video.
MAX_KBPS = 100_000.0
# A segment's bit rate is believed up to this many times its size over its length. Chosen: a
# manifest gives the peak rate, which HLS's authoring rules keep within twice the mean.
_PEAK_TO_MEAN = 2.0
# The offered rate is believed up to this many times the rate delivered, as a mean that forgets in
# `_MEMORY_S`. Chosen: enough for a player that has just started, or has just switched up.
_OFFERED_TO_DELIVERED, _MEMORY_S = 5.0, 10.0
# With no manifest, the top rate is believed up to this many times the offered rate. Chosen: the
# span of a typical ladder, from 300 to 4,500 kbit/s.
_TOP_TO_OFFERED = 15.0
# A player wants nothing once its buffer has run out, and it has fetched no video for this many
# segments' time and for `_MIN_IDLE_S`. Chosen: with a full buffer, most fetch one in each segment's
# time. dash.js pauses for longer while it lets its buffer shrink.
_IDLE_SEGMENTS, _MIN_IDLE_S = 3, 6.0


class Report(NamedTuple):
    """A player's downlink rates with and without its cap, and its score. None is unknown."""

    wanted_kbps: float | None = None
    offered_kbps: float | None = None
    score: float | None = None


@dataclass(slots=True)
class Session:
    """What one CMCD session has fetched. Rates are of its last whole segments, or 0 before any.

    Attributes:
        top_kbps: The highest `tb` so far, since dash.js lowers it to fit under a cap.
        was_uncapped: Whether any `tb` was sent by a player that had no cap.
    """

    playback: Playback = field(default_factory=Playback)
    video_kbps: float = 0.0
    audio_kbps: float = 0.0
    top_kbps: float = 0.0
    was_uncapped: bool = False
    num_transfers: int = 0
    active_until_s: float = -math.inf


class Player:
    """The player of one UE.

    Attributes:
        ladder: That of the video that it fetches, if the gateway has seen the manifest.
        manifest_folder: Where its last manifest came from, with a slash at the end.
        seen_at_s: When its last request began or ended.
    """

    def __init__(self, now_s: float) -> None:
        self.ladder: Ladder | None = None
        self.manifest_folder: str | None = None
        self.seen_at_s = now_s
        self._sessions: dict[str, Session] = {}
        self._watched: Session | None = None
        self._delivered_kbps, self._delivered_at_s = 0.0, now_s
        self._cap_kbps, self._cap_until_s = math.inf, now_s
        self._has_heard_cap = False

    def set_cap(self, max_kbps: float, until_s: float) -> None:
        self._cap_kbps, self._cap_until_s = max_kbps, until_s

    def cap_kbps(self, now_s: float) -> float:
        """Return the cap in force, or inf. dash.js ignores one that is below every rung."""
        if now_s >= self._cap_until_s:
            return math.inf
        return max(self._cap_kbps, self.ladder.lowest_kbps if self.ladder else 0.0)

    def announce_cap(self, now_s: float) -> float:
        """Return `cap_kbps`, for a response that the player is about to get."""
        max_kbps = self.cap_kbps(now_s)
        self._has_heard_cap = max_kbps < math.inf
        return max_kbps

    def on_request(self, request: Cmcd, now_s: float) -> Session | None:
        """Take a request's CMCD. If it is for a segment, return the session for `on_response`."""
        if request.media is Media.OTHER:
            return None
        session = self._sessions.pop(request.session_id, None) or Session()
        self._sessions[request.session_id] = session
        if len(self._sessions) > MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        if request.media is Media.VIDEO:
            self._watched = session
            session.num_transfers += 1
            session.playback.on_request(request, now_s)
            if request.top_kbps:
                session.top_kbps = max(session.top_kbps, request.top_kbps)
                session.was_uncapped |= not self._has_heard_cap
        return session

    def on_response(self, session: Session, request: Cmcd, kbit: float, now_s: float) -> None:
        """Take the end of a segment's response: its size, or 0 if it was not delivered whole."""
        self.seen_at_s = now_s
        duration_s = min(request.duration_s or 0.0, MAX_SEGMENT_S)
        if request.media is Media.VIDEO:
            session.num_transfers -= 1
            session.playback.on_response_end(request, now_s)
        if not kbit:
            return
        decay = math.exp((self._delivered_at_s - now_s) / _MEMORY_S)
        self._delivered_kbps = self._delivered_kbps * decay + kbit / _MEMORY_S
        self._delivered_at_s = now_s
        measured_kbps = kbit / duration_s if duration_s else math.inf
        if (kbps := min(request.kbps or measured_kbps, _PEAK_TO_MEAN * measured_kbps)) == math.inf:
            return
        if request.media is Media.AUDIO:
            session.audio_kbps = kbps
            return
        session.video_kbps = kbps
        buffered_s = min(request.buffer_s or 0.0, MAX_BUFFER_S) + duration_s
        session.active_until_s = now_s + max(_IDLE_SEGMENTS * duration_s, buffered_s, _MIN_IDLE_S)
        if duration_s:
            session.playback.on_segment(kbps, duration_s)

    def report(self, now_s: float) -> Report:
        session, ladder = self._watched, self.ladder
        if not (session and session.video_kbps):
            return Report()
        if not session.num_transfers and now_s >= session.active_until_s:
            return Report()
        most_kbps = min(ladder.top_kbps, MAX_KBPS) if ladder else MAX_KBPS
        offered_kbps = min(
            session.video_kbps + session.audio_kbps,
            _OFFERED_TO_DELIVERED * self._delivered_kbps,
            most_kbps,
        )
        if ladder:
            top_kbps = session.top_kbps + session.audio_kbps if session.was_uncapped else math.inf
        elif session.top_kbps:
            top_kbps = min(session.top_kbps + session.audio_kbps, _TOP_TO_OFFERED * offered_kbps)
        else:
            return Report()
        wanted_kbps = min(max(top_kbps, offered_kbps), most_kbps)
        return Report(wanted_kbps, offered_kbps, session.playback.score(now_s))
