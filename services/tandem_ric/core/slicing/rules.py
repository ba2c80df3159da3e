"""The slicer protocols, the checks on their claims, and the rule-based slicers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from tandem_ric.core.arrays import Arrays, Floats, Ints, kernel, ratio
from tandem_ric.core.messages import Control, ControlOutcome
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.slicing.quotas import merge_prbs
from tandem_ric.core.usage import Usage
from tandem_ric.errors import PluginError

# Proportional fair carries more, but makes a UE wait out its fades, which costs its user more.
BEST_EFFORT_SCHEDULER = Scheduler.ROUND_ROBIN
_NUM_SCHEDULERS = len(Scheduler)
# The priority rule ranks an SLA at its precedence less σ ≤ 1, so this much less is ahead of every
# SLA of that precedence.
_HEADROOM_RANK_OFFSET = 1 + 1e-6


class Guard(IntEnum):
    """Why a built-in rule decided in place of the chosen slicer or oracle."""

    OFF = 0
    MODEL_MISSING = 1
    OUTPUT_NOT_FINITE = 2
    UNFAMILIAR_INPUT = 3
    TRAILING_ON_SLAS = 4
    SLICER_FAILED = 5
    ORACLE_FAILED = 6


class Claims(NamedTuple):
    """A slicer's proposal, shape (2, C, S) each. `quotas.settle` has the last word."""

    prbs: Floats
    rank: Floats  # lower is served first
    scheduler: Ints
    guard: Ints | None = None  # values of `Guard`, shape (2, C)
    no_ric: bool = False  # whether to leave the cells to the node, whatever policies ask


class NotFiniteError(PluginError):
    """A slicer's claims have a NaN."""


class Slicer(Protocol):
    """A policy that proposes each slice's PRBs. One instance serves one node."""

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        """Return the claims for the next tick, from this tick's usage and the SLAs' state."""
        ...


@runtime_checkable
class LearningSlicer(Slicer, Protocol):
    """A slicer that learns online from the results of its claims.

    Attributes:
        state: What it has learned, with cells on the first axis. It must exist from construction,
            if only empty. On a model swap its arrays are copied into the new instance's.
    """

    state: Arrays

    def learn(
        self, claims: Claims, control: Control, outcome: ControlOutcome | None, after: Usage
    ) -> None:
        """Take one transition. It is called in each tick but the first, after that tick's `claim`.

        An error here is handled as one in `claim`: live, the priority rule makes the next control.

        Args:
            claims: Those that `control` was made from. Where `claims.guard` is set, a built-in
                rule stood in. Claims made between a node's control periods are never used.
            control: The newest one before the tick.
            outcome: The node's answer to it, or None if none has come. If it has a `cause`, the
                node refused the control, and the tick ran under an earlier one or none.
            after: The tick's measurements.
        """
        ...


def no_claims(shape: tuple[int, ...]) -> Claims:
    """Leave every PRB to be shared by round robin over the cell's UEs."""
    return Claims(np.zeros(shape), np.zeros(shape), np.full(shape, BEST_EFFORT_SCHEDULER.value))


@kernel
def _faults(prbs: Floats, rank: Floats, scheduler: Floats | Ints) -> tuple[bool, bool]:
    """Return whether any claim or rank is NaN, and whether any scheduler is unknown."""
    has_nan = has_unknown = False
    for at in np.ndindex(prbs.shape):
        has_nan |= bool(np.isnan(prbs[at]) or np.isnan(rank[at]))
        has_unknown |= not (0 <= scheduler[at] < _NUM_SCHEDULERS and scheduler[at] % 1 == 0)
    return has_nan, has_unknown


def check_shapes(claims: Claims, shape: tuple[int, ...]) -> None:
    """Raise `PluginError` unless kernels, which do not check indices, can be given `claims`."""
    if not isinstance(claims, Claims):
        raise PluginError(f"a slicer must return Claims, not {type(claims).__name__}")
    for values in claims[:3]:
        if getattr(values, "shape", None) != shape:
            raise PluginError(f"a slicer's claims must be arrays of shape {shape}")
    if (guard := claims.guard) is not None and not (
        np.shape(guard) == shape[:2] and 0 <= guard.min() <= guard.max() < len(Guard)
    ):
        raise PluginError(f"a slicer's guard must be values of Guard, of shape {shape[:2]}")


def check_claims(claims: Claims, shape: tuple[int, ...]) -> None:
    """Raise `PluginError` unless quotas can be settled from `claims`."""
    check_shapes(claims, shape)
    has_nan, has_unknown = _faults(claims.prbs, claims.rank, claims.scheduler)
    if has_nan:
        raise NotFiniteError("a slicer's claims or ranks are NaN")
    if has_unknown:
        raise PluginError(f"a slicer's schedulers must be 0 to {_NUM_SCHEDULERS - 1}")


def merge_claims(
    claims: list[Claims], usage: Usage, attainment: Attainment, rank_offset: float
) -> Claims:
    """Merge slices' first claims with those of their `Objectives.later` SLAs, and with headroom.

    A slice has one rank, which its further claims do not inherit: each adds only what would be
    left for it at its own rank. Headroom ranks at `Objectives.next_newcomer` less `rank_offset`.
    """
    first, objectives = claims[0], attainment.objectives
    if len(claims) == 1 and not objectives.any_newcomer:
        return first
    prbs, rank = [each.prbs for each in claims], [each.rank for each in claims]
    if objectives.any_newcomer:
        prbs.extend(attainment.headroom.prbs(usage, objectives, attainment.protected_kbps()))
        rank.extend(objectives.next_newcomer - rank_offset)
    bounds = objectives.min_prbs, objectives.max_prbs, usage.indication.ue_count, usage.node.prbs
    return first._replace(prbs=merge_prbs(np.array(prbs), np.array(rank), *bounds))


@dataclass(frozen=True, slots=True)
class PriorityRule:
    """Strict priority: by precedence and then by σ, each SLA claims (1 + margin) times its need.

    It is the guard's fallback and DUAC's main baseline. The default margin is chosen, to cover a
    small fall in CQI before the next tick.
    """

    margin: float | Floats = 0.05  # one, or one for each slice
    scheduler: Scheduler = Scheduler.ROUND_ROBIN

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        objectives = attainment.objectives
        if not objectives.any_sla:
            return no_claims(usage.node.shape)
        prbs = (1 + self.margin) * attainment.need_prbs
        rank = objectives.precedence - objectives.probability
        scheduler = np.where(objectives.has_sla.any(axis=0), self.scheduler, BEST_EFFORT_SCHEDULER)
        if objectives.later is None:
            claims = Claims(prbs.max(axis=0), rank.min(axis=0), scheduler)
            return merge_claims([claims], usage, attainment, _HEADROOM_RANK_OFFSET)
        by_precedence = [
            Claims((prbs * own).max(axis=0), np.where(own, rank, np.inf).min(axis=0), scheduler)
            for own in (~objectives.later, objectives.later)
        ]
        return merge_claims(by_precedence, usage, attainment, _HEADROOM_RANK_OFFSET)


class NoRic:
    """The first baseline: the node's own scheduler serves all of a cell's UEs alike."""

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        return no_claims(usage.node.shape)._replace(no_ric=True)


def _split_by(weight: Floats, usage: Usage) -> Claims:
    """Claim the whole cell in proportion to `weight`, with round robin inside each slice."""
    share = ratio(weight, weight.sum(axis=2, keepdims=True))
    round_robin = np.full(share.shape, Scheduler.ROUND_ROBIN.value)
    return Claims(share * usage.node.prbs[..., None], np.zeros(share.shape), round_robin)


class Even:
    """The DUAC paper's Even (section 5.4): the same PRBs for every slice."""

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        return _split_by(np.ones(usage.node.shape), usage)


class Adaptive:
    """The DUAC paper's Adaptive (section 5.4): PRBs in proportion to each SLA's probability σ."""

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        return _split_by(attainment.objectives.probability.max(axis=0), usage)
