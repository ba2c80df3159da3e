"""The PRBs that an SLA on bursty traffic keeps from SLAs that were admitted after it.

A slicer claims for the traffic that it has seen. A burst is served from the PRBs that nobody
claims, and a newcomer may claim all of those. So the earlier SLA keeps what its recent bursts took,
up to what round robin would give its slice. What it does not use is lent out.
"""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.radio.sharing import fill_group
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.usage import Usage

# The time constant with which peaks and troughs of demand decay. Chosen as two minutes at the
# default tick, to span the pauses between bursts.
_MEMORY_TICKS = 1_200
# Chosen a little above 1: the next burst may be larger than the last, or come from a weaker UE.
_MARGIN = 1.2


@kernel
def _update_extremes(extremes: Floats, wanted_kbps: Floats, offered_kbps: Floats) -> None:
    """Update the decaying maxima of the wanted and offered rates, and the minimum of the first."""
    most_wanted, most_offered, least_wanted = extremes[0], extremes[1], extremes[2]
    for d, c, s in np.ndindex(wanted_kbps.shape):
        wanted, offered = float(wanted_kbps[d, c, s]), float(offered_kbps[d, c, s])
        most_wanted[d, c, s] = max(most_wanted[d, c, s] * (1 - 1 / _MEMORY_TICKS), wanted)
        most_offered[d, c, s] = max(most_offered[d, c, s] * (1 - 1 / _MEMORY_TICKS), offered)
        least_wanted[d, c, s] = min(least_wanted[d, c, s] + wanted / _MEMORY_TICKS, wanted)


@kernel
def _round_robin_prbs(need_prbs: Floats, own: tuple[int, int], capacity: int) -> float:
    """Return what round robin over a cell's UEs would give a range of them, if it is backlogged."""
    need, given = need_prbs.copy(), np.empty(len(need_prbs))
    need[own[0] : own[1]] = np.inf
    fill_group(float(capacity), need, np.ones(len(need)), np.zeros(len(need)), given)
    return float(given[own[0] : own[1]].sum())


@kernel
def _headroom(
    extremes: Floats,
    threshold: Floats,
    next_newcomer: Floats,
    remaining_kbps: Floats,
    need_prbs: Floats,
    starts: Ints,
    prbs_per_kbps: Floats,
    capacity: Ints,
    tick_ms: int,
) -> Floats:
    slices = remaining_kbps.shape[2]
    prbs = np.zeros(threshold.shape)
    for m, d, c, s in np.ndindex(prbs.shape):
        if next_newcomer[m, d, c, s] == np.inf:
            continue
        (most_wanted, most_offered, least_wanted), kbps = extremes[:, d, c, s], 0.0
        if m == Metric.DELAY.value:
            # A tick's burst has that tick and the delay bound in which to be served.
            kbps = float(most_offered / (1 + threshold[m, d, c, s] / tick_ms))
        elif least_wanted < threshold[m, d, c, s]:
            # A slice that always wants its guarantee is served well enough at a steady rate.
            kbps = min(float(most_wanted), float(remaining_kbps[d, c, s]))
        if kbps > 0:
            first, group = int(starts[c * slices]), c * slices + s
            own = int(starts[group]) - first, int(starts[group + 1]) - first
            fair_prbs = _round_robin_prbs(
                need_prbs[d, first : starts[(c + 1) * slices]], own, int(capacity[d, c])
            )
            prbs[m, d, c, s] = min(_MARGIN * kbps * float(prbs_per_kbps[d, c, s]), fair_prbs)
    return prbs


class Headroom:
    """Each slice's recent extremes of demand, and the headroom that follows from them."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._extremes = np.zeros((3, *shape))
        self._extremes[2] = np.inf

    def add(self, usage: Usage) -> None:
        _update_extremes(self._extremes, usage.wanted_kbps, usage.offered_kbps)

    def prbs(self, usage: Usage, objectives: Objectives, remaining_kbps: Floats) -> Floats:
        """Return the PRBs that each SLA reserves against later ones, shape (metrics, 2, C, S).

        Args:
            remaining_kbps: The rate that would complete each guarantee's window in one tick.
        """
        slas = objectives.threshold, objectives.next_newcomer, remaining_kbps
        ues = usage.ue_need_prbs, usage.links.members.starts, usage.prbs_per_kbps
        return _headroom(self._extremes, *slas, *ues, usage.node.prbs, usage.node.tick_ms)
