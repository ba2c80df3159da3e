"""What an operator has told each cell's learner to do."""

import logging
from typing import Literal

from pydantic import BaseModel

from tandem_ric.core.topology import MAX_LEVELS, NodeInfo
from tandem_ric.interfaces.sdl.records import Record, UnreadableError

log = logging.getLogger(__name__)

Pair = tuple[int, int]  # downlink, uplink


class CellOverrides(BaseModel):
    """A paused cell gets no signal and learns nothing. A pinned one still learns from its pin.

    Attributes:
        lowest, highest: The levels that a learning cell may choose from.
        reset_at_us: When the learner was last told to forget. State from before it is void.
        given_at_us: When these last changed. Of two copies, the later holds.
    """

    mode: Literal["learning", "paused", "pinned"] = "learning"
    pinned: Pair = (0, 0)
    lowest: Pair = (0, 0)
    highest: Pair = (MAX_LEVELS - 1, MAX_LEVELS - 1)
    reset_at_us: int = 0
    given_at_us: int = 0

    @property
    def bounds(self) -> tuple[Pair, Pair]:
        """The lowest and highest levels that may be posted."""
        if self.mode == "learning":
            return self.lowest, self.highest
        fixed = self.pinned if self.mode == "pinned" else (0, 0)
        return fixed, fixed


class Overrides(Record):
    """One node's overrides, by cell id. Cells that never had one are left out."""

    cells: dict[int, CellOverrides] = {}

    def of(self, cell: int) -> CellOverrides:
        return self.cells.get(cell) or CellOverrides()

    def change(self, cell: int, changes: dict[str, object], now_us: int) -> None:
        """Set fields of a cell's `CellOverrides`, dated after its last change."""
        given_at_us = max(now_us, self.of(cell).given_at_us + 1)
        self.cells[cell] = self.of(cell).model_copy(update=changes | {"given_at_us": given_at_us})


def read_overrides(node: NodeInfo, key: str, data: bytes | None) -> Overrides:
    """Return a node's stored overrides. If they cannot be read, all of its cells are paused."""
    try:
        return Overrides.from_bytes(key, data) if data else Overrides()
    except UnreadableError as error:
        log.error("%s; the node's cells are paused", error)
        return Overrides(cells={cell: CellOverrides(mode="paused") for cell in node.cell_numbers})
