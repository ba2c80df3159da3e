"""Serving one node over any driver's link: admission, then a control for each indication."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from tandem_ric.core.messages import RefusalError
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.sdl.roster import LIFETIME_S, Presence
from tandem_ric.xapp.southbound import metrics
from tandem_ric.xapp.southbound.driver import NodeLink
from tandem_ric.xapp.state.ric import Ric
from tandem_ric.xapp.state.session import Session

# Long enough for a node with the default tick of 100 ms to report again.
_POLL_S = 0.25


async def first_to_end[Result](*jobs: Coroutine[Any, Any, Result]) -> Result:
    """Run jobs until one ends, cancel the others, and return or raise as that one did."""
    tasks = list(map(asyncio.create_task, jobs))
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def until_ended(session: Session) -> str | None:
    """Wait for a session to end, and return why it did."""
    ended = asyncio.Event()
    session.on_end.add(ended.set)
    try:
        if not session.end_reason:
            await ended.wait()
        return session.end_reason
    finally:
        session.on_end.discard(ended.set)


async def attach(ric: Ric, link: NodeLink) -> str | None:
    """Serve a node; see `driver.Attach`."""
    presence = Presence.of(link.node, link.dialled_at_us)
    await _wait_for_cells_of(ric, link.node)
    ric.check_room_for(link.node)  # a node takes the subscription request for acceptance
    await link.subscribe()
    session = ric.admit(link.node, presence)
    try:
        jobs = _answer(ric, session, link), _send_signals(session, link)
        return await first_to_end(until_ended(session), *jobs)
    finally:
        ric.release(session)


async def _wait_for_cells_of(ric: Ric, node: NodeInfo) -> None:
    """Wait a while for a node that has these cells to leave, unless it is known to report."""
    with suppress(TimeoutError):
        async with asyncio.timeout(LIFETIME_S + 1):
            while taken := ric.inventory.taken_cell(node):
                holder = ric.sessions.get(taken[1])
                tick = holder and holder.context.tick
                await asyncio.sleep(_POLL_S)
                if holder and holder.context.tick != tick:
                    return


async def _send_signals(session: Session, link: NodeLink) -> None:
    may_be_due = asyncio.Event()
    session.on_signal = may_be_due.set
    while True:
        may_be_due.clear()
        if signal := session.context.next_signal():
            await link.send_signal(signal)
        await may_be_due.wait()


async def _answer(ric: Ric, session: Session, link: NodeLink) -> None:
    context, node_id = session.context, link.node.node_id
    async for indication, outcomes, skipped_scores, fault in link.messages():
        is_decided = False
        if indication:
            try:
                control = context.on_indication(indication)
                session.decision_s, is_decided = await link.answer(indication.tick, control), True
            except RefusalError as refusal:
                fault = refusal
        for outcome in outcomes:
            context.on_outcome(outcome)
            metrics.note_outcome(node_id, outcome)
        for scores in skipped_scores:
            context.buffer_scores(object(), scores)
        if is_decided:
            if session.after_send():
                ric.notify_rounds(node_id)
            metrics.INDICATIONS.inc()
            metrics.DECISION.observe(session.decision_s)
        if fault:
            metrics.note_fault(f"node {node_id}", fault)
            await link.send_fault(fault)
