"""Inference ranges: bounds on utilities from the xApp's measurements (Zhang et al., IV-B)."""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.signals.gash import Ranges
from tandem_ric.core.signals.regression import Regression
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace

# Below this offered load, a cell is taken to deliver all that it is offered. Chosen under 1, to
# allow for bursts within a round.
UNCONGESTED_LOAD = 0.7
# The history gives no range from fewer scores. Chosen, since its noise estimate needs a few.
MIN_SCORES = 6
# Chosen. A range's half width is this many standard errors, plus a share of its terms for
# model error.
STANDARD_ERRORS = 1.7
MODEL_ERROR = 0.1
# The forgetting rate of a level's send ratio. Chosen, to average about 20 of its rounds.
_RESPONSE_RATE = 0.05
# Numerical limit, which keeps the logarithm finite.
_MIN_SEND_RATIO = 0.01
# Initial prior variances, in noise variances: the offset, weights that resources share, and each
# resource's own. Chosen to be uninformative, and to favour shared weights.
_VARIANCES = (25.0, 9.0, 1.0)


@kernel
def _clipped(send_ratio: float) -> float:
    return min(max(send_ratio, _MIN_SEND_RATIO), 1.0)


@kernel
def congestion_features(offered_load: float, send_ratio: float) -> tuple[float, float]:
    """Return the two regressors that scores fall with: overload and throttling.

    Overload is 2 − 2 / √m, with m = (1 + load⁴)^¼ a smooth max(1, load). It is smooth because a
    cell also congests in bursts, and saturates because scores do. Throttling is −ln(send ratio),
    where the send ratio is offered over wanted traffic.
    """
    overload = (1 + offered_load**4) ** 0.25
    return 2 - 2 / np.sqrt(overload), -np.log(_clipped(send_ratio))


@kernel
def _features(wanted_load: Floats, offered_load: Floats) -> Floats:
    """Return 1, the congestion features' sums, and each resource's own, shape (C, 3 + 2·K)."""
    cells, resources = wanted_load.shape
    features = np.zeros((cells, 3 + 2 * resources))
    for c, k in np.ndindex(cells, resources):
        features[c, 0] = 1
        wanted, offered = float(wanted_load[c, k]), float(offered_load[c, k])
        send_ratio = offered / wanted if wanted > 0 else 1.0
        for i, value in enumerate(congestion_features(offered, send_ratio)):
            features[c, 1 + i] += value
            features[c, 3 + 2 * k + i] = value
    return features


@kernel
def _learn_response(sums: Floats, levels: Ints, is_constant: Bools, loads: Floats) -> None:
    for i, c, k in np.ndindex(loads.shape):
        if is_constant[c]:
            sums[c, k, i, levels[c, k]] *= 1 - _RESPONSE_RATE
            sums[c, k, i, levels[c, k]] += loads[i, c, k]


@kernel
def send_ratios(wanted: Floats, offered: Floats) -> Floats:
    """Return offered over wanted traffic at each level, from their sums under each, shape (Q,).

    The result never rises with the level. A level never tried follows a geometric fit to the
    others, or has the ratio 1 if there are none.
    """
    ratios = np.ones(len(wanted))
    moment = squares = 0.0
    for q in range(1, len(ratios)):
        if wanted[q] > 0:
            ratios[q] = _clipped(offered[q] / wanted[q])
            moment += wanted[q] * q * np.log(ratios[q])
            squares += wanted[q] * q * q
    for q in range(1, len(ratios) if squares > 0 else 0):
        ratios[q] = min(ratios[q] if wanted[q] > 0 else np.exp(q * moment / squares), ratios[q - 1])
    return ratios


@kernel
def _step_from_history(
    change: tuple[float, float], resource: int, mean: Floats, covariance: Floats
) -> tuple[float, float]:
    """Return bounds on the change in utility for a `change` in one resource's two features."""
    weights = 1, 2, 3 + 2 * resource, 4 + 2 * resource  # the shared pair, then the resource's own
    overload = change[0] * (mean[weights[0]] + mean[weights[2]])
    throttling = change[1] * (mean[weights[1]] + mean[weights[3]])
    variance = 0.0
    for i in range(4):
        for j in range(4):
            variance += change[i % 2] * change[j % 2] * covariance[weights[i], weights[j]]
    if not variance > 0:
        return -np.inf, np.inf
    width = STANDARD_ERRORS * np.sqrt(variance) + MODEL_ERROR * (abs(overload) + abs(throttling))
    return overload + throttling - width, overload + throttling + width


@kernel
def _step_ranges(
    steps: Floats, load: Floats, response: Floats, mean: Floats, covariance: Floats
) -> Ranges:
    cells, resources, _, levels = response.shape
    low, high = np.empty((cells, resources, levels - 1)), np.empty((cells, resources, levels - 1))
    for c, k in np.ndindex(cells, resources):
        ratios = send_ratios(response[c, k, 0], response[c, k, 1])
        after = congestion_features(float(load[c, k]), 1.0)
        for q in range(levels - 1):
            before, after = after, congestion_features(load[c, k] * ratios[q + 1], ratios[q + 1])
            change = after[0] - before[0], after[1] - before[1]
            low[c, k, q], high[c, k, q] = _step_from_history(change, k, mean[c], covariance[c])
            # Scores that clearly gain from the step overrule the metric.
            if load[c, k] * ratios[q] < UNCONGESTED_LOAD and low[c, k, q] < 0:
                high[c, k, q] = min(high[c, k, q], 0.0)
    return Ranges(steps, low, high)


class AllocationHistory:
    """Estimates bounds on u(q + 1) − u(q), by both of the paper's methods, and named after one.

    A monotone metric: scores rise with throughput, and a stronger level can only lower the
    throughput of a cell that already delivers all it is offered. There, steps are at most zero.

    History: it estimates each level's send ratio, and regresses scores on `congestion_features`.
    The regression uses all rounds, whichever level was in force. Together they predict what another
    level would score.
    """

    def __init__(self, space: SignalSpace) -> None:
        cells, resources, levels = space
        self._steps = np.diff(np.eye(levels), axis=0)
        self._response = np.zeros((cells, resources, 2, levels))  # sums of wanted, offered load
        groups = np.repeat((0, 1, 2), (1, 2, 2 * resources))
        self._regression = Regression(space, groups, _VARIANCES)
        self._posterior = self._regression.prior()

    def learn_response(self, levels: Ints, is_constant: Bools, loads: Floats) -> None:
        """Add a round's loads, shape (wanted | offered, C, K), in cells with one signal (C,)."""
        _learn_response(self._response, levels, is_constant, loads)

    def learn_score(self, report: RoundReport, offered_load: Floats) -> None:
        """Add a round's scores, with its load after the signal (C, K)."""
        added = self._regression.add(_features(report.load, offered_load), report)
        self._posterior = self._regression.posterior()
        self._regression.adapt(self._posterior, *added)

    def ranges(self, wanted_load: Floats) -> Ranges:
        """Return the ranges on the steps at a load (C, K), in score units."""
        noise = self._regression.noise * (self._regression.count >= MIN_SCORES)
        mean, covariance = self._posterior.mean, self._posterior.covariance * noise[:, None, None]
        return _step_ranges(self._steps, wanted_load, self._response, mean, covariance)
