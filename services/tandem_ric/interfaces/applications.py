"""The xApp's REST API for applications: read the congestion signal, send demand and scores.

The media gateway, and applications behind a real gNB, call it. The emulator's use E2 instead.
"""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tandem_ric.interfaces.http.client import ServiceClient
from tandem_ric.interfaces.security import Security
from tandem_ric.validation import MAX_PLAYERS, MAX_SCORE, MAX_UE_ID, Amount

Score = Annotated[float, Field(ge=-MAX_SCORE, le=MAX_SCORE)]


class SignalView(BaseModel):
    """The congestion signal in a UE's cell during one round.

    `downlink` and `uplink` are levels from 0, no signal, to `levels` − 1. `max_kbps` is this UE's
    cap on the downlink bit rate, or null if it has none.
    """

    round: int
    downlink: int
    uplink: int
    levels: int
    max_kbps: float | None = None


class DemandReport(BaseModel):
    """A UE's demand in kbit/s, as [downlink, uplink]. It holds for two rounds.

    `wanted_kbps` is what the application would send with no signal, and `offered_kbps` is what it
    sends under the signal.
    """

    model_config = ConfigDict(extra="forbid")

    wanted_kbps: tuple[Amount, Amount]
    offered_kbps: tuple[Amount, Amount]


class ScoreReport(BaseModel):
    """An application's quality of experience in the round that its signal named.

    Higher is better, on any scale that the cell's applications share.
    """

    model_config = ConfigDict(extra="forbid")

    round: int = Field(ge=0)
    score: Score


class PlayerReport(BaseModel):
    """A UE's video player: its downlink rates as in `DemandReport`, and its present score.

    What is not known is null. A player with no rates only reads its cap, and has no score.
    """

    model_config = ConfigDict(extra="forbid")

    ue_id: int = Field(ge=0, le=MAX_UE_ID)
    wanted_kbps: Amount | None = None
    offered_kbps: Amount | None = None
    score: Score | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.wanted_kbps is None) != (self.offered_kbps is None):
            raise ValueError("wanted_kbps and offered_kbps go together")
        if self.wanted_kbps is None and self.score is not None:
            raise ValueError("a score needs wanted_kbps and offered_kbps")
        return self


class PlayerBatch(BaseModel):
    """The active players of one node, with one entry for a UE."""

    model_config = ConfigDict(extra="forbid")

    players: list[PlayerReport] = Field(max_length=MAX_PLAYERS)

    @model_validator(mode="after")
    def _names_each_ue_once(self) -> Self:
        if len({player.ue_id for player in self.players}) < len(self.players):
            raise ValueError("a UE is listed twice")
        return self


class PlayerCap(BaseModel):
    """A UE's cap on the downlink bit rate in kbit/s, or null if it has none."""

    ue_id: int
    max_kbps: Amount | None


class PlayerCaps(BaseModel):
    """The caps of a batch's UEs, without those that the node does not report.

    `round_s` is the length of the node's rounds. Send a batch about twice in that time.
    """

    round_s: float = Field(gt=0)
    players: list[PlayerCap]


class ApplicationClient(ServiceClient):
    """A blocking client of the xApp, for one UE's application."""

    def __init__(
        self, url: str, node_id: str, ue_id: int, security: Security | None = None
    ) -> None:
        """`url` is the xApp's HTTP port, and `ue_id` the UE's id in the node's E2 indications."""
        super().__init__(url, security)
        self._path = f"/v1/nodes/{node_id}/ues/{ue_id}"

    def signal(self) -> SignalView:
        """Return the congestion signal that is in force in the UE's cell."""
        return SignalView.model_validate(self.call("GET", f"{self._path}/signal"))

    def submit_demand(
        self, wanted_kbps: tuple[float, float], offered_kbps: tuple[float, float]
    ) -> None:
        """Send (downlink, uplink) rates without and with the signal; see `DemandReport`."""
        body = {"wanted_kbps": wanted_kbps, "offered_kbps": offered_kbps}
        self.call("PUT", f"{self._path}/demand", json=body)

    def submit_score(self, round_number: int, score: float) -> None:
        """Score the round that a `SignalView` named. It counts toward that round's signal."""
        self.call("PUT", f"{self._path}/score", json={"round": round_number, "score": score})
