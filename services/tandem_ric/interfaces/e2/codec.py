"""Encode and decode E2 messages, whose arrays are packed little-endian int64 or float64 columns.

Decoding checks sizes and ranges, so that kernels, which check no bounds, can use the result.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.capabilities import MeasurementKind
from tandem_ric.core.controls import check_values
from tandem_ric.core.messages import (
    NO_CQI,
    Caps,
    Cause,
    Control,
    ControlOutcome,
    Demand,
    Indication,
    Players,
    RefusalError,
    Scores,
    Signal,
)
from tandem_ric.core.radio.link import MAX_CQI
from tandem_ric.core.topology import MAX_UES, Direction, NodeInfo
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.validation import MAX_SCORE, MAX_VALUE

# Design limit: an indication of `MAX_UES` UEs takes about 20 MB.
MAX_MESSAGE_BYTES = 64 * 2**20
# A double holds every whole number up to this.
MAX_TICK = 2**53
# Design limit on the rounds that one indication may have scores for, which bounds its work.
MAX_SCORE_GROUPS = 64
# How far a served rate may exceed the cell's peak rate. The rate table may be for one layer, where
# NR has up to 8 (TS 38.211, 7.3.1.3), or for one carrier of several.
_MAX_PEAK_RATE_FACTOR = 16

_INT, _FLOAT = np.dtype("<i8"), np.dtype("<f8")
_INT_COLUMNS = ("ue_count", "levels", "cqi", "ue_id")
_FLOAT_COLUMNS = ("used_prbs", "delay_ms", "served_kbps", "buffer_kbit")
_COLUMNS = (*_INT_COLUMNS, *_FLOAT_COLUMNS, "wanted_kbps", "offered_kbps")
_read_columns = attrgetter(*_COLUMNS)
_CONTROL_COLUMNS: dict[str, np.dtype[Any]] = {
    **dict.fromkeys(("quota_prbs", "dedicated_prbs", "max_prbs", "scheduler", "ue_id"), _INT),
    **dict.fromkeys(("max_slice_kbps", "max_ue_kbps", "protected_kbps", "ue_prbs"), _FLOAT),
}
_APPLIED_COLUMNS = (
    *("quota_prbs", "dedicated_prbs", "max_prbs", "scheduler"),
    *("max_slice_kbps", "max_ue_kbps"),
)
# What each of the float columns measures, in their order; None if every node does.
_FLOAT_COLUMN_KINDS = (
    *(MeasurementKind.USED_PRBS, MeasurementKind.DELAY, None, MeasurementKind.BUFFER),
    *(MeasurementKind.DEMAND, MeasurementKind.DEMAND),
)
_CAUSES = {cause.value: cause for cause in Cause}
_BOUNDS_CACHE: WeakKeyDictionary[NodeInfo, tuple[Ints, Floats, Bools]] = WeakKeyDictionary()


def _ints(values: NDArray[Any]) -> bytes:
    return values.astype(_INT, copy=False).tobytes()


def _floats(values: NDArray[Any]) -> bytes:
    return values.astype(_FLOAT, copy=False).tobytes()


def _wrong_size(field: str, found: int, expected: int) -> RefusalError:
    return RefusalError(
        Cause.SEMANTIC_ERROR, f"{field} has {found} bytes, and should have {expected}"
    )


def _column(message: Any, field: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    # A writable copy, since numba would compile every kernel again for read-only arrays.
    data = bytearray(getattr(message, field))
    if len(data) != 8 * math.prod(shape):
        raise _wrong_size(field, len(data), 8 * math.prod(shape))
    return np.ndarray(shape, dtype, data)


@kernel
def _nan_if_out_of_range(values: Floats, maximum: float | Floats) -> int:
    """Set values outside 0 to `maximum` to NaN, and return how many there were."""
    count = 0
    for i in range(len(values)):
        count += (values[i] < 0) | (values[i] > maximum)
    if count:
        values[(values < 0) | (values > maximum)] = np.nan
    return count


@kernel
def _sanitise(
    counts: tuple[Ints, Ints, Ints],
    floats: tuple[Floats, Floats],
    bounds: tuple[Ints, Floats, Bools],
) -> tuple[int, int, int]:
    """Mark out-of-range values as unknown, in place.

    Args:
        counts: The UE counts, levels and CQIs, shapes (C, S), (C, 2) and (U,).
        floats: The used PRBs, shape (2, C, S), and the N float columns per UE, shape (N, 2, U).
        bounds: What `_bounds` returns.

    Returns:
        The sum of the UE counts (−1 if one is out of range), the highest level (`MAX_TICK` if one
        is negative), and how many values of declared measurements were out of range.
    """
    (ue_count, levels, cqi), (used_prbs, per_ue) = counts, floats
    capacity, maximum, is_declared = bounds
    is_bad_count = ue_count.min() < 0 or ue_count.max() > MAX_UES
    highest_level = MAX_TICK if levels.min() < 0 else int(levels.max())
    invalid = 0
    for ue, value in enumerate(cqi):
        if not NO_CQI <= value <= MAX_CQI:
            cqi[ue] = NO_CQI
            invalid += is_declared[-1]
    for d, c, s in np.ndindex(used_prbs.shape):
        # Sums of shares may be a rounding error above the capacity.
        if used_prbs[d, c, s] < 0 or used_prbs[d, c, s] > capacity[d, c] + 1:
            used_prbs[d, c, s] = np.nan
            invalid += is_declared[0]
    for column, d in np.ndindex(per_ue.shape[:2]):
        count = _nan_if_out_of_range(per_ue[column, d], maximum[column, d])
        invalid += is_declared[1 + column] * count
    return -1 if is_bad_count else int(ue_count.sum()), highest_level, invalid


def _bounds(node: NodeInfo) -> tuple[Ints, Floats, Bools]:
    """Return the limits on a node's measurements.

    Returns:
        The cells' PRBs, shape (2, C); the maximum of each float column per UE, shape (5, 2); and
        whether the node declares each float column and, last, the CQI, shape (7,).
    """
    if (bounds := _BOUNDS_CACHE.get(node)) is None:
        maximum = np.full((len(_FLOAT_COLUMN_KINDS) - 1, 2), MAX_VALUE)
        maximum[1] = [_MAX_PEAK_RATE_FACTOR * node.peak_kbps(d).max() for d in Direction]
        declared = {None, *node.capabilities.measures}
        is_declared = np.array([k in declared for k in (*_FLOAT_COLUMN_KINDS, MeasurementKind.CQI)])
        bounds = _BOUNDS_CACHE[node] = node.prbs, maximum, is_declared
    return bounds


def parse_node_message(data: bytes) -> pb.NodeMessage:
    try:
        return pb.NodeMessage.FromString(data)
    except DecodeError:
        raise RefusalError(Cause.TRANSFER_SYNTAX_ERROR, "this is not a NodeMessage") from None


def encode_indication(indication: Indication) -> pb.Indication:
    demand = indication.demand
    return pb.Indication(
        tick=indication.tick,
        ue_count=_ints(indication.ue_count),
        ue_id=_ints(indication.ue_id),
        cqi=_ints(indication.cqi),
        served_kbps=_floats(indication.served_kbps),
        buffer_kbit=_floats(indication.buffer_kbit),
        delay_ms=_floats(indication.delay_ms),
        used_prbs=_floats(indication.used_prbs),
        levels=_ints(indication.levels),
        wanted_kbps=_floats(demand.wanted_kbps) if demand else None,
        offered_kbps=_floats(demand.offered_kbps) if demand else None,
        scores=[
            pb.Scores(round=s.round, cell=_ints(s.cell), value=_floats(s.value))
            for s in indication.scores
        ],
        players=_encode_players(indication.players) if indication.players else None,
    )


def _encode_players(players: Players) -> pb.Players:
    return pb.Players(
        ue_id=_ints(players.ue_id),
        wanted_kbps=_floats(players.wanted_kbps),
        offered_kbps=_floats(players.offered_kbps),
        score=_floats(players.score),
    )


def _decode_players(message: pb.Players) -> tuple[Players, int]:
    """Return the players whose values are in range, and how many others there were."""
    shape = (len(message.ue_id) // 8,)
    names = "wanted_kbps", "offered_kbps", "score"
    values = np.array([_column(message, name, _FLOAT, shape) for name in names])
    rates, score = values[:2], values[2]
    valid = ((rates >= 0) & (rates <= MAX_VALUE)).all(axis=0) & ~(np.abs(score) > MAX_SCORE)
    ue_id = _column(message, "ue_id", _INT, shape)
    return Players(ue_id[valid], *values[:, valid]), int(np.count_nonzero(~valid))


def decode_scores(message: pb.Scores, node: NodeInfo) -> tuple[Scores, int]:
    """Return the valid scores, and how many were dropped as invalid."""
    shape = (len(message.cell) // 8,)
    cell, value = _column(message, "cell", _INT, shape), _column(message, "value", _FLOAT, shape)
    valid = (cell >= 0) & (cell < node.shape[1]) & (np.abs(value) <= MAX_SCORE)
    return Scores(message.round, cell[valid], value[valid]), int(np.count_nonzero(~valid))


@lru_cache(maxsize=1024)
def _column_offsets(
    cells: int, slices: int, ues: int, has_demand: bool, lengths: tuple[int, ...]
) -> dict[str, int]:
    """Check the columns' lengths in bytes, and return where each starts once they are joined."""
    expected = {"ue_count": cells * slices, "levels": 2 * cells, "used_prbs": 2 * cells * slices}
    expected |= dict.fromkeys(("cqi", "ue_id"), ues)
    expected |= dict.fromkeys(("delay_ms", "served_kbps", "buffer_kbit"), 2 * ues)
    expected |= dict.fromkeys(("wanted_kbps", "offered_kbps"), 2 * ues * has_demand)
    for field, length in zip(_COLUMNS, lengths, strict=True):
        if length != 8 * expected[field]:
            raise _wrong_size(field, length, 8 * expected[field])
    return dict(zip(_COLUMNS, accumulate(lengths, initial=0), strict=False))


def decode_indication(message: pb.Indication, node: NodeInfo) -> tuple[Indication, int]:
    """Return an indication, and how many of its values were out of range and are now unknown.

    One UE's bad value must not cost the others their control, so only a wrong size, count or level
    raises `RefusalError`.
    """
    parts, (_, cells, slices) = _read_columns(message), node.shape
    ues = len(message.ue_id) // 8
    has_demand = message.HasField("wanted_kbps") or message.HasField("offered_kbps")
    offsets = _column_offsets(cells, slices, ues, has_demand, tuple(map(len, parts)))
    if ues > MAX_UES or len(message.scores) > MAX_SCORE_GROUPS or message.tick > MAX_TICK:
        limits = f"{MAX_UES} UEs, {MAX_SCORE_GROUPS} groups of scores and tick {MAX_TICK}"
        raise RefusalError(Cause.RESOURCE_LIMIT, f"an indication is limited to {limits}")

    # Columns are views of one buffer. The levels outlive the tick, so they get their own copy.
    data = bytearray().join(parts)
    ue_count = np.ndarray((cells, slices), _INT, data, offsets["ue_count"])
    levels = np.ndarray((cells, 2), _INT, data, offsets["levels"]).copy()
    cqi = np.ndarray(ues, _INT, data, offsets["cqi"])
    ue_id = np.ndarray(ues, _INT, data, offsets["ue_id"])
    used_prbs = np.ndarray(node.shape, _FLOAT, data, offsets["used_prbs"])
    per_ue = np.ndarray((3 + 2 * has_demand, 2, ues), _FLOAT, data, offsets["delay_ms"])
    counted, highest_level, invalid = _sanitise(
        (ue_count, levels, cqi), (used_prbs, per_ue), _bounds(node)
    )
    if counted != ues:
        raise RefusalError(Cause.SEMANTIC_ERROR, f"ue_count must add up to the {ues} in ue_id")
    _check_level(highest_level, node)
    delay_ms, served_kbps, buffer_kbit, *demands = per_ue
    demand = Demand(*demands) if demands else None
    scores = []
    for group in message.scores:
        valid, num_invalid = decode_scores(group, node)
        scores.append(valid)
        invalid += num_invalid
    players = None
    if message.HasField("players"):
        players, num_invalid = _decode_players(message.players)
        invalid += num_invalid
    radio = ue_count, ue_id, cqi, served_kbps, buffer_kbit, delay_ms, used_prbs
    return Indication(message.tick, *radio, levels, demand, tuple(scores), None, players), invalid


def _check_level(level: int, node: NodeInfo) -> None:
    if not 0 <= level < node.num_levels:
        detail = f"levels must lie between 0 and {node.num_levels - 1}"
        raise RefusalError(Cause.SEMANTIC_ERROR, detail)


def encode_control(control: Control) -> pb.RicMessage:
    """Return a whole `RicMessage`, to avoid copying the columns. The caller sets its request id."""
    message = pb.RicMessage()
    wire = message.control
    wire.tick = control.tick
    for field, dtype in _CONTROL_COLUMNS.items():
        setattr(wire, field, np.asarray(getattr(control, field), dtype).tobytes())
    if control.shared_prbs is not None:
        wire.shared_prbs = _ints(control.shared_prbs)
    return message


def decode_control(message: pb.Control, node: NodeInfo) -> Control:
    ues = len(message.ue_id) // 8
    shapes = {"ue_id": (ues,), "ue_prbs": (2, ues)}
    columns = {
        field: _column(message, field, dtype, shapes.get(field, node.shape))
        for field, dtype in _CONTROL_COLUMNS.items()
    }
    if message.shared_prbs:
        columns["shared_prbs"] = _column(message, "shared_prbs", _INT, node.shape)
    control = Control(message.tick, ratios=None, **columns)
    check_values(control)
    return control


def encode_signal(signal: Signal) -> pb.Signal:
    levels, caps = _ints(signal.levels), signal.caps
    listed = pb.Caps(ue_id=_ints(caps.ue_id), max_kbps=_floats(caps.max_kbps)) if caps else None
    return pb.Signal(
        round=signal.round, levels=levels, valid_rounds=signal.valid_rounds, caps=listed
    )


def decode_signal(message: pb.Signal, node: NodeInfo) -> Signal:
    levels = _column(message, "levels", _INT, (node.shape[1], 2))
    for level in (levels.min(), levels.max()):
        _check_level(int(level), node)
    caps = _decode_caps(message.caps) if message.HasField("caps") else None
    return Signal(message.round, levels, message.valid_rounds, caps)


def _decode_caps(message: pb.Caps) -> Caps:
    shape = (len(message.ue_id) // 8,)
    max_kbps = _column(message, "max_kbps", _FLOAT, shape)
    if not (max_kbps >= 0).all():
        raise RefusalError(Cause.SEMANTIC_ERROR, "max_kbps must not be negative or NaN")
    return Caps(_column(message, "ue_id", _INT, shape), max_kbps)


def encode_outcome(request_id: int, applied: Control | Signal | None) -> pb.Outcome:
    """Return the outcome of a request that was applied: exactly as asked, if `applied` is None."""
    outcome = pb.Outcome(request_id=request_id)
    if isinstance(applied, Signal):
        outcome.levels = _ints(applied.levels)
    elif isinstance(applied, Control):
        for field in _APPLIED_COLUMNS:
            values = np.asarray(getattr(applied, field), _CONTROL_COLUMNS[field])
            setattr(outcome, field, values.tobytes())
    return outcome


def decode_outcome(message: pb.Outcome, request: Control | Signal) -> ControlOutcome:
    """Return a node's outcome for `request`. A malformed one counts as a failure."""
    if message.HasField("failure"):
        cause = _CAUSES.get(message.failure.cause, Cause.UNSPECIFIED)
        return ControlOutcome(request, cause=cause, detail=message.failure.detail[:200])
    columns = {}
    try:
        for descriptor, _ in message.ListFields():
            if isinstance(asked := getattr(request, descriptor.name, None), np.ndarray):
                dtype = _CONTROL_COLUMNS.get(descriptor.name, _INT)
                applied = _column(message, descriptor.name, dtype, asked.shape)
                if not np.array_equal(applied, asked):
                    columns[descriptor.name] = applied
    except RefusalError as refusal:
        return ControlOutcome(request, cause=refusal.cause, detail=f"its answer's {refusal.detail}")
    return ControlOutcome(request, replace(request, **columns) if columns else None)  # type: ignore[arg-type]


def encode_failure(refusal: RefusalError) -> pb.Failure:
    return pb.Failure(cause=refusal.cause.value, detail=refusal.detail)
