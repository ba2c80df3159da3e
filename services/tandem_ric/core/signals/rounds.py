"""The learner protocol, and the messages between the rApp and the xApp in each round."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints
from tandem_ric.core.topology import Direction, NodeInfo

# A cell whose load has never been known is learned at this one throughout, as if it had no context.
# Chosen as full load, in the middle of `basis.LOADS`.
ASSUMED_LOAD = 1.0


class SignalSpace(NamedTuple):
    """The size of a learning problem: C independent cells, K resources, Q levels."""

    cells: int
    resources: int
    levels: int


def signal_space(node: NodeInfo) -> SignalSpace:
    """Return a node's learning problem, whose resources are the downlink and the uplink."""
    return SignalSpace(len(node.cell_numbers), len(Direction), node.num_levels)


@dataclass(frozen=True, slots=True)
class Region:
    """Where each cell's utilities are believed to lie: an ellipsoid over D weights per resource.

    At load `loads[b]`, level q of a resource has the utility Σ_d weight_d · by_level[q, d] ·
    by_load[b, d]. Between those loads it is linear in log load.

    Attributes:
        centre: Shape (C, K·D).
        shape: The matrix P, shape (C, K·D, K·D). Zero while the scores' scale is unknown.
        by_level: Shape (Q, D).
        by_load: Shape (B, D).
        loads: Increasing, shape (B,).
        as_printed: Whether GASH should make the paper's central cuts.
    """

    centre: Floats
    shape: Floats
    by_level: Floats
    by_load: Floats
    loads: Floats
    as_printed: bool = False


class CapRule(NamedTuple):
    """How the xApp is to cap each cell's video players, by `rules.player_strength`. Shapes (C,)."""

    intensity: Floats  # the factor on the cell's price; 0 caps nobody
    highest: Ints  # no cap is lower than this downlink level's


@dataclass(frozen=True, slots=True)
class Proposal:
    """A learner's choice for the next round, with the region that GASH may shrink meanwhile."""

    levels: Ints  # (C, K)
    region: Region | None = None
    caps: CapRule | None = None


@dataclass(frozen=True, slots=True)
class RoundReport:
    """Scores of one round. A round is reported again if more of its scores arrive late.

    Loads and backlogs that are unknown are NaN. A learner is given `with_assumptions`.

    Attributes:
        levels: The signal that was in force, shape (C, K).
        score: The mean of the scores that this report covers, NaN if none, shape (C,).
        load: PRBs wanted before the signal over capacity, the round's mean, shape (C, K).
            Where demand is not reported, it is the load that was expected as the round began.
        latest_load: The load to expect after the newest round, its queues included.
        coverage: The share of the cell's UEs that `score` is the mean of, shape (C,).
        backlog: Queued data as the round began and as it ended, in rounds of the whole capacity,
            shape (C, 2, K).
        cut_precision, cut_moment: What GASH's cuts at `latest_load` added to the paper's A and
            A·û, shapes (C, K, Q, Q) and (C, K, Q). With them the rApp repeats the cuts on a
            region that has this report's score in it. Zero if nothing was cut.
        region: The region last proposed, as GASH left it at `latest_load`.
        open_loop_load: This and the rest come only with a round's last tick. It is the part of
            `latest_load` that is reported, and is of applications that do not adapt to the network.
        known_load: The downlink load that no signal affects, shape (C,): `load` where demand is
            reported, and elsewhere that of players.
        intensity: That of the `CapRule` in force, NaN if none was; shape (C,).
        estimated_score: For a node that gives no scores, the mean of its players' scores and of
            estimates for its other UEs, shape (C,).
    """

    round: int
    levels: Ints
    score: Floats
    load: Floats
    latest_load: Floats
    coverage: Floats
    backlog: Floats
    cut_precision: Floats
    cut_moment: Floats
    region: Region | None = None
    open_loop_load: Floats | None = None
    known_load: Floats | None = None
    intensity: Floats | None = None
    estimated_score: Floats | None = None

    def with_assumptions(self) -> Self:
        """Return the report with the last known load, and no backlog, where those are unknown."""
        if not math.isnan(self.load.sum() + self.latest_load.sum() + self.backlog.sum()):
            return self
        latest_load = np.where(np.isnan(self.latest_load), ASSUMED_LOAD, self.latest_load)
        load = np.where(np.isnan(self.load), latest_load, self.load)
        return replace(self, load=load, latest_load=latest_load, backlog=np.fmax(self.backlog, 0))

    @classmethod
    def plain(cls, space: SignalSpace, number: int, levels: Ints, score: Floats) -> Self:
        """Return a report of scores alone: every UE's, at load 1, with no queues and no cuts."""
        cells, resources, _ = space
        return cls(
            number,
            levels,
            score,
            load=np.ones((cells, resources)),
            latest_load=np.ones((cells, resources)),
            coverage=np.ones(cells),
            backlog=np.zeros((cells, 2, resources)),
            cut_precision=np.zeros((*space, space.levels)),
            cut_moment=np.zeros(space),
        )


class Beliefs(NamedTuple):
    """Each level's utility over level 0's at the present load, shape (C, K, Q) each."""

    mean: Floats
    deviation: Floats


class SignalLearner(Protocol):
    """Chooses signals for a batch of independent cells.

    Attributes:
        state: All that was learned, with cells on the first axis of every array. Callers save,
            restore and reset a cell by reading and writing its rows.
    """

    state: Arrays

    def propose(self, allowed: Bools) -> Proposal:
        """Choose among the levels that the operator allows, shape (C, K, Q).

        A choice outside them is moved to the nearest allowed level.
        """
        ...

    def learn(self, report: RoundReport) -> None:
        """Take a round's scores. A round may come late, more than once, or with no score (NaN)."""

    def beliefs(self) -> Beliefs | None:
        """Return the estimated utilities, for display, or None if it has none."""
