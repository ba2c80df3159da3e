"""The media port: how many connections a client may have, and how long one may do nothing."""

import asyncio
import logging
import math
import socket
import ssl
import time
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from ipaddress import ip_address, ip_network

from tandem_ric.gateway import metrics
from tandem_ric.gateway.downstream import ClientConnection
from tandem_ric.gateway.proxy import Proxy
from tandem_ric.gateway.state.addresses import Address

log = logging.getLogger(__name__)

# A connection times out once it has neither made a request nor taken any of a response for this
# long. Chosen: longer than players wait for a segment.
IDLE_S = 60.0
# Chosen: many round trips of a congested cell.
_HANDSHAKE_S = 10.0
# Chosen: a busy event loop comes round seldom, and this many fit in the spare open files.
_ACCEPTED_AT_ONCE = 32
# After a failure to accept. Chosen: time for other connections to end.
_RETRY_S = 0.1
# Bytes that the kernel may hold unsent. Left alone it takes megabytes, and a segment would seem to
# be delivered long before it is. Chosen: about a second of a low rung.
_UNSENT_BYTES = 2**17
# 3GPP TS 23.501, 5.8.2.2: a UE with IPv6 has a whole prefix of this length.
_UE_PREFIX = 64


class MediaPort:
    """Accepts connections for a proxy, up to a limit for each client and one for all together."""

    def __init__(self, proxy: Proxy, per_client: int, total: int) -> None:
        self._proxy, self._per_client, self._total = proxy, per_client, total
        self._clients: dict[ClientConnection, Hashable] = {}
        self._counts: Counter[Hashable] = Counter()
        metrics.CONNECTIONS.set_function(lambda: len(self._clients))

    async def serve(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        """Accept connections until cancelled."""
        listener.setblocking(False)
        # Accepted sockets inherit these options.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if option := getattr(socket, "TCP_NOTSENT_LOWAT", None):
            listener.setsockopt(socket.IPPROTO_TCP, option, _UNSENT_BYTES)
        listener.listen(socket.SOMAXCONN)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._accept(listener, tls, tasks))
                while True:
                    await asyncio.sleep(IDLE_S / 10)
                    self.time_out(time.monotonic())
        finally:
            listener.close()
            for connection in [c for c in self._clients if c.progress_at_s < math.inf]:
                connection.abort()
            self._proxy.pool.close_idle(math.inf)

    def time_out(self, now_s: float) -> None:
        self._proxy.pool.close_idle(now_s)
        for connection in list(self._clients):
            if now_s - connection.progress_at_s >= IDLE_S:
                connection.time_out()

    async def _accept(
        self, listener: socket.socket, tls: ssl.SSLContext | None, tasks: asyncio.TaskGroup
    ) -> None:
        """asyncio's own server would not count a connection until its TLS handshake is over."""
        while True:
            try:
                waiting = [await asyncio.get_running_loop().sock_accept(listener)]
            except OSError as error:
                log.warning("cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(_RETRY_S)
                continue
            with suppress(OSError):
                while len(waiting) < _ACCEPTED_AT_ONCE:
                    waiting.append(listener.accept())
            for accepted, peer in waiting:
                if connection := self._admit(ip_address(peer[0])):
                    tasks.create_task(self._connect(connection, accepted, tls))
                else:
                    accepted.close()

    async def _connect(
        self, connection: ClientConnection, accepted: socket.socket, tls: ssl.SSLContext | None
    ) -> None:
        limit_s = _HANDSHAKE_S if tls else None
        try:
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: connection, accepted, ssl=tls, ssl_handshake_timeout=limit_s
            )
        except OSError:
            self._release(connection)

    def _admit(self, address: Address) -> ClientConnection | None:
        client: Hashable = self._proxy.addresses.find(address) or (
            ip_network((address, _UE_PREFIX), strict=False) if address.version == 6 else address
        )
        if self._counts[client] >= self._per_client or len(self._clients) >= self._total:
            metrics.REFUSED_CONNECTIONS.inc()
            log.warning("refused a connection from %s, since too many are open", address)
            return None
        connection = ClientConnection(address, self._proxy.handle, self._release)
        self._clients[connection] = client
        self._counts[client] += 1
        return connection

    def _release(self, connection: ClientConnection) -> None:
        if client := self._clients.pop(connection, None):
            self._counts[client] -= 1
            if not self._counts[client]:
                del self._counts[client]
