"""Rollouts on antithetic pairs of cells.

The cells of a pair have the same traffic and channels (common random numbers), and exploration
noise of opposite sign. Whatever differs between them is therefore due to their actions.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from tandem_ric.core.sla.attainment import log_prior
from tandem_ric.core.sla.windows import MET_COVERAGE
from tandem_ric.core.slicing.model import ACTION_SIZE, Model
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.agents import MultiAgentEnv
from tandem_ric.lab.slicing.scenarios import with_cells
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.scenario.spec import Scenario


class Rollout(NamedTuple):
    """T ticks of N agents. Agents n and n + N/2 are an antithetic pair.

    Attributes:
        features: Shape (T + 1, N, F).
        mean_action, noise: The two parts of each action, shape (T + 1, N, ACTION_SIZE).
        noise_period: The number of the draw of noise that each tick has, shape (T,).
        closed: Whether a tick's action was the last of its window, shape (T, N).
        coverage: That window's Z, from 0 to 2, shape (T, N).
        cell, slice, window, target, weight: Each agent's cell and direction (counting from 0),
            slice, ticks per window, σ and multiplier, shape (N,).
    """

    features: Tensor
    mean_action: Tensor
    noise: Tensor
    noise_period: Tensor
    closed: Tensor
    coverage: Tensor
    cell: Tensor
    slice: Tensor
    window: Tensor
    target: Tensor
    weight: Tensor


def with_antithetic_pairs(scenario: Scenario, pairs: int, rng: np.random.Generator) -> Scenario:
    """Return `pairs` of the scenario's cells, each followed by a copy with the same seed."""
    seeded = [
        cell.model_copy(update={"seed": int(rng.integers(2**31))})
        for cell in with_cells(scenario, pairs).cells
    ]
    cells = [seeded[i // 2].model_copy(update={"cluster": i}) for i in range(2 * pairs)]
    return scenario.model_copy(update={"cells": cells})


def _tensor(values: ArrayLike) -> Tensor:
    tensor = torch.from_numpy(np.asarray(values))
    return tensor.float() if tensor.is_floating_point() else tensor


def collect_rollout(
    experiment: Experiment, model: Model, config: TrainingConfig, rng: np.random.Generator
) -> Rollout:
    """Run antithetic pairs for an episode, or for their longest SLA window if that is longer."""
    env = MultiAgentEnv(experiment)
    attainment, objectives = env.attainment, env.attainment.objectives
    std = config.max_log_multiplier_std * rng.random()
    offset = rng.normal(0, std, objectives.probability[:, :, ::2].shape)
    env.fixed_log_weight = log_prior(objectives.probability) + offset.repeat(2, axis=2)

    order = np.argsort(env.observation.cell % 2, kind="stable")
    ticks = max(config.episode_ticks, int(objectives.window_ticks.max()))
    hold_ticks = config.noise_hold_ticks
    noise_period = (np.arange(ticks + 1) + rng.integers(hold_ticks)) // hold_ticks
    shape = noise_period[-1] + 1, len(order) // 2, ACTION_SIZE
    drawn = rng.normal(0, config.action_noise_std, shape)
    noise = np.concatenate((drawn, -drawn), axis=1)[noise_period]
    features, mean_action, closed, coverage = [], [], [], []
    for tick, tick_noise in enumerate(noise[:, order.argsort()]):
        features.append(env.observation.features)
        mean_action.append(model.act(env.observation.features))
        if tick < ticks:
            env.step(mean_action[-1] + tick_noise)
            closed.append(env.per_agent(attainment.closed))
            coverage.append(env.per_agent(attainment.coverage))

    def by_tick(rows: ArrayLike) -> Tensor:
        return _tensor(np.asarray(rows)[:, order])

    def by_agent(per_sla: np.ndarray) -> Tensor:
        return _tensor(env.per_agent(per_sla)[order])

    z = np.array(coverage)
    return Rollout(
        features=by_tick(features),
        mean_action=by_tick(mean_action),
        noise=_tensor(noise),
        noise_period=_tensor(noise_period[:-1]),
        closed=by_tick(closed),
        coverage=by_tick(np.where(z >= MET_COVERAGE, z.clip(1, 2), z)),
        cell=_tensor(np.append(0, np.diff(env.observation.cell[order]) != 0).cumsum()),
        slice=by_agent(np.indices(objectives.probability.shape)[-1]),
        window=by_agent(objectives.window_ticks),
        target=by_agent(objectives.probability),
        weight=by_agent(attainment.log_weight).exp(),
    )
