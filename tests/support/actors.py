"""Actors made by hand, and SLAs to try them on."""

import numpy as np

from support.cells import scope
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import ACTION_SIZE, Model
from tandem_ric.core.topology import Direction


def actor_arrays(action=(0,) * ACTION_SIZE):
    """An actor that takes about `action` whatever it sees, and finds nothing unfamiliar."""
    return {
        "weight.0": np.zeros((len(FEATURES), ACTION_SIZE), np.float32),
        "bias.0": np.array(action, np.float32),
        "feature_range": np.array([[-20] * len(FEATURES), [20] * len(FEATURES)], np.float32),
    }


def steady_actor(*action):
    return Model.from_arrays(actor_arrays(*action))


def guarantee(sst, kbps, probability=0.9, window_ms=1000, **terms):
    return Sla(
        scope(sst), Direction.DOWNLINK, Metric.THROUGHPUT, kbps, probability, window_ms, **terms
    )


def attained(cells):
    """Return the share of windows in which each slice of the first cell got its guarantee."""
    record, at = cells.controller.attainment, (Metric.THROUGHPUT, Direction.DOWNLINK, 0)
    return record.met[at] / np.maximum(record.windows[at], 1)
