"""Indications and controls to and from packed columns. What is decoded is safe to compute on."""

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
    Cause,
    Control,
    ControlOutcome,
    Demand,
    Indication,
    RefusalError,
    Scores,
    Signal,
)
from tandem_ric.core.radio.link import MAX_CQI
from tandem_ric.core.topology import MAX_UES, Direction, NodeInfo
from tandem_ric.interfaces.e2 import e2_pb2 as pb

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_TICK = 2**53
MAX_SCORE_GROUPS = 64
# Far beyond any radio, yet small enough that sums and powers of it stay finite.
MAX_VALUE = 1e12
MAX_SCORE = 1e15
# The rate table may be for one layer, and NR has up to 8 (TS 38.211, 7.3.1.3), or for one carrier.
_MOST_OVER_PEAK = 16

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
_MEASURED = (
    *(MeasurementKind.USED_PRBS, MeasurementKind.DELAY, None, MeasurementKind.BUFFER),
    *(MeasurementKind.DEMAND, MeasurementKind.DEMAND),
)
_CAUSES = {cause.value: cause for cause in Cause}
_BOUNDS: WeakKeyDictionary[NodeInfo, tuple[Ints, Floats, Bools]] = WeakKeyDictionary()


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
def _blank_outside(values: Floats, most: float | Floats) -> int:
    """Replace by NaN the values that are not from 0 to `most`, and return how many there were."""
    count = 0
    for i in range(len(values)):
        count += (values[i] < 0) | (values[i] > most)
    if count:
        values[(values < 0) | (values > most)] = np.nan
    return count


@kernel
def _inspect(
    counts: tuple[Ints, Ints, Ints],
    reals: tuple[Floats, Floats],
    bounds: tuple[Ints, Floats, Bools],
) -> tuple[int, int, int]:
    """Make impossible values unknown, in place.

    Args:
        counts: The UE counts, levels and CQIs.
        reals: The used PRBs, and the float columns per UE, shape (N, 2, U).
        bounds: What `_bounds` returns.

    Returns:
        The UEs that the counts add up to (−1 if one is absurd), the highest level (as large as can
        be if one is negative), and how many values of declared measurements were impossible.
    """
    (ue_count, levels, cqi), (used_prbs, per_ue), (capacity, most, is_declared) = (
        counts,
        reals,
        bounds,
    )
    absurd = ue_count.min() < 0 or ue_count.max() > MAX_UES
    highest_level = MAX_TICK if levels.min() < 0 else int(levels.max())
    impossible = 0
    for ue, value in enumerate(cqi):
        if not NO_CQI <= value <= MAX_CQI:
            cqi[ue] = NO_CQI
            impossible += is_declared[-1]
    for d, c, s in np.ndindex(used_prbs.shape):
        # Sums of shares may be a rounding error above the capacity.
        if used_prbs[d, c, s] < 0 or used_prbs[d, c, s] > capacity[d, c] + 1:
            used_prbs[d, c, s] = np.nan
            impossible += is_declared[0]
    for column, d in np.ndindex(per_ue.shape[:2]):
        impossible += is_declared[1 + column] * _blank_outside(per_ue[column, d], most[column, d])
    return -1 if absurd else int(ue_count.sum()), highest_level, impossible


def _bounds(node: NodeInfo) -> tuple[Ints, Floats, Bools]:
    """Return the cells' PRBs, the most that each float column per UE can be, shape (5, 2), and
    whether each float column and then the CQI is declared.
    """
    if (bounds := _BOUNDS.get(node)) is None:
        most = np.full((len(_MEASURED) - 1, 2), MAX_VALUE)
        most[1] = [_MOST_OVER_PEAK * node.peak_kbps(direction).max() for direction in Direction]
        declared = {None, *node.capabilities.measures}
        is_declared = np.array([kind in declared for kind in (*_MEASURED, MeasurementKind.CQI)])
        bounds = _BOUNDS[node] = node.prbs, most, is_declared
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
    )


def decode_scores(message: pb.Scores, node: NodeInfo) -> tuple[Scores, int]:
    """Return the sound scores, and how many were not."""
    shape = (len(message.cell) // 8,)
    cell, value = _column(message, "cell", _INT, shape), _column(message, "value", _FLOAT, shape)
    sound = (cell >= 0) & (cell < node.shape[1]) & (np.abs(value) <= MAX_SCORE)
    return Scores(message.round, cell[sound], value[sound]), int(np.count_nonzero(~sound))


@lru_cache(maxsize=1024)
def _starts(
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
    """Return an indication, and how many of its values were impossible and are now unknown.

    One UE's nonsense must not cost the others their control, so only faults in the layout raise
    `RefusalError`.
    """
    parts, (_, cells, slices) = _read_columns(message), node.shape
    ues = len(message.ue_id) // 8
    has_demand = message.HasField("wanted_kbps") or message.HasField("offered_kbps")
    starts = _starts(cells, slices, ues, has_demand, tuple(map(len, parts)))
    if ues > MAX_UES or len(message.scores) > MAX_SCORE_GROUPS or message.tick > MAX_TICK:
        limits = f"{MAX_UES} UEs, {MAX_SCORE_GROUPS} groups of scores and tick {MAX_TICK}"
        raise RefusalError(Cause.RESOURCE_LIMIT, f"an indication is limited to {limits}")

    # Columns are views of one copy, but for the levels: they are kept, and would keep all of it.
    data = bytearray().join(parts)
    ue_count = np.ndarray((cells, slices), _INT, data, starts["ue_count"])
    levels = np.ndarray((cells, 2), _INT, data, starts["levels"]).copy()
    cqi = np.ndarray(ues, _INT, data, starts["cqi"])
    ue_id = np.ndarray(ues, _INT, data, starts["ue_id"])
    used_prbs = np.ndarray(node.shape, _FLOAT, data, starts["used_prbs"])
    per_ue = np.ndarray((3 + 2 * has_demand, 2, ues), _FLOAT, data, starts["delay_ms"])
    counted, highest_level, impossible = _inspect(
        (ue_count, levels, cqi), (used_prbs, per_ue), _bounds(node)
    )
    if counted != ues:
        raise RefusalError(Cause.SEMANTIC_ERROR, f"ue_count must add up to the {ues} in ue_id")
    _check_level(highest_level, node)
    delay_ms, served_kbps, buffer_kbit, *demands = per_ue
    demand = Demand(*demands) if demands else None
    scores = []
    for group in message.scores:
        sound, num_unsound = decode_scores(group, node)
        scores.append(sound)
        impossible += num_unsound
    radio = ue_count, ue_id, cqi, served_kbps, buffer_kbit, delay_ms, used_prbs
    return Indication(message.tick, *radio, levels, demand, tuple(scores)), impossible


def _check_level(level: int, node: NodeInfo) -> None:
    if not 0 <= level < node.num_levels:
        detail = f"levels must lie between 0 and {node.num_levels - 1}"
        raise RefusalError(Cause.SEMANTIC_ERROR, detail)


def encode_control(control: Control) -> pb.RicMessage:
    """Return the whole message but for its request id, which spares copying the columns."""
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
    control = Control(message.tick, **columns)
    check_values(control)
    return control


def encode_signal(signal: Signal) -> pb.Signal:
    levels = _ints(signal.levels)
    return pb.Signal(round=signal.round, levels=levels, valid_rounds=signal.valid_rounds)


def decode_signal(message: pb.Signal, node: NodeInfo) -> Signal:
    levels = _column(message, "levels", _INT, (node.shape[1], 2))
    for level in (levels.min(), levels.max()):
        _check_level(int(level), node)
    return Signal(message.round, levels, message.valid_rounds)


def encode_outcome(request_id: int, applied: Control | Signal | None) -> pb.Outcome:
    """Return the answer to a request that was carried out; as asked, if `applied` is None."""
    outcome = pb.Outcome(request_id=request_id)
    if isinstance(applied, Signal):
        outcome.levels = _ints(applied.levels)
    elif isinstance(applied, Control):
        for field in _APPLIED_COLUMNS:
            values = np.asarray(getattr(applied, field), _CONTROL_COLUMNS[field])
            setattr(outcome, field, values.tobytes())
    return outcome


def decode_outcome(message: pb.Outcome, request: Control | Signal) -> ControlOutcome:
    """Return a node's answer. One that cannot be read shows that nothing is known to be applied."""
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
