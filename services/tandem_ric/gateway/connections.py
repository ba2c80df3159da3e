"""The media port's connections: how many a client may have, and how long one may do nothing."""

import asyncio
import logging
import socket
import ssl
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from ipaddress import ip_address, ip_network
from typing import cast

from aiohttp import web

from tandem_ric.gateway import metrics
from tandem_ric.gateway.state.addresses import Address, AddressMap

# A connection is closed once it has neither made a request nor taken any of a response for this
# long. Chosen: longer than players wait for a segment.
IDLE_S = 60.0
# Bytes that the kernel may hold unsent. Left alone it takes megabytes, and a segment would seem to
# be delivered long before it is. Chosen: as small as costs no throughput on loopback.
_UNSENT_BYTES = 2**17
# Design limit on the fields of a request: twice what a browser sends with CMCD.
_MAX_FIELDS = 48
# 3GPP TS 23.501, 5.8.2.2: a UE with IPv6 has a whole prefix of this length.
_UE_PREFIX = 64

type Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class _OnlyOwnFaults(logging.Filter):
    """Drops aiohttp's traceback for a malformed request, which anyone could fill the log with."""

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info and record.exc_info[1]
        return not type(error).__module__.startswith("aiohttp.http_exceptions")


log = logging.getLogger(__name__)
log.addFilter(_OnlyOwnFaults())


class Connection(web.RequestHandler):
    """A client's HTTP connection.

    Attributes:
        progress_at_s: When it last made a request, or took part of a response.
        abort: Closes it at once.
    """

    address: Address
    progress_at_s: float
    abort: Callable[[], None]

    def __init__(self, server: MediaServer) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            logger=log,
            access_log=None,  # type: ignore[arg-type]
            max_headers=_MAX_FIELDS,
            lingering_time=0,
            auto_decompress=False,
        )
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.progress_at_s = time.monotonic()
        # aiohttp forgets a transport on closing it, which lasts until the client has read it all.
        self.abort = cast(asyncio.Transport, transport).abort
        if peer := transport.get_extra_info("peername"):
            self.address = ip_address(peer[0])
        if not (peer and self._server.admit(self)):
            self.abort()

    def connection_lost(self, exc: BaseException | None) -> None:
        self._server.release(self)
        super().connection_lost(exc)


class MediaServer(web.Server):
    """An HTTP server with limits on connections: from each client, and from all together."""

    def __init__(
        self, handler: Handler, addresses: AddressMap, per_client: int, total: int
    ) -> None:
        super().__init__(handler, handler_cancellation=True)
        self._addresses, self._per_client, self._total = addresses, per_client, total
        self._clients: dict[Connection, Hashable] = {}
        self._counts: Counter[Hashable] = Counter()
        metrics.CONNECTIONS.set_function(lambda: len(self._clients))

    def __call__(self) -> Connection:
        return Connection(self)

    def admit(self, connection: Connection) -> bool:
        address = connection.address
        client: Hashable = self._addresses.find(address) or (
            ip_network((address, _UE_PREFIX), strict=False) if address.version == 6 else address
        )
        if self._counts[client] >= self._per_client or len(self._clients) >= self._total:
            metrics.REFUSED_CONNECTIONS.inc()
            log.warning("refused a connection from %s, since too many are open", address)
            return False
        self._clients[connection] = client
        self._counts[client] += 1
        return True

    def release(self, connection: Connection) -> None:
        if client := self._clients.pop(connection, None):
            self._counts[client] -= 1
            if not self._counts[client]:
                del self._counts[client]

    def close_idle(self, now_s: float) -> None:
        for connection in list(self._clients):
            if now_s - connection.progress_at_s >= IDLE_S:
                connection.abort()

    async def serve(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        """Accept connections until cancelled."""
        if option := getattr(socket, "TCP_NOTSENT_LOWAT", None):  # accepted sockets inherit it
            listener.setsockopt(socket.IPPROTO_TCP, option, _UNSENT_BYTES)
        loop = asyncio.get_running_loop()
        server = await loop.create_server(self, sock=listener, backlog=socket.SOMAXCONN, ssl=tls)
        try:
            while True:
                await asyncio.sleep(IDLE_S / 10)
                self.close_idle(time.monotonic())
        finally:
            server.close()
            self.close_idle(float("inf"))
