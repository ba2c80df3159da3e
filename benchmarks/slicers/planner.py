"""An upper bound on SLA capacity, from a planner that knows every future CQI.

It covers downlink guarantees on backlogged slices with one window length. It gives a slice's PRBs
all to its best UE, and may move them between the ticks of a window, so no slicer can pass it.
"""

from bisect import bisect_left
from itertools import product

import numpy as np
from scipy.optimize import linprog

from tandem_ric.core.arrays import Bools, Floats
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.topology import Direction
from tandem_ric.lab.experiment import Experiment

_LOADS = np.arange(0.005, 3, 0.005)  # chosen: finer than the capacities' confidence intervals


def _window_costs(kbps_per_prb: Floats, prbs: int, window: int, guarantee_kbps: float) -> Floats:
    """Return the share of a cell that meets each window at each load, shape (windows, loads).

    Args:
        kbps_per_prb: Of a slice's best UE in each tick. A window takes its best ticks first.
    """
    by_window = kbps_per_prb[: len(kbps_per_prb) // window * window].reshape(-1, window)
    served = prbs * np.pad(np.sort(by_window)[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
    shares, owed = np.linspace(0, 1, window + 1), _LOADS * guarantee_kbps * window
    return np.array([np.interp(owed, row, shares, right=2) for row in served])


def can_meet(fits: Bools, subsets: Bools, target: Floats) -> bool:
    """Whether choosing one fitting subset of slices in each window can meet every target.

    Args:
        fits: Whether each window has room for each subset, shape (windows, subsets).
        subsets: Which slices each has, shape (subsets, S).
        target: σ, shape (S,).
    """
    patterns, count = np.unique(fits, axis=0, return_counts=True)
    pattern, subset = patterns.nonzero()
    # One variable for the share of all windows that have a pattern and are given to a subset.
    plan = linprog(
        np.zeros(len(pattern)),
        A_ub=np.vstack((pattern == np.arange(len(patterns))[:, None], -1.0 * subsets[subset].T)),
        b_ub=np.concatenate((count / len(fits), -target)),
    )
    return bool(plan.success)


def planned_capacity(experiment: Experiment) -> float:
    """Return the highest load at which a plan meets every SLA, pooled over the cells."""
    world = experiment.at_load(1.0).world()
    objectives, at = Objectives(world.node, world.slas), (Metric.THROUGHPUT, Direction.DOWNLINK)
    window = int(objectives.window_ticks[at].max())
    indications = [world.step() for _ in range(experiment.ticks)]
    rates = np.array([world.cells.kbps_per_prb(s.cqi)[Direction.DOWNLINK] for s in indications])
    by_slice = np.split(rates, indications[0].ue_count.cumsum()[:-1], axis=1)
    guarantees = objectives.threshold[at]
    prbs = world.node.prbs[Direction.DOWNLINK].repeat(guarantees.shape[1])
    shares = np.array(
        [
            _window_costs(own.max(axis=1), cell_prbs, window, kbps)
            for own, cell_prbs, kbps in zip(by_slice, prbs, guarantees.flat, strict=True)
        ]
    ).reshape(*guarantees.shape, -1, len(_LOADS))
    subsets = np.array(list(product((False, True), repeat=guarantees.shape[1])))

    def fails(load_index: int) -> bool:
        by_window = shares[..., load_index].transpose(0, 2, 1)
        fits = by_window.reshape(-1, subsets.shape[1]) @ subsets.T <= 1
        return not can_meet(fits, subsets, objectives.probability[at][0])

    return float(_LOADS[bisect_left(range(len(_LOADS) - 1), True, key=fails)])
