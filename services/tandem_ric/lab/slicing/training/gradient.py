"""The policy gradient of Eq. (14), for a sum of utilities of distributions.

Shapes use T ticks and N agents, as in `Rollout`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.distribution import ATOMS, project
from tandem_ric.lab.slicing.training.rollout import Rollout
from tandem_ric.lab.slicing.training.utilities import Utility


def marginal_utility(utilities: Sequence[Utility], probs: Tensor, rollout: Rollout) -> Tensor:
    """Return multiplier · ∂U/∂p for each agent and atom, normalised by cell, shape (N, atoms).

    A utility that is not linear in the probabilities obeys no Bellman equation. Its derivative
    at the agent's overall distribution of Z does, and has the same policy gradient.

    Args:
        utilities: One for each slice.
        probs: Each agent's overall distribution, shape (N, atoms).
    """
    probs = probs.clone().requires_grad_()
    total = torch.zeros(())
    for index, utility in enumerate(utilities):
        own = rollout.slice == index
        if own.any():
            total = total + utility(ATOMS, probs[own], rollout.target[own]).sum()
    marginal = rollout.weight[:, None] * torch.autograd.grad(total, probs)[0]
    # Every cell counts alike, whatever the scale of its weights and utilities.
    span = marginal.amax(dim=1) - marginal.amin(dim=1)
    mean_span = rollout.cell.bincount(span) / rollout.cell.bincount()
    return marginal / mean_span[rollout.cell, None].clamp(min=1e-9)


def advantages(td_error: Tensor, noise_period: Tensor, gae_lambda: float) -> Tensor:
    """Return generalised advantage estimates from TD errors δ, shape (T, ...) both.

    A_t = Σ_k λ^max(k − e, 0) δ_k, where k runs from the first tick of t's noise period, and e is
    its last. So all ticks that share a draw of noise share one advantage.
    """
    tick = torch.arange(len(noise_period))
    last = torch.searchsorted(noise_period, noise_period, right=True) - 1
    decay = gae_lambda ** (tick - last[:, None]).clamp(min=0)
    advantage: Tensor = (decay * (noise_period >= noise_period[:, None])) @ td_error
    return advantage


def policy_gradient(
    utilities: Sequence[Utility], probs: Tensor, rollout: Rollout, config: TrainingConfig
) -> Tensor:
    """Estimate the gradient of a cell's summed utility by each action, shape (T, N, ACTION_SIZE).

    This is the antithetic likelihood-ratio estimate (A⁺ − A⁻) / 2 · ε / s², for noise ε of
    deviation s, and the advantages A⁺ of the agent's cell and A⁻ of the other in its pair. They sum
    over a cell's agents, so each pays for the PRBs that it takes from the others.

    Args:
        probs: The critic's distribution of Z in each state, shape (T + 1, N, atoms).
    """
    overall = probs.mean(dim=0)
    marginal = marginal_utility(utilities, (overall + _swap_pairs(overall)) / 2, rollout)
    value = (probs * marginal).sum(-1)
    closed, next_value = rollout.closed, value[1:].clone()
    final_probs = project(rollout.coverage[closed])
    next_value[closed] = (final_probs * marginal[closed.nonzero()[:, 1]]).sum(-1)
    td_error = (next_value - value[:-1]) * rollout.window / config.noise_hold_ticks
    cell_td_error = torch.zeros(len(td_error), int(rollout.cell[-1]) + 1)
    cell_td_error.index_add_(1, rollout.cell, td_error)
    advantage = advantages(cell_td_error, rollout.noise_period, config.gae_lambda)[:, rollout.cell]
    difference = (advantage - _swap_pairs(advantage.T).T) / 2
    return difference[..., None] * rollout.noise[:-1] / config.action_noise_std**2


def _swap_pairs(per_agent: Tensor) -> Tensor:
    """Swap the two agents of each antithetic pair, along axis 0."""
    return per_agent.roll(len(per_agent) // 2, dims=0)
