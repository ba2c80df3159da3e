"""The intra-slice schedulers, which Zhang et al. call the allocation oracle."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, is_nonnegative, kernel, ratio
from tandem_ric.core.radio.sharing import Membership, fill_group, water_level

# The weight α of one tick in a UE's average rate. Chosen so that the average, over 100 ticks,
# outlasts a fade; otherwise proportional fair cannot serve each UE at its peaks.
AVERAGING = 0.01
# Numerical tolerance.
_ROUNDING_PRBS = 1e-6


class Scheduler(IntEnum):
    """Rules for x, the PRBs of a UE with rate r per PRB. No UE gets more than it needs."""

    ROUND_ROBIN = 0  # equal x
    WATER_FILLING = 1  # maximises Σ log(1 + r·x), with rates in Mbit/s
    PROPORTIONAL_FAIR = 2  # maximises Σ log(average rate after this tick)
    PROPORTIONAL = 3  # x in proportion to need


class Links(NamedTuple):
    """What schedulers know of the UEs, shape (2, U) each."""

    members: Membership
    kbps_per_prb: Floats
    average_kbps: Floats


# What `allocate` is: (schedulers, budgets, needs, links) to each UE's PRBs.
Oracle = Callable[[Ints, Floats, Floats, Links], Floats]


@kernel
def updated_average(average_kbps: Floats, served_kbps: Floats) -> Floats:
    """Return the exponential moving average R + α·(served − R), in kbit/s."""
    return average_kbps + AVERAGING * (served_kbps - average_kbps)


def with_newcomers(average_kbps: Floats, is_new: Bools, members: Membership) -> Floats:
    """Return average rates (2, U) in which each new UE (U,) has the mean of its slice's others.

    From an average of 0, proportional fair would give it the whole slice for seconds.
    """
    stayed = members.ones * ~is_new
    mean_kbps = ratio(members.total(average_kbps * stayed), members.total(stayed))
    return np.where(is_new, members.spread(mean_kbps), average_kbps)


@kernel
def _allocate(
    scheduler: Ints, budget: Floats, need: Floats, starts: Ints, rate: Floats, average: Floats
) -> Floats:
    """Solve each rule as a `fill`, with the weights and floors of its KKT conditions.

    With rate r per PRB and average rate R, both in kbit/s, water-filling has the floor 1000 / r,
    and proportional fair (1 − α)·R / (α·r).
    """
    out, weight, floor = np.empty(need.shape), np.ones(need.shape), np.zeros(need.shape)
    for d, c, s in np.ndindex(budget.shape):
        group, rule = c * budget.shape[2] + s, scheduler[d, c, s]
        a, b, prbs = int(starts[group]), int(starts[group + 1]), float(budget[d, c, s])
        if rule == Scheduler.ROUND_ROBIN.value:
            level = water_level(prbs, need, weight, d, (a, b))
            for ue in range(a, b):
                out[d, ue] = max(min(float(need[d, ue]), level), 0.0)
            continue
        for ue in range(a, b):
            if rule == Scheduler.WATER_FILLING.value:
                floor[d, ue] = 1000 / rate[d, ue]
            elif rule == Scheduler.PROPORTIONAL_FAIR.value:
                floor[d, ue] = (1 - AVERAGING) * average[d, ue] / (AVERAGING * rate[d, ue])
            elif rule == Scheduler.PROPORTIONAL.value:
                weight[d, ue] = need[d, ue]
        fill_group(prbs, need[d, a:b], weight[d, a:b], floor[d, a:b], out[d, a:b])
    return out


def allocate(scheduler: Ints, budget_prbs: Floats, need_prbs: Floats, links: Links) -> Floats:
    """Divide each slice's PRBs by its own rule.

    Args:
        scheduler: Values of `Scheduler`, shape (2, C, S).
        budget_prbs: Shape (2, C, S).
        need_prbs: The most that each UE can use, shape (2, U).

    Returns:
        PRBs per UE as an average over the tick's slots, hence fractions, shape (2, U).
    """
    members, kbps_per_prb, average_kbps = links
    return _allocate(scheduler, budget_prbs, need_prbs, members.starts, kbps_per_prb, average_kbps)


def fault_in_shares(ue_prbs: Floats, quota_prbs: Ints, members: Membership) -> str | None:
    """Say why UEs' shares (2, U) are no division of the quotas (2, C, S), if they are not."""
    if ue_prbs.shape != members.zeros.shape:
        return f"UEs' shares have shape {ue_prbs.shape}, not {members.zeros.shape}"
    if not is_nonnegative(ue_prbs):
        return "a UE's share is negative or NaN"
    if np.count_nonzero(members.total(ue_prbs) > quota_prbs + _ROUNDING_PRBS):
        return "UEs' shares exceed their slice's quota"
    return None
