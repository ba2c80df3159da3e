"""The upper-confidence-bound choice of Zhang et al., Algorithm 1, line 4, by coordinate ascent."""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel

# Design limit on the time of a choice. The ascent stops sooner if a sweep changes nothing.
_MAX_SWEEPS = 4


@kernel
def exploration_bonus(variance: float, noise: float, horizon: float) -> float:
    """Return the UCB exploration bonus √(s²·v·ln(1 + h·v)), in score units.

    s² is the noise variance, v the posterior variance of the signal's utility over s², and h the
    horizon in rounds. It replaces the radius β of Zhang et al., Algorithm 1, line 9, which explores
    throughout a 500-round run.
    """
    variance = max(variance, 0.0)
    return float(np.sqrt(noise * variance * np.log1p(horizon * variance)))


@kernel
def _best_level(
    utility: Floats,
    covariance: Floats,
    noise: float,
    horizon: float,
    allowed: Bools,
    chosen: Ints,
    resource: int,
) -> int:
    """Return one resource's allowed level of highest upper bound, given the others' `chosen`."""
    resources, levels = allowed.shape
    others = [k * levels + chosen[k] for k in range(resources) if k != resource]
    shared = 0.0
    for i in others:
        for j in others:
            shared += covariance[i, j]
    best, highest = 0, -np.inf
    for q in range(levels):
        i = resource * levels + q
        variance = shared + covariance[i, i]
        for j in others:
            variance += 2 * covariance[i, j]
        bound = utility[i] + exploration_bonus(variance, noise, horizon)
        if allowed[resource, q] and bound > highest:
            best, highest = q, bound
    return best


@kernel
def optimistic_levels(
    utility: Floats, covariance: Floats, noise: Floats, horizon: Floats, allowed: Bools, start: Ints
) -> Ints:
    """Return levels (C, K) at a local maximum of utility + `exploration_bonus`.

    The search begins at `start` and changes one resource at a time, so it never enumerates the Q^K
    signals.

    Args:
        utility: The posterior mean, shape (C, K·Q).
        covariance: Its covariance in noise variances, shape (C, K·Q, K·Q).
        noise: The noise variance, positive, shape (C,).
        horizon: h of `exploration_bonus`, shape (C,).
        allowed: Shape (C, K, Q). A resource with no allowed level gets level 0.
    """
    chosen = start.copy()
    for c in range(len(chosen)):
        cell = utility[c], covariance[c], float(noise[c]), float(horizon[c]), allowed[c]
        for _ in range(_MAX_SWEEPS):
            has_converged = True
            for k in range(chosen.shape[1]):
                level = _best_level(*cell, chosen[c], k)
                has_converged &= level == chosen[c, k]
                chosen[c, k] = level
            if has_converged:
                break
    return chosen
