"""Outlier rejection for scores of unknown scale, by their median and a robust scale."""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, kernel, ratio

# Numerical limit: sums of squares of much larger scores would overflow.
_LARGEST = 1e100
# A UE's score is an outlier beyond this many times (|median| + scale) from its cell's median.
# Chosen so that no opinion score from 1 to 5 ever is.
_UE_LIMIT = 4.0
# A round's score is an outlier beyond this many scales from the median of recent rounds. Chosen
# wide, since a change of load or level moves valid scores far.
_ROUND_LIMIT = 20.0
# Chosen, so that the median follows a lasting change within 16 rounds. It sizes stored state.
_RECENT_ROUNDS = 31
# The scale leaves out one in this many of the UEs' and of the rounds' scores. Chosen as the share
# of outliers to withstand.
_UE_TRIM, _ROUND_TRIM = 4, 8


class Screening(NamedTuple):
    """What `OutlierFilter` finds of a round's scores, shape (C,) each."""

    is_inlier: Bools
    needs_restart: Bools  # one of the first two scores, which could not be tested, was an outlier


@kernel
def _median_and_scale(ordered: Floats, trim_one_in: int) -> tuple[float, float]:
    """Return the median of sorted values, and the largest deviation from it after trimming."""
    low, high = 0, len(ordered) - 1
    median = (ordered[high // 2] + ordered[(high + 1) // 2]) / 2
    for _ in range(min(high // trim_one_in + 1, high // 2)):
        if median - ordered[low] > ordered[high] - median:
            low += 1
        else:
            high -= 1
    return median, max(median - ordered[low], ordered[high] - median)


@kernel
def _ue_inliers(ordered: Floats, count: Ints) -> Bools:
    """Return which scores are inliers, given them sorted by cell and value, and counts (C,)."""
    is_inlier, first = np.empty(len(ordered), dtype=np.bool_), 0
    for ues in count:
        if ues > 0:
            median, scale = _median_and_scale(ordered[first : first + ues], _UE_TRIM)
            limit = _UE_LIMIT * (abs(median) + scale)
            for i in range(first, first + ues):
                is_inlier[i] = abs(ordered[i] - median) <= limit or limit == 0
        first += ues
    return is_inlier


def mean_scores(cell: Ints, value: Floats, cells: int) -> tuple[Floats, Ints]:
    """Return the mean (NaN if none) and the number of each cell's inlier scores, shape (C,)."""
    least, most = value.min(initial=np.inf), value.max(initial=-np.inf)
    # The usual case needs no sorting: no score can be an outlier when all are this close.
    if not most / (1 + _UE_LIMIT) <= least <= most < _LARGEST:
        usable = np.flatnonzero(np.abs(value) < _LARGEST)
        order = usable[np.lexsort((value[usable], cell[usable]))]
        inliers = order[_ue_inliers(value[order], np.bincount(cell[order]))]
        cell, value = cell[inliers], value[inliers]
    count = np.bincount(cell, minlength=cells)
    return ratio(np.bincount(cell, value, cells), count, empty=np.nan), count


def winsorised(cell: Ints, value: Floats) -> Floats:
    """Return scores (N,) with each cell's lowest and highest moved to the next, if it has three.

    One UE that lies then counts as some other UE would, whatever it says.
    """
    order, count = np.lexsort((value, cell)), np.bincount(cell)
    last = np.cumsum(count)[count >= 3] - 1
    first, value = last + 1 - count[count >= 3], value.copy()
    value[order[first]], value[order[last]] = value[order[first + 1]], value[order[last - 1]]
    return value


@kernel
def _screen(recent: Floats, ordered: Floats, count: Ints, score: Floats) -> Screening:
    is_inlier, needs_restart = np.zeros(len(score), np.bool_), np.zeros(len(score), np.bool_)
    for c in range(len(score)):
        if abs(score[c]) < _LARGEST:
            filled = ordered[c, : min(count[c], _RECENT_ROUNDS)]
            median, scale = _median_and_scale(filled, _ROUND_TRIM)
            is_inlier[c] = abs(score[c] - median) <= _ROUND_LIMIT * scale
            farthest = max(abs(recent[c, 0] - median), abs(recent[c, 1] - median))
            needs_restart[c] = count[c] == 3 and farthest > _ROUND_LIMIT * scale
    return Screening(is_inlier, needs_restart)


class OutlierFilter:
    """Tests each round's score against a sliding window of the last ones, per cell."""

    def __init__(self, cells: int) -> None:
        self._recent = np.full((cells, _RECENT_ROUNDS), _LARGEST)
        self._count = np.zeros(cells, dtype=np.int64)
        self.state: Arrays = {"recent_scores": self._recent, "scores_seen": self._count}

    def screen(self, score: Floats) -> Screening:
        """Add scores (C,), NaN where there is none, and test them."""
        cells = np.flatnonzero(np.abs(score) < _LARGEST)
        self._recent[cells, self._count[cells] % _RECENT_ROUNDS] = score[cells]
        self._count[cells] += 1
        return _screen(self._recent, np.sort(self._recent), self._count, score)
