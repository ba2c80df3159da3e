# SPDX-License-Identifier: Apache-2.0
"""Run an ns-3 world as an E2 node of a live xApp."""

import logging
import math
import signal
import threading
from contextlib import closing
from typing import Any

from tandem_ns3.world import Ns3World
from tandem_ric.emulator.runner import RunConfig, Runner
from tandem_ric.emulator.scenario_slas import ScenarioSlas
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.e2.node import E2Node
from tandem_ric.interfaces.security import Security

log = logging.getLogger(__name__)

# Chosen: time for an xApp that was started together with the node to listen.
_CONNECT_TIMEOUT_S = 30.0


def run_node(world: Ns3World, e2: str, a1_url: str, ticks: int | None) -> dict[str, Any]:
    """Run for `ticks`, or until SIGINT or SIGTERM, and return the xApp's summary of the node.

    ns-3 is seldom as fast as real time, so each tick waits for its control instead of a clock.
    """
    security, stop = Security.from_environment(), threading.Event()
    node = E2Node(e2, world.node, world.cells, security)
    with closing(A1Client(a1_url, security)) as a1, node:
        if not node.wait_until_connected(_CONNECT_TIMEOUT_S):
            raise InputError(f"no xApp answers at {e2}; start one with `tandem xapp`")
        if not ScenarioSlas(a1, world).post():
            raise InputError(f"the scenario's SLAs could not be posted to {a1_url}; see --a1")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        runner = Runner(world, node, RunConfig(math.inf, ticks), stop)
        runner.run()
        if runner.e2_dropped:
            raise InputError("the E2 connection dropped, so the xApp has no results for the run")
        summary: dict[str, Any] = a1.call("GET", f"/v1/nodes/{world.node.node_id}/summary")
    if (missed := world.cells.tick - summary["ticks"]) > 0:
        summary["ticks_missed"] = missed
        log.warning("the xApp missed %d of %d ticks", missed, world.cells.tick)
    return summary
