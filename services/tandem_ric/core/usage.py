"""Per-UE and per-slice measurements, derived from an indication."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, Ints, kernel
from tandem_ric.core.messages import NO_CQI, Cause, Demand, Indication, RefusalError
from tandem_ric.core.radio.oracle import Links, updated_average, with_newcomers
from tandem_ric.core.radio.regrouping import Regrouping
from tandem_ric.core.radio.sharing import Membership, water_level
from tandem_ric.core.topology import NodeInfo

# Chosen: a UE that has never reported a CQI is taken to be in the middle of the table.
_ASSUMED_CQI = 7
# Rows of the two blocks that `_measure` returns. One array for each costs the tick more to box.
_UE_KBPS_PER_PRB, _UE_AVERAGE, _UE_WANTED, _UE_OFFERED, _UE_NEED_KBPS, _UE_NEED_PRBS = range(6)
_NEED, _WANTED, _OFFERED, _SERVED, _BUFFER, _CARRIED, _WAITED, _RATE, _COST = range(9)
_UE_ROWS, _SLICE_ROWS = _UE_NEED_PRBS + 1, _COST + 1


class Unknown(IntEnum):
    """Bits that say what was not measured for at least one of a slice's UEs."""

    SERVED = 1
    BUFFER = 2
    WANTED = 4
    OFFERED = 8
    DELAY = 16  # of a UE that had data, or may have had
    CQI = 32  # in this tick or any before
    MEMBERS = 64  # UEs of no known slice had traffic, and may be this slice's


class Usage(NamedTuple):
    """One tick's measurements. Names with `ue_` have shape (2, U), and the rest (2, C, S).

    All are finite, so that a slicer can always decide. A sum whose bit is set in `unknown` covers
    only the UEs that were measured: it is a lower bound, and must not be reported as the value.

    Attributes:
        ue_demand: The demand reported for each UE, or else what arrived in its queue.
        demand_inferred: Whether no demand was reported for any UE of a cell, shape (C,).
        ue_need_kbps: The rate that would empty each queue in the next tick, if arrivals go on as
            they were. A UE whose buffer is unknown may be backlogged, and needs the whole cell.
        wanted_kbps: The reported demand, or else what was served or is queued.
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

    def used_prbs(self) -> Floats:
        """Return the PRBs that slices used: as measured, or else from their UEs' rates.

        Where a channel is unknown, that is the least in which the slice's rate could be carried.
        """
        (members, kbps_per_prb, _), indication = self.links, self.indication
        return _used_prbs(
            *(indication.used_prbs, indication.served_kbps, kbps_per_prb, members.starts),
            *(self.unknown, self.node.cell_kbps_per_prb),
        )

    def has_no_usage(self) -> Bools:
        """Return where a slice has UEs, and neither its PRBs nor all their rates are known."""
        is_inferred = np.isnan(self.indication.used_prbs) & (self.indication.ue_count > 0)
        is_unknown: Bools = is_inferred & (self.unknown & Unknown.SERVED.value > 0)
        return is_unknown

    def busy_ues(self) -> Floats:
        """Return how many of each slice's UEs have data waiting, or may have."""
        indication = self.indication
        return self.links.members.total(_is_busy(indication.buffer_kbit, indication.served_kbps))

    def prbs_for(self, rate_kbps: Floats) -> Floats:
        """Return the PRBs with which round robin would serve slices at rates (N, 2, C, S)."""
        members, kbps_per_prb, _ = self.links
        return _prbs_for(
            rate_kbps, self.prbs_per_kbps, members.starts, self.ue_need_kbps, kbps_per_prb
        )


@kernel
def _used_prbs(
    measured: Floats,
    served_kbps: Floats,
    kbps_per_prb: Floats,
    starts: Ints,
    unknown: Ints,
    rate_table: Floats,
) -> Floats:
    prbs = np.zeros(measured.shape)
    for d, c, s in np.ndindex(measured.shape):
        group, has_channels = c * measured.shape[2] + s, not unknown[d, c, s] & Unknown.CQI.value
        for ue in range(starts[group], starts[group + 1]):
            if served_kbps[d, ue] > 0:
                rate = kbps_per_prb[d, ue] if has_channels else rate_table[d, c, -1]
                prbs[d, c, s] += served_kbps[d, ue] / rate
        if not np.isnan(measured[d, c, s]):
            prbs[d, c, s] = measured[d, c, s]
    return prbs


@kernel
def _is_busy(buffer_kbit: Floats, served_kbps: Floats) -> Floats:
    """Return 1 for a UE with a queue, or with traffic whose queue is unknown, and else 0."""
    is_busy = np.empty(buffer_kbit.shape)
    for at in np.ndindex(buffer_kbit.shape):
        is_busy[at] = served_kbps[at] != 0 if np.isnan(buffer_kbit[at]) else buffer_kbit[at] > 0
    return is_busy


@kernel
def _prbs_for(
    rate_kbps: Floats, prbs_per_kbps: Floats, starts: Ints, need_kbps: Floats, kbps_per_prb: Floats
) -> Floats:
    """Water-fill each rate over the slice's UEs, and price any excess at `prbs_per_kbps`."""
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


class _Flows(NamedTuple):
    """Lower bounds on one UE's traffic in a tick and direction, with the bits of `Unknown`."""

    served_kbps: float
    buffer_kbit: float
    wanted_kbps: float
    offered_kbps: float
    unknown: int


@kernel
def _flows(reported: _Flows, earlier_kbit: float, has_demand: bool, tick_s: float) -> _Flows:
    """Replace a UE's NaNs, and infer the demand that was not reported from its queue.

    Inferred, wanted = served + buffer / tick and offered = served + the buffer's growth / tick.
    """
    served, buffer, wanted, offered, unknown = reported
    if np.isnan(served):
        served, unknown = 0.0, Unknown.SERVED.value
    growth_kbps = (buffer - earlier_kbit) / tick_s
    if np.isnan(buffer):
        buffer, unknown = 0.0, unknown | Unknown.BUFFER.value
    is_inexact = has_demand or unknown > 0
    if not has_demand or np.isnan(wanted):
        # A full queue hides arrivals, so whatever is queued counts as wanted.
        wanted = served + buffer / tick_s
        unknown |= Unknown.WANTED.value * is_inexact
    if not has_demand or np.isnan(offered):
        offered = served if np.isnan(growth_kbps) else max(served + growth_kbps, 0.0)
        unknown |= Unknown.OFFERED.value * bool(is_inexact or np.isnan(growth_kbps))
    return _Flows(served, buffer, wanted, offered, unknown)


@kernel
def _measure(
    ue_count: Ints,
    cqi: Ints,
    served_kbps: Floats,
    buffer_kbit: Floats,
    delay_ms: Floats,
    has_demand: Bools,
    wanted_kbps: Floats,
    offered_kbps: Floats,
    last_cqi: Ints,
    measured_rate: Floats,
    average_kbps: Floats,
    earlier_kbit: Floats,
    capacity: Ints,
    rate_table: Floats,
    tick_s: float,
) -> tuple[Floats, Floats, Ints, Bools]:
    """Return the rows per UE and per slice, `Usage.unknown` and `Usage.demand_inferred`.

    `last_cqi` is updated in place. `average_kbps` and `earlier_kbit` are those of the tick before.
    `measured_rate` is each UE's last `Indication.kbps_per_prb`, or 0 if it has had none.
    """
    per_ue = np.empty((_UE_ROWS, 2, len(cqi)))
    per_slice = np.empty((_SLICE_ROWS, 2, *ue_count.shape))
    unknowns = np.zeros((2, *ue_count.shape), dtype=np.int64)
    inferred = np.ones(len(ue_count), dtype=np.bool_)
    for d in range(2):
        first = 0
        for c, s in np.ndindex(ue_count.shape):
            # Scalars stay in registers, as an array's elements would not.
            need_sum = wanted_sum = offered_sum = served_sum = buffer_sum = 0.0
            carried_sum = waited_sum = rate_sum = cost_sum = 0.0
            count = int(ue_count[c, s])
            for ue in range(first, first + count):
                at = d, ue
                raw = _Flows(served_kbps[at], buffer_kbit[at], wanted_kbps[at], offered_kbps[at], 0)
                flows = _flows(raw, float(earlier_kbit[at]), bool(has_demand[ue]), tick_s)
                served, buffer, wanted, offered, unknown = flows
                inferred[c] &= not has_demand[ue]
                if cqi[ue] != NO_CQI:
                    last_cqi[ue] = cqi[ue]
                has_cqi = last_cqi[ue] != NO_CQI
                rate = rate_table[d, c, last_cqi[ue] if has_cqi else _ASSUMED_CQI]
                if measured_rate[at] > 0:
                    rate, has_cqi = measured_rate[at], True
                average, need = average_kbps[at], offered + buffer / tick_s
                if not unknown & Unknown.SERVED.value:
                    average = updated_average(average, served_kbps[at])
                if unknown & Unknown.BUFFER.value:
                    need = max(need, capacity[d, c] * rate)

                data = served * tick_s + buffer
                is_timed = data > 0 and not np.isnan(delay_ms[at])
                carried, waited = (data, data * delay_ms[at]) if is_timed else (0.0, 0.0)
                is_idle = data == 0 and not unknown & (Unknown.SERVED.value | Unknown.BUFFER.value)
                unknown |= Unknown.DELAY.value * (not is_timed and not is_idle)
                unknowns[d, c, s] |= unknown | Unknown.CQI.value * (not has_cqi)

                per_ue[_UE_KBPS_PER_PRB, d, ue], per_ue[_UE_AVERAGE, d, ue] = rate, average
                per_ue[_UE_WANTED, d, ue] = wanted if has_demand[ue] else offered
                per_ue[_UE_OFFERED, d, ue] = offered
                per_ue[_UE_NEED_KBPS, d, ue], per_ue[_UE_NEED_PRBS, d, ue] = need, need / rate
                wanted_sum, offered_sum = wanted_sum + wanted, offered_sum + offered
                served_sum, buffer_sum = served_sum + served, buffer_sum + buffer
                carried_sum, waited_sum = carried_sum + carried, waited_sum + waited
                rate_sum, cost_sum = rate_sum + rate, cost_sum + 1 / rate
                need_sum += need / rate
            row = per_slice[:, d, c, s]
            row[_NEED], row[_WANTED], row[_OFFERED] = need_sum, wanted_sum, offered_sum
            row[_SERVED], row[_BUFFER] = served_sum, buffer_sum
            row[_CARRIED], row[_WAITED] = carried_sum, waited_sum
            row[_RATE], row[_COST] = rate_sum / max(count, 1), cost_sum / max(count, 1)
            first += count
    return per_ue, per_slice, unknowns, inferred


def _unknown_beside_unassigned(node: NodeInfo, ue_count: Ints, has_traffic: Bools) -> Ints:
    """Return what is unknown of slices (C, S), given the cells (C,) where unassigned UEs are busy.

    A slice there may have more UEs than are known. Of one with no known UE, nothing is known.
    """
    in_doubt = np.repeat(has_traffic[:, None], node.shape[2], axis=1)
    if policy := node.rrm_policy:
        in_doubt |= policy.per_cell and has_traffic.any()  # E2 does not tell such a UE's cell
        in_doubt &= policy.configured.maximum > 0
    in_doubt[:, -1] = False
    of_any = Unknown.MEMBERS | Unknown.WANTED
    of_empty = of_any | Unknown.SERVED | Unknown.OFFERED | Unknown.DELAY
    return np.where(ue_count, of_any, of_empty) * in_doubt


class Meter:
    """Turns indications into `Usage`, following UEs by id as they come and go."""

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._declared: dict[int, tuple[Floats, int]] = {}
        self._members = Membership(np.zeros(node.shape[1:], dtype=np.int64))
        self._ue_id = self._cqi = np.zeros(0, dtype=np.int64)
        self._ue_key = b"", b""
        self._average_kbps = self._buffer_kbit = self._kbps_per_prb = self._members.zeros
        self._all_ues = np.ones(0, dtype=bool)

    def declare(self, ue_id: int, rates_kbps: Floats, until_tick: int) -> None:
        """Take an application's own report of its wanted and offered rates in kbit/s.

        Args:
            rates_kbps: Shape (2, 2): wanted and offered, by direction.
            until_tick: The last tick for which it replaces the node's figures.
        """
        self._declared[ue_id] = rates_kbps, until_tick

    def measure(self, indication: Indication) -> Usage:
        """Return a tick's `Usage`, or raise `RefusalError` if it names a UE twice."""
        ue_key = indication.ue_count.tobytes(), indication.ue_id.tobytes()
        if ue_key != self._ue_key:
            self._regroup(indication)
            self._ue_key = ue_key
        node, (has_demand, demand) = self._node, self._reported_demand(indication)
        if (measured := indication.kbps_per_prb) is not None:
            self._kbps_per_prb = np.where(measured > 0, measured, self._kbps_per_prb)
        per_ue, per_slice, unknown, inferred = _measure(
            *(indication.ue_count, indication.cqi, indication.served_kbps, indication.buffer_kbit),
            *(indication.delay_ms, has_demand, demand.wanted_kbps, demand.offered_kbps),
            *(self._cqi, self._kbps_per_prb, self._average_kbps, self._buffer_kbit),
            *(node.prbs, node.cell_kbps_per_prb, node.tick_s),
        )
        self._average_kbps, self._buffer_kbit = per_ue[_UE_AVERAGE], indication.buffer_kbit
        if node.lists_unassigned and indication.ue_count[:, -1].any():
            traffic = per_slice[_WANTED, ..., -1] + (unknown[..., -1] & Unknown.SERVED.value)
            unknown |= _unknown_beside_unassigned(node, indication.ue_count, traffic.any(axis=0))
        return Usage(
            node,
            indication,
            Links(self._members, per_ue[_UE_KBPS_PER_PRB], self._average_kbps),
            Demand(per_ue[_UE_WANTED], per_ue[_UE_OFFERED]),
            demand_inferred=inferred,
            ue_need_kbps=per_ue[_UE_NEED_KBPS],
            ue_need_prbs=per_ue[_UE_NEED_PRBS],
            need_prbs=per_slice[_NEED],
            wanted_kbps=per_slice[_WANTED],
            offered_kbps=per_slice[_OFFERED],
            served_kbps=per_slice[_SERVED],
            buffer_kbit=per_slice[_BUFFER],
            carried_kbit=per_slice[_CARRIED],
            waited_ms_kbit=per_slice[_WAITED],
            kbps_per_prb=per_slice[_RATE],
            prbs_per_kbps=per_slice[_COST],
            unknown=unknown,
        )

    def _reported_demand(self, indication: Indication) -> tuple[Bools, Demand]:
        """Return which UEs (U,) have a demand from the node or an application, and that demand."""
        has_demand = self._all_ues if indication.demand else ~self._all_ues
        demand = indication.demand or Demand(self._members.zeros, self._members.zeros)
        if not self._declared:
            return has_demand, demand
        self._declared = {
            ue: entry for ue, entry in self._declared.items() if entry[1] >= indication.tick
        }
        has_declared = np.isin(indication.ue_id, list(self._declared))
        rates_kbps = np.array((demand.wanted_kbps, demand.offered_kbps))
        for ue in np.flatnonzero(has_declared):
            rates_kbps[..., ue] = self._declared[indication.ue_id[ue]][0]
        return has_demand | has_declared, Demand(*rates_kbps)

    def _regroup(self, indication: Indication) -> None:
        """Carry each UE's history over to a new set of UEs."""
        if len(np.unique(indication.ue_id)) < len(indication.ue_id):
            raise RefusalError(Cause.SEMANTIC_ERROR, "ue_id names a UE twice")
        change = Regrouping(self._members, self._ue_id, indication.ue_count, indication.ue_id)
        self._members, self._ue_id = change.members, indication.ue_id
        is_newcomer = change.is_new | change.has_moved
        average_kbps = change.carry(self._average_kbps)
        self._average_kbps = with_newcomers(average_kbps, is_newcomer, change.members)
        self._buffer_kbit = change.carry(self._buffer_kbit)
        # What a PRB carried in another cell says nothing of this one's.
        self._kbps_per_prb = change.carry(self._kbps_per_prb) * ~is_newcomer
        self._cqi = np.where(change.is_new, NO_CQI, change.carry(self._cqi))
        self._all_ues = np.ones(len(self._cqi), dtype=bool)
