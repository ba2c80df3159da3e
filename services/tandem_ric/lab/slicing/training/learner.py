"""DUAC's updates: the critic learns the distribution of Z, and the actor maximises its utility."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import Model
from tandem_ric.lab.slicing.networks import Actor, critic, gradient_step, polyak_update
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.distribution import kl_divergence, n_step_target
from tandem_ric.lab.slicing.training.gradient import policy_gradient
from tandem_ric.lab.slicing.training.penalties import action_penalty, service_penalty
from tandem_ric.lab.slicing.training.replay_buffer import (
    ReplayBuffer,
    Transitions,
    n_step_transitions,
)
from tandem_ric.lab.slicing.training.rollout import Rollout
from tandem_ric.lab.slicing.training.utilities import Utility


class Learner(nn.Module):
    """Maximises Eq. (1), the sum of the agents' utilities, each weighted by its multiplier.

    Attributes:
        policy: A Polyak average of the actor, which is steadier. It collects rollouts and ships.
    """

    critic_input_size = len(FEATURES)

    def __init__(self, config: TrainingConfig | None = None, start: Model | None = None) -> None:
        super().__init__()
        self.config = config or TrainingConfig()
        self.actor, self.critic = Actor(start), critic(self.critic_input_size)
        self.policy, self.target_critic = copy.deepcopy(self.actor), copy.deepcopy(self.critic)
        self.replay_buffer = ReplayBuffer(self.config)
        self._num_rollouts = 0
        self._critic_optimiser = torch.optim.Adam(self.critic.parameters(), fused=True)
        self._actor_optimiser = torch.optim.Adam(self.actor.parameters(), fused=True)

    def learn(self, rollout: Rollout, utilities: Sequence[Utility], lr_scale: float) -> float:
        """Store a rollout, and update the networks at `lr_scale` times their learning rates.

        Args:
            utilities: One for each slice.

        Returns:
            The critic's mean loss.
        """
        config, buffer = self.config, self.replay_buffer
        self.policy.extend_feature_range(rollout.features.flatten(0, 1))
        gradient = self.policy_gradient(rollout, utilities)
        buffer.add(n_step_transitions(rollout, gradient, config.n_steps))
        self._num_rollouts += 1
        self._critic_optimiser.param_groups[0]["lr"] = lr_scale * config.critic_learning_rate
        self._actor_optimiser.param_groups[0]["lr"] = lr_scale * config.actor_learning_rate
        batches = buffer.sample_prioritised(config.critic_gradient_steps, config.critic_batch_size)
        loss = sum(map(self._update_critic, *batches, strict=True)) / config.critic_gradient_steps
        if self._num_rollouts > config.actor_learning_starts:
            for _ in range(config.actor_gradient_steps):
                gradient_step(self._actor_optimiser, self.actor_loss())
                polyak_update(self.policy, self.actor, config.policy_tau)
        return loss

    def policy_gradient(self, rollout: Rollout, utilities: Sequence[Utility]) -> Tensor:
        with torch.no_grad():
            probs = self.critic(rollout.features).softmax(-1)
        return policy_gradient(utilities, probs, rollout, self.config)

    def critic_inputs(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        """Return the critic's inputs for each transition, and n steps later."""
        return batch.features, batch.next_features

    def penalty(self, features: Tensor, actions: Tensor) -> Tensor:
        return action_penalty(actions) + service_penalty(features, actions)

    def actor_loss(self) -> Tensor:
        """Return the penalties, less the objective linearised around each sampled action."""
        config = self.config
        batch = self.replay_buffer.sample_uniform(config.actor_batch_size, config.actor_buffer_size)
        actions = self.actor(batch.features)
        gain: Tensor = (
            batch.gradient * actions - config.proximal_coef * (actions - batch.mean_action) ** 2
        )
        return self.penalty(batch.features, actions) - gain.sum(-1).mean()

    def _update_critic(self, rows: Tensor, weights: Tensor) -> float:
        batch = self.replay_buffer[rows]
        with torch.no_grad():
            now, later = self.critic_inputs(batch)
            next_probs = self.target_critic(later).softmax(-1)
            target = n_step_target(batch.ended, batch.coverage, next_probs)
        errors = kl_divergence(target, self.critic(now))
        loss = (weights * errors).mean()
        gradient_step(self._critic_optimiser, loss)
        self.replay_buffer.update_priorities(rows, errors.detach())
        polyak_update(self.target_critic, self.critic, self.config.tau)
        return loss.item()
