"""The xApp's REST API for applications: read the congestion signal, send demand and scores.

Applications behind a real gNB call it. The emulator's use E2 instead.
"""

from pydantic import BaseModel, ConfigDict, Field

from tandem_ric.interfaces.http.client import ServiceClient
from tandem_ric.interfaces.security import Security
from tandem_ric.validation import MAX_SCORE, Amount


class SignalView(BaseModel):
    """The congestion signal in a UE's cell during one round.

    `downlink` and `uplink` are levels from 0, no signal, to `levels` − 1.
    """

    round: int
    downlink: int
    uplink: int
    levels: int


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
    score: float = Field(ge=-MAX_SCORE, le=MAX_SCORE)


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
