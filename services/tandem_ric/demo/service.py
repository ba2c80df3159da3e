"""Start the demo's servers and relays, and step both cells against the wall clock."""

import asyncio
import copy
import gc
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from aiohttp import web

from tandem_ric.demo.cell import RelayedWorld
from tandem_ric.demo.comparison import Comparison, Results
from tandem_ric.demo.origin import origin_app
from tandem_ric.demo.playback import Playback, PlayerReport
from tandem_ric.demo.relay import UeRelay
from tandem_ric.demo.side import Side
from tandem_ric.demo.video import Video
from tandem_ric.demo.website import Website
from tandem_ric.interfaces.e2.node import E2Node

# Lag beyond this is not caught up. Chosen; it bounds the burst of ticks that follows a pause.
_MAX_LAG_S = 0.5
# Chosen: too short to notice on Ctrl-C.
_POLL_S = 0.05


@dataclass(frozen=True)
class Wiring:
    """Where the demo listens, and where it finds the xApp and the gateway's media port."""

    page: socket.socket
    origin: socket.socket
    gateway_port: int
    e2_address: str
    stop_gateway: Callable[[], object]


@dataclass(frozen=True)
class Run:
    """What the demo plays.

    Attributes:
        world: The node, before its first tick. Each side gets a copy.
        scripts: The players', by package name.
        about: What the page says of the run.
        ticks: How many to run once the page is opened, or None for no end.
        warm_up_s: The first part of those, which the results leave out.
    """

    world: RelayedWorld
    video: Video
    scripts: Mapping[str, Path]
    about: Mapping[str, Any]
    ticks: int | None = None
    warm_up_s: float = 0.0


async def run_demo(
    run: Run,
    wiring: Wiring,
    on_ready: Callable[[], object],
    should_stop: Callable[[], bool],
) -> Results:
    """Wait for the page, and play until the run ends or `should_stop` says so."""
    _compile_kernels(run.world)
    async with AsyncExitStack() as stack:
        await _serve(stack, origin_app(run.video), wiring.origin)
        world, twin = copy.deepcopy(run.world), copy.deepcopy(run.world)
        node = stack.enter_context(E2Node(wiring.e2_address, world.node, world.cells))
        # It stops before the origin and the node do, or it would report their loss.
        stack.push_async_callback(asyncio.to_thread, wiring.stop_gateway)
        with_signals = await _side(stack, world, wiring.gateway_port)
        no_ric = await _side(stack, twin, wiring.origin.getsockname()[1])
        comparison = Comparison((with_signals, no_ric), run.warm_up_s)
        website = Website(comparison, run.scripts, run.about)
        await _serve(stack, website.app, wiring.page)

        async def until(condition: Callable[[], bool]) -> None:
            while not (condition() or should_stop()):
                node.wait(0)
                await asyncio.sleep(_POLL_S)

        await until(lambda: node.connected)
        gc.freeze()  # a full collection over all that was imported would take several ticks
        on_ready()
        await until(lambda: website.has_page)
        due_s = time.monotonic()
        for _ in range(run.ticks) if run.ticks else count():
            if should_stop():
                break
            node.wait(0)  # applies what the xApp has sent
            node.report(comparison.step(time.monotonic() - due_s, website.has_page))
            await website.send_tick()
            due_s = max(due_s, time.monotonic() - _MAX_LAG_S) + world.node.tick_s
            await asyncio.sleep(due_s - time.monotonic())
        return comparison.results()


def _compile_kernels(world: RelayedWorld) -> None:
    """Run a round on a copy, so that no tick that is timed has to compile."""
    twin, playback = copy.deepcopy(world), Playback()
    for _ in range(world.node.round_ticks):
        twin.carry(np.ones_like(world.player_ids))
    playback.add(PlayerReport())
    playback.score()


async def _side(stack: AsyncExitStack, world: RelayedWorld, server_port: int) -> Side:
    relays = (UeRelay(ue_id, server_port) for ue_id in world.player_ids.tolist())
    return Side(world, [await stack.enter_async_context(r) for r in relays])


async def _serve(stack: AsyncExitStack, app: web.Application, listener: socket.socket) -> None:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_MAX_LAG_S)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener).start()
