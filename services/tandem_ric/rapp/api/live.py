"""The live page: its files, and what it polls."""

from importlib import resources
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic_core import to_json

from tandem_ric.rapp.storage.learners import LearnerStore
from tandem_ric.rapp.storage.reports import ReportReader, cell_view, overview

_FOLDER = Path(str(resources.files("tandem_ric.rapp") / "page"))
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


def live_routes(reports: ReportReader, store: LearnerStore) -> APIRouter:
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
        found = await store.learner(node_id)
        if not found or cell not in found.node.cell_numbers:
            return None
        index = found.node.cell_numbers.index(cell)
        return found.views(range(index, index + 1))[0]

    return router
