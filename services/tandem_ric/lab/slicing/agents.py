"""DUAC's agents in a simulation, stepped from outside: by training, and by Gymnasium."""

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.slicing.duac import claims_from
from tandem_ric.core.slicing.features import Observation, observe
from tandem_ric.lab.experiment import Candidate, Experiment


class MultiAgentEnv:
    """One agent for each SLA in each cell, whose actions replace the slicer. There are no signals.

    Attributes:
        observation: What the N agents see now. Their number and their order never change.
        fixed_log_weight: If set, the SLAs' log multipliers from the next tick on, in place of
            dual ascent. Shape (metrics, 2, C, S).
    """

    def __init__(self, experiment: Experiment) -> None:
        self._simulation = experiment.start(Candidate())
        self.attainment = self._simulation.controller.attainment
        self.fixed_log_weight: Floats | None = None
        self.observation = self._observe()

    def step(self, actions: Floats) -> None:
        """Act on `observation` with actions (N, ACTION_SIZE), and run the tick that they govern."""
        claims = claims_from(self.observation, actions, self._usage, self.attainment)
        self._simulation.decide(self._usage, claims)
        self.observation = self._observe()

    def per_agent(self, per_sla: np.ndarray) -> np.ndarray:
        """Pick each agent's value from an array of shape (metrics, 2, C, S)."""
        return per_sla.take(self.observation.entry)

    def _observe(self) -> Observation:
        self._usage = self._simulation.measure()
        if self.fixed_log_weight is not None:
            self.attainment.log_weight = self.fixed_log_weight
        return observe(self._usage, self.attainment)
