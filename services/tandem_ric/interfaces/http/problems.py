"""Errors as RFC 9457 problem details, which A1 requires and every Tandem API uses."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl import SdlError
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.validation import MAX_ERRORS_SHOWN

MEDIA_TYPE = "application/problem+json"


class ProblemDetails(BaseModel):
    """An error (RFC 9457): the HTTP status, its reason phrase as `title`, and the cause."""

    title: str
    status: int
    detail: str


# For OpenAPI: how any route may fail.
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}},
    }
    for status, description in (("4XX", "Refused"), ("503", "Unavailable"))
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def _allowed_methods(app: FastAPI, path: str) -> str:
    """Starlette names only the first matching route's methods, so ask the OpenAPI document."""
    parts = path.split("/")
    for template, operations in app.openapi()["paths"].items():
        segments = template.split("/")
        if len(segments) == len(parts) and all(
            s == part or s.startswith("{") for s, part in zip(segments, parts, strict=True)
        ):
            return ", ".join(operations).upper()
    return "GET"


def add_error_handlers(app: FastAPI) -> None:
    """Make `app` answer with problem details when a route raises one of these errors."""

    @app.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            allowed = _allowed_methods(app, request.scope["path"])
            return problem(error.status_code, f"this path takes {allowed}", {"Allow": allowed})
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = error.errors()[:MAX_ERRORS_SHOWN]
        causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in errors)
        return problem(400, "; ".join(causes).encode(errors="replace").decode())

    @app.exception_handler(InputError)
    async def input_error(_: Request, error: InputError) -> JSONResponse:
        return problem(400, str(error))

    @app.exception_handler(UnreadableError)
    async def unreadable(_: Request, error: UnreadableError) -> JSONResponse:
        return problem(409, str(error))

    @app.exception_handler(SdlError)
    async def sdl_error(_: Request, error: SdlError) -> JSONResponse:
        return problem(503, f"the SDL did not confirm this: {error}", {"Retry-After": "1"})
