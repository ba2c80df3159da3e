"""The wrapper through which both the rApp and the simulator call a signal learner."""

import logging
from dataclasses import replace

import numpy as np

from tandem_ric.core.arrays import Ints
from tandem_ric.core.signals.rounds import Proposal, RoundReport, SignalLearner, SignalSpace
from tandem_ric.errors import PluginError

log = logging.getLogger(__name__)


class SignalAgent:
    """Checks and clips a learner's proposals, and fills in the unknown loads of its reports.

    Attributes:
        lowest, highest: The levels that the operator allows, shape (C, K).
    """

    def __init__(self, learner: SignalLearner, space: SignalSpace) -> None:
        self.learner, self._space = learner, space
        self.lowest: Ints = np.zeros(space[:2], dtype=np.int64)
        self.highest: Ints = self.lowest + space.levels - 1
        self._has_warned = False

    def propose(self) -> Proposal:
        """Return the learner's choice, moved to the nearest allowed level.

        Raises:
            PluginError: The choice is not one whole number for each cell and resource.
        """
        level, shape = np.arange(self._space.levels), self._space[:2]
        allowed = (self.lowest[..., None] <= level) & (level <= self.highest[..., None])
        proposal = self.learner.propose(allowed)
        levels = np.asarray(getattr(proposal, "levels", None))
        if (
            levels.shape != shape
            or levels.dtype.kind not in "biuf"
            or (levels != levels // 1).any()
        ):
            raise PluginError(f"a learner must propose whole levels of shape {shape}")
        if not self._has_warned and not 0 <= levels.min() <= levels.max() <= level[-1]:
            self._has_warned = True
            log.warning("the learner proposes levels outside 0 to %d; they are clipped", level[-1])
        return replace(proposal, levels=np.clip(levels, self.lowest, self.highest).astype(np.int64))

    def learn(self, report: RoundReport) -> None:
        self.learner.learn(report.with_assumptions())
