"""Where a node accepted a control, and yet did not carry out what a statement asked."""

import numpy as np

from tandem_ric.core.messages import Control
from tandem_ric.core.sla.objectives import Place
from tandem_ric.core.sla.statements import Allocation, RateLimit, Sla, Statement
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Usage

# A node may round PRBs to whole percents of the cell, as RRM policy ratios are (TS 28.541).
_PRB_ROUNDING = 0.01
# A measurement counts as above its limit beyond this factor, as a mean over this many ticks.
# Chosen, so that rounding or one tick's burst does not count.
_RATE_TOLERANCE = 1.1
_SPAN_TICKS = 10


def deviation(
    statement: Statement, place: Place, asked: Control, applied: Control, node: NodeInfo
) -> str | None:
    """Say how `applied` falls short of `asked` in what a statement depends on, if it does."""
    slack = np.maximum(_PRB_ROUNDING * node.prbs[place.direction, place.cells], 1)
    shared = 0 if asked.shared_prbs is None else asked.shared_prbs[place]
    is_short = applied.quota_prbs[place] < asked.quota_prbs[place] - shared - slack
    match statement:
        case Sla():
            faults = {"a smaller quota": is_short}
        case RateLimit(pooled=pooled):
            own, wanted = (c.max_slice_kbps if pooled else c.max_ue_kbps for c in (applied, asked))
            faults = {"a higher rate limit": ~(own[place] <= _RATE_TOLERANCE * wanted[place])}
        case Allocation():
            is_lent = applied.dedicated_prbs[place] < asked.dedicated_prbs[place] - slack
            most_prbs = np.maximum(applied.max_prbs[place], applied.quota_prbs[place])
            is_other = applied.scheduler[place] != asked.scheduler[place]
            faults = {
                "a smaller quota": is_short & (statement.min_percent > 0),
                "fewer dedicated PRBs": is_lent,
                "a higher maximum of PRBs": most_prbs > asked.max_prbs[place] + slack,
                "another scheduler": is_other & (statement.scheduler is not None),
            }
    found = [what for what, cells in faults.items() if cells.any()]
    return f"applies {' and '.join(found)} than it was asked to" if found else None


def _kind_of_limit(statement: Statement) -> int | None:
    """Return the row of `LimitMonitor` for the upper bound that a statement sets, if it has one."""
    if isinstance(statement, RateLimit):
        return int(statement.pooled)
    return 2 if isinstance(statement, Allocation) and statement.max_percent < 100 else None


class LimitMonitor:
    """Compares measurements with the upper bounds of accepted controls, over spans of 10 ticks.

    Arrays have shape (3, 2, C, S): for each UE's rate, the slice's rate, and the slice's PRBs.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._excess, self._limit = np.zeros((2, 3, *node.shape))
        self._exceeded = np.zeros((3, *node.shape), dtype=bool)
        self._slack_prbs = np.maximum(_PRB_ROUNDING * node.prbs, 1)[..., None]
        # One ratio for all cells keeps a slice to the sum of their limits, not to each.
        self._is_summed = bool(node.rrm_policy and not node.rrm_policy.per_cell)
        self._ticks = 0
        self.any_exceeded = False

    def reset(self, statement: Statement, place: Place) -> None:
        """Forget what was measured before this statement was in force."""
        if (kind := _kind_of_limit(statement)) is not None:
            at = kind, *place
            self._excess[at], self._exceeded[at] = -np.inf, False

    def add(self, usage: Usage, control: Control) -> None:
        """Add a tick's excess over the bounds of the `control` that governed it."""
        members, indication = usage.links.members, usage.indication
        above_kbps = indication.served_kbps - members.spread(control.max_ue_kbps)
        self._excess[0] += members.total(np.fmax(above_kbps, 0))
        rates_kbps = np.array((usage.served_kbps, control.max_slice_kbps))
        if self._is_summed:
            rates_kbps[:] = rates_kbps.mean(axis=2, keepdims=True)
        served_kbps, most_kbps = rates_kbps
        self._excess[1] += served_kbps - most_kbps
        self._excess[2] += np.fmax(indication.used_prbs - control.max_prbs - self._slack_prbs, 0)
        self._limit += (control.max_ue_kbps, most_kbps, control.max_prbs)
        self._ticks += 1
        if self._ticks == _SPAN_TICKS:
            self._exceeded = self._excess > (_RATE_TOLERANCE - 1) * self._limit
            self.any_exceeded = bool(self._exceeded.any())
            self._excess[:] = self._limit[:] = self._ticks = 0

    def excess(self, statement: Statement, place: Place) -> str | None:
        """Return a message if the statement sets a bound that the last span exceeded."""
        kind = _kind_of_limit(statement)
        if kind is not None and self._exceeded[kind, *place].any():
            return f"accepts the {statement.subject}, but its measurements exceed it"
        return None
