"""Prioritised experience replay (Schaul et al., 2015) of n-step transitions."""

from typing import NamedTuple

import torch
from torch import Tensor

from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.rollout import Rollout


class Transitions(NamedTuple):
    """A batch of n-step transitions, with one row for each agent and tick."""

    features: Tensor
    mean_action: Tensor
    action: Tensor
    gradient: Tensor  # by the action; see `policy_gradient`
    ended: Tensor  # whether the window ended within n steps
    coverage: Tensor  # its Z, if so
    next_features: Tensor  # n steps on, if not
    target: Tensor  # σ
    cell_size: Tensor  # on the row of a cell's first agent, the number of its agents; else 0


def n_step_transitions(rollout: Rollout, gradient: Tensor, n_steps: int) -> Transitions:
    """Cut a rollout into transitions, for each tick that has `n_steps` more after it."""
    closed, coverage = (x.unfold(0, n_steps, 1) for x in (rollout.closed, rollout.coverage))
    ticks = len(closed)
    sizes = rollout.cell.bincount()
    cell_size = torch.zeros_like(rollout.cell).scatter(0, sizes.cumsum(0) - sizes, sizes)
    by_tick = Transitions(
        features=rollout.features[:ticks],
        mean_action=rollout.mean_action[:ticks],
        action=(rollout.mean_action + rollout.noise)[:ticks],
        gradient=gradient[:ticks],
        ended=closed.any(-1),
        coverage=coverage.gather(-1, closed.byte().argmax(-1, keepdim=True))[..., 0],
        next_features=rollout.features[n_steps:],
        target=rollout.target.expand(ticks, -1),
        cell_size=cell_size.expand(ticks, -1),
    )
    return Transitions(*(part.flatten(0, 1) for part in by_tick))


class ReplayBuffer:
    """A ring buffer of the newest transitions, each with a priority."""

    def __init__(self, config: TrainingConfig) -> None:
        self._config = config
        self._rings: list[Tensor] = []
        self._priority = torch.zeros(config.buffer_size)
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self._priority))

    def __getitem__(self, rows: Tensor) -> Transitions:
        rows = rows % len(self._priority)
        return Transitions(*(ring.index_select(0, rows) for ring in self._rings))

    def add(self, batch: Transitions) -> None:
        capacity = len(self._priority)
        self._rings = self._rings or [part.new_empty(capacity, *part.shape[1:]) for part in batch]
        count = min(len(batch.target), capacity)
        rows = (self._added + torch.arange(count)) % capacity
        for ring, part in zip(self._rings, batch, strict=True):
            ring[rows] = part[-count:]
        self._priority[rows] = 1.0
        self._added += count

    def sample_prioritised(self, batches: int, size: int) -> tuple[Tensor, Tensor]:
        """Return rows, and their importance-sampling weights, shape (batches, size) each."""
        cumulative = self._priority[: len(self)].double().cumsum(0)
        rows = torch.searchsorted(cumulative, cumulative[-1] * torch.rand(batches, size))
        weights = 1 / self._priority[rows]
        return rows, weights / weights.mean()

    def update_priorities(self, rows: Tensor, errors: Tensor) -> None:
        config = self._config
        self._priority[rows] = (errors + config.priority_epsilon) ** config.priority_exponent

    def sample_uniform(self, size: int, newest: int | None = None) -> Transitions:
        """Draw from all rows, or from that many of the newest."""
        among = min(newest or len(self), len(self))
        return self[self._added - 1 - torch.randint(among, (size,))]

    def sample_cells(self, count: int) -> tuple[Transitions, Tensor]:
        """Draw whole cells uniformly. Return their agents' rows, and which draw each is from."""
        cell_size = self._rings[Transitions._fields.index("cell_size")]
        firsts = cell_size[: len(self)].nonzero()[:, 0]
        first = firsts[torch.randint(len(firsts), (count,))]
        sizes = cell_size[first]
        cell = torch.repeat_interleave(sizes)
        # The rows after a first one are newer, so the ring cannot have overwritten them.
        return self[torch.arange(len(cell)) + (first - sizes.cumsum(0) + sizes)[cell]], cell
