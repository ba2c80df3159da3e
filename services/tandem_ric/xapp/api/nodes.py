"""REST for connected nodes: their measurements, and their applications' own reports."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from pydantic_core import to_json

from tandem_ric.core.control.summary import Summary, summarise
from tandem_ric.core.messages import Indication, Scores
from tandem_ric.core.signals.aggregation import RETAINED_ROUNDS
from tandem_ric.errors import InputError
from tandem_ric.interfaces.applications import (
    DemandReport,
    PlayerBatch,
    PlayerCaps,
    ScoreReport,
    SignalView,
)
from tandem_ric.interfaces.http.access import requester
from tandem_ric.interfaces.logs import audit
from tandem_ric.xapp.api.check import check_node
from tandem_ric.xapp.api.players import cap_or_none, exchange
from tandem_ric.xapp.api.relay import Relay
from tandem_ric.xapp.state.replicas import ReplicaView
from tandem_ric.xapp.state.reports import node_report
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.session import Session

# A declared demand holds this long, so that an application can renew it once a round.
_DEMAND_ROUNDS = 2
_NOT_REPORTING = "the node is connected, but is not reporting"


class _ServedElsewhereError(Exception):
    """Its argument is the URL of the replica that should answer."""


def _locate(session: Session, ue_id: int) -> tuple[Indication, int]:
    """Return the newest indication, and the index of the UE's cell in it."""
    if latest := session.controller.latest:
        indication = latest.usage.indication
        for cell in latest.usage.links.members.cell[indication.ue_id == ue_id].tolist():
            return indication, cell
    raise HTTPException(404, f"the node reports no UE {ue_id}")


def add_node_routes(app: FastAPI, ric: Ric, replicas: ReplicaView, relay: Relay) -> None:
    router = APIRouter(prefix="/v1/nodes", tags=["nodes"])

    @app.exception_handler(_ServedElsewhereError)
    async def pass_on(request: Request, error: _ServedElsewhereError) -> Response:
        return await relay.forward(request, error.args[0])

    async def connected(request: Request, node_id: str) -> Session:
        if session := ric.sessions.get(node_id):
            return session
        if url := relay.target(request, replicas.url_serving(node_id)):
            raise _ServedElsewhereError(url)
        raise HTTPException(404, "no such node is connected")

    Connected = Annotated[Session, Depends(connected)]

    @router.get("")
    async def list_nodes() -> list[dict[str, Any]]:
        return [node.identity() for node in ric.inventory.nodes.values()]

    @router.get("/{node_id}")
    async def last_round(session: Connected) -> Response:
        if not session.is_fresh:
            raise HTTPException(503, _NOT_REPORTING)
        body = to_json(node_report(session, ric.enforcer), inf_nan_mode="null")
        return Response(body, media_type="application/json")

    @router.get("/{node_id}/summary")
    async def summary(request: Request, node_id: str) -> Summary:
        """Results since the node connected. They can still be read for a while after it leaves."""
        if node_id in ric.departed and node_id not in ric.inventory.nodes:
            return ric.departed[node_id]
        return summarise((await connected(request, node_id)).controller)

    @router.post("/{node_id}/check")
    async def check(request: Request, node_id: str) -> dict[str, Any]:
        """Briefly cap each slice, and say whether its traffic followed. It takes seconds."""
        if session := ric.sessions.get(node_id):
            audit.info("%s checks node %s", requester(request), node_id)
            return await check_node(session)
        if url := replicas.url_serving(node_id):  # a relayed request would time out
            raise HTTPException(409, f"another replica serves this node; ask it, at {url}")
        raise HTTPException(404, "no such node is connected")

    @router.get("/{node_id}/ues/{ue_id}/signal")
    async def signal(session: Connected, ue_id: int) -> SignalView:
        indication, cell = _locate(session, ue_id)
        session.context.on_signal_read()
        downlink, uplink = indication.levels[cell].tolist()
        node = session.node
        return SignalView(
            round=indication.tick // node.round_ticks,
            downlink=downlink,
            uplink=uplink,
            levels=node.num_levels,
            max_kbps=cap_or_none(session.context.max_kbps(np.array([ue_id])).item()),
        )

    @router.post("/{node_id}/players")
    async def exchange_with_players(session: Connected, batch: PlayerBatch) -> PlayerCaps:
        """Take video players' demand and scores, and return their caps."""
        if not session.is_fresh:
            raise HTTPException(503, _NOT_REPORTING)
        return exchange(session.context, batch)

    @router.put("/{node_id}/ues/{ue_id}/demand", status_code=204)
    async def submit_demand(session: Connected, ue_id: int, report: DemandReport) -> None:
        indication, _ = _locate(session, ue_id)
        until_tick = indication.tick + _DEMAND_ROUNDS * session.node.round_ticks
        rates_kbps = np.array([report.wanted_kbps, report.offered_kbps])
        session.controller.meter.declare(ue_id, rates_kbps, until_tick)

    @router.put("/{node_id}/ues/{ue_id}/score", status_code=204)
    async def submit_score(session: Connected, ue_id: int, report: ScoreReport) -> None:
        indication, cell = _locate(session, ue_id)
        newest = indication.tick // session.node.round_ticks
        oldest = max(newest - RETAINED_ROUNDS + 2, 0)
        if not oldest <= report.round <= newest:
            raise InputError(f"round: only rounds {oldest} to {newest} can be scored now")
        if not session.controller.aggregator.has_round(report.round):
            raise InputError(f"round: the node reported no tick of round {report.round}")
        scores = Scores(report.round, np.array([cell]), np.array([report.score]))
        session.context.buffer_scores((ue_id, report.round), scores)

    app.include_router(router)
