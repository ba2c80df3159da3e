"""Rates summed over the cells of several nodes: each node's share, and the sum's windows.

A statement is `pooled` if its rate is a sum over its scope, and "summed" if that has several cells.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from tandem_ric.core.sla.statements import Sla, Statement
from tandem_ric.core.sla.windows import Window, judge_rate


class WindowRates(NamedTuple):
    """A node's last window under a summed guarantee, as means summed over its cells in scope."""

    number: int
    served_kbps: float
    wanted_kbps: float
    unknown: int  # bits of `Unknown`


class Part(NamedTuple):
    """What one node adds to a summed statement."""

    demand_kbps: float
    window: WindowRates | None = None


class Pool:
    """The parts of all nodes that report, whichever replica serves them.

    A window of the sum ends when each of them has ended one since the last. Nodes have no common
    clock, so the windows that are added up may lie up to one window apart.

    Attributes:
        listeners: By node, what to call with each window of a sum that it has a part in.
    """

    def __init__(self) -> None:
        self._parts: defaultdict[Statement, dict[str, Part]] = defaultdict(dict)
        self._by_node: dict[str, dict[Statement, Part]] = {}
        self._ended: defaultdict[Statement, dict[str, WindowRates]] = defaultdict(dict)
        self.listeners: dict[str, Callable[[Sla, Window], None]] = {}

    def parts_of(self, node_id: str) -> Mapping[Statement, Part]:
        return self._by_node.get(node_id, {})

    def total_demand_kbps(self, statement: Statement) -> float:
        return sum(part.demand_kbps for part in self._parts[statement].values())

    def update(self, node_id: str, parts: Mapping[Statement, Part]) -> None:
        """Replace a node's parts. With none, it leaves the pool."""
        earlier = self._by_node.pop(node_id, {})
        for statement in earlier.keys() - parts.keys():
            del self._parts[statement][node_id]
            self._ended[statement].pop(node_id, None)
            if not self._parts[statement]:
                del self._parts[statement], self._ended[statement]
        if parts:
            self._by_node[node_id] = dict(parts)
        for statement, part in parts.items():
            self._parts[statement][node_id], was = part, earlier.get(statement)
            if isinstance(statement, Sla) and part.window and part.window != (was and was.window):
                self._ended[statement][node_id] = part.window
                if len(self._ended[statement]) == len(self._parts[statement]):
                    self._judge(statement)

    def keep_only(self, node_ids: Collection[str]) -> None:
        """Give the shares of all other nodes to these."""
        for node_id in [node_id for node_id in self._by_node if node_id not in node_ids]:
            self.update(node_id, {})

    def _judge(self, sla: Sla) -> None:
        """Judge one window of a summed guarantee, and tell the nodes that have a part in it."""
        windows = self._ended.pop(sla)
        _, served_kbps, wanted_kbps, unknown = zip(*windows.values(), strict=True)
        totals = float(sum(served_kbps)), float(sla.threshold), float(sum(wanted_kbps))
        outcome = Window(judge_rate(*totals, reduce(or_, unknown))[0])
        for node_id in windows.keys() & self.listeners.keys():
            self.listeners[node_id](sla, outcome)
