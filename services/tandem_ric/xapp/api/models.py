"""REST for slice models."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict

from tandem_ric.interfaces.http.access import requester
from tandem_ric.interfaces.logs import audit
from tandem_ric.xapp.storage.model_index import SHIPPED, Release
from tandem_ric.xapp.storage.models import ModelStore

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Version(BaseModel):
    """A slice model's version. 0 is the shipped model."""

    model_config = ConfigDict(extra="forbid", strict=True)

    version: int


def model_routes(models: ModelStore) -> APIRouter:
    router = APIRouter(prefix="/v1/models", tags=["models"])

    @router.get("")
    async def list_models() -> dict[str, Any]:
        """`serving` differs from `active` only if the active model could not be read."""
        index = await models.read_index()
        shipped = {"version": SHIPPED, "metadata": models.shipped.metadata}
        releases = [shipped, *(release.model_dump() for release in index.releases)]
        return {"active": index.active, "serving": models.version, "models": releases}

    @router.post("", status_code=201, openapi_extra={"requestBody": {"content": _BINARY}})
    async def publish(request: Request) -> Release:
        release = await models.publish(await request.body(), requester(request))
        audit.info("%s published model %d", release.published_by, release.version)
        return release

    @router.put("/active")
    async def activate(request: Request, chosen: Version) -> Version:
        await models.activate(chosen.version)
        audit.info("%s activated model %d", requester(request), chosen.version)
        return chosen

    @router.post("/rollback")
    async def roll_back(request: Request) -> Version:
        version = await models.roll_back()
        audit.info("%s rolled back to model %d", requester(request), version)
        return Version(version=version)

    return router
