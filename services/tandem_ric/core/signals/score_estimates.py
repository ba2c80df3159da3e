"""Scores for UEs that give none, from the rates and queues that a node reports."""

import numpy as np

from tandem_ric.core.arrays import Floats, ratio

# Chosen to lie on the scale of opinion scores: that of a UE that never waits, what it loses for
# each doubling of its waiting time, and the slowdown that scores the worst, about 1.
_BEST_SCORE, _LOSS_PER_DOUBLING, _WORST_SLOWDOWN = 4.5, 0.8, 20.0


def estimated_scores(waiting: Floats, prb_share: Floats) -> Floats:
    """Return 4.5 − 0.8·w·log₂(w / p), by the logarithmic law of waiting (Egger et al., 2012).

    The slowdown w / p is how many times longer a UE waits than it would with the whole cell.

    Args:
        waiting: The share w of the time for which each UE had a queue.
        prb_share: The share p of its cell's PRBs that it used.
    """
    slowdown = np.clip(ratio(waiting, prb_share, empty=np.inf), 1, _WORST_SLOWDOWN)
    scores: Floats = _BEST_SCORE - _LOSS_PER_DOUBLING * waiting * np.log2(slowdown)
    return scores
