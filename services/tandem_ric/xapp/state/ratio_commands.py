"""Which ratio commands a gNB is due, given what it has acknowledged on this connection."""

import math
from collections import deque

import numpy as np

from tandem_ric.core.messages import Cause, Control, ControlOutcome
from tandem_ric.core.ratios import Ratios
from tandem_ric.core.topology import NodeInfo
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply

# Nothing reads a ratio back, so one that is not the configured one is sent again this often, in
# case another client has changed it. A refused one is too. Chosen as the longest near-RT loop.
_REPEAT_S = 1.0
_UNKNOWN = 101, 0  # no pair of ratios, and every min is below it


class RatioCommands:
    """At most one batch of commands awaits its reply, and the newest ratios wait behind it.

    What is in force at first is unknown, since a controller that was killed leaves its ratios
    behind. So the first batch sets every slice that may be set, if only to its configured ratios.

    Attributes:
        outcomes: The answers to controls, until the caller takes them.
        sent_at_s: When the batch that awaits its reply was sent; infinite if none does.
    """

    def __init__(self, node: NodeInfo) -> None:
        assert node.rrm_policy
        self._node, self._policy = node, node.rrm_policy
        self._settable = [tuple(at) for at in np.argwhere(self._policy.is_settable).tolist()]
        self._configured = self._pairs(self._policy.configured)
        self._in_force = [_UNKNOWN] * len(self._settable)
        self._awaited: deque[Control | None] = deque()
        self._repeat_at_s = self._retry_at_s = -math.inf
        self.outcomes: deque[ControlOutcome] = deque()
        self.sent_at_s = math.inf

    @property
    def is_waiting(self) -> bool:
        return bool(self._awaited)

    def for_control(self, control: Control | None, now_s: float) -> list[RatioCommand]:
        """Return what to send now for a control, or with None for the configured ratios."""
        if self._awaited or now_s < self._retry_at_s:
            return []
        ratios = control.ratios if control and control.ratios else self._policy.configured
        is_repeat = now_s >= self._repeat_at_s
        self._repeat_at_s = now_s + _REPEAT_S if is_repeat else self._repeat_at_s
        if commands := self._commands(ratios, is_repeat):
            self._awaited.append(control)
            self.sent_at_s = now_s
        elif control:
            self.outcomes.append(ControlOutcome(control))
        return commands

    def for_exit(self) -> list[RatioCommand]:
        """Return what brings the configured ratios back, if this connection has sent anything."""
        has_sent = self._repeat_at_s > -math.inf
        commands = self._commands(self._policy.configured, is_repeat=False) if has_sent else []
        if commands:
            self._awaited.append(None)
        return commands

    def on_reply(self, reply: Reply, now_s: float) -> None:
        control = self._awaited.popleft() if self._awaited else None
        self.sent_at_s = math.inf
        if reply.error:
            self._in_force, self._retry_at_s = [_UNKNOWN] * len(self._settable), now_s + _REPEAT_S
        if control:
            cause = Cause.CONTROL_FAILED if reply.error else None
            self.outcomes.append(ControlOutcome(control, cause=cause, detail=reply.error or ""))

    def _pairs(self, ratios: Ratios) -> list[tuple[int, int]]:
        """Return the min and the max of each cell and slice that may be set."""
        minimum, maximum = ratios.minimum.tolist(), ratios.maximum.tolist()
        return [(minimum[c][s], maximum[c][s]) for c, s in self._settable]

    def _commands(self, ratios: Ratios, is_repeat: bool) -> list[RatioCommand]:
        earlier, self._in_force = self._in_force, self._pairs(ratios)
        states = zip(self._settable, self._in_force, earlier, self._configured, strict=True)
        # Min ratios fall before any rises, so that they never total more than the cell.
        due = sorted(
            (wanted[0] - was[0], at, wanted)
            for at, wanted, was, configured in states
            if wanted != was or (is_repeat and wanted != configured)
        )
        per_cell, slice_ids = self._policy.per_cell, self._node.slice_ids
        commands = (
            RatioCommand(cell if per_cell else None, slice_ids[index], *wanted)
            for _, (cell, index), wanted in due
        )
        return list(dict.fromkeys(commands))
