"""The control loop in one process, with messages passed in the order that the services keep."""

from collections.abc import Callable

from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import ControlOutcome, Indication
from tandem_ric.core.radio.oracle import Oracle, allocate
from tandem_ric.core.signals.agent import SignalAgent
from tandem_ric.core.signals.rounds import RoundReport, SignalLearner, signal_space
from tandem_ric.core.slicing.rules import Claims, Slicer
from tandem_ric.core.usage import Usage
from tandem_ric.scenario.unsupported import why_not_taken
from tandem_ric.scenario.world import World

type Observer = Callable[[Simulation], object]


class Simulation:
    """A world under the xApp's node logic and the rApp's signal learner.

    With no learner, only slicing runs: there are no signals, round reports or KPIs, and the slicer
    does not learn online. That is faster. A plug-in that fails stops the run with its error. As in
    the xApp, an SLA that the node cannot take is left out.

    Attributes:
        e2_filter: Applied to each indication on its way to the xApp, to inject faults.
        reports: Those that the learner was given in the last tick.
    """

    def __init__(
        self, world: World, learner: SignalLearner | None, slicer: Slicer, oracle: Oracle = allocate
    ) -> None:
        self.world = world
        self.agent = None if learner is None else SignalAgent(learner, signal_space(world.node))
        self.controller = Controller(world.node, slicer, oracle)
        self.context = NodeContext(self.controller)
        self.context.amend([], [s for s in world.slas if not why_not_taken(s, world.node)])
        self.e2_filter: Callable[[Indication], Indication] = lambda indication: indication
        self.reports: list[RoundReport] = []

    def measure(self) -> Usage:
        """The first half of a tick: send any new signal, step the world and measure it."""
        cells, context = self.world.cells, self.context
        if self.agent and cells.tick % cells.node.round_ticks == 0:
            proposal = self.agent.propose()
            self.controller.aggregator.set_region(proposal.region)
            context.signals.post(proposal.levels, valid_rounds=1, cap_rule=proposal.caps)
        if signal := context.next_signal():
            cells.post(signal)
            context.on_outcome(ControlOutcome(signal))
        return context.measure(self.e2_filter(self.world.step()))

    def decide(self, usage: Usage, claims: Claims | None = None) -> None:
        """The second half: control the next tick, by `claims` in place of the slicer's if given."""
        if control := self.context.decide(usage, claims):
            self.world.cells.apply(control)
            self.context.on_outcome(ControlOutcome(control))
        if self.agent:
            self.reports = self.context.after_send()
            for report in self.reports:
                self.agent.learn(report)

    def tick(self) -> list[RoundReport]:
        """Run one tick, and return its `reports`."""
        self.decide(self.measure())
        return self.reports

    def run(self, ticks: int, *observers: Observer) -> None:
        """Run `ticks`, and call each observer after each of them."""
        for _ in range(ticks):
            self.tick()
            for observer in observers:
                observer(self)
