"""The xApp's end of one node's gRPC stream. docs/e2.md describes the procedures."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

import grpc

from tandem_ric.core.capabilities import MeasurementKind
from tandem_ric.core.messages import Cause, Control, ControlOutcome, RefusalError, Signal
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.setup import decode_setup
from tandem_ric.xapp.southbound import metrics
from tandem_ric.xapp.southbound.attach import first_to_end
from tandem_ric.xapp.southbound.driver import Attach, NodeMessage

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]

# Design limits, far above what a healthy node takes to set up or to read a message.
_SETUP_S = 10.0
_STALLED_S = 5.0
# When behind, how long to look for a newer indication, and how many to skip before deciding anyway.
_LOOK_AHEAD_S = 0.001
_MOST_SKIPPED = 50
# Beyond this many requests with no outcome, the oldest counts as unanswered.
_MOST_AWAITED = 32


class _SetupUnfinishedError(Exception):
    """The node left, or took too long, before it had admitted the subscription."""


class GrpcLink:
    """A `NodeLink` over one `Connect` call."""

    node: NodeInfo
    dialled_at_us: int

    def __init__(self, context: Context) -> None:
        self._context = context
        self._setup_ends_at_s = asyncio.get_running_loop().time() + _SETUP_S
        self._writing = asyncio.Lock()  # gRPC allows one write at a time
        self._request_id = 0
        self._last_control_id: int | None = None
        self._awaited: dict[int, Control | Signal] = {}  # the requests with no outcome yet
        self._reading: asyncio.Task[pb.NodeMessage] | None = None
        self._arrived_at_s, self._was_late = 0.0, False  # of the indication to be answered

    async def run(self, attach: Attach) -> None:
        """Take the node's setup request, have the node served, and end the call with a status."""
        status, reason = grpc.StatusCode.FAILED_PRECONDITION, None
        try:
            message = await self._read_in_setup()
            if not message.HasField("setup"):
                raise RefusalError(Cause.WRONG_STATE, "the first message must be a setup request")
            self.node, self.dialled_at_us = decode_setup(message.setup), message.setup.dialled_at_us
            reason = await first_to_end(attach(self), self._until_stalled())
        except RefusalError as refusal:
            metrics.note_fault("a node", refusal)
            await self.send_fault(refusal)
            reason = str(refusal)
        except _SetupUnfinishedError:
            status, reason = grpc.StatusCode.DEADLINE_EXCEEDED, "the setup was not finished"
        finally:
            if self._reading:
                self._reading.cancel()
                self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        if reason:
            await self._context.abort(status, reason)

    async def subscribe(self) -> None:
        request = pb.SubscriptionRequest(reporting_period_ms=self.node.tick_ms)
        await self._write(pb.RicMessage(subscription=request))
        message = await self._read_in_setup()
        if not message.HasField("subscription") or message.subscription.HasField("failure"):
            raise RefusalError(Cause.WRONG_STATE, "the node must admit the subscription")

    async def messages(self) -> AsyncIterator[NodeMessage]:
        """Yield the node's messages. An indication gives way to a newer one that has arrived.

        Newer ones are looked for only while the xApp lags, which shows in a report that was sent
        before the last control arrived. The last skipped one that ends a round is kept too, or the
        rApp would get no round reports.
        """
        round_end, skipped = None, 0
        while True:
            reading, self._reading = self._reading, None
            try:
                message = await (reading or self._read())
            except EOFError:
                return
            except RefusalError as fault:
                yield NodeMessage(fault=fault)
                continue
            if (procedure := message.WhichOneof("procedure")) != "indication":
                misplaced = f"a {procedure} came after the setup was over"
                refusal = RefusalError(Cause.WRONG_STATE, misplaced) if procedure else None
                yield NodeMessage(outcomes=self._outcomes(message), fault=refusal)
            elif self._is_late(message) and skipped < _MOST_SKIPPED and await self._has_newer():
                shed: pb.NodeMessage | None = message
                if self.node.ends_round(message.indication.tick):
                    shed, round_end = round_end, message
                if shed:
                    yield self._shed(shed)
                skipped += 1
            else:
                if round_end:
                    yield self._decoded(round_end)
                yield self._decoded(message)
                round_end, skipped = None, 0

    async def answer(self, tick: int, control: Control | None) -> float:
        if control:
            reply = codec.encode_control(control)
            reply.request_id = self._last_control_id = self._request(control)
        else:
            reply = pb.RicMessage(no_control=pb.NoControl(tick=tick))
        decision_s = time.perf_counter() - self._arrived_at_s
        await self._write(reply)
        if self._was_late:
            metrics.LATE.inc()
        return decision_s

    async def send_signal(self, signal: Signal) -> None:
        request_id, message = self._request(signal), codec.encode_signal(signal)
        await self._write(pb.RicMessage(request_id=request_id, signal=message))

    async def send_fault(self, fault: RefusalError) -> None:
        await self._write(pb.RicMessage(failure=codec.encode_failure(fault)))

    async def _read(self) -> pb.NodeMessage:
        data = await self._context.read()
        if data is grpc.aio.EOF:
            raise EOFError
        return codec.parse_node_message(data)

    async def _read_in_setup(self) -> pb.NodeMessage:
        try:
            async with asyncio.timeout_at(self._setup_ends_at_s):
                return await self._read()
        except TimeoutError, EOFError:
            raise _SetupUnfinishedError from None

    async def _write(self, message: pb.RicMessage) -> None:
        async with self._writing:
            await self._context.write(message.SerializeToString())

    async def _until_stalled(self) -> None:
        """Return once a write is stuck. A timer on each write would slow the tick."""
        with suppress(TimeoutError):
            while True:
                await asyncio.sleep(1)
                async with asyncio.timeout(_STALLED_S), self._writing:
                    pass
        metrics.REFUSALS.labels(Cause.OVERLOAD).inc()
        log.warning("node %s stopped reading, and was disconnected", self.node.node_id)

    def _request(self, request: Control | Signal) -> int:
        """Return the id for a request that is owed an outcome."""
        self._request_id += 1
        if len(self._awaited) >= _MOST_AWAITED:
            metrics.note_unanswered(self._awaited.pop(next(iter(self._awaited))))
        self._awaited[self._request_id] = request
        return self._request_id

    def _is_late(self, message: pb.NodeMessage) -> bool:
        """Whether the node sent this before it had the last control."""
        last = self._last_control_id
        return last in self._awaited and not any(o.request_id == last for o in message.outcomes)

    async def _has_newer(self) -> bool:
        """Start the next read, and return whether it has an indication at once."""
        self._reading = reading = asyncio.create_task(self._read())
        await asyncio.wait([reading], timeout=_LOOK_AHEAD_S)
        is_read = reading.done() and not reading.exception()
        return is_read and reading.result().HasField("indication")

    def _shed(self, message: pb.NodeMessage) -> NodeMessage:
        metrics.SHED.inc()
        scores = []
        if MeasurementKind.SCORES in self.node.capabilities.measures:
            with suppress(RefusalError):
                for group in message.indication.scores:
                    scores.append(codec.decode_scores(group, self.node)[0])
        return NodeMessage(outcomes=self._outcomes(message), skipped_scores=scores)

    def _decoded(self, message: pb.NodeMessage) -> NodeMessage:
        self._arrived_at_s, outcomes = time.perf_counter(), self._outcomes(message)
        try:
            indication, num_impossible = codec.decode_indication(message.indication, self.node)
        except RefusalError as fault:
            return NodeMessage(outcomes=outcomes, fault=fault)
        self._was_late = self._is_late(message)
        if not num_impossible:
            return NodeMessage(indication, outcomes)
        detail = f"tick {indication.tick} had {num_impossible} impossible values, now unknown"
        return NodeMessage(indication, outcomes, fault=RefusalError(Cause.SEMANTIC_ERROR, detail))

    def _outcomes(self, message: pb.NodeMessage) -> Iterator[ControlOutcome]:
        for answer in message.outcomes:
            if request := self._awaited.pop(answer.request_id, None):
                yield codec.decode_outcome(answer, request)
