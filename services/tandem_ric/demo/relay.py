"""A UE's TCP relay, which holds what a server sends until the cell has carried it."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from typing import Self

from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.addresses import listen

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
# The UEs' addresses, whose host number is the UE id. Linux gives all of 127/8 to loopback.
UE_SUBNET = IPv4Network("127.1.0.0/16")
# The most that is held for a connection: Linux's largest send buffer, by default.
_MAX_HELD_BYTES = 4 * 2**20


def check_ue_addresses() -> None:
    """Raise `InputError` unless this machine lets the relays use the UEs' addresses."""
    try:
        listen(str(UE_SUBNET[1]), 0).close()
    except InputError:
        raise InputError(
            f"the demo gives its UEs the addresses {UE_SUBNET}, which only Linux has on loopback"
        ) from None


@dataclass(eq=False)
class _Connection:
    """A player's connection, and the server's bytes that it has yet to get."""

    player: asyncio.StreamWriter
    held: bytearray = field(default_factory=bytearray)
    has_released: asyncio.Event = field(default_factory=asyncio.Event)

    async def hold(self, server: asyncio.StreamReader) -> None:
        """Read from the server until it has closed and all that it sent is released."""
        with suppress(ConnectionError):
            while data := await server.read(_MAX_HELD_BYTES - len(self.held)):
                self.held += data
                await self._until_fewer_than(_MAX_HELD_BYTES)
        await self._until_fewer_than(1)

    async def _until_fewer_than(self, num_bytes: int) -> None:
        while len(self.held) >= num_bytes:
            self.has_released.clear()
            await self.has_released.wait()

    def release(self, num_bytes: int) -> None:
        if not self.player.is_closing():
            self.player.write(self.held[:num_bytes])
        del self.held[:num_bytes]
        self.has_released.set()


async def _forward(player: asyncio.StreamReader, server: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while data := await player.read(_MAX_HELD_BYTES):
            server.write(data)
            await server.drain()


class UeRelay:
    """A loopback port that leads to a server's, from the UE's own address.

    Requests pass at once. Responses wait for `release`.

    Attributes:
        port: Where the player connects, once the relay is entered.
    """

    def __init__(self, ue_id: int, server_port: int) -> None:
        self._address, self._server_port = str(UE_SUBNET[ue_id]), server_port
        self._connections: list[_Connection] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._listener = await asyncio.start_server(self._accept, LOOPBACK, 0)
        self.port: int = self._listener.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @property
    def held_bytes(self) -> int:
        return sum(len(connection.held) for connection in self._connections)

    def release(self, num_bytes: int) -> None:
        """Pass this many held bytes to the player, shared equally among its connections."""
        waiting = sorted((c for c in self._connections if c.held), key=lambda c: len(c.held))
        for index, connection in enumerate(waiting):
            share = min(num_bytes // (len(waiting) - index), len(connection.held))
            connection.release(share)
            num_bytes -= share

    def _accept(self, requests: asyncio.StreamReader, player: asyncio.StreamWriter) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(requests, player)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: player.close())

    async def _serve(self, requests: asyncio.StreamReader, player: asyncio.StreamWriter) -> None:
        try:
            responses, server = await asyncio.open_connection(
                LOOPBACK, self._server_port, local_addr=(self._address, 0), limit=_MAX_HELD_BYTES
            )
        except OSError as error:
            log.warning("the UE at %s cannot reach its server: %s", self._address, error)
            return
        self._connections.append(connection := _Connection(player))
        directions = _forward(requests, server), connection.hold(responses)
        tasks = [asyncio.create_task(direction) for direction in directions]
        try:
            # A player abandons a request by closing, and what was held for it is then not sent.
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._connections.remove(connection)
            for task in tasks:
                task.cancel()
            server.close()
