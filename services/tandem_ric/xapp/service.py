"""Wires the xApp together and runs it."""

import asyncio
import time
from functools import partial
from pathlib import Path

from tandem_ric.core.control.warm_up import warm_up
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.interfaces.http.async_client import AsyncClient
from tandem_ric.interfaces.http.server import Endpoint, create_app, every, serve
from tandem_ric.interfaces.recording import Recorder
from tandem_ric.interfaces.sdl import Sdl
from tandem_ric.xapp.api import metrics
from tandem_ric.xapp.api.a1 import A1Api
from tandem_ric.xapp.api.models import model_routes
from tandem_ric.xapp.api.nodes import add_node_routes
from tandem_ric.xapp.api.notifications import send_notifications
from tandem_ric.xapp.api.relay import Relay
from tandem_ric.xapp.southbound.attach import attach
from tandem_ric.xapp.southbound.driver import SouthboundDriver
from tandem_ric.xapp.southbound.grpc_e2.server import GrpcDriver
from tandem_ric.xapp.state.replicas import ReplicaView
from tandem_ric.xapp.state.ric import ControlConfig, Ric
from tandem_ric.xapp.state.session import Session
from tandem_ric.xapp.storage.replication import FOLLOW_S, HEARTBEAT_S, PUBLISH_S, Replication


def _record(ric: Ric, folder: Path) -> Recorder:
    recorder = Recorder(folder)

    def begin(session: Session) -> None:
        recording = recorder.begin(session.controller)
        session.on_tick.add(recording.after_tick)
        session.on_end.add(partial(recorder.end, recording))

    ric.on_connect.append(begin)
    metrics.UNRECORDED.set_function(lambda: recorder.lost_ticks)
    return recorder


async def run_xapp(
    endpoint: Endpoint, e2_port: int, sdl: Sdl, config: ControlConfig, record: Path | None = None
) -> None:
    """Serve until SIGINT or SIGTERM. With `record`, save every node's ticks in that folder."""
    security, roster_changed = endpoint.security, asyncio.Event()
    client, ric = AsyncClient(security), Ric(config, time.monotonic, roster_changed.set)
    replication = Replication(sdl, ric, ReplicaView(ric, endpoint.name, endpoint.public_url))
    app = create_app(
        "Tandem xApp",
        security,
        why_unready=lambda: replication.health.fault,
        metrics=lambda: metrics.expose_cells(ric.sessions.values()),
    )
    relay = Relay(client)
    app.include_router(A1Api(ric, replication, relay, security).router)
    app.include_router(model_routes(replication.models))
    add_node_routes(app, ric, replication.view, relay)
    metrics.watch(ric, replication)
    recorder = _record(ric, record) if record else None
    warm_up(ric.make_slicer(), LEARNERS["olas"], config.oracle)
    driver: SouthboundDriver = GrpcDriver(endpoint.host, e2_port, security, ric.sessions)
    await replication.follow()  # so that the first tick already has the stored policies
    try:
        await serve(
            app,
            endpoint,
            driver.serve(partial(attach, ric)),
            send_notifications(ric.outbox, client, security),
            every(FOLLOW_S, replication.follow),
            every(HEARTBEAT_S, replication.heartbeat, roster_changed),
            every(PUBLISH_S, replication.publish_kpis),
        )
    finally:
        if recorder:
            recorder.close()
        await asyncio.gather(replication.leave(), client.close())
