"""The paper's Scenarios II and III: demands from traces, and utilities from formulas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.signals.gash import Ranges
from tandem_ric.core.signals.rounds import RoundReport, SignalSpace
from tandem_ric.lab.signals.paper import ROUND_TICKS
from tandem_ric.scenario.replay import Replay, TraceOffset
from tandem_ric.traces import Trace

LEVELS, ALPHA = 10, 0.95  # Q and α; Zhang et al., section V-A, as are the utilities' coefficients
_STEP_MS = 1000  # that of the paper's traces
_LONGEST_LATENCY_S = 10.0  # chosen, so that a user who is granted nothing has a finite latency


@dataclass(frozen=True)
class Variant:
    """One of the paper's set-ups. With an allocation rule it is Scenario III, else Scenario II."""

    utility: Literal["linear", "α-fair"] = "α-fair"
    decay: float = 1.0  # η
    users: int = 5
    rule: Literal["proportional", "water-filling"] | None = None


def linear_utility(granted_mbps: Floats, signal: Floats) -> Floats:
    return (5 - signal) * granted_mbps


def fair_utility(granted_mbps: Floats, signal: Floats, coefficient: Floats) -> Floats:
    return coefficient * granted_mbps ** (1 - ALPHA) / (1 - ALPHA) - signal * granted_mbps


class TracedScenario:
    """Scenario II or III. Each seed is one cell, and a step is one second of its users' traces.

    Attributes:
        history: For each round, the utility, the throughput in Mbit/s and the latency in seconds,
            shape (3, C).
    """

    def __init__(self, traces: Sequence[Trace], seeds: range, variant: Variant) -> None:
        self.space = SignalSpace(len(seeds), 2, LEVELS)
        self.history: list[Floats] = []
        self._variant = variant
        self._members = Membership(np.full((len(seeds), 1), variant.users))
        self._rng = np.random.default_rng(seeds.start)
        chosen = [traces[i] for i in self._rng.integers(len(traces), size=len(self._members.cell))]
        offsets = [TraceOffset(t, int(1000 * t.duration_s * self._rng.random())) for t in chosen]
        self._replay = Replay(offsets, offsets, _STEP_MS)
        self._coefficient = self._rng.uniform(2, 2.5, (2, len(seeds)))[:, self._members.cell]
        self._usual_mbps = self._per_cell(np.array([t.kbps.mean(axis=1) for t in chosen]).T / 1000)

    def report(self, number: int, levels: Ints) -> RoundReport:
        steps = ROUND_TICKS if self._variant.rule else 1
        signal = 0.2 * (levels.T[:, self._members.cell] + 1).astype(np.float64)
        wanted = [self._replay.kbps(number * steps + step) / 1000 for step in range(steps)]
        self.history.append(np.mean([self._step(mbps, signal) for mbps in wanted], axis=0))
        load = ratio(self._per_cell(np.mean(wanted, axis=0)), self._usual_mbps).T.copy()
        report = RoundReport.plain(self.space, number, levels, steps * self.history[-1][0])
        return replace(report, load=load, latest_load=load)

    def ranges(self) -> Ranges:
        """Section IV-B's first method: no level raises throughput, so none raises utility."""
        high = np.zeros((*self.space[:2], LEVELS - 1))
        return Ranges(np.diff(np.eye(LEVELS), axis=0), high - np.inf, high)

    def _step(self, wanted_mbps: Floats, signal: Floats) -> Floats:
        granted = self._allocate(np.maximum(wanted_mbps - self._variant.decay * signal, 0))
        if self._variant.utility == "linear":
            utility = linear_utility(granted, signal)
        else:
            utility = fair_utility(granted, signal, self._coefficient)
        # The paper defines no latency. Here it is the time to send one second of demand.
        active = (wanted_mbps > 0).astype(np.float64)
        latency_s = np.minimum(ratio(wanted_mbps, granted, empty=np.inf), _LONGEST_LATENCY_S)
        utility, throughput, waited, users = (
            self._per_cell(per_user).sum(axis=0)
            for per_user in (utility, granted, latency_s * active, active)
        )
        return np.array((utility, throughput, ratio(waited, users)))

    def _allocate(self, asked_mbps: Floats) -> Floats:
        if not self._variant.rule:
            return asked_mbps
        total = self._members.total(asked_mbps)
        weight = asked_mbps if self._variant.rule == "proportional" else self._members.ones
        return self._members.fill(
            total * self._rng.uniform(0.8, 1, total.shape), asked_mbps, weight
        )

    def _per_cell(self, per_user: Floats) -> Floats:
        return self._members.total(np.ascontiguousarray(per_user))[..., 0]
