"""Convert the values of command-line flags into objects, or raise `InputError`."""

import math
from collections.abc import Callable
from pathlib import Path

from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.signals.registry import LEARNERS, MakeLearner
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.errors import InputError
from tandem_ric.models import shipped_model
from tandem_ric.plugins import resolve


def learner_named(name: str) -> MakeLearner:
    return resolve("--signals", name, LEARNERS)


def slicer_named(name: str) -> Callable[[Model | None], Slicer]:
    return resolve("--slicer", name, SLICERS)


def oracle_named(name: str) -> Oracle:
    return resolve("--oracle", name, {"built-in": allocate})


def load_model(path: Path | None) -> Model:
    """Load the slice model at `path`, or the shipped one if that is None."""
    try:
        return Model.from_bytes(path.read_bytes() if path else shipped_model())
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def parse_speed(text: str) -> float:
    """Parse `--speed` as a multiple of real time; "max" is infinite."""
    try:
        speed = math.inf if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not speed >= 0.001:  # design limit: a default tick then takes 100 s
        raise InputError(f"--speed must be a number from 0.001 up, or 'max', not {text!r}")
    return speed


def check_duration(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--duration must be a positive number of seconds, not {seconds:g}")
    return seconds
