"""Whether SLAs reach their targets, from the record of their windows."""

from enum import IntEnum

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel, ratio
from tandem_ric.core.sla.violations import ViolationDetector
from tandem_ric.core.sla.windows import Window

# After this many unknown windows in a row, the state is `UNKNOWN`. Chosen, so that one lost window
# does not change it.
_STALE_WINDOWS = 3


class Fulfilment(IntEnum):
    """How an SLA is doing, the worst last. Whether its policy is applied is another matter."""

    MET = 0
    UNKNOWN = 1
    AT_RISK = 2  # below its target, by chance or since a violation that is over
    VIOLATED = 3


@kernel
def _count(outcomes: Ints, counts: Floats) -> tuple[Bools, Bools]:
    """Add flat outcomes to the rows of `SlaRecord`, and return which were judged and met."""
    windows, met, unknown, censored, streak = range(5)
    is_met = outcomes == Window.MET.value
    is_judged = is_met | (outcomes == Window.MISSED.value)
    for i, outcome in enumerate(outcomes):
        if is_judged[i]:
            counts[windows, i] += 1
            counts[met, i] += is_met[i]
            counts[streak, i] = 0
        elif outcome == Window.UNMEASURED.value or outcome == Window.CENSORED.value:
            counts[unknown, i] += 1
            counts[streak, i] += 1
            counts[censored, i] += outcome == Window.CENSORED.value
    return is_judged, is_met


class SlaRecord:
    """Counts of windows since each SLA was set. Arrays have shape (metrics, 2, C, S).

    Attributes:
        windows, met: Those that were judged, and those of them that were met.
        unknown: Those that could not be judged for want of a measurement.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._counts = np.zeros((5, *shape))
        self.windows, self.met, self.unknown, self._censored, self._streak = self._counts
        self.violations = ViolationDetector(shape)

    def add(self, outcomes: Ints, target: Floats) -> None:
        """Take a `Window` for each SLA."""
        judged, met = _count(outcomes.ravel(), self._counts.reshape(len(self._counts), -1))
        self.violations.update(judged, met, target)

    def add_lost(self, windows: Ints) -> None:
        """Count windows of which no tick was reported."""
        self.unknown += windows
        self._streak += windows

    def forget(self, which: Bools) -> None:
        self._counts[:, which] = 0
        self.violations.forget(which)

    def attained(self, target: Floats) -> Floats:
        """Return the share of judged windows that were met.

        It is NaN if none was judged, or if it reaches the target only by leaving out windows that
        may have been missed.
        """
        share = ratio(self.met, self.windows, empty=np.nan)
        is_undecided = (share >= target) & (ratio(self.met, self.windows + self._censored) < target)
        return np.where(is_undecided, np.nan, share)

    def fulfilment(self, target: Floats) -> Ints:
        """Return a `Fulfilment` for each SLA."""
        attained = self.attained(target)
        states = {
            Fulfilment.UNKNOWN: self._streak >= _STALE_WINDOWS,
            Fulfilment.VIOLATED: self.violations.violated,
            Fulfilment.AT_RISK: attained < target,
            Fulfilment.MET: attained >= target,
        }
        return np.select(list(states.values()), list(states), Fulfilment.UNKNOWN)


def worst_attainment(attained: Floats, unknown: Floats, target: float) -> float:
    """Return the attainment of an SLA that must hold in each of some cells: the lowest, or NaN.

    A cell that has had nothing to judge does not count, but one whose windows are unknown leaves
    open whether the target was reached.
    """
    is_known = ~np.isnan(attained)
    worst = float(attained[is_known].min()) if is_known.any() else np.nan
    return np.nan if worst >= target and unknown[~is_known].any() else worst
