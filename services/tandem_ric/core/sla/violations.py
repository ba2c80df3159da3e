"""Detecting SLA violations: Page's CUSUM test on whether each window was met.

The null hypothesis is that windows are met independently, with the target probability σ. Each of
J alternatives multiplies the odds of a miss by θ_j, and has the statistic

    S_j ← max(0, S_j + ln θ_j · missed − ln(σ + θ_j · (1 − σ))).

A violation begins when any S_j reaches h = ln(J · N). Under the null, the mean number of windows
before that is at least N (Lorden, 1971).
"""

import math

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, kernel

WINDOWS_PER_FALSE_ALARM = 10_000  # N
RECENT_WINDOWS = 20
# An alarm that comes within this many windows of the last is no new violation, but a relapse.
_RELAPSE_WINDOWS = 1_000
# From a twentieth more misses than σ allows, which the first still finds, to a total outage.
_ODDS_RATIOS = (1.1, 1.5, 5.0, 50.0, 1e6)
_THRESHOLD = math.log(len(_ODDS_RATIOS) * WINDOWS_PER_FALSE_ALARM)


@kernel
def _update(
    windows: tuple[Bools, Bools, Floats], cusum: Floats, peak: Floats, history: Floats, calm: Floats
) -> None:
    """Take flat arrays of judged, met and σ, and those of `ViolationDetector`."""
    judged, met, target = windows
    for i in np.flatnonzero(judged):
        for age in range(RECENT_WINDOWS - 1, 0, -1):
            history[i, age] = history[i, age - 1]
        history[i, 0] = met[i]
        was_violated = peak[i].max() >= _THRESHOLD
        for j, odds_ratio in enumerate(_ODDS_RATIOS):
            likelihood = 1.0 if met[i] else odds_ratio
            step = np.log(likelihood / (target[i] + odds_ratio * (1 - target[i])))
            cusum[i, j] = max(cusum[i, j] + step, 0.0)
            peak[i, j] = max(peak[i, j], cusum[i, j])
        likeliest = peak[i].argmax()
        is_violated = peak[i, likeliest] >= _THRESHOLD
        since_alarm, needed = calm[i]
        if is_violated and not was_violated:
            needed = 2 * since_alarm if since_alarm < _RELAPSE_WINDOWS else 0.0
        is_outage = not met[i] and cusum[i, -1] >= _THRESHOLD
        since_alarm = 0.0 if is_outage or is_violated > was_violated else since_alarm + 1
        calm[i, 0], calm[i, 1] = since_alarm, needed
        # At σ = 1 a met window is no evidence for either side, so a clean record must do.
        has_receded = target[i] == 1 or cusum[i, likeliest] <= peak[i, likeliest] - _THRESHOLD
        if is_violated and has_receded and history[i].mean() >= target[i] and since_alarm >= needed:
            cusum[i], peak[i] = 0.0, 0.0


class ViolationDetector:
    """The test for every entry of an array of SLAs.

    A violation ends once the last 20 windows reach σ, and the statistic that rose highest has
    fallen by h again. So an outage is over within 20 good windows, and a slight lasting shortfall
    is over only on as much evidence as found it. After a relapse, there must also be no outage for
    twice the time that it took to relapse, so outages that recur are one violation.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._cusum, self._peak = np.zeros((2, math.prod(shape), len(_ODDS_RATIOS)))
        self._history = np.full((math.prod(shape), RECENT_WINDOWS), np.nan)
        # Windows since the last alarm or outage, and how many of them the violation needs to end.
        self._calm = np.full((math.prod(shape), 2), np.inf)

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
        flat = judged.ravel(), met.ravel(), target.ravel()
        _update(flat, self._cusum, self._peak, self._history, self._calm)

    def forget(self, which: Bools) -> None:
        rows = np.flatnonzero(which)
        self._cusum[rows] = self._peak[rows] = 0
        self._history[rows], self._calm[rows] = np.nan, np.inf
