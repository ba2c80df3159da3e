"""REST for the learners: what each cell has learned, and operators' overrides."""

import time
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.access import requester
from tandem_ric.interfaces.logs import audit
from tandem_ric.rapp.state.learner import NodeLearner
from tandem_ric.rapp.storage.learners import LearnerStore

Level = Annotated[int, Field(ge=0, strict=True)]
Levels = Annotated[tuple[Level, Level], Field(description="[downlink, uplink]")]


class Pin(BaseModel):
    """The signal levels to send in every round."""

    model_config = ConfigDict(extra="forbid")

    levels: Levels


class Range(BaseModel):
    """The lowest and highest signal levels that a learner may choose."""

    model_config = ConfigDict(extra="forbid")

    lowest: Levels = (0, 0)
    highest: Levels


class _Cell(NamedTuple):
    learner: NodeLearner
    position: int

    def check(self, field: str, levels: tuple[int, int]) -> None:
        if max(levels) >= self.learner.node.num_levels:
            raise InputError(f"{field}: this cell's go up to {self.learner.node.num_levels - 1}")

    def view(self) -> dict[str, Any]:
        return self.learner.views(range(self.position, self.position + 1))[0]


def learner_routes(store: LearnerStore) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["learners"])
    one_cell = "/nodes/{node_id}/cells/{cell}"

    async def find(node_id: str, cell: int) -> _Cell:
        if not (learner := await store.learner(node_id)):
            raise HTTPException(404, "no such node is connected")
        if cell not in learner.node.cell_numbers:
            raise HTTPException(404, f"node {node_id!r} has no cell {cell}")
        return _Cell(learner, learner.node.cell_numbers.index(cell))

    Found = Annotated[_Cell, Depends(find)]

    async def override(request: Request, found: _Cell, **changes: object) -> Any:
        node = found.learner.node
        cell = node.cell_numbers[found.position]
        await store.override(node, cell, **changes)
        audit.info("%s called %s", requester(request), request.url.path)
        return (await find(node.node_id, cell)).view()

    @router.get("/nodes")
    async def list_nodes() -> list[dict[str, Any]]:
        """Counts are since this replica took the node, and null for another replica's nodes."""
        learners = {node_id: leased.learner for node_id, leased in store.table.leased.items()}
        nodes = {node_id: known.node for node_id, known in (store.table.roster | learners).items()}
        return [
            {
                "node_id": node_id,
                "cells": node.cell_numbers,
                "rounds_learned": learners[node_id].num_learned if node_id in learners else None,
                "rounds_missed": learners[node_id].num_missed if node_id in learners else None,
            }
            for node_id, node in sorted(nodes.items())
        ]

    @router.get("/cells")
    async def list_cells() -> Response:
        views = []
        for node_id in sorted(store.table.roster):
            if learner := await store.learner(node_id):
                views += learner.views(range(len(learner.node.cell_numbers)))
        return Response(to_json(views), media_type="application/json")

    @router.get(one_cell)
    async def show(found: Found) -> Any:
        """`gain` is the measured gain in mean score over no signal, with its 90% interval.

        It is null until it is known. `node_gain` is its mean over the node's cells. With OLAS,
        `beliefs` has each level's expected gain at the present load.
        """
        return found.view()

    @router.post(one_cell + "/pause")
    async def pause(request: Request, found: Found) -> Any:
        """Send no signal and learn nothing. What was learned is kept."""
        return await override(request, found, mode="paused")

    @router.post(one_cell + "/pin")
    async def pin(request: Request, found: Found, body: Pin) -> Any:
        """Send these levels every round, and go on learning from their scores."""
        found.check("levels", body.levels)
        return await override(request, found, mode="pinned", pinned=body.levels)

    @router.post(one_cell + "/resume")
    async def resume(request: Request, found: Found) -> Any:
        """End a pause or a pin."""
        return await override(request, found, mode="learning")

    @router.post(one_cell + "/reset")
    async def reset(request: Request, found: Found) -> Any:
        """Forget all that was learned. The mode and the range stay."""
        return await override(request, found, reset_at_us=time.time_ns() // 1000)

    @router.put(one_cell + "/range")
    async def narrow(request: Request, found: Found, body: Range) -> Any:
        """Let the learner choose only among these levels."""
        found.check("highest", body.highest)
        if any(low > high for low, high in zip(body.lowest, body.highest, strict=True)):
            raise InputError("lowest must not be above highest")
        return await override(request, found, lowest=body.lowest, highest=body.highest)

    return router
