"""Whether slices' rates follow their RRM policy ratios, on a node whose answers prove nothing.

Rates are compared in PRBs, so a poor channel is no contradiction. Over each span of ticks:

- A slice *contradicts* its ratios if it uses more than its max, or if it has data waiting and gets
  no more than it would with no min.
- It *obeys* them if it uses what `share_among_slices` gives it, and would have had clearly another
  share under its configured ratios.
- Otherwise the traffic has not tested them.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, ratio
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
    "was sent this slice's ratios, but they are not yet confirmed: they have made no clear "
    "difference to traffic that is known to be the slice's (`tandem check` can test it)"
)
_NO_UES = "has UEs of no known slice and none that is known to be this one's, so it gets no control"


def tolerance(prbs: Floats) -> Floats:
    """Return how far measured PRBs may be from `prbs` by error and rounding alone."""
    return _RELATIVE_ERROR * prbs + 1


def lag_ticks(node: NodeInfo) -> int:
    """Return how many reports may pass after a control before one is wholly under it."""
    delay_ms = node.rrm_policy.delay_ms if node.rrm_policy else 0
    return math.ceil(2 * delay_ms / node.tick_ms) + node.capabilities.control_period_ticks


def span_ticks(node: NodeInfo) -> int:
    return max(math.ceil(_SPAN_MS / node.tick_ms), _SPAN_TICKS)


class _Span(NamedTuple):
    """Means over the ticks of a span in which a slice's rate or PRBs were known, shape (2, C, S).

    Attributes:
        low, high: The loosest bounds that may have been in force.
        backlogged, hidden: The share of ticks with data waiting, and with an unmeasured queue.
        inexact: That in which `used` is only a lower bound.
    """

    used: Floats
    low: Floats
    high: Floats
    busy_ues: Floats
    backlogged: Floats
    hidden: Floats
    inexact: Floats


def _is_near(prbs: Floats, expected: Floats) -> Bools:
    return abs(prbs - expected) <= tolerance(expected)


def _shares_by_ue(span: _Span, capacity: Floats) -> Floats:
    """Return what slices would get if the node served all busy UEs alike, whatever their slices."""
    is_busy = span.busy_ues > 0
    pool = capacity - np.nansum(span.used * ~is_busy, axis=2)
    busy_ues = np.nansum(span.busy_ues, axis=2)
    return span.busy_ues * ratio(pool, busy_ues)[..., None]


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
        self._sums = np.zeros((len(_Span._fields), *node.shape))
        self._known_ticks = np.zeros(node.shape)
        self._configured = np.array([prbs_of(own, node.prbs) for own in self._policy.configured])
        # What each slice last used while it wanted more under its configured ratios, and what
        # its UEs' plain share was then.
        self._unbound_prbs = np.full((2, *node.shape), np.nan)
        self._ticks_without_ues = np.zeros(node.shape[1:], dtype=np.int64)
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
            self._add_to_span(usage)
        self._recent.extend((accepted, decided))
        may_have_ues = (usage.unknown[0] & Unknown.MEMBERS.value).any(axis=0)
        self._ticks_without_ues += 1
        self._ticks_without_ues *= may_have_ues & (usage.indication.ue_count == 0)
        if self._num_ticks - self._span_start == self._span_ticks:
            ticks = np.where(2 * self._known_ticks >= self._span_ticks, self._known_ticks, np.nan)
            self._judge(_Span(*self._sums / ticks))
            self.awaited = {s: n for s, n in self.awaited.items() if n > self._span_start}
            self._sums[:], self._known_ticks[:], self._span_start = 0, 0, self._num_ticks

    def _add_to_span(self, usage: Usage) -> None:
        """Add a tick's values, in the order of the fields of `_Span`."""
        recent, capacity, indication = np.array(self._recent), self._node.prbs, usage.indication
        bounds = recent[:, 0].min(axis=0), recent[:, 1].max(axis=0)
        hidden, no_channel = ((usage.unknown & bit) > 0 for bit in (Unknown.BUFFER, Unknown.CQI))
        inexact = np.isnan(indication.used_prbs) & no_channel & (usage.served_kbps > 0)
        low, high = (prbs_of(percent, capacity) for percent in bounds)
        backlogged = usage.buffer_kbit > 0
        tick = usage.used_prbs(), low, high, usage.busy_ues(), backlogged, hidden, inexact
        is_known = ~usage.has_no_usage()
        self._sums += np.array(tick, dtype=np.float64) * is_known
        self._known_ticks += is_known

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
        # Both are sized from the channels of the slice's UEs.
        is_blind = self._ticks_without_ues[place.cells, place.slice] >= self._span_ticks
        if self._has_obeyed[place.slice] and not isinstance(statement, Allocation):
            return _NO_UES if is_blind.all() else None
        return None if self._has_obeyed[place.slice] else _UNTESTED

    def _judge(self, span: _Span) -> None:
        node, (used, low, high, *_) = self._node, span
        is_over = (used > high + tolerance(high)) & (high < node.prbs[..., None])
        obeys, is_denied = self._compare(span)
        is_contradicted = (is_over | is_denied) & self._policy.is_settable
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

    def _compare(self, span: _Span) -> tuple[Bools, Bools]:
        """Return where a slice obeyed its ratios, and where it was denied its min."""
        used, bounds = span.used, np.nan_to_num((span.low, span.high))
        capacity, (low, high) = self._node.prbs.astype(np.float64), bounds
        # A slice whose queue is hidden shows that it wants more only by using exactly its max.
        wants_more = (span.backlogged == 1) | ((span.hidden > 0) & (abs(used - high) <= 1))
        dedicated = prbs_of(self._policy.dedicated, self._node.prbs)
        need = np.where(wants_more, np.inf, np.fmax(used, dedicated))
        expected = share_among_slices(capacity, low, high, need)
        is_bound, otherwise = (bounds != self._configured).any(axis=0), expected.copy()
        for index in np.flatnonzero(is_bound.any(axis=(0, 1))):
            own_low, own_high = np.where(
                np.arange(used.shape[2]) == index, self._configured, bounds
            )
            otherwise[..., index] = share_among_slices(capacity, own_low, own_high, need)[
                ..., index
            ]
        may_want_more = wants_more | (span.hidden > 0)
        plain = _shares_by_ue(span, capacity)
        unbound = np.where(may_want_more, (used, plain), np.nan)
        np.copyto(self._unbound_prbs, unbound, where=~is_bound)

        # If its UEs are not really in this slice, they get the share of any other UE.
        is_plain, (used_before, plain_before) = _is_near(used, plain), self._unbound_prbs
        has_moved = ~_is_near(used_before, used) & _is_near(plain_before, plain)
        gap, is_exact = abs(otherwise - expected), (span.inexact == 0).all(axis=2, keepdims=True)
        obeys = (gap > tolerance(expected)) & (abs(used - expected) <= gap / 3)
        obeys &= _is_near(used, expected) & (has_moved | ~is_plain)
        # UEs of no known slice may be this slice's own, so what they use is not taken from it.
        by_others = used[..., : -1 if self._node.lists_unassigned else None].sum(axis=2)
        is_taken = by_others[..., None] - used > capacity[..., None] - low + tolerance(low)
        is_denied = (span.backlogged == 1) & is_taken & (used < low - tolerance(low))
        is_denied &= _is_near(used, otherwise) | is_plain
        return obeys & is_exact, is_denied & is_exact
