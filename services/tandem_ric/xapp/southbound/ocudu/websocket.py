"""A `GnbConnection` over OCUDU's remote-control WebSocket, which Tandem dials."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence

import aiohttp

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply, Report
from tandem_ric.interfaces.ocudu.remote_control import SUBSCRIBE, Decoder, encode_command
from tandem_ric.xapp.southbound.ocudu.connection import Serve

log = logging.getLogger(__name__)

# Between attempts to connect. Chosen short, since the cell has no control in between.
_REDIAL_S = 0.25
# For the handshake and the subscription, and between pings. Chosen, far above a DU's delays.
_TIMEOUT_S = 4.0
# Chosen above the few starved reports of a DU that is starting.
_FIRST_STARVED_WARNING = 10
# Design limit: a report on 4,000 UEs.
MAX_MESSAGE_BYTES = 8 * 2**20


class WebSocketConnection:
    """A reply names no request, so replies are counted: one for each command, in their order."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, config: GnbConfig) -> None:
        self._socket, self._decoder = socket, Decoder(config)
        self._batch_sizes: deque[int] = deque()
        self._replies: list[Reply] = []
        self._warn_at_starved = _FIRST_STARVED_WARNING

    async def subscribe(self) -> None:
        await self._send([SUBSCRIBE])
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                while not isinstance(reply := await self.receive(), Reply):
                    pass
        except TimeoutError:
            raise ConnectionError("it did not answer the subscription") from None
        if reply.error:
            detail = f"it gives no reports ({reply.error}); it needs metrics.enable_json"
            raise RefusalError(Cause.ACTION_NOT_SUPPORTED, detail)

    async def send(self, commands: Sequence[RatioCommand]) -> None:
        await self._send(list(map(encode_command, commands)))

    async def _send(self, requests: list[str]) -> None:
        self._batch_sizes.append(len(requests))
        for request in requests:
            await self._socket.send_str(request)

    async def receive(self) -> Report | Reply:
        while True:
            message = await self._socket.receive()
            arrived_at_s = time.perf_counter()
            if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                has_error = message.type is aiohttp.WSMsgType.ERROR
                raise ConnectionError(
                    str(message.data) if has_error else "it closed the connection"
                )
            match self._decoder.decode(message.data):
                case list(ues):
                    self._warn_if_starved()
                    return Report(ues, arrived_at_s)
                case Reply() if not self._batch_sizes:
                    raise RefusalError(Cause.WRONG_STATE, "a reply came to no command")
                case Reply() as reply:
                    self._replies.append(reply)
                    if len(self._replies) == self._batch_sizes[0]:
                        self._batch_sizes.popleft()
                        replies, self._replies = self._replies, []
                        return next((each for each in replies if each.error), reply)

    def _warn_if_starved(self) -> None:
        if (count := self._decoder.num_starved) >= self._warn_at_starved:
            self._warn_at_starved *= 10
            log.warning(
                "the gNB has missed so many slots in %d reports that their rates count as unknown; "
                "its host is too slow or too busy",
                count,
            )


async def dial_gnb(url: str, config: GnbConfig, serve: Serve, may_dial: Callable[[], bool]) -> None:
    """Keep a connection to the gNB, whenever `may_dial` is true."""
    last_failure = None
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as client:
        while True:
            try:
                if may_dial():
                    async with client.ws_connect(
                        url,
                        heartbeat=_TIMEOUT_S,
                        max_msg_size=MAX_MESSAGE_BYTES,
                        timeout=aiohttp.ClientWSTimeout(ws_close=_REDIAL_S),
                    ) as socket:
                        last_failure = None
                        await serve(WebSocketConnection(socket, config))
            except (aiohttp.ClientError, TimeoutError) as error:
                if (failure := str(error) or "it does not answer") != last_failure:
                    log.warning("no gNB at %s yet, so it is dialled again: %s", url, failure)
                last_failure = failure
            await asyncio.sleep(_REDIAL_S)
