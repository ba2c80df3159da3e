"""What crosses E2. Controllers know nothing of a cell but these messages."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.ratios import Ratios

# Outside the CQI's range of 0 to 15.
NO_CQI = -1
# Chosen: a signal outlasts a few lost rounds, and then the cell is left alone.
SIGNAL_LIFETIME_ROUNDS = 5


@dataclass(frozen=True, slots=True)
class Demand:
    """What applications asked for in a tick, shape (2, U) each. A real gNB does not know it."""

    wanted_kbps: Floats  # before the signal
    offered_kbps: Floats  # after it


@dataclass(frozen=True, slots=True)
class Scores:
    """Scores that some UEs gave a round, which may be long over. One entry per score."""

    round: int
    cell: Ints  # index into the node's cells
    value: Floats


@dataclass(frozen=True, slots=True)
class Players:
    """What video players say of themselves, as in CMCD. Shapes are (N,), and rates downlink."""

    ue_id: Ints
    wanted_kbps: Floats  # the top bit rate; NaN if it is unknown
    offered_kbps: Floats  # the bit rate that is being fetched
    score: Floats  # NaN if there is none, or if it comes as `Scores`


@dataclass(frozen=True, slots=True)
class Caps:
    """The highest bit rate that each of N UEs' players should fetch, as in CMSD. Shapes (N,)."""

    ue_id: Ints
    max_kbps: Floats

    def of(self, ue_id: Ints, unlisted: float) -> Floats:
        """Return the caps of any UEs, with `unlisted` for those that have none here."""
        distinct, position = np.unique(ue_id, return_inverse=True)
        _, listed, at = np.intersect1d(self.ue_id, distinct, return_indices=True)
        max_kbps = np.full(len(distinct), unlisted)
        max_kbps[at] = self.max_kbps[listed]
        return max_kbps[position]


@dataclass(frozen=True, slots=True)
class Indication:
    """A node's report on one tick. A value that was not measured is NaN, or for a CQI `NO_CQI`."""

    tick: int
    ue_count: Ints  # (C, S)
    ue_id: Ints  # (U,)
    cqi: Ints  # (U,)
    served_kbps: Floats  # (2, U)
    buffer_kbit: Floats  # (2, U), at the end of the tick
    delay_ms: Floats  # (2, U); a UE that had nothing to send has none
    used_prbs: Floats  # (2, C, S)
    levels: Ints  # (C, 2), the signal in force
    demand: Demand | None = None
    scores: tuple[Scores, ...] = ()
    # (2, U). What a PRB carried for each UE, which holds in place of its CQI's rate once known.
    kbps_per_prb: Floats | None = None
    # From a node that stands in for the gateway, once a round. It gets `Signal.caps` in return.
    players: Players | None = None


@dataclass(frozen=True, slots=True)
class Control:
    """How to serve the ticks after `tick`. Shapes are (2, C, S) unless noted."""

    tick: int
    quota_prbs: Ints  # the slice's own, and lent out while unused
    dedicated_prbs: Ints  # the part of the quota that is never lent
    max_prbs: Ints  # quota and borrowing together
    scheduler: Ints  # values of `Scheduler`
    max_slice_kbps: Floats  # infinite if unlimited
    max_ue_kbps: Floats
    protected_kbps: Floats  # demand that the signal must leave alone
    ue_id: Ints  # (U,)
    ue_prbs: Floats  # (2, U), the oracle's shares
    # The part of the quota that nobody claimed. A node with a scheduler of its own pools it.
    shared_prbs: Ints | None = None
    # For a node with an `RrmPolicy`, the ratios whose PRBs are `quota_prbs` and `max_prbs`.
    ratios: Ratios | None = None

    @property
    def prioritised_prbs(self) -> Ints:
        """The part of the quota that is the slice's whenever it needs it."""
        return self.quota_prbs if self.shared_prbs is None else self.quota_prbs - self.shared_prbs


@dataclass(frozen=True, slots=True)
class Signal:
    """Levels for applications to follow from the start of the next round."""

    round: int  # the first round that the xApp had not seen end when it sent this
    levels: Ints  # (C, 2)
    valid_rounds: int  # after these, the node goes back to no signal
    caps: Caps | None = None  # only for a node that reports `Indication.players`


class Cause(StrEnum):
    """Why a message was refused, by its name in E2AP."""

    ACTION_NOT_SUPPORTED = "action-not-supported"
    CONTROL_MESSAGE_INVALID = "control-message-invalid"
    CONTROL_TIMER_EXPIRED = "control-timer-expired"
    OVERLOAD = "control-processing-overload"
    TRANSFER_SYNTAX_ERROR = "transfer-syntax-error"
    SEMANTIC_ERROR = "semantic-error"
    WRONG_STATE = "message-not-compatible-with-receiver-state"
    RESOURCE_LIMIT = "ric-resource-limit"
    FUNCTION_NOT_SUPPORTED = "ran-function-not-supported"
    CONTROL_FAILED = "control-failed-to-execute"
    UNSPECIFIED = "unspecified"


class ControlOutcome(NamedTuple):
    """A node's answer to a control or a signal: what it applied, or why it applied nothing."""

    request: Control | Signal
    applied: Control | Signal | None = None  # None if it is as requested, or was refused
    cause: Cause | None = None
    detail: str = ""


class RefusalError(Exception):
    """A message that cannot be acted on. Nothing was changed."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(f"{cause}: {detail}")
        self.cause = cause
        self.detail = detail
