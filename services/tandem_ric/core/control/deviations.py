"""Where a node accepted a control, and yet did not carry out what a statement asked."""

import numpy as np

from tandem_ric.core.messages import Control
from tandem_ric.core.slicing.objectives import Place
from tandem_ric.core.slicing.statements import Allocation, RateLimit, Sla, Statement
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Usage

# A node may round PRBs to whole percents of the cell, as RRM policy ratios are (TS 28.541).
_PRB_ROUNDING = 0.01
# A rate counts as above its limit beyond this factor, as a mean over this many ticks.
_RATE_TOLERANCE = 1.1
_SPAN_TICKS = 10


def deviation(
    statement: Statement, place: Place, asked: Control, applied: Control, node: NodeInfo
) -> str | None:
    """Say how `applied` falls short of `asked` in what a statement depends on, if it does."""
    slack = np.maximum(_PRB_ROUNDING * node.prbs[place.direction, place.cells], 1)
    is_short = applied.quota_prbs[place] < asked.prioritised_prbs[place] - slack
    match statement:
        case Sla():
            faults = {"a smaller quota": is_short}
        case RateLimit(pooled=pooled):
            own, wanted = (c.max_slice_kbps if pooled else c.max_ue_kbps for c in (applied, asked))
            faults = {"a higher rate limit": ~(own[place] <= _RATE_TOLERANCE * wanted[place])}
        case Allocation():
            is_lent = applied.dedicated_prbs[place] < asked.dedicated_prbs[place] - slack
            most_prbs = np.maximum(applied.max_prbs, applied.quota_prbs)[place]
            is_other = applied.scheduler[place] != asked.scheduler[place]
            faults = {
                "a smaller quota": is_short & (statement.min_percent > 0),
                "fewer dedicated PRBs": is_lent,
                "a higher maximum of PRBs": most_prbs > asked.max_prbs[place] + slack,
                "another scheduler": is_other & (statement.scheduler is not None),
            }
    found = [what for what, cells in faults.items() if cells.any()]
    return f"applies {' and '.join(found)} than it was asked to" if found else None


class LimitMonitor:
    """Compares served rates with the limits of accepted controls, over spans of 10 ticks.

    Arrays have shape (2, 2, C, S): limits on each UE first, then limits on the slice.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._excess_kbps, self._limit_kbps = np.zeros((2, 2, *node.shape))
        self._exceeded = np.zeros((2, *node.shape), dtype=bool)
        self._ticks = 0
        self.any_exceeded = False

    def restart(self) -> None:
        """Leave out the span so far, which ran under other limits."""
        self._excess_kbps[:] = self._limit_kbps[:] = self._ticks = 0

    def add(self, usage: Usage, control: Control) -> None:
        members = usage.links.members
        above_kbps = usage.indication.served_kbps - members.spread(control.max_ue_kbps)
        self._excess_kbps[0] += members.total(np.fmax(above_kbps, 0))
        self._excess_kbps[1] += usage.served_kbps - control.max_slice_kbps
        self._limit_kbps += (control.max_ue_kbps, control.max_slice_kbps)
        self._ticks += 1
        if self._ticks == _SPAN_TICKS:
            self._exceeded = self._excess_kbps > (_RATE_TOLERANCE - 1) * self._limit_kbps
            self.any_exceeded = bool(self._exceeded.any())
            self.restart()

    def excess(self, statement: Statement, place: Place) -> str | None:
        """Say so if the statement is a limit that the last span exceeded."""
        if isinstance(statement, RateLimit) and self._exceeded[int(statement.pooled), *place].any():
            return f"accepts the {statement.subject}, but its measured rates exceed it"
        return None
