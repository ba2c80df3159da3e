"""One node's side of summed rates: its cells' shares of them, and its windows for the sum."""

import numpy as np

from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.sla.pooling import Part, Pool
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Usage

# The weight of one round in the moving average of demand by which rates are split. Chosen, so that
# shares follow a shift in demand within a few rounds.
_DEMAND_AVERAGING = 0.5


class PoolMember:
    """Splits each summed rate among cells by their demand, again at the start of every round."""

    def __init__(self, node: NodeInfo, attainment: Attainment, pool: Pool) -> None:
        self._node, self._attainment, self._pool = node, attainment, pool
        self._demand_kbps, self._round_kbps = np.zeros((2, *node.shape))
        self._round = self._ticks = 0
        pool.update(node.node_id, {})  # an earlier connection's part is void
        pool.listeners[node.node_id] = attainment.add_summed

    def add_demand(self, usage: Usage) -> None:
        number = usage.indication.tick // self._node.round_ticks
        if self._ticks and number != self._round:
            change_kbps = self._round_kbps / self._ticks - self._demand_kbps
            self._demand_kbps += _DEMAND_AVERAGING * change_kbps
            self._round_kbps[:] = self._ticks = 0
            self.split()
        self._round, self._ticks = number, self._ticks + 1
        self._round_kbps += usage.wanted_kbps

    def publish(self) -> None:
        """Give the pool this node's demand and last windows."""
        demand_kbps = self._attainment.objectives.pooled_demand(self._demand_kbps)
        windows = self._attainment.summed_windows
        parts = {s: Part(kbps, windows.get(s)) for s, kbps in demand_kbps.items()}
        self._pool.update(self._node.node_id, parts)

    def split(self) -> None:
        self.publish()
        objectives = self._attainment.objectives
        total_kbps = {s: self._pool.total_demand_kbps(s) for s in objectives.pooled}
        objectives.split_pooled(self._demand_kbps, total_kbps)
