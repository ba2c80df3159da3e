"""What a learner's trials have shown, as JSON. What is not yet known is null."""

from typing import Any

import numpy as np

from tandem_ric.core.control.summary import number_or_none
from tandem_ric.core.signals.conservative import INTENSITIES, Conservative
from tandem_ric.core.signals.rounds import SignalLearner
from tandem_ric.core.signals.switchback import Interval

_UNKNOWN = Interval(*np.full((3, 1), np.nan))


def cell_gains(learner: SignalLearner, cells: int) -> Interval:
    """Return the gain over no signal, shape (C,). It is unknown with no trials."""
    if isinstance(learner, Conservative):
        return learner.gain()
    return Interval._make(np.repeat(_UNKNOWN, cells, axis=1))


def node_gain(learner: SignalLearner) -> Interval:
    """Return the mean of `cell_gains`, as scalars."""
    if isinstance(learner, Conservative):
        return learner.mean_gain()
    return Interval._make(bound[0] for bound in _UNKNOWN)


def interval_json(interval: Interval, *at: int) -> dict[str, float | None] | None:
    """Return one entry of `interval`, or None if it is unknown."""
    bounds = {name: number_or_none(float(x[at])) for name, x in interval._asdict().items()}
    return None if bounds["mean"] is None else bounds


def trial_views(learner: SignalLearner, indices: range) -> list[dict[str, Any] | None]:
    """Describe cells' trials; None for a learner that runs none."""
    if not isinstance(learner, Conservative):
        return [None] * len(indices)
    trials, contrasts = learner.trials, learner.contrasts()
    playing, rounds_left = learner.intensity(), trials.rounds_until_gain_is_known()
    return [
        {
            "intensity": float(playing[c]),
            "incumbent": float(INTENSITIES[trials.incumbent[c]]),
            "rounds_until_known": int(rounds_left[c]),
            "over_incumbent": [
                {"intensity": intensity, "gain": interval_json(contrasts, c, arm)}
                for arm, intensity in enumerate(INTENSITIES.tolist())
            ],
        }
        for c in indices
    ]
