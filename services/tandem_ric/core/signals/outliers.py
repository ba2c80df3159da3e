"""Keeping absurd scores out, without knowing what scale honest ones have."""

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, kernel, ratio

# Squares of anything larger would overflow.
_LARGEST = 1e100
# A UE's score is wild this many times (|median| + spread) from its cell's median. With 4, no
# opinion score from 1 to 5 ever is.
_UE_REACH = 4.0
# A round's score is wild this many spreads from the median of the last rounds'.
_ROUND_REACH = 20.0
_RECENT_ROUNDS = 31


@kernel
def _median_and_spread(ordered: Floats, one_in: int) -> tuple[float, float]:
    """Return the median, and the largest distance from it without the farthest one in `one_in`."""
    low, high = 0, len(ordered) - 1
    median = (ordered[high // 2] + ordered[(high + 1) // 2]) / 2
    for _ in range(min(high // one_in + 1, high // 2)):
        if median - ordered[low] > ordered[high] - median:
            low += 1
        else:
            high -= 1
    return median, max(median - ordered[low], ordered[high] - median)


@kernel
def _tame_among_ues(ordered: Floats, count: Ints) -> Bools:
    """Take scores ordered by cell and then by value, and how many each cell has."""
    tame, first = np.empty(len(ordered), dtype=np.bool_), 0
    for ues in count:
        if ues > 0:
            median, spread = _median_and_spread(ordered[first : first + ues], 4)
            reach = _UE_REACH * (abs(median) + spread)
            for i in range(first, first + ues):
                tame[i] = abs(ordered[i] - median) <= reach or reach == 0
        first += ues
    return tame


def mean_scores(cell: Ints, value: Floats, cells: int) -> tuple[Floats, Ints]:
    """Return each cell's mean without its wild scores (NaN if none is left), and their number."""
    least, most = value.min(initial=np.inf), value.max(initial=-np.inf)
    # The usual case needs no sorting: no score can be wild when all are this close.
    if not most / (1 + _UE_REACH) <= least <= most < _LARGEST:
        usable = np.flatnonzero(np.abs(value) < _LARGEST)
        order = usable[np.lexsort((value[usable], cell[usable]))]
        tame = order[_tame_among_ues(value[order], np.bincount(cell[order]))]
        cell, value = cell[tame], value[tame]
    count = np.bincount(cell, minlength=cells)
    return ratio(np.bincount(cell, value, cells), count, empty=np.nan), count


@kernel
def _screen(recent: Floats, ordered: Floats, seen: Ints, score: Floats) -> tuple[Bools, Bools]:
    tame, misled = np.zeros(len(score), dtype=np.bool_), np.zeros(len(score), dtype=np.bool_)
    for c in range(len(score)):
        if abs(score[c]) < _LARGEST:
            median, spread = _median_and_spread(ordered[c, : min(seen[c], _RECENT_ROUNDS)], 8)
            tame[c] = abs(score[c] - median) <= _ROUND_REACH * spread
            farthest = max(abs(recent[c, 0] - median), abs(recent[c, 1] - median))
            misled[c] = seen[c] == 3 and farthest > _ROUND_REACH * spread
    return tame, misled


class OutlierFilter:
    """Judges each round's score by the last few, so that it follows a lasting change."""

    def __init__(self, cells: int) -> None:
        self._recent = np.full((cells, _RECENT_ROUNDS), _LARGEST)
        self._seen = np.zeros(cells, dtype=np.int64)
        self.state: Arrays = {"recent_scores": self._recent, "scores_seen": self._seen}

    def screen(self, score: Floats) -> tuple[Bools, Bools]:
        """Take scores (C,), NaN where there is none.

        Returns:
            Which are fit to learn from; and which cells now prove to have had a wild score among
            their first two, which nothing could be compared with.
        """
        cells = np.flatnonzero(np.abs(score) < _LARGEST)
        self._recent[cells, self._seen[cells] % _RECENT_ROUNDS] = score[cells]
        self._seen[cells] += 1
        return _screen(self._recent, np.sort(self._recent), self._seen, score)
