"""Access control and body size limits, applied to every request before its route."""

from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tandem_ric.interfaces.http.problems import problem
from tandem_ric.interfaces.security import Access, Security

# Design limit: it holds a policy that lists `MAX_CELLS` cells, as compact JSON.
MAX_BODY_BYTES = 2**20
# Design limits by path prefix. Signals and their reports carry a confidence region for each cell of
# a node, and the shipped model takes about 25 kB.
_LARGER_BODIES = {
    "/A1-P/v2/policytypes/TANDEM_ControlSignal_": 256 * 2**20,
    "/notifications/": 256 * 2**20,
    "/v1/models": 4 * 2**20,
}
# These need no token: probes, the live page's files, and notifications, whose URL holds a secret.
_OPEN_PATHS = ("/healthz", "/readyz", "/static/", "/notifications/")


def requester(request: Request) -> str:
    """Return who sent a request: its address and its From header, which is not authenticated."""
    address = request.client.host if request.client else "unknown"
    claimed = request.headers.get("from", "")[:100]
    return f"{claimed} at {address}" if claimed else address


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class AccessMiddleware:
    """ASGI middleware for host names, origins, tokens and body sizes."""

    def __init__(self, app: ASGIApp, security: Security) -> None:
        self._app, self._security = app, security

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        larger = (size for start, size in _LARGER_BODIES.items() if scope["path"].startswith(start))
        limit = next(larger, MAX_BODY_BYTES)
        if refusal := self._refusal(scope["method"], scope["path"], headers):
            await refusal(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if max(received, int(headers.get("content-length", 0))) <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body is over the limit of {limit} bytes")

        await self._app(scope, receive_within_limit, send)

    def _refusal(self, method: str, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if not self._security.allows_host(_hostname(host)):
            return problem(403, "this host name is not in TANDEM_ALLOWED_HOSTS")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return problem(403, "pages on other origins may not call this service")
        if path == "/" or path.startswith(_OPEN_PATHS):
            return None
        access = self._security.access(headers.get("authorization", ""))
        if access is Access.NONE:
            return problem(401, "this needs a valid bearer token", {"WWW-Authenticate": "Bearer"})
        if access is Access.READ and method not in ("GET", "HEAD"):
            return problem(403, "this token may only read")
        return None
