"""Wires the xApp together and runs it."""

import asyncio
import time
from functools import partial
from pathlib import Path

from fastapi import FastAPI

from tandem_ric.core.control.warm_up import warm_up, warm_up_ratios
from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.interfaces.http.async_client import AsyncClient
from tandem_ric.interfaces.http.server import Endpoint, create_app, every, serve
from tandem_ric.interfaces.ocudu.settings import GnbSettings
from tandem_ric.interfaces.recording import Recorder
from tandem_ric.interfaces.sdl import Sdl
from tandem_ric.interfaces.sdl.for_gnb import GnbSdl
from tandem_ric.xapp.api import metrics
from tandem_ric.xapp.api.a1 import A1Api
from tandem_ric.xapp.api.models import model_routes
from tandem_ric.xapp.api.nodes import add_node_routes
from tandem_ric.xapp.api.notifications import send_notifications
from tandem_ric.xapp.api.relay import Relay
from tandem_ric.xapp.api.ues import ue_routes
from tandem_ric.xapp.southbound.attach import attach
from tandem_ric.xapp.southbound.driver import Attach, NodeLink, SouthboundDriver
from tandem_ric.xapp.southbound.grpc_e2.server import GrpcDriver
from tandem_ric.xapp.southbound.ocudu.driver import OcuduDriver
from tandem_ric.xapp.state.replicas import ReplicaView
from tandem_ric.xapp.state.ric import ControlConfig, Ric
from tandem_ric.xapp.state.session import Session
from tandem_ric.xapp.state.ue_slices import UeSlices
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


async def _refuse(link: NodeLink) -> None:
    detail = "this xApp is for a real gNB (--gnb), and takes no other node"
    raise RefusalError(Cause.WRONG_STATE, detail)


def _gnb_driver(app: FastAPI, ric: Ric, gnb: GnbSettings) -> SouthboundDriver:
    node_id, ue_slices = gnb.node.node_id, UeSlices(gnb.config)
    app.include_router(ue_routes(node_id, ue_slices))

    def is_served_elsewhere() -> bool:
        """A replica that only observes gives way to one that controls."""
        held = None if node_id in ric.sessions else ric.inventory.nodes.get(node_id)
        return held is not None and held.capabilities.controls >= gnb.node.capabilities.controls

    return OcuduDriver(gnb, ue_slices, is_served_elsewhere)


async def run_xapp(
    endpoint: Endpoint,
    e2_port: int,
    sdl: Sdl,
    config: ControlConfig,
    record: Path | None = None,
    gnb: GnbSettings | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM.

    Args:
        record: A folder in which to save every node's ticks.
        gnb: A real gNB to serve, in place of the nodes that dial over gRPC.
    """
    security, roster_changed = endpoint.security, asyncio.Event()
    client, ric = AsyncClient(security), Ric(config, time.monotonic, roster_changed.set)
    view = ReplicaView(ric, endpoint.name, endpoint.public_url, for_gnb=bool(gnb))
    replication = Replication(GnbSdl(sdl) if gnb else sdl, ric, view)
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
    warm_up_ratios()
    grpc_driver = GrpcDriver(endpoint.host, e2_port, security, ric.sessions)
    drivers: dict[SouthboundDriver, Attach] = {grpc_driver: partial(attach, ric)}
    if gnb:  # the gRPC port still serves health and KPM subscriptions
        drivers = {grpc_driver: _refuse, _gnb_driver(app, ric, gnb): partial(attach, ric)}
        await replication.heartbeat()  # another replica may be serving it
    await replication.follow()  # so that the first tick already has the stored policies
    try:
        await serve(
            app,
            endpoint,
            *(driver.serve(attach_to) for driver, attach_to in drivers.items()),
            send_notifications(ric.outbox, client, security),
            every(FOLLOW_S, replication.follow),
            every(HEARTBEAT_S, replication.heartbeat, roster_changed),
            every(PUBLISH_S, replication.publish_kpis),
        )
    finally:
        if recorder:
            recorder.close()
        await asyncio.gather(replication.leave(), client.close())
