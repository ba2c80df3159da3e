"""How often each node's learner has been saved, which falls only if the SDL loses writes."""

from collections import OrderedDict
from contextlib import suppress

from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.rapp.state.learner import Cursor

_REMEMBERED_NODES = 20_000  # as many as an xApp serves


class SaveCounts:
    """If a count drops, the node's state counts as lost for `wait_s`, or until it is saved."""

    def __init__(self, wait_s: float) -> None:
        self._wait_s = wait_s
        self._counts: OrderedDict[str, int] = OrderedDict()
        self._doubted_until_s: dict[str, float] = {}

    def note(self, node_id: str, cursor: bytes | None, now_s: float) -> None:
        """Take a node's stored cursor."""
        count = 0
        with suppress(UnreadableError):
            count = Cursor.from_bytes(node_id, cursor).saves if cursor else 0
        has_fallen = count < self._counts.get(node_id, 0)
        if has_fallen and now_s < self._doubted_until_s.setdefault(node_id, now_s + self._wait_s):
            return
        self._doubted_until_s.pop(node_id, None)
        self._counts[node_id] = count
        self._counts.move_to_end(node_id)
        if len(self._counts) > _REMEMBERED_NODES:
            self._doubted_until_s.pop(self._counts.popitem(last=False)[0], None)

    def is_lost(self, node_id: str) -> bool:
        """Whether the SDL has lost saves of this node that were seen here."""
        return node_id in self._doubted_until_s

    def next(self, node_id: str) -> int:
        return self._counts.get(node_id, 0) + 1

    def on_saved(self, node_id: str) -> None:
        """Count this replica's own save, which the SDL may lose before it is read back."""
        self._counts[node_id] = self.next(node_id)
        self._doubted_until_s.pop(node_id, None)
