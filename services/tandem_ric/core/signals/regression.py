"""Bayesian linear regression of scores that needs no tuning, for a batch of cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, kernel
from tandem_ric.core.signals.outliers import OutlierFilter
from tandem_ric.core.signals.rounds import RoundReport

# Rounds after which the past counts for 1/e while nothing changes: days, so that it spans peaks.
MEMORY_ROUNDS = 300_000
# Residuals are averaged at this rate. An average past the limit, in noise deviations, is a lasting
# change, and the whole past then counts for only a few rounds.
DRIFT_RATE = 0.04
DRIFT_LIMIT = 1.0
ROUNDS_KEPT = 3
# The discount on what a round's queues will cost the rounds after it.
DISCOUNT = 0.9
# How many observations the first guesses at the noise and at each prior variance count for.
GUESS_WEIGHT = 2.0
# The guess at the noise, as a share of the scores' whole variance.
NOISE_SHARE = 0.25
# The first guess for the backlog's weights, in noise variances.
BACKLOG_VARIANCE = 16.0
_MOST_VARIANCE = 1e6
_SMALLEST_HALF = 64


class Evidence(NamedTuple):
    """What is known of the first weights besides scores, to add to their precision and moment."""

    precision: Floats  # (C, F, F)
    moment: Floats  # (C, F)


class Posterior(NamedTuple):
    """A normal distribution of the weights: those of the features, then those of the backlog."""

    mean: Floats  # (C, D)
    spread: Floats  # (C, D, D): the covariance, in noise variances


def invert(matrix: Floats) -> Floats:
    """Invert positive-definite matrices (C, N, N). Large ones go by halves, which is faster."""
    half = matrix.shape[1] // 2
    if half < _SMALLEST_HALF:
        return np.asarray(np.linalg.inv(matrix), dtype=np.float64)
    top = invert(matrix[:, :half, :half])
    solved = top @ matrix[:, :half, half:]
    bottom = invert(matrix[:, half:, half:] - matrix[:, half:, :half] @ solved)
    corner = -solved @ bottom
    return np.block([[top - corner @ solved.mT, corner], [corner.mT, bottom]])


@kernel
def _add_rows(moments: Floats, count: Floats, rows: Floats, drift: Floats, scored: Bools) -> None:
    """Let the past fade, and add each scored cell's row."""
    for c in range(len(rows)):
        if scored[c]:
            keep = 1 - 1 / MEMORY_ROUNDS
            if abs(drift[c]) > DRIFT_LIMIT:
                keep, drift[c] = min(ROUNDS_KEPT / count[c], 1.0), 0.0
            count[c] = keep * count[c] + 1
            for i in range(rows.shape[1]):
                for j in range(rows.shape[1]):
                    moments[c, i, j] = keep * moments[c, i, j] + rows[c, i] * rows[c, j]


@kernel
def _normal_equations(moments: Floats, mix: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Return the paper's A and Σ U·p (Algorithm 1, lines 6 and 7), with the prior in place of I."""
    cells, size = variance.shape
    gram, moment = moments[:, :size, :size].copy(), np.zeros((cells, size))
    for c, i in np.ndindex(cells, size):
        gram[c, i, i] += 1 / variance[c, i]
        for t in range(mix.shape[1]):
            moment[c, i] += moments[c, i, size + t] * mix[c, t]
    return gram, moment


@kernel
def _noise_variance(
    moments: Floats, mix: Floats, mean: Floats, spread: Floats, count: float, hint: float
) -> float:
    """Return MacKay's estimate of one cell's noise, drawn towards a guess while scores are few."""
    size = len(mean)
    squares = determined = 0.0
    for i in range(size):
        for j in range(size):
            squares += mean[i] * moments[i, j] * mean[j]
            determined += spread[i, j] * moments[i, j]
    for t in range(len(mix)):
        for i in range(size):
            squares -= 2 * mix[t] * moments[size + t, i] * mean[i]
        for other in range(len(mix)):
            squares += mix[t] * moments[size + t, size + other] * mix[other]
    # The first feature is constant, so the scores' own variance is in the moments too.
    total = (moments[size, size] - moments[0, size] ** 2 / moments[0, 0]) / count
    guess = max(NOISE_SHARE * total, hint)
    return (max(squares, 0) + GUESS_WEIGHT * guess) / (max(count - determined, 0) + GUESS_WEIGHT)


@kernel
def _update_variances(
    variance: Floats, group: Ints, guess: Floats, mean: Floats, spread: Floats, noise: float
) -> None:
    """Move one cell's prior variance of each group by MacKay's rule."""
    for g in range(len(guess)):
        squares, determined = GUESS_WEIGHT * guess[g], GUESS_WEIGHT
        for i in range(len(group)):
            if group[i] == g:
                squares += mean[i] ** 2 / noise
                determined += max(1 - spread[i, i] / variance[g], 0)
        variance[g] = min(squares / determined, _MOST_VARIANCE)


class _SufficientStatistics(NamedTuple):
    """All that a `Regression` has learned, with D weights, G groups and K resources."""

    moments: Floats  # (C, D + 1 + K, D + 1 + K): sums of products of the columns of rows
    mix: Floats  # (C, 1 + K): what the score and the last backlog count for in a round's worth
    variance: Floats  # (C, G): of the priors, in noise variances
    scores: Floats  # (C,), as are the rest: how many are remembered
    origin: Floats
    noise: Floats
    noise_hint: Floats
    drift: Floats


@kernel
def _adapt(
    memory: _SufficientStatistics,
    group: Ints,
    guess: Floats,
    belief: Posterior,
    rows: Floats,
    scored: Bools,
) -> None:
    size, targets = len(group), memory.mix.shape[1]
    for c in range(len(rows)):
        if not scored[c]:
            continue
        mean, spread, mix = belief.mean[c], belief.spread[c], memory.mix[c]
        memory.noise[c] = noise = _noise_variance(
            memory.moments[c], mix, mean, spread, memory.scores[c], memory.noise_hint[c]
        )
        if not noise > 0:
            continue
        _update_variances(memory.variance[c], group, guess, mean, spread, noise)
        residual = 0.0
        for i in range(size + targets):
            residual += rows[c, i] * (-mean[i] if i < size else mix[i - size])
        surprise = min(max(residual / np.sqrt(noise), -3.0), 3.0)
        memory.drift[c] += DRIFT_RATE * (surprise - memory.drift[c])
        for t in range(1, targets):
            mix[t] = DISCOUNT * min(mean[size - targets + t], 0.0)


class Regression:
    """Learns a round's worth = features · weights + noise. The first feature must be 1.

    A round's worth is its score, less what the queues it leaves will cost later rounds. That cost
    is the weight found for the queues that rounds begin with. The noise and the prior variances
    are estimated too, so scaling or shifting all scores changes only the units of the answer.

    Attributes:
        count: How many scores each cell remembers, shape (C,).
        origin: What scores are measured from, shape (C,).
        noise: The noise variance, shape (C,). Zero while the scores' scale is unknown.
    """

    def __init__(self, cells: int, resources: int, group: Ints, variances: Sequence[float]) -> None:
        """Take each feature's group, and a guess at each group's variance in noise variances."""
        self._group = np.concatenate((group, np.full(resources, len(variances))))
        self._guess = np.array((*variances, BACKLOG_VARIANCE))
        columns = len(self._group) + 1 + resources
        self._memory = memory = _SufficientStatistics(
            np.zeros((cells, columns, columns)),
            np.tile(np.eye(1, 1 + resources), (cells, 1)),
            np.tile(self._guess, (cells, 1)),
            *np.zeros((5, cells)),
        )
        self.count, self.origin, self.noise = memory.scores, memory.origin, memory.noise
        self._outliers = OutlierFilter(cells)
        self.state: Arrays = memory._asdict() | self._outliers.state

    def hint(self, cells: Bools, variance: Floats) -> None:
        """Give `cells`, which know no scale yet, a guess at their noise variance."""
        self._memory.noise_hint[cells] = self.noise[cells] = variance

    def add(self, features: Floats, report: RoundReport) -> tuple[Floats, Bools]:
        """Add a round with features (C, F).

        Returns:
            For `adapt`: the rows (features, first backlog, score, last backlog), weighted by the
            scores' coverage, and which cells had a score fit to learn from.
        """
        scored, misled = self._outliers.screen(report.score)
        scored &= report.coverage > 0
        # Scores that never differed came from an idle cell, and say nothing of a busy one.
        misled |= scored & (self.noise == 0) & (self.count > 1) & (report.score != self.origin)
        if misled.any():
            self._restart(misled)
        np.copyto(self.origin, report.score, where=scored & (self.count == 0))
        backlog, score = np.log1p(report.backlog), (report.score - self.origin)[:, None]
        rows = np.concatenate((features, backlog[:, 0], score, backlog[:, 1]), axis=1)
        rows *= np.sqrt(report.coverage)[:, None]
        _add_rows(self._memory.moments, self.count, rows, self._memory.drift, scored)
        return rows, scored

    def prior(self) -> Posterior:
        """Return what is believed without any score."""
        variance = self._memory.variance.take(self._group, axis=1)
        return Posterior(np.zeros(variance.shape), variance[..., None] * np.eye(len(self._group)))

    def posterior(self, evidence: Evidence | None = None) -> Posterior:
        variance = self._memory.variance.take(self._group, axis=1)
        gram, moment = _normal_equations(self._memory.moments, self._memory.mix, variance)
        if evidence:
            size = evidence.moment.shape[1]
            gram[:, :size, :size] += self.noise[:, None, None] * evidence.precision
            moment[:, :size] += self.noise[:, None] * evidence.moment
        spread = invert(gram)
        return Posterior(np.vecdot(spread, moment[:, None]), spread)

    def adapt(self, posterior: Posterior, rows: Floats, scored: Bools) -> None:
        """Estimate the noise, the priors, the drift and the queues' cost again, after `add`."""
        _adapt(self._memory, self._group, self._guess, posterior, rows, scored)

    def _restart(self, cells: Bools) -> None:
        memory = self._memory
        memory.moments[cells] = memory.scores[cells] = memory.drift[cells] = 0
        memory.mix[cells, 1:], memory.variance[cells] = 0, self._guess
        memory.noise[cells] = memory.noise_hint[cells]
