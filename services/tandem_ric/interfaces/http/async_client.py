"""Asynchronous HTTP calls, from within a service's event loop.

They use aiohttp, which takes a fraction of httpx's CPU time: each node needs two calls a round.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

import aiohttp
from fastapi import HTTPException, Request
from yarl import URL

from tandem_ric.errors import UnreachableError
from tandem_ric.interfaces.http.access import requester
from tandem_ric.interfaces.http.problems import MEDIA_TYPE
from tandem_ric.interfaces.security import Security

# To connect, and twice this for a whole call. Chosen: far above a call's time within a cluster.
_TIMEOUT_S = 2.0
# Design limit on concurrent calls, so that a burst of notifications does not overload a receiver.
CALLS_PER_HOST = 16


class HttpResponse(NamedTuple):
    """An HTTP response."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def problem(self) -> str:
        """Why the request was refused."""
        if self.headers.get("content-type") == MEDIA_TYPE and self.body:
            return str(json.loads(self.body).get("detail"))
        return f"HTTP {self.status}"


class AsyncClient:
    """An asynchronous HTTP client. It follows no redirects, keeps no cookies and adds no token."""

    def __init__(self, security: Security) -> None:
        connector = aiohttp.TCPConnector(
            ssl=security.client_context(),
            limit=0,  # a slow host must not use up the connections of the others
            limit_per_host=CALLS_PER_HOST,
            use_dns_cache=False,  # a restarted container has a new address
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_TIMEOUT_S, total=2 * _TIMEOUT_S),
            headers={"content-type": "application/json"},
        )

    async def send(
        self,
        method: str,
        url: str | URL,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        read: bool = True,
        timeout_s: float | None = None,
    ) -> HttpResponse:
        """Call a URL that is already percent-encoded.

        Args:
            read: Whether to read the answer's body.
            timeout_s: A limit in place of the usual few seconds. Either includes the wait for
                one of the host's `CALLS_PER_HOST` connections.
        """
        url = URL(url, encoded=True)
        limit = aiohttp.ClientTimeout(total=timeout_s) if timeout_s else self._session.timeout
        try:
            async with self._session.request(
                method, url, data=body, headers=headers, allow_redirects=False, timeout=limit
            ) as response:
                content = await response.read() if read else b""
                return HttpResponse(response.status, response.headers, content)
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text may repeat the URL, and a notification's holds a secret.
            raise UnreachableError(f"no answer from {url.host}: {type(error).__name__}") from error

    async def send_on_behalf(
        self, request: Request, method: str, url: str, body: bytes | None = None, **headers: str
    ) -> HttpResponse:
        """Call on a client's behalf: with its token, and naming it for the audit log."""
        headers["from"] = requester(request).encode("ascii", "replace").decode()
        if token := request.headers.get("authorization"):
            headers["authorization"] = token
        try:
            return await self.send(method, url, body, headers)
        except UnreachableError as error:
            raise HTTPException(503, str(error)) from error

    async def close(self) -> None:
        await self._session.close()
