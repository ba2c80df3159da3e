"""A trained actor, and its file: safetensors with JSON metadata, and nothing that can run."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tandem_ric.core.arrays import Arrays, Floats, kernel
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.errors import InputError

# Of the model file, as are the constants on actions: a stored model depends on them.
FORMAT_VERSION = 1
# An action scales the margin on the base claim, changes the bid, and scores each scheduler.
MARGIN, BID, SCHEDULERS = 0, 1, slice(2, None)
ACTION_SIZE = 2 + len(Scheduler)
# Actions lie within ± this. Chosen, so that margins span 0.2% to 550%.
ACTION_LIMIT = 4.0
# The margin is this times e to the action, so never negative: an agent yields by bidding low.
# Chosen a little above the priority rule's.
BASE_MARGIN = 0.1

_METADATA_KEY = "tandem"
# From the safetensors format.
_HEADER_LENGTH_BYTES = 8


@dataclass(frozen=True, eq=False)
class Model:
    """The actor that all agents share: a ReLU network from features to an action.

    Attributes:
        layers: Weights (inputs, outputs) and biases (outputs,).
        feature_range: The lowest and highest value of each feature in training, shape (2, F).
        metadata: `format_version` and `features`; from training, `provenance` and `evaluation`.
    """

    layers: tuple[tuple[NDArray[Any], NDArray[Any]], ...]
    feature_range: NDArray[Any]
    metadata: dict[str, Any]

    @classmethod
    def from_arrays(cls, arrays: Arrays, **metadata: Any) -> Self:
        """Check and assemble `weight.N`, `bias.N` and `feature_range`."""
        depth = max(1, sum(name.startswith("weight.") for name in arrays))
        names = {"feature_range"} | {f"{k}.{i}" for i in range(depth) for k in ("weight", "bias")}
        if wrong := sorted(names ^ arrays.keys()):
            raise InputError(f"the model's tensors do not match an actor's: {', '.join(wrong[:5])}")
        for name, array in arrays.items():
            if array.dtype != np.float32:
                raise InputError(f"the model's tensor {name} is {array.dtype}, not float32")
            if not np.isfinite(array).all():
                raise InputError(f"the model's tensor {name} has values that are not finite")

        widths = [len(FEATURES), *(arrays[f"bias.{i}"].size for i in range(depth - 1)), ACTION_SIZE]
        shapes: dict[str, tuple[int, ...]] = {"feature_range": (2, len(FEATURES))}
        for i in range(depth):
            shapes |= {f"weight.{i}": (widths[i], widths[i + 1]), f"bias.{i}": (widths[i + 1],)}
        for name, shape in shapes.items():
            if (found := arrays[name].shape) != shape:
                raise InputError(f"the model's tensor {name} has shape {found}, not {shape}")

        as_f64 = {name: np.array(array, np.float64, order="C") for name, array in arrays.items()}
        layers = tuple((as_f64[f"weight.{i}"], as_f64[f"bias.{i}"]) for i in range(depth))
        header = {"format_version": FORMAT_VERSION, "features": list(FEATURES)}
        return cls(layers, as_f64["feature_range"], header | metadata)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read a model file, or raise `InputError` with the cause."""
        try:
            arrays = safetensors.numpy.load(data)
        # NumPy lacks some of the format's types, which the loader reports as a missing key.
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"the model is not a readable safetensors file: {error}") from None
        metadata = _read_metadata(data)
        version = metadata.get("format_version")
        if version != FORMAT_VERSION:
            raise InputError(
                f"the model has format version {version!r}, and this Tandem reads {FORMAT_VERSION}"
            )
        if metadata.get("features") != list(FEATURES):
            raise InputError("the model was trained on other features than this Tandem measures")
        model = cls.from_arrays(arrays)
        model.metadata.update(metadata)
        return model

    def to_bytes(self) -> bytes:
        arrays = {"feature_range": self.feature_range}
        for i, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight.{i}": weight, f"bias.{i}": bias}
        return safetensors.numpy.save(
            {name: array.astype(np.float32) for name, array in arrays.items()},
            metadata={_METADATA_KEY: json.dumps(self.metadata, allow_nan=False)},
        )

    def act(self, features: Floats) -> Floats:
        """Return actions (N, ACTION_SIZE) for features (N, F)."""
        values = features
        for weight, bias in self.layers[:-1]:
            values = values.dot(weight)
            _add_bias_relu(values, bias)
        weight, bias = self.layers[-1]
        return _add_bias_tanh(values.dot(weight), bias)


@kernel
def _add_bias_relu(values: Floats, bias: Floats) -> None:
    """Add a layer's bias and apply ReLU, in place. A NaN stays, for the guard to find."""
    for row in range(len(values)):
        for unit in range(len(bias)):
            value = values[row, unit] + bias[unit]
            values[row, unit] = 0.0 if value < 0 else value


@kernel
def _add_bias_tanh(values: Floats, bias: Floats) -> Floats:
    """Return the output layer's L·tanh((values + bias) / L), with L = `ACTION_LIMIT`."""
    actions: Floats = ACTION_LIMIT * np.tanh((values + bias) / ACTION_LIMIT)
    return actions


def _read_metadata(data: bytes) -> dict[str, Any]:
    """Return our part of a valid safetensors header, which the library reads only from files."""
    end = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    try:
        text = json.loads(data[_HEADER_LENGTH_BYTES:end])["__metadata__"][_METADATA_KEY]
        metadata = json.loads(text)
        json.dumps(metadata, allow_nan=False)  # Python reads NaN, which no JSON client would
    except KeyError, TypeError, ValueError, RecursionError:
        metadata = None
    if not isinstance(metadata, dict):
        raise InputError("the model has no valid Tandem metadata; make one with `tandem train`")
    return metadata
