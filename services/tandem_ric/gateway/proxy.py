"""Relay a request to the origin and its response back, as a stream, and tell the UE's player."""

import logging
import math
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from tandem_ric.gateway import messages, metrics
from tandem_ric.gateway.connections import Connection
from tandem_ric.gateway.state.addresses import AddressMap
from tandem_ric.gateway.state.player import Player
from tandem_ric.gateway.state.players import Players
from tandem_ric.interfaces.cmcd import Cmcd, CmcdError, read_cmcd
from tandem_ric.interfaces.manifests import is_manifest

log = logging.getLogger(__name__)

# To connect to the origin, and between its bytes. Chosen: a live origin may hold a request until
# the segment exists, and both together are within the time that a connection may be idle.
_CONNECT_S, _READ_S = 5.0, 45.0
# Reading from the origin pauses once twice this is waiting for a client. Chosen: with a thousand
# slow clients, that is a few hundred megabytes at most.
_BUFFER_BYTES = 2**16
# Design limit: a longer manifest is relayed, but not read.
_MAX_MANIFEST_BYTES = 2**20
_KBIT_PER_BYTE = 8 / 1000


@dataclass(slots=True)
class _Transfer:
    """One request on its way. `kbit` stays 0 unless the whole of a successful body is sent."""

    request: web.BaseRequest
    connection: Connection
    url: URL
    player: Player | None
    kbit: float = 0.0


class Proxy:
    """The handler of the media port. Nothing in it waits for the RIC."""

    def __init__(
        self, origin: messages.Origin, addresses: AddressMap, players: Players, any_page: bool
    ) -> None:
        """`any_page` lets every web page read media for which the origin names no pages."""
        self._origin, self._addresses, self._players = origin, addresses, players
        self._any_page = any_page
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # clients' connections are what is limited
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_S, sock_read=_READ_S),
            skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent"),
            auto_decompress=False,
            read_bufsize=_BUFFER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = cast(Connection, request.protocol)
        connection.progress_at_s = now_s = time.monotonic()
        if request.method == "OPTIONS":
            return _counted(
                web.Response(status=204, headers=messages.preflight_fields(request.headers))
            )
        if request.method not in ("GET", "HEAD"):
            return self._refusal(405, f"this port takes {messages.METHODS}")
        if not (url := self._origin.locate(request.raw_path)):
            return self._refusal(400, "the target must be a path in ASCII, with no '..' in it")
        if not (ue := self._addresses.find(connection.address)):
            metrics.UNMAPPED.inc()
        player = self._players.requesting(ue, now_s) if ue else None
        transfer = _Transfer(request, connection, url, player)
        cmcd = _cmcd(request, url) if player and request.method == "GET" else None
        if not (player and cmcd and (session := player.on_request(cmcd, now_s))):
            return await self._relay(transfer)
        self._players.on_segment(player, url.raw_path)
        try:
            return await self._relay(transfer)
        finally:
            player.seen_at_s = now_s = time.monotonic()
            player.on_response(session, cmcd, transfer.kbit, now_s)

    async def _relay(self, transfer: _Transfer) -> web.StreamResponse:
        request, url = transfer.request, transfer.url
        client = str(transfer.connection.address)
        fields = messages.request_fields(request.headers, client, is_manifest(url.raw_path))
        try:
            upstream = await self._session.request(
                request.method, url, headers=fields, allow_redirects=False
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            _note_failure(error)
            return self._refusal(
                504 if isinstance(error, TimeoutError) else 502, "no origin answers"
            )
        async with upstream:
            fields = self._response_fields(transfer, upstream)
            response = _counted(web.StreamResponse(status=upstream.status, headers=fields))
            try:
                await response.prepare(request)
                await self._stream(transfer, upstream, response)
            except (aiohttp.ClientError, OSError) as error:
                if upstream.content.exception():
                    _note_failure(error)
                # Ending the response in the usual way would pass off a part as the whole.
                transfer.connection.force_close()
            return response

    def _response_fields(
        self, transfer: _Transfer, upstream: aiohttp.ClientResponse
    ) -> CIMultiDict[str]:
        fields = messages.end_to_end(upstream.headers)
        if location := fields.get("Location"):
            fields["Location"] = self._origin.relocate(location, transfer.url)
        if player := transfer.player:
            # Before a manifest is read, a cap might be below its lowest rung.
            is_unread = player.ladder is None and _is_manifest(transfer, upstream)
            messages.add_signal(
                fields, math.inf if is_unread else player.announce_cap(time.monotonic())
            )
        messages.add_cors(fields, self._any_page)
        return fields

    async def _stream(
        self, transfer: _Transfer, upstream: aiohttp.ClientResponse, response: web.StreamResponse
    ) -> None:
        reads_manifest = upstream.status == 200 and _is_manifest(transfer, upstream)
        manifest, size = bytearray(), 0
        try:
            async for chunk in upstream.content.iter_any():
                size += len(chunk)
                if reads_manifest and size <= _MAX_MANIFEST_BYTES:
                    manifest += chunk
                await response.write(chunk)
                transfer.connection.progress_at_s = time.monotonic()
        finally:
            metrics.SENT_BYTES.inc(size)
        if upstream.status in (200, 206):
            transfer.kbit = size * _KBIT_PER_BYTE
        if transfer.player and manifest and len(manifest) == size:
            with suppress(zlib.error):
                text = _decoded(bytes(manifest), upstream.headers.get("Content-Encoding", ""))
                self._players.on_manifest(transfer.player, transfer.url.raw_path, text)

    def _refusal(self, status: int, cause: str) -> web.Response:
        response = web.Response(status=status, text=f"{cause}\n")
        response.headers.update({"Allow": messages.METHODS, "Cache-Control": "no-store"})
        messages.add_cors(response.headers, self._any_page)
        return _counted(response)


def _counted[Response: web.StreamResponse](response: Response) -> Response:
    metrics.RESPONSES.labels(f"{response.status // 100}xx").inc()
    return response


def _cmcd(request: web.BaseRequest, url: URL) -> Cmcd | None:
    try:
        return read_cmcd(url.raw_query_string, request.headers)
    except CmcdError:
        metrics.MALFORMED_CMCD.inc()
        return None


def _is_manifest(transfer: _Transfer, upstream: aiohttp.ClientResponse) -> bool:
    return is_manifest(transfer.url.raw_path, upstream.headers.get("Content-Type", ""))


def _decoded(body: bytes, coding: str) -> bytes:
    if coding != "gzip":
        return body
    return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _MAX_MANIFEST_BYTES)


def _note_failure(error: Exception) -> None:
    metrics.ORIGIN_FAILURES.inc()
    # The error's own text may repeat the URL, whose query may hold a viewer's token.
    log.warning("the origin failed to answer: %s", type(error).__name__)
