"""The whole loop in one process, with messages passed by hand in the order the services keep."""

from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import ControlOutcome
from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.signals.agent import SignalAgent
from tandem_ric.core.signals.rounds import RoundReport, SignalLearner, signal_space
from tandem_ric.core.slicing.rules import Slicer
from tandem_ric.scenario.world import World


class Simulation:
    """A world under a learner and a slicer. A plug-in that fails stops it with its error."""

    def __init__(
        self, world: World, learner: SignalLearner, slicer: Slicer, oracle: Oracle = allocate
    ) -> None:
        self.world = world
        self.agent = SignalAgent(learner, signal_space(world.node))
        self.controller = Controller(world.node, slicer, oracle)
        self.context = NodeContext(self.controller)
        self.context.amend([], list(world.slas))

    def tick(self) -> list[RoundReport]:
        """Run one tick, and return the reports that the learner was given."""
        cells, context = self.world.cells, self.context
        if cells.tick % cells.node.round_ticks == 0:
            proposal = self.agent.propose()
            self.controller.aggregator.set_region(proposal.region)
            context.signals.post(proposal.levels, valid_rounds=1)
        if signal := context.next_signal():
            cells.post(signal)
            context.on_outcome(ControlOutcome(signal))
        if control := context.on_indication(self.world.step()):
            cells.apply(control)
            context.on_outcome(ControlOutcome(control))
        reports = context.after_send()
        for report in reports:
            self.agent.learn(report)
        return reports

    def run(self, ticks: int) -> None:
        for _ in range(ticks):
            self.tick()
