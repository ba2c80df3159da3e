"""DUAC's updates: the critic learns the distribution of Z, and the actor climbs its utility."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import Model
from tandem_ric.lab.slicing.costs import service_cost, straying_cost
from tandem_ric.lab.slicing.distribution import divergence, n_step_target
from tandem_ric.lab.slicing.episode import Episode
from tandem_ric.lab.slicing.gradient import slopes
from tandem_ric.lab.slicing.memory import Memory, Steps, n_steps
from tandem_ric.lab.slicing.networks import Actor, critic, descend, follow
from tandem_ric.lab.slicing.utilities import Utility

_MEMORY_ROWS = 600_000
# A slope holds only near the policy that measured it, so the actor learns from the newest rows.
_FRESH_ROWS = 150_000
_CRITIC_RATE, ACTOR_RATE = 2e-3, 1e-3
_CRITIC_STEPS, _CRITIC_ROWS = 12, 512
_ACTOR_STEPS, _ACTOR_ROWS = 4, 4096
# The actor waits for this many episodes, until the critic knows something.
_CRITIC_ONLY_EPISODES = 3
# How far the target critic, and the actor that plays, move towards the trained ones in a step.
_TARGET_STEP, _AVERAGING = 0.1, 0.1
# The cost, in windows, of a squared step from the action at which a slope was measured.
_TRUST_COST = 0.015


class Learner(nn.Module):
    """Maximises Eq. (1), the sum of the agents' utilities, each weighted by its multiplier.

    Attributes:
        policy: A running average of the actor, which is steadier. It is what plays and ships.
    """

    critic_inputs = len(FEATURES)

    def __init__(self, start: Model | None = None, actor_rate: float = ACTOR_RATE) -> None:
        super().__init__()
        self._actor_rate = actor_rate
        self.actor, self.critic = Actor(start), critic(self.critic_inputs)
        self.policy, self.target_critic = copy.deepcopy(self.actor), copy.deepcopy(self.critic)
        self.memory = Memory(_MEMORY_ROWS)
        self._episodes_in_memory = 0
        self._critic_optimiser = torch.optim.Adam(self.critic.parameters(), fused=True)
        self._actor_optimiser = torch.optim.Adam(self.actor.parameters(), fused=True)

    def learn(self, episode: Episode, utilities: Sequence[Utility], pace: float) -> float:
        """Remember an episode, and update at `pace` times the full rates.

        Args:
            utilities: One for each slice.

        Returns:
            The critic's mean loss.
        """
        self.policy.note(episode.features.flatten(0, 1))
        self.memory.add(n_steps(episode, self.slopes(episode, utilities)))
        self._episodes_in_memory += 1
        self._critic_optimiser.param_groups[0]["lr"] = pace * _CRITIC_RATE
        self._actor_optimiser.param_groups[0]["lr"] = pace * self._actor_rate
        batches = zip(*self.memory.sample_by_priority(_CRITIC_STEPS, _CRITIC_ROWS), strict=True)
        loss = sum(self._update_critic(rows, weights) for rows, weights in batches) / _CRITIC_STEPS
        if self._episodes_in_memory > _CRITIC_ONLY_EPISODES:
            for _ in range(_ACTOR_STEPS):
                descend(self._actor_optimiser, self.actor_loss())
                follow(self.policy, self.actor, _AVERAGING)
        return loss

    def slopes(self, episode: Episode, utilities: Sequence[Utility]) -> Tensor:
        with torch.no_grad():
            probs = self.critic(episode.features).softmax(-1)
        return slopes(utilities, probs, episode)

    def critic_views(self, steps: Steps) -> tuple[Tensor, Tensor]:
        """Return the critic's inputs at each step, and N steps later."""
        return steps.features, steps.later_features

    def cost(self, features: Tensor, actions: Tensor) -> Tensor:
        return straying_cost(actions) + service_cost(features, actions)

    def actor_loss(self) -> Tensor:
        steps = self.memory.sample_evenly(_ACTOR_ROWS, newest=_FRESH_ROWS)
        actions = self.actor(steps.features)
        gain: Tensor = steps.slope * actions - _TRUST_COST * (actions - steps.intended) ** 2
        return self.cost(steps.features, actions) - gain.sum(-1).mean()

    def _update_critic(self, rows: Tensor, weights: Tensor) -> float:
        steps = self.memory[rows]
        with torch.no_grad():
            now, later = self.critic_views(steps)
            later_probs = self.target_critic(later).softmax(-1)
            target = n_step_target(steps.ended, steps.coverage, later_probs)
        errors = divergence(target, self.critic(now))
        loss = (weights * errors).mean()
        descend(self._critic_optimiser, loss)
        self.memory.reprioritise(rows, errors.detach())
        follow(self.target_critic, self.critic, _TARGET_STEP)
        return loss.item()
