"""The xApp's end of one node's stream."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from functools import cache
from typing import Any

import grpc

from tandem_ric.core.capabilities import MeasurementKind
from tandem_ric.core.messages import Cause, Control, RefusalError, Signal
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.setup import decode_setup, setup_to_text
from tandem_ric.xapp.api import metrics
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.session import Session

log = logging.getLogger(__name__)

_HANDSHAKE_S = 10.0
_STALLED_S = 5.0
# When behind, how long to look for a newer indication, and how many to skip before deciding anyway.
_LOOK_AHEAD_S = 0.001
_MOST_SKIPPED = 50
_MOST_AWAITED = 32
_outcomes = cache(metrics.OUTCOMES.labels)  # a look-up takes a lock, in every tick


class NodeLeftError(Exception):
    """The node ended its side of the stream."""


def _procedure(request: Control | Signal) -> str:
    return "signal" if isinstance(request, Signal) else "control"


class NodeStream:
    def __init__(self, ric: Ric, context: grpc.aio.ServicerContext[Any, Any]) -> None:
        self._ric, self._context = ric, context
        self._writing = asyncio.Lock()  # gRPC allows one write at a time
        self._request_id = 0
        self._last_control_id: int | None = None
        self._awaited: dict[int, Control | Signal] = {}  # the requests with no outcome yet
        self._reading: asyncio.Task[pb.NodeMessage] | None = None

    async def run(self) -> None:
        try:
            async with asyncio.timeout(_HANDSHAKE_S):
                session = await self._shake_hands()
        except RefusalError as refusal:
            await self._refuse(refusal, "a node")
            await self._context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(refusal))
        except TimeoutError, NodeLeftError:
            await self._context.abort(
                grpc.StatusCode.DEADLINE_EXCEEDED, "the setup was not finished"
            )
        jobs = [
            asyncio.create_task(job(session))
            for job in (self._answer, self._send_signals, self._watch_for_stall)
        ]
        try:
            waits: list[asyncio.Future[Any]] = [session.ended, *jobs]
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            if session.ended.done():
                await self._context.abort(
                    grpc.StatusCode.FAILED_PRECONDITION, session.ended.result()
                )
            done.pop().result()
        except NodeLeftError:
            pass
        except TimeoutError:
            metrics.REFUSALS.labels(Cause.OVERLOAD).inc()
            log.warning("node %s stopped reading, and was disconnected", session.node.node_id)
        finally:
            for job in filter(None, (*jobs, self._reading)):
                job.cancel()
                job.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._ric.release(session)

    async def _shake_hands(self) -> Session:
        message = await self._read()
        if not message.HasField("setup"):
            raise RefusalError(Cause.WRONG_STATE, "the first message must be a setup request")
        setup, node = message.setup, decode_setup(message.setup)
        await self._ric.wait_for_cells_of(node)
        self._ric.check_room_for(node)  # a node takes the subscription request for acceptance
        request = pb.SubscriptionRequest(reporting_period_ms=node.tick_ms)
        await self._write(pb.RicMessage(subscription=request))
        message = await self._read()
        if not message.HasField("subscription") or message.subscription.HasField("failure"):
            raise RefusalError(Cause.WRONG_STATE, "the node must admit the subscription")
        return self._ric.admit(node, setup_to_text(setup), setup.dialled_at_us)

    async def _read(self) -> pb.NodeMessage:
        data = await self._context.read()
        if data is grpc.aio.EOF:
            raise NodeLeftError
        return codec.parse_node_message(data)

    async def _write(self, message: pb.RicMessage) -> None:
        async with self._writing:
            await self._context.write(message.SerializeToString())

    async def _watch_for_stall(self, _: Session) -> None:
        """Raise `TimeoutError` once a write is stuck. A timer on each write would slow the tick."""
        while True:
            await asyncio.sleep(1)
            async with asyncio.timeout(_STALLED_S), self._writing:
                pass

    def _request(self, request: Control | Signal) -> int:
        """Return the id for a request that is owed an outcome."""
        self._request_id += 1
        if len(self._awaited) >= _MOST_AWAITED:
            oldest = self._awaited.pop(next(iter(self._awaited)))
            _outcomes(_procedure(oldest), "none").inc()
        self._awaited[self._request_id] = request
        return self._request_id

    async def _refuse(self, refusal: RefusalError, who: str) -> None:
        metrics.REFUSALS.labels(refusal.cause).inc()
        log.warning("%s: %s", who, refusal)
        await self._write(pb.RicMessage(failure=codec.encode_failure(refusal)))

    async def _send_signals(self, session: Session) -> None:
        while True:
            signal = await session.next_signal()
            request_id, message = self._request(signal), codec.encode_signal(signal)
            await self._write(pb.RicMessage(request_id=request_id, signal=message))

    async def _answer(self, session: Session) -> None:
        due: deque[pb.NodeMessage] = deque()
        while True:
            try:
                if not due:
                    due += await self._newest(session)
                if due:
                    await self._decide(session, due.popleft())
            except RefusalError as refusal:
                await self._refuse(refusal, f"node {session.node.node_id}")

    async def _newest(self, session: Session) -> list[pb.NodeMessage]:
        """Return the newest indication that has arrived; older ones give way to it.

        Of those, the last that ends a round is kept too, or the rApp would get no reports. A node
        that reports before it has the last control is ahead of us, and only then is it worth
        looking for more.
        """
        message, round_end = await self._next(session), None
        for _ in range(_MOST_SKIPPED):
            if not message or self._answers_last_control(message):
                break
            self._reading = asyncio.create_task(self._read())
            await asyncio.wait([self._reading], timeout=_LOOK_AHEAD_S)
            if not self._reading.done() or self._reading.exception():
                break
            if not self._reading.result().HasField("indication"):
                break
            if session.node.ends_round(message.indication.tick):
                message, round_end = round_end, message
            if message:
                self._shed(session, message)
            message = await self._next(session)
        return [kept for kept in (round_end, message) if kept]

    def _answers_last_control(self, message: pb.NodeMessage) -> bool:
        last = self._last_control_id
        return last not in self._awaited or any(o.request_id == last for o in message.outcomes)

    async def _next(self, session: Session) -> pb.NodeMessage | None:
        """Return the next message if it is an indication, and else deal with it."""
        reading, self._reading = self._reading, None
        message = await (reading or self._read())
        procedure = message.WhichOneof("procedure")
        if procedure == "indication":
            return message
        self._take_outcomes(session, message)
        if procedure:
            raise RefusalError(Cause.WRONG_STATE, f"a {procedure} came after the setup was over")
        return None

    def _shed(self, session: Session, message: pb.NodeMessage) -> None:
        metrics.SHED.inc()
        self._take_outcomes(session, message)
        if MeasurementKind.SCORES not in session.node.capabilities.measures:
            return
        with suppress(RefusalError):
            for group in message.indication.scores:
                session.context.hold(object(), codec.decode_scores(group, session.node)[0])

    async def _decide(self, session: Session, message: pb.NodeMessage) -> None:
        began_s = time.perf_counter()
        is_late = not self._answers_last_control(message)
        try:
            indication, num_impossible = codec.decode_indication(message.indication, session.node)
            if control := session.context.on_indication(indication):
                reply = codec.encode_control(control)
                reply.request_id = self._last_control_id = self._request(control)
            else:
                reply = pb.RicMessage(no_control=pb.NoControl(tick=indication.tick))
            session.decision_s = time.perf_counter() - began_s
            await self._write(reply)
        finally:
            self._take_outcomes(session, message)
        if session.after_send():
            self._ric.announce(session.node.node_id)
        metrics.INDICATIONS.inc()
        metrics.DECISION.observe(session.decision_s)
        if is_late:
            metrics.LATE.inc()
        if num_impossible:
            detail = f"tick {indication.tick} had {num_impossible} impossible values, now unknown"
            raise RefusalError(Cause.SEMANTIC_ERROR, detail)

    def _take_outcomes(self, session: Session, message: pb.NodeMessage) -> None:
        for answer in message.outcomes:
            if not (request := self._awaited.pop(answer.request_id, None)):
                continue
            outcome, procedure = codec.decode_outcome(answer, request), _procedure(request)
            session.context.on_outcome(outcome)
            _outcomes(procedure, outcome.cause or "applied").inc()
            if outcome.cause:
                refusal = session.node.node_id, procedure, outcome.cause, outcome.detail
                log.warning("node %s refused a %s: %s: %s", *refusal)
