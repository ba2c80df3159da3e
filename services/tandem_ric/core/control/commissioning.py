"""Commissioning a node: what it reports, and whether each slice's rate follows a brief cap."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from tandem_ric.core.arrays import Floats, ratio
from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.ratio_evidence import lag_ticks, span_ticks, tolerance
from tandem_ric.core.control.summary import number_or_none
from tandem_ric.core.messages import NO_CQI, Indication
from tandem_ric.core.ratios import percent_for, prbs_of
from tandem_ric.core.topology import NO_SST, Direction
from tandem_ric.core.usage import Unknown, Usage

# With fewer PRBs in use, half of them is within `tolerance` of all of them.
_LEAST_PRBS = 6
# The cap for slices with no traffic to test it. Chosen to show in any busy UE's rate.
_IDLE_PERCENT = 25
_CHANGED = "its traffic changed by itself; try again"
_NO_RATE = "the node gave no usable rate for its UEs; see the xApp's log"

type _Steps[Result] = Generator[None, Usage, Result]


@dataclass(frozen=True, slots=True)
class SliceCheck:
    """What a cap did to one slice.

    Attributes:
        follows: Whether its traffic followed the cap. None if that could not be tested.
        kbps, prbs: Before, under and after the cap, in `direction` and summed over cells.
        delay_ms: From the cap to the first report that was wholly under it, in the node's time.
    """

    name: str
    follows: bool | None
    explanation: str
    cap_percent: int | None = None
    direction: str | None = None
    kbps: list[float | None] | None = None
    prbs: list[float | None] | None = None
    delay_ms: float | None = None


def _measurements(indication: Indication) -> dict[str, bool]:
    """Return whether a report has any value of each kind."""
    per_ue = indication.served_kbps, indication.buffer_kbit, indication.delay_ms
    rate, buffer, delay = (bool(np.isfinite(values).any()) for values in per_ue)
    return {
        "RATE": rate,
        "CQI": bool((indication.cqi != NO_CQI).any()),
        "BUFFER": buffer,
        "DELAY": delay,
        "USED_PRBS": bool(np.isfinite(indication.used_prbs).any()),
        "DEMAND": indication.demand is not None,
        "SCORES": bool(indication.scores),
    }


def _prbs(ticks: list[Usage]) -> Floats:
    """Return the PRBs used in each tick, shape (T, 2, C, S); NaN where nothing tells."""
    return np.array([np.where(u.has_no_usage(), np.nan, u.used_prbs()) for u in ticks])


def _mean_prbs(ticks: list[Usage]) -> Floats:
    """Return the mean over the ticks that tell, shape (2, C, S); NaN unless most do."""
    prbs = _prbs(ticks)
    count = np.isfinite(prbs).sum(axis=0)
    return ratio(np.nansum(prbs, axis=0), count * (2 * count > len(ticks)), empty=np.nan)


def _kbps(ticks: list[Usage]) -> Floats:
    """Return the mean rates, shape (2, C, S); NaN where one was not measured."""
    means: Floats = np.mean([u.where_known(u.served_kbps, Unknown.SERVED) for u in ticks], axis=0)
    return means


class Commissioning:
    """Caps each slice in turn to half of what it uses, and then lets it go. Call `step` each tick.

    Attributes:
        measured: The kinds of measurement that had a value.
        slices: The findings so far.
    """

    def __init__(self, context: NodeContext, why_no_caps: str | None) -> None:
        self._context, self._node = context, context.node
        self._lag_ticks, self._span_ticks = lag_ticks(self._node), span_ticks(self._node)
        self.measured: set[str] = set()
        self.slices: dict[int, SliceCheck] = {}
        self.is_done = False
        self._steps = self._run(why_no_caps)
        next(self._steps)

    def step(self, usage: Usage) -> None:
        self.measured |= {kind for kind, has in _measurements(usage.indication).items() if has}
        try:
            self._steps.send(usage)
        except StopIteration:
            self.stop()

    def stop(self) -> None:
        self._context.controller.probe, self.is_done = None, True

    def _watch(self, num_ticks: int) -> _Steps[list[Usage]]:
        ticks = []
        for _ in range(num_ticks):
            ticks.append((yield))
        return ticks

    def _run(self, why_no_caps: str | None) -> _Steps[None]:
        node = self._node
        first = yield from self._watch(2 * self._span_ticks)
        busiest = np.nan_to_num(_mean_prbs(first)).max(axis=(0, 1))
        locked = node.rrm_policy.locked if node.rrm_policy else ("",) * node.shape[2]
        idle = []
        for index, name in enumerate(node.slice_names):
            if node.slice_ids[index].sst == NO_SST:
                continue
            if why := locked[index] or why_no_caps:
                self.slices[index] = SliceCheck(name, None, f"left alone: the node {why}")
            elif busiest[index] < _LEAST_PRBS:
                idle.append(index)
            else:
                self.slices[index] = yield from self._check_busy(index)
        if idle:
            yield from self._check_idle(idle)

    def _cap(self, indices: list[int], percent: int) -> _Steps[tuple[list[Usage], str | None]]:
        """Cap some slices for a while. Return those ticks, and any refusal by the node."""
        self._context.controller.probe = probe = np.full(self._node.shape[1:], 100)
        probe[:, indices] = percent
        yield  # the control that follows this report is the first with the cap
        ticks = yield from self._watch(self._lag_ticks + 2 * self._span_ticks)
        self._context.controller.probe = None
        fault = self._context.control_fault()
        yield from self._watch(1 + self._lag_ticks)
        return ticks, fault.why if fault else None

    def _check_busy(self, index: int) -> _Steps[SliceCheck]:
        node, name = self._node, self._node.slice_names[index]
        before = yield from self._watch(self._span_ticks)
        used = np.nan_to_num(_mean_prbs(before))
        own = used[..., index]
        # The downlink is preferred, since the uplink's PRBs also carry the PUCCH.
        d = int(own[Direction.DOWNLINK].max() < max(own[Direction.UPLINK].max() / 2, _LEAST_PRBS))
        at = d, int(own[d].argmax()), index
        if used[at] < _LEAST_PRBS:
            return SliceCheck(name, None, _CHANGED)
        percent = int(percent_for(used / 2, node.prbs)[at])
        ticks, refusal = yield from self._cap([index], percent)
        during, after = ticks[-self._span_ticks :], (yield from self._watch(self._span_ticks))

        cap = prbs_of(np.full(node.shape[1:], percent), node.prbs).astype(np.float64)
        most, phases = (cap + tolerance(cap))[at], (before, during, after)
        was, under, then = (_mean_prbs(phase)[at] for phase in phases)
        follows, why, delay_ms = None, _CHANGED, None
        if refusal:
            follows, why = False, f"the node {refusal}"
        elif np.isnan(under + then):
            why = _NO_RATE
        elif under > most:
            follows = False
            ignored = (
                f"acknowledged a cap of {cap[at]:.0f} PRBs on this slice, but its rates contradict "
                f"that: it went on using {under:.0f}"
            )
            why = f"the node {ignored}"
            self._context.on_checked(index, ignored)
        elif min(was, then) > most:
            follows, why = True, "its traffic followed the cap, and came back"
            first_under = int((_prbs(ticks)[:, *at] <= most).argmax())
            delay_ms = (first_under + 1.0) * node.tick_ms
            self._context.on_checked(index, None)
        kbps = [number_or_none(_kbps(phase)[d, :, index].sum()) for phase in phases]
        prbs = [number_or_none(_mean_prbs(phase)[d, :, index].sum()) for phase in phases]
        return SliceCheck(
            name, follows, why, percent, Direction(d).name.lower(), kbps, prbs, delay_ms
        )

    def _check_idle(self, indices: list[int]) -> _Steps[None]:
        """Cap these slices together, and say whether that changed anything in the whole node."""
        before = yield from self._watch(self._span_ticks)
        ticks, refusal = yield from self._cap(indices, _IDLE_PERCENT)
        was, under = (
            np.nansum(_mean_prbs(phase)[Direction.DOWNLINK])
            for phase in (before, ticks[-self._span_ticks :])
        )
        why = (
            f"the node acknowledged a cap of {_IDLE_PERCENT}%, but too little traffic is known to "
            f"be this slice's to confirm it. All slices used {was:.0f} downlink PRBs before, and "
            f"{under:.0f} under it"
        )
        has_ues = before[-1].indication.ue_count.any(axis=0)
        has_no_rate = has_ues & np.isnan(_kbps(before)).any(axis=(0, 1))
        for index in indices:
            self.slices[index] = SliceCheck(
                self._node.slice_names[index],
                False if refusal else None,
                f"the node {refusal}" if refusal else _NO_RATE if has_no_rate[index] else why,
                _IDLE_PERCENT,
            )
