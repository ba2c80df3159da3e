# SPDX-License-Identifier: Apache-2.0
"""A node's cells in ns-3: the emulator's controls and applications, without its radio or TCP."""

import numpy as np
from numpy.typing import NDArray

from tandem_ns3.ran import BYTES_PER_KBIT, Ran, Report, Setup, UeInputs
from tandem_ns3.transfers import Transfers
from tandem_ric.core.arrays import Floats, Ints, ratio
from tandem_ric.core.messages import Demand, Indication
from tandem_ric.core.radio.cell import CellModel
from tandem_ric.core.radio.queues import Delivery
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.radio.traffic.sessions import Offer
from tandem_ric.core.topology import Direction, NodeInfo
from tandem_ric.scenario.mobility import place
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.users import Users
from tandem_ric.scenario.workload import TickInputs


class Ns3Cells(CellModel):
    """Cells that take controls and signals as the emulator's do, and are stepped by `run_tick`.

    ns-3 has one UE for each of the scenario's N users. It cannot detach one, so a user who is away
    stays attached there, sends nothing and is not reported. Arrays over all users end in N, and
    those over the U who are present are in the order of E2.

    Attributes:
        handovers: Those that ns-3 has completed for users who were present.
    """

    def __init__(self, scenario: Scenario, node: NodeInfo, users: Users, seed: int) -> None:
        """Start ns-3, which runs until `close`."""
        members, buffer_kbit = users.members, 8 * scenario.buffer_kbytes
        super().__init__(node, members.ue_count, scenario.applications(), buffer_kbit)
        self._users, self._user = users, np.arange(len(members.cell))
        self._serving_cell, self._id_of_user = members.cell, self.ue_id
        is_backlogged = np.array([spec.backlogged for spec in scenario.slices])[members.slice]
        self._is_bulk = is_backlogged & ~users.is_closed_loop
        self._transfers = Transfers(len(members.cell))
        self.handovers = 0
        sizes = node.tick_ms, max(round(buffer_kbit * BYTES_PER_KBIT), 1), seed, node.shape[2]
        self._ran = Ran(Setup(*sizes, node.prbs, members.slice, members.cell, users.cqi(0)))

    def close(self) -> None:
        self._ran.close()

    def run_tick(self, inputs: TickInputs) -> Indication:
        """Run one tick. A UE is reported in the cell that serves it at the end."""
        node, placement = self.node, inputs.placement
        target_cell = self._serving_cell.copy()
        target_cell[placement.user] = Membership(placement.ue_count).cell
        ue_id = self._by_user(placement.ue_id, placement.user)
        # One that arrives is in its cell at once, though ns-3 may have to hand it over to there.
        self._place(ue_id, np.where(ue_id == self._id_of_user, self._serving_cell, target_cell))

        round_number, tick_in_round = divmod(self.tick, node.round_ticks)
        if tick_in_round == 0:
            self._start_round()
        wanted_kbps = self._by_user(inputs.wanted_kbps, placement.user)
        session_ticks = inputs.session_ticks
        if session_ticks is not None:
            session_ticks = self._present(self._by_user(session_ticks, placement.user))
        report, offered_kbps = self._carry(wanted_kbps, session_ticks, target_cell)

        self.handovers += int(self._present(report.cell != self._serving_cell).sum())
        self._place(ue_id, report.cell)
        self.tick += 1
        return Indication(
            tick=self.tick - 1,
            ue_count=self._members.ue_count,
            ue_id=self.ue_id,
            cqi=self._present(report.cqi),
            served_kbps=self._present(report.served_kbit) / node.tick_s,
            buffer_kbit=self._present(report.buffer_kbit),
            delay_ms=self._present(report.delay_ms),
            used_prbs=report.used_prbs,
            levels=self._levels,
            demand=Demand(self._present(wanted_kbps), self._present(offered_kbps)),
            scores=(self._score(round_number),) if node.ends_round(self.tick - 1) else (),
        )

    def _carry(
        self, wanted_kbps: Floats, session_ticks: Ints | None, target_cell: Ints
    ) -> tuple[Report, Floats]:
        """Pass what applications send through ns-3. Return its report, and what they offered."""
        tick_s, control = self.node.tick_s, self._control if self.has_control else self._local
        offer = self.applications.offer(
            self._present(wanted_kbps), control.protected_kbps, session_ticks
        )
        sent_kbps = self._by_user(offer.kbps)
        udp_kbps, lacking_kbit, max_kbps = self._by_transport(offer, wanted_kbps)
        tcp_bytes = self._transfers.allowed_bytes(lacking_kbit, max_kbps * tick_s)
        # Shares divide the whole quota, and bind only in the part of it that a policy claims.
        claimed = self._members.spread(ratio(control.prioritised_prbs, control.quota_prbs))
        share_prbs = self._by_user(control.ue_prbs * claimed)
        ues = UeInputs(target_cell, self._users.cqi(self.tick), share_prbs, udp_kbps, tcp_bytes)
        report = self._ran.step(ues, control)

        # TCP decides what a session sends, and what any connection's acknowledgements take.
        is_measured = np.stack([self._users.is_closed_loop, self._users.is_closed_loop])
        is_measured[Direction.UPLINK] |= self._is_bulk
        offered_kbps = np.where(is_measured, report.offered_kbit / tick_s, sent_kbps)
        delivered = report.served_kbit, report.dropped_kbit, report.delay_ms
        self.applications.add_tick(
            self._present(wanted_kbps) * tick_s,
            self._present(offered_kbps) * tick_s,
            Delivery._make(map(self._present, delivered)),
            self._present(self._transfers.received_kbit(report)),
        )
        return report, offered_kbps

    def _by_transport(self, offer: Offer, wanted_kbps: Floats) -> Offer:
        """Return `offer` for all N users, with backlogged replay as an endless TCP transfer."""
        udp_kbps = self._by_user(offer.kbps)
        lacking_kbit, max_kbps = np.zeros((2, udp_kbps.shape[1]))
        if self.applications.sessions:
            lacking_kbit, max_kbps = map(self._by_user, (offer.transfer_kbit, offer.max_kbps))
        bulk = Direction.DOWNLINK, self._is_bulk & (self._id_of_user > 0)
        lacking_kbit[bulk[1]] = np.inf
        # Only a signal paces it: what it wants is the emulator's peak rate, which is below ns-3's.
        max_kbps[bulk[1]] = np.where(udp_kbps[bulk] < wanted_kbps[bulk], udp_kbps[bulk], np.inf)
        udp_kbps[bulk] = 0
        return Offer(udp_kbps, lacking_kbit, max_kbps)

    def _place(self, ue_id: Ints, cell: Ints) -> None:
        """Give users (N,) these cells and UE ids, where an id of 0 is for one who is away."""
        if np.array_equal(ue_id, self._id_of_user) and np.array_equal(cell, self._serving_cell):
            return
        self._id_of_user, self._serving_cell = ue_id, cell
        placement = place(self._users.members, cell, ue_id)
        self._user = placement.user
        self.regroup(placement.ue_count, placement.ue_id)

    def _present[Scalar: np.generic](self, by_user: NDArray[Scalar]) -> NDArray[Scalar]:
        """From (..., N) to (..., U)."""
        return by_user.take(self._user, axis=-1)

    def _by_user[Scalar: np.generic](
        self, values: NDArray[Scalar], user: Ints | None = None
    ) -> NDArray[Scalar]:
        """From (..., U) to (..., N), with 0 for those away. `user` is for another order of U."""
        by_user = np.zeros((*values.shape[:-1], len(self._id_of_user)), values.dtype)
        by_user[..., self._user if user is None else user] = values
        return by_user
