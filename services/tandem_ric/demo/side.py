"""One side of the comparison: a cell, its UEs' relays, and what its users got."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from tandem_ric.core.messages import Indication
from tandem_ric.demo.cell import RelayedWorld
from tandem_ric.demo.playback import Playback, PlayerReport, Totals
from tandem_ric.demo.relay import UeRelay


class SideResults(BaseModel):
    """What a side's users have got. A mean of nothing is None.

    Attributes:
        played_s, startup_s, stalled_s, starved_s, failures: As in `Totals`.
        mean_kbps: The bit rate of the video that was played.
        player_score, score: The mean over rounds of the players' mean score, and of all UEs'.
    """

    played_s: float
    startup_s: float
    stalled_s: float
    starved_s: float
    failures: int
    mean_kbps: float | None
    player_score: float | None
    score: float | None


class _Mean:
    def __init__(self) -> None:
        self._sum, self._count = 0.0, 0

    def add(self, value: float) -> None:
        self._sum, self._count = self._sum + value, self._count + 1

    @property
    def value(self) -> float | None:
        return self._sum / self._count if self._count else None


class Side:
    """A cell, with a relay for each of its `player_ids`."""

    def __init__(self, world: RelayedWorld, relays: Sequence[UeRelay]) -> None:
        self.world, self.relays = world, relays
        self._playbacks: dict[int, Playback] = {}
        self.reset_results()

    def reset_results(self) -> None:
        self._totals = Totals()
        self._player_score, self._score = _Mean(), _Mean()

    def step(self) -> Indication:
        """Run a tick, and pass what the cell carried in it to the players."""
        indication, received = self.world.carry(np.array([r.held_bytes for r in self.relays]))
        for relay, num_bytes in zip(self.relays, received.tolist(), strict=True):
            relay.release(num_bytes)
        return indication

    def take_reports(self, reports: Mapping[int, PlayerReport]) -> None:
        """Take a report on each session that is playing, by its id."""
        self._playbacks = {id_: self._playbacks.get(id_) or Playback() for id_ in reports}
        for id_, playback in self._playbacks.items():
            self._totals.add(playback.latest, reports[id_])
            playback.add(reports[id_])

    def score_round(self) -> None:
        """Count the scores of the round that has just ended."""
        if players := [playback.score() for playback in self._playbacks.values()]:
            self._player_score.add(fmean(players))
        if everyone := [*players, *self.world.other_scores]:
            self._score.add(fmean(everyone))

    def results(self) -> SideResults:
        totals = asdict(self._totals)
        played_kbit = totals.pop("played_kbit")
        return SideResults(
            **totals,
            mean_kbps=played_kbit / totals["played_s"] if played_kbit else None,
            player_score=self._player_score.value,
            score=self._score.value,
        )
