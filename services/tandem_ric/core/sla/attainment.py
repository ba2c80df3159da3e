"""Tracking a node's SLAs tick by tick: their open windows, their weights and their record."""

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.radio.link import PACKET_KBIT
from tandem_ric.core.sla.fulfilment import SlaRecord
from tandem_ric.core.sla.headroom import Headroom
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.pooling import WindowRates
from tandem_ric.core.sla.statements import Metric, Sla, Statement
from tandem_ric.core.sla.windows import Window, judge_delay, judge_rate
from tandem_ric.core.usage import Unknown, Usage

# A window is judged on the ticks that were reported, if they are at least this part of it. Chosen,
# so that a default window survives the loss of two ticks.
_REPORTED_SHARE = 0.8
# The step size of `multiplier_step`, and the bound on its sum. Chosen, so that a weight moves over
# tens of windows and by a factor of 20 at most. The shipped model was trained with these and the
# next three.
_MULTIPLIER_GAIN = 0.1
MAX_LOG_MULTIPLIER = 3.0
# Multipliers aim above σ, by this part of the misses that it allows but by no more than the cap.
# Chosen: aiming at σ itself would leave attainment below it half of the time.
_RESERVE, _RESERVE_CAP = 0.4, 0.1
# The exponent of `log_prior`. Chosen, so that a 99% SLA starts with ten times a 50% one's weight.
_PRIOR_POWER = 0.6
# Signals spare this multiple of a guarantee. Chosen a little above 1, since some data is still
# queued when the window ends.
_PROTECTION_MARGIN = 1.1


def multiplier_step(met: Bools, probability: Floats) -> Floats:
    """Return the change in an SLA's log multiplier after a window: g·(missed − a) / √(a·(1 − a)).

    This is dual ascent on the constraint P(met) ≥ σ, with gain g. The allowed miss rate a is 1 − σ
    less a reserve. Dividing by the outcome's standard deviation makes a 99% SLA react as promptly
    as a 50% one.
    """
    misses = 1 - probability
    allowed = np.maximum(misses - np.minimum(_RESERVE * misses, _RESERVE_CAP), 1e-4)
    step: Floats = _MULTIPLIER_GAIN * (~met - allowed) / np.sqrt(allowed * (1 - allowed))
    return step


def log_prior(probability: Floats) -> Floats:
    """Return the log weight that an SLA with probability σ starts with, −0.6·ln(1 − σ)."""
    prior: Floats = -_PRIOR_POWER * np.log(np.maximum(1 - probability, 1e-3))
    return prior


@kernel
def _sla_kbps(threshold: Floats, offered_kbps: Floats, buffer_kbit: Floats) -> Floats:
    """Return the rate that keeps each SLA, shape (metrics, 2, C, S) like its threshold."""
    rate_kbps = threshold.copy()
    for m, d, c, s in np.ndindex(threshold.shape):
        if m == Metric.DELAY.value and threshold[m, d, c, s] > 0:
            # Keep up with arrivals, and clear the queue and one more packet within the bound.
            clearing_kbps = (buffer_kbit[d, c, s] + PACKET_KBIT) / (threshold[m, d, c, s] / 1000)
            rate_kbps[m, d, c, s] = offered_kbps[d, c, s] + clearing_kbps
    return rate_kbps


def _due_kbps(usage: Usage, guarantee_kbps: Floats) -> Floats:
    """Return the demand that a tick's guarantees (2, C, S) are judged on.

    It is what was wanted, where that is traffic that arrived. Closed-loop applications send only
    as fast as they are served, and an inferred demand counts a queue again in every tick. For those
    it is what was served or is queued, up to the guarantee, which so holds while there is data.
    A summed guarantee counts whole, since any one cell may be the only one with data.
    """
    closed_loop, is_inferred = usage.node.closed_loop, usage.demand_inferred
    if not closed_loop and not np.count_nonzero(is_inferred):
        return usage.wanted_kbps
    by_queue = np.repeat(is_inferred[:, None], usage.node.shape[2], axis=1)
    by_queue[:, closed_loop] = True
    waiting_kbps = usage.served_kbps + usage.buffer_kbit / usage.node.tick_s
    has_queue = usage.unknown & Unknown.BUFFER.value == 0
    return np.where(
        by_queue & has_queue, np.minimum(waiting_kbps, guarantee_kbps), usage.wanted_kbps
    )


@kernel
def _add_tick(
    sums: Floats,
    unknowns: Ints,
    threshold: Floats,
    window_ticks: Ints,
    has_sla: Bools,
    served: Floats,
    wanted: Floats,
    waited: Floats,
    carried: Floats,
    unknown: Ints,
    tick: int,
) -> tuple[Bools, bool]:
    """Add to `Attainment.open_window` and its unknowns. Return which end, and whether any does."""
    closed = np.zeros(has_sla.shape, dtype=np.bool_)
    for m, d, c, s in np.ndindex(has_sla.shape):
        if has_sla[m, d, c, s]:
            at, own = (m, d, c, s), (d, c, s)
            # Windows are aligned to the node's ticks, so that all SLAs of one length end together.
            closed[at] = (tick + 1) % window_ticks[at] == 0
            unknowns[at] |= unknown[own]
            if m == Metric.DELAY.value:
                added = 1.0, float(threshold[at]), float(waited[own]), float(carried[own])
            elif unknown[own] & Unknown.SERVED.value:
                added = 1.0, 0.0, 0.0, 0.0  # or a slicer would take the slice to be far behind
            else:
                added = 1.0, float(threshold[at]), float(served[own]), float(wanted[own])
            for row, value in enumerate(added):
                sums[row, m, d, c, s] += value
    return closed, bool(closed.any())


@kernel
def _judge_windows(
    closed: Bools,
    sums: Floats,
    unknowns: Ints,
    threshold: Floats,
    window_ticks: Ints,
    ended: Floats,
    coverage: Floats,
) -> Ints:
    """Return the `Window` of each SLA, and write the coverage of those that are `closed`."""
    outcomes = np.full(closed.shape, Window.OPEN.value)
    for m, d, c, s in np.ndindex(closed.shape):
        at = m, d, c, s
        if closed[at]:
            (ticks, promised, achieved, volume), unknown = sums[:, m, d, c, s], int(unknowns[at])
            if not ended[at] and ticks < window_ticks[at]:
                outcomes[at] = Window.VOID.value
            elif ticks < _REPORTED_SHARE * window_ticks[at]:
                unknowns[at] |= Unknown.SERVED.value
                outcomes[at], coverage[at] = Window.UNMEASURED.value, np.nan
            elif m == Metric.DELAY.value:
                bound_ms = float(threshold[at])
                outcomes[at], coverage[at] = judge_delay(achieved, volume, bound_ms, unknown)
            else:
                outcomes[at], coverage[at] = judge_rate(achieved, promised, volume, unknown)
            ended[at] += 1
    return outcomes


@kernel
def _remaining_kbps(threshold: Floats, window_ticks: Ints, achieved: Floats) -> Floats:
    """Return the rate that would complete each guarantee's window, with its margin, in one tick."""
    rate = Metric.THROUGHPUT.value
    owed = _PROTECTION_MARGIN * threshold[rate] * window_ticks[rate]
    remaining: Floats = np.maximum(owed - achieved[rate], 0.0)
    return remaining


class Attainment:
    """How every SLA of a node is doing. Arrays have shape (metrics, 2, C, S).

    A window's *coverage* is at least 1 when it meets its SLA: served over owed for throughput,
    threshold over mean delay for delay. A slice is owed the smaller of its guarantee and what its
    applications wanted before the signal, so an idle window is met.

    Attributes:
        record: What is reported. Each cell under a summed guarantee has the record of the sum.
            The other attributes are about the cell's own part, which is what it can act on.
        need_prbs: What each SLA takes in a tick at the present CQI, with round robin.
        closed, judged: Which windows ended with the last tick, and which of those were judged.
        coverage: Of the last window that ended; NaN if it is unknown.
        summed_windows: This node's last window under each summed guarantee.
        log_multiplier: The Lagrange multiplier, which grows while an SLA is missed too often.
        log_weight: Each SLA's weight in DUAC's objective: its multiplier times a prior from σ.
        open_window: Four sums over the ticks of the open windows, shape (4, metrics, 2, C, S): of
            1, of the threshold, of what was achieved (served rate, or delay times data), and of
            the volume (wanted rate, or data).
    """

    def __init__(self, objectives: Objectives) -> None:
        self.objectives = objectives
        shape = objectives.threshold.shape
        self.record = SlaRecord(shape)
        self.windows, self.met = self.record.windows, self.record.met
        self.need_prbs = np.zeros(shape)
        self.headroom = Headroom(shape[1:])
        self._history = np.zeros((3, *shape))
        self.coverage, self.log_multiplier, self._ended = self._history
        self._tick = -1
        self.closed = self.judged = self._none = np.zeros(shape, dtype=bool)
        self.any_closed = False
        self.summed_windows: dict[Statement, WindowRates] = {}
        self._update_weights()
        self.open_window = np.zeros((4, *shape))
        self._ticks, _, self._achieved, self._volume = self.open_window
        self._unknown = np.zeros(shape, dtype=np.int64)

    def switch_to(self, objectives: Objectives) -> None:
        """Follow new objectives. SLAs that did not change keep their record."""
        changed = objectives.sla != self.objectives.sla
        self._history[:, changed] = self.open_window[:, changed] = self._unknown[changed] = 0
        self.record.forget(changed)
        for statement in self.summed_windows.keys() - objectives.pooled:
            del self.summed_windows[statement]
        self.objectives = objectives
        self._update_weights()

    def _update_weights(self) -> None:
        self.log_weight = self.log_multiplier + log_prior(self.objectives.probability)

    def add(self, usage: Usage) -> None:
        """Add a tick, and judge the windows that have ended."""
        objectives, tick = self.objectives, usage.indication.tick
        self.closed, self.judged, self.any_closed = self._none, self._none, False
        if tick > self._tick + 1:
            window, is_open = tick // objectives.window_ticks, self._ticks > 0
            passed = window - (self._tick + 1) // objectives.window_ticks
            self._close((passed > 0) & is_open)
            self.record.add_lost(np.maximum(passed - is_open, 0) * (self._ended > 0))
        self._tick = tick
        slas = objectives.threshold, objectives.window_ticks, objectives.has_sla
        due_kbps = _due_kbps(usage, objectives.whole_threshold[Metric.THROUGHPUT])
        measured = usage.served_kbps, due_kbps, usage.waited_ms_kbit, usage.carried_kbit
        ends, any_ends = _add_tick(
            self.open_window, self._unknown, *slas, *measured, usage.unknown, tick
        )
        if any_ends:
            self._close(ends)
        rates_kbps = _sla_kbps(objectives.threshold, usage.offered_kbps, usage.buffer_kbit)
        self.need_prbs = usage.prbs_for(rates_kbps)

    def add_summed(self, sla: Sla, outcome: Window) -> None:
        """Record a window of a guarantee's sum, in each of this node's cells under it."""
        outcomes = np.full(self.closed.shape, Window.OPEN.value)
        outcomes[sla.metric, *self.objectives.places[sla]] = outcome
        self.record.add(outcomes, self.objectives.probability)

    def _close(self, ends: Bools) -> None:
        objectives, open_windows = self.objectives, (self.open_window, self._unknown)
        slas = objectives.threshold, objectives.window_ticks
        outcomes = _judge_windows(ends, *open_windows, *slas, self._ended, self.coverage)
        met = outcomes == Window.MET.value
        judged = met | (outcomes == Window.MISSED.value)
        step = multiplier_step(met[judged], objectives.probability[judged])
        moved = self.log_multiplier[judged] + step
        self.log_multiplier[judged] = np.clip(moved, -MAX_LOG_MULTIPLIER, MAX_LOG_MULTIPLIER)
        self._update_weights()
        if objectives.pooled:
            self._sum_over_cells(outcomes)
            outcomes[objectives.summed] = Window.OPEN
        self.record.add(outcomes, objectives.probability)
        self.open_window[:, ends] = self._unknown[ends] = 0
        self.closed, self.judged, self.any_closed = self.closed | ends, self.judged | judged, True

    def _sum_over_cells(self, outcomes: Ints) -> None:
        for sla in (each for each in self.objectives.pooled if isinstance(each, Sla)):
            at = sla.metric, *self.objectives.places[sla]
            if outcomes[at][0] not in (Window.OPEN, Window.VOID):
                self.summed_windows[sla] = WindowRates(
                    number=int(self._ended[at][0]),
                    served_kbps=float((self._achieved[at] / self._ticks[at]).sum()),
                    wanted_kbps=float((self._volume[at] / self._ticks[at]).sum()),
                    unknown=int(np.bitwise_or.reduce(self._unknown[at])),
                )

    def protected_kbps(self) -> Floats:
        """Return the demand that signals must spare in the next tick, shape (2, C, S).

        It is all that the window's guarantee still lacks, because demand that is held back now
        may not come again before the window ends. Only what was served counts: what was offered may
        be stuck in a weak UE's queue, or dropped.
        """
        objectives = self.objectives
        return _remaining_kbps(objectives.threshold, objectives.window_ticks, self._achieved)
