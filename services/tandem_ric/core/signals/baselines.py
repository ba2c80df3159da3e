"""The learners that OLAS is compared with, among them the paper's algorithm as printed."""

import itertools

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, ratio
from tandem_ric.core.signals.regions import plain_region
from tandem_ric.core.signals.rounds import Proposal, RoundReport, SignalSpace


def all_signals(space: SignalSpace) -> Ints:
    """Return every combination of levels, shape (Q^K, K), the last resource changing fastest."""
    return np.array(list(itertools.product(range(space.levels), repeat=space.resources)))


def _best(signals: Ints, value: Floats, allowed: Bools) -> Ints:
    """Return each cell's allowed signal of highest value (C, Q^K)."""
    feasible = allowed[:, np.arange(signals.shape[1]), signals].all(axis=2)
    best: Ints = signals[np.where(feasible, value, -np.inf).argmax(axis=1)]
    return best


class Baseline:
    """A base class for learners, with no state, no learning and no estimates."""

    def __init__(self) -> None:
        self.state: Arrays = {}

    def learn(self, report: RoundReport) -> None:
        pass

    def beliefs(self) -> None:
        return None


class Fixed(Baseline):
    """The same levels (C, K) in every round."""

    def __init__(self, levels: Ints) -> None:
        self.state = {"levels": levels}

    def propose(self, allowed: Bools) -> Proposal:
        return Proposal(self.state["levels"].copy())


class Random(Baseline):
    """New random levels in every round."""

    def __init__(self, space: SignalSpace, rng: np.random.Generator) -> None:
        super().__init__()
        self._space, self._rng = space, rng

    def propose(self, allowed: Bools) -> Proposal:
        return Proposal(self._rng.integers(self._space.levels, size=self._space[:2]))


class Ucb(Baseline):
    """UCB1, with each of the Q^K signals as an arm: mean + √(2·ln t / n) after n of t rounds."""

    def __init__(self, space: SignalSpace) -> None:
        self._space = space
        self._signals = all_signals(space)
        self._pulls, self._total = np.zeros((2, space.cells, len(self._signals)))
        self.state = {"pulls": self._pulls, "total": self._total}

    def propose(self, allowed: Bools) -> Proposal:
        log_rounds = np.log(np.maximum(self._pulls.sum(axis=1, keepdims=True), 1))
        exploration_bonus = np.sqrt(2 * log_rounds / np.maximum(self._pulls, 1))
        bound = ratio(self._total, self._pulls, empty=np.inf) + exploration_bonus
        return Proposal(_best(self._signals, bound, allowed))

    def learn(self, report: RoundReport) -> None:
        cells = np.flatnonzero(~np.isnan(report.score))
        sizes = (self._space.levels,) * self._space.resources
        arms = np.ravel_multi_index(tuple(report.levels[cells].T), sizes)
        self._pulls[cells, arms] += 1
        self._total[cells, arms] += report.score[cells]


def printed_beta(rounds: Floats, base_arms: int, failure_probability: float = 0.05) -> Floats:
    """Return the squared radius β of Zhang et al., Algorithm 1, line 9, after t rounds.

    β = max(128·QK·ln t·ln(t²/σ), (8/3·ln(t²/σ))²). The failure probability σ is chosen as the
    customary 5%.
    """
    t = np.maximum(rounds, 1)
    confidence = np.log(t**2 / failure_probability)
    beta: Floats = np.maximum(128 * base_arms * np.log(t) * confidence, (8 / 3 * confidence) ** 2)
    return beta


class PaperOlas(Baseline):
    """Zhang et al., Algorithm 1, as printed."""

    def __init__(self, space: SignalSpace) -> None:
        self._space = space
        self._signals = all_signals(space)
        size = space.resources * space.levels
        self._gram = np.tile(np.eye(size), (space.cells, 1, 1))
        self._moment = np.zeros((space.cells, size))
        self._rounds = np.zeros(space.cells)
        # The ellipsoid that GASH last returned; its shape is zero if there is none.
        self._centre, self._shape = np.zeros_like(self._moment), np.zeros_like(self._gram)
        self.state = {
            "gram": self._gram,
            "moment": self._moment,
            "rounds": self._rounds,
            "shrunk_centre": self._centre,
            "shrunk_shape": self._shape,
        }

    def _one_hot(self, levels: Ints) -> Floats:
        return np.eye(self._space.levels)[levels].reshape(len(levels), -1)

    def propose(self, allowed: Bools) -> Proposal:
        inverse = np.linalg.inv(self._gram)
        centre = np.einsum("cij,cj->ci", inverse, self._moment)
        shape = printed_beta(self._rounds, centre.shape[1])[:, None, None] * inverse
        region = plain_region(centre, shape, self._space.levels, as_printed=True)
        shrunk = self._shape[:, :1, :1] > 0
        centre = np.where(shrunk[:, 0], self._centre, centre)
        shape = np.where(shrunk, self._shape, shape)
        arms = self._one_hot(self._signals)
        width = np.sqrt(np.maximum(((arms @ shape) * arms).sum(axis=2), 0))
        return Proposal(_best(self._signals, centre @ arms.T + width, allowed), region)

    def learn(self, report: RoundReport) -> None:
        scored = ~np.isnan(report.score)
        played = self._one_hot(report.levels) * scored[:, None]
        self._gram += played[:, :, None] * played[:, None]
        self._moment += played * np.nan_to_num(report.score)[:, None]
        self._rounds += scored
        self._shape[:] = 0
        if report.region and report.region.as_printed:
            self._centre[:], self._shape[:] = report.region.centre, report.region.shape
