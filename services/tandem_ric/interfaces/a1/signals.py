"""`TANDEM_ControlSignal`: the rApp sends signals as a policy, and gets scores in its status."""

import base64
import binascii
import dataclasses
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy
from pydantic import Field, model_validator
from safetensors import SafetensorError

from tandem_ric.core.arrays import Arrays
from tandem_ric.core.signals.rounds import CapRule, Proposal, Region, RoundReport
from tandem_ric.core.topology import MAX_CELLS, MAX_LEVELS, NODE_ID_PATTERN
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.schema import A1Object
from tandem_ric.interfaces.a1.status import PolicyStatus

# Design limit: far above the factor at which every player of a busy cell has the lowest cap.
_MAX_INTENSITY = 1000

Level = Annotated[int, Field(ge=0, le=MAX_LEVELS - 1)]
LevelPair = Annotated[list[Level], Field(min_length=2, max_length=2)]


class NodeScope(A1Object):
    """One E2 node, by the id in its E2 setup."""

    node_id: str = Field(pattern=NODE_ID_PATTERN)


class PlayerCaps(A1Object):
    """How the xApp is to cap video players. Each list has one entry for each cell."""

    intensity: list[Annotated[float, Field(ge=0, le=_MAX_INTENSITY)]] = Field(max_length=MAX_CELLS)
    """The factor on the price of the cell's PRBs: 0 caps nobody, and 1 is the built-in rule."""
    highest_level: list[Level] = Field(max_length=MAX_CELLS)
    """No cap is lower than that of this downlink level."""

    def to_core(self) -> CapRule:
        return CapRule(np.array(self.intensity, dtype=float), np.array(self.highest_level))


class ControlSignal(A1Object):
    """Congestion signals for the cells of one E2 node."""

    scope: NodeScope
    levels: list[LevelPair] = Field(min_length=1, max_length=MAX_CELLS)
    """[downlink, uplink] for each cell in the node's order, or one pair for all. 0 is no signal."""
    valid_rounds: int | None = Field(None, ge=1, le=100)  # design limit: for longer, pin it
    """How long it lasts unless sent again. Without it the signal is pinned until it is deleted."""
    region: str | None = None
    """The confidence region for GASH to shrink: safetensors in base64."""
    player_caps: PlayerCaps | None = None
    """Caps for each video player, beside the levels. It needs `validRounds`."""

    @model_validator(mode="after")
    def _caps_fit(self) -> Self:
        if caps := self.player_caps:
            if not self.valid_rounds:
                raise ValueError("playerCaps needs validRounds")
            if not len(caps.intensity) == len(caps.highest_level) == len(self.levels):
                raise ValueError("playerCaps needs as many entries as levels has pairs")
        return self


class Round(A1Object):
    """The xApp's report on one round: the signal in force, and the scores that UEs gave it."""

    sequence: int
    """Counts the session's reports from 1. A round is reported again if scores come late."""
    round: int
    levels: list[LevelPair]
    """The signal that was really in force."""
    score: list[float | None]
    """Each cell's mean score, null if no UE gave one."""
    measurements: str
    """Loads and other context for the learner: safetensors in base64."""
    region: str | None = None
    """The region as GASH left it. Only the newest report has one."""


class SignalStatus(PolicyStatus):
    """A signal policy's enforcement status, with the reports on recent rounds."""

    session: str | None = None
    """Names the node's present E2 connection."""
    rounds: list[Round] = []
    """Recent reports, oldest first. A notification has only those not yet notified."""


def _pack(arrays: Arrays) -> str:
    contiguous = {name: np.require(values, requirements="C") for name, values in arrays.items()}
    return base64.b64encode(safetensors.numpy.save(contiguous)).decode()


def _unpack(text: str, what: str) -> Arrays:
    try:
        arrays = safetensors.numpy.load(base64.b64decode(text, validate=True))
    except (binascii.Error, SafetensorError, ValueError, KeyError) as error:
        raise InputError(f"{what} is not safetensors in base64: {error}") from error
    for name, values in arrays.items():
        is_flag = values.dtype == bool and values.ndim == 0
        if values.dtype not in (np.float64, np.int64) and not is_flag:
            raise InputError(f"{what}: {name!r} must be float64 or int64")
    return arrays


def _to_arrays(record: Any, *, exclude: tuple[str, ...] = ()) -> Arrays:
    names = (field.name for field in dataclasses.fields(record) if field.name not in exclude)
    values = {name: getattr(record, name) for name in names}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


def unpack_region(text: str) -> Region:
    """Decode a confidence region from safetensors in base64, or raise `InputError`."""
    arrays = _unpack(text, "region")
    fields: dict[str, Any] = {n: bool(a) if a.dtype == bool else a for n, a in arrays.items()}
    try:
        return Region(**fields)
    except TypeError:
        expected = ", ".join(field.name for field in dataclasses.fields(Region))
        raise InputError(f"region must hold the arrays {expected}") from None


def signal_json(node_id: str, proposal: Proposal, valid_rounds: int) -> dict[str, Any]:
    """Return the `ControlSignal` for a learner's proposal."""
    policy = {
        "scope": {"nodeId": node_id},
        "levels": proposal.levels.tolist(),
        "validRounds": valid_rounds,
    }
    if caps := proposal.caps:
        intensity, highest = caps.intensity.tolist(), caps.highest.tolist()
        policy["playerCaps"] = {"intensity": intensity, "highestLevel": highest}
    return policy | ({"region": _pack(_to_arrays(proposal.region))} if proposal.region else {})


def round_json(sequence: int, report: RoundReport) -> dict[str, Any]:
    """Return the `Round` for a report."""
    entry = {
        "sequence": sequence,
        "round": report.round,
        "levels": report.levels.tolist(),
        "score": [None if score != score else score for score in report.score.tolist()],
        "measurements": _pack(_to_arrays(report, exclude=("round", "levels", "score", "region"))),
    }
    return entry | ({"region": _pack(_to_arrays(report.region))} if report.region else {})


def parse_round(entry: Round) -> RoundReport:
    """Decode a `Round`; the inverse of `round_json`."""
    return RoundReport(
        round=entry.round,
        levels=np.array(entry.levels),
        score=np.array(entry.score, dtype=float),
        region=unpack_region(entry.region) if entry.region else None,
        **_unpack(entry.measurements, "measurements"),
    )
