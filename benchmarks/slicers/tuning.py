"""Tuning of the priority rule's scheduler and margins, by grid and coordinate search."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.rules import PriorityRule

# Chosen: both are densest near zero, where the best margins are expected.
_MARGINS = (-0.1, -0.05, 0.0, 0.05, 0.15, 0.5)
_MARGIN_STEPS = (-0.05, -0.02, 0.02, 0.05, 0.25)


def best_uniform_rule(
    score: Callable[[PriorityRule], float], schedulers: Iterable[Scheduler] = Scheduler
) -> PriorityRule:
    """Return the scheduler and single margin with the highest score."""
    return max(
        (PriorityRule(m, scheduler) for scheduler in schedulers for m in _MARGINS), key=score
    )


def with_best_margins(
    rule: PriorityRule, score: Callable[[PriorityRule], float], slices: int
) -> PriorityRule:
    """Give each slice in turn its own margin, keeping every change that raises the score."""
    margins, best = np.broadcast_to(rule.margin, slices), score(rule)
    for own in np.eye(slices)[::-1]:
        for tried in [margins + step * own for step in _MARGIN_STEPS]:
            if (found := score(replace(rule, margin=tried))) > best:
                margins, best = tried, found
    return replace(rule, margin=margins)
