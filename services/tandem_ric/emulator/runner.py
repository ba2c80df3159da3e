"""The emulator's main loop: step the node at the set speed, and report each tick over E2."""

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
TIMEOUTS = Counter("tandem_emulator_timeouts", "Waits that were given up.", ["awaited"])
ROUND_TRIP = Histogram(
    "tandem_emulator_control_seconds",
    "From an indication sent to its control applied.",
    buckets=LATENCY_BUCKETS_S,
)

# Chosen: time for an xApp that was started together with the emulator to listen.
_CONNECT_TIMEOUT_S = 5.0
# For a control or a signal. Chosen; it must exceed the longest tick.
_REPLY_TIMEOUT_S = 2.0
# How often a wait checks whether to stop. Chosen so that Ctrl-C feels immediate.
_STOP_POLL_S = 0.1
# Lag beyond this is not caught up. Chosen; it bounds the burst of ticks that follows a stall.
_MAX_LAG_S = 0.5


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
    """Runs the ticks of one emulation.

    Faster than real time, it runs in lockstep: it waits for each control and signal, so that the
    run is repeatable. After a timeout it does not wait for that peer until the peer sends again.

    Attributes:
        e2_dropped: Whether the E2 connection that the run began with has ended.
    """

    def __init__(
        self, world: World, node: E2Node, config: RunConfig, stop: threading.Event
    ) -> None:
        self._world, self._node, self._config, self._stop = world, node, config, stop
        self._in_lockstep = config.speed > 1
        self._expects_control = self._expects_signal = True
        self.e2_dropped = False

    def run(self) -> None:
        """Run until the configured end, or until `stop` is set."""
        cells, config, info = self._world.cells, self._config, self._world.node
        last_tick = config.planned_ticks(info.tick_s) or math.inf
        connections = self._node.num_connections
        due_s = time.monotonic()
        ends_at_s = due_s + (config.duration_s or math.inf)
        while cells.tick < last_tick and not self._stop.is_set():
            round_number, tick_in_round = divmod(cells.tick, info.round_ticks)
            if tick_in_round == 0:
                # Checked once a round, so that a run on schedule ends by its tick count instead.
                if time.monotonic() >= ends_at_s:
                    return
                self._await_signal(round_number)
            # With no xApp to wait for, unlimited speed would only load a CPU: run in real time.
            has_xapp = self._expects_control and self._node.connected
            period_s = info.tick_s / (config.speed if has_xapp or config.speed < math.inf else 1)
            due_s = max(due_s, time.monotonic() - _MAX_LAG_S) + period_s
            self._tick(due_s)
            while not self._stop.is_set() and (left_s := due_s - time.monotonic()) > 0:
                self._node.wait(min(left_s, _STOP_POLL_S))
            if not self._node.connected or self._node.num_connections != connections:
                self.e2_dropped = True
            if not self._node.connected:
                self._node.wait(0)

    def connect(self) -> None:
        """Wait briefly for the E2 connection, so that a run usually starts under RIC control."""
        deadline_s = time.monotonic() + _CONNECT_TIMEOUT_S
        while not (self._node.wait_until_connected(_STOP_POLL_S) or self._stop.is_set()):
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
        must_wait = self._in_lockstep and self._expects_control
        timeout_s = math.inf if must_wait else max(due_s - sent_at_s, 0.001)
        self._expects_control = self._node.wait_for_control(min(timeout_s, _REPLY_TIMEOUT_S))
        if self._expects_control:
            ROUND_TRIP.observe(time.monotonic() - sent_at_s)
        else:
            TIMEOUTS.labels("control").inc()

    def _await_signal(self, round_number: int) -> None:
        if not (self._in_lockstep and self._expects_control and self._node.connected):
            return
        # A signal sent during the last round shows that the rApp is back.
        if self._expects_signal or self._node.wait_for_signal(round_number - 1, 0):
            self._expects_signal = self._node.wait_for_signal(round_number, _REPLY_TIMEOUT_S)
            if not self._expects_signal:
                TIMEOUTS.labels("signal").inc()
