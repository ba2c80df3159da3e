"""A change in which UEs a node has, or in their cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tandem_ric.core.arrays import Ints
from tandem_ric.core.radio.sharing import Membership


class Regrouping:
    """Matches U UEs with those before a change, by id.

    Attributes:
        members: After the change.
        is_new: Whether each UE has just arrived, shape (U,).
        has_moved: Whether it has just handed over, shape (U,).
        has_left: Whether each of the earlier UEs is gone.
    """

    def __init__(self, earlier: Membership, earlier_id: Ints, ue_count: Ints, ue_id: Ints) -> None:
        self.members = Membership(ue_count)
        _, self._was, self._now = np.intersect1d(earlier_id, ue_id, True, return_indices=True)
        self.is_new, self.has_left = np.ones(len(ue_id), bool), np.ones(len(earlier_id), bool)
        self.is_new[self._now] = self.has_left[self._was] = False
        self.has_moved = ~self.is_new & (self.carry(earlier.cell) != self.members.cell)

    def carry(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the earlier UEs' `values` in the new order, on the last axis. A new UE has 0."""
        carried = np.zeros((*values.shape[:-1], len(self.is_new)), values.dtype)
        carried[..., self._now] = values[..., self._was]
        return carried
