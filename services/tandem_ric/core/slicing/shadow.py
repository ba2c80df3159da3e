"""A counterfactual estimate of whether the priority rule would miss fewer windows than a slicer.

The rule is credited with a window if its quotas would have covered the SLA's need, unless the
slicer gave the slice at least as many PRBs and still missed. For each of the two, an SLA's excess
misses are e ← (1 − 1/300)·e + σ − met after every judged window. The slicer trails in a cell and
direction when its Σ max(e, 0) is more than 10 above the rule's.
"""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.windows import MET_COVERAGE
from tandem_ric.core.slicing.quotas import serve_by_rank
from tandem_ric.core.slicing.rules import Claims, Guard, PriorityRule
from tandem_ric.core.usage import Usage

# Chosen as five minutes of default windows, so that a slicer that trailed is tried again.
_MEMORY_WINDOWS = 300
# A slicer trails from this gap until it has halved. Chosen well above the few windows that chance
# or an error in the estimate gives.
_TOLERATED_WINDOWS = 10.0
# The last axis of the sums of PRBs, and without `_NEEDED` that of the excess misses.
_SLICER, _RULE, _NEEDED = range(3)


@kernel
def _count_windows(
    closed: Bools,
    judged: Bools,
    coverage: Floats,
    probability: Floats,
    prbs: Floats,
    excess_misses: Floats,
    guard: Ints,
) -> Floats:
    """Count the windows that ended. Return the slicer's excess misses less the rule's, (2, C)."""
    gap = np.zeros(guard.shape)
    for m, d, c, s in np.ndindex(closed.shape):
        at = m, d, c, s
        if judged[at]:
            own, by_rule, needed = prbs[at][_SLICER], prbs[at][_RULE], prbs[at][_NEEDED]
            met = rule_met = coverage[at] >= MET_COVERAGE
            if not guard[d, c]:
                rule_met = by_rule >= needed and (met or own < by_rule)
            excess_misses[at] *= 1 - 1 / _MEMORY_WINDOWS
            excess_misses[at][_SLICER] += probability[at] - met
            excess_misses[at][_RULE] += probability[at] - rule_met
        if closed[at]:
            prbs[at] = 0
        gap[d, c] += max(excess_misses[at][_SLICER], 0.0) - max(excess_misses[at][_RULE], 0.0)
    return gap


@kernel
def _add_tick(
    has_sla: Bools,
    sla_prbs: Floats,
    need_prbs: Floats,
    claim_prbs: Floats,
    rank: Floats,
    rule_factor: Floats,
    rule_rank: Floats,
    capacity: Floats,
    prbs: Floats,
) -> None:
    """Add the PRBs that each SLA needs, that the slicer gives it, and that the rule would."""
    asks = rule_factor * np.maximum(sla_prbs[0], sla_prbs[1])
    given = serve_by_rank(claim_prbs, rank, capacity)
    by_rule = serve_by_rank(asks, rule_rank, capacity)
    for m, d, c, s in np.ndindex(has_sla.shape):
        if has_sla[m, d, c, s]:
            prbs[m, d, c, s, _NEEDED] += min(sla_prbs[m, d, c, s], need_prbs[d, c, s])
            prbs[m, d, c, s, _SLICER] += given[d, c, s]
            prbs[m, d, c, s, _RULE] += by_rule[d, c, s]


class ShadowBaseline:
    """The comparison of a slicer with the priority rule, under one set of objectives."""

    def __init__(
        self,
        rule: PriorityRule,
        objectives: Objectives,
        capacity: Ints,
        earlier: ShadowBaseline | None,
    ) -> None:
        """Go on from an `earlier` comparison for every SLA that has not changed since."""
        self.objectives = objectives
        self._rule = (
            1 + np.broadcast_to(rule.margin, objectives.max_prbs.shape),
            (objectives.precedence - objectives.probability).min(axis=0),
            capacity.astype(np.float64),
        )
        self._trailing: Ints = np.zeros_like(capacity)
        self._guard: Ints = np.zeros_like(capacity)
        self._prbs, self._excess = (np.zeros((*objectives.sla.shape, n)) for n in (3, 2))
        if earlier:
            kept = objectives.has_sla & (objectives.sla == earlier.objectives.sla)
            self._prbs[kept], self._excess[kept] = earlier._prbs[kept], earlier._excess[kept]
            self._trailing, self._guard = earlier._trailing * kept.any(axis=(0, 3)), earlier._guard

    def observe(self, usage: Usage, attainment: Attainment, claims: Claims) -> Ints:
        """Take a tick and the slicer's claims for the next. Return that tick's `Guard` (2, C)."""
        objectives, target = self.objectives, self.objectives.probability
        if attainment.any_closed:
            windows = attainment.closed, attainment.judged, attainment.coverage
            gap = _count_windows(*windows, target, self._prbs, self._excess, self._guard)
            is_trailing = gap > np.where(self._trailing, 0.5, 1) * _TOLERATED_WINDOWS
            self._trailing = is_trailing * Guard.TRAILING_ON_SLAS.value
        asked = claims.guard
        self._guard = self._trailing if asked is None else np.where(asked, asked, self._trailing)
        needs = objectives.has_sla, attainment.need_prbs, usage.need_prbs
        _add_tick(*needs, claims.prbs, claims.rank, *self._rule, self._prbs)
        return self._guard
