"""A link that is not gRPC gets the same service as one that is, and the same as the simulator."""

import asyncio
from dataclasses import asdict

import pytest

from support.cells import node_info
from support.rics import LocalRic
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.messages import Cause, ControlOutcome, RefusalError
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.core.slicing.rules import PriorityRule
from tandem_ric.interfaces.a1.slices import tail_sla_json
from tandem_ric.interfaces.a1.types import TAIL_SLA
from tandem_ric.lab.simulation import Simulation
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.scenario.world import World
from tandem_ric.traces import synthetic_traces
from tandem_ric.xapp.southbound.attach import attach
from tandem_ric.xapp.southbound.driver import NodeMessage

TICKS = 100


def world():
    made = World(load_scenario("bursty"), synthetic_traces(0).traces, seed=0, ticks=TICKS)
    made.slas = made.slas[:1]
    return made


class DirectLink:
    """A `NodeLink` that steps a world itself. It sends every indication `copies` times."""

    dialled_at_us = 1

    def __init__(self, copies=1):
        self._world, self._copies, self._outcomes = world(), copies, []
        self.node, self.faults, self.is_subscribed = self._world.node, [], False

    async def subscribe(self):
        self.is_subscribed = True

    async def messages(self):
        for _ in range(TICKS):
            for indication in [self._world.step()] * self._copies:
                outcomes, self._outcomes = self._outcomes, []
                yield NodeMessage(indication, outcomes)
                await asyncio.sleep(0)

    async def answer(self, tick, control):
        self._world.cells.apply(control)
        self._outcomes.append(ControlOutcome(control))
        return 0.0

    async def send_fault(self, fault):
        self.faults.append(fault.cause)


@pytest.mark.parametrize("copies", [1, 2])
def test_the_xapp_and_the_simulator_agree_and_a_repeated_tick_changes_nothing(copies):
    ric, link, simulated = LocalRic(), DirectLink(copies), world()
    ric.put(TAIL_SLA, tail_sla_json(simulated.slas[0]))
    no_signal = LEARNERS["off"](signal_space(simulated.node), None)
    simulation = Simulation(simulated, no_signal, PriorityRule())

    assert asyncio.run(attach(ric, link)) is None
    simulation.run(TICKS)

    assert asdict(ric.departed["bursty"]) == asdict(summarise(simulation.controller))
    assert link.faults == [Cause.WRONG_STATE] * TICKS * (copies - 1)
    assert not ric.sessions


def test_a_node_that_is_not_admitted_is_never_subscribed_to():
    ric, link = LocalRic(), DirectLink()
    link.node = node_info("gnb:1")

    with pytest.raises(RefusalError, match="node_id must be"):
        asyncio.run(attach(ric, link))

    assert not link.is_subscribed


def test_a_link_is_told_why_its_session_was_ended():
    async def connect_twice(ric):
        return await asyncio.gather(attach(ric, DirectLink()), attach(ric, DirectLink()))

    first, second = asyncio.run(connect_twice(LocalRic()))

    assert (first, second) == ("a newer connection with node id 'bursty' replaced this one", None)
