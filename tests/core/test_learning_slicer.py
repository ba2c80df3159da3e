"""What a slicer that learns is told, and what becomes of its state and of its errors."""

import dataclasses
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from support.actors import guarantee
from support.cells import LocalCells, SteadyCells, node_info
from tandem_ric.core.capabilities import Capabilities
from tandem_ric.core.control.context import NodeContext
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.messages import Cause, ControlOutcome
from tandem_ric.core.slicing.guard import Guarded
from tandem_ric.core.slicing.rules import Guard, PriorityRule, no_claims

FIRST_SLICE = 0, 0, 0  # its downlink


class Call(NamedTuple):
    claimed_prbs: float
    control: object
    outcome: object
    tick: int
    used_prbs: float


class Recorder:
    """Claims 60 PRBs plus the tick's number for the first slice, and counts its calls to learn."""

    def __init__(self, guard=None):
        self.count = np.zeros(1)
        self.state, self.calls, self._guard = {"count": self.count}, [], guard

    def claim(self, usage, attainment):
        claims = no_claims(usage.node.shape)
        claims.prbs[FIRST_SLICE] = 60 + usage.indication.tick
        return claims._replace(guard=self._guard)

    def learn(self, claims, control, outcome, after):
        self.count += 1
        tick, used_prbs = after.indication.tick, after.indication.used_prbs[FIRST_SLICE]
        self.calls.append(Call(claims.prbs[FIRST_SLICE], control, outcome, tick, used_prbs))


class Node(SteadyCells):
    """A full cell, which answers each control unless it is told to refuse it or to stay silent."""

    def __init__(self, slicer, period_ticks=1, refuses=(), ignores=()):
        capabilities = Capabilities(control_period_ticks=period_ticks)
        super().__init__(dataclasses.replace(node_info(), capabilities=capabilities))
        self.controller = Controller(self.node, slicer)
        self.context = NodeContext(self.controller)
        self.context.amend([], [guarantee(1, 10_000)])
        self.outcomes, self.guards, self._refuses, self._ignores = {}, [], refuses, ignores

    def exchange(self, indication):
        control, tick = self.context.on_indication(indication), indication.tick
        self.context.after_send()
        self.guards.append(Guard(self.controller.kpis.guard.max()))
        if control and tick not in self._ignores:
            cause = Cause.CONTROL_FAILED if tick in self._refuses else None
            if not cause:
                self.model.apply(control)
            self.outcomes[tick] = ControlOutcome(control, cause=cause)
            self.context.on_outcome(self.outcomes[tick])


@pytest.mark.parametrize("wrap", [lambda slicer: slicer, Guarded], ids=["bare", "guarded"])
@pytest.mark.parametrize(
    ("period_ticks", "decided"), [(1, [0, 1, 2, 3, 4, 5, 6]), (3, [0, 0, 0, 3, 3, 3, 6])]
)
def test_each_tick_comes_with_the_decision_that_governed_it(wrap, period_ticks, decided):
    slicer = Recorder()
    node = Node(wrap(slicer), period_ticks)

    node.run(8)

    assert [call.tick for call in slicer.calls] == [1, 2, 3, 4, 5, 6, 7]
    for call, tick in zip(slicer.calls, decided, strict=True):
        assert call.claimed_prbs == call.control.quota_prbs[FIRST_SLICE] == 60 + tick
        assert call.used_prbs == pytest.approx(60 + tick)
        assert call.outcome is node.outcomes[tick]
        assert call.outcome.request is call.control


def test_a_refusal_and_a_missing_answer_are_told_apart():
    slicer = Recorder()

    Node(slicer, refuses=[1], ignores=[2]).run(5)

    accepted, refused, unanswered, last = slicer.calls
    assert accepted.outcome.cause is last.outcome.cause is None
    assert (refused.claimed_prbs, refused.outcome.cause) == (61, Cause.CONTROL_FAILED)
    assert (unanswered.claimed_prbs, unanswered.outcome) == (62, None)
    assert [call.used_prbs for call in slicer.calls] == pytest.approx([60, 60, 60, 63])


def test_where_the_guard_decided_it_is_given_the_rules_claims():
    slicer = Recorder(guard=np.full((2, 1), Guard.UNFAMILIAR_INPUT))

    Node(Guarded(slicer)).run(2)

    # 10,000 kbit/s at 400 per PRB, plus the rule's 5%.
    assert slicer.calls[0].claimed_prbs == pytest.approx(26.25)


def test_a_slicer_may_write_its_next_claims_into_the_same_arrays():
    class InPlace(Recorder):
        claims = no_claims((2, 1, 2))

        def claim(self, usage, attainment):
            self.claims.prbs[FIRST_SLICE] = 60 + usage.indication.tick
            self.claims.scheduler[:] = usage.indication.tick
            return self.claims

    slicer = InPlace()

    Node(slicer).run(4)

    assert [call.claimed_prbs for call in slicer.calls] == [60, 61, 62]
    assert [call.control.scheduler[FIRST_SLICE] for call in slicer.calls] == [0, 1, 2]


@pytest.mark.parametrize("wrap", [lambda slicer: slicer, Guarded], ids=["bare", "guarded"])
def test_state_outlasts_a_model_swap(wrap):
    old, new = Recorder(), Recorder()
    node = Node(wrap(old))
    node.run(4)
    old.state["made_later"] = np.ones((1, 2))

    node.controller.replace_slicer(wrap(new))
    node.run(2)

    assert (len(old.calls), len(new.calls)) == (3, 2)
    assert new.count == new.state["count"] == 5
    np.testing.assert_array_equal(new.state["made_later"], [[1, 1]])


def test_a_slicer_that_was_replaced_by_a_rule_is_told_no_more():
    slicer = Recorder()
    node = Node(slicer)
    node.run(2)

    node.controller.replace_slicer(PriorityRule())
    node.run(2)

    assert len(slicer.calls) == 1


class FailsToLearn(Recorder):
    def learn(self, claims, control, outcome, after):
        if after.indication.tick == 1:
            raise ValueError("diverged")


def test_an_error_in_learn_ends_a_simulation():
    with pytest.raises(ValueError, match="diverged"):
        Node(FailsToLearn()).run(2)


@pytest.mark.parametrize(("period_ticks", "guarded_ticks"), [(1, [2]), (3, [3, 4, 5])])
def test_live_the_rule_makes_the_next_control_after_an_error_in_learn(period_ticks, guarded_ticks):
    node, faults = Node(FailsToLearn(), period_ticks), []
    node.controller.on_fault = lambda fault, error: faults.append(fault)

    node.run(7)

    assert faults == [node.controller.fault] == ["the slicer raised ValueError('diverged')"]
    assert node.guards == [Guard.SLICER_FAILED * (tick in guarded_ticks) for tick in range(7)]
    assert node.outcomes[guarded_ticks[0]].request.prioritised_prbs[FIRST_SLICE] == 27
    assert node.outcomes[6].request.prioritised_prbs[FIRST_SLICE] == 66


@pytest.mark.parametrize(
    ("state", "learn"), [(None, lambda *given: 1 / 0), ({}, lambda reward: 1 / 0), ({}, None)]
)
def test_a_slicer_with_a_state_and_learn_of_another_kind_is_only_asked_to_claim(state, learn):
    slicer = SimpleNamespace(claim=PriorityRule().claim, state=state, learn=learn)
    cells = LocalCells(slicer=slicer)

    cells.controller.replace_slicer(slicer)

    assert cells.run(3).all()
