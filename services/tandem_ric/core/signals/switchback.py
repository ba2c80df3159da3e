"""A switchback experiment in each cell, and what it shows (Bojinov et al., 2023).

Time is cut into cycles of periods. One arm plays throughout a period. Most periods play the cell's
incumbent; in each cycle, one at random has no signal, and two play the incumbent's neighbours. The
first rounds of a period are a washout, and are left out of its mean: a player shows a signal only
when its buffer has played out, and its score then recalls a minute.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, ratio

NO_SIGNAL = 0  # its arm


@dataclass(frozen=True, slots=True)
class Design:
    """The lengths of a switchback experiment. The defaults are chosen for rounds of 1 s.

    Attributes:
        cycle_periods: One in this many goes without the signal, and without what it gains.
        memory_cycles: Evidence fades over this many, about a day.
    """

    period_rounds: int = 90
    washout_rounds: int = 45
    cycle_periods: int = 16
    memory_cycles: float = 60.0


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

    Each finished cycle gives one sample of every contrast. Samples are adjusted for a covariate
    that no signal affects, by its slope within the incumbent's periods (Deng et al., 2013).

    Attributes:
        gain: Sums of `moments` of a cycle's mean score less that with no signal, shape (C, 3).
        contrasts: The same of arm j's score less arm i's, at [c, i, j]; shape (C, A, A, 3).
    """

    def __init__(self, cells: int, arms: int, design: Design, rng: np.random.Generator) -> None:
        self._design, self._arms, self._rng = design, arms, rng
        self.gain, self.contrasts = np.zeros((cells, 3)), np.zeros((cells, arms, arms, 3))
        self._slope = np.zeros((cells, 2))  # Σ x·x and Σ x·y, about their cycles' means
        # Rounds into the cycle. The first begins a period late, since sessions may be starting.
        self._age = np.full(cells, -design.period_rounds)
        self._incumbent = np.zeros(cells, dtype=np.int64)
        self._trial_periods = np.zeros((cells, 3), dtype=np.int64)  # of no signal, below, above
        # Counts of rounds, and sums of scores and covariates: of each period after its washout,
        # and last of the whole cycle. Shape (C, periods + 1, 3).
        self._sums = np.zeros((cells, design.cycle_periods + 1, 3))
        self.state: Arrays = {
            "gain": self.gain,
            "contrasts": self.contrasts,
            "slope": self._slope,
            "age": self._age,
            "incumbent": self._incumbent,
            "trial_periods": self._trial_periods,
            "cycle_sums": self._sums,
        }

    @property
    def is_between_cycles(self) -> Bools:
        return self._age <= 0

    @property
    def incumbent(self) -> Ints:
        return self._incumbent

    def rounds_until_gain_is_known(self) -> Ints:
        """Return the least number of rounds (C,) after which `gain` has an `interval`."""
        cycles = np.ceil(np.maximum(_LEAST_SAMPLES - self.gain[:, 0], 0)).astype(np.int64)
        cycle_rounds = self._design.period_rounds * self._design.cycle_periods
        return np.where(cycles > 0, cycles * cycle_rounds - self._age, 0)

    def prefer(self, arms: Ints) -> None:
        """Make `arms` (C,) the incumbents of the cells that are between cycles."""
        np.copyto(self._incumbent, arms, where=self.is_between_cycles)

    def playing(self) -> Ints:
        """Return the arms for the next round, shape (C,)."""
        period = self._age // self._design.period_rounds
        is_trial = (self._trial_periods == period[:, None]) & (period[:, None] >= 0)
        tried = self._trial_arms()[np.arange(len(period)), is_trial.argmax(axis=1)]
        return np.where(is_trial.any(axis=1), tried, self._incumbent)

    def add(self, score: Floats, covariate: Floats, rounds_ago: int) -> None:
        """Count scores (C,), NaN for none, of the round `rounds_ago` before the open one."""
        period, at = np.divmod(self._age - rounds_ago, self._design.period_rounds)
        is_given = ~np.isnan(score) & (period >= 0)
        row = np.stack((np.ones_like(score), score, covariate), axis=1)
        self._sums[is_given, -1] += row[is_given]
        is_settled = is_given & (at >= self._design.washout_rounds)
        self._sums[is_settled, period[is_settled]] += row[is_settled]

    def end_round(self, as_planned: Bools) -> None:
        """Move on a round in the cells (C,) that played their arm. The others wait."""
        design = self._design
        self._age += as_planned
        # After another signal, the period is begun again, washout and all. Its mean is of none.
        stopped = np.flatnonzero(~as_planned & (self._age > 0))
        self._age[stopped] -= self._age[stopped] % design.period_rounds
        self._sums[stopped, self._age[stopped] // design.period_rounds] = 0
        for cell in np.flatnonzero(self._age == design.period_rounds * design.cycle_periods):
            self._end_cycle(int(cell))
        for cell in np.flatnonzero(as_planned & (self._age == 0)):
            self._trial_periods[cell] = self._rng.choice(design.cycle_periods, 3, replace=False)

    def _trial_arms(self) -> Ints:
        """Return the arms of `_trial_periods`, shape (C, 3)."""
        below, above = self._incumbent - 1, self._incumbent + 1
        return np.stack((0 * below + NO_SIGNAL, below, above), axis=1).clip(0, self._arms - 1)

    def _end_cycle(self, cell: int) -> None:
        sums, trials = self._sums[cell], self._trial_periods[cell]
        score, covariate = ratio(sums[:, 1:], sums[:, :1], empty=np.nan).T
        is_usual = ~np.isnan(score)
        is_usual[[*trials, -1]] = False
        for kept in (self.gain, self.contrasts, self._slope):
            kept[cell] *= 1 - 1 / self._design.memory_cycles
        if is_usual.any():
            x, y = covariate - covariate[is_usual].mean(), score - score[is_usual].mean()
            self._slope[cell] += x[is_usual] @ x[is_usual], x[is_usual] @ y[is_usual]
            adjusted = y - ratio(self._slope[cell, 1:], self._slope[cell, :1]) * x
            self.gain[cell] += moments(adjusted[-1] - adjusted[trials[0]])
            incumbent = self._incumbent[cell]
            for arm, period in zip(self._trial_arms()[cell], trials, strict=True):
                if arm != incumbent:
                    self.contrasts[cell, incumbent, arm] += moments(adjusted[period])
                    self.contrasts[cell, arm, incumbent] += moments(-adjusted[period])
        sums[:], self._age[cell] = 0, 0
