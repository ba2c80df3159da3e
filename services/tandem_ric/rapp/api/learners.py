"""REST for the learners, and the receiver of the xApp's notifications."""

import hmac
import time
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json

from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.signals import SignalStatus
from tandem_ric.interfaces.http.access import requester
from tandem_ric.interfaces.logs import audit
from tandem_ric.rapp.state.learner import NodeLearner
from tandem_ric.rapp.storage.learners import School
from tandem_ric.validation import describe

Level = Annotated[int, Field(ge=0, strict=True)]
Levels = Annotated[tuple[Level, Level], Field(description="[downlink, uplink]")]


class Pin(BaseModel):
    model_config = ConfigDict(extra="forbid")

    levels: Levels


class Range(BaseModel):
    model_config = ConfigDict(extra="forbid")

    lowest: Levels = (0, 0)
    highest: Levels


class Cell(NamedTuple):
    pupil: NodeLearner
    position: int

    def check(self, field: str, levels: tuple[int, int]) -> None:
        if max(levels) >= self.pupil.node.num_levels:
            raise InputError(f"{field}: this cell's go up to {self.pupil.node.num_levels - 1}")

    def view(self) -> dict[str, Any]:
        return self.pupil.views(range(self.position, self.position + 1))[0]


def learner_routes(school: School) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["learners"])
    one_cell = "/nodes/{node_id}/cells/{cell}"

    async def find(node_id: str, cell: int) -> Cell:
        if not (pupil := await school.pupil(node_id)):
            raise HTTPException(404, "no such node is connected")
        if cell not in pupil.node.cell_numbers:
            raise HTTPException(404, f"node {node_id!r} has no cell {cell}")
        return Cell(pupil, pupil.node.cell_numbers.index(cell))

    Found = Annotated[Cell, Depends(find)]

    async def order(request: Request, found: Cell, **changes: object) -> Any:
        node = found.pupil.node
        cell = node.cell_numbers[found.position]
        await school.order(node, cell, **changes)
        audit.info("%s called %s", requester(request), request.url.path)
        return (await find(node.node_id, cell)).view()

    @router.get("/nodes")
    async def list_nodes() -> list[dict[str, Any]]:
        """Counts are since this replica took the node, and null for another replica's nodes."""
        pupils = {pupil.node.node_id: pupil for pupil in school.pupils()}
        nodes = {n: s.node for n, s in school.sightings.items()} | {
            n: p.node for n, p in pupils.items()
        }
        return [
            {
                "node_id": node_id,
                "cells": node.cell_numbers,
                "rounds_learned": pupils[node_id].num_learned if node_id in pupils else None,
                "rounds_missed": pupils[node_id].num_missed if node_id in pupils else None,
            }
            for node_id, node in sorted(nodes.items())
        ]

    @router.get("/cells")
    async def list_cells() -> Response:
        views = []
        for node_id in sorted(school.sightings):
            if pupil := await school.pupil(node_id):
                views += pupil.views(range(len(pupil.node.cell_numbers)))
        return Response(to_json(views), media_type="application/json")

    @router.get(one_cell)
    async def show(found: Found) -> Any:
        """`beliefs` has each level's expected gain over no signal, at the present load."""
        return found.view()

    @router.post(one_cell + "/pause")
    async def pause(request: Request, found: Found) -> Any:
        """Send no signal and learn nothing. What was learned is kept."""
        return await order(request, found, mode="paused")

    @router.post(one_cell + "/pin")
    async def pin(request: Request, found: Found, body: Pin) -> Any:
        """Send these levels every round, and go on learning from their scores."""
        found.check("levels", body.levels)
        return await order(request, found, mode="pinned", pinned=body.levels)

    @router.post(one_cell + "/resume")
    async def resume(request: Request, found: Found) -> Any:
        """End a pause or a pin."""
        return await order(request, found, mode="learning")

    @router.post(one_cell + "/reset")
    async def reset(request: Request, found: Found) -> Any:
        """Forget all that was learned. The mode and the range stay."""
        return await order(request, found, reset_at_us=time.time_ns() // 1000)

    @router.put(one_cell + "/range")
    async def narrow(request: Request, found: Found, body: Range) -> Any:
        """Let the learner choose only among these levels."""
        found.check("highest", body.highest)
        if any(low > high for low, high in zip(body.lowest, body.highest, strict=True)):
            raise InputError("lowest must not be above highest")
        return await order(request, found, lowest=body.lowest, highest=body.highest)

    return router


def notification_routes(school: School, secret: str) -> APIRouter:
    """The xApp sends no token, so the URL itself, which only the xApp is told, is the proof."""
    router = APIRouter(include_in_schema=False)

    @router.post("/notifications/{given}/{node_id}")
    async def receive(request: Request, given: str, node_id: str) -> Response:
        enrolment = school.enrolled.get(node_id)
        if not (hmac.compare_digest(given.encode(), secret.encode()) and enrolment):
            raise HTTPException(404, "no such subscription")
        try:
            enrolment.steering.notified(SignalStatus.model_validate_json(await request.body()))
        except ValidationError as error:
            raise InputError(describe(error)) from error
        return Response(status_code=204)

    return router
