"""The emulator's clock: steps the world, reports each tick over E2, and keeps the pace."""

import logging
import math
import threading
import time
from dataclasses import dataclass

from prometheus_client import Counter, Histogram

from tandem_ric.interfaces.e2.node import E2Node
from tandem_ric.interfaces.http.exposition import LATENCY_BUCKETS_S
from tandem_ric.scenario.world import World

log = logging.getLogger(__name__)

TICKS = Counter("tandem_emulator_ticks", "Ticks emulated.")
LOCAL_TICKS = Counter("tandem_emulator_local_ticks", "Ticks scheduled with no control in force.")
TIME_OUTS = Counter("tandem_emulator_timeouts", "Waits that were given up.", ["awaited"])
ROUND_TRIP = Histogram(
    "tandem_emulator_control_seconds",
    "From an indication sent to its control applied.",
    buckets=LATENCY_BUCKETS_S,
)

_CONNECT_S = 5.0
_WAIT_S = 2.0
_SLICE_S = 0.1  # the longest that a wait goes without looking whether to stop
# After a longer stall the schedule starts afresh, instead of racing to catch up.
_MOST_BEHIND_S = 0.5


@dataclass(frozen=True, slots=True)
class RunConfig:
    """How fast to run, and for how long.

    Attributes:
        speed: Emulated seconds per second; infinite for as fast as the loop can go.
        ticks, duration_s: The run ends at whichever comes first. A duration is wall-clock time.
    """

    speed: float = 1.0
    ticks: int | None = None
    duration_s: float | None = None

    def planned_ticks(self, tick_s: float) -> int | None:
        """Return the length of the run, if it can be known beforehand."""
        by_clock = (self.duration_s or math.inf) * self.speed / tick_s
        planned = min(self.ticks or math.inf, by_clock)
        return max(round(planned), 1) if planned < 2**53 else None


class Runner:
    """Faster than real time, it waits for each control and signal, so the run is repeatable.

    A peer that lets a wait time out is not waited for again until it is heard from.

    Attributes:
        e2_dropped: Whether the connection that the run began with has ended.
    """

    def __init__(
        self, world: World, node: E2Node, config: RunConfig, stop: threading.Event
    ) -> None:
        self._world, self._node, self._config, self._stop = world, node, config, stop
        self._in_lockstep = config.speed > 1
        self._expects_control = self._expects_signal = True
        self.e2_dropped = False

    def run(self) -> None:
        cells, config, info = self._world.cells, self._config, self._world.node
        last_tick = config.planned_ticks(info.tick_s) or math.inf
        connections = self._node.num_connections
        due_s = time.monotonic()
        ends_at_s = due_s + (config.duration_s or math.inf)
        while cells.tick < last_tick and not self._stop.is_set():
            round_number, tick_in_round = divmod(cells.tick, info.round_ticks)
            if tick_in_round == 0:
                # A run that keeps its pace ends by its tick count, a moment after the clock.
                if time.monotonic() >= ends_at_s:
                    return
                self._await_signal(round_number)
            # With nobody to keep up with, "max" would only burn a core.
            paced = self._expects_control and self._node.connected
            period_s = info.tick_s / (config.speed if paced or config.speed < math.inf else 1)
            due_s = max(due_s, time.monotonic() - _MOST_BEHIND_S) + period_s
            self._tick(due_s)
            while not self._stop.is_set() and (left_s := due_s - time.monotonic()) > 0:
                self._node.wait(min(left_s, _SLICE_S))
            if not self._node.connected or self._node.num_connections != connections:
                self.e2_dropped = True
            if not self._node.connected:
                self._node.wait(0)

    def connect(self) -> None:
        """Give the xApp a moment, so that a run usually starts under control."""
        deadline_s = time.monotonic() + _CONNECT_S
        while not (self._node.wait_until_connected(_SLICE_S) or self._stop.is_set()):
            if time.monotonic() > deadline_s:
                log.warning("no xApp yet; the cells schedule by themselves until one answers")
                return

    def _tick(self, due_s: float) -> None:
        TICKS.inc()
        if not self._world.cells.has_control:
            LOCAL_TICKS.inc()
        indication = self._world.step()
        sent_at_s = time.monotonic()
        if not self._node.report(indication):
            return
        patient = self._in_lockstep and self._expects_control
        timeout_s = _WAIT_S if patient else min(max(due_s - sent_at_s, 0.001), _WAIT_S)
        self._expects_control = self._node.wait_for_control(timeout_s)
        if self._expects_control:
            ROUND_TRIP.observe(time.monotonic() - sent_at_s)
        else:
            TIME_OUTS.labels("control").inc()

    def _await_signal(self, round_number: int) -> None:
        if not (self._in_lockstep and self._expects_control and self._node.connected):
            return
        # A signal sent during the last round shows that the rApp is back.
        if self._expects_signal or self._node.wait_for_signal(round_number - 1, 0):
            self._expects_signal = self._node.wait_for_signal(round_number, _WAIT_S)
            if not self._expects_signal:
                TIME_OUTS.labels("signal").inc()
