"""The paper's simulator (section 5.3): an LSTM that predicts a UE's next downlink rate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, MultiDiscrete
from numpy.typing import NDArray
from torch import Tensor, nn

from tandem_ric.core.arrays import Floats
from tandem_ric.errors import InputError
from tandem_ric.lab.slicing.environment import check_render_mode
from tandem_ric.lab.slicing.networks import gradient_step
from tandem_ric.lab.slicing.scope_logs import ACTION, COLUMNS, RATE

HISTORY_ROWS = 8  # chosen: 2 s of a SCOPE log, which has a row every 250 ms
_HIDDEN, _BATCH, _TRAINING_PART = 50, 72, 0.7  # the DUAC paper, section 5.3


class Errors(NamedTuple):
    """Mean absolute errors in Mbit/s: after each epoch, and of "next = last" on the test rows."""

    training: list[float]
    test: list[float]
    persistence: float


def split_by_time(series: Sequence[Floats]) -> tuple[list[Floats], list[Floats]]:
    """Cut each UE's rows into its first 70% and the rest, dropping UEs with too few for both."""
    cut = [np.split(rows, [int(_TRAINING_PART * len(rows))]) for rows in series]
    usable = [pair for pair in cut if len(pair[1]) > HISTORY_ROWS]
    if not usable:
        raise InputError("--scope-logs: no UE has enough rows to train on and to test on")
    return [early for early, _ in usable], [late for _, late in usable]


def _windows(series: Sequence[Floats]) -> Tensor:
    """Return every run of HISTORY_ROWS + 1 rows, shape (runs, rows, columns)."""
    runs = [torch.tensor(rows).float().unfold(0, HISTORY_ROWS + 1, 1) for rows in series]
    return torch.cat(runs).transpose(1, 2)


class Forecaster(nn.Module):
    """An LSTM with one linear output. Inputs are min-max scaled by the training rows.

    Attributes:
        actions: The pairs of PRBs and scheduler that those rows have.
    """

    def __init__(self, series: Sequence[Floats]) -> None:
        super().__init__()
        rows = torch.tensor(np.concatenate(series)).float()
        self._low, high = rows.aminmax(dim=0)
        self._span = torch.where(high > self._low, high - self._low, 1.0)
        self.actions = {
            (int(prbs), int(policy)) for prbs, policy in np.unique(rows[:, ACTION], axis=0)
        }
        self.lstm, self.head = (
            nn.LSTM(len(COLUMNS), _HIDDEN, batch_first=True),
            nn.Linear(_HIDDEN, 1),
        )

    def forward(self, windows: Tensor) -> Tensor:
        """Predict the rate in the last row of each window, from the others and the actions."""
        scaled = (windows - self._low) / self._span
        history = scaled[:, :-1].clone()
        history[..., ACTION] = scaled[:, 1:, ACTION]  # each row beside the action that follows it
        rate: Tensor = self.head(self.lstm(history)[0][:, -1])[:, 0]
        return rate * self._span[RATE] + self._low[RATE]

    def error(self, windows: Tensor) -> Tensor:
        predicted: Tensor = self(windows)
        return (predicted - windows[:, -1, RATE]).abs().mean()


def fit(series: Sequence[Floats], epochs: int, seed: int) -> tuple[Forecaster, Errors]:
    """Train as the paper does: Adam on the mean absolute error, in batches of 72."""
    torch.manual_seed(seed)
    early, late = split_by_time(series)
    forecaster, training, test = Forecaster(early), _windows(early), _windows(late)
    optimiser = torch.optim.Adam(forecaster.parameters(), fused=True)
    errors = Errors([], [], (test[:, -1, RATE] - test[:, -2, RATE]).abs().mean().item())
    for _ in range(epochs):
        for batch in torch.split(torch.randperm(len(training)), _BATCH):
            gradient_step(optimiser, forecaster.error(training[batch]))
        with torch.no_grad():
            errors.training.append(forecaster.error(training).item())
            errors.test.append(forecaster.error(test).item())
    return forecaster, errors


class ForecastEnv(gymnasium.Env[NDArray[np.float32], NDArray[np.int64]]):
    """Replays one UE's logged conditions, and rewards an action with the predicted Mbit/s.

    An action is the slice's PRBs and SCOPE's scheduler number. One that the training rows lack is
    refused: the forecaster can know nothing of its effect.
    """

    def __init__(
        self, forecaster: Forecaster, series: Sequence[Floats], render_mode: str | None = None
    ) -> None:
        check_render_mode(render_mode)
        self._forecaster = forecaster
        self._series = [rows for rows in series if len(rows) > HISTORY_ROWS]
        self.observation_space = Box(-np.inf, np.inf, (len(COLUMNS),))
        self.action_space = MultiDiscrete(np.max(list(forecaster.actions), axis=0) + 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self._rows = self._series[self.np_random.integers(len(self._series))].astype(np.float32)
        self._now = HISTORY_ROWS - 1
        return self._rows[self._now].copy(), {}

    def step(
        self, action: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if (pair := tuple(np.asarray(action).tolist())) not in self._forecaster.actions:
            known = ", ".join(map(str, sorted(self._forecaster.actions)))
            raise InputError(f"the logs have no (PRBs, scheduler) of {pair}; they have {known}")
        self._now += 1
        window = self._rows[self._now - HISTORY_ROWS : self._now + 1]
        window[-1, ACTION] = action
        with torch.no_grad():
            window[-1, RATE] = rate = max(self._forecaster(torch.tensor(window)[None]).item(), 0.0)
        return window[-1].copy(), rate, False, self._now == len(self._rows) - 1, {}
