"""Penalties on actions, for what the SLAs of one episode do not show.

A penalty of 1 equals one missed window of an average SLA. Their sizes were chosen in development,
far below 1, so that an action that wins a window is still taken. Features are (N, F), and actions
(N, ACTION_SIZE).
"""

import math

import torch
from torch import Tensor

from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import BASE_MARGIN, MARGIN, SCHEDULERS

# L2 coefficients. A bid stays near the knapsack's, or it would overrule the multipliers.
# Schedulers' scores stay close, so that noise still tries them all.
_ACTION_L2 = torch.tensor([0.0002, 0.003] + [0.001] * len(Scheduler))

# The penalty of each `Scheduler`. Water-filling takes from weak UEs, so it always costs something.
_DEFAULT_PENALTY = torch.tensor([0.0, 0.01, 0.0, 0.0])
# A guarantee is backlogged if its queues would fill the cell this many times. Proportional fair can
# then serve each UE at its peaks, which pays over more ticks than an advantage covers.
_BACKLOGGED_SHARE = 3.0
_BACKLOGGED_PENALTY = torch.tensor([0.09, 0.115, 0.0, 0.09])

# A window can be met in bursts, but the paper's discounted Z dips below η between them. So with σ
# above this, a backlogged guarantee is drawn to a steady rate, a little over what it promises.
_STRICT_TARGET = 0.98
_STRICT_PENALTY = torch.tensor([0.0, 0.025, 0.05, 0.05])
_STEADY_RATE, _MARGIN_ERROR_COEF = 1.03, 0.01
_MIN_PACE = 0.2  # keeps the steady margin within an action's reach


def action_penalty(actions: Tensor) -> Tensor:
    """Return the mean L2 penalty, which draws actions to the base claims where no SLA binds."""
    return (_ACTION_L2 * actions**2).sum(-1).mean()


def service_penalty(features: Tensor, actions: Tensor) -> Tensor:
    """Return the mean penalty for neglecting weak UEs, or serving strict guarantees in bursts."""
    observation = dict(zip(FEATURES, features.T, strict=True))
    backlogged = (observation["is_delay"] == 0) & (
        observation["demand_share"] > math.log(_BACKLOGGED_SHARE)
    )
    strict = backlogged & (observation["target"] > -math.log(1 - _STRICT_TARGET))
    by_scheduler = _STRICT_PENALTY.where(
        strict[:, None], _BACKLOGGED_PENALTY.where(backlogged[:, None], _DEFAULT_PENALTY)
    )
    scheduling = (by_scheduler * actions[:, SCHEDULERS].softmax(-1)).sum(-1)

    steady_margin = _STEADY_RATE / observation["pace"].exp().clamp(_MIN_PACE, 1) - 1
    margin_error = (actions[:, MARGIN] - (steady_margin / BASE_MARGIN).log()) ** 2
    penalty: Tensor = scheduling + _MARGIN_ERROR_COEF * strict * margin_error
    return penalty.mean()
