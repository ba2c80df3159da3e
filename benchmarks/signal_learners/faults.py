"""Faults to inject: in the scores that reach the xApp, and in GASH's ranges."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.messages import Indication, Scores
from tandem_ric.core.signals.gash import Ranges
from tandem_ric.core.signals.inference import AllocationHistory


class LostAndLate:
    """Loses a share of the cells' scores outright, and delays the rest by whole rounds."""

    def __init__(self, lost: float, most_rounds_late: int) -> None:
        self._lost, self._most_rounds_late = lost, most_rounds_late
        self._rng = np.random.default_rng(0)
        self._due: defaultdict[int, list[Scores]] = defaultdict(list)

    def __call__(self, indication: Indication) -> Indication:
        if not indication.scores:
            return indication
        (scores,), cells = indication.scores, len(indication.levels)
        arrives = (self._rng.random(cells) >= self._lost)[scores.cell]
        delay = self._rng.integers(self._most_rounds_late + 1, size=cells)[scores.cell]
        for late in np.unique(delay[arrives]).tolist():
            ues = arrives & (delay == late)
            part = Scores(scores.round, scores.cell[ues], scores.value[ues])
            self._due[scores.round + late].append(part)
        return replace(indication, scores=tuple(self._due.pop(scores.round, ())))


class OutlierScores:
    """Replaces a share of the scores by numbers of either sign, from 1 to `largest` in size."""

    def __init__(self, share: float, largest: float) -> None:
        self._share, self._largest = share, largest
        self._rng = np.random.default_rng(0)

    def __call__(self, indication: Indication) -> Indication:
        return replace(indication, scores=tuple(map(self._corrupt, indication.scores)))

    def _corrupt(self, scores: Scores) -> Scores:
        draw, size, sign = self._rng.random((3, len(scores.value)))
        outlier = np.copysign(self._largest**size, sign - 0.5)
        return replace(scores, value=np.where(draw < self._share, outlier, scores.value))


class ReversedHistory(AllocationHistory):
    """Ranges with their signs reversed."""

    def ranges(self, wanted_load: Floats) -> Ranges:
        normals, low, high = super().ranges(wanted_load)
        return Ranges(normals, -high, -low)


class OptimisticHistory(AllocationHistory):
    """Ranges that say from the first round that each stronger level scores 0.1 to 0.2 more."""

    def ranges(self, wanted_load: Floats) -> Ranges:
        normals, low, _ = super().ranges(wanted_load)
        return Ranges(normals, np.full(low.shape, 0.1), np.full(low.shape, 0.2))
