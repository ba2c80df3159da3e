"""GASH's cuts on the rApp's side: pseudo-observations, used only while the scores support them."""

import numpy as np

from tandem_ric.core.arrays import Arrays, Bools, Floats
from tandem_ric.core.signals.config import OlasConfig
from tandem_ric.core.signals.regions import project
from tandem_ric.core.signals.regression import GaussianFactor, Posterior, Regression
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace

# Each round's log likelihood ratio is clipped to ± this many nats. Chosen as twice the default
# threshold against ranges on utilities, so that the average can pass it and soon return.
_MAX_SUPPORT = 10.0
# Numerical limit: no cut counts for more scores than this, which keeps the matrices far from
# singular.
_MAX_SCORES = 1e4


def log_agreement(utility: Floats, covariance: Floats, precision: Floats, moment: Floats) -> Floats:
    """Return log E[exp(moment · u − uᵀ precision u / 2)] for normal utilities u, shape (C,).

    Vectors have shape (C, N) and matrices (C, N, N).
    """
    weighted = (precision @ utility[..., None])[..., 0]
    residual = (moment - weighted)[..., None]
    inflation = np.eye(utility.shape[1]) + precision @ covariance
    quadratic = (residual.mT @ covariance @ np.linalg.solve(inflation, residual))[:, 0, 0]
    at_centre = np.vecdot(moment - weighted / 2, utility)
    agreement: Floats = at_centre + (quadratic - np.linalg.slogdet(inflation).logabsdet) / 2
    return agreement


def _block_diagonal(blocks: Floats) -> Floats:
    """Turn shape (C, K, N, N) into (C, K·N, K·N)."""
    cells, count, size, _ = blocks.shape
    matrix = np.zeros((cells, count, size, count, size))
    np.einsum("ckikj->ckij", matrix)[:] = blocks
    return matrix.reshape(cells, count * size, -1)


class Cuts:
    """The newest cuts of each cell, as evidence for `regression`.

    Their support is a moving average of ln p(scores | cuts) − ln p(scores), the log Bayes factor.
    Methods take the `features` of `level_features` at the load that the cuts were made for.
    """

    def __init__(self, space: SignalSpace, regression: Regression, config: OlasConfig) -> None:
        self._regression, self._config = regression, config
        self._precision, self._moment = np.zeros((*space, space.levels)), np.zeros(space)
        self._support = np.zeros(space.cells)
        self._num_tests = np.zeros(space.cells, dtype=np.int64)
        self.state: Arrays = {
            "cut_precision": self._precision,
            "cut_moment": self._moment,
            "support": self._support,
            "judged": self._num_tests,
        }

    def replace(self, report: RoundReport) -> None:
        """Take a report's cuts in place of the last."""
        self._precision[:], self._moment[:] = report.cut_precision, report.cut_moment
        # Until scores differ, ranges on utilities are the only clue to their scale.
        first = self._on_utilities() & (self._regression.noise == 0)
        if first.any():
            self._regression.set_noise_hint(first, 1 / self._precision[first].max(axis=(1, 2, 3)))

    def evidence(self, features: Floats) -> GaussianFactor | None:
        """Return what the trusted cuts say of the weights, if there are any."""
        config = self._config
        needed = np.where(self._on_utilities(), config.utility_support, config.step_support)
        period, trusted = config.cut_free_period, self._support >= needed
        trusted &= self._num_tests % period < period - config.cut_free_rounds
        if not self._precision[trusted].any():
            return None
        precision, moment = self._capped()
        to_weights = features.mT * trusted[:, None, None, None]
        return GaussianFactor(
            _block_diagonal(to_weights @ precision @ features),
            (to_weights @ moment[..., None]).reshape(len(trusted), -1),
        )

    def update_support(self, features: Floats, scored: Bools) -> None:
        """Test the cuts against all scores so far, in the cells that have a new one."""
        tested = scored & self._precision.any(axis=(1, 2, 3))
        if not tested.any():
            return
        precision, moment = self._capped()
        cuts = _block_diagonal(precision), moment.reshape(len(tested), -1)

        def agreement(weights: Posterior) -> Floats:
            utility, covariance = project(*weights, features)
            return log_agreement(utility, covariance * self._regression.noise[:, None, None], *cuts)

        # By Bayes' rule, the scores' likelihood ratio is that of the cuts after and before them.
        support = agreement(self._regression.posterior()) - agreement(self._regression.prior())
        change = np.fmin(np.fmax(support, -_MAX_SUPPORT), _MAX_SUPPORT) - self._support
        self._support[tested] += self._config.support_rate * change[tested]
        self._num_tests += tested

    def _on_utilities(self) -> Bools:
        """Tell ranges on utilities from ranges on steps, whose precision sums to zero."""
        entries = self._precision.reshape(len(self._support), -1)
        on_utilities: Bools = entries.sum(axis=1) > entries.max(axis=1) / 2
        return on_utilities

    def _capped(self) -> tuple[Floats, Floats]:
        """Return the precision and moment, capped, for utilities that start from the origin."""
        equivalent_scores = self._precision.max(axis=(1, 2, 3)) * self._regression.noise
        cap = 1 / np.maximum(equivalent_scores / _MAX_SCORES, 1)[:, None, None]
        # Each resource has an equal part of the origin.
        part = self._regression.origin[:, None, None] / self._moment.shape[1]
        moment = self._moment - part * self._precision.sum(axis=3)
        return cap[..., None] * self._precision, cap * moment
