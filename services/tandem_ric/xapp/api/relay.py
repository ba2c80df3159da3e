"""Passing a request on to the replica that serves its node."""

from fastapi import Request, Response

from tandem_ric.interfaces.http.async_client import AsyncClient

_VIA = "1.1 tandem"
_RETURNED_HEADERS = ("content-type", "location")


class Relay:
    """Forwards requests, marked with a Via header so that none is forwarded twice."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def target(self, request: Request, url: str | None) -> str | None:
        """Return `url`, unless the request was relayed here: rosters may briefly disagree."""
        return None if request.headers.get("via") == _VIA else url

    async def forward(self, request: Request, base_url: str) -> Response:
        target = (request.scope["raw_path"] + b"?" + request.scope["query_string"]).decode(
            "latin-1"
        )
        answer = await self._client.send_on_behalf(
            request, request.method, base_url + target, await request.body(), via=_VIA
        )
        kept = {name: answer.headers[name] for name in _RETURNED_HEADERS if name in answer.headers}
        return Response(answer.body, answer.status, kept)
