# SPDX-License-Identifier: Apache-2.0
"""The node that a scenario describes, on ns-3, or in the emulator with ns-3's rates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tandem_ns3.cells import Ns3Cells
from tandem_ns3.ran import BYTES_PER_KBIT, LTE_PRBS, MAX_BUFFER_BYTES, MAX_UES
from tandem_ns3.rates import lone_ue_rates
from tandem_ric.core.messages import Indication
from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.radio.link import PACKET_KBIT
from tandem_ric.core.topology import NodeInfo, node_rate_table
from tandem_ric.errors import InputError
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace, TraceSet


def _check(scenario: Scenario, num_users: int) -> None:
    """Raise `InputError` for a scenario that ns-3 cannot run."""
    prbs = {count for cell in scenario.cells for count in cell.prbs}
    most_kbytes, packet_kbytes = MAX_BUFFER_BYTES // 1000, PACKET_KBIT * BYTES_PER_KBIT / 1000
    if scenario.rat != "lte":
        why = 'ns-3 has no NR; set rat = "lte"'
    elif unknown := prbs.difference(LTE_PRBS):
        why = f"cells: LTE has {', '.join(map(str, LTE_PRBS))} PRBs, not {min(unknown)}"
    elif num_users > MAX_UES:
        why = f"ns-3 takes at most {MAX_UES} UEs, not {num_users}; lower their number or the load"
    elif not packet_kbytes < scenario.buffer_kbytes <= most_kbytes:
        why = f"buffer_kbytes: ns-3 needs more than {packet_kbytes}, and at most {most_kbytes}"
    else:
        return
    raise InputError(f"{scenario.name}: {why}")


def _with_measured_rates(node: NodeInfo) -> NodeInfo:
    tables = [lone_ue_rates(*prbs) for prbs in node.prbs.T.tolist()]
    return replace(node, kbps_per_prb=node_rate_table(tables))


class Ns3World(World):
    """A world whose cells are ns-3's, which run until `close`.

    Its load and guarantees are scaled by the emulator's rates, so that both get the same traffic
    and SLAs. Only then does the node take ns-3's rates, for its E2 setup.
    """

    cells: Ns3Cells

    def __init__(
        self, scenario: Scenario, traces: Sequence[Trace], seed: int, ticks: int | None = None
    ) -> None:
        super().__init__(scenario, traces, seed, ticks)
        users = self.workload.users
        _check(scenario, len(users.members.cell))
        self.node = _with_measured_rates(self.node)
        self.cells = Ns3Cells(scenario, self.node, users, seed)

    def close(self) -> None:
        self.cells.close()

    def step(self) -> Indication:
        return self.cells.run_tick(self.workload.step(self.cells.tick))

    def metadata(self, logs: TraceSet) -> dict[str, Any]:
        return super().metadata(logs) | {"node_profile": "ns-3"}

    def ground_truth(self) -> dict[str, Any]:
        truth = super().ground_truth()
        del truth["totals"]  # they are of the emulator's queues, which carry nothing here
        truth["mobility"]["handovers"] = self.cells.handovers
        return truth


class WorldAtNs3Rates(World):
    """The emulator with ns-3's rate at each CQI, and the same traffic and SLAs as `Ns3World`."""

    def __init__(
        self, scenario: Scenario, traces: Sequence[Trace], seed: int, ticks: int | None = None
    ) -> None:
        super().__init__(scenario, traces, seed, ticks)
        self.node = _with_measured_rates(self.node)
        ue_count, buffer_kbit = self.workload.users.members.ue_count, 8 * scenario.buffer_kbytes
        self.cells = CellModel(self.node, ue_count, scenario.applications(), buffer_kbit)
