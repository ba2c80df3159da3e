"""A scenario's users before any load is set: their channels, logged traffic and sessions."""

import math
from collections.abc import Sequence

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.radio.sharing import Membership
from tandem_ric.core.topology import NodeInfo
from tandem_ric.scenario.assignment import assign_traces
from tandem_ric.scenario.mobility import attached_share
from tandem_ric.scenario.replay import Replay
from tandem_ric.scenario.sessions import Schedule
from tandem_ric.scenario.spec import Scenario
from tandem_ric.traces import Trace


class Users:
    """N users, ordered by the cell in which they start and then by slice. Shapes are (N,).

    Attributes:
        is_logged: Whether its traffic is a given trace's, rather than Poisson or backlogged.
        is_closed_loop: Whether its traffic comes from `schedule`, and not from `replayed_kbps`.
        activity: The share of its trace's sessions that it plays with no load set.
        presence: The share of the time for which it is attached.
    """

    def __init__(
        self,
        scenario: Scenario,
        node: NodeInfo,
        ue_count: Ints,
        traces: Sequence[Trace],
        seed: int,
    ) -> None:
        """Assign traces by `seed` to `ue_count` (C, S) users."""
        self._scenario, self._node = scenario, node
        self.members = members = Membership(ue_count)
        peak_kbps = node.prbs.max() * node.cell_kbps_per_prb.max()
        assignments = assign_traces(scenario, ue_count, traces, peak_kbps, seed)
        traffic, channel, logged, phase = zip(*assignments, strict=True)
        self._replay = Replay(traffic, channel, node.tick_ms)
        specs, applications = scenario.slices, scenario.applications()
        source = [applications[s].source for s in members.slice]
        is_backlogged = [specs[s].backlogged for s in members.slice]
        self.schedule = Schedule(traffic, source, is_backlogged, np.array(phase), scenario)
        self.is_logged, self.is_closed_loop = np.array(logged), np.array(source, dtype=bool)
        self.activity = np.array([spec.activity for spec in specs])[members.slice]
        self.presence = np.array([attached_share(spec) for spec in specs])[members.slice]

    def cqi(self, tick: int) -> Ints:
        return self._replay.cqi(tick)

    def replayed_kbps(self, tick: int) -> Floats:
        """Return the rates (2, N) that users would replay in a tick, unscaled."""
        kbps = self._replay.kbps(tick)
        if swing := self._scenario.load_swing:
            phase = 2 * math.pi * tick * self._node.tick_s / self._scenario.load_period_s
            kbps *= 1 - self.is_logged * swing * math.cos(phase)
        return kbps

    def total(self, values: Floats) -> Floats:
        """Sum values (2, N), weighted by presence, over the users that start in each cell."""
        total: Floats = self.members.total(values * self.presence).sum(axis=2)
        return total
