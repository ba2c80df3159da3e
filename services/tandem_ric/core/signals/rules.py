"""The signalling rule that the default learner starts from, as pure functions.

A signal's strength goes from 0, none, to 1, the highest level. Traffic that does not adapt to the
network gets one level for its cell. Each video player gets a strength of its own, which follows
its channel and the queues that it would add to.
"""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints

# What a signal asks of video: at full strength, this share of its top bit rate. It is part of the
# meaning of a level.
LEAST_SHARE = 0.25
# A UE that is waiting for data counts this much towards congestion. A player counts less, since its
# buffer hides the wait. Tuned, as the steps are, on four mixes of applications at loads 1 and 1.5.
WAITING_WEIGHT, PLAYER_WEIGHT = 8.0, 1.0
# The rule's level is that at which video sends 1 / load to this power of its rate. Tuned on two
# replayed scenarios at load 1.5: with 1, some cells of one scored below no signal.
LOAD_EXPONENT = 0.5
# The costs at which a player's strength steps up, and the strengths between them. There are few
# steps, since each change of rung lowers a viewer's score.
_COSTS = np.array((0.03, 0.57, 5.0))
_STRENGTHS = np.array((0.0, 0.25, 0.75, 1.0))


def rate_share(strength: Floats) -> Floats:
    """Return the share of its top bit rate that video may send at each strength."""
    return LEAST_SHARE**strength


def level_for_load(load: Floats, exponent: Floats | float, num_levels: int) -> Ints:
    """Return the nearest level at which video sends 1 / load^exponent of its rate."""
    strength = np.minimum(exponent * np.log(np.maximum(load, 1)) / -np.log(LEAST_SHARE), 1)
    levels: Ints = np.rint(strength * (num_levels - 1)).astype(np.int64)
    return levels


def player_strength(price: Floats, wanted_share: Floats) -> Floats:
    """Return each player's strength, from the cost of its top bit rate: price · wanted share.

    This is the user's problem of network utility maximisation (Kelly et al., 1998), for a utility
    that is piecewise linear in the bit rate. Shapes are (N,).

    Args:
        price: Of all the PRBs of the player's cell.
        wanted_share: The share of those PRBs that its top bit rate would take.
    """
    return _STRENGTHS[np.searchsorted(_COSTS, price * wanted_share)]
