"""An emulated node whose video UEs have real players in place of modelled ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.messages import Indication
from tandem_ric.core.radio.applications import UeApplications
from tandem_ric.core.radio.queues import Delivery
from tandem_ric.core.radio.traffic.sessions import Offer, Source
from tandem_ric.errors import InputError
from tandem_ric.scenario.spec import Scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import Trace

# Design limit: each has two ports and up to two players, and Chromium opens 256 sockets at most.
MAX_VIDEO_UES = 60
_KBIT_PER_BYTE = 8 / 1000


class _Applications(UeApplications):
    """A node's applications, in which P UEs' transfers are set from outside.

    Attributes:
        players: Those UEs' indices, shape (P,).
        waiting_kbit: What their servers have sent and they have yet to receive, shape (P,).
        received_kbit: The part of it that arrived in the last tick, shape (P,).
    """

    players: Ints
    waiting_kbit: Floats
    received_kbit: Floats

    def offer(self, *args: Any, **kwargs: Any) -> Offer:
        offer = super().offer(*args, **kwargs)
        offer.transfer_kbit[self.players] = self.waiting_kbit
        return offer

    def add_tick(
        self,
        wanted_kbit: Floats,
        offered_kbit: Floats,
        delivery: Delivery,
        received_kbit: Floats | None = None,
    ) -> None:
        assert received_kbit is not None, "players are closed-loop"
        self.received_kbit = received_kbit[self.players]
        super().add_tick(wanted_kbit, offered_kbit, delivery, received_kbit)


class RelayedWorld(World):
    """A scenario's node, whose P video UEs carry the bytes that `carry` is given.

    Loopback has no round trip and no loss, so the cell model's own CUBIC moves those bytes into
    each UE's queue, with their headers and acknowledgements, as it does for any other transfer.

    Attributes:
        player_ids: The video UEs' ids, shape (P,).
        ticks_left: In each one's session, with the last tick; 0 if it has none. Shape (P,).
        cqi: Theirs in the last tick, shape (P,).
    """

    def __init__(
        self, scenario: Scenario, traces: Sequence[Trace], seed: int, ticks: int | None = None
    ) -> None:
        """Raise `InputError` for a scenario that real players cannot join."""
        if len(scenario.each_cell()) > 1 or scenario.has_mobility:
            raise InputError(f"{scenario.name}: the demo takes one cell, whose UEs stay in it")
        if any(spec.slas for spec in scenario.slices):
            raise InputError(f"{scenario.name}: the demo compares signals alone, and takes no SLAs")
        super().__init__(scenario, traces, seed, ticks)
        kinds, members = scenario.applications(), self.workload.users.members
        players = np.flatnonzero([kinds[s].source == Source.PLAYER for s in members.slice])
        if not 0 < len(players) <= MAX_VIDEO_UES:
            raise InputError(
                f"{scenario.name}: the demo takes 1 to {MAX_VIDEO_UES} UEs with closed-loop video, "
                f"and at this load there are {len(players)}"
            )
        self._applications = _Applications(kinds, members, self.node.tick_s)
        self._applications.players = players
        self.cells.applications = self._applications
        self.player_ids = self.cells.ue_id[players]
        self.ticks_left, self.cqi = np.zeros((2, len(players)), dtype=np.int64)

    @property
    def other_scores(self) -> Floats:
        """The true scores of the active UEs that are not players, in the last whole round."""
        scores = self.cells.ue_scores
        return scores[~np.isnan(scores)]

    def carry(self, waiting_bytes: Ints) -> tuple[Indication, Ints]:
        """Emulate one tick in which each player has `waiting_bytes` (P,) on their way to it.

        Returns:
            The tick's indication, and the bytes that each player received, shape (P,).
        """
        applications, players = self._applications, self._applications.players
        _, wanted_kbps, cqi, ticks_left = self.workload.step(self.cells.tick)
        assert ticks_left is not None, "players are closed-loop"
        self.ticks_left, self.cqi = ticks_left[players], cqi[players]
        ticks_left[players] = 0  # so the modelled players stay idle
        applications.waiting_kbit = waiting_bytes.astype(np.float64) * _KBIT_PER_BYTE
        indication = self.cells.step(wanted_kbps, cqi, ticks_left)
        # Rounded up: the model takes any more than it had left for a new request, and waits.
        received_bytes = np.ceil(applications.received_kbit / _KBIT_PER_BYTE)
        return indication, np.minimum(received_bytes.astype(np.int64), waiting_bytes)
