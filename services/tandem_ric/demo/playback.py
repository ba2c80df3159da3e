"""What real players have played: their stalls, bit rates and P.1203 scores."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tandem_ric.core.radio.ladder import RUNG_KBPS, RUNG_MOS
from tandem_ric.core.radio.p1203 import CLIP_S, clip_mos
from tandem_ric.core.radio.traffic.video import SEGMENT_S
from tandem_ric.demo.video import NUM_SEGMENTS


class PlayerReport(BaseModel):
    """What the page has measured on a session's video element. Times are sums since it began.

    Attributes:
        rung: That of the picture on show; the lowest before the first.
        media_s: The position in the video.
        startup_s: The wait for playback to begin.
        stalled_s: Later waits, in which playback stopped or the picture had run out.
        starved_s: The part of those in which there was media to play, so the browser was behind.
        has_failed: Whether the player has had an error. If it stops, that counts as a wait.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    rung: int = Field(0, ge=0, lt=len(RUNG_KBPS))
    media_s: float = Field(0, ge=0, le=(NUM_SEGMENTS + 1) * SEGMENT_S)
    played_s: float = Field(0, ge=0)
    startup_s: float = Field(0, ge=0)
    stalled_s: float = Field(0, ge=0)
    starved_s: float = Field(0, ge=0)
    has_failed: bool = False


@dataclass(slots=True)
class Totals:
    """Sums over players and time, with the meanings of `PlayerReport`."""

    played_s: float = 0.0
    startup_s: float = 0.0
    stalled_s: float = 0.0
    starved_s: float = 0.0
    played_kbit: float = 0.0
    failures: int = 0

    def add(self, earlier: PlayerReport, later: PlayerReport) -> None:
        """Add what a player did between two of its reports."""
        played_s = later.played_s - earlier.played_s
        self.played_s += played_s
        self.played_kbit += played_s * RUNG_KBPS[later.rung]
        self.startup_s += later.startup_s - earlier.startup_s
        self.stalled_s += later.stalled_s - earlier.stalled_s
        self.starved_s += later.starved_s - earlier.starved_s
        self.failures += later.has_failed > earlier.has_failed


class Playback:
    """One player's session, by second of media."""

    def __init__(self) -> None:
        self.latest = PlayerReport()
        self._video_mos: list[float] = []
        self._stall_s: list[float] = []

    def add(self, report: PlayerReport) -> None:
        earlier, self.latest = self.latest, report
        while len(self._stall_s) <= report.media_s:
            self._video_mos.append(RUNG_MOS[report.rung])
            self._stall_s.append(0.0)
        self._video_mos[-1] = RUNG_MOS[report.rung]
        waited_s = report.startup_s + report.stalled_s - earlier.startup_s - earlier.stalled_s
        # Media runs out only at a segment's end. Putting waits there keeps one from counting twice.
        boundary = SEGMENT_S * round(report.media_s / SEGMENT_S)
        if waited_s > 0:
            missing = boundary + 1 - len(self._stall_s)
            self._video_mos += self._video_mos[-1:] * missing
            self._stall_s += [0.0] * missing
            self._stall_s[boundary] += waited_s

    def score(self) -> float:
        """Return P.1203's score of the last minute of media. It needs a report."""
        return clip_mos(np.array(self._video_mos[-CLIP_S:]), np.array(self._stall_s[-CLIP_S:]))
