"""What an operator has told each cell's learner to do."""

from typing import Literal

from pydantic import BaseModel

from tandem_ric.core.topology import MAX_LEVELS
from tandem_ric.interfaces.sdl.records import Record

Pair = tuple[int, int]  # downlink, uplink


class CellOverrides(BaseModel):
    """A paused cell gets no signal and learns nothing. A pinned one still learns from its pin.

    Attributes:
        lowest, highest: The levels that a learning cell may choose from.
        reset_at_us: When the learner was last told to forget. State from before it is void.
        given_at_us: When these orders last changed. Of two copies, the later holds.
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
    """By cell id; cells that were never given an order are left out."""

    cells: dict[int, CellOverrides] = {}

    def of(self, cell: int) -> CellOverrides:
        return self.cells.get(cell) or CellOverrides()
