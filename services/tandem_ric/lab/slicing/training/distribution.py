"""The categorical distribution of Z, a window's coverage. Z ≥ 1 means that its SLA is met."""

import torch
from torch import Tensor

NUM_ATOMS = 51  # the DUAC paper, section 5.4
MET = NUM_ATOMS // 2  # the index of the atom at exactly 1

_EVEN = torch.linspace(-1, 1, NUM_ATOMS)
# Chosen: from 0 to 2, and ten times as close near 1 as at the ends, since SLAs are decided there.
ATOMS = 1 + torch.sinh(3 * _EVEN) / torch.sinh(torch.tensor(3.0))
ATOMS[0], ATOMS[MET], ATOMS[-1] = 0.0, 1.0, 2.0


def project(coverage: Tensor) -> Tensor:
    """Spread each coverage (N,) over its two nearest atoms, giving (N, atoms): Φ in Eq. (12).

    The mean is kept, except that no part of a narrow miss lands on the atom that means "met".
    """
    value = torch.where(coverage < 1, coverage.clamp(max=ATOMS[MET - 1]), coverage.clamp(max=2))
    upper = torch.bucketize(value, ATOMS).clamp(1, NUM_ATOMS - 1)[:, None]
    part = (value[:, None] - ATOMS[upper - 1]) / (ATOMS[upper] - ATOMS[upper - 1])
    return (
        torch.zeros(len(value), NUM_ATOMS).scatter(1, upper, part).scatter(1, upper - 1, 1 - part)
    )


def n_step_target(ended: Tensor, coverage: Tensor, next_probs: Tensor) -> Tensor:
    """Return the target of Eq. (10) for the distribution of Z, shape (N, atoms).

    A window is rewarded once, when it ends, so there is nothing to add or to discount on the way.

    Args:
        ended: Whether the window ended within the n steps, shape (N,).
        coverage: Its coverage, if so.
        next_probs: The target critic's distribution n steps later, shape (N, atoms).
    """
    return torch.where(ended[:, None], project(coverage), next_probs)


def kl_divergence(target: Tensor, logits: Tensor) -> Tensor:
    """Return KL(target ‖ softmax(logits)), shape (N,): Eq. (12), less the target's entropy."""
    return (torch.xlogy(target, target) - target * logits.log_softmax(-1)).sum(-1)
