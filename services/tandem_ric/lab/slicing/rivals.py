"""The paper's learning baselines, built from DUAC's parts.

Both have DUAC's features, base claims, atoms, N-step targets, replay and target networks. They
differ in what they maximise, and in that their critics see the action and the actor follows them.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import ACTION_SIZE, Model
from tandem_ric.lab.slicing.costs import straying_cost
from tandem_ric.lab.slicing.distribution import ATOMS
from tandem_ric.lab.slicing.episode import Episode
from tandem_ric.lab.slicing.learner import ACTOR_RATE, Learner
from tandem_ric.lab.slicing.memory import Steps
from tandem_ric.lab.slicing.networks import descend, follow, mlp
from tandem_ric.lab.slicing.utilities import Utility, cvar, mean

_ROWS = 1024
_CELLS = 200
_MIXER_WIDTH = 32


class Unrestrained(Learner):
    """DUAC with nothing to keep it from starving weak UEs or serving in bursts."""

    def cost(self, features: Tensor, actions: Tensor) -> Tensor:
        return straying_cost(actions)


class D4pg(Unrestrained):
    """Barth-Maron and others, 2018: each agent climbs the mean of its own Z."""

    critic_inputs = len(FEATURES) + ACTION_SIZE

    def slopes(self, episode: Episode, utilities: Sequence[Utility]) -> Tensor:
        return torch.zeros_like(episode.noise)  # the critic gives the gradient

    def critic_views(self, steps: Steps) -> tuple[Tensor, Tensor]:
        later = steps.later_features, self.policy(steps.later_features)
        return torch.cat((steps.features, steps.action), dim=1), torch.cat(later, dim=1)

    def actor_loss(self) -> Tensor:
        steps = self.memory.sample_evenly(_ROWS)
        probs, cost = self._own_choice(steps)
        return cost - mean(ATOMS, probs, steps.target).mean()

    def _own_choice(self, steps: Steps) -> tuple[Tensor, Tensor]:
        """Return the distribution of Z if the actor chose now (N, atoms), and the choice's cost."""
        actions = self.actor(steps.features)
        logits = self.critic(torch.cat((steps.features, actions), dim=1))
        return logits.softmax(-1), self.cost(steps.features, actions)


class _Mixer(nn.Module):
    """A cell's value, which rises with each agent's, by weights that depend on the state."""

    def __init__(self) -> None:
        super().__init__()
        self.of_agent = mlp(len(FEATURES), _MIXER_WIDTH, _MIXER_WIDTH)
        self.of_cell = mlp(len(FEATURES), _MIXER_WIDTH, 2 * _MIXER_WIDTH + 1)

    def forward(self, values: Tensor, features: Tensor, cell: Tensor) -> Tensor:
        weighted = _cell_means(values[:, None] * self.of_agent(features).abs(), cell)
        inner_bias, outer, bias = self.of_cell(_cell_means(features, cell)).split(_MIXER_WIDTH, 1)
        mixed: Tensor = (nn.functional.elu(weighted + inner_bias) * outer.abs()).mean(1) + bias[
            :, 0
        ]
        return mixed


def _cell_means(per_agent: Tensor, cell: Tensor) -> Tensor:
    sizes = cell.bincount()
    return (
        torch.zeros(len(sizes), per_agent.shape[1]).index_add(0, cell, per_agent) / sizes[:, None]
    )


class Rmix(D4pg):
    """Qiu and others, 2021: agents' CVaRs, mixed monotonically into one value for the cell.

    Actions here are continuous, so an actor climbs the mixed value where RMIX takes an argmax.
    Each agent's risk level is 1 − σ, where RMIX learns one.
    """

    def __init__(self, start: Model | None = None, actor_rate: float = ACTOR_RATE) -> None:
        super().__init__(start, actor_rate)
        self.mixer = _Mixer()
        self.target_mixer = copy.deepcopy(self.mixer)
        self._mixer_optimiser = torch.optim.Adam(self.mixer.parameters(), fused=True)

    def actor_loss(self) -> Tensor:
        steps, cell = self.memory.sample_cells(_CELLS)
        self._update_mixer(steps, cell)
        probs, cost = self._own_choice(steps)
        value: Tensor = self.mixer(cvar(ATOMS, probs, steps.target), steps.features, cell)
        return cost - value.mean()

    def _update_mixer(self, steps: Steps, cell: Tensor) -> None:
        """Fit the mixed value to the cell's mean coverage, by N-step temporal differences."""
        with torch.no_grad():
            now, later = self.critic_views(steps)
            risks = cvar(ATOMS, self.critic(now).softmax(-1), steps.target)
            later_risks = cvar(ATOMS, self.target_critic(later).softmax(-1), steps.target)
            later_value = self.target_mixer(later_risks, steps.later_features, cell)[cell]
            target = _cell_means(
                torch.where(steps.ended, steps.coverage, later_value)[:, None], cell
            )
        errors = self.mixer(risks, steps.features, cell) - target[:, 0]
        descend(self._mixer_optimiser, errors.square().mean())
        follow(self.target_mixer, self.mixer, step=0.1)
