"""All that is kept for one node: tick order, late scores, signals, and evidence of its controls."""

from dataclasses import replace
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.capabilities import ControlKind, MeasurementKind
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.control.evidence import (
    ControlEvidence,
    NotApplied,
    NotAppliedKind,
    SignalEvidence,
)
from tandem_ric.core.control.signal_state import SignalState
from tandem_ric.core.messages import (
    NO_CQI,
    SIGNAL_LIFETIME_ROUNDS,
    Caps,
    Cause,
    Control,
    ControlOutcome,
    Indication,
    Players,
    RefusalError,
    Scores,
    Signal,
)
from tandem_ric.core.signals.aggregation import by_round
from tandem_ric.core.signals.players import PlayerTable
from tandem_ric.core.signals.rounds import CapRule, RoundReport
from tandem_ric.core.sla.statements import Metric, Statement
from tandem_ric.core.slicing.rules import Claims
from tandem_ric.core.topology import MAX_UES
from tandem_ric.core.usage import Usage

# Design limit on memory: two rounds of scores from the largest node.
_MAX_HELD_SCORES = 2 * MAX_UES
_NO_RIC = NotApplied(NotAppliedKind.FAILED, "is sent no controls, since the slicer is 'none'")
_UNREAD = NotApplied(
    NotAppliedKind.UNSUPPORTED, "lacks SIGNAL, and no application reads it from the xApp"
)
_UNKNOWN_VALUES: dict[MeasurementKind, tuple[str, Any]] = {
    MeasurementKind.CQI: ("cqi", NO_CQI),
    MeasurementKind.BUFFER: ("buffer_kbit", np.nan),
    MeasurementKind.DELAY: ("delay_ms", np.nan),
    MeasurementKind.USED_PRBS: ("used_prbs", np.nan),
    MeasurementKind.DEMAND: ("demand", None),
    MeasurementKind.SCORES: ("scores", ()),
}


def _blanks(indication: Indication, kinds: frozenset[MeasurementKind]) -> dict[str, Any]:
    """Return the fields that make these measurements unknown, whatever stands in their place."""
    blanks: dict[str, Any] = {}
    for kind in kinds:
        name, value = _UNKNOWN_VALUES[kind]
        is_array = isinstance(value, int | float)
        blanks[name] = np.full(getattr(indication, name).shape, value) if is_array else value
    return blanks


class NodeContext:
    """A controller, and the state around it that lasts as long as the node's connection.

    For each tick call `on_indication`, send the control that it returns, and call `after_send`.

    Attributes:
        tick: The last one that was decided.
    """

    def __init__(self, controller: Controller) -> None:
        self.controller, self.node = controller, controller.node
        self.signals = SignalState(self.node)
        self.players = PlayerTable(self.node)
        self.tick = -1
        capabilities = self.node.capabilities
        self._unmeasured = frozenset(MeasurementKind) - capabilities.measures
        self._takes_signals = ControlKind.SIGNAL in capabilities.controls
        self._takes_controls = bool(capabilities.controls - {ControlKind.SIGNAL})
        self._control_evidence = ControlEvidence(self.node)
        self._signal_evidence = SignalEvidence(self.node)
        self._levels = self.signals.levels  # in force, where the node carries no signal
        self._cap_rule: CapRule | None = None  # as the round began
        self._reports_players = False
        self._read_in_round = -np.inf
        self._held_scores: dict[object, Scores] = {}
        self._num_held = 0

    def amend(self, withdrawn: list[Statement], added: list[Statement]) -> None:
        """Withdraw some statements and add others, which are pending until the node confirms."""
        self.controller.amend(withdrawn, added)
        self._control_evidence.on_amended(withdrawn, added)

    def buffer_scores(self, key: object, scores: Scores) -> None:
        """Keep scores from REST or from a skipped indication, to count when a round ends."""
        if self._num_held < _MAX_HELD_SCORES:
            self._held_scores[key] = scores
            self._num_held += 1 + len(scores.value)

    def on_indication(self, indication: Indication) -> Control | None:
        """Return the control to send: none between control periods, or with no RIC."""
        return self.decide(self.measure(indication))

    def measure(self, indication: Indication) -> Usage:
        """The first half of `on_indication`. Training calls the halves, with claims of its own."""
        tick, node = indication.tick, self.node
        if tick <= self.tick:
            raise RefusalError(Cause.WRONG_STATE, f"tick {tick} came after tick {self.tick}")
        starts_round = tick // node.round_ticks != self.tick // node.round_ticks
        ends_round = node.ends_round(tick) or (starts_round and not node.ends_round(self.tick))
        changes = _blanks(indication, self._unmeasured) if self._unmeasured else {}
        if not self._takes_signals:
            changes["levels"] = self._levels = self.signals.levels if starts_round else self._levels
        if starts_round:
            self._cap_rule = self.signals.cap_rule
        if changes:
            indication = replace(indication, **changes)
        held = self._held_scores if ends_round else {}
        if held or len(indication.scores) > 1:
            indication = replace(indication, scores=by_round((*indication.scores, *held.values())))
        usage = self.controller.measure(indication)
        if held:
            self._held_scores, self._num_held = {}, 0
        self.tick = tick
        self.signals.advance((tick + 1) // node.round_ticks)
        return usage

    def decide(self, usage: Usage, claims: Claims | None = None) -> Control | None:
        """The second half of `on_indication`. Any `claims` take the place of the slicer's."""
        control = self.controller.decide(usage, claims)
        is_sent = control.tick == self.tick and self._takes_controls and not self._has_no_ric
        self._control_evidence.on_decided(self.tick, is_sent)
        return control if is_sent else None

    def after_send(self) -> list[RoundReport]:
        """Do the work that must not delay the control, and return the new reports on rounds."""
        controller = self.controller
        assert controller.latest, "decide comes first"
        usage, _, control = controller.latest
        reports = self._round_reports(usage)
        self.signals.keep(reports)
        self._control_evidence.on_usage(usage, controller.objectives, control)
        self._signal_evidence.on_indication(usage.indication)
        return reports

    def _round_reports(self, usage: Usage) -> list[RoundReport]:
        """Have the controller finish the tick, and add to its reports what players say."""
        players, number = self.players, self.tick // self.node.round_ticks
        players.observe(usage)
        if usage.indication.players:
            self._reports_players = True
            self.on_signal_read()
        is_last = self.node.ends_round(self.tick)
        given = players.take_scores(number) if is_last and players.has_players else None
        reports = self.controller.after_send(given)
        if is_last:
            rule, no_rule = self._cap_rule, np.full(self.node.shape[1], np.nan)
            reports[-1] = players.with_loads(reports[-1], usage)
            reports[-1] = replace(reports[-1], intensity=rule.intensity if rule else no_rule)
        if given and MeasurementKind.SCORES in self._unmeasured:
            others = (scores for scores in usage.indication.scores if scores.round == number)
            estimated = players.mean_score_of_all((given, *others))
            reports[-1] = replace(reports[-1], estimated_score=estimated)
        return reports

    def on_checked(self, slice_index: int, why_not: str | None) -> None:
        """Note that commissioning saw a slice obey a cap, or else why it did not."""
        if rates := self._control_evidence.rates:
            rates.note(slice_index, why_not)

    def next_signal(self) -> Signal | None:
        """Return the signal to send now, if there is one."""
        if not (signal := self.signals.take()):
            return None
        if self._reports_players:
            caps = self.caps()
            is_capped = np.isfinite(caps.max_kbps)
            signal = replace(signal, caps=Caps(caps.ue_id[is_capped], caps.max_kbps[is_capped]))
        elif not self._takes_signals:
            return None
        self._signal_evidence.on_sent()
        return signal

    def on_outcome(self, outcome: ControlOutcome) -> None:
        """Take the node's answer to a control or a signal."""
        if isinstance(outcome.request, Signal):
            self._signal_evidence.on_outcome(outcome.request, outcome, self.tick)
        else:
            self._control_evidence.on_outcome(outcome.request, outcome, self.controller.objectives)
            self.controller.on_outcome(outcome)

    def caps(self) -> Caps:
        """Return the cap of each UE that the node reports, by the newest signal."""
        guaranteed_kbps = self.controller.objectives.threshold[Metric.THROUGHPUT]
        return self.players.caps(self.signals.levels, self.signals.cap_rule, guaranteed_kbps)

    def max_kbps(self, ue_id: Ints) -> Floats:
        """Return these UEs' caps on the downlink bit rate: inf for none, NaN for an unknown UE."""
        return self.caps().of(ue_id, unlisted=np.nan)

    def exchange_with_players(
        self, ue_id: Ints, wanted_kbps: Floats, offered_kbps: Floats, score: Floats
    ) -> Floats:
        """Take the fields of `Players` from a gateway, and return their `max_kbps`."""
        self.players.report(Players(ue_id, wanted_kbps, offered_kbps, score))
        self.on_signal_read()
        return self.max_kbps(ue_id)

    def on_signal_read(self) -> None:
        """Note that an application has asked the xApp for its signal."""
        self._read_in_round = self.signals.round

    def control_fault(self) -> NotApplied | None:
        """Return what keeps every statement from being applied, if anything does."""
        if not self._takes_controls:
            return NotApplied(NotAppliedKind.UNSUPPORTED, "takes no controls")
        return _NO_RIC if self._has_no_ric else self._control_evidence.fault()

    def statement_faults(self) -> dict[Statement, NotApplied]:
        """Return the statements that are not applied although controls are."""
        return self._control_evidence.faults(self.controller.objectives)

    def signal_fault(self, levels: Ints | None = None) -> NotApplied | None:
        """Say why signals are not applied, or why these `levels` are not if they are given."""
        if self._takes_signals:
            return self._signal_evidence.fault(levels)
        # Levels that applications read from the xApp count as applied for a lifetime after a read.
        is_unread = self.signals.round > self._read_in_round + SIGNAL_LIFETIME_ROUNDS
        return _UNREAD if is_unread else None

    @property
    def _has_no_ric(self) -> bool:
        return bool(self.controller.latest and self.controller.latest.claims.no_ric)
