"""The training loop: collect a rollout, then update the networks from the replay buffer."""

from collections.abc import Sequence

import numpy as np
import torch

from tandem_ric.core.slicing.model import Model
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.scenarios import random_scenario
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.learner import Learner
from tandem_ric.lab.slicing.training.rollout import collect_rollout, with_antithetic_pairs
from tandem_ric.scenario.spec import MAX_LOAD, Scenario
from tandem_ric.traces import Trace


class Trainer:
    """Trains a learner, episode by episode. One seed gives one model on one machine, bit for bit.

    Attributes:
        episodes: How many have been run.
    """

    def __init__(
        self,
        config: TrainingConfig,
        traces: Sequence[Trace],
        seed: int,
        start: Model | None = None,
        algorithm: type[Learner] = Learner,
    ) -> None:
        torch.set_num_threads(1)  # the batches are too small to gain from more
        torch.manual_seed(seed)
        self._config, self._traces, self._seed = config, traces, seed
        self.learner = algorithm(config, start)
        self.episodes = 0

    def train_episode(self, progress: float) -> float:
        """Return the critic's loss. `progress`, from 0 to 1, sets the learning rates."""
        config, rng = self._config, np.random.default_rng([self._seed, self.episodes])
        torch.manual_seed(int(rng.integers(2**31)))
        scenario = with_antithetic_pairs(self._sample_scenario(rng), config.n_envs // 2, rng)
        experiment = Experiment(scenario, self._traces, self._seed, config.load_ticks)
        rollout = collect_rollout(experiment, self.learner.policy.export(), config, rng)
        utilities = [config.slice_utilities.get(s.name, config.utility) for s in scenario.slices]
        lr_scale = 1 - (1 - config.final_lr_scale) * min(progress, 1)
        loss = self.learner.learn(rollout, utilities, lr_scale)
        self.episodes += 1
        return loss

    def _sample_scenario(self, rng: np.random.Generator) -> Scenario:
        if (scenario := self._config.scenario) is None:
            return random_scenario(rng).with_profile(self._config.node_profile)
        load, factors = scenario.load, self._config.load_factors
        return scenario.at_load(load and min(load * rng.uniform(*factors), MAX_LOAD))
