"""Relay a request to the origin and its response back, as a stream, and tell the UE's player."""

import logging
import math
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from multidict import CIMultiDict

from tandem_ric.gateway import messages, metrics
from tandem_ric.gateway.downstream import ClientConnection, Request
from tandem_ric.gateway.messages import Fields, Origin
from tandem_ric.gateway.state.addresses import AddressMap
from tandem_ric.gateway.state.player import Session
from tandem_ric.gateway.state.players import Players
from tandem_ric.gateway.upstream import OriginPool
from tandem_ric.interfaces.cmcd import Cmcd, CmcdError, read_cmcd
from tandem_ric.interfaces.manifests import is_manifest

log = logging.getLogger(__name__)

# Design limit: a longer manifest is relayed, but not read.
_MAX_MANIFEST_BYTES = 2**20
_KBIT_PER_BYTE = 8 / 1000


@dataclass
class Proxy:
    """Answers the media port's requests. Nothing in it waits for the RIC.

    Attributes:
        any_page: Whether every web page may read media for which the origin names no pages.
    """

    origin: Origin
    addresses: AddressMap
    players: Players
    any_page: bool

    def __post_init__(self) -> None:
        self.pool = OriginPool(self.origin)

    def handle(self, client: ClientConnection, request: Request) -> None:
        if request.method == "OPTIONS":
            client.answer(HTTPStatus.NO_CONTENT, messages.preflight_fields(request.fields))
        elif request.method not in ("GET", "HEAD"):
            self.refuse(client, HTTPStatus.METHOD_NOT_ALLOWED, f"it takes {messages.METHODS}")
        elif target := self.origin.locate(request.target):
            client.responder = _Transfer(self, client, request, target)
        else:
            self.refuse(client, HTTPStatus.BAD_REQUEST, "the target must be a path with no '..'")

    def refuse(self, client: ClientConnection, status: HTTPStatus, cause: str) -> None:
        fields = CIMultiDict(Allow=messages.METHODS)
        messages.add_cors(fields, self.any_page)
        client.answer(status, fields, cause)


class _Transfer:
    """One request that is being relayed: the client's `Responder`, and the origin's `Receiver`."""

    def __init__(
        self, proxy: Proxy, client: ClientConnection, request: Request, target: str
    ) -> None:
        self._proxy, self._client, self._target = proxy, client, target
        self._path, _, self._query = target.partition("?")
        fields = messages.request_fields(request.fields, str(client.address), self._path)
        fields["Host"] = proxy.origin.host
        head = messages.encode_head(f"{request.method} {target} HTTP/1.1", fields)
        self._fetch = proxy.pool.fetch(head, self)
        self._status = self._size = 0
        self._has_ended = self._is_gzipped = False
        self._manifest: bytearray | None = None
        self._segment: tuple[Session, Cmcd] | None = None
        # The origin is already at work while the rest is done.
        ue, now_s = proxy.addresses.find(client.address), time.monotonic()
        self._player = proxy.players.requesting(ue, now_s) if ue else None
        if not ue:
            metrics.UNMAPPED.inc()
        if self._player and request.method == "GET":
            cmcd = _cmcd(self._query, request.fields)
            if cmcd and (session := self._player.on_request(cmcd, now_s)):
                self._segment = session, cmcd
            proxy.players.find_ladder(self._player, self._path)

    def on_head(self, status: int, reason: str, fields: Fields) -> None:
        self._status, fields = status, messages.end_to_end(fields)
        if location := fields.get("Location"):
            fields["Location"] = self._proxy.origin.relocate(location, self._target)
        if player := self._player:
            if status == HTTPStatus.OK and is_manifest(self._path, fields.get("Content-Type", "")):
                self._manifest = bytearray()
                self._is_gzipped = fields.get("Content-Encoding") == "gzip"
            # Until a first manifest is read, a cap might be below its lowest rung.
            is_unread = self._manifest is not None and not player.ladder
            max_kbps = math.inf if is_unread else player.announce_cap(time.monotonic())
            messages.add_signal(fields, max_kbps)
        messages.add_cors(fields, self._proxy.any_page)
        self._client.begin(status, reason, fields)

    def on_body(self, part: bytes) -> None:
        self._size += len(part)
        self._client.add(part)
        if self._manifest is not None and self._size <= _MAX_MANIFEST_BYTES:
            self._manifest += part

    def on_read(self) -> None:
        self._client.flush()

    def on_end(self) -> None:
        self._client.add(b"")
        self._client.flush()
        self._has_ended = True
        self._read_manifest()
        if not self._client.is_full:
            self.on_client_drained()

    def on_failure(self, error: Exception) -> None:
        metrics.ORIGIN_FAILURES.inc()
        log.warning("the origin failed: %s", str(error) or "it took too long")
        self._account(is_delivered=False)
        if self._status:  # ending it in the usual way would pass off a part as the whole
            self._client.responder = None
            self._client.abort()
        else:
            is_late = isinstance(error, TimeoutError)
            status = HTTPStatus.GATEWAY_TIMEOUT if is_late else HTTPStatus.BAD_GATEWAY
            self._proxy.refuse(self._client, status, "the origin did not answer")

    def on_client_full(self) -> None:
        self._fetch.pause()

    def on_client_drained(self) -> None:
        if self._has_ended:
            self._account(is_delivered=self._status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT))
            self._client.finish()
        else:
            self._fetch.resume()

    def on_client_gone(self) -> None:
        self._fetch.cancel()
        self._account(is_delivered=False)

    def on_timeout(self) -> None:
        if self._client.is_full:
            self._client.abort()
        else:
            self._fetch.cancel()
            self.on_failure(TimeoutError())

    def _read_manifest(self) -> None:
        if self._player and self._manifest and len(self._manifest) == self._size:
            has_query = any(a and not a.startswith("CMCD=") for a in self._query.split("&"))
            with suppress(zlib.error):
                text = _gunzip(self._manifest) if self._is_gzipped else bytes(self._manifest)
                self._proxy.players.on_manifest(self._player, self._path, text, has_query)

    def _account(self, is_delivered: bool) -> None:
        del self._fetch.receiver  # it refers back to this object
        metrics.SENT_BYTES.inc(self._size)
        if self._player and self._segment:
            kbit = self._size * _KBIT_PER_BYTE if is_delivered else 0.0
            self._player.on_response(*self._segment, kbit, time.monotonic())


def _cmcd(query: str, fields: Fields) -> Cmcd | None:
    try:
        return read_cmcd(query, fields)
    except CmcdError:
        metrics.MALFORMED_CMCD.inc()
        return None


def _gunzip(body: bytearray) -> bytes:
    return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _MAX_MANIFEST_BYTES)
