"""Setting each cell's load: the factors on replayed traffic, on sessions and on guarantees.

Load is the PRBs that a cell's applications want, as a mean over the run, over the cell's PRBs.
Users count for the cell in which they start.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.topology import MAX_UES, Direction, NodeInfo
from tandem_ric.errors import InputError
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.users import Users
from tandem_ric.traces import Trace

# Design limit on the ticks that are sampled, which bounds the time to start.
_MAX_SAMPLES = 6000
# Sessions last for seconds, so one tick in each second is enough for them. Chosen for short runs.
_MIN_SAMPLES = 300
# Design limit on memory: the steps in which a slice's number of sessions is set.
_STEPS = 128
# Chosen: a cell's users are multiplied by at most this much at a time, since the next ones may be
# far more active than the first.
_MAX_GROWTH = 8


class Scales(NamedTuple):
    """The factors that give each cell its load.

    Attributes:
        traffic: On replayed rates, shape (2, C).
        guarantees: On guaranteed rates, shape (2, C).
        sessions: On the number of closed-loop sessions, shape (C,).
        threshold: What gives that number: each user's `Schedule` threshold, shape (N,).
    """

    traffic: Floats
    guarantees: Floats
    sessions: Floats
    threshold: Floats


class _Demand(NamedTuple):
    """Mean PRBs wanted in each cell over a run, shape (2, C) unless noted.

    Attributes:
        fixed: By Poisson and backlogged traffic, which no load scales.
        sessions: By each slice's sessions in the downlink, if a share of 0, 1, 2… steps of them is
            played. Shape (C, S, steps + 1), or (C, S, 1) if the scenario has none.
        kbps_per_prb: The mean over users.
    """

    fixed: Floats
    replayed: Floats
    sessions: Floats
    kbps_per_prb: Floats


def _threshold(users: Users, share: Floats) -> Floats:
    """Return the users' thresholds (N,) when a `share` (C, S) of their sessions is played."""
    played = users.activity * share[users.members.cell, users.members.slice]
    return np.where(users.is_logged, played, np.inf)


def _mean_demand(users: Users, node: NodeInfo, ticks: int) -> _Demand:
    members, has_sessions = users.members, users.is_closed_loop.any()
    enough = max(round(ticks * node.tick_s), _MIN_SAMPLES) if has_sessions else ticks
    count = min(ticks, enough, _MAX_SAMPLES)
    samples = np.linspace(0, ticks - 1, count).round().astype(int).tolist()
    wanted_prbs, kbps_per_prb = np.zeros((2, *members.zeros.shape))
    by_step = np.zeros((*node.shape[1:], 1 + _STEPS * has_sessions))
    everything = _threshold(users, np.ones(node.shape[1:]))
    is_scaled = users.is_closed_loop & users.is_logged
    for tick in samples:
        rate, kbps = node.rates_at(members.cell, users.cqi(tick)), users.replayed_kbps(tick)
        if has_sessions:
            ticks_left, session_kbps, rank = users.schedule.at(tick, everything)
            kbps = np.where(users.is_closed_loop, session_kbps * ~is_scaled, kbps)
            at = np.flatnonzero(is_scaled & (ticks_left > 0))
            step = 1 + (_STEPS * rank[at] / everything[at]).astype(int)
            prbs = session_kbps[0, at] * users.presence[at] / rate[0, at]
            np.add.at(by_step, (members.cell[at], members.slice[at], step), prbs)
        wanted_prbs += kbps / rate
        kbps_per_prb += rate
    wanted_prbs, kbps_per_prb = wanted_prbs / len(samples), kbps_per_prb / len(samples)
    return _Demand(
        users.total(wanted_prbs * ~users.is_logged),
        users.total(wanted_prbs * users.is_logged),
        by_step.cumsum(axis=2) / len(samples),
        ratio(users.total(kbps_per_prb), users.total(members.ones)),
    )


def _guarantee_scale(scenario: Scenario, prbs: Floats, kbps_per_prb: Floats) -> Floats:
    """Return the factor at which guarantees sum to what `prbs` carry under round robin, (2, C)."""
    guaranteed_kbps = np.zeros((2, 1))
    for sla in (sla for spec in scenario.slices for sla in spec.slas):
        guaranteed_kbps[Direction[sla.direction.upper()]] += sla.min_rate_kbps or 0
    scale = ratio(prbs * kbps_per_prb, guaranteed_kbps)
    return np.where(scale > 0, scale, 1.0)


def _nearest_shares(sessions: Floats, share: Floats) -> Floats:
    """Return each slice's share of sessions (C, S) for a `share` (C,) of each cell's demand.

    Sessions are whole. So slices take the step that comes nearest, from the one with the largest
    sessions, and each makes up for the error of those before it.
    """
    cells, steps = np.arange(len(share)), np.zeros(sessions.shape[:2])
    owed_prbs = np.zeros(len(share))
    for s in np.argsort(-np.diff(sessions).max(axis=2, initial=0), axis=1, kind="stable").T:
        owed_prbs += share * sessions[cells, s, -1]
        step = np.abs(sessions[cells, s] - owed_prbs[:, None]).argmin(axis=1)
        owed_prbs -= sessions[cells, s, step]
        # A slice with no session in the run keeps the plain share, for any ticks after it.
        steps[cells, s] = np.where(sessions[cells, s, -1] > 0, step, _STEPS * share)
    return steps / _STEPS


def _ue_count(scenario: Scenario, copies: Ints) -> Ints:
    """Return the users (C, S), with `copies` (C,) times as many in slices that have sessions."""
    ue_count = np.array([scenario.ue_count(cell) for cell in scenario.each_cell()])
    for s in scenario.closed_loop_slices():
        ue_count[:, s] *= 1 if scenario.slices[s].backlogged else copies
    if ue_count.sum() > MAX_UES:
        raise InputError(
            f"{scenario.name}: this load takes more sessions than {MAX_UES} UEs would have; lower "
            "it, or give traces with more traffic"
        )
    return ue_count


def users_at_load(
    scenario: Scenario, node: NodeInfo, traces: Sequence[Trace], seed: int, ticks: int
) -> tuple[Users, Scales]:
    """Return a scenario's users, and the scales that give each cell its load over `ticks`.

    In a cell with closed-loop sessions, the load is the downlink's, and one factor scales their
    number and any replayed rates. Where that takes more sessions than its users have, closed-loop
    slices get more users. In other cells, each direction's rates have their own factor.
    """
    load = np.array([cell.load or scenario.load or np.nan for cell in scenario.each_cell()])
    ones, copies = np.ones(node.prbs.shape), np.ones(len(load), dtype=np.int64)
    users = Users(scenario, node, _ue_count(scenario, copies), traces, seed)
    # A swing plays all of a user's sessions only at its peak, and this many times fewer on average.
    peak = 1 + scenario.load_swing
    unscaled = Scales(ones, ones, ones[0], _threshold(users, np.full(node.shape[1:], peak)))
    if np.isnan(load).all():
        return users, unscaled
    demand = _mean_demand(users, node, ticks)
    if scenario.load_scales == "guarantees":
        scale = _guarantee_scale(scenario, load * node.prbs, demand.kbps_per_prb)
        return users, unscaled._replace(guarantees=scale)

    while True:
        room = np.maximum(load * node.prbs - demand.fixed, 0)
        all_sessions = demand.sessions[..., -1].sum(axis=1)
        is_scaled = ~np.isnan(load) & (all_sessions > 0)
        factor = ratio(room[0], peak * all_sessions / copies + demand.replayed[0])
        factor = np.where(is_scaled, factor, 1.0)
        share = peak * factor / copies
        if not (is_short := is_scaled & (share > 1)).any():
            break
        copies = np.where(is_short, np.ceil(copies * share.clip(1, _MAX_GROWTH)), copies).astype(
            int
        )
        users = Users(scenario, node, _ue_count(scenario, copies), traces, seed)
        demand = _mean_demand(users, node, ticks)

    shares = np.where(is_scaled[:, None], _nearest_shares(demand.sessions, share), peak)
    by_direction = np.nan_to_num(ratio(room, demand.replayed, empty=1), nan=1.0)
    traffic = np.where(is_scaled & (demand.replayed > 0), factor, by_direction)
    return users, Scales(traffic, ones, factor, _threshold(users, shares))
