"""DUAC's observation. There is one agent for each SLA in each cell; N counts them.

Every feature is dimensionless, so that one model serves cells of any size and SLAs of any kind. The
features are not the DUAC paper's. Their clipping bounds are chosen to keep each within a few units
of 0. Stored models depend on their order and on every constant here.
"""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.usage import Usage

# A share is a number of PRBs over the cell's. Most features are logarithms.
FEATURES = (
    "is_delay",
    "delay_bound",  # over the tick
    "target",  # σ
    "window",  # in ticks
    "time_left",  # as a part of the window
    "last_chance",  # 1 over the ticks left
    "lead",  # how far the window is ahead of its SLA so far
    "progress",  # the part of the window's whole guarantee that has been served
    "pace",  # the base share over the steady one
    "base_share",  # what would meet the SLA by the end of the window
    "demand_share",  # what would empty the slice's queues
    "arrivals",  # over the guarantee, or over the cell's capacity for a delay SLA
    "channel",  # the slice's mean rate per PRB, over the best there is
    "channel_spread",  # that mean over the harmonic one
    "ues",
    "weight",  # over the largest in the cell
    "share_ahead",  # of the SLAs that come first by precedence and base bid
    "room",  # what those leave, over the base share
    "outbid",  # its base bid, less the best one that does not fit the cell
    "cell_share",  # the base shares of all SLAs
    "cell_demand",  # the demand shares of all slices
)
_OWN_FEATURES = FEATURES.index("weight")
_NUM_FEATURES = len(FEATURES)
# Keeps logarithms finite, and bounds the bid of a claim on next to nothing. Chosen as one PRB in
# 100.
_SMALL_SHARE = 0.01
# A delay SLA is lost in the first tick of a burst, so even an idle slice's margin is scaled by this
# share of the cell. Chosen as a few PRBs.
_HEADROOM_SHARE = 0.05
# Design limit: bids order only SLAs of one precedence. Those are whole numbers, and bids lie far
# inside ±50.
BIDS_PER_PRIORITY = 100.0


class Observation(NamedTuple):
    """One row per agent, ordered by direction and cell.

    Attributes:
        features: Shape (N, F).
        entry: Each agent's flat index into the SLA arrays of shape (metrics, 2, C, S).
        cell: Its flat index into (2, C).
        base_prbs: What its SLA takes in each tick from now on, given how the window has gone.
        scale_prbs: The PRBs that its action's margin multiplies.
        base_rank: Its precedence, less its base bid. A bid moves an SLA up within its precedence;
            the base bid is its log weight per PRB, as in a greedy knapsack.
    """

    features: Floats
    entry: Ints
    cell: Ints
    base_prbs: Floats
    scale_prbs: Floats
    base_rank: Floats


def observe(usage: Usage, attainment: Attainment) -> Observation:
    """Return the observation of every SLA's agent, for the decision on the next tick."""
    objectives, node = attainment.objectives, usage.node
    return _observe(
        *(objectives.threshold, objectives.probability, objectives.precedence),
        *(objectives.window_ticks, attainment.log_weight, attainment.open_window),
        *(attainment.need_prbs, usage.need_prbs, usage.offered_kbps),
        *(usage.kbps_per_prb, usage.prbs_per_kbps, usage.links.members.ue_count),
        *(node.prbs, node.cell_kbps_per_prb, node.tick_ms),
        usage.indication.tick,
    )


@kernel
def _log(value: float | Floats, low: float, high: float) -> float:
    """Return the logarithm of a value clipped to [low, high]."""
    return float(np.log(min(max(float(value), low), high)))


@kernel
def _window_progress(
    is_delay: int, sums: Floats, threshold: float | Floats, window: int, left: int
) -> tuple[float, float, float]:
    """Return how many ticks of service an open window is behind, its pace and its progress.

    Pace is the rate that would still meet a guarantee over the steady one, 1 + behind / left.
    `sums` is an entry of `Attainment.open_window`; `window` and `left` are in ticks.
    """
    _, promised, achieved, volume = sums
    if is_delay:
        return (achieved / (threshold * volume) - 1) * (window - left) if volume else 0.0, 1.0, 0.0
    behind = (min(promised, volume) - achieved) / threshold
    return behind, max(1 + behind / left, 0.0), achieved / (threshold * window)


@kernel
def _add_cell_features(
    rows: Floats, share: Floats, rank: Floats, weight: Floats, demand: float
) -> None:
    """Fill in the features that compare the agents of one cell and direction with each other."""
    ahead = np.zeros(len(share))
    marginal_rank = np.inf  # the rank at which the cell runs out
    for i in range(len(share)):
        for j in range(len(share)):
            ahead[i] += share[j] * (rank[j] < rank[i])
        if ahead[i] + share[i] > 1:
            marginal_rank = min(marginal_rank, rank[i])
    for i in range(len(share)):
        rows[i, _OWN_FEATURES:] = (
            weight[i] - weight.max(),
            np.log1p(ahead[i]),
            min(max((1 - ahead[i]) / (share[i] + _SMALL_SHARE), -1.0), 3.0),
            min(max((marginal_rank - rank[i]) * BIDS_PER_PRIORITY, -4.0), 4.0),
            np.log1p(share.sum()),
            np.log1p(min(demand, 4.0)),
        )


@kernel
def _observe(
    threshold: Floats,
    probability: Floats,
    precedence: Floats,
    window_ticks: Ints,
    log_weight: Floats,
    open_window: Floats,
    sla_need_prbs: Floats,
    need_prbs: Floats,
    offered_kbps: Floats,
    kbps_per_prb: Floats,
    prbs_per_kbps: Floats,
    ue_count: Ints,
    capacity: Ints,
    rate_table: Floats,
    tick_ms: int,
    tick: int,
) -> Observation:
    metrics, directions, cells, slices = threshold.shape

    count = np.count_nonzero(probability)
    features, entry = np.empty((count, _NUM_FEATURES)), np.empty(count, dtype=np.int64)
    base, scale, rank, weight = np.empty((4, count))
    row = 0
    for d, c in np.ndindex(directions, cells):
        first, prbs = row, float(capacity[d, c])
        for m, s in np.ndindex(metrics, slices):
            at, own = (m, d, c, s), (d, c, s)
            if probability[at] == 0:
                continue
            window = int(window_ticks[at])
            left = window - (tick + 1) % window
            behind, pace, progress = _window_progress(
                m, open_window[:, m, d, c, s], threshold[at], window, left
            )
            rate = max(float(kbps_per_prb[own]), float(rate_table[d, c, 0]))

            entry[row] = ((m * directions + d) * cells + c) * slices + s
            base[row], weight[row] = pace * sla_need_prbs[at], log_weight[at]
            scale[row] = base[row] + m * _HEADROOM_SHARE * prbs
            # A delay SLA claims headroom, most of which is lent out.
            cost = (min(base[row], need_prbs[own]) if m else base[row]) / prbs * left / window
            bid = weight[row] - _log(cost + _SMALL_SHARE, 0, 1e9)
            rank[row] = precedence[at] - bid / BIDS_PER_PRIORITY
            features[row, :_OWN_FEATURES] = (
                float(m),
                m * np.log(threshold[at] / tick_ms),
                -_log(1 - probability[at], 1e-4, 1),
                np.log(window),
                left / window,
                1 / left,
                min(max(-behind / window, -2.0), 1.0),
                min(progress, 2.0),
                _log(pace, 0.1, 20),
                np.log(base[row] / prbs + _SMALL_SHARE),
                _log(need_prbs[own] / prbs, _SMALL_SHARE, 4),
                _log(offered_kbps[own] / (rate * prbs if m else threshold[at]), _SMALL_SHARE, 10),
                np.log(rate / rate_table[d, c, -1]),
                _log(rate * prbs_per_kbps[own], 1, 20),
                np.log(max(int(ue_count[c, s]), 1)),
            )
            row += 1
        if row > first:
            agents = slice(first, row)
            demand = need_prbs[d, c].sum() / prbs
            _add_cell_features(
                features[agents], base[agents] / prbs, rank[agents], weight[agents], demand
            )
    return Observation(features, entry, entry // slices % (directions * cells), base, scale, rank)
