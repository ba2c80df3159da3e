"""Signalling rules that learn nothing, to set beside the learners."""

from collections.abc import Callable

import numpy as np

from tandem_ric.core.arrays import Bools, Floats, ratio
from tandem_ric.core.messages import Caps
from tandem_ric.core.signals.baselines import Baseline, Fixed
from tandem_ric.core.signals.registry import MakeLearner
from tandem_ric.core.signals.rounds import CapRule, Proposal, RoundReport, SignalSpace
from tandem_ric.core.signals.rules import level_for_load, rate_share
from tandem_ric.core.usage import Usage
from tandem_ric.lab.simulation import Simulation

# Each UE's cap, from a tick's measurements and the top bit rates (0 where no player is).
type CapsFrom = Callable[[Usage, Floats], Floats]


def fixed_level(downlink: int) -> MakeLearner:
    return lambda space, _: Fixed(np.tile((downlink, 0), (space.cells, 1)))


class InverseLoad(Baseline):
    """The level at which video sends 1 / load of its rate."""

    def __init__(self, space: SignalSpace, rng: np.random.Generator) -> None:
        super().__init__()
        self._levels, self._load = space.levels, np.zeros(space[:2])

    def propose(self, allowed: Bools) -> Proposal:
        return Proposal(level_for_load(self._load, 1, self._levels))

    def learn(self, report: RoundReport) -> None:
        self._load = report.latest_load


class FixedIntensity(Baseline):
    """The default learner's caps at one intensity, with no trials."""

    def __init__(self, space: SignalSpace, intensity: float) -> None:
        super().__init__()
        caps = CapRule(np.full(space.cells, intensity), np.full(space.cells, space.levels - 1))
        self._proposal = Proposal(np.zeros(space[:2], dtype=np.int64), caps=caps)

    def propose(self, allowed: Bools) -> Proposal:
        return self._proposal


def players_at_level(level: int) -> CapsFrom:
    return lambda usage, top_kbps: (
        top_kbps * rate_share(np.array(level / (usage.node.num_levels - 1)))
    )


def _sharing(usage: Usage, top_kbps: Floats) -> Bools:
    """Return the UEs that want a share: players, and others with a queue or a rate like theirs."""
    indication = usage.indication
    is_sharing: Bools = (
        (top_kbps > 0) | (indication.buffer_kbit[0] > 0) | (indication.served_kbps[0] > 300)
    )
    return is_sharing


def equal_rates(usage: Usage, top_kbps: Floats) -> Floats:
    """Cap a cell's players at the rate that it could give to all its active UEs alike."""
    cell, prbs = usage.links.members.cell, usage.node.prbs[0]
    prbs_per_kbps = _sharing(usage, top_kbps) / usage.links.kbps_per_prb[0]
    return ratio(1.0 * prbs, np.bincount(cell, prbs_per_kbps, len(prbs)), empty=np.inf)[cell]


def equal_prbs(usage: Usage, top_kbps: Floats) -> Floats:
    """Cap each player at what an equal share of its cell's PRBs carries on its channel."""
    cell, prbs = usage.links.members.cell, usage.node.prbs[0]
    sharing = np.bincount(cell, _sharing(usage, top_kbps), len(prbs))
    max_kbps: Floats = (prbs / np.maximum(sharing, 1))[cell] * usage.links.kbps_per_prb[0]
    return max_kbps


def replace_caps(simulation: Simulation, caps_from: CapsFrom) -> None:
    """Have the xApp of `simulation` cap players by another rule."""

    def caps() -> Caps:
        assert simulation.controller.latest
        usage = simulation.controller.latest.usage
        ue_id, players = usage.indication.ue_id, usage.indication.players
        assert players, "signals follow a round's last tick"
        top_kbps = Caps(players.ue_id, players.wanted_kbps).of(ue_id, unlisted=0.0)
        return Caps(ue_id, np.where(top_kbps > 0, caps_from(usage, top_kbps), np.inf))

    simulation.context.caps = caps  # type: ignore[method-assign]
