"""Choosing which trace each UE plays."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.scenario.replay import TraceOffset
from tandem_ric.scenario.spec import Scenario, SliceSpec
from tandem_ric.traces import Trace

# The offered traffic of the COMMAG experiments: Poisson packets of 125 bytes.
POISSON_PACKETS_PER_S = {"urllc": 10, "mtc": 30}
_PACKET_KBIT = 1.0
_POISSON_TICKS = 50_000


class TraceAssignment(NamedTuple):
    """What one UE plays. Only logged traffic is scaled by the load."""

    traffic: TraceOffset
    channel: TraceOffset
    logged: bool


def _made_trace(name: str, kbps: np.ndarray, step_ms: int) -> Trace:
    return Trace(name, None, step_ms, kbps, cqi=np.ones(kbps.shape[1], dtype=np.uint8))


def _own_traces(spec: SliceSpec, traces: Sequence[Trace]) -> list[Trace]:
    return [trace for trace in traces if trace.application == spec.application]


def _made_traffic(
    spec: SliceSpec, traces: Sequence[Trace], tick_ms: int, peak_kbps: float
) -> Trace | None:
    """Return the traffic of a slice that replays no log, else None."""
    if spec.backlogged:
        return _made_trace("backlogged", np.array([[peak_kbps], [0.0]]), tick_ms)
    packets_per_s = POISSON_PACKETS_PER_S.get(spec.application)
    if packets_per_s is None or _own_traces(spec, traces):
        return None
    # One long draw serves every seed: UEs differ in where they enter it.
    rng = np.random.default_rng(packets_per_s)
    packets = rng.poisson(packets_per_s * tick_ms / 1000, size=(2, _POISSON_TICKS))
    return _made_trace("poisson", packets * _PACKET_KBIT * 1000 / tick_ms, tick_ms)


def _logs_for(spec: SliceSpec, traces: Sequence[Trace]) -> Sequence[Trace]:
    """Return the application's own traces, else unlabelled ones, else broadband ones, else all."""
    return (
        _own_traces(spec, traces)
        or [trace for trace in traces if trace.application is None]
        or [trace for trace in traces if trace.application not in POISSON_PACKETS_PER_S]
        or traces
    )


def _offsets(
    pool: Sequence[Trace], tick_ms: int, rng: np.random.Generator
) -> Iterator[TraceOffset]:
    """Deal traces in random order, each once before any comes again, from random ticks."""
    for index in itertools.cycle(rng.permutation(len(pool))):
        trace = pool[index]
        num_ticks = max(1, len(trace.cqi) * trace.step_ms // tick_ms)
        yield TraceOffset(trace, tick_ms * int(rng.integers(num_ticks)))


def assign_traces(
    scenario: Scenario, traces: Sequence[Trace], peak_kbps: float, seed: int
) -> list[TraceAssignment]:
    """Return a role for every UE, by cell and then by slice.

    Args:
        peak_kbps: What a backlogged UE wants: more than any cell can serve it.
    """
    tick_ms = scenario.tick_ms
    made = [_made_traffic(spec, traces, tick_ms, peak_kbps) for spec in scenario.slices]
    logs = [_logs_for(spec, traces) for spec in scenario.slices]
    assignments = []
    for index, cell in enumerate(scenario.each_cell()):
        rng = np.random.default_rng([seed, index] if cell.seed is None else [cell.seed, 0])
        channels = _offsets(traces, tick_ms, rng)
        for count, traffic, pool in zip(scenario.ue_count(cell), made, logs, strict=True):
            for offset in itertools.islice(
                _offsets([traffic] if traffic else pool, tick_ms, rng), count
            ):
                assignments.append(
                    TraceAssignment(
                        offset, next(channels) if traffic else offset, logged=not traffic
                    )
                )
    return assignments
