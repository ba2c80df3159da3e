"""Cells whose slicing decisions come from outside: what training and Gymnasium both step."""

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.slicing.duac import claims_from
from tandem_ric.core.slicing.features import Observation, observe
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.scenario.world import World


class Arena:
    """A world under the product's own controller, with no signals.

    Attributes:
        observation: What the agents see now. Their number N and their order never change.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._controller = Controller(world.node, PriorityRule())  # the slicer is never asked
        self._controller.enforce(world.slas)
        self.attainment = self._controller.attainment
        self._held_log_weight: Floats | None = None
        self.observation = self._run_tick()

    def hold_weights(self, log_weight: Floats) -> None:
        """From the next tick on, give SLAs these weights, whatever they meet or miss."""
        self._held_log_weight = log_weight

    def step(self, actions: Floats) -> None:
        """Act on `observation` with actions (N, ACTION_SIZE), and run the tick that they govern."""
        claims = claims_from(self.observation, actions, self._usage, self.attainment)
        self._world.cells.apply(self._controller.decide(self._usage, claims))
        self.observation = self._run_tick()

    def per_agent(self, per_sla: np.ndarray) -> np.ndarray:
        """Pick each agent's value from an array of shape (metrics, 2, C, S)."""
        return per_sla.take(self.observation.entry)

    def _run_tick(self) -> Observation:
        self._usage = self._controller.measure(self._world.step())
        if self._held_log_weight is not None:
            self.attainment.log_weight = self._held_log_weight
        return observe(self._usage, self.attainment)
