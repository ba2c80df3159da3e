"""The gateway's second port, for its operator: probes, metrics and the list of players."""

import math
import time

from fastapi import FastAPI
from pydantic import BaseModel

from tandem_ric.gateway import metrics
from tandem_ric.gateway.state.players import Players
from tandem_ric.interfaces.http.server import create_app
from tandem_ric.interfaces.security import Security


class PlayerView(BaseModel):
    """A UE's player as the xApp is told of it, and the cap that it gets. Rates are in kbit/s.

    What is not known is null, and so is `max_kbps` with no cap. A null `node_id` stands for the
    xApp's only node.
    """

    node_id: str | None
    ue_id: int
    wanted_kbps: float | None
    offered_kbps: float | None
    score: float | None
    max_kbps: float | None


def operator_app(players: Players, security: Security) -> FastAPI:
    # It is ready with no xApp too, since media must go on flowing.
    app = create_app("Tandem gateway", security, lambda: None, metrics=lambda: iter(()))

    def num_capped() -> int:
        now_s = time.monotonic()
        return sum(player.cap_kbps(now_s) < math.inf for player in players.by_ue.values())

    metrics.PLAYERS.set_function(lambda: len(players.by_ue))
    metrics.CAPPED_PLAYERS.set_function(num_capped)

    @app.get("/v1/players")
    async def list_players() -> list[PlayerView]:
        now_s, views = time.monotonic(), []
        for ue, player in players.by_ue.items():
            max_kbps = player.cap_kbps(now_s)
            fields = ue._asdict() | player.report(now_s)._asdict()
            views.append(PlayerView(**fields, max_kbps=max_kbps if max_kbps < math.inf else None))
        return views

    return app
