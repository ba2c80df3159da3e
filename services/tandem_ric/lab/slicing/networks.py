"""The actor and the critic, each shared by all agents."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import ACTION_LIMIT, ACTION_SIZE, Model
from tandem_ric.lab.slicing.training.distribution import NUM_ATOMS

_WIDTH = 64  # of hidden layers; the DUAC paper, section 5.4


def mlp(*widths: int) -> nn.Sequential:
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def critic(inputs: int) -> nn.Sequential:
    """Return Eq. (11): a network from (N, inputs) to the logits of Z, shape (N, atoms)."""
    return mlp(inputs, _WIDTH, _WIDTH, _WIDTH, NUM_ATOMS)


def polyak_update(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Polyak update, in place: θ_target ← (1 − τ)·θ_target + τ·θ_online."""
    with torch.no_grad():
        for old, new in zip(target.parameters(), online.parameters(), strict=True):
            old.lerp_(new, tau)


def gradient_step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """Take one step on the optimiser's own parameters, leaving others' gradients alone."""
    optimiser.zero_grad()
    torch.autograd.backward(loss, inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


class Actor(nn.Module):
    """`Model` in torch. Without `start`, its first actions are all zero: the base claims."""

    feature_range: Tensor

    def __init__(self, start: Model | None = None) -> None:
        super().__init__()
        hidden = [len(bias) for _, bias in start.layers[:-1]] if start else [_WIDTH, _WIDTH]
        self.network = mlp(len(FEATURES), *hidden, ACTION_SIZE)
        self._layers = [layer for layer in self.network if isinstance(layer, nn.Linear)]
        known = start.feature_range if start else np.zeros((2, len(FEATURES)))
        self.register_buffer("feature_range", torch.tensor(known).float())
        with torch.no_grad():
            self._layers[-1].weight.zero_()
            self._layers[-1].bias.zero_()
            if start:
                for layer, (weight, bias) in zip(self._layers, start.layers, strict=True):
                    layer.weight.copy_(torch.tensor(weight.T))
                    layer.bias.copy_(torch.tensor(bias))

    def forward(self, features: Tensor) -> Tensor:
        return ACTION_LIMIT * torch.tanh(self.network(features) / ACTION_LIMIT)

    def extend_feature_range(self, features: Tensor) -> None:
        """Widen the range of features seen in training, which the guard reads, by these (N, F)."""
        self.feature_range = torch.stack(torch.cat((features, self.feature_range)).aminmax(dim=0))

    def export(self, **metadata: Any) -> Model:
        arrays = {"feature_range": self.feature_range.numpy()}
        for i, layer in enumerate(self._layers):
            arrays[f"weight.{i}"] = layer.weight.detach().numpy().T
            arrays[f"bias.{i}"] = layer.bias.detach().numpy()
        return Model.from_arrays(arrays, **metadata)
