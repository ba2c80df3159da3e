"""The live page: its files, what it polls, and the A1 calls that it makes through the rApp."""

import asyncio
from importlib import resources
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from pydantic_core import from_json, to_json

from tandem_ric.interfaces.a1.types import ROOT, SLA_TARGET, SLA_TARGET_V4, TAIL_SLA, policy_path
from tandem_ric.interfaces.http.caller import Caller
from tandem_ric.rapp.reports import Reports, cell_view, overview, policies_of
from tandem_ric.rapp.school import School
from tandem_ric.validation import check_choice

_FOLDER = Path(str(resources.files(__package__) / "page"))
_HEADERS = {
    # Trusted types make the browser refuse any string as markup, so names can only be text.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
_SLA_TYPES = (TAIL_SLA, SLA_TARGET, SLA_TARGET_V4)
_MOST_POLICIES = 20


def file_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {p.relative_to(_FOLDER).as_posix(): p for p in _FOLDER.rglob("*") if p.is_file()}

    @router.get("/static/{name:path}")
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404, "no such file")
        return FileResponse(files[name], headers=_HEADERS)

    @router.get("/")
    async def index() -> Response:
        return await static("index.html")

    return router


def live_routes(reports: Reports, school: School) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["live page"])

    @router.get("/live")
    async def live(node: str = "", cell: int | None = None) -> Response:
        """One cell's last round and learner, and its node's cells at a glance.

        The first node or cell stands in for one that is not there. With no node, `cell` is null.
        """
        nodes = await reports.read()
        view: dict[str, Any] = {"nodes": list(nodes), "cell": None}
        if report := nodes.get(node) or next(iter(nodes.values()), None):
            number = cell if cell is not None and cell in report["cells"] else report["cells"][0]
            view |= {
                "cell": cell_view(report, number),
                "overview": overview(report),
                "learner": await learner(report["node_id"], number),
            }
        return Response(to_json(view, inf_nan_mode="null"), media_type="application/json")

    async def learner(node_id: str, cell: int) -> dict[str, Any] | None:
        pupil = await school.pupil(node_id)
        if not pupil or cell not in pupil.node.cell_numbers:
            return None
        index = pupil.node.cell_numbers.index(cell)
        return pupil.views(range(index, index + 1))[0]

    return router


def sla_routes(reports: Reports, caller: Caller, a1_url: str) -> APIRouter:
    router = APIRouter(prefix="/v1/slas", tags=["live page"])

    async def call(request: Request, method: str, path: str, body: bytes | None = None) -> Any:
        answer = await caller.send_for(request, method, a1_url + path, body)
        if not answer.is_success:
            raise HTTPException(answer.status, answer.problem)
        return from_json(answer.body) if answer.body else None

    async def describe(request: Request, type_id: str, policy_id: str) -> dict[str, Any]:
        status = await call(request, "GET", policy_path(type_id, policy_id, root="/v1"))
        return {"type": type_id, "id": policy_id, **status}

    async def describe_unless_gone(request: Request, *policy: str) -> dict[str, Any] | None:
        try:
            return await describe(request, *policy)
        except HTTPException as error:
            if error.status_code != 404:
                raise
            return None

    @router.get("")
    async def list_slas(request: Request, node: str, cell: int) -> dict[str, Any]:
        """The SLA policies in force in a cell, then those in force nowhere; `more` is the rest."""
        stored = {
            (type_id, policy_id)
            for type_id in _SLA_TYPES
            for policy_id in await call(request, "GET", f"{ROOT}/policytypes/{type_id}/policies")
        }
        slas = {node_id: report["slas"] for node_id, report in (await reports.read()).items()}
        here = policies_of(sla for sla in slas.get(node, ()) if sla["cell"] == cell)
        unused = stored.difference(*map(policies_of, slas.values()))
        chosen = sorted(stored & here) + sorted(unused)[:_MOST_POLICIES]
        described = await asyncio.gather(*(describe_unless_gone(request, *p) for p in chosen))
        return {"policies": list(filter(None, described)), "more": len(stored) - len(chosen)}

    @router.put("/{type_id}/{policy_id}")
    async def put_sla(request: Request, type_id: str, policy_id: str) -> dict[str, Any]:
        """Pass an A1 policy on to the xApp, and return its status in words."""
        check_choice("SLA type", type_id, _SLA_TYPES)
        await call(request, "PUT", policy_path(type_id, policy_id), await request.body())
        return await describe(request, type_id, policy_id)

    @router.delete("/{type_id}/{policy_id}", status_code=204)
    async def delete_sla(request: Request, type_id: str, policy_id: str) -> None:
        check_choice("SLA type", type_id, _SLA_TYPES)
        await call(request, "DELETE", policy_path(type_id, policy_id))

    return router
