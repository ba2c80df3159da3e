"""Assign each UE a trace for its traffic and one for its CQI."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Ints
from tandem_ric.scenario.replay import TraceOffset
from tandem_ric.scenario.spec import Scenario, SliceSpec
from tandem_ric.traces import Trace

# The offered traffic of the COMMAG experiments: Poisson packets of 125 bytes.
POISSON_PACKETS_PER_S = {"urllc": 10, "mtc": 30}
_POISSON_PACKET_KBIT = 1.0
# Chosen: 83 minutes of 100 ms ticks, so that UEs seldom replay the same part at once.
_POISSON_TICKS = 50_000


class TraceAssignment(NamedTuple):
    """One UE's traces.

    Attributes:
        traffic: Gives its rates.
        channel: Gives its CQI.
        logged: Whether the traffic is a given trace, which the load scales, rather than Poisson or
            backlogged.
        phase: The rank of its first session, uniform on [0, 1).
    """

    traffic: TraceOffset
    channel: TraceOffset
    logged: bool
    phase: float


def _traffic_only_trace(name: str, kbps: np.ndarray, step_ms: int) -> Trace:
    return Trace(name, None, step_ms, kbps, cqi=np.ones(kbps.shape[1], dtype=np.uint8))


def own_traces(spec: SliceSpec, traces: Sequence[Trace]) -> list[Trace]:
    """Return the traces of a slice's own application."""
    return [trace for trace in traces if trace.application == spec.application]


def _generated_traffic(
    spec: SliceSpec, traces: Sequence[Trace], tick_ms: int, peak_kbps: float
) -> Trace | None:
    """Return a slice's backlogged or Poisson traffic, or None if it replays given traces."""
    if spec.backlogged:
        return _traffic_only_trace("backlogged", np.array([[peak_kbps], [0.0]]), tick_ms)
    packets_per_s = POISSON_PACKETS_PER_S.get(spec.application)
    if packets_per_s is None or own_traces(spec, traces):
        return None
    # One long draw serves every seed: UEs differ in their start offsets.
    rng = np.random.default_rng(packets_per_s)
    packets = rng.poisson(packets_per_s * tick_ms / 1000, size=(2, _POISSON_TICKS))
    return _traffic_only_trace("poisson", packets * _POISSON_PACKET_KBIT * 1000 / tick_ms, tick_ms)


def _candidate_traces(spec: SliceSpec, traces: Sequence[Trace]) -> Sequence[Trace]:
    """Return the application's own traces, else unlabelled ones, else broadband ones, else all."""
    return (
        own_traces(spec, traces)
        or [trace for trace in traces if trace.application is None]
        or [trace for trace in traces if trace.application not in POISSON_PACKETS_PER_S]
        or traces
    )


def _random_offsets(
    pool: Sequence[Trace], tick_ms: int, rng: np.random.Generator
) -> Iterator[TraceOffset]:
    """Yield the traces in a random order that repeats, each time with a random start tick."""
    for index in itertools.cycle(rng.permutation(len(pool))):
        trace = pool[index]
        num_ticks = max(1, len(trace.cqi) * trace.step_ms // tick_ms)
        yield TraceOffset(trace, tick_ms * int(rng.integers(num_ticks)))


def assign_traces(
    scenario: Scenario, ue_count: Ints, traces: Sequence[Trace], peak_kbps: float, seed: int
) -> list[TraceAssignment]:
    """Return every UE's traces, ordered by cell and then by slice.

    Args:
        ue_count: Shape (C, S).
        peak_kbps: A backlogged UE's downlink demand, which is at least any cell's capacity.
    """
    tick_ms = scenario.tick_ms
    generated = [_generated_traffic(spec, traces, tick_ms, peak_kbps) for spec in scenario.slices]
    candidates = [_candidate_traces(spec, traces) for spec in scenario.slices]
    assignments = []
    for counts, entropy in zip(ue_count, scenario.cell_seeds(seed), strict=True):
        rng = np.random.default_rng(entropy)
        channels = _random_offsets(traces, tick_ms, rng)
        phases = rng.spawn(1)[0]
        for count, traffic, pool in zip(counts, generated, candidates, strict=True):
            offsets = _random_offsets([traffic] if traffic else pool, tick_ms, rng)
            for offset in itertools.islice(offsets, count):
                channel = next(channels) if traffic else offset
                assignments.append(TraceAssignment(offset, channel, not traffic, phases.random()))
    return assignments
