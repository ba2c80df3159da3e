"""Whether a slicer trails the priority rule, judged without letting the rule decide.

The rule is credited with a window if its quotas would have covered the SLA's need, unless the
slicer gave the slice at least as many PRBs and still missed.
"""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.windows import MET_COVERAGE
from tandem_ric.core.slicing.quotas import serve_in_turn
from tandem_ric.core.slicing.rules import Claims, Guard, PriorityRule
from tandem_ric.core.usage import Usage

# An SLA's debt is the windows that it missed beyond what σ allows. Old ones fade over this many.
_MEMORY_WINDOWS = 300
# A slicer trails once a cell's debt is this far above the rule's, and until half of that is gone.
_TOLERATED_WINDOWS = 10.0


@kernel
def _settle_windows(
    windows: tuple[Bools, Bools, Floats, Floats], prbs: Floats, debt: Floats, guard: Ints
) -> Floats:
    """Book the windows that ended, and return each cell's debt less the rule's, shape (2, C)."""
    closed, judged, coverage, probability = windows
    gap = np.zeros(guard.shape)
    for m, d, c, s in np.ndindex(closed.shape):
        at = m, d, c, s
        if judged[at]:
            needed, own, ruled = prbs[at]
            met = rule_met = coverage[at] >= MET_COVERAGE
            if not guard[d, c]:
                rule_met = ruled >= needed and (met or own < ruled)
            debt[at] *= 1 - 1 / _MEMORY_WINDOWS
            debt[at][0] += probability[at] - met
            debt[at][1] += probability[at] - rule_met
        if closed[at]:
            prbs[at] = 0
        gap[d, c] += max(debt[at][0], 0.0) - max(debt[at][1], 0.0)
    return gap


@kernel
def _add_tick(
    needs: tuple[Bools, Floats, Floats],
    own: tuple[Floats, Floats],
    rule: tuple[Floats, Floats, Floats],
    prbs: Floats,
) -> None:
    """Add the PRBs that each SLA needs, that the slicer gives it, and that the rule would."""
    (has_sla, sla_prbs, need_prbs), (factor, rule_rank, capacity) = needs, rule
    asks = factor * np.maximum(sla_prbs[0], sla_prbs[1])
    given, ruled = serve_in_turn(own[0], own[1], capacity), serve_in_turn(asks, rule_rank, capacity)
    for m, d, c, s in np.ndindex(has_sla.shape):
        if has_sla[m, d, c, s]:
            prbs[m, d, c, s, 0] += min(sla_prbs[m, d, c, s], need_prbs[d, c, s])
            prbs[m, d, c, s, 1] += given[d, c, s]
            prbs[m, d, c, s, 2] += ruled[d, c, s]


class ShadowBaseline:
    """The score between a slicer and a rule, for as long as one set of objectives stands."""

    def __init__(
        self,
        rule: PriorityRule,
        objectives: Objectives,
        capacity: Ints,
        earlier: ShadowBaseline | None,
    ) -> None:
        """Go on from an `earlier` score for every SLA that has not changed since."""
        self.objectives = objectives
        self._rule = (
            1 + np.broadcast_to(rule.margin, objectives.max_prbs.shape),
            (objectives.precedence - objectives.probability).min(axis=0),
            capacity.astype(np.float64),
        )
        self._trailing: Ints = np.zeros_like(capacity)
        self._guard: Ints = np.zeros_like(capacity)
        self._prbs, self._debt = (np.zeros((*objectives.sla.shape, n)) for n in (3, 2))
        if earlier:
            kept = objectives.has_sla & (objectives.sla == earlier.objectives.sla)
            self._prbs[kept], self._debt[kept] = earlier._prbs[kept], earlier._debt[kept]
            self._trailing, self._guard = earlier._trailing * kept.any(axis=(0, 3)), earlier._guard

    def observe(self, usage: Usage, attainment: Attainment, claims: Claims) -> Ints:
        """Take a tick and the slicer's claims for the next. Return that tick's `Guard` (2, C)."""
        objectives = self.objectives
        if attainment.any_closed:
            windows = (
                attainment.closed,
                attainment.judged,
                attainment.coverage,
                objectives.probability,
            )
            gap = _settle_windows(windows, self._prbs, self._debt, self._guard)
            is_trailing = gap > np.where(self._trailing, 0.5, 1) * _TOLERATED_WINDOWS
            self._trailing = is_trailing * Guard.TRAILING_ON_SLAS.value
        asked = claims.guard
        self._guard = self._trailing if asked is None else np.where(asked, asked, self._trailing)
        needs = objectives.has_sla, attainment.need_prbs, usage.need_prbs
        _add_tick(needs, (claims.prbs, claims.rank), self._rule, self._prbs)
        return self._guard
