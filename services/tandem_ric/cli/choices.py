"""Convert the values of command-line flags into objects, or raise `InputError`."""

import math
from collections.abc import Callable
from pathlib import Path

from tandem_ric.cli.options import learner_name
from tandem_ric.core.capabilities import ControlKind
from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.radio.traffic.sessions import Source
from tandem_ric.core.signals.registry import LEARNERS, MakeLearner
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.errors import InputError
from tandem_ric.models import shipped_model
from tandem_ric.plugins import resolve
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import describe_node

_NO_SIGNAL, _BUILT_IN_ORACLE = "off", "built-in"


def learner_named(name: str) -> MakeLearner:
    return resolve("--signals", name, LEARNERS)


def slicer_named(name: str) -> Callable[[Model | None], Slicer]:
    return resolve("--slicer", name, SLICERS)


def oracle_named(name: str) -> Oracle:
    return resolve("--oracle", name, {_BUILT_IN_ORACLE: allocate})


def takes(scenario: Scenario, kind: ControlKind) -> bool:
    """Return whether the scenario's node has a control."""
    return kind in describe_node(scenario).capabilities.controls


def hears_signals(scenario: Scenario) -> bool:
    """Return whether its node carries a signal, or it has players for a gateway to reach."""
    has_players = any(kind.source is Source.PLAYER for kind in scenario.applications())
    return has_players or takes(scenario, ControlKind.SIGNAL)


def signals_for(scenario: Scenario, slicer: str, given: str | None) -> str:
    """Return the signal learner's name, which must be "off" if no signal would be heard."""
    if hears_signals(scenario):
        return learner_name(slicer, given)
    if given not in (None, _NO_SIGNAL):
        why = "carries no signal to applications, and has no players for a gateway to reach"
        raise _no_effect(f"--signals {given}", scenario, why)
    return _NO_SIGNAL


def check_oracle(scenario: Scenario, name: str) -> None:
    """Raise `InputError` for an oracle whose shares the scenario's node would ignore."""
    if name != _BUILT_IN_ORACLE and not takes(scenario, ControlKind.UE_SHARES):
        raise _no_effect(f"--oracle {name}", scenario, "divides a slice among its UEs by itself")


def _no_effect(flag: str, scenario: Scenario, why: str) -> InputError:
    return InputError(
        f"{flag} would have no effect: with --node-profile {scenario.node_profile}, the node "
        f"{why}. Leave out one of the two"
    )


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
