"""When closed-loop users are active, and how large their downloads are, from their traces.

A session is a stretch of a trace with downlink traffic. Its UE plays it if its `rank`, which is
uniform on [0, 1), is below the UE's threshold. The load sets those thresholds. Where it swings,
ranks are divided by its share of the peak.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.radio.ladder import TOP_KBPS
from tandem_ric.core.radio.qoe import CALL_KBPS
from tandem_ric.core.radio.traffic.sessions import Source
from tandem_ric.core.radio.traffic.tcp import ACK_SHARE
from tandem_ric.scenario.replay import TraceOffset
from tandem_ric.scenario.spec import Scenario
from tandem_ric.traces import Trace


class Rule(NamedTuple):
    """How a trace is cut into sessions.

    Attributes:
        pause_s: The longest time with no traffic within a session.
        longest_s: A longer stretch is cut into equal sessions.
        kbps: What a session wants each way. With None, the downlink's is the logged mean.
    """

    pause_s: float
    longest_s: float
    kbps: tuple[float, float] | None


# Chosen. A logged player is silent for up to a minute while its buffer is full, and P.1203 holds
# for clips of one to five minutes. Loggers repeat one large file without a break, so a download is
# given the length of a wait that users sit through.
RULES = {
    Source.PLAYER: Rule(60, 180, (TOP_KBPS, ACK_SHARE * TOP_KBPS)),
    Source.CALL: Rule(60, 180, (CALL_KBPS, CALL_KBPS)),
    Source.DOWNLOAD: Rule(1, 10, None),
}
# A UE's ranks step by the golden ratio, modulo 1, so that any run of them is spread evenly.
_RANK_STEP = (5**0.5 - 1) / 2
# Longer than any run, and exact as a float.
_ENDLESS_MS = 2**52


class Table(NamedTuple):
    """Sessions in order of time, shape (N,) unless noted."""

    start_ms: Ints
    end_ms: Ints
    kbps: Floats  # (2, N)


class Sample(NamedTuple):
    """Each UE's session in a tick, shape (U,) unless noted. All are 0 for a UE that has none."""

    ticks_left: Ints
    kbps: Floats  # (2, U)
    rank: Floats


def _lengthened(trace: Trace, rule: Rule) -> Trace:
    """Repeat a trace that is shorter than a session, which would otherwise end with each replay."""
    times = max(int(rule.longest_s // trace.duration_s), 1)
    return replace(trace, kbps=np.tile(trace.kbps, times), cqi=np.tile(trace.cqi, times))


def cut(trace: Trace, rule: Rule) -> Table:
    """Return the sessions in one replay of a trace."""
    busy = np.flatnonzero(trace.kbps[0] > 0)
    breaks = np.flatnonzero((np.diff(busy) - 1) * trace.step_ms > 1000 * rule.pause_s) + 1
    longest_rows = max(int(1000 * rule.longest_s // trace.step_ms), 1)
    starts: list[int] = []
    ends: list[int] = []
    for stretch in np.split(busy, breaks) if len(busy) else ():
        first, end = stretch[0], stretch[-1] + 1
        edges = np.linspace(first, end, 1 + -(-(end - first) // longest_rows)).round().astype(int)
        starts.extend(edges[:-1])
        ends.extend(edges[1:])
    start, end = np.array((starts, ends), dtype=np.int64)
    if rule.kbps:
        kbps = np.outer(rule.kbps, np.ones(len(start)))
    else:
        totals = np.concatenate(([0], trace.kbps[0].cumsum()))
        kbps = np.outer((1, ACK_SHARE), (totals[end] - totals[start]) / (end - start))
    has_traffic = kbps[0] > 0
    start_ms, end_ms = trace.step_ms * start[has_traffic], trace.step_ms * end[has_traffic]
    return Table(start_ms, end_ms, kbps[:, has_traffic])


@kernel
def _sample(
    start_ms: Ints,
    end_ms: Ints,
    kbps: Floats,
    ues: Ints,
    phase: Floats,
    threshold: Floats,
    now_ms: int,
    tick_ms: int,
    swing: tuple[float, float],
) -> tuple[Ints, Floats, Floats]:
    """Return the fields of `Sample`.

    Args:
        ues: Each UE's first session in the table, its number of sessions, its trace's length in ms
            and its start in ms, shape (U, 4).
        swing: The depth of the load's swing, and its period in ms.
    """
    ticks_left, rates, rank = np.zeros(len(ues), np.int64), np.zeros((2, len(ues))), 0 * phase
    for ue in range(len(ues)):
        first, count, length_ms, offset_ms = ues[ue]
        if count == 0:
            continue
        replays, at_ms = divmod(offset_ms + now_ms, length_ms)
        number = np.searchsorted(start_ms[first : first + count], at_ms, side="right") - 1
        if number < 0 or at_ms >= end_ms[first + number]:
            continue
        # The swing as the session began, so that it is played whole or not at all.
        began_ms, (depth, period_ms) = now_ms - at_ms + start_ms[first + number], swing
        of_peak = (1 - depth * np.cos(2 * np.pi * began_ms / period_ms)) / (1 + depth)
        own_rank = (phase[ue] + _RANK_STEP * (replays * count + number)) % 1 / max(of_peak, 1e-9)
        if own_rank < threshold[ue]:
            ticks_left[ue] = -((at_ms - end_ms[first + number]) // tick_ms)
            rates[0, ue], rates[1, ue] = kbps[0, first + number], kbps[1, first + number]
            rank[ue] = own_rank
    return ticks_left, rates, rank


class Schedule:
    """The sessions of U UEs at any tick. Each plays its trace's in a loop."""

    def __init__(
        self,
        traffic: Sequence[TraceOffset],
        source: Sequence[Source],
        is_backlogged: Sequence[bool],
        phase: Floats,
        scenario: Scenario,
    ) -> None:
        """`phase` (U,) is each UE's first rank. A backlogged UE's session never ends."""
        tables = [Table(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((2, 0)))]
        places: dict[tuple[int, Source], tuple[int, int, int]] = {}
        ues, size = np.zeros((len(traffic), 4), np.int64), 0
        for ue in np.flatnonzero(source).tolist():
            (trace, start_ms), key = traffic[ue], (id(traffic[ue].trace), source[ue])
            if key not in places:
                trace = _lengthened(trace, RULES[source[ue]])
                table, length_ms = cut(trace, RULES[source[ue]]), len(trace.cqi) * trace.step_ms
                if is_backlogged[ue]:
                    table, length_ms = table._replace(end_ms=np.array([_ENDLESS_MS])), _ENDLESS_MS
                tables.append(table)
                places[key] = size, len(table.end_ms), length_ms
                size += len(table.end_ms)
            ues[ue] = *places[key], start_ms
        self._table = Table._make(np.ascontiguousarray(np.hstack(c)) for c in zip(*tables))  # noqa: B905
        self._ues, self._phase, self._tick_ms = ues, phase, scenario.tick_ms
        self._swing = float(scenario.load_swing), 1000.0 * scenario.load_period_s

    def at(self, tick: int, threshold: Floats) -> Sample:
        """Return the sessions at the start of a tick whose ranks are below `threshold` (U,)."""
        ues = self._ues, self._phase, threshold
        clock = tick * self._tick_ms, self._tick_ms, self._swing
        return Sample(*_sample(*self._table, *ues, *clock))
