"""Whether slices' rates follow their RRM policy ratios, on a node whose answers prove nothing.

Rates are compared in PRBs, so a poor channel is no contradiction. Over each span of ticks:

- A slice *contradicts* its ratios if it uses more than its max, or if it is backlogged below its
  min while other slices use those PRBs.
- It *obeys* them if it uses what `share_among_slices` gives it, and would have had clearly another
  share under its configured ratios.
- Otherwise the traffic has not tested them.
"""

import math
from collections import deque

import numpy as np

from tandem_ric.core.arrays import Bools, Floats
from tandem_ric.core.ratios import Ratios, prbs_of, share_among_slices
from tandem_ric.core.sla.objectives import Place
from tandem_ric.core.sla.statements import Allocation, Statement
from tandem_ric.core.topology import Direction, NodeInfo
from tandem_ric.core.usage import Unknown, Usage

# A span is this long, and has at least this many ticks. Chosen to average over HARQ and TDD, and
# yet to settle a policy's status while its client waits.
_SPAN_MS, _SPAN_TICKS = 500, 3
# The most that PRBs inferred from a rate are off by. Chosen to cover the overheads of any usual
# PDCCH and DM-RS configuration.
_RELATIVE_ERROR = 0.2
_UNTESTED = (
    "was sent this slice's ratios, but they are not yet confirmed: no traffic that is known to be "
    "the slice's has tested them (`tandem check` can)"
)


def tolerance(prbs: Floats) -> Floats:
    """Return how far measured PRBs may be from `prbs` by error and rounding alone."""
    return _RELATIVE_ERROR * prbs + 1


def lag_ticks(node: NodeInfo) -> int:
    """Return how many reports may pass after a control before one is wholly under it."""
    delay_ms = node.rrm_policy.delay_ms if node.rrm_policy else 0
    return math.ceil(2 * delay_ms / node.tick_ms) + node.capabilities.control_period_ticks


def span_ticks(node: NodeInfo) -> int:
    return max(math.ceil(_SPAN_MS / node.tick_ms), _SPAN_TICKS)


class RatioEvidence:
    """What a node's rates have shown of each slice's ratios, since it connected.

    Attributes:
        awaited: The statements that no whole span has been under yet, each with the count of ticks
            after which one may start.
    """

    def __init__(self, node: NodeInfo) -> None:
        assert node.rrm_policy
        self._node, self._policy = node, node.rrm_policy
        self._lag_ticks, self._span_ticks = lag_ticks(node), span_ticks(node)
        # A report may be under any ratios that were lately sent, or that were then in force.
        self._recent: deque[Ratios] = deque(maxlen=2 * self._lag_ticks)
        self._num_ticks = self._span_start = 0
        self._sums = np.zeros((5, *node.shape))
        self._has_obeyed = np.zeros(node.shape[2], dtype=bool)
        self._contradictions: dict[int, dict[int | None, str]] = {}  # by slice, then by cell
        self.awaited: dict[Statement, int] = {}

    def on_accepted(self, statement: Statement) -> None:
        """Note that the node has acknowledged the first control under a statement."""
        self.awaited[statement] = self._num_ticks + self._lag_ticks

    def add(self, usage: Usage, accepted: Ratios, decided: Ratios) -> None:
        """Add a tick, with the last ratios that the node acknowledged and those that follow it."""
        self._num_ticks += 1
        if len(self._recent) < 2 * self._lag_ticks:
            self._span_start = self._num_ticks
        else:
            recent, capacity = np.array(self._recent), self._node.prbs
            low, high = recent[:, 0].min(axis=0), recent[:, 1].max(axis=0)
            is_hidden = (usage.unknown & Unknown.BUFFER.value) > 0
            bounds = prbs_of(low, capacity), prbs_of(high, capacity)
            self._sums += (usage.used_prbs(), *bounds, usage.buffer_kbit > 0, is_hidden)
        self._recent.extend((accepted, decided))
        if self._num_ticks - self._span_start == self._span_ticks:
            used, low, high, backlogged, hidden = self._sums / self._span_ticks
            self._judge(used, low, high, backlogged == 1, hidden > 0)
            self.awaited = {s: n for s, n in self.awaited.items() if n > self._span_start}
            self._sums[:], self._span_start = 0, self._num_ticks

    def note(self, slice_index: int, why_not: str | None) -> None:
        """Take a finding on a slice in all cells: why it did not obey, or None if it did."""
        self._has_obeyed[slice_index] = not why_not
        self._contradictions[slice_index] = {None: why_not} if why_not else {}

    def doubt(self, statement: Statement, place: Place) -> str | None:
        """Say why an acknowledged statement is not known to be applied, if it is not."""
        for cell, why in self._contradictions.get(place.slice, {}).items():
            if cell is None or cell in place.cells:
                return why
        if isinstance(statement, Allocation) and self._recent:
            is_held = self._policy.is_settable[place.cells, place.slice]
            given = self._recent[-1].minimum[place.cells, place.slice][is_held].min(initial=100)
            if given < statement.min_percent:
                return (
                    f"is sent a min ratio of only {given}% for this slice, since a ratio binds "
                    "both directions, and other minimums or a limit leave no more"
                )
        return None if self._has_obeyed[place.slice] else _UNTESTED

    def _judge(
        self, used: Floats, low: Floats, high: Floats, is_backlogged: Bools, is_hidden: Bools
    ) -> None:
        """Take a span's means (2, C, S). A slice's queue `is_hidden` if it was not measured."""
        node, capacity = self._node, self._node.prbs[..., None]
        # UEs of no known slice may be this slice's own.
        by_others = used[..., : -1 if node.lists_unassigned else None].sum(axis=2)[..., None] - used
        is_over = (used > high + tolerance(high)) & (high < capacity)
        is_denied = is_backlogged & (used < low - tolerance(low))
        is_denied &= by_others > capacity - low + tolerance(low)
        is_contradicted = (is_over | is_denied) & self._policy.is_settable
        obeys = self._obeys(used, low, high, is_backlogged, is_hidden)
        for cell, index in np.argwhere(obeys.any(axis=0) & ~is_contradicted.any(axis=0)).tolist():
            self._has_obeyed[index] = True
            for key in (cell, None):
                self._contradictions.get(index, {}).pop(key, None)
        for d, cell, index in np.argwhere(is_contradicted)[::-1].tolist():
            at = d, cell, index
            breach = (
                f"above its max of {high[at]:.0f}"
                if is_over[at]
                else f"with data waiting, while other slices used its min of {low[at]:.0f}"
            )
            self._has_obeyed[index] = False
            self._contradictions.setdefault(index, {})[cell] = (
                f"acknowledged this slice's ratios, but its rates contradict them: in cell "
                f"{node.cell_numbers[cell]} it used {used[at]:.0f} {Direction(d).name.lower()} "
                f"PRBs, {breach}"
            )

    def _obeys(
        self, used: Floats, low: Floats, high: Floats, is_backlogged: Bools, is_hidden: Bools
    ) -> Bools:
        """Return where a slice used what its ratios give, and not what the configured ones do."""
        capacity, policy = self._node.prbs, self._policy
        configured = np.array([prbs_of(ratios, capacity) for ratios in policy.configured])
        bounds = np.array((low, high))
        # A slice whose queue is hidden shows that it wants more only by using exactly its max.
        wants_more = is_backlogged | (is_hidden & (abs(used - high) <= 1))
        need = np.where(wants_more, np.inf, np.maximum(used, prbs_of(policy.dedicated, capacity)))
        expected = share_among_slices(capacity.astype(np.float64), low, high, need)
        gap = np.zeros(used.shape)
        for index in np.flatnonzero((bounds != configured).any(axis=(0, 1, 2))):
            own_low, own_high = np.where(np.arange(used.shape[2]) == index, configured, bounds)
            otherwise = share_among_slices(capacity.astype(np.float64), own_low, own_high, need)
            gap[..., index] = abs(otherwise - expected)[..., index]
        is_near = abs(used - expected) <= np.minimum(tolerance(expected), gap / 3)
        return is_near & (gap > tolerance(expected))
