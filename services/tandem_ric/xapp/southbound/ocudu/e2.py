"""A `GnbConnection` over E2AP on SCTP. The gNB dials, and does so again each second."""

import asyncio
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress
from time import perf_counter

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.e2ap.pdu import MAX_PDU_BYTES
from tandem_ric.interfaces.e2ap.session import RicSession
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply, Report
from tandem_ric.xapp.southbound.ocudu.connection import Serve
from tandem_ric.xapp.southbound.ocudu.sctp import Association, listen_sctp

__all__ = ["E2Connection", "accept_gnb", "listen_sctp"]

log = logging.getLogger(__name__)

# Design choices. OCUDU may wait 5 s for its F1 Setup before it sends its E2 Setup Request.
SETUP_TIMEOUT_S = 10.0
SUBSCRIBE_TIMEOUT_S = 5.0
_UNSUBSCRIBE_TIMEOUT_S = 0.2
# Design limits, so that strangers can take neither all descriptors nor the event loop's time.
MAX_PEERS_IN_SETUP = 16
_ACCEPT_INTERVAL_S = 0.05
# Design choice: a refused gNB dials again each second, and the same line is logged only this often.
_REPEAT_WARNING_S = 60.0
# Design choice: a DU that only skips a few RLC reports is not worth a line.
_STALE_WARNING_MS = 2000


class E2Connection:
    """One association with an E2 node."""

    def __init__(self, connected: socket.socket, config: GnbConfig) -> None:
        self._association = Association(connected, MAX_PDU_BYTES)
        self._session = RicSession(config)
        self._has_warned_of_stale = False

    async def set_up(self) -> None:
        """Carry out E2 Setup, or raise `RefusalError`."""
        deadline_s = perf_counter() + SETUP_TIMEOUT_S
        while (message := await self._association.read(deadline_s - perf_counter())) is None:
            if perf_counter() >= deadline_s:
                detail = f"it sent no E2 Setup Request within {SETUP_TIMEOUT_S:g} s"
                raise RefusalError(Cause.WRONG_STATE, detail)
        try:
            self._session.set_up(message.data)
        finally:
            self._flush()
        if not self._session.can_control:
            log.warning(
                "The gNB does not offer E2SM-CCC, so it will report but cannot be controlled. "
                "Set e2.e2sm_ccc_enabled in its YAML."
            )

    async def subscribe(self) -> None:
        self._session.subscribe()
        deadline_s, has_warned = perf_counter() + SUBSCRIBE_TIMEOUT_S, False
        while not self._session.is_subscribed:
            if perf_counter() >= deadline_s:
                detail = f"the gNB did not answer a subscription within {SUBSCRIBE_TIMEOUT_S:g} s"
                raise RefusalError(Cause.UNSPECIFIED, detail)
            try:
                await self._handle_next(deadline_s)
            except RefusalError as refusal:
                if not self._session.is_subscribing:
                    raise
                if not has_warned:
                    log.warning("Ignored a message from the gNB: %s", refusal)
                has_warned = True

    async def receive(self) -> Report | Reply:
        controls = self._session.controls
        while (reply := controls.pop_reply(perf_counter())) is None:
            if (report := await self._handle_next(controls.deadline_s)) is not None:
                self._warn_if_stale()
                return report
        return reply

    async def send(self, commands: Sequence[RatioCommand]) -> None:
        self._session.controls.add(commands, perf_counter())
        self._flush()
        self._association.wake()  # a waiting `receive` has a new deadline, or a reply already

    async def unsubscribe(self) -> None:
        """Stop the reports, since closing a socket with unread data aborts the association."""
        self._session.unsubscribe()
        deadline_s = perf_counter() + _UNSUBSCRIBE_TIMEOUT_S
        with suppress(ConnectionError, RefusalError):
            while self._session.is_subscribed and perf_counter() < deadline_s:
                await self._handle_next(deadline_s)

    async def _handle_next(self, deadline_s: float | None) -> Report | None:
        self._flush()
        timeout_s = None if deadline_s is None else deadline_s - perf_counter()
        message = await self._association.read(timeout_s)
        return None if message is None else self._session.handle(*message)

    def _warn_if_stale(self) -> None:
        if self._session.stale_ms >= _STALE_WARNING_MS and not self._has_warned_of_stale:
            self._has_warned_of_stale = True
            log.warning(
                "The gNB keeps repeating a UE's throughput and delay, so they count as unknown. "
                "Its RLC stops reporting when its host is late: raise du_report_period, or use "
                "ws://."
            )

    def _flush(self) -> None:
        for pdu in self._session.pop_outgoing():
            self._association.write(pdu)
        if self._session.end_reason is not None:
            raise ConnectionError(self._session.end_reason)


async def accept_gnb(listener: socket.socket, config: GnbConfig, serve: Serve) -> None:
    """Serve the configured gNB until cancelled, over the last association that passed E2 Setup.

    An older association's `serve` is cancelled, and has returned before the next one starts.
    The caller closes the listener.
    """
    listener.setblocking(False)
    peers = _Peers(config, serve)
    async with asyncio.TaskGroup() as tasks:
        while True:
            try:
                connected, address = await asyncio.get_running_loop().sock_accept(listener)
            except OSError as error:  # such as too many open files, which may pass
                peers.warn(f"Could not accept an E2 association: {error.strerror}")
            else:
                host = address[0] if isinstance(address, tuple) else "this host"
                task = tasks.create_task(peers.attend(connected, host))
                # A task that is cancelled before it starts could not close the socket itself.
                task.add_done_callback(lambda _, ended=connected: ended.close())  # type: ignore[misc]
            await asyncio.sleep(_ACCEPT_INTERVAL_S)


class _Peers:
    """The associations of one listener, each with a task of its own."""

    def __init__(self, config: GnbConfig, serve: Serve) -> None:
        self._config = config
        self._serve = serve
        self._in_setup: list[asyncio.Task[None]] = []
        self._newest: asyncio.Task[None] | None = None
        self._serving = asyncio.Lock()
        self._last_warning = ("", 0.0)

    async def attend(self, connected: socket.socket, host: str) -> None:
        task = asyncio.current_task()
        assert task is not None
        connection = E2Connection(connected, self._config)
        self._in_setup.append(task)
        for oldest in self._in_setup[:-MAX_PEERS_IN_SETUP]:
            oldest.cancel()
        try:
            await connection.set_up()
        except (RefusalError, ConnectionError) as error:
            cause = error.detail if isinstance(error, RefusalError) else error
            self.warn(f"Refused the E2 peer at {host}: {cause}")
            return
        finally:
            self._in_setup.remove(task)

        if self._newest is not None and not self._newest.cancelling() and self._newest.cancel():
            log.warning("The gNB set up E2 again from %s, which replaces its association", host)
        self._newest = task
        async with self._serving:
            try:
                await self._serve(connection)
            finally:
                await connection.unsubscribe()

    def warn(self, line: str) -> None:
        last_line, logged_at_s = self._last_warning
        if line != last_line or perf_counter() - logged_at_s >= _REPEAT_WARNING_S:
            self._last_warning = (line, perf_counter())
            log.warning("%s", line)
