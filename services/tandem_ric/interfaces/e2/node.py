"""The node's side of E2, by which a simulator or a gNB adapter connects to the xApp."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Protocol, Self

import grpc

from tandem_ric.core.messages import Cause, Control, Indication, RefusalError, Signal
from tandem_ric.core.topology import NodeInfo
from tandem_ric.errors import InputError
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE, dial
from tandem_ric.interfaces.e2.setup import encode_setup
from tandem_ric.interfaces.security import Security

log = logging.getLogger(__name__)

# Between connection attempts. Chosen short, since a failover costs the controls in between.
_RECONNECT_S = 0.2
# Design limit: with more messages queued, an indication would be stale when it is read.
_MAX_UNSENT = 4
# The xApp ends the stream with one of these when reconnecting would not help.
_FATAL_CODES = (
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
)


class Ran(Protocol):
    """The RAN that applies the RIC's controls and posts its congestion signals to applications.

    Each method returns what it applied, or None if that is what it was given. Either may raise
    `RefusalError`.
    """

    def apply(self, control: Control) -> Control | None: ...

    def post(self, signal: Signal) -> Signal | None: ...


class _Stream:
    """One connection's send queue, and the outcomes that its next message will carry."""

    def __init__(self) -> None:
        self.unsent: queue.SimpleQueue[pb.NodeMessage | None] = queue.SimpleQueue()
        self.outcomes: list[pb.Outcome] = []
        self.subscribed = False

    def send(self, message: pb.NodeMessage) -> None:
        message.outcomes.extend(self.outcomes)
        self.outcomes.clear()
        self.unsent.put(message)

    def messages(self) -> Iterator[pb.NodeMessage]:
        return iter(self.unsent.get, None)


class E2Node:
    """An E2 node's connection to the xApp, which reconnects whenever it is lost.

    `ran` is called only from within the `wait` methods, on the caller's thread. They return
    whether what they wait for came, and raise `InputError` if the xApp refuses this node.

        with E2Node("127.0.0.1:8083", info, ran) as node:
            node.wait_until_connected(timeout_s=5)
            while True:
                node.report(ran.step())
                node.wait_for_control(timeout_s=0.1)
    """

    def __init__(
        self, address: str, info: NodeInfo, ran: Ran, security: Security | None = None
    ) -> None:
        """`address` may list several replicas, with commas between, to be tried in turn."""
        self._addresses, self._info, self._ran = cycle(address.split(",")), info, ran
        self._security = security or Security()
        self._inbox: queue.SimpleQueue[tuple[_Stream, pb.RicMessage | InputError | None]] = (
            queue.SimpleQueue()
        )
        self._stream = _Stream()
        self._reported_tick = self.controlled_tick = self._signalled_round = -1
        self._dialled_at_us = 0
        self.num_connections = 0
        self._closing = threading.Event()
        self._cancel_call: Callable[[], object] = lambda: None
        self._thread = threading.Thread(target=self._reconnect_loop, name="e2", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self.connected:
            self._stream.send(pb.NodeMessage())
            self._stream.unsent.put(None)
            self._thread.join(timeout=1)
        self._cancel_call()
        self._thread.join(timeout=1)

    @property
    def connected(self) -> bool:
        return self._stream.subscribed

    def report(self, indication: Indication) -> bool:
        """Send an indication. It is dropped if there is no xApp, or one that does not read."""
        if not self.connected or self._stream.unsent.qsize() >= _MAX_UNSENT:
            return False
        self._reported_tick = indication.tick
        self._stream.send(pb.NodeMessage(indication=codec.encode_indication(indication)))
        return True

    def wait(self, timeout_s: float) -> None:
        """Apply whatever the xApp sends in the next `timeout_s`."""
        self._wait_until(lambda: False, timeout_s)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._wait_until(lambda: self.connected, timeout_s)

    def wait_for_control(self, timeout_s: float) -> bool:
        """Wait for the response to the last indication: a control, or a `NoControl` message."""
        return self._wait_connected(lambda: self.controlled_tick >= self._reported_tick, timeout_s)

    def wait_for_signal(self, round_number: int, timeout_s: float) -> bool:
        """Wait for a signal that was sent after the round before `round_number` ended."""
        return self._wait_connected(lambda: self._signalled_round >= round_number, timeout_s)

    def _wait_connected(self, has_arrived: Callable[[], bool], timeout_s: float) -> bool:
        self._wait_until(lambda: has_arrived() or not self.connected, timeout_s)
        return has_arrived()

    def _wait_until(self, done: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not done():
            try:
                self._handle(*self._inbox.get(timeout=max(deadline - time.monotonic(), 0)))
            except queue.Empty:
                return False
        return True

    def _handle(self, stream: _Stream, message: pb.RicMessage | InputError | None) -> None:
        if not isinstance(message, pb.RicMessage):
            stream.subscribed = False
            if message:
                raise message
        elif message.HasField("subscription"):
            self._subscribe(stream, message.subscription)
        elif message.HasField("failure"):
            log.warning("the xApp reports %s: %s", message.failure.cause, message.failure.detail)
        elif message.HasField("no_control"):
            self.controlled_tick = message.no_control.tick
        else:
            stream.outcomes.append(self._apply_request(message))

    def _subscribe(self, stream: _Stream, request: pb.SubscriptionRequest) -> None:
        response = pb.SubscriptionResponse()
        if request.reporting_period_ms == self._info.tick_ms:
            self._stream, stream.subscribed = stream, True
            self.num_connections += 1
        else:
            detail = f"this node reports every {self._info.tick_ms} ms"
            refusal = RefusalError(Cause.ACTION_NOT_SUPPORTED, detail)
            response.failure.CopyFrom(codec.encode_failure(refusal))
        stream.send(pb.NodeMessage(subscription=response))

    def _apply_request(self, message: pb.RicMessage) -> pb.Outcome:
        applied: Control | Signal | None
        try:
            if message.HasField("signal"):
                self._signalled_round = message.signal.round
                applied = self._ran.post(codec.decode_signal(message.signal, self._info))
            else:
                self.controlled_tick = message.control.tick
                applied = self._ran.apply(codec.decode_control(message.control, self._info))
        except RefusalError as refusal:
            return pb.Outcome(request_id=message.request_id, failure=codec.encode_failure(refusal))
        return codec.encode_outcome(message.request_id, applied)

    def _reconnect_loop(self) -> None:
        while not self._closing.is_set():
            stream, address, refusal = _Stream(), next(self._addresses), None
            try:
                self._run_stream(stream, address)
            except grpc.RpcError as error:
                if error.code() in _FATAL_CODES:
                    refusal = InputError(f"the xApp refused this node: {error.details()}")
                elif not self._closing.is_set():
                    log.info("no xApp at %s: %s", address, error.code().name)
            stream.unsent.put(None)
            self._inbox.put((stream, refusal))
            if refusal:
                return
            self._closing.wait(_RECONNECT_S)

    def _run_stream(self, stream: _Stream, address: str) -> None:
        self._dialled_at_us = max(time.time_ns() // 1000, self._dialled_at_us + 1)
        stream.send(pb.NodeMessage(setup=encode_setup(self._info, self._dialled_at_us)))
        with dial(address, self._security) as channel:
            connect = channel.stream_stream(
                f"/{SERVICE}/Connect", pb.NodeMessage.SerializeToString, pb.RicMessage.FromString
            )
            call = connect(stream.messages(), metadata=tuple(self._security.headers.items()))
            self._cancel_call = call.cancel
            for message in call:
                self._inbox.put((stream, message))
