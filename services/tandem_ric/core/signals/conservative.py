"""The default signal learner: a conservative bandit over the intensity of a rule."""

from collections.abc import Iterable

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints
from tandem_ric.core.signals.rounds import CapRule, Proposal, RoundReport, SignalSpace
from tandem_ric.core.signals.rules import LOAD_EXPONENT, level_for_load
from tandem_ric.core.signals.switchback import Design, Interval, Switchback, interval

# The arms: multiples of the rule's signal. Chosen so that neighbours differ by a tenth of its gain.
INTENSITIES = np.array((0.0, 0.5, 1.0, 2.0, 4.0))
RULE = 2  # the arm of the rule as it is
# Of the interval that must favour another arm. Chosen high, since it is tested after every cycle.
_CONFIDENCE_TO_LEAVE = 0.99
GAIN_CONFIDENCE = 0.9
# The load that explains a round's score is a moving average at this rate. Tuned: over 40 to 80
# rounds, it narrows the gain's interval by about a sixth.
_LOAD_RATE = 1 / 60


def best_arms(own: Floats, pooled: Floats) -> Ints:
    """Return each cell's arm (C,): the rule's, or one that a chain of clear gains leads to.

    Args:
        own: Each cell's `Switchback.contrasts`. Where they are clear either way, they decide.
        pooled: Those of all cells, summed, which decide elsewhere.
    """
    mine, everyone = (interval(sums, _CONFIDENCE_TO_LEAVE) for sums in (own, pooled))
    least_gain = np.nan_to_num(np.where((mine.low > 0) | (mine.high < 0), mine.low, everyone.low))
    cells, arm = np.arange(len(own)), np.full(len(own), RULE)
    for _ in INTENSITIES:
        gains = least_gain[cells, arm]
        least_gain[cells, arm] = 0  # a chain that comes round to an arm again ends there
        arm = np.where(gains.max(axis=1) > 0, gains.argmax(axis=1), arm)
    return arm


class Conservative:
    """Plays the signal of `rules`, and a weaker or stronger one only once that has scored better.

    Its evidence is a `Switchback` in each cell. All its cells pool theirs, and so do the learners
    that are given to `share_evidence`.

    Attributes:
        borrowed: The sum of other learners' contrasts, shape (A, A, 3).
    """

    def __init__(
        self, space: SignalSpace, rng: np.random.Generator, design: Design | None = None
    ) -> None:
        self._space = space
        self.trials = Switchback(space.cells, len(INTENSITIES), design or Design(), rng)
        self.trials.prefer(np.full(space.cells, RULE))
        self.borrowed = np.zeros(self.trials.contrasts.shape[1:])
        self._load, self._mean_load = np.zeros(space[:2]), np.zeros(space.cells)
        self._is_free = np.ones(space.cells, dtype=bool)
        self._newest_round, self._has_estimates = -1, False
        self._planned_rounds = np.zeros(space.cells, dtype=np.int64)  # in a row, up to the newest
        self.state: Arrays = self.trials.state | {"load": self._load, "mean_load": self._mean_load}

    def propose(self, allowed: Bools) -> Proposal:
        # A trial needs both no signal and some signal.
        self._is_free = allowed[..., 0].all(axis=1) & allowed[:, 0, 1:].any(axis=1)
        intensity = self.intensity()
        levels = level_for_load(self._load, LOAD_EXPONENT * intensity[:, None], self._space.levels)
        highest = self._space.levels - 1 - allowed[:, 0, ::-1].argmax(axis=1)
        return Proposal(levels, caps=CapRule(intensity, highest))

    def learn(self, report: RoundReport) -> None:
        score = report.score if report.estimated_score is None else report.estimated_score
        if report.intensity is None:  # it brings late scores
            rounds_ago = self._newest_round + 1 - report.round
            is_evidence = (rounds_ago > 0) & (rounds_ago <= self._planned_rounds)
            # A few UEs' late scores would weigh as much as an estimate for all of them.
            if not self._has_estimates:
                self.trials.add(np.where(is_evidence, score, np.nan), self._covariate(), rounds_ago)
            return
        assert report.open_loop_load is not None
        assert report.known_load is not None
        self._mean_load += _LOAD_RATE * (report.known_load - self._mean_load)
        self._load[:], self._newest_round = report.open_loop_load, report.round
        as_planned = self._is_free & (report.intensity == self.intensity())
        self._planned_rounds = as_planned * (self._planned_rounds + 1)
        self._has_estimates = report.estimated_score is not None
        self.trials.add(np.where(as_planned, score, np.nan), self._covariate(), rounds_ago=0)
        self.trials.end_round(as_planned)
        self._choose()

    def beliefs(self) -> None:
        return None

    def gain(self) -> Interval:
        """Return each cell's gain in mean score over no signal, trials included, shape (C,)."""
        return interval(self.trials.gain, GAIN_CONFIDENCE)

    def mean_gain(self) -> Interval:
        """Return the same as a mean over its cells, which is known sooner."""
        return interval(self.trials.gain.sum(axis=0), GAIN_CONFIDENCE)

    def contrasts(self) -> Interval:
        """Return each arm's score less each cell's incumbent's, over all cells; shape (C, A)."""
        return interval(self._pooled()[self.trials.incumbent], GAIN_CONFIDENCE)

    def borrow(self, contrasts: Floats) -> None:
        """Take the evidence of other learners' cells."""
        self.borrowed = contrasts
        self._choose()

    def intensity(self) -> Floats:
        """Return the factor on the rule for each cell's next round, shape (C,)."""
        return INTENSITIES[np.where(self._is_free, self.trials.playing(), self.trials.incumbent)]

    def _covariate(self) -> Floats:
        """Return the log of the recent load, which the 0.1 keeps finite in an idle cell."""
        return np.log(self._mean_load + 0.1)

    def _choose(self) -> None:
        if self.trials.is_between_cycles.any():
            self.trials.prefer(best_arms(self.trials.contrasts, self._pooled()))

    def _pooled(self) -> Floats:
        pooled: Floats = self.trials.contrasts.sum(axis=0) + self.borrowed
        return pooled


def share_evidence(learners: Iterable[object]) -> None:
    """Give each `Conservative` among `learners` the evidence of all the others."""
    own = {x: x.trials.contrasts.sum(axis=0) for x in learners if isinstance(x, Conservative)}
    total = sum(own.values())
    for learner, contrasts in own.items():
        learner.borrow(total - contrasts)
