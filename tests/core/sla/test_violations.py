import numpy as np
import pytest

from tandem_ric.core.sla.violations import WINDOWS_PER_FALSE_ALARM, ViolationDetector

TARGETS = [0.01, 0.3, 0.5, 0.95, 0.999, 0.9999]


def first_alarms(target, true_share, slas, windows):
    """Return how many of these SLAs are ever found violated."""
    rng, detector = np.random.default_rng(0), ViolationDetector((slas,))
    everyone, found = np.ones(slas, dtype=bool), np.zeros(slas, dtype=bool)
    for _ in range(windows):
        detector.update(everyone, rng.random(slas) < true_share, np.full(slas, target))
        found |= detector.violated
    return found.sum()


@pytest.mark.parametrize("target", TARGETS)
def test_false_alarms_are_rarer_than_stated(target):
    assert first_alarms(target, target, 200, 2000) <= 200 * 2000 / WINDOWS_PER_FALSE_ALARM


@pytest.mark.parametrize(
    ("target", "true_share", "windows"),
    [(0.01, 0, 1100), (0.3, 0.2, 1500), (0.95, 0.9, 2000), (0.999, 0.99, 3000), (0.9999, 0, 2)],
)
def test_a_lasting_shortfall_is_found_at_any_target(target, true_share, windows):
    assert first_alarms(target, true_share, 20, windows) == 20
