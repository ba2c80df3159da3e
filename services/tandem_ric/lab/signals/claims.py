"""The paper's claims, each beside what the printed algorithm and our version achieve."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.signals.experiments import BASELINES, FIGURES, OURS, Measure, PaperRuns
from tandem_ric.lab.statistics import Estimate, estimate, estimate_ratio

# Figure 5a: how much more regret each baseline is said to have.
_MORE_REGRET = {"Random": 2.73, "Fixed": 3.05, "UCB": 0.55}
# The abstract: the least and the most by which OLAS is said to be better than the baselines.
_IMPROVEMENT = {
    Measure.UTILITY: (0.13, 0.60),
    Measure.THROUGHPUT: (0.08, 0.19),
    Measure.LATENCY: (0.10, 0.18),
}
# Chosen: regret counts as sublinear if the second half of a run adds under this share of
# the first's. Linear regret has 1, and √T has 0.41.
_SUBLINEAR = 0.9


class Finding(NamedTuple):
    """A measured value as printed, and whether it bears out the claim."""

    value: str
    holds: bool


def _percent(share: Estimate) -> str:
    return f"{Estimate(100 * share.mean, 100 * share.margin):+.0f}%"


def _more_regret(runs: PaperRuns, baseline: str, learner: str) -> Finding:
    theirs, ours = runs.regret(BASELINES[baseline])[-1], runs.regret(learner)[-1]
    excess = estimate_ratio(theirs - ours, ours)
    return Finding(_percent(excess), excess.mean >= _MORE_REGRET[baseline])


def _sublinear(runs: PaperRuns, learner: str) -> Finding:
    regret = runs.regret(learner)
    first_half = regret[len(regret) // 2 - 1]
    growth = estimate_ratio(regret[-1] - first_half, first_half)
    return Finding(f"{growth:.2f}", growth.mean + growth.margin < _SUBLINEAR)


def _rises(runs: PaperRuns, low: dict[str, Any], high: dict[str, Any], learner: str) -> Finding:
    """Compare the regret in two set-ups, given as arguments of `PaperRuns.regret`."""
    before, after = runs.regret(learner, **low)[-1], runs.regret(learner, **high)[-1]
    change = estimate(after - before)
    return Finding(f"{before.mean():.1f} → {after.mean():.1f}", change.mean > change.margin)


def _improvement(runs: PaperRuns, measure: Measure, baselines: list[str], learner: str) -> Finding:
    """Return the span of the changes from the baselines, over all panels that show `measure`."""
    variants = [v for _, panels in FIGURES.values() for v, m in panels.values() if m == measure]
    changes = []
    for variant in variants:
        ours = runs.traced(learner, variant)[measure].mean()
        theirs = np.array([runs.traced(name, variant)[measure].mean() for name in baselines])
        changes.extend((ours - theirs) / np.abs(theirs))
    least = -max(changes) if measure == Measure.LATENCY else min(changes)
    return Finding(f"{min(changes):+.0%} to {max(changes):+.0%}", least >= _IMPROVEMENT[measure][0])


def claims_table(runs: PaperRuns) -> str:
    claims: list[tuple[str, str, Callable[[str], Finding]]] = [
        ("Regret's second half over its first (4)", "sublinear", partial(_sublinear, runs)),
        ("Regret from Q = 5 to 15 (4a)", "rises", partial(_rises, runs, {}, {"levels": 15})),
        ("Regret from K = 2 to 4 (4b)", "rises", partial(_rises, runs, {}, {"resources": 4})),
        *(
            (f"{name}'s regret over OLAS's (5a)", f"{more:+.0%}", partial(_more_regret, runs, name))
            for name, more in _MORE_REGRET.items()
        ),
        ("Regret from GASH to none (5b)", "rises", partial(_rises, runs, {}, {"width": None})),
        (
            "Regret from ranges 0.1 to 0.6 wide (5b)",
            "rises",
            partial(_rises, runs, {"width": 0.1}, {"width": 0.6}),
        ),
    ]
    for measure, (least, most) in _IMPROVEMENT.items():
        sign = -1 if measure == Measure.LATENCY else 1
        claims.append(
            (
                f"{measure.name.title()} against Random, Fixed and UCB (6 to 10)",
                f"{sign * least:+.0%} to {sign * most:+.0%}",
                partial(_improvement, runs, measure, list(BASELINES.values())),
            )
        )
    rows = [
        [claim, paper, *(_verdict(judge(learner)) for learner in OURS.values())]
        for claim, paper, judge in claims
    ]
    lowest = (_improvement(runs, Measure.UTILITY, ["off"], name).value for name in OURS.values())
    rows.append(["Utility against the lowest level, always", "not tried", *lowest])
    return markdown_table(["Claim (figure)", "Paper", *OURS], rows)


def _verdict(finding: Finding) -> str:
    return f"{finding.value}: {'holds' if finding.holds else '**does not hold**'}"
