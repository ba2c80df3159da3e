"""Detecting SLA violations: Page's CUSUM test on whether each window was met.

The null hypothesis is that windows are met independently, with the target probability σ. Each of
J alternatives multiplies the odds of a miss by θ_j, and has the statistic

    S_j ← max(0, S_j + ln θ_j · missed − ln(σ + θ_j · (1 − σ))).

A violation begins when any S_j reaches h = ln(J · N). Under the null, the mean number of windows
before that is at least N (Lorden, 1971).
"""

import math

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel

# Design limit: at most one false alarm in about three hours of 1 s windows.
WINDOWS_PER_FALSE_ALARM = 10_000  # N
# Chosen: the fewest windows that resolve a 95% target.
RECENT_WINDOWS = 20
# An alarm within this many windows of the last continues that violation: a relapse. Chosen as N /
# 10, so that it is unlikely to be a false alarm.
_RELAPSE_WINDOWS = 1_000
# θ_j. Chosen to run from a twentieth more misses than σ allows, which the first still finds, to a
# total outage.
_ODDS_RATIOS = (1.1, 1.5, 5.0, 50.0, 1e6)
_THRESHOLD = math.log(len(_ODDS_RATIOS) * WINDOWS_PER_FALSE_ALARM)


@kernel
def _update(
    rows: Ints, met: Bools, target: Floats, cusum: Floats, peak: Floats, past: Floats, ages: Floats
) -> None:
    """Add a window to these `rows` of flat arrays; the last four are `ViolationDetector`'s."""
    for i in rows:
        for age in range(RECENT_WINDOWS - 1, 0, -1):
            past[i, age] = past[i, age - 1]
        past[i, 0] = met[i]
        was_violated = peak[i].max() >= _THRESHOLD
        for j, odds_ratio in enumerate(_ODDS_RATIOS):
            likelihood = 1.0 if met[i] else odds_ratio
            step = np.log(likelihood / (target[i] + odds_ratio * (1 - target[i])))
            cusum[i, j] = max(cusum[i, j] + step, 0.0)
            peak[i, j] = max(peak[i, j], cusum[i, j])
        likeliest = peak[i].argmax()
        is_violated = peak[i, likeliest] >= _THRESHOLD
        since_alarm, needed = ages[i]
        if is_violated and not was_violated:
            needed = 2 * since_alarm if since_alarm < _RELAPSE_WINDOWS else 0.0
        is_outage = not met[i] and cusum[i, -1] >= _THRESHOLD
        since_alarm = 0.0 if is_outage or is_violated > was_violated else since_alarm + 1
        ages[i, 0], ages[i, 1] = since_alarm, needed
        # At σ = 1 a met window is no evidence for either side, so a clean record must do.
        has_receded = target[i] == 1 or cusum[i, likeliest] <= peak[i, likeliest] - _THRESHOLD
        if is_violated and has_receded and past[i].mean() >= target[i] and since_alarm >= needed:
            cusum[i], peak[i] = 0.0, 0.0


class ViolationDetector:
    """The test for every entry of an array of SLAs.

    A violation ends once the last 20 windows reach σ, and the statistic that rose highest has
    fallen by h again. So an outage is over within 20 good windows, and a slight lasting shortfall
    is over only after as long as it took to find. After a relapse, there must also be no outage for
    twice the time that it took to relapse, so outages that recur are one violation.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._cusum, self._peak = np.zeros((2, math.prod(shape), len(_ODDS_RATIOS)))
        self._history = np.full((math.prod(shape), RECENT_WINDOWS), np.nan)
        # Windows since the last alarm or outage, and how many of them the violation needs to end.
        self._ages = np.full((math.prod(shape), 2), np.inf)

    @property
    def violated(self) -> Bools:
        violated: Bools = (self._peak.max(axis=1) >= _THRESHOLD).reshape(self._shape)
        return violated

    @property
    def recent(self) -> Floats:
        """The share of the last 20 judged windows that were met; NaN until there are 20."""
        recent: Floats = self._history.mean(axis=1).reshape(self._shape)
        return recent

    def update(self, judged: Bools, met: Bools, target: Floats) -> None:
        """Add a window for each SLA that is `judged`."""
        flat = np.flatnonzero(judged), met.ravel(), target.ravel()
        _update(*flat, self._cusum, self._peak, self._history, self._ages)

    def forget(self, which: Bools) -> None:
        rows = np.flatnonzero(which)
        self._cusum[rows] = self._peak[rows] = 0
        self._history[rows], self._ages[rows] = np.nan, np.inf
