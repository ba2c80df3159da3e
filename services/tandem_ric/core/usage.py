"""An indication turned into what every part of the controller asks of it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel, ratio
from tandem_ric.core.messages import NO_CQI, Cause, Demand, Indication, RefusalError
from tandem_ric.core.radio.oracle import Links, updated_average
from tandem_ric.core.radio.sharing import Membership, water_level
from tandem_ric.core.topology import NodeInfo

# Shares for a UE that has never had a CQI are sized as for the middle of the table.
_ASSUMED_CQI = 7
_NO_SUMS: tuple[float, ...] = (0.0,) * 7


class Unknown(IntEnum):
    """Bits that say what was not measured for at least one of a slice's UEs."""

    SERVED = 1
    BUFFER = 2
    WANTED = 4
    OFFERED = 8
    DELAY = 16  # of a UE that had data, or may have had
    CQI = 32  # in this tick or any before


class Usage(NamedTuple):
    """One tick's measurements. Names with `ue_` have shape (2, U), and the rest (2, C, S).

    All are finite, so that a slicer can always decide. A sum whose bit is set in `unknown` covers
    only the UEs that were measured: it is a lower bound, and must not be reported as the value.

    Attributes:
        ue_demand: What each UE's applications told, or else what arrived in its queue.
        demand_inferred: Whether nobody told any demand in a cell, shape (C,).
        ue_need_kbps: The rate that would empty each queue in the next tick, if arrivals go on as
            they were. A UE whose buffer is unknown may be backlogged, and needs the whole cell.
        wanted_kbps: What applications told, or else what was served or is queued.
        carried_kbit: Data with a measured delay that was served or is still queued.
        waited_ms_kbit: That data times its delay. Over `carried_kbit` it is the mean delay.
        kbps_per_prb: The mean over a slice's UEs, or 0 if it has none.
        prbs_per_kbps: The mean of its inverse: what a kbit/s costs if it may be any UE's.
        unknown: Bits of `Unknown`.
    """

    node: NodeInfo
    indication: Indication
    links: Links
    ue_demand: Demand
    demand_inferred: Bools
    ue_need_kbps: Floats
    ue_need_prbs: Floats
    need_prbs: Floats
    wanted_kbps: Floats
    offered_kbps: Floats
    served_kbps: Floats
    buffer_kbit: Floats
    carried_kbit: Floats
    waited_ms_kbit: Floats
    kbps_per_prb: Floats
    prbs_per_kbps: Floats
    unknown: Ints

    def where_known(self, values: Floats, kind: Unknown) -> Floats:
        """Return sums (2, C, S) as they may be reported: NaN where a UE lacks `kind`."""
        return np.where(self.unknown & kind, np.nan, values)

    def prbs_for(self, rate_kbps: Floats) -> Floats:
        """Return the PRBs with which round robin would serve slices at rates (N, 2, C, S)."""
        members, kbps_per_prb, _ = self.links
        return _prbs_for(
            rate_kbps, self.prbs_per_kbps, members.starts, self.ue_need_kbps, kbps_per_prb
        )


@kernel
def _prbs_for(
    rate_kbps: Floats, prbs_per_kbps: Floats, starts: Ints, need_kbps: Floats, kbps_per_prb: Floats
) -> Floats:
    prbs = np.zeros(rate_kbps.shape)
    for n, d, c, s in np.ndindex(rate_kbps.shape):
        unclaimed_kbps, group = float(rate_kbps[n, d, c, s]), c * rate_kbps.shape[3] + s
        if unclaimed_kbps > 0:
            span = int(starts[group]), int(starts[group + 1])
            level = water_level(unclaimed_kbps, need_kbps, kbps_per_prb, d, span)
            for ue in range(span[0], span[1]):
                given = min(float(need_kbps[d, ue] / kbps_per_prb[d, ue]), level)
                prbs[n, d, c, s] += given
                unclaimed_kbps -= given * kbps_per_prb[d, ue]
            prbs[n, d, c, s] += max(unclaimed_kbps, 0.0) * prbs_per_kbps[d, c, s]
    return prbs


@kernel
def _flows(
    served: float, buffer: float, earlier: float, told: tuple[bool, float, float], tick_s: float
) -> tuple[float, float, float, float, int]:
    """Return lower bounds on a UE's served rate, buffer, wanted and offered rates, and `Unknown`.

    Args:
        earlier: Its buffer a tick ago.
        told: Whether its demand is told, and if so the wanted and offered rates.
    """
    unknown = 0
    if np.isnan(served):
        served, unknown = 0.0, Unknown.SERVED.value
    growth_kbps = (buffer - earlier) / tick_s
    if np.isnan(buffer):
        buffer, unknown = 0.0, unknown | Unknown.BUFFER.value
    is_told, wanted, offered = told
    is_inexact = is_told or unknown > 0
    if not is_told or np.isnan(wanted):
        # A full queue hides arrivals, so whatever is queued counts as wanted.
        wanted = served + buffer / tick_s
        unknown |= Unknown.WANTED.value * is_inexact
    if not is_told or np.isnan(offered):
        offered = served if np.isnan(growth_kbps) else max(served + growth_kbps, 0.0)
        unknown |= Unknown.OFFERED.value * bool(is_inexact or np.isnan(growth_kbps))
    return served, buffer, wanted, offered, unknown


@kernel
def _plus(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, ...]:
    """Add rows of seven, which stay in registers as an array's would not."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5], a[6] + b[6]


@kernel
def _measure(
    cells: tuple[Ints, Ints, Floats, float],
    measured: tuple[Ints, Floats, Floats, Floats],
    demand: tuple[Bools, Floats, Floats],
    history: tuple[Ints, Floats, Floats],
) -> tuple[Floats, Floats, Ints, Bools]:
    """Return rows per UE and per slice, in the order in which `Meter.measure` unpacks them, then
    `unknown` and `demand_inferred`. The last CQIs in `history` are brought up to date.
    """
    ue_count, capacity, rate_table, tick_s = cells
    (cqi, served_kbps, buffer_kbit, delay_ms), (is_told, told_wanted, told_offered) = (
        measured,
        demand,
    )
    last_cqi, average_kbps, earlier_kbit = history
    per_ue, per_slice = np.empty((6, 2, len(cqi))), np.zeros((9, 2, *ue_count.shape))
    unknowns = np.zeros((2, *ue_count.shape), dtype=np.int64)
    inferred = np.ones(len(ue_count), dtype=np.bool_)
    for d in range(2):
        first = 0
        for c, s in np.ndindex(ue_count.shape):
            count, sums, rates, costs = int(ue_count[c, s]), _NO_SUMS, 0.0, 0.0
            for ue in range(first, first + count):
                told = bool(is_told[ue]), float(told_wanted[d, ue]), float(told_offered[d, ue])
                queue = float(buffer_kbit[d, ue]), float(earlier_kbit[d, ue])
                served, buffer, wanted, offered, unknown = _flows(
                    float(served_kbps[d, ue]), *queue, told, tick_s
                )
                inferred[c] &= not is_told[ue]
                if cqi[ue] != NO_CQI:
                    last_cqi[ue] = cqi[ue]
                has_cqi = last_cqi[ue] != NO_CQI
                rate = rate_table[d, last_cqi[ue] if has_cqi else _ASSUMED_CQI]
                average, need = average_kbps[d, ue], offered + buffer / tick_s
                if not unknown & Unknown.SERVED.value:
                    average = updated_average(average, served_kbps[d, ue])
                if unknown & Unknown.BUFFER.value:
                    need = max(need, capacity[d, c] * rate)

                data = served * tick_s + buffer
                is_timed = data > 0 and not np.isnan(delay_ms[d, ue])
                carried, waited = (data, data * delay_ms[d, ue]) if is_timed else (0.0, 0.0)
                is_idle = data == 0 and not unknown & (Unknown.SERVED.value | Unknown.BUFFER.value)
                unknown |= Unknown.DELAY.value * (not is_timed and not is_idle)
                unknowns[d, c, s] |= unknown | Unknown.CQI.value * (not has_cqi)

                asked = wanted if is_told[ue] else offered
                per_ue[0, d, ue], per_ue[1, d, ue], per_ue[2, d, ue] = rate, average, asked
                per_ue[3, d, ue], per_ue[4, d, ue], per_ue[5, d, ue] = offered, need, need / rate
                sums = _plus(sums, (need / rate, wanted, offered, served, buffer, carried, waited))
                rates, costs = rates + rate, costs + 1 / rate
            for row, value in enumerate((*sums, rates / max(count, 1), costs / max(count, 1))):
                per_slice[row, d, c, s] = value
            first += count
    return per_ue, per_slice, unknowns, inferred


class Meter:
    """Turns indications into `Usage`, following UEs by id as they come and go."""

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._declared: dict[int, tuple[Floats, int]] = {}
        self._members = Membership(np.zeros(node.shape[1:], dtype=np.int64))
        self._ue_id = self._cqi = np.zeros(0, dtype=np.int64)
        self._roll = b"", b""
        self._average_kbps = self._buffer_kbit = self._members.zeros
        self._everyone = np.ones(0, dtype=bool)

    def declare(self, ue_id: int, rates_kbps: Floats, until_tick: int) -> None:
        """Take an application's own word for its wanted and offered rates, shape (2, 2)."""
        self._declared[ue_id] = rates_kbps, until_tick

    def measure(self, indication: Indication) -> Usage:
        roll = indication.ue_count.tobytes(), indication.ue_id.tobytes()
        if roll != self._roll:
            self._regroup(indication)
            self._roll = roll
        node = self._node
        per_ue, per_slice, unknown, inferred = _measure(
            (indication.ue_count, node.prbs, node.kbps_per_prb, node.tick_s),
            (indication.cqi, indication.served_kbps, indication.buffer_kbit, indication.delay_ms),
            self._told_demand(indication),
            (self._cqi, self._average_kbps, self._buffer_kbit),
        )
        kbps_per_prb, self._average_kbps, wanted_kbps, offered_kbps, *needs = per_ue
        self._buffer_kbit = indication.buffer_kbit
        links = Links(self._members, kbps_per_prb, self._average_kbps)
        demand = Demand(wanted_kbps, offered_kbps)
        return Usage(node, indication, links, demand, inferred, *needs, *per_slice, unknown)  # type: ignore[call-arg]

    def _told_demand(self, indication: Indication) -> tuple[Bools, Floats, Floats]:
        """Return whose demand is told (U,), and their wanted and offered rates (2, U)."""
        is_told = self._everyone if indication.demand else ~self._everyone
        demand = indication.demand or Demand(self._members.zeros, self._members.zeros)
        if not self._declared:
            return is_told, demand.wanted_kbps, demand.offered_kbps
        self._declared = {
            ue: said for ue, said in self._declared.items() if said[1] >= indication.tick
        }
        has_declared = np.isin(indication.ue_id, list(self._declared))
        rates_kbps = np.array((demand.wanted_kbps, demand.offered_kbps))
        for ue in np.flatnonzero(has_declared):
            rates_kbps[..., ue] = self._declared[indication.ue_id[ue]][0]
        return is_told | has_declared, rates_kbps[0], rates_kbps[1]

    def _regroup(self, indication: Indication) -> None:
        if len(np.unique(indication.ue_id)) < len(indication.ue_id):
            raise RefusalError(Cause.SEMANTIC_ERROR, "ue_id names a UE twice")
        _, was, now = np.intersect1d(self._ue_id, indication.ue_id, return_indices=True)
        members, cqi = Membership(indication.ue_count), np.full(len(indication.ue_id), NO_CQI)
        average_kbps, buffer_kbit, stayed = np.zeros((3, 2, len(indication.ue_id)))
        average_kbps[:, now], stayed[:, now] = self._average_kbps[:, was], 1
        buffer_kbit[:, now], cqi[now] = self._buffer_kbit[:, was], self._cqi[was]
        # From an average of 0, proportional fair would give a newcomer its whole slice for seconds.
        usual_kbps = ratio(members.total(average_kbps), members.total(stayed))
        self._average_kbps = np.where(stayed, average_kbps, members.spread(usual_kbps))
        self._members, self._ue_id, self._buffer_kbit = members, indication.ue_id, buffer_kbit
        self._cqi, self._everyone = cqi, np.ones(len(cqi), dtype=bool)
