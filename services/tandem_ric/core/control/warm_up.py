"""A few made-up ticks, run before a service says that it is ready.

They compile the kernels, which would otherwise stall the first real tick, and they make a user's
own learner or slicer fail at start-up if it is going to.
"""

from dataclasses import replace

import numpy as np

from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import ControlOutcome, Demand, Indication, Players, Scores
from tandem_ric.core.radio.link import rate_table
from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.ratios import Ratios, RrmPolicy
from tandem_ric.core.signals.agent import SignalAgent
from tandem_ric.core.signals.registry import LEARNERS, MakeLearner
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.sla.statements import Metric, RateLimit, Scope, Sla, Statement
from tandem_ric.core.slicing.rules import PriorityRule, Slicer
from tandem_ric.core.topology import Direction, NodeInfo, Plmn, SliceId, TrackingArea

# The PLMN for test networks.
_PLMN = Plmn("001", "01")
# Chosen: enough for `AllocationHistory` to give ranges, so that GASH's kernels run.
_ROUNDS = 12

NODE = NodeInfo(
    node_id="warm-up",
    area=TrackingArea(_PLMN, "000001"),
    rat="nr",
    cell_numbers=(1,),
    slice_ids=(SliceId(_PLMN, 1), SliceId(_PLMN, 2)),
    slice_names=("first", "second"),
    prbs=np.full((2, 1), 20),
    kbps_per_prb=rate_table("nr"),
    tick_ms=100,
    round_ticks=2,
    num_levels=3,
)


def indication(tick: int) -> Indication:
    """Return a random report of `NODE`, seeded by its tick."""
    rng = np.random.default_rng(tick)
    served_kbps, buffer_kbit, delay_ms, wanted_kbps = 1000 * rng.random((4, 2, 4))
    round_number, tick_in_round = divmod(tick, NODE.round_ticks)
    scores = Scores(round_number, np.zeros(4, dtype=np.int64), rng.uniform(-5, 5, 4))
    return Indication(
        tick=tick,
        ue_count=np.array([[2, 2]]),
        ue_id=np.arange(4),
        cqi=rng.integers(1, 16, 4),
        served_kbps=served_kbps,
        buffer_kbit=buffer_kbit,
        delay_ms=delay_ms,
        used_prbs=np.ones(NODE.shape),
        levels=np.full((1, 2), round_number % NODE.num_levels),
        demand=Demand(wanted_kbps, wanted_kbps),
        scores=(scores,) if tick_in_round else (),
        players=Players(np.arange(2), wanted_kbps[0, :2], served_kbps[0, :2], scores.value[:2]),
    )


def warm_up(slicer: Slicer, make_learner: MakeLearner, oracle: Oracle = allocate) -> None:
    """Run the loop without a cell, under a statement of each kind that has kernels of its own."""
    _run(NodeContext(Controller(NODE, slicer, oracle)), make_learner)


def warm_up_ratios() -> None:
    """Do the same for a node that is controlled by ratios."""
    none, whole = np.zeros(NODE.shape[1:], dtype=np.int64), np.full(NODE.shape[1:], 100)
    policy = RrmPolicy(Ratios(none, whole), none, ("", ""), per_cell=True, delay_ms=0)
    _run(NodeContext(Controller(replace(NODE, rrm_policy=policy), PriorityRule())), LEARNERS["off"])


def _run(context: NodeContext, make_learner: MakeLearner) -> None:
    space = signal_space(NODE)
    agent = SignalAgent(make_learner(space, np.random.default_rng(0)), space)
    first, second = map(Scope, NODE.slice_ids)
    rate = Sla(first, Direction.DOWNLINK, Metric.THROUGHPUT, 100, probability=0.9, window_ms=200)
    context.amend([], [rate, replace(rate, scope=second, metric=Metric.DELAY)])
    later: list[Statement] = [
        replace(rate, scope=second, pooled=True, admitted=1),
        RateLimit(first, Direction.DOWNLINK, 500, pooled=True),
    ]
    for tick in range(_ROUNDS * NODE.round_ticks):
        if tick == _ROUNDS:
            context.amend([], later)
        if tick % NODE.round_ticks == 0:
            context.controller.aggregator.set_region(agent.propose().region)
        if control := context.on_indication(indication(tick)):
            context.on_outcome(ControlOutcome(control))
        for report in context.after_send():
            agent.learn(report)
    agent.learner.beliefs()
