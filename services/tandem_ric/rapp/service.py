"""Wires the rApp together and runs it."""

from tandem_ric.core.control.warm_up import warm_up
from tandem_ric.core.slicing.rules import Even
from tandem_ric.interfaces.http.async_client import AsyncClient
from tandem_ric.interfaces.http.server import Endpoint, create_app, every, serve
from tandem_ric.interfaces.sdl import Sdl
from tandem_ric.rapp.api.a1 import A1Consumer
from tandem_ric.rapp.api.learners import learner_routes
from tandem_ric.rapp.api.live import file_routes, live_routes
from tandem_ric.rapp.api.metrics import expose_learners
from tandem_ric.rapp.api.slas import sla_routes
from tandem_ric.rapp.state.learner import LearnerSpec
from tandem_ric.rapp.state.leases import LeaseTable
from tandem_ric.rapp.storage.learners import SYNC_S, LearnerStore
from tandem_ric.rapp.storage.reports import ReportReader
from tandem_ric.rapp.storage.state_names import node_id_of


async def run_rapp(
    endpoint: Endpoint,
    a1_url: str,
    sdl: Sdl,
    spec: LearnerSpec,
    max_cells: int,
    state_name: str | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM. `state_name` is explained in `storage.state_names`."""
    warm_up(Even(), spec.make)
    state_names = {node_id_of(state_name): state_name} if state_name else {}
    client, table = (
        AsyncClient(endpoint.security),
        LeaseTable(endpoint.name, max_cells, state_names),
    )
    store, reports = LearnerStore(sdl, table, spec), ReportReader(sdl)
    a1 = A1Consumer(table, client, endpoint, a1_url)
    app = create_app(
        "Tandem rApp",
        endpoint.security,
        why_unready=lambda: store.health.fault,
        metrics=lambda: expose_learners([leased.learner for leased in table.leased.values()]),
    )
    for router in (
        a1.router,
        learner_routes(store),
        file_routes(),
        live_routes(reports, store),
        sla_routes(reports, client, a1_url),
    ):
        app.include_router(router)
    try:
        await serve(app, endpoint, a1.run(), every(SYNC_S, store.sync))
    finally:
        await store.close()
        await client.close()
