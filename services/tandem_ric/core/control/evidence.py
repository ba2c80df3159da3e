"""What a node's answers and measurements show about the controls and signals that it was sent."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Ints
from tandem_ric.core.control.deviations import LimitMonitor, deviation
from tandem_ric.core.control.ratio_evidence import RatioEvidence
from tandem_ric.core.messages import Control, ControlOutcome, Indication, Signal
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.statements import Statement
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Usage

# After this many reports without an answer, and at least this long, the node counts as not
# answering. Chosen; they are the same at the default tick.
_UNANSWERED_TICKS, _UNANSWERED_MS = 10, 1000


class NotAppliedKind(IntEnum):
    """The kinds of reason for which something is not known to be applied, the worst last."""

    PENDING = 0  # the node's answer is not due yet
    FAILED = 1
    UNSUPPORTED = 2


class NotApplied(NamedTuple):
    """Why something is not known to be applied. `why` is a predicate, with the node as subject."""

    kind: NotAppliedKind
    why: str


PENDING = NotApplied(NotAppliedKind.PENDING, "has not confirmed it yet")


class _Answers:
    """A node's answers to one kind of request."""

    def __init__(self, noun: str, tick_ms: int) -> None:
        self._noun = noun
        self._timeout_ticks = max(_UNANSWERED_TICKS, _UNANSWERED_MS // tick_ms)
        self._waiting_since: int | None = None
        self._last: NotApplied | None = PENDING

    def on_sent(self, tick: int) -> None:
        if self._waiting_since is None and tick >= 0:
            self._waiting_since = tick

    def on_outcome(self, outcome: ControlOutcome) -> None:
        self._waiting_since = self._last = None
        if outcome.cause:
            why = f"refused the last {self._noun}: {outcome.cause}: {outcome.detail}"
            self._last = NotApplied(NotAppliedKind.FAILED, why)

    def fault(self, tick: int) -> NotApplied | None:
        if self._waiting_since is not None and tick - self._waiting_since > self._timeout_ticks:
            return NotApplied(NotAppliedKind.FAILED, f"does not answer {self._noun}s")
        return self._last


class ControlEvidence:
    """Which statements a node applies.

    One is applied once the node has accepted a control that carries it, and for as long as the node
    accepts the newest control, does not weaken that part of it, and is not measured to exceed it.

    Attributes:
        rates: On a node that is controlled by ratios, the further evidence that it needs.
    """

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._answers = _Answers("control", node.tick_ms)
        self._limits = LimitMonitor(node)
        self.rates = RatioEvidence(node) if node.rrm_policy else None
        self._unconfirmed: dict[Statement, int] = {}  # by the last tick whose control lacks it
        self._accepted: ControlOutcome | None = None
        self._shortfalls: dict[Statement, NotApplied] | None = None  # until they are asked for
        self._tick = -1

    def on_amended(self, withdrawn: Iterable[Statement], added: Iterable[Statement]) -> None:
        for statement in withdrawn:
            self._unconfirmed.pop(statement, None)
        self._unconfirmed |= dict.fromkeys(added, self._tick)

    def on_decided(self, tick: int, is_sent: bool) -> None:
        self._tick = tick
        if is_sent:
            self._answers.on_sent(tick)

    def on_outcome(self, request: Control, outcome: ControlOutcome, objectives: Objectives) -> None:
        """Take an answer. An accepted control confirms the statements added before it was made."""
        self._answers.on_outcome(outcome)
        if outcome.cause:
            return
        self._accepted, self._shortfalls = outcome, None
        if self._unconfirmed:
            earlier = self._unconfirmed
            self._unconfirmed = {s: tick for s, tick in earlier.items() if tick >= request.tick}
            for statement in earlier.keys() - self._unconfirmed.keys():
                self._limits.reset(statement, objectives.places[statement])
                if self.rates:
                    self.rates.on_accepted(statement)

    def on_usage(self, usage: Usage, objectives: Objectives, decided: Control) -> None:
        """Take a tick's measurements, with the control that was made from them."""
        request = self._accepted and self._accepted.request
        if not isinstance(request, Control):
            return
        if objectives.any_limit or objectives.any_maximum:
            self._limits.add(usage, request)
            self._shortfalls = None
        if self.rates and request.ratios and decided.ratios:
            self.rates.add(usage, request.ratios, decided.ratios)

    def fault(self) -> NotApplied | None:
        """Return what keeps every statement from being applied, if anything does."""
        return self._answers.fault(self._tick)

    def faults(self, objectives: Objectives) -> dict[Statement, NotApplied]:
        """Return the statements that are not applied although the node accepts controls."""
        if self._shortfalls is None:
            self._shortfalls = dict(self._find_shortfalls(objectives))
        by_rates = dict(self._unproven(self.rates, objectives)) if self.rates else {}
        return self._shortfalls | by_rates | dict.fromkeys(self._unconfirmed, PENDING)

    def _unproven(
        self, rates: RatioEvidence, objectives: Objectives
    ) -> Iterator[tuple[Statement, NotApplied]]:
        for statement, place in objectives.places.items():
            if statement in rates.awaited:
                yield statement, PENDING
            elif why := rates.doubt(statement, place):
                yield statement, NotApplied(NotAppliedKind.FAILED, why)

    def _find_shortfalls(self, objectives: Objectives) -> Iterator[tuple[Statement, NotApplied]]:
        asked, applied = self._accepted[:2] if self._accepted else (None, None)
        if not (applied or self._limits.any_exceeded):
            return
        for statement, place in objectives.places.items():
            why = self._limits.excess(statement, place)
            if isinstance(asked, Control) and isinstance(applied, Control):
                why = deviation(statement, place, asked, applied, self._node) or why
            if why:
                yield statement, NotApplied(NotAppliedKind.FAILED, why)


class SignalEvidence:
    """Whether a node applies signals: it accepts them, and then reports their levels in force."""

    def __init__(self, node: NodeInfo) -> None:
        self._round_ticks = node.round_ticks
        self._answers = _Answers("signal", node.tick_ms)
        self._tick = -1
        self._accepted: list[tuple[int, Signal]] = []  # with the round in which the answer came
        self._is_changed = self._is_ignored = False

    def on_sent(self) -> None:
        self._answers.on_sent(self._tick)

    def on_outcome(self, request: Signal, outcome: ControlOutcome, tick: int) -> None:
        self._answers.on_outcome(outcome)
        if not outcome.cause:
            applied = outcome.applied if isinstance(outcome.applied, Signal) else request
            self._is_changed = not np.array_equal(applied.levels, request.levels)
            self._accepted = [*self._accepted[-3:], (tick // self._round_ticks, request)]

    def on_indication(self, indication: Indication) -> None:
        """At a round's first report, check that its levels are those of an accepted signal."""
        earlier_tick, self._tick = self._tick, indication.tick
        number = indication.tick // self._round_ticks
        if number == earlier_tick // self._round_ticks:
            return
        due = [(at, signal) for at, signal in self._accepted if at < number][-1:]
        if due and number < due[0][0] + due[0][1].valid_rounds:
            expected = [signal for at, signal in self._accepted if at >= due[0][0]]
            self._is_ignored = not any((s.levels == indication.levels).all() for s in expected)

    def fault(self, levels: Ints | None) -> NotApplied | None:
        """Say why signals are not applied, or why these `levels` are not if they are given."""
        if fault := self._answers.fault(self._tick):
            return fault
        if self._is_changed or self._is_ignored:
            return NotApplied(
                NotAppliedKind.FAILED, "accepts signals, but reports other levels in force"
            )
        return None if levels is None or (self._accepted[-1][1].levels == levels).all() else PENDING
