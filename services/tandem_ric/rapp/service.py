"""Wires the rApp together and runs it."""

import secrets

from tandem_ric.core.control.warm_up import warm_up
from tandem_ric.core.slicing.rules import Even
from tandem_ric.interfaces.http.caller import Caller
from tandem_ric.interfaces.http.server import Endpoint, create_app, every, serve
from tandem_ric.interfaces.sdl import Sdl
from tandem_ric.rapp.api.a1 import A1Link
from tandem_ric.rapp.api.learners import learner_routes, notification_routes
from tandem_ric.rapp.api.live import file_routes, live_routes, sla_routes
from tandem_ric.rapp.api.metrics import expose_learners
from tandem_ric.rapp.state.learner import LearnerSpec
from tandem_ric.rapp.storage.learners import SYNC_S, School
from tandem_ric.rapp.storage.reports import Reports


async def run_rapp(
    endpoint: Endpoint,
    a1_url: str,
    sdl: Sdl,
    method: LearnerSpec,
    max_cells: int,
    state_name: str | None = None,
) -> None:
    warm_up(Even(), method.make)
    secret, caller = secrets.token_urlsafe(), Caller(endpoint.security)
    link = A1Link(
        caller, endpoint.security.headers, a1_url, f"{endpoint.url}/notifications/{secret}"
    )
    school = School(sdl, endpoint.name, method, link, max_cells, state_name)
    reports = Reports(sdl)
    app = create_app(
        "Tandem rApp",
        endpoint.security,
        why_unready=lambda: school.health.fault,
        metrics=lambda: expose_learners(school.pupils()),
    )
    for router in (
        notification_routes(school, secret),
        learner_routes(school),
        file_routes(),
        live_routes(reports, school),
        sla_routes(reports, caller, a1_url),
    ):
        app.include_router(router)
    try:
        await serve(app, endpoint, every(SYNC_S, school.sync))
    finally:
        await school.close()
        await caller.close()
