"""Utilities of the distribution of an agent's coverage Z.

A utility is any differentiable function of the atoms (atoms,), their probabilities (..., atoms)
and the SLA's σ (...), that returns shape (...). Z is scaled so that the threshold η is 1.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tandem_ric.errors import InputError
from tandem_ric.lab.slicing.training.distribution import ATOMS

Utility = Callable[[Tensor, Tensor, Tensor], Tensor]

# The weight of the mean shortfall, which keeps a gradient where P(Z ≥ η) is flat. Chosen small,
# so that the probability dominates.
SHORTFALL_WEIGHT = 0.1
# Below this, log and powers go on as their tangents. Chosen: one percentage point of probability.
_TANGENT_BELOW = 0.01


def _alpha_fair(x: Tensor, alpha: float) -> Tensor:
    """Return Eq. (22), continued as its tangent so that it is finite and rising everywhere."""
    above = x.clamp(min=_TANGENT_BELOW)
    curve = above.log() if alpha == 1 else above ** (1 - alpha) / (1 - alpha)
    tangent: Tensor = (x - above) * _TANGENT_BELOW**-alpha
    return curve + tangent


def _shaped_probability(atoms: Tensor, probs: Tensor) -> Tensor:
    """Return P(Z ≥ η), less a small part of the mean shortfall."""
    return probs @ ((atoms >= 1).float() - SHORTFALL_WEIGHT * (1 - atoms).clamp(min=0))


def _lower_tail(atoms: Tensor, probs: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """Return the mean of Z's quantile function between two levels; Eq. (9) if `start` is 0."""
    cumulative = probs.cumsum(-1).clamp(start[..., None], end[..., None])
    return (
        cumulative.diff(prepend=start[..., None].expand_as(cumulative[..., :1]))
        @ atoms
        / (end - start)
    )


def _tail_level(target: Tensor) -> Tensor:
    return (1 - target).clamp(0.01, 0.9)


def probability(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """The paper's Utility 1: P(Z ≥ η)."""
    return _shaped_probability(atoms, probs)


def log_surplus(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """The paper's Utility 2: log(P(Z ≥ η) − σ)."""
    return _alpha_fair(_shaped_probability(atoms, probs) - target, alpha=1)


def root_surplus(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """The paper's Utility 3: √(P(Z ≥ η) − σ)."""
    return _alpha_fair(_shaped_probability(atoms, probs) - target, alpha=0.5) / 2


def mean(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """E[Z], which D4PG maximises."""
    return probs @ atoms


def quantile(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """The coverage reached in a share σ of windows, averaged over nearby levels for a gradient."""
    level = _tail_level(target)
    return _lower_tail(atoms, probs, 0.9 * level, 1.1 * level)


def cvar(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """The mean coverage of the worst 1 − σ of windows."""
    return _lower_tail(atoms, probs, torch.zeros_like(target), _tail_level(target))


def prospect(atoms: Tensor, probs: Tensor, target: Tensor) -> Tensor:
    """Prospect theory's value around η, with the usual curvature 0.88 and loss aversion 2.25."""
    return probs @ ((atoms - 1).abs() ** 0.88 * torch.where(atoms >= 1, 1.0, -2.25))


def alpha_fair(alpha: float) -> Utility:
    """Return the utility E[U(Z)], for the α-fair U of Eq. (22)."""
    return lambda atoms, probs, target: probs @ _alpha_fair(atoms, alpha)


def check_utility(name: str, utility: Utility) -> None:
    """Refuse a function that would fail, or give no finite gradient, once training is under way."""
    logits = torch.zeros(3, 2, len(ATOMS), requires_grad=True)
    try:
        values = utility(ATOMS, logits.softmax(-1), torch.full((3, 2), 0.9))
        if values.shape != (3, 2):
            raise ValueError("it must return one value for each distribution")
        if not torch.autograd.grad(values.sum(), logits)[0].isfinite().all():
            raise ValueError("its gradient is not finite")
    except Exception as error:  # a user's function may raise anything
        raise InputError(f"--utility {name}: as f(atoms, probs, target), {error}") from error


UTILITIES: dict[str, Utility] = {
    "probability": probability,
    "log-surplus": log_surplus,
    "root-surplus": root_surplus,
    "mean": mean,
    "quantile": quantile,
    "cvar": cvar,
    "prospect": prospect,
}
