"""What a slicer is, and the rules that DUAC is measured against."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel, ratio
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.radio.queues import PACKET_KBIT
from tandem_ric.core.slicing.attainment import Attainment
from tandem_ric.core.slicing.objectives import Objectives
from tandem_ric.core.slicing.statements import Metric
from tandem_ric.core.usage import Usage

# Proportional fair carries more, but makes a UE wait out its fades, which costs its user more.
BEST_EFFORT_SCHEDULER = Scheduler.ROUND_ROBIN


class Guard(IntEnum):
    """Why the priority rule decided in a learned policy's place."""

    OFF = 0
    MODEL_MISSING = 1
    OUTPUT_NOT_FINITE = 2
    UNFAMILIAR_INPUT = 3
    TRAILING_ON_SLAS = 4


class Claims(NamedTuple):
    """A slicer's proposal, shape (2, C, S) each. `quotas.settle` has the last word."""

    prbs: Floats
    rank: Floats  # lower is served first
    scheduler: Ints
    guard: Ints | None = None  # values of `Guard`, shape (2, C)


class Slicer(Protocol):
    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        """Say what each slice should get in the next tick."""
        ...


def no_claims(shape: tuple[int, ...]) -> Claims:
    """Leave every PRB to be shared by demand."""
    return Claims(np.zeros(shape), np.zeros(shape), np.full(shape, BEST_EFFORT_SCHEDULER.value))


@kernel
def _sla_kbps(threshold: Floats, offered_kbps: Floats, buffer_kbit: Floats) -> Floats:
    rate_kbps = threshold.copy()
    for m, d, c, s in np.ndindex(threshold.shape):
        if m == Metric.DELAY.value and threshold[m, d, c, s] > 0:
            # Keep up with arrivals, and clear the queue and one more packet within the bound.
            clearing_kbps = (buffer_kbit[d, c, s] + PACKET_KBIT) / (threshold[m, d, c, s] / 1000)
            rate_kbps[m, d, c, s] = offered_kbps[d, c, s] + clearing_kbps
    return rate_kbps


def sla_prbs(usage: Usage, threshold: Floats) -> Floats:
    """Return the PRBs that each SLA takes at the present CQI, shape (metrics, 2, C, S).

    Args:
        threshold: Of that shape too, and 0 where there is no SLA.
    """
    return usage.prbs_for(_sla_kbps(threshold, usage.offered_kbps, usage.buffer_kbit))


@dataclass(frozen=True, slots=True)
class PriorityRule:
    """By priority and then by σ, each slice gets what its SLA needs now, plus a margin."""

    margin: float | Floats = 0.05  # one, or one for each slice
    scheduler: Scheduler = Scheduler.ROUND_ROBIN

    @staticmethod
    def rank(goals: Objectives) -> Floats:
        rank: Floats = (goals.priority - goals.probability).min(axis=0)
        return rank

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        goals = attainment.objectives
        if not goals.any_sla:
            return no_claims(usage.node.shape)
        return Claims(
            prbs=(1 + self.margin) * sla_prbs(usage, goals.threshold).max(axis=0),
            rank=self.rank(goals),
            scheduler=np.where(goals.has_sla.any(axis=0), self.scheduler, BEST_EFFORT_SCHEDULER),
        )


def _split_by(weight: Floats, usage: Usage) -> Claims:
    """Claim the whole cell in proportion to `weight`, with round robin inside each slice."""
    share = ratio(weight, weight.sum(axis=2, keepdims=True))
    round_robin = np.full(share.shape, Scheduler.ROUND_ROBIN.value)
    return Claims(share * usage.node.prbs[..., None], np.zeros(share.shape), round_robin)


class Even:
    """The DUAC paper's Even: the same PRBs for every slice."""

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        return _split_by(np.ones(usage.node.shape), usage)


class Adaptive:
    """The DUAC paper's Adaptive: PRBs in proportion to each SLA's probability σ."""

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        return _split_by(attainment.objectives.probability.max(axis=0), usage)
