"""Sample looped traces at any tick, for many UEs at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.traces import Trace


class TraceOffset(NamedTuple):
    """A trace, and the time within it at which the run starts."""

    trace: Trace
    start_ms: int


@kernel
def _mean_rates(kbps: Floats, segments: Ints, now_ms: int, tick_ms: int) -> Floats:
    """Return each UE's mean rate over one tick, which may span several rows, shape (2, U).

    Args:
        kbps: All traces joined end to end, shape (2, num_rows).
        segments: Each UE's first row, number of rows, step in ms and start in ms, shape (U, 4).
    """
    out = np.zeros((2, len(segments)))
    for ue in range(len(segments)):
        first_row, num_rows, step_ms, start_ms = segments[ue]
        at_ms = start_ms + now_ms
        end_ms = at_ms + tick_ms
        while at_ms < end_ms:
            span_ms = min(end_ms - at_ms, step_ms - at_ms % step_ms)
            row = first_row + at_ms // step_ms % num_rows
            out[0, ue] += kbps[0, row] * span_ms / tick_ms
            out[1, ue] += kbps[1, row] * span_ms / tick_ms
            at_ms += span_ms
    return out


@kernel
def _values_at(values: Ints, segments: Ints, now_ms: int) -> Ints:
    """Return each UE's value at `now_ms`, shape (U,). `segments` is as in `_mean_rates`."""
    out = np.empty(len(segments), dtype=np.int64)
    for ue in range(len(segments)):
        first_row, num_rows, step_ms, start_ms = segments[ue]
        out[ue] = values[first_row + (start_ms + now_ms) // step_ms % num_rows]
    return out


class Replay:
    """The traffic and CQI of U UEs at any tick. Each UE has a `TraceOffset` for either."""

    def __init__(
        self, traffic: Sequence[TraceOffset], channel: Sequence[TraceOffset], tick_ms: int
    ) -> None:
        traces = {id(offset.trace): offset.trace for offset in (*traffic, *channel)}
        lengths = [len(trace.cqi) for trace in traces.values()]
        first_row = dict(zip(traces, np.cumsum([0, *lengths[:-1]]), strict=True))
        self._kbps = np.ascontiguousarray(np.hstack([trace.kbps for trace in traces.values()]))
        self._cqi = np.concatenate([trace.cqi for trace in traces.values()], dtype=np.int64)
        self._traffic, self._channel = (
            np.array(
                [(first_row[id(t)], len(t.cqi), t.step_ms, start_ms) for t, start_ms in offsets]
            )
            for offsets in (traffic, channel)
        )
        self._tick_ms = tick_ms

    def kbps(self, tick: int) -> Floats:
        """Return the mean downlink and uplink rates over the tick, shape (2, U)."""
        return _mean_rates(self._kbps, self._traffic, tick * self._tick_ms, self._tick_ms)

    def cqi(self, tick: int) -> Ints:
        """Return the CQIs at the start of the tick, shape (U,)."""
        return _values_at(self._cqi, self._channel, tick * self._tick_ms)
