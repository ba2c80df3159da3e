"""An indication turned into what every part of the controller asks of it."""

from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel, ratio
from tandem_ric.core.messages import Cause, Demand, Indication, RefusalError
from tandem_ric.core.radio.oracle import Links, updated_average
from tandem_ric.core.radio.sharing import Membership, fill_group
from tandem_ric.core.topology import NodeInfo


class Usage(NamedTuple):
    """One tick's measurements. Names with `ue_` have shape (2, U), and the rest (2, C, S).

    Attributes:
        ue_need_kbps: The rate that would empty each queue in the next tick, if arrivals go on as
            they were.
        carried_kbit: Data that was served or is still queued, so that a starved UE counts.
        waited_ms_kbit: That data times its delay. Over `carried_kbit` it is the mean delay.
        kbps_per_prb: The mean over a slice's UEs, or 0 if it has none.
        prbs_per_kbps: The mean of its inverse: what a kbit/s costs if it may be any UE's.
        demand_inferred: Whether nobody told any demand, so that it comes from the queues alone.
    """

    node: NodeInfo
    indication: Indication
    links: Links
    ue_demand: Demand
    demand_inferred: bool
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
    ue_kbps, level_ground = np.empty(starts[-1]), np.zeros(starts[-1])
    for n, d, c, s in np.ndindex(rate_kbps.shape):
        unclaimed_kbps, group = float(rate_kbps[n, d, c, s]), c * rate_kbps.shape[3] + s
        if unclaimed_kbps > 0:
            a, b = starts[group], starts[group + 1]
            caps, weights = need_kbps[d, a:b], kbps_per_prb[d, a:b]
            fill_group(unclaimed_kbps, caps, weights, level_ground[a:b], ue_kbps[a:b])
            for ue in range(a, b):
                prbs[n, d, c, s] += ue_kbps[ue] / kbps_per_prb[d, ue]
                unclaimed_kbps -= ue_kbps[ue]
            prbs[n, d, c, s] += max(unclaimed_kbps, 0.0) * prbs_per_kbps[d, c, s]
    return prbs


@kernel
def _measure(
    ue_count: Ints,
    channel: tuple[Floats, Ints],
    traffic: tuple[Floats, Floats, Floats, Floats, Floats],
    average_kbps: Floats,
    tick_s: float,
) -> tuple[Floats, Floats]:
    """Return the arrays of `Links` and then those of `Usage`, in their order: per UE, per slice."""
    (rate_table, cqi), (wanted, offered, served, buffer, delay) = channel, traffic
    per_ue, per_slice = np.empty((4, 2, len(cqi))), np.zeros((9, 2, *ue_count.shape))
    for d in range(2):
        first = 0
        for c, s in np.ndindex(ue_count.shape):
            count = int(ue_count[c, s])
            for ue in range(first, first + count):
                rate = rate_table[d, cqi[ue]]
                average = updated_average(average_kbps[d, ue], served[d, ue])
                need = offered[d, ue] + buffer[d, ue] / tick_s
                carried = served[d, ue] * tick_s + buffer[d, ue]
                waited = carried * delay[d, ue] if delay[d, ue] > 0 else 0.0
                for row, value in enumerate((rate, average, need, need / rate)):
                    per_ue[row, d, ue] = value
                flows = need / rate, wanted[d, ue], offered[d, ue], served[d, ue], buffer[d, ue]
                for row, value in enumerate(
                    (*flows, carried, waited, rate / count, 1 / (rate * count))
                ):
                    per_slice[row, d, c, s] += value
            first += count
    return per_ue, per_slice


class Meter:
    """Turns indications into `Usage`, following UEs by id as they come and go."""

    def __init__(self, node: NodeInfo) -> None:
        self._node = node
        self._declared: dict[int, tuple[Floats, int]] = {}
        self._members = Membership(np.zeros(node.shape[1:], dtype=np.int64))
        self._ue_id = np.zeros(0, dtype=np.int64)
        self._roll = b"", b""
        self._average_kbps = self._buffer_kbit = self._members.zeros

    def declare(self, ue_id: int, rates_kbps: Floats, until_tick: int) -> None:
        """Take an application's own word for its wanted and offered rates, shape (2, 2)."""
        self._declared[ue_id] = rates_kbps, until_tick

    def measure(self, seen: Indication) -> Usage:
        roll = seen.ue_count.tobytes(), seen.ue_id.tobytes()
        if roll != self._roll:
            self._regroup(seen)
            self._roll = roll
        demand = seen.demand or self._inferred_demand(seen)
        if self._declared:
            demand = self._with_declared(demand, seen)
        node, self._buffer_kbit = self._node, seen.buffer_kbit
        traffic = (
            demand.wanted_kbps,
            demand.offered_kbps,
            seen.served_kbps,
            seen.buffer_kbit,
            seen.delay_ms,
        )
        (kbps_per_prb, self._average_kbps, *needs), per_slice = _measure(
            seen.ue_count, (node.kbps_per_prb, seen.cqi), traffic, self._average_kbps, node.tick_s
        )
        links = Links(self._members, kbps_per_prb, self._average_kbps)
        inferred = not seen.demand and not self._declared
        return Usage(node, seen, links, demand, inferred, *needs, *per_slice)

    def _inferred_demand(self, seen: Indication) -> Demand:
        # A full queue hides arrivals, so whatever is queued counts as wanted.
        wanted_kbps = seen.served_kbps + seen.buffer_kbit / self._node.tick_s
        return Demand(
            wanted_kbps, np.maximum(wanted_kbps - self._buffer_kbit / self._node.tick_s, 0)
        )

    def _with_declared(self, demand: Demand, seen: Indication) -> Demand:
        self._declared = {ue: said for ue, said in self._declared.items() if said[1] >= seen.tick}
        rates_kbps = np.array((demand.wanted_kbps, demand.offered_kbps))
        for ue in np.flatnonzero(np.isin(seen.ue_id, list(self._declared))):
            rates_kbps[..., ue] = self._declared[seen.ue_id[ue]][0]
        return Demand(*rates_kbps)

    def _regroup(self, seen: Indication) -> None:
        if len(np.unique(seen.ue_id)) < len(seen.ue_id):
            raise RefusalError(Cause.SEMANTIC_ERROR, "ue_id names a UE twice")
        _, was, now = np.intersect1d(self._ue_id, seen.ue_id, return_indices=True)
        members = Membership(seen.ue_count)
        average_kbps, buffer_kbit, stayed = np.zeros((3, 2, len(seen.ue_id)))
        average_kbps[:, now], stayed[:, now] = self._average_kbps[:, was], 1
        buffer_kbit[:, now] = self._buffer_kbit[:, was]
        # From an average of 0, proportional fair would give a newcomer its whole slice for seconds.
        usual_kbps = ratio(members.total(average_kbps), members.total(stayed))
        self._average_kbps = np.where(stayed, average_kbps, members.spread(usual_kbps))
        self._members, self._ue_id, self._buffer_kbit = members, seen.ue_id, buffer_kbit
