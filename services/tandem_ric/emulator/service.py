"""Start the emulator: its E2 connection, its main loop and its HTTP port."""

import asyncio
import copy
import threading
from collections.abc import Callable

from tandem_ric.emulator.runner import RunConfig, Runner
from tandem_ric.emulator.scenario_slas import ScenarioSlas
from tandem_ric.emulator.supervision import RunOutcome, Supervision
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.e2.node import E2Node
from tandem_ric.interfaces.http.server import Endpoint, create_app, serve
from tandem_ric.scenario.world import World

# Between attempts to post the SLAs. Chosen: well within one default round.
_RETRY_S = 0.25
# Between checks for the supervisor's go-ahead. Chosen: too short to notice at start-up.
_POLL_S = 0.02


async def run_emulator(
    endpoint: Endpoint,
    addresses: tuple[str, str],
    world: World,
    config: RunConfig,
    metadata: dict[str, object],
    supervision: Supervision,
) -> None:
    """Run until the end that `config` sets, or until SIGINT or SIGTERM.

    Args:
        addresses: The xApp's E2 address and A1 URL.
        metadata: The constant keys of `/v1/run`.
    """
    twin = copy.deepcopy(world)  # compiles the kernels before any tick is timed
    twin.step()
    twin.cells.applications.close_round()
    del twin
    e2_address, a1_url = addresses
    node = E2Node(e2_address, world.node, world.cells, endpoint.security)
    a1, stop = A1Client(a1_url, endpoint.security), threading.Event()
    slas = ScenarioSlas(a1, world)
    app = create_app(
        "Tandem emulator",
        endpoint.security,
        why_unready=lambda: None if node.connected else "no xApp is connected",
        metrics=lambda: iter(()),
    )

    @app.get("/v1/run")
    async def describe() -> dict[str, object]:
        return metadata | {"ticks": world.cells.tick} | slas.report()

    def post() -> bool:
        # Until the xApp has accepted this node, its cells and their SLAs may be another's.
        return node.connected and slas.post()

    def retry_post() -> None:
        while not (stop.wait(_RETRY_S) or post()):
            pass

    def wait_for_supervisor(wait: Callable[[float], object]) -> None:
        while not (stop.is_set() or supervision.proceed.acquire(blocking=False)):
            wait(_POLL_S)

    def emulate() -> None:
        wait_for_supervisor(stop.wait)
        if stop.is_set():
            return
        with node:
            runner = Runner(world, node, config, stop)
            runner.connect()
            if not post():
                threading.Thread(target=retry_post, daemon=True).start()
            wait_for_supervisor(node.wait)
            runner.run()
            ticks, truth = world.cells.tick, world.ground_truth()
            outcome = RunOutcome(ticks=ticks, e2_dropped=runner.e2_dropped, ground_truth=truth)
            supervision.report(outcome)

    try:
        await serve(app, endpoint, asyncio.to_thread(emulate))
    finally:
        stop.set()
