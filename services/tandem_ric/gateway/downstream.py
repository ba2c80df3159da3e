"""A client's HTTP/1.1 connection: its requests, one at a time, and the framing of responses.

This and `upstream` are callbacks around llhttp, because a proxy made of aiohttp's server and client
takes over a millisecond of CPU time for each request.
"""

import asyncio
import math
import socket
import struct
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple, Protocol, cast

import httptools
from multidict import CIMultiDict

from tandem_ric.gateway import metrics
from tandem_ric.gateway.messages import Fields, encode_head
from tandem_ric.gateway.state.addresses import Address

# Design limits on a client's memory: half of what nginx allows a head by default, and more
# pipelined requests than any player sends.
MAX_HEAD_BYTES, _MAX_WAITING = 2**14, 32
# What a field costs beyond its text, as HTTP/2 counts it (RFC 9113, 6.5.2).
_FIELD_BYTES = 32
# RFC 9112, 6.3.
_STATUSES_WITHOUT_BODY = (204, 304)
_NO_LINGER = struct.pack("ii", 1, 0)


class Request(NamedTuple):
    """A request's head. Its text is decoded as Latin-1, which keeps every byte."""

    method: str
    target: str
    fields: Fields
    takes_chunks: bool = False
    keeps_alive: bool = False


class Responder(Protocol):
    """What is producing a response, and hears how the client takes it."""

    def on_client_full(self) -> None: ...
    def on_client_drained(self) -> None: ...
    def on_client_gone(self) -> None: ...
    def on_timeout(self) -> None: ...


class _RefusedError(Exception):
    """Stops the parser. The status is in `ClientConnection._refusal`."""


class ClientConnection(asyncio.Protocol):
    """Gives each request to `handle`, which calls `begin`, `add`, `flush` and `finish` in time.

    Attributes:
        progress_at_s: When it last made a request, or took part of a response. It is inf
            until the connection is made.
        is_full: Whether the kernel has yet to take some of what was flushed.
    """

    _transport: asyncio.Transport

    def __init__(
        self,
        address: Address,
        handle: Callable[[ClientConnection, Request], None],
        on_lost: Callable[[ClientConnection], None],
    ) -> None:
        self.address, self._handle, self._on_lost = address, handle, on_lost
        self.progress_at_s = math.inf
        self.responder: Responder | None = None
        self.is_full = False
        self._parser: httptools.HttpRequestParser | None = httptools.HttpRequestParser(self)
        self._target, self._fields = b"", CIMultiDict[str]()
        self._head_bytes = self._unparsed_bytes = 0
        self._waiting: deque[Request] = deque()
        self._refusal: HTTPStatus | None = None  # due once the waiting requests are answered
        self._request: Request | None = None
        self._unflushed: list[bytes] = []
        self._is_chunked = self._keeps_alive = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self.progress_at_s = cast(asyncio.Transport, transport), time.monotonic()
        self._transport.set_write_buffer_limits(high=1, low=0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_lost(self)
        self._parser = None  # it refers back to this object
        if responder := self.responder:
            self.responder = None
            responder.on_client_gone()

    def pause_writing(self) -> None:
        self.is_full = True
        if self.responder:
            self.responder.on_client_full()

    def resume_writing(self) -> None:
        self.is_full, self.progress_at_s = False, time.monotonic()
        if self.responder:
            self.responder.on_client_drained()
        self._serve_soon()

    def data_received(self, data: bytes) -> None:
        self._unparsed_bytes += len(data)
        while data and self._parser and not self._refusal:
            try:
                self._parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:  # an offer, which a server may ignore
                data = data[upgrade.args[0] :]
            except httptools.HttpParserError:
                self._refusal = self._refusal or HTTPStatus.BAD_REQUEST
        if self._unparsed_bytes > MAX_HEAD_BYTES:  # the parser holds a field until it ends
            self._refusal = self._refusal or HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
        if self._refusal:
            self._transport.pause_reading()
        self._serve_next()

    def on_url(self, part: bytes) -> None:
        self._count(len(part))
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._count(len(name) + len(value) + _FIELD_BYTES)
        self._fields.add(name.decode("latin-1"), value.decode("latin-1"))

    def on_headers_complete(self) -> None:
        parser, fields = self._parser, self._fields
        assert parser, "it is calling"
        if len(self._waiting) >= _MAX_WAITING:
            self._refuse(HTTPStatus.TOO_MANY_REQUESTS)
        method, is_current = parser.get_method().decode(), parser.get_http_version() == "1.1"
        has_body = "Transfer-Encoding" in fields or fields.get("Content-Length", "0") != "0"
        keeps_alive = is_current and parser.should_keep_alive() and not has_body
        target = self._target.decode("latin-1")
        self._waiting.append(Request(method, target, fields, is_current, keeps_alive))
        self._target, self._fields = b"", CIMultiDict()
        self._unparsed_bytes = 0
        if has_body:  # it is never read, so the connection ends with this request's response
            self._refuse(HTTPStatus.BAD_REQUEST)

    def _count(self, size: int) -> None:
        self._head_bytes += size
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def _refuse(self, status: HTTPStatus) -> None:
        self._refusal = status
        raise _RefusedError

    def _serve_soon(self) -> None:
        if self._waiting or self._refusal:
            asyncio.get_running_loop().call_soon(self._serve_next)

    def _serve_next(self) -> None:
        if self._request or self.is_full or self._transport.is_closing():
            return
        if self._waiting:
            self._request, self.progress_at_s = self._waiting.popleft(), time.monotonic()
            if not self._waiting:  # the limit is on all waiting requests together
                self._head_bytes = 0
            self._handle(self, self._request)
        elif self._refusal:
            self._request = Request("GET", "", CIMultiDict())
            self.answer(self._refusal, CIMultiDict(), self._refusal.phrase)

    def begin(self, status: int, reason: str, fields: Fields) -> None:
        """Start the response. Without Content-Length in `fields`, its body may be of any length."""
        request = self._request
        assert request, "a response has a request"
        has_body = request.method != "HEAD" and status not in _STATUSES_WITHOUT_BODY
        self._is_chunked = has_body and request.takes_chunks and "Content-Length" not in fields
        self._keeps_alive = request.keeps_alive
        if self._is_chunked:
            fields["Transfer-Encoding"] = "chunked"
        if not request.keeps_alive:
            fields["Connection"] = "close"
        self._unflushed.append(encode_head(f"HTTP/1.1 {status} {reason}", fields))
        metrics.count_response(status)

    def add(self, part: bytes) -> None:
        """Add to the body. An empty `part` marks its end."""
        if self._is_chunked:
            self._unflushed += b"%x\r\n" % len(part), part, b"\r\n"
        elif part:
            self._unflushed.append(part)

    def flush(self) -> None:
        parts, self._unflushed = self._unflushed, []
        if parts and not self._transport.is_closing():
            self.progress_at_s = time.monotonic()
            self._transport.writelines(parts)

    def finish(self) -> None:
        """Go on to the next request, once the whole response has been flushed."""
        self._request = self.responder = None
        if not self._keeps_alive:
            self._transport.close()
        self._serve_soon()

    def answer(self, status: HTTPStatus, fields: Fields, text: str = "") -> None:
        """Send a whole response of the gateway's own."""
        body = f"{text}\n".encode() if text else b""
        if body:
            fields["Content-Type"] = "text/plain; charset=utf-8"
            fields["Content-Length"], fields["Cache-Control"] = str(len(body)), "no-store"
        self.responder = None
        self.begin(status.value, status.phrase, fields)
        if self._request and self._request.method != "HEAD":
            self.add(body)
        self.flush()
        self.finish()

    def time_out(self) -> None:
        if self.responder:
            self.responder.on_timeout()
        else:
            self.abort()

    def abort(self) -> None:
        """Reset the connection. A plain close would look like the end of a body of no length."""
        if sock := self._transport.get_extra_info("socket"):
            with suppress(OSError):  # it is already closed
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        self._transport.abort()
