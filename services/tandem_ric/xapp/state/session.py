"""One node's connection to this replica: its `NodeContext`, and what needs a clock or a task."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping

import numpy as np

from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import Signal
from tandem_ric.core.sla.statements import Statement
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.interfaces.sdl.roster import Presence

# A node is silent, and its measurements are evidence of nothing, this long after its last report.
STALE_AFTER_S = 3.0


class Session:
    """What lasts as long as a connection.

    Attributes:
        ended: Resolves, with the reason, when this connection is to be closed.
        notified: The sequence number of the last report that went into a notification.
        watchers: Called after each tick.
    """

    def __init__(self, controller: Controller, setup: str, dialled_at_us: int) -> None:
        self.controller, self.node = controller, controller.node
        self.context = NodeContext(controller)
        self.signals = self.context.signals
        self.presence = Presence(
            session=secrets.token_hex(8), dialled_at_us=dialled_at_us, setup=setup
        )
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.notified = self.num_subscribers = 0
        self.watchers: set[Callable[[], None]] = set()
        self.decision_s = np.nan
        self._heard_at_s = time.monotonic()
        self._signal_due = asyncio.Event()

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._heard_at_s >= STALE_AFTER_S

    @property
    def is_fresh(self) -> bool:
        """Whether there are measurements to show."""
        return self.context.tick >= 0 and not self.is_silent

    def end(self, reason: str) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    def amend(self, wanted: Mapping[Statement, bool]) -> None:
        """Put into force the statements that map to True, and withdraw the others."""
        in_force = self.controller.objectives.places
        withdrawn = [s for s, keep in wanted.items() if not keep and s in in_force]
        added = [s for s, keep in wanted.items() if keep and s not in in_force]
        if withdrawn or added:
            self.context.amend(withdrawn, added)

    def post(self, signal: ControlSignal | None) -> None:
        """Take the rApp's signal, or with None withdraw it."""
        if signal and signal.valid_rounds:
            self.signals.post(np.array(signal.levels), signal.valid_rounds)
        else:
            self.signals.withdraw()
        self._signal_due.set()

    def pin(self, signal: ControlSignal | None) -> None:
        self.signals.pin(np.array(signal.levels) if signal else None)
        self._signal_due.set()

    async def next_signal(self) -> Signal:
        while not (signal := self.context.next_signal()):
            self._signal_due.clear()
            await self._signal_due.wait()
        return signal

    def after_send(self) -> bool:
        """Finish the tick once its control is sent. Return whether there is a new report."""
        self._heard_at_s = time.monotonic()
        reports = self.context.after_send()
        if self.signals.is_due:
            self._signal_due.set()
        for watcher in self.watchers:
            watcher()
        return bool(reports)
