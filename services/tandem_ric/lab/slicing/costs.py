"""What actions cost besides windows: the things that an episode's SLAs do not show.

Costs are in windows of average weight, so an action that really wins a window is still taken.
Features have shape (N, F) and actions (N, ACTION_SIZE).
"""

import math

import torch
from torch import Tensor

from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import BASE_MARGIN, MARGIN, SCHEDULERS

# Of each squared action. A bid stays near the knapsack's, or it would overrule the multipliers.
# Schedulers' scores stay close, so that noise still tries them all.
_STRAYING = torch.tensor([0.0002, 0.003] + [0.001] * len(Scheduler))

# Of each `Scheduler`. Water-filling takes from weak UEs, so it always costs something.
_USUAL = torch.tensor([0.0, 0.01, 0.0, 0.0])
# A guarantee is backlogged if its queues would fill the cell this many times. Proportional fair can
# then serve each UE at its peaks, which pays over more ticks than twins are compared for.
_BACKLOGGED_SHARE = 3.0
_BACKLOGGED = torch.tensor([0.09, 0.115, 0.0, 0.09])

# A window can be met in bursts, but the paper's discounted Z dips below η between them. So with σ
# above this, a backlogged guarantee is drawn to a steady rate, a little over what it promises.
_STRICT_TARGET = 0.98
_STRICT = torch.tensor([0.0, 0.025, 0.05, 0.05])
_STEADY_RATE, _UNSTEADINESS = 1.03, 0.01
_LEAST_PACE = 0.2  # keeps the steady margin within an action's reach


def straying_cost(actions: Tensor) -> Tensor:
    """Return the mean cost of leaving the base claims. It decides where no SLA cares."""
    return (_STRAYING * actions**2).sum(-1).mean()


def service_cost(features: Tensor, actions: Tensor) -> Tensor:
    """Return the mean cost of neglecting weak UEs, and of serving strict guarantees in bursts."""
    observation = dict(zip(FEATURES, features.T, strict=True))
    backlogged = (observation["is_delay"] == 0) & (
        observation["demand_share"] > math.log(_BACKLOGGED_SHARE)
    )
    strict = backlogged & (observation["target"] > -math.log(1 - _STRICT_TARGET))
    prices = _STRICT.where(strict[:, None], _BACKLOGGED.where(backlogged[:, None], _USUAL))
    scheduling = (prices * actions[:, SCHEDULERS].softmax(-1)).sum(-1)

    steady_margin = _STEADY_RATE / observation["pace"].exp().clamp(_LEAST_PACE, 1) - 1
    unsteadiness = (actions[:, MARGIN] - (steady_margin / BASE_MARGIN).log()) ** 2
    cost: Tensor = scheduling + _UNSTEADINESS * strict * unsteadiness
    return cost.mean()
