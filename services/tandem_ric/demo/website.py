"""The page that runs the players: its files, and its WebSocket."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import ValidationError

from tandem_ric.core.radio.ladder import RUNG_KBPS
from tandem_ric.demo.comparison import Comparison, PageReport
from tandem_ric.demo.relay import LOOPBACK
from tandem_ric.demo.video import FRAME_SIZES
from tandem_ric.interfaces.security import is_loopback

_PACKAGE = Path(str(resources.files("tandem_ric")))
_HEADERS = {
    # The players may reach nothing but this machine.
    "content-security-policy": (
        f"default-src 'self'; connect-src 'self' http://{LOOPBACK}:*; media-src blob:; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-cache",
}
# Why the server closes a WebSocket, as page/main.js reads it; from RFC 6455's private range.
_REPLACED = 4000
# Chosen: a page that is this slow to read or to close is taken to have gone.
_TIMEOUT_S = 1.0


class Website:
    """Serves the page. Only the newest open one plays, since each would add its own traffic."""

    def __init__(
        self, comparison: Comparison, scripts: Mapping[str, Path], about: Mapping[str, Any]
    ) -> None:
        """`scripts` has the players' by package name, and `about` what the page says of the run."""
        self._comparison = comparison
        self._about = {**about, "rung_kbps": RUNG_KBPS, "heights": [h for _, h in FRAME_SIZES]}
        own = (_PACKAGE / "demo" / "page").iterdir()
        shared = (_PACKAGE / "rapp" / "page" / name for name in ("style.css", "dom.js", "icon.svg"))
        self._files = {path.name: path for path in (*own, *shared)}
        self._files |= {f"{name}.js": path for name, path in scripts.items()}
        self._socket: web.WebSocketResponse | None = None
        self.app = web.Application()
        self.app.router.add_get("/live", self._live)
        self.app.router.add_get("/{name:.*}", self._file)
        self.app.on_shutdown.append(self._close)

    @property
    def has_page(self) -> bool:
        return self._socket is not None

    async def send_tick(self) -> None:
        if self._socket is not None:
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(_TIMEOUT_S):
                    await self._socket.send_json(self._comparison.message(time.monotonic()))

    async def _file(self, request: web.Request) -> web.FileResponse:
        if not (path := self._files.get(request.match_info["name"] or "index.html")):
            raise web.HTTPNotFound
        return web.FileResponse(path, headers=_HEADERS)

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        # Browsers let any site open a WebSocket to any host (RFC 6455, 10.2).
        is_own = request.headers.get("origin") == f"http://{request.host}"
        if not (is_own and is_loopback(request.url.host or "")):
            raise web.HTTPForbidden(text="only the demo's own page may connect")
        socket = web.WebSocketResponse(timeout=_TIMEOUT_S, compress=False)
        await socket.prepare(request)
        await socket.send_json({"about": self._about})
        earlier, self._socket = self._socket, socket
        self._comparison.end_sessions()
        try:
            if earlier is not None:
                await earlier.close(code=_REPLACED)
            async for message in socket:
                if message.type is WSMsgType.TEXT and socket is self._socket:
                    report = PageReport.model_validate_json(message.data)
                    self._comparison.take_report(report, time.monotonic())
        except ValidationError:
            await socket.close(code=WSCloseCode.INVALID_TEXT)
        finally:
            if socket is self._socket:
                self._socket = None
                self._comparison.end_sessions()
        return socket

    async def _close(self, _: web.Application) -> None:
        if self._socket is not None:
            await self._socket.close(code=WSCloseCode.GOING_AWAY)
