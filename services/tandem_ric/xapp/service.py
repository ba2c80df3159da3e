"""Wires the xApp together and runs it."""

import asyncio
from pathlib import Path

from tandem_ric.core.control import warm_up
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.http.caller import Caller
from tandem_ric.interfaces.http.server import Endpoint, create_app, every, serve
from tandem_ric.interfaces.recording import Recorder
from tandem_ric.interfaces.sdl import Sdl
from tandem_ric.xapp.api import metrics
from tandem_ric.xapp.api.a1 import A1Api
from tandem_ric.xapp.api.models import model_routes
from tandem_ric.xapp.api.nodes import add_node_routes
from tandem_ric.xapp.api.relay import Relay
from tandem_ric.xapp.southbound.grpc_e2.server import start_e2_server
from tandem_ric.xapp.state.ric import ControlConfig, Ric
from tandem_ric.xapp.state.session import Session
from tandem_ric.xapp.storage import roster as replica


def _rehearse(ric: Ric, config: ControlConfig) -> None:
    warm_up.warm_up(ric.make_slicer(), LEARNERS["olas"], config.oracle)
    codec.decode_indication(codec.encode_indication(warm_up.indication(1)), warm_up.NODE)


def _watch(ric: Ric) -> None:
    metrics.NODES.set_function(lambda: len(ric.sessions))
    metrics.CELLS.set_function(lambda: sum(s.node.shape[1] for s in ric.sessions.values()))
    metrics.POLICIES.set_function(lambda: len(ric.index.policies))
    metrics.UNREADABLE.set_function(lambda: len(ric.store.unreadable))
    metrics.MODEL.set_function(lambda: ric.models.version)


def _record(ric: Ric, folder: Path) -> Recorder:
    recorder = Recorder(folder)

    def follow(session: Session) -> None:
        recording = recorder.begin(session.controller)
        session.watchers.add(recording.after_tick)
        session.ended.add_done_callback(lambda _: recorder.end(recording))

    ric.on_connect.append(follow)
    metrics.UNRECORDED.set_function(lambda: recorder.lost_ticks)
    return recorder


async def run_xapp(
    endpoint: Endpoint, e2_port: int, sdl: Sdl, config: ControlConfig, record: Path | None = None
) -> None:
    security = endpoint.security
    caller = Caller(security)
    ric, relay = Ric(sdl, caller, security, config), Relay(caller)
    replication = replica.Replication(ric, sdl, endpoint.name, endpoint.public_url)
    app = create_app(
        "Tandem xApp",
        security,
        why_unready=lambda: replication.health.fault,
        metrics=lambda: metrics.expose_cells(ric.sessions.values()),
    )
    app.include_router(A1Api(ric, replication, relay, security).router)
    app.include_router(model_routes(ric.models))
    add_node_routes(app, ric, replication, relay)
    _watch(ric)
    recorder = _record(ric, record) if record else None
    _rehearse(ric, config)
    await replication.follow()  # so that the first tick already has the stored policies

    e2 = await start_e2_server(ric, endpoint.host, e2_port, security)
    try:
        await serve(
            app,
            endpoint,
            every(replica.FOLLOW_S, replication.follow),
            every(replica.HEARTBEAT_S, replication.heartbeat, ric.roster_changed),
            every(replica.PUBLISH_S, replication.publish_kpis),
        )
    finally:
        await e2.stop(grace=None)
        if recorder:
            recorder.close()
        ric.notifier.close()
        await asyncio.gather(replication.leave(), caller.close())
