"""Playing an episode on twin cells.

Twins meet the same traffic and channels, and explore in opposite directions. Whatever differs
between them is therefore the doing of their actions, and not of luck.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from tandem_ric.core.sla.attainment import log_prior
from tandem_ric.core.sla.windows import MET_COVERAGE
from tandem_ric.core.slicing.model import ACTION_SIZE, Model
from tandem_ric.lab.slicing.arena import Arena
from tandem_ric.lab.slicing.scenarios import with_cells
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World

# One tick's noise would be made up for in the next, and leave next to no trace in a window.
HOLD_TICKS = 5
NOISE = 0.8
# Episodes are too short for multipliers to drift, so they are drawn, and held.
_MULTIPLIER_SPREAD = 2.0


class Episode(NamedTuple):
    """T ticks of N agents. The second half of the agents are the twins of the first, in order.

    Attributes:
        features: Shape (T + 1, N, F).
        intended, noise: The two parts of each action, shape (T + 1, N, ACTION_SIZE).
        stretch: Which stretch of held noise each tick is in, shape (T,).
        closed: Whether a tick's action was the last of its window, shape (T, N).
        coverage: That window's Z, from 0 to 2, shape (T, N).
        cell, slice, window, target, weight: Each agent's cell and direction (counting from 0),
            slice, ticks per window, σ and multiplier, shape (N,).
    """

    features: Tensor
    intended: Tensor
    noise: Tensor
    stretch: Tensor
    closed: Tensor
    coverage: Tensor
    cell: Tensor
    slice: Tensor
    window: Tensor
    target: Tensor
    weight: Tensor


def with_twins(scenario: Scenario, pairs: int, rng: np.random.Generator) -> Scenario:
    """Return `pairs` of the scenario's cells, each followed by its twin."""
    cells = [
        cell.model_copy(update={"count": 2, "seed": int(rng.integers(2**31))})
        for cell in with_cells(scenario, pairs).cells
    ]
    return scenario.model_copy(update={"cells": cells})


def _tensor(values: ArrayLike) -> Tensor:
    tensor = torch.from_numpy(np.asarray(values))
    return tensor.float() if tensor.is_floating_point() else tensor


def play(world: World, model: Model, ticks: int, rng: np.random.Generator) -> Episode:
    """Run a world of twins for `ticks`, or for its longest window if that is longer."""
    arena = Arena(world)
    attainment, objectives = arena.attainment, arena.attainment.objectives
    drift = rng.normal(
        0, _MULTIPLIER_SPREAD * rng.random(), objectives.probability[:, :, ::2].shape
    )
    arena.hold_weights(log_prior(objectives.probability) + drift.repeat(2, axis=2))

    order = np.argsort(arena.observation.cell % 2, kind="stable")
    ticks = max(ticks, int(objectives.window_ticks.max()))
    stretch = (np.arange(ticks + 1) + rng.integers(HOLD_TICKS)) // HOLD_TICKS
    drawn = rng.normal(0, NOISE, (stretch[-1] + 1, len(order) // 2, ACTION_SIZE))
    noise = np.concatenate((drawn, -drawn), axis=1)[stretch]
    features, intended, closed, coverage = [], [], [], []
    for tick, nudge in enumerate(noise[:, order.argsort()]):
        features.append(arena.observation.features)
        intended.append(model.act(arena.observation.features))
        if tick < ticks:
            arena.step(intended[-1] + nudge)
            closed.append(arena.per_agent(attainment.closed))
            coverage.append(arena.per_agent(attainment.coverage))

    def by_tick(rows: ArrayLike) -> Tensor:
        return _tensor(np.asarray(rows)[:, order])

    def by_agent(per_sla: np.ndarray) -> Tensor:
        return _tensor(arena.per_agent(per_sla)[order])

    judged = np.array(coverage)
    return Episode(
        features=by_tick(features),
        intended=by_tick(intended),
        noise=_tensor(noise),
        stretch=_tensor(stretch[:-1]),
        closed=by_tick(closed),
        coverage=by_tick(np.where(judged >= MET_COVERAGE, judged.clip(1, 2), judged)),
        cell=_tensor(np.append(0, np.diff(arena.observation.cell[order]) != 0).cumsum()),
        slice=by_agent(np.indices(objectives.probability.shape)[-1]),
        window=by_agent(objectives.window_ticks),
        target=by_agent(objectives.probability),
        weight=by_agent(attainment.log_weight).exp(),
    )
