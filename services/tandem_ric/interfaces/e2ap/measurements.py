"""Which KPM measurements are asked of OCUDU's DU, and how they become one `Report` a period.

What the DU's values are, by its source and by runs of it:

    DRB.UEThpDl, DRB.UEThpUl   RLC PDU bytes over the last RLC period, in kbit/s. It is a mean, not
                               3GPP's rate during bursts. Of a UE's bearers, only the one that
                               reported last counts.
    DRB.RlcSduDelayDl          In 0.1 ms: the summed waits of the SDUs that left in that period,
                               over the number that were accepted. It has no value if either is 0.
    RRU.PrbUsedDl, ...Ul       PRBs per slot of that direction over the last scheduler period,
                               rounded down. The two periods are equally long, but not aligned.

The DU repeats a UE's last DRB values until RLC gives it new ones. RLC gives none while the three
timers of that bearer are over a period apart, which lasts once a busy host has let them slip.

One subscription has up to three actions. The DU goes through them in order in each period, and
skips one that has no UE:

    style 4   the UEs that have a data bearer
    style 5   in test mode, the test UEs by id, since style 4 omits those with no bearer
    style 1   the node, which is always reported, and so ends the period
"""

from enum import IntEnum
from math import inf, nan

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.e2ap.kpm import Measurements, UeValues, Value
from tandem_ric.interfaces.ocudu.config import MAX_KPM_DELAY_PERIOD_MS, GnbConfig
from tandem_ric.interfaces.ocudu.messages import BothWays, Report, UeKey, UeReport

# These must come first in style 4. The DU indexes each measurement's list without looking at its
# length, and a list of PRBs may be empty: as the first, that reads a null pointer, and later it
# reads the previous measurement again.
_RLC = ("DRB.UEThpDl", "DRB.UEThpUl", "DRB.RlcSduDelayDl")
_PRBS = ("RRU.PrbUsedDl", "RRU.PrbUsedUl")
_UNKNOWN = (nan, nan)
# Test UEs get F1AP ids from 0 up, and a failed attachment uses one up. Design choice.
_SPARE_TEST_IDS = 16
# Design limit: an indication for more test UEs would pass the 9,100 bytes that OCUDU can send.
_MAX_TEST_IDS = 160
# Design choice: rounding down to whole PRBs then puts at most 10% of error in a rate per PRB.
_MIN_PRBS = 5
# Design choice: the most that PRBs and throughput may change from one report to the next, as a
# share of the larger value, for their two periods to count as the same.
_MAX_CHANGE = 0.1
# Design choice: an SDU that waits only for a grant leaves within a few slots or one TDD period.
_SCHEDULING_DELAY_MS = 10.0
# Design choice: true delays, in steps of 10 µs, are hardly ever the same this many more times.
_STALE_REPEATS = 4
# The DU counts a UE that has left in the node's throughput until its next sweep, once a second.
_DEPARTED_UE_MS = 2000


class Action(IntEnum):
    """The subscription's actions. Each has its report style as its id."""

    BEARER_UES = 4
    TEST_UES = 5
    NODE = 1


class ReportCollector:
    """Gives the actions to subscribe with, and gathers their indications into reports.

    Attributes:
        stale_ms: The longest that the DU has now been repeating a busy UE's DRB values.
    """

    def __init__(self, config: GnbConfig) -> None:
        self._period_ms = period_ms = config.report_period_ms
        # The DU keeps only its last cell's PRBs, and looks any cell's UE up among them.
        has_prbs = len(config.cells) == 1
        self._cell = 0 if has_prbs else None
        self._of_bearers = Measurements(_RLC + _PRBS if has_prbs else _RLC, period_ms)
        self._of_test_ues = Measurements(_PRBS, period_ms)
        self._test_ids = set(range(len(config.test_rntis) if has_prbs else 0))

        self.actions: dict[int, bytes] = {}
        self.actions[Action.BEARER_UES.value] = self._of_bearers.of_ues_in_slices()
        if self._test_ids:
            ids = range(min(len(self._test_ids) + _SPARE_TEST_IDS, _MAX_TEST_IDS))
            self.actions[Action.TEST_UES.value] = self._of_test_ues.of_ues(ids)
        self._of_node = Measurements(_RLC[:1], period_ms)
        self.actions[Action.NODE.value] = self._of_node.of_node()

        self._ues: dict[int, UeReport] = {}  # of this period
        self._previous: dict[int, UeReport] = {}
        self._repeats: dict[int, tuple[list[Value], int]] = {}  # each UE's last DRB values
        self.stale_ms = 0
        self._arrived_at_s: float | None = None
        self._is_settled = False  # whether this period has had its report, or its refusal
        self._periods_unexplained = 0  # in a row, with throughput but no UE

    def add(self, action: int, message: bytes, arrived_at_s: float) -> Report | None:
        """Take an indication message, and return the period's report as soon as it is whole.

        Raises:
            RefusalError: The period gets no report, since that would lack UEs.
        """
        if action not in self.actions:
            raise RefusalError(Cause.SEMANTIC_ERROR, f"an indication is of unknown action {action}")
        if action == Action.BEARER_UES:
            self._start_period()  # in case the last one's end was lost
        if self._arrived_at_s is None:
            self._arrived_at_s = arrived_at_s
        report = None
        try:
            if not self._is_settled and self._read(action, message):
                report = Report(list(self._ues.values()), self._arrived_at_s)
                self._is_settled = True
        except RefusalError:
            self._is_settled = True
            raise
        finally:
            if action == Action.NODE:
                self._start_period()
        return report

    def _start_period(self) -> None:
        if self._arrived_at_s is not None:
            self._previous, self._ues = self._ues, {}
        self._arrived_at_s, self._is_settled = None, False

    def _read(self, action: int, message: bytes) -> bool:
        """Note the UEs of a message, and return whether the period can have no others."""
        if action == Action.BEARER_UES:
            self._add_bearer_ues(self._of_bearers.read(message))
            return self._ues.keys() >= self._test_ids
        if action == Action.TEST_UES:
            self._add_test_ues(self._of_test_ues.read(message))
        elif not self._ues:
            self._check_no_ue_is_served(*self._of_node.read_node(message))
        return True

    def _check_no_ue_is_served(self, node_kbps: Value) -> None:
        is_serving = _measured(node_kbps) > 0
        self._periods_unexplained = self._periods_unexplained + 1 if is_serving else 0
        if (self._periods_unexplained - 1) * self._period_ms > _DEPARTED_UE_MS:
            raise RefusalError(
                Cause.RESOURCE_LIMIT,
                "the gNB serves UEs but reports none. OCUDU drops an indication of over 9,100 "
                "bytes, which about 70 UEs fill; use ws:// for more",
            )

    def _add_bearer_ues(self, ues: UeValues) -> None:
        # The DU takes a UE's index as its place in a list with no gaps. After a UE has left, those
        # above it get a neighbour's PRBs, and the last gets none. A value that it copied from the
        # delay is not an integer.
        are_prbs_sound = self._cell is not None and all(
            type(prbs) is int for values in ues.values() for prbs in values[len(_RLC) :]
        )
        self._periods_unexplained = 0
        earlier, self._repeats, self.stale_ms = self._repeats, {}, 0
        for f1ap_id, values in ues.items():
            dl_kbps, ul_kbps, delay, *prbs = map(_measured, values)
            used = (prbs[0], prbs[1]) if are_prbs_sound else _UNKNOWN

            drb_values = values[: len(_RLC)]
            last_values, repeats = earlier.get(f1ap_id, ([], 0))
            # An idle UE's values are rightly the same, in either direction.
            is_busy = any(value > 0 for value in (dl_kbps, ul_kbps, *used))
            repeats = repeats + 1 if is_busy and drb_values == last_values else 0
            self._repeats[f1ap_id] = drb_values, repeats
            if repeats >= _STALE_REPEATS:
                dl_kbps = ul_kbps = delay = nan
                self.stale_ms = max(self.stale_ms, repeats * self._period_ms)

            served = (dl_kbps, ul_kbps)
            self._ues[f1ap_id] = UeReport(
                UeKey(self._cell, None, f1ap_id, has_bearer=True),
                served_kbps=served,
                buffer_kbit=(_queue_kbit(dl_kbps, delay / 10), nan),
                delay_ms=(delay / 10 if self._period_ms <= MAX_KPM_DELAY_PERIOD_MS else nan, nan),
                used_prbs=used,
                kbps_per_prb=_kbps_per_prb(served, used, self._previous.get(f1ap_id)),
            )

    def _add_test_ues(self, ues: UeValues) -> None:
        for f1ap_id, (dl_prbs, ul_prbs) in ues.items():
            key = UeKey(self._cell, None, f1ap_id, has_bearer=False)
            used = (_measured(dl_prbs), _measured(ul_prbs))
            self._ues.setdefault(f1ap_id, UeReport(key, used_prbs=used))


def _measured(value: Value) -> float:
    # A delay is negative once the DU's 32-bit sum of microseconds has overflowed.
    return float(value) if value is not None and 0 <= value < inf else nan


def _queue_kbit(kbps: float, delay_ms: float) -> float:
    """Return the mean queue by Little's law: throughput × delay. It is NaN if either is."""
    if delay_ms < _SCHEDULING_DELAY_MS:
        return 0.0
    return kbps * delay_ms / 1000 if kbps > 0 else nan


def _kbps_per_prb(kbps: BothWays, prbs: BothWays, previous: UeReport | None) -> BothWays:
    """Return throughput / (PRBs + 1/2), where both are steady. The half undoes rounding down."""
    if previous is None:
        return _UNKNOWN
    downlink, uplink = (
        kbps[d] / (prbs[d] + 0.5)
        if prbs[d] >= _MIN_PRBS
        and kbps[d] > 0
        and _is_steady(kbps[d], previous.served_kbps[d])
        and _is_steady(prbs[d], previous.used_prbs[d])
        else nan
        for d in (0, 1)
    )
    return downlink, uplink


def _is_steady(value: float, previous: float) -> bool:
    return abs(value - previous) <= _MAX_CHANGE * max(value, previous)
