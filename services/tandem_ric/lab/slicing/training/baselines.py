"""The paper's learning baselines, built from DUAC's parts.

Both have DUAC's features, base claims, atoms, n-step targets, replay and target networks. They
differ in what they maximise, and in taking the policy gradient from a critic that sees the action.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import ACTION_SIZE, Model
from tandem_ric.lab.slicing.networks import gradient_step, mlp, polyak_update
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.distribution import ATOMS
from tandem_ric.lab.slicing.training.learner import Learner
from tandem_ric.lab.slicing.training.penalties import action_penalty
from tandem_ric.lab.slicing.training.replay_buffer import Transitions
from tandem_ric.lab.slicing.training.rollout import Rollout
from tandem_ric.lab.slicing.training.utilities import Utility, cvar, mean

# Chosen: actor batches of about 1,000 rows, since each passes through the critic too. RMIX draws
# whole cells, which have five agents in the paper's evaluation.
_ACTOR_BATCH_SIZE, _ACTOR_BATCH_CELLS = 1024, 200
_MIXER_WIDTH = 32  # chosen: half the width of the other networks


class DuacWithoutServicePenalty(Learner):
    """DUAC without the service penalty, so it may starve weak UEs and serve in bursts."""

    def penalty(self, features: Tensor, actions: Tensor) -> Tensor:
        return action_penalty(actions)


class D4pg(DuacWithoutServicePenalty):
    """D4PG (Barth-Maron et al., 2018): each agent maximises the mean of its own Z."""

    critic_input_size = len(FEATURES) + ACTION_SIZE

    def policy_gradient(self, rollout: Rollout, utilities: Sequence[Utility]) -> Tensor:
        return torch.zeros_like(rollout.noise)  # the critic gives the gradient

    def critic_inputs(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        later = batch.next_features, self.policy(batch.next_features)
        return torch.cat((batch.features, batch.action), dim=1), torch.cat(later, dim=1)

    def actor_loss(self) -> Tensor:
        batch = self.replay_buffer.sample_uniform(_ACTOR_BATCH_SIZE)
        probs, penalty = self._evaluate_actor(batch)
        return penalty - mean(ATOMS, probs, batch.target).mean()

    def _evaluate_actor(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        """Return the distribution of Z under the actor's actions (N, atoms), and their penalty."""
        actions = self.actor(batch.features)
        logits = self.critic(torch.cat((batch.features, actions), dim=1))
        return logits.softmax(-1), self.penalty(batch.features, actions)


class _Mixer(nn.Module):
    """A mixing network: a cell's value, monotonic in each agent's, with hypernetwork weights."""

    def __init__(self) -> None:
        super().__init__()
        self.of_agent = mlp(len(FEATURES), _MIXER_WIDTH, _MIXER_WIDTH)
        self.of_cell = mlp(len(FEATURES), _MIXER_WIDTH, 2 * _MIXER_WIDTH + 1)

    def forward(self, values: Tensor, features: Tensor, cell: Tensor) -> Tensor:
        weighted = _cell_means(values[:, None] * self.of_agent(features).abs(), cell)
        inner_bias, outer, bias = self.of_cell(_cell_means(features, cell)).split(_MIXER_WIDTH, 1)
        hidden = nn.functional.elu(weighted + inner_bias)
        mixed: Tensor = (hidden * outer.abs()).mean(1) + bias[:, 0]
        return mixed


def _cell_means(per_agent: Tensor, cell: Tensor) -> Tensor:
    sizes = cell.bincount()
    return (
        torch.zeros(len(sizes), per_agent.shape[1]).index_add(0, cell, per_agent) / sizes[:, None]
    )


class Rmix(D4pg):
    """RMIX (Qiu et al., 2021): agents' CVaRs, mixed monotonically into one value for the cell.

    Actions here are continuous, so an actor ascends the mixed value where RMIX takes an argmax.
    Each agent's risk level is 1 − σ, where RMIX learns one.
    """

    def __init__(self, config: TrainingConfig | None = None, start: Model | None = None) -> None:
        super().__init__(config, start)
        self.mixer = _Mixer()
        self.target_mixer = copy.deepcopy(self.mixer)
        self._mixer_optimiser = torch.optim.Adam(self.mixer.parameters(), fused=True)

    def actor_loss(self) -> Tensor:
        batch, cell = self.replay_buffer.sample_cells(_ACTOR_BATCH_CELLS)
        self._update_mixer(batch, cell)
        probs, penalty = self._evaluate_actor(batch)
        value: Tensor = self.mixer(cvar(ATOMS, probs, batch.target), batch.features, cell)
        return penalty - value.mean()

    def _update_mixer(self, batch: Transitions, cell: Tensor) -> None:
        """Fit the mixed value to the cell's mean coverage, by n-step temporal differences."""
        with torch.no_grad():
            now, later = self.critic_inputs(batch)
            risks = cvar(ATOMS, self.critic(now).softmax(-1), batch.target)
            next_risks = cvar(ATOMS, self.target_critic(later).softmax(-1), batch.target)
            next_value = self.target_mixer(next_risks, batch.next_features, cell)[cell]
            target = _cell_means(
                torch.where(batch.ended, batch.coverage, next_value)[:, None], cell
            )
        errors = self.mixer(risks, batch.features, cell) - target[:, 0]
        gradient_step(self._mixer_optimiser, errors.square().mean())
        polyak_update(self.target_mixer, self.mixer, self.config.tau)
