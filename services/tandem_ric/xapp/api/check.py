"""REST for commissioning a node, which `tandem check` calls."""

import asyncio
import time
from typing import Any

from fastapi import HTTPException

from tandem_ric.core.capabilities import ControlKind
from tandem_ric.core.control.commissioning import Commissioning
from tandem_ric.xapp.state.session import Session

# Chosen: short beside a check, which takes seconds.
_POLL_S = 0.1


def _why_no_caps(session: Session) -> str | None:
    if ControlKind.MAX_PRBS not in session.node.capabilities.controls:
        return f"lacks {ControlKind.MAX_PRBS}"
    latest = session.controller.latest
    return "is sent no controls, with --slicer none" if latest and latest.claims.no_ric else None


async def check_node(session: Session) -> dict[str, Any]:
    """Run a check to its end. The caps end with it, whatever becomes of the client."""
    if session.commissioning:
        raise HTTPException(409, "this node is being checked already")
    context, node, arrivals_s = session.context, session.node, []
    session.commissioning = check = Commissioning(context, _why_no_caps(session))

    def on_tick() -> None:
        assert session.controller.latest
        if not check.is_done:
            arrivals_s.append(time.monotonic())
            check.step(session.controller.latest.usage)

    session.on_tick.add(on_tick)
    try:
        while not check.is_done:
            if session.end_reason or session.is_silent:
                raise HTTPException(503, "the node is not reporting, so the check was given up")
            await asyncio.sleep(_POLL_S)
    finally:
        session.on_tick.discard(on_tick)
        session.commissioning = None
        check.stop()
    assert session.controller.latest
    ue_count = session.controller.latest.usage.indication.ue_count
    return {
        "node_id": node.node_id,
        "cells": len(node.cell_numbers),
        "ues": int(ue_count.sum()),
        "unassigned_ues": int(ue_count[:, -1].sum()) if node.lists_unassigned else 0,
        "tick_ms": node.tick_ms,
        "report_interval_ms": 1000 * (arrivals_s[-1] - arrivals_s[0]) / (len(arrivals_s) - 1),
        "capabilities": node.capabilities.to_json(),
        "measured": sorted(check.measured),
        "slices": [check.slices[index] for index in sorted(check.slices)],
    }
