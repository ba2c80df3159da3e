"""HTTP/1.1 connections to the origin, which are kept open and used again."""

import asyncio
import ssl
import time
from typing import Protocol, cast

import httptools
from multidict import CIMultiDict

from tandem_ric.gateway.messages import Fields, Origin

# Chosen: connecting takes several turns of the event loop, which in overload last seconds each.
_CONNECT_S = 30.0
# Chosen: less than most servers keep an idle connection. If one closes first, `fetch` tries again.
_KEEP_IDLE_S = 30.0
# Design limit on a response's head: far more than servers send by default.
_MAX_HEAD_BYTES = 2**16


class Receiver(Protocol):
    """What takes a response. It gets `on_end` or `on_failure` once, unless it cancels."""

    def on_head(self, status: int, reason: str, fields: Fields) -> None: ...
    def on_body(self, part: bytes) -> None: ...
    def on_read(self) -> None:
        """All that has arrived so far has been given."""

    def on_end(self) -> None: ...
    def on_failure(self, error: Exception) -> None: ...


class Fetch:
    """One request to the origin, on its way."""

    def __init__(self, head: bytes, receiver: Receiver) -> None:
        self.head, self.receiver = head, receiver
        self.connection: _Connection | None = None
        self.connecting: asyncio.Task[None] | None = None

    def pause(self) -> None:
        if self.connection:
            self.connection.transport.pause_reading()

    def resume(self) -> None:
        if self.connection:
            self.connection.transport.resume_reading()

    def cancel(self) -> None:
        if self.connecting:
            self.connecting.cancel()
        if self.connection:
            self.connection.abort()


class _Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, pool: OriginPool) -> None:
        self._pool = pool
        self._fetch: Fetch | None = None
        self._parser: httptools.HttpResponseParser | None = None
        self._reason, self._fields, self._head_bytes = b"", CIMultiDict[str](), 0
        self._has_head = self._is_whole = self._ends_with_close = False
        self._is_reusable = False  # true once a response has ended and left it so

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def send(self, fetch: Fetch) -> None:
        self._fetch, fetch.connection = fetch, self
        # A new parser, since after HEAD the last one still waits for a body.
        self._parser, self._head_bytes = httptools.HttpResponseParser(self), 0
        self._has_head = self._is_whole = False
        self.transport.write(fetch.head)

    def abort(self) -> None:
        self._detach()
        self.transport.abort()

    def _detach(self) -> Fetch | None:
        fetch, self._fetch, self._parser = self._fetch, None, None
        if fetch:
            fetch.connection = None
        return fetch

    def data_received(self, data: bytes) -> None:
        fetch, parser = self._fetch, self._parser
        if not (fetch and parser):
            self.abort()
            return
        try:
            parser.feed_data(data)
            if not self._has_head:
                self._head_bytes += len(data)
                if self._head_bytes > _MAX_HEAD_BYTES:
                    raise httptools.HttpParserError("the head is too long")
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._is_reusable = False
            if not self._is_whole:
                self.abort()
                fetch.receiver.on_failure(error)
                return
        if not self._is_whole:
            fetch.receiver.on_read()
            return
        self._detach()
        if self._is_reusable:
            self._pool.idle[self] = time.monotonic()
        else:
            self.abort()
        fetch.receiver.on_end()

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.idle.pop(self, None)
        if not (fetch := self._detach()):
            return
        if self._has_head and self._ends_with_close and not exc:
            fetch.receiver.on_end()
        elif self._is_reusable and not (self._has_head or self._head_bytes):
            self._pool.connect(fetch)  # the origin closed it while the request was on its way
        else:
            fetch.receiver.on_failure(exc or ConnectionError("it closed the connection"))

    def on_message_begin(self) -> None:
        self._expect_more()
        self._reason, self._fields = b"", CIMultiDict()

    def on_status(self, part: bytes) -> None:
        self._reason += part

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self._has_head:  # trailer fields are dropped
            self._fields.add(name.decode("latin-1"), value.decode("latin-1"))

    def on_headers_complete(self) -> None:
        fetch, parser, fields = self._fetch, self._parser, self._fields
        assert fetch, "a response has a request"
        assert parser, "it is calling"
        if (status := parser.get_status_code()) < 200:  # such as Early Hints
            return
        self._has_head, self._is_reusable = True, parser.should_keep_alive()
        self._is_whole = fetch.head.startswith(b"HEAD ")
        self._ends_with_close = not ("Content-Length" in fields or "Transfer-Encoding" in fields)
        fetch.receiver.on_head(status, self._reason.decode("latin-1"), fields)

    def on_body(self, part: bytes) -> None:
        self._expect_more()
        if self._fetch and part:
            self._fetch.receiver.on_body(part)

    def on_message_complete(self) -> None:
        self._is_whole = self._has_head

    def _expect_more(self) -> None:
        """Stop the parser at bytes after the response, which must not reach another client."""
        if self._is_whole:
            raise httptools.HttpParserError("more came after the response")


class OriginPool:
    """Opens as many connections as there are requests at once, and only to the origin.

    Attributes:
        idle: When each unused connection became so, with the newest last.
    """

    def __init__(self, origin: Origin) -> None:
        self._url = origin.url
        self._tls = ssl.create_default_context() if origin.url.scheme == "https" else None
        self.idle: dict[_Connection, float] = {}

    def fetch(self, head: bytes, receiver: Receiver) -> Fetch:
        """Send a request that has no body and is safe to repeat."""
        fetch = Fetch(head, receiver)
        while self.idle:
            connection, _ = self.idle.popitem()
            if not connection.transport.is_closing():
                connection.send(fetch)
                return fetch
        self.connect(fetch)
        return fetch

    def connect(self, fetch: Fetch) -> None:
        fetch.connecting = asyncio.create_task(self._send_on_new_connection(fetch))

    async def _send_on_new_connection(self, fetch: Fetch) -> None:
        host, port = str(self._url.raw_host), int(self._url.port or 0)
        try:
            async with asyncio.timeout(_CONNECT_S):
                _, connection = await asyncio.get_running_loop().create_connection(
                    lambda: _Connection(self), host, port, ssl=self._tls
                )
            if connection.transport.is_closing():
                raise ConnectionError("it closed the connection")
        except OSError as error:
            fetch.connecting = None
            fetch.receiver.on_failure(error)
        else:
            fetch.connecting = None
            connection.send(fetch)

    def close_idle(self, now_s: float) -> None:
        for connection, since_s in list(self.idle.items()):
            if now_s - since_s >= _KEEP_IDLE_S:
                connection.abort()
