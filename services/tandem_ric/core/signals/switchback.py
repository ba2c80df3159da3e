"""A switchback experiment in each cell, and what it shows (Bojinov et al., 2023).

Time is cut into cycles of periods. One arm plays throughout a period. Most periods play the cell's
incumbent, and in each cycle one at random has no signal. The first cycles are short, so that the
gain is soon known. Later ones are long, and also try the incumbent's two neighbours.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, ratio

NO_SIGNAL = 0  # its arm
_UNTRIED = -1  # in place of a period
# Numerical tolerance: a covariate that varies less is constant.
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True, slots=True)
class Design:
    """The lengths of a switchback experiment. The defaults are chosen for rounds of 1 s.

    Attributes:
        wait_rounds: Before the first cycle. Queues and sessions take minutes to settle.
        washout_rounds: The start of a period, which is left out of its mean. Players' buffers and
            scores and downloads' backlogs carry a signal over, with time constants of 1 to 2 min.
        short_cycles: Cycles have `short_periods` until the cells have had this many between them.
        long_periods: One in this many then goes without the signal, and without what it gains.
        memory_cycles: Evidence fades over this many, about a day.
    """

    wait_rounds: int = 600
    period_rounds: int = 180
    washout_rounds: int = 120
    short_cycles: int = 8
    short_periods: int = 5
    long_periods: int = 16
    memory_cycles: float = 30.0


class Interval(NamedTuple):
    """A mean and its confidence bounds, which are all NaN while there are too few samples."""

    mean: Floats
    low: Floats
    high: Floats


# Chosen: with two samples, Student's interval is too wide to say anything. Three that have faded
# for two cycles count as a little less than 3.
_LEAST_SAMPLES = 2.5


def moments(samples: Floats) -> Floats:
    """Return 1, x and x² on a new last axis, or zeros where x is NaN. They add over samples."""
    return np.nan_to_num(np.stack((samples * 0 + 1, samples, samples**2), axis=-1))


def interval(sums: Floats, confidence: float) -> Interval:
    """Return Student's two-sided interval from sums of `moments`, shape (…, 3)."""
    from scipy.special import stdtrit  # the xApp imports this module, and need not load SciPy

    count = np.where(sums[..., 0] >= _LEAST_SAMPLES, sums[..., 0], np.nan)
    mean = sums[..., 1] / count
    variance = np.maximum(sums[..., 2] / count - mean**2, 0) / (count - 1)
    margin = stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(variance)
    return Interval(mean, mean - margin, mean + margin)


class Switchback:
    """The schedule and the results of C cells' experiments over A arms, which are ordered.

    Each finished cycle gives one sample of every contrast that it tried. Samples are adjusted for
    a covariate that no signal affects, by its slope within cycles (Deng et al., 2013).

    Attributes:
        incumbent: Shape (C,).
        gain: Sums of `moments` of a cycle's mean score less that with no signal, shape (C, 3).
        contrasts: The same of arm j's score less arm i's, at [c, i, j]; shape (C, A, A, 3).
    """

    def __init__(self, cells: int, arms: int, design: Design, rng: np.random.Generator) -> None:
        self._design, self._arms, self._rng = design, arms, rng
        self.incumbent, self._cycles = np.zeros((2, cells), dtype=np.int64)
        self.gain, self.contrasts = np.zeros((cells, 3)), np.zeros((cells, arms, arms, 3))
        self._slope = np.zeros((cells, 2))  # Σ x·x and Σ x·y, about their cycles' means
        self._age = np.full(cells, -design.wait_rounds)  # rounds into the cycle
        self._periods = np.full(cells, design.short_periods)  # in the cycle
        self._trial_periods = np.full((cells, 3), _UNTRIED)  # of no signal, below and above
        # Sums of 1, the score y, the covariate x, x·x and x·y: over each period after its washout,
        # and last over the whole cycle.
        self._sums = np.zeros((cells, design.long_periods + 1, 5))
        self.state: Arrays = {
            "incumbent": self.incumbent,
            "cycles": self._cycles,
            "gain": self.gain,
            "contrasts": self.contrasts,
            "slope": self._slope,
            "age": self._age,
            "periods": self._periods,
            "trial_periods": self._trial_periods,
            "cycle_sums": self._sums,
        }

    @property
    def is_between_cycles(self) -> Bools:
        return self._age <= 0

    def rounds_until_gain_is_known(self) -> Ints:
        """Return the least number of rounds (C,) after which `gain` has an `interval`."""
        cycles = np.ceil(np.maximum(_LEAST_SAMPLES - self.gain[:, 0], 0)).astype(np.int64)
        periods = self._periods + (cycles - 1) * self._next_periods()
        return np.where(cycles > 0, periods * self._design.period_rounds - self._age, 0)

    def prefer(self, arms: Ints) -> None:
        """Make `arms` (C,) the incumbents of the cells that are between cycles."""
        np.copyto(self.incumbent, arms, where=self.is_between_cycles)

    def playing(self) -> Ints:
        """Return the arms for the next round, shape (C,)."""
        period = self._age // self._design.period_rounds
        is_trial = (self._trial_periods == period[:, None]) & (period[:, None] >= 0)
        tried = self._trial_arms()[np.arange(len(period)), is_trial.argmax(axis=1)]
        return np.where(is_trial.any(axis=1), tried, self.incumbent)

    def add(self, score: Floats, covariate: Floats, rounds_ago: int) -> None:
        """Count scores (C,), NaN for none, of the round `rounds_ago` before the open one."""
        period, at = np.divmod(self._age - rounds_ago, self._design.period_rounds)
        is_given = ~np.isnan(score) & (period >= 0) & (period < self._periods)
        row = np.array((np.ones_like(score), score, covariate, covariate**2, covariate * score)).T
        self._sums[is_given, -1] += row[is_given]
        is_settled = is_given & (at >= self._design.washout_rounds)
        self._sums[is_settled, period[is_settled]] += row[is_settled]

    def end_round(self, as_planned: Bools) -> None:
        """Move on a round in the cells (C,) that played their arm.

        The others begin their period again, since they need a new washout.
        """
        period_rounds = self._design.period_rounds
        self._age += as_planned
        stopped = np.flatnonzero(~as_planned & (self._age > 0))
        self._age[stopped] -= self._age[stopped] % period_rounds
        self._sums[stopped, self._age[stopped] // period_rounds] = 0
        for cell in np.flatnonzero(self._age == period_rounds * self._periods).tolist():
            self._end_cycle(cell)
        for cell in np.flatnonzero(as_planned & (self._age == 0)).tolist():
            self._periods[cell] = periods = self._next_periods()
            self._trial_periods[cell] = self._rng.choice(periods, 3, replace=False)
            if periods < self._design.long_periods:
                self._trial_periods[cell, 1:] = _UNTRIED

    def _next_periods(self) -> int:
        is_early = self._cycles.sum() < self._design.short_cycles
        return self._design.short_periods if is_early else self._design.long_periods

    def _trial_arms(self) -> Ints:
        """Return the arms of `_trial_periods`, shape (C, 3)."""
        arms = np.full_like(self.incumbent, NO_SIGNAL), self.incumbent - 1, self.incumbent + 1
        return np.array(arms).T.clip(0, self._arms - 1)

    def _end_cycle(self, cell: int) -> None:
        sums, trials, incumbent = self._sums[cell], self._trial_periods[cell], self.incumbent[cell]
        kept = 1 - 1 / self._design.memory_cycles
        self._slope[cell] *= kept
        count, y, x, xx, xy = sums[-1]
        self._slope[cell] += np.array((xx, xy)) - x / max(count, 1) * np.array((x, y))
        spread, covariance = self._slope[cell]
        slope = covariance / spread if spread > _LEAST_SPREAD else 0.0
        adjusted = ratio(sums[:, 1] - slope * sums[:, 2], sums[:, 0], empty=np.nan)
        self.gain[cell] = kept * self.gain[cell] + moments(adjusted[-1] - adjusted[trials[0]])

        usual = np.delete(adjusted, [*trials, -1])
        usual = usual[~np.isnan(usual)]
        for arm, period in zip(self._trial_arms()[cell], trials, strict=True):
            if arm != incumbent and period != _UNTRIED and len(usual):
                # Only a new sample fades the old ones, or a cell would forget why it left an arm.
                difference, pair = adjusted[period] - usual.mean(), [incumbent, arm]
                both_ways = cell, pair, pair[::-1]
                self.contrasts[both_ways] *= kept
                self.contrasts[both_ways] += moments(np.array((difference, -difference)))
        sums[:], self._age[cell] = 0, 0
        self._cycles[cell] += 1
