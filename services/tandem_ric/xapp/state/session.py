"""One node's connection to this replica."""

from collections.abc import Callable, Mapping

import numpy as np

from tandem_ric.core.control.commissioning import Commissioning
from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.sla.statements import Statement
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.interfaces.sdl.roster import Presence

Clock = Callable[[], float]  # monotonic, in seconds

# A node is silent, and its measurements are evidence of nothing, this long after its last report:
# three of the longest ticks that a node may have.
STALE_AFTER_S = 3.0


class Session:
    """A node's `NodeContext`, and what else lasts as long as its connection.

    Attributes:
        presence: Its entry in the roster.
        end_reason: Why the connection is to be closed, once it is.
        notified: The sequence number of the last round report that went into a notification.
        decision_s: How long the last decision took.
        commissioning: The check that is running, if one is.
        on_tick, on_end: Called after each tick, and when the session ends.
        on_signal: Called when a signal may be due to be sent.
    """

    def __init__(self, controller: Controller, presence: Presence, clock: Clock) -> None:
        self.controller, self.node, self._clock = controller, controller.node, clock
        self.context = NodeContext(controller)
        self.signals = self.context.signals
        self.presence = presence
        self.end_reason: str | None = None
        self.notified = 0
        self.decision_s = np.nan
        self.commissioning: Commissioning | None = None
        self.on_tick: set[Callable[[], None]] = set()
        self.on_end: set[Callable[[], None]] = set()
        self.on_signal: Callable[[], None] = lambda: None
        self._reported_at_s = clock()

    @property
    def is_silent(self) -> bool:
        return self._clock() - self._reported_at_s >= STALE_AFTER_S

    @property
    def is_fresh(self) -> bool:
        """Whether there are measurements to show."""
        return self.context.tick >= 0 and not self.is_silent

    def end(self, reason: str) -> None:
        if not self.end_reason:
            self.end_reason = reason
            for listener in self.on_end:
                listener()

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
            caps = signal.player_caps.to_core() if signal.player_caps else None
            self.signals.post(np.array(signal.levels), signal.valid_rounds, caps)
        else:
            self.signals.withdraw()
        self.on_signal()

    def pin(self, signal: ControlSignal | None) -> None:
        """Take the operator's signal, which overrides the rApp's, or with None withdraw it."""
        self.signals.pin(np.array(signal.levels) if signal else None)
        self.on_signal()

    def after_send(self) -> bool:
        """Finish the tick once its control is sent. Return whether there is a new round report."""
        self._reported_at_s = self._clock()
        reports = self.context.after_send()
        if self.signals.is_due:
            self.on_signal()
        for listener in self.on_tick:
            listener()
        return bool(reports)
