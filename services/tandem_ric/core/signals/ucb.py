"""The optimistic choice of Algorithm 1, line 4, without enumerating the Q^K signals."""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel

# The region's radius, in standard deviations, grows with the logarithm of how uncertain a signal
# is against the noise. Small doubts would take too many rounds to settle to be worth it.
PATIENCE_ROUNDS = 60.0
# Past this many scores patience grows with them, so that a level that began badly is tried again.
SETTLED_ROUNDS = 500.0
_MOST_SWEEPS = 4


@kernel
def bonus(variance: float, noise: float, scores: float) -> float:
    """Return the optimism for a signal whose utility has `variance`, given in noise variances."""
    variance = max(variance, 0.0)
    patience = PATIENCE_ROUNDS * max(scores / SETTLED_ROUNDS, 1.0)
    return float(np.sqrt(noise * variance * np.log1p(patience * variance)))


@kernel
def _best_level(
    belief: tuple[Floats, Floats, float, float], allowed: Bools, chosen: Ints, resource: int
) -> int:
    """Return one resource's allowed level of highest upper bound, given the others' `chosen`."""
    (utility, spread, noise, scores), (resources, levels) = belief, allowed.shape
    others = [k * levels + chosen[k] for k in range(resources) if k != resource]
    shared = 0.0
    for i in others:
        for j in others:
            shared += spread[i, j]
    best, highest = 0, -np.inf
    for q in range(levels):
        i = resource * levels + q
        variance = shared + spread[i, i]
        for j in others:
            variance += 2 * spread[i, j]
        bound = utility[i] + bonus(variance, noise, scores)
        if allowed[resource, q] and bound > highest:
            best, highest = q, bound
    return best


@kernel
def optimistic_levels(
    utility: Floats, spread: Floats, noise: Floats, scores: Floats, allowed: Bools, start: Ints
) -> Ints:
    """Raise the upper bound of the levels `start` (C, K), one resource at a time.

    Args:
        utility: Shape (C, K·Q).
        spread: Its covariance in noise variances, shape (C, K·Q, K·Q).
        noise: Positive, shape (C,).
        scores: How many each cell has learned from, shape (C,).
        allowed: Shape (C, K, Q). A resource with no allowed level gets level 0.
    """
    chosen = start.copy()
    for c in range(len(chosen)):
        belief = utility[c], spread[c], float(noise[c]), float(scores[c])
        for _ in range(_MOST_SWEEPS):
            settled = True
            for k in range(chosen.shape[1]):
                level = _best_level(belief, allowed[c], chosen[c], k)
                settled &= level == chosen[c, k]
                chosen[c, k] = level
            if settled:
                break
    return chosen
