"""Bayesian linear regression of scores, for a batch of cells.

The noise and the prior variances are estimated by MacKay's evidence approximation. The past is
forgotten exponentially, and almost wholly at a change point.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats, Ints, kernel
from tandem_ric.core.signals.config import DEFAULT_CONFIG, OlasConfig
from tandem_ric.core.signals.outliers import OutlierFilter
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace

# Numerical limit on a prior variance, which keeps the precision matrix invertible.
_MAX_VARIANCE = 1e6
# Chosen: smaller blocks are left to LAPACK, since splitting them saves too little.
_SMALLEST_HALF = 64
# Standardised residuals are clipped at the usual 3 deviations, so that no single round makes a
# change point.
_MAX_RESIDUAL = 3.0


class GaussianFactor(NamedTuple):
    """A Gaussian factor on F weights in information form: precision, and precision · mean."""

    precision: Floats  # (C, F, F)
    moment: Floats  # (C, F)


class Posterior(NamedTuple):
    """A normal distribution of the weights: those of the features, then those of the backlog."""

    mean: Floats  # (C, D)
    covariance: Floats  # (C, D, D), in noise variances


class _SufficientStatistics(NamedTuple):
    """All that a `Regression` has learned, with D weights, G groups and K resources."""

    moments: Floats  # (C, D + 1 + K, D + 1 + K): Σ row·rowᵀ
    target_weights: Floats  # (C, 1 + K): of the score and the final backlog in the target y
    variance: Floats  # (C, G): of the priors, in noise variances
    num_scores: Floats  # (C,), as are the rest: the effective number of scores
    origin: Floats  # the first score, which is subtracted from all
    noise: Floats  # the noise variance s²
    noise_hint: Floats  # a lower bound on the initial s²
    drift: Floats  # the moving average of standardised residuals


class _Settings(NamedTuple):
    """The priors' groups, then the fields of `OlasConfig` that kernels read."""

    group: Ints  # (D,): each weight's
    initial_variance: Floats  # (G,), in noise variances
    memory_rounds: float
    drift_rate: float
    drift_limit: float
    rounds_kept: float
    discount: float
    noise_share: float
    hyperprior_weight: float


def invert(matrix: Floats) -> Floats:
    """Invert positive-definite matrices (C, N, N); large ones by Schur complements, for speed."""
    half = matrix.shape[1] // 2
    if half < _SMALLEST_HALF:
        return np.asarray(np.linalg.inv(matrix), dtype=np.float64)
    top = invert(matrix[:, :half, :half])
    solved = top @ matrix[:, :half, half:]
    bottom = invert(matrix[:, half:, half:] - matrix[:, half:, :half] @ solved)
    corner = -solved @ bottom
    return np.block([[top - corner @ solved.mT, corner], [corner.mT, bottom]])


@kernel
def _add_rows(
    stats: _SufficientStatistics, rows: Floats, scored: Bools, settings: _Settings
) -> None:
    """Update each scored cell's moments: M ← λ·M + row·rowᵀ, with λ = 1 − 1 / memory_rounds.

    At a change point, λ instead scales the past down to `rounds_kept` rounds.
    """
    moments, count, drift = stats.moments, stats.num_scores, stats.drift
    for c in range(len(rows)):
        if scored[c]:
            keep = 1 - 1 / settings.memory_rounds
            if abs(drift[c]) > settings.drift_limit:
                keep, drift[c] = min(settings.rounds_kept / count[c], 1.0), 0.0
            count[c] = keep * count[c] + 1
            for i in range(rows.shape[1]):
                for j in range(rows.shape[1]):
                    moments[c, i, j] = keep * moments[c, i, j] + rows[c, i] * rows[c, j]


@kernel
def _normal_equations(moments: Floats, target_weights: Floats, variance: Floats) -> GaussianFactor:
    """Return A and Σ U·p of Zhang et al., Algorithm 1, lines 6 and 7, with the prior for I."""
    cells, size = variance.shape
    gram, moment = moments[:, :size, :size].copy(), np.zeros((cells, size))
    for c, i in np.ndindex(cells, size):
        gram[c, i, i] += 1 / variance[c, i]
        for t in range(target_weights.shape[1]):
            moment[c, i] += moments[c, i, size + t] * target_weights[c, t]
    return GaussianFactor(gram, moment)


@kernel
def _noise_variance(
    stats: _SufficientStatistics, c: int, mean: Floats, covariance: Floats, settings: _Settings
) -> float:
    """Return cell c's noise variance s² = (RSS + w·s₀²) / (n − γ + w).

    This is MacKay's estimate from n scores, with γ effective parameters, shrunk towards an initial
    s₀² of weight w.
    """
    moments, target_weights = stats.moments[c], stats.target_weights[c]
    size, count = len(mean), float(stats.num_scores[c])
    squares = determined = 0.0
    for i in range(size):
        for j in range(size):
            squares += mean[i] * moments[i, j] * mean[j]
            determined += covariance[i, j] * moments[i, j]
    for t in range(len(target_weights)):
        for i in range(size):
            squares -= 2 * target_weights[t] * moments[size + t, i] * mean[i]
        for other in range(len(target_weights)):
            squares += target_weights[t] * moments[size + t, size + other] * target_weights[other]
    # The first feature is constant, so the scores' own variance is in the moments too.
    total = (moments[size, size] - moments[0, size] ** 2 / moments[0, 0]) / count
    initial = max(settings.noise_share * total, float(stats.noise_hint[c]))
    weight = settings.hyperprior_weight
    return (max(squares, 0) + weight * initial) / (max(count - determined, 0) + weight)


@kernel
def _update_variances(
    variance: Floats, mean: Floats, covariance: Floats, noise: float, settings: _Settings
) -> None:
    """Update one cell's prior variance of each group to (Σ m²/s² + w·v₀) / (γ + w), in place.

    This is MacKay's rule for posterior means m, with the group's γ effective parameters, shrunk
    towards the initial v₀ of weight w.
    """
    group, weight = settings.group, settings.hyperprior_weight
    for g in range(len(variance)):
        squares, determined = weight * settings.initial_variance[g], weight
        for i in range(len(group)):
            if group[i] == g:
                squares += mean[i] ** 2 / noise
                determined += max(1 - covariance[i, i] / variance[g], 0)
        variance[g] = min(squares / determined, _MAX_VARIANCE)


@kernel
def _adapt(
    stats: _SufficientStatistics, fit: Posterior, rows: Floats, scored: Bools, settings: _Settings
) -> None:
    size, targets = len(settings.group), stats.target_weights.shape[1]
    for c in range(len(rows)):
        if not scored[c]:
            continue
        mean, covariance = fit.mean[c], fit.covariance[c]
        target_weights = stats.target_weights[c]
        stats.noise[c] = noise = _noise_variance(stats, c, mean, covariance, settings)
        if not noise > 0:
            continue
        _update_variances(stats.variance[c], mean, covariance, noise, settings)
        residual = 0.0
        for i in range(size + targets):
            residual += rows[c, i] * (-mean[i] if i < size else target_weights[i - size])
        standardised_residual = min(max(residual / np.sqrt(noise), -_MAX_RESIDUAL), _MAX_RESIDUAL)
        stats.drift[c] += settings.drift_rate * (standardised_residual - stats.drift[c])
        for t in range(1, targets):
            target_weights[t] = settings.discount * min(mean[size - targets + t], 0.0)


class Regression:
    """Fits y = features · weights + b · initial backlog + noise. The first feature must be 1.

    The target is y = score + discount · min(b, 0) · final backlog, which charges a round for the
    queues that it leaves. Backlogs enter as ln(1 + backlog). The noise and the prior variances are
    estimated too, so scaling or shifting all scores changes only the units of the answer.

    Attributes:
        count: How many scores each cell remembers, shape (C,).
        origin: What scores are measured from, shape (C,).
        noise: The noise variance, shape (C,). Zero while the scores' scale is unknown.
    """

    def __init__(
        self,
        space: SignalSpace,
        group: Ints,
        variances: Sequence[float],
        config: OlasConfig = DEFAULT_CONFIG,
    ) -> None:
        """Take each feature's group, and each group's initial prior variance in noise variances."""
        cells, resources, _ = space
        self._group = np.concatenate((group, np.full(resources, len(variances))))
        initial = np.array((*variances, config.backlog_variance), dtype=np.float64)
        scalars = (float(getattr(config, name)) for name in _Settings._fields[2:])
        self._settings = _Settings(self._group, initial, *scalars)
        columns = len(self._group) + 1 + resources
        self._stats = stats = _SufficientStatistics(
            np.zeros((cells, columns, columns)),
            np.tile(np.eye(1, 1 + resources), (cells, 1)),
            np.tile(initial, (cells, 1)),
            *np.zeros((5, cells)),
        )
        self.count, self.origin, self.noise = stats.num_scores, stats.origin, stats.noise
        self._outliers = OutlierFilter(cells)
        # The keys are a stored format.
        self.state: Arrays = {
            "moments": stats.moments,
            "mix": stats.target_weights,
            "variance": stats.variance,
            "scores": stats.num_scores,
            "origin": stats.origin,
            "noise": stats.noise,
            "noise_hint": stats.noise_hint,
            "drift": stats.drift,
        } | self._outliers.state

    def set_noise_hint(self, cells: Bools, variance: Floats) -> None:
        """Give the `cells` whose scores have no scale yet an initial noise variance."""
        self._stats.noise_hint[cells] = self.noise[cells] = variance

    def add(self, features: Floats, report: RoundReport) -> tuple[Floats, Bools]:
        """Add a round with features (C, F).

        Returns:
            For `adapt`: the rows (features, initial backlog, score, final backlog) times the root
            of the scores' coverage, and which cells had an inlier score.
        """
        scored, needs_restart = self._outliers.screen(report.score)
        scored &= report.coverage > 0
        # Scores that never differed came from an idle cell, and say nothing of a busy one.
        was_constant = (self.noise == 0) & (self.count > 1)
        needs_restart |= scored & was_constant & (report.score != self.origin)
        if needs_restart.any():
            self._restart(needs_restart)
        np.copyto(self.origin, report.score, where=scored & (self.count == 0))
        backlog, score = np.log1p(report.backlog), (report.score - self.origin)[:, None]
        rows = np.concatenate((features, backlog[:, 0], score, backlog[:, 1]), axis=1)
        rows *= np.sqrt(report.coverage)[:, None]
        _add_rows(self._stats, rows, scored, self._settings)
        return rows, scored

    def prior(self) -> Posterior:
        """Return the distribution of the weights without any score."""
        variance = self._stats.variance.take(self._group, axis=1)
        return Posterior(np.zeros(variance.shape), variance[..., None] * np.eye(len(self._group)))

    def posterior(self, evidence: GaussianFactor | None = None) -> Posterior:
        """Return the distribution of the weights given the scores, and any further `evidence`.

        The `evidence` is in score units, and is on the first F weights.
        """
        variance = self._stats.variance.take(self._group, axis=1)
        gram, moment = _normal_equations(self._stats.moments, self._stats.target_weights, variance)
        if evidence:
            size = evidence.moment.shape[1]
            gram[:, :size, :size] += self.noise[:, None, None] * evidence.precision
            moment[:, :size] += self.noise[:, None] * evidence.moment
        covariance = invert(gram)
        return Posterior(np.vecdot(covariance, moment[:, None]), covariance)

    def adapt(self, posterior: Posterior, rows: Floats, scored: Bools) -> None:
        """Estimate the noise, the prior variances, the drift and the backlog's cost after `add`."""
        _adapt(self._stats, posterior, rows, scored, self._settings)

    def _restart(self, cells: Bools) -> None:
        stats = self._stats
        stats.moments[cells] = stats.num_scores[cells] = stats.drift[cells] = 0
        stats.target_weights[cells, 1:], stats.variance[cells] = 0, self._settings.initial_variance
        stats.noise[cells] = stats.noise_hint[cells]
