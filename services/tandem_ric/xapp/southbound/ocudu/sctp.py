"""SCTP in its one-to-one style (RFC 6458), through the kernel's own sockets."""

import asyncio
import errno
import socket
import struct
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from tandem_ric.errors import InputError

# Linux's numbers for two options of RFC 6458, which Python does not name.
_SCTP_NODELAY = 3
_SCTP_DEFAULT_SNDINFO = 34
# A `struct sctp_sndinfo`: stream 0, no flags, and IANA's payload protocol id for E2 with a DU.
_SNDINFO = struct.pack("=HHIIi", 0, 0, socket.htonl(72), 0, 0)
_NO_SCTP = (errno.EPROTONOSUPPORT, errno.ESOCKTNOSUPPORT, errno.EPROTOTYPE)


def listen_sctp(address: str, port: int) -> socket.socket:
    """Return a listening socket, or raise `InputError`. Accepted sockets inherit its options."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = None
    try:
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_SCTP)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_SCTP, _SCTP_NODELAY, 1)
        listener.setsockopt(socket.IPPROTO_SCTP, _SCTP_DEFAULT_SNDINFO, _SNDINFO)
        listener.bind((address, port))
        listener.listen()
    except OSError as error:
        if listener is not None:
            listener.close()
        cause = error.strerror or str(error)
        if error.errno in _NO_SCTP:
            cause = "this kernel has no SCTP. Load it with `modprobe sctp`, or use ws://"
        raise InputError(f"cannot listen for E2 on {address}, SCTP port {port}: {cause}") from None
    return listener


class Message(NamedTuple):
    """A peer's message, and when it was read, by `perf_counter`."""

    data: bytes
    arrived_at_s: float


class Association:
    """Whole messages over a connected socket. Raises `ConnectionError` once that has ended.

    Of a message longer than `max_bytes`, one byte more than that is kept, and the rest is dropped.
    """

    def __init__(self, connected: socket.socket, max_bytes: int) -> None:
        connected.setblocking(False)
        self._socket = connected
        self._max_bytes = max_bytes
        self._is_dropping = False
        self._waiter: asyncio.Future[None] | None = None

    async def read(self, timeout_s: float | None = None) -> Message | None:
        """Return the next message, or None after `timeout_s` or `wake`. One task may wait here."""
        # Waiting first, even when a message is there, lets other tasks run during a flood.
        await self._wait(timeout_s)
        try:
            data, _, flags, _ = self._socket.recvmsg(self._max_bytes + 1)
        except BlockingIOError:
            return None
        except OSError as error:
            raise _ended(error) from error
        arrived_at_s = perf_counter()
        if not data:
            raise ConnectionError("the peer closed the SCTP association")
        was_dropping = self._is_dropping
        # The rest of a message comes in later reads, unless the kernel says that it dropped it.
        is_cut = was_dropping or len(data) > self._max_bytes
        self._is_dropping = is_cut and not flags & (socket.MSG_EOR | socket.MSG_TRUNC)
        return None if was_dropping else Message(data, arrived_at_s)

    def write(self, data: bytes) -> None:
        try:
            self._socket.send(data, socket.MSG_NOSIGNAL)
        except OSError as error:
            # A full buffer holds hundreds of messages, so that peer has stopped reading. After any
            # failure a message is lost, and a reader must learn that the association is over.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            raise _ended(error) from error

    def wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    async def _wait(self, timeout_s: float | None) -> None:
        if (descriptor := self._socket.fileno()) < 0:
            raise ConnectionError("the SCTP association is closed")
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = None if timeout_s is None else loop.call_later(timeout_s, self.wake)
        loop.add_reader(descriptor, self.wake)
        try:
            await self._waiter
        finally:
            loop.remove_reader(descriptor)
            if timer is not None:
                timer.cancel()


def _ended(error: OSError) -> ConnectionError:
    cause = "the peer reads nothing" if isinstance(error, BlockingIOError) else error.strerror
    return ConnectionError(f"the SCTP association ended: {cause}")
