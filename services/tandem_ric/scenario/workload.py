"""What a scenario's UEs do in each tick, whichever radio model serves them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.topology import NodeInfo
from tandem_ric.scenario.load import users_at_load
from tandem_ric.scenario.mobility import Mobility, Placement
from tandem_ric.scenario.spec import Scenario
from tandem_ric.traces import Trace

# The time over which the load is set if a run's length is unknown. Chosen.
_DEFAULT_HORIZON_S = 3600


class TickInputs(NamedTuple):
    """The attached UEs in one tick, and the arguments of `CellModel.step` for them."""

    placement: Placement
    wanted_kbps: Floats
    cqi: Ints
    session_ticks: Ints | None


class Workload:
    """The channels, traffic and movement of a scenario's users. No control affects them.

    Attributes:
        scales: What gives each cell its load.
    """

    def __init__(
        self,
        scenario: Scenario,
        node: NodeInfo,
        traces: Sequence[Trace],
        seed: int,
        ticks: int | None = None,
    ) -> None:
        """Assign traces to users by `seed`, and set the load over a run of `ticks`."""
        horizon_ticks = ticks or round(_DEFAULT_HORIZON_S / node.tick_s)
        self.users, self.scales = users_at_load(scenario, node, traces, seed, horizon_ticks)
        users = self.users
        self.mobility = Mobility(scenario, users.members, seed)
        self._has_sessions = bool(scenario.closed_loop_slices())
        self._is_static = not scenario.has_mobility
        scale = np.where(users.is_logged, self.scales.traffic[:, users.members.cell], 1.0)
        self._replay_scale = scale * ~users.is_closed_loop

    def step(self, tick: int) -> TickInputs:
        """Return a tick's inputs. Call it for each tick in turn."""
        users, ticks_left = self.users, None
        kbps, cqi = users.replayed_kbps(tick) * self._replay_scale, users.cqi(tick)
        if self._has_sessions:
            ticks_left, session_kbps, _ = users.schedule.at(tick, self.scales.threshold)
            kbps += session_kbps
        if self._is_static:
            return TickInputs(self.mobility.placement, kbps, cqi, ticks_left)
        self.mobility.advance(tick)
        user = self.mobility.placement.user
        ticks_left = None if ticks_left is None else ticks_left[user]
        return TickInputs(self.mobility.placement, kbps.take(user, axis=1), cqi[user], ticks_left)
