"""The cell model's TCP beside the kernel's, through the same bottlenecks."""

import math
from dataclasses import replace

import numpy as np

from cell_checks.kernel_tcp import Bottleneck, Outcome
from tandem_ric.core.radio.applications import CLOSED_LOOP
from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.radio.queues import AIR_DELAY_S
from tandem_ric.core.radio.traffic.tcp import CORE_RTT_S, PAYLOAD_SHARE
from tandem_ric.scenario.spec import Scenario, SliceSpec
from tandem_ric.scenario.world import describe_node

RTT_MS = 1000 * (CORE_RTT_S + 2 * AIR_DELAY_S)
_SLICE = SliceSpec(name="tcp", sst=1, application="download", ues=1, traffic="closed-loop")


def emulated(link: Bottleneck, seconds: float, kbytes: float, tick_ms: int = 100) -> Outcome:
    """Download as `kernel_tcp.download` does, in a cell of one UE that carries the link's rate."""
    node = describe_node(Scenario(name="bottleneck", tick_ms=tick_ms, slices=[_SLICE]))
    node = replace(node, kbps_per_prb=np.full((2, 16), 1000 * link.mbps / node.prbs[0, 0]))
    cell = CellModel(node, np.array([[1]]), [CLOSED_LOOP["download"]], 8 * link.buffer_kbytes)
    ticks, size_kbit = round(seconds / node.tick_s), min(8 * kbytes, 2000 * link.mbps * seconds)
    wanted_kbps, served_kbit, waited = np.array([[size_kbit / seconds], [0]]), 0.0, 0.0
    while cell.tick < ticks and not math.isclose(PAYLOAD_SHARE * served_kbit, size_kbit):
        cell.step(wanted_kbps, np.array([15]), np.array([ticks - cell.tick]))
        if kbit := cell.delivery.served_kbit[0, 0]:
            served_kbit += kbit
            waited += kbit * (cell.delivery.delay_ms[0, 0] - 1000 * AIR_DELAY_S)
    return Outcome(PAYLOAD_SHARE * served_kbit / (cell.tick * tick_ms), waited / served_kbit)
