"""Both sides in step, and the messages between them and the page."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from pydantic import BaseModel

from tandem_ric.core.messages import Indication
from tandem_ric.core.radio.traffic.video import SEGMENT_S
from tandem_ric.demo.origin import MANIFESTS
from tandem_ric.demo.playback import PlayerReport
from tandem_ric.demo.relay import LOOPBACK
from tandem_ric.demo.side import Side, SideResults
from tandem_ric.demo.timing import Timing
from tandem_ric.demo.video import NUM_SEGMENTS

# Video UEs take these in turn: a player, as page/players.js names it, and its format.
PLAYERS = (("dash.js", "DASH"), ("Shaka", "DASH"), ("Shaka", "HLS"), ("dash.js", "DASH"))
# The least time between sessions' starts. Chosen: a browser that made many players at once would
# keep them all waiting.
_START_GAP_S = 1.0


class Session(NamedTuple):
    """A video that one UE watches on both sides, with its manifest's URL on each."""

    id: int
    ue_id: int
    player: str
    format: str
    urls: list[str]


class PageReport(BaseModel):
    """The page's answer to a tick: a report on each session by its id, for each side."""

    sent_at_s: float
    sides: tuple[dict[int, PlayerReport], dict[int, PlayerReport]]


class Results(BaseModel):
    """The results of a run, which leave out its warm-up.

    Attributes:
        seconds: The time that they cover, in which the page was playing.
        sessions: How many began in it, on each side.
        too_busy: The sign that the machine did not keep real time, if there is one.
    """

    seconds: float
    sessions: int
    signals: SideResults
    no_ric: SideResults
    timing: Timing
    too_busy: str | None


class Comparison:
    """The side with signals and the side with no RIC, which have the same workload.

    Attributes:
        sessions: Those under way, by the index of their UE among the video UEs.
    """

    def __init__(self, sides: Sequence[Side], warm_up_s: float = 0.0) -> None:
        self.sides, self.world = sides, sides[0].world
        self._warm_up_ticks = round(warm_up_s / self.world.node.tick_s)
        self._ids, self._next_start = count(1), 0.0
        self.sessions: dict[int, Session] = {}
        self._reset_results()

    def _reset_results(self) -> None:
        self.timing, self._num_sessions = Timing(), 0
        for side in self.sides:
            side.reset_results()

    def step(self, lag_s: float, has_page: bool) -> Indication:
        """Run a tick that is `lag_s` late, and return the indication of the side with signals."""
        if self.world.cells.tick == self._warm_up_ticks:
            self._reset_results()
        earlier_ticks_left = self.world.ticks_left
        indication, _ = [side.step() for side in self.sides]
        if not has_page:
            return indication
        self.timing.add_tick(lag_s)
        for index, ticks_left in enumerate(self.world.ticks_left.tolist()):
            # What is left of a session falls with each tick, so any other is a new one.
            if not 0 < ticks_left < earlier_ticks_left[index]:
                self.sessions.pop(index, None)
            if ticks_left and index not in self.sessions and indication.tick >= self._next_start:
                self.sessions[index] = self._begin(index, ticks_left)
                self._next_start = indication.tick + _START_GAP_S / self.world.node.tick_s
        if self.world.node.ends_round(indication.tick):
            for side in self.sides:
                side.score_round()
        return indication

    def _begin(self, index: int, ticks: int) -> Session:
        # The video is as long as the session, so that no player fetches what will not be watched.
        length = min(math.ceil(ticks * self.world.node.tick_s / SEGMENT_S), NUM_SEGMENTS)
        player, format_ = PLAYERS[index % len(PLAYERS)]
        ports = (side.relays[index].port for side in self.sides)
        urls = [f"http://{LOOPBACK}:{port}/{length}/{MANIFESTS[format_]}" for port in ports]
        self._num_sessions += 1
        ue_id = int(self.world.player_ids[index])
        return Session(next(self._ids), ue_id, player, format_, urls)

    def end_sessions(self) -> None:
        """Forget the players of a page that has gone. The next page begins their videos anew."""
        self.sessions.clear()
        for side in self.sides:
            side.take_reports({})

    def take_report(self, report: PageReport, now_s: float) -> None:
        self.timing.add_report(now_s - report.sent_at_s)
        for side, reports in zip(self.sides, report.sides, strict=True):
            side.take_reports(reports)

    def results(self) -> Results:
        signals, no_ric = sides = [side.results() for side in self.sides]
        return Results(
            seconds=self.timing.ticks * self.world.node.tick_ms / 1000,
            sessions=self._num_sessions,
            signals=signals,
            no_ric=no_ric,
            timing=self.timing,
            too_busy=self.timing.why_too_busy(sides),
        )

    def message(self, now_s: float) -> dict[str, Any]:
        """Return what the page is told after a tick. It answers with a `PageReport`."""
        cqi = self.world.cqi.tolist()
        return {
            "sent_at_s": now_s,
            "sessions": [s._asdict() | {"cqi": cqi[index]} for index, s in self.sessions.items()],
            "results": self.results().model_dump(),
        }
