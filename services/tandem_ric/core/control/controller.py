"""The near-RT controller of one node, the same in the xApp, in simulation and in training."""

import inspect
from collections import deque
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints
from tandem_ric.core.capabilities import ControlKind
from tandem_ric.core.control.kpis import KpiAccumulator
from tandem_ric.core.controls import local_control
from tandem_ric.core.messages import Control, ControlOutcome, Indication, Scores
from tandem_ric.core.radio.oracle import Oracle, allocate, fault_in_shares
from tandem_ric.core.signals.aggregation import RoundAggregator
from tandem_ric.core.signals.rounds import RoundReport
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.sla.objectives import UNPINNED, Objectives
from tandem_ric.core.sla.pooling import Pool
from tandem_ric.core.sla.splitting import PoolMember
from tandem_ric.core.sla.statements import Statement
from tandem_ric.core.slicing.guard import Guarded
from tandem_ric.core.slicing.quotas import divide_cells
from tandem_ric.core.slicing.ratio_control import ratio_control
from tandem_ric.core.slicing.rules import (
    BEST_EFFORT_SCHEDULER,
    Claims,
    Guard,
    LearningSlicer,
    NotFiniteError,
    PriorityRule,
    Slicer,
    check_claims,
)
from tandem_ric.core.topology import NodeInfo
from tandem_ric.core.usage import Meter, Usage
from tandem_ric.errors import PluginError


class Decision(NamedTuple):
    """A tick's measurements, the claims made from them, and the control in force after it."""

    usage: Usage
    claims: Claims
    control: Control


def _learning_part(slicer: Slicer) -> LearningSlicer | None:
    if isinstance(slicer, Guarded):
        return _learning_part(slicer.slicer)
    if not (isinstance(slicer, LearningSlicer) and isinstance(slicer.state, dict)):
        return None
    try:  # a slicer may have a `learn` for its own use
        inspect.signature(slicer.learn).bind("claims", "control", "outcome", "after")
    except TypeError:
        return None
    return slicer


class Controller:
    """From a node's measurements to its controls. `NodeContext` calls it.

    Each tick is `measure`, `decide` and `after_send`. The control can be sent before the last.

    Attributes:
        on_fault: If it is set, a slicer or oracle that fails is reported to it, and a built-in
            rule decides that tick. If not, the error is raised.
        fault: The last such failure, in words.
        probe: Max ratios (C, S) that hold above all statements, while the node is commissioned.
    """

    def __init__(
        self, node: NodeInfo, slicer: Slicer, oracle: Oracle = allocate, pool: Pool | None = None
    ) -> None:
        """`pool` has the other nodes that summed rates may cover. By default there are none."""
        self.node = node
        self._oracle = oracle
        self._takes_scheduler = ControlKind.SCHEDULER in node.capabilities.controls
        self._slicer, self._learning = slicer, _learning_part(slicer)
        self._outcomes: deque[ControlOutcome] = deque(maxlen=2)
        self._earlier: Decision | None = None
        self._learn_guard: Ints | None = None  # from an error in `learn` until the next control
        self.attainment = Attainment(Objectives(node))
        self._member = PoolMember(node, self.attainment, pool or Pool())
        self.aggregator = RoundAggregator(node)
        self.kpis = KpiAccumulator(node)
        self.meter = Meter(node)
        self.latest: Decision | None = None
        self.on_fault: Callable[[str, Exception], None] | None = None
        self.fault: str | None = None
        self.probe: Ints | None = None

    @property
    def objectives(self) -> Objectives:
        return self.attainment.objectives

    def amend(self, withdrawn: Iterable[Statement], added: Iterable[Statement]) -> None:
        """Withdraw some statements and add others. Unchanged SLAs keep their record."""
        self.attainment.switch_to(self.objectives.amended(withdrawn, added))
        self._member.split()

    def replace_slicer(self, slicer: Slicer) -> None:
        """Take a slicer with another model. It inherits what the last one has learned."""
        learning = _learning_part(slicer)
        if learning and self._learning:
            for key, rows in self._learning.state.items():
                # In place where it fits, since the slicer may also hold the array as an attribute.
                own = learning.state.get(key)
                if own is not None and (own.shape, own.dtype) == (rows.shape, rows.dtype):
                    own[...] = rows
                else:
                    learning.state[key] = rows
        self._slicer, self._learning = slicer, learning

    def measure(self, indication: Indication) -> Usage:
        """Turn an indication into `Usage`, and add it to the SLAs' open windows."""
        usage, objectives = self.meter.measure(indication), self.objectives
        if objectives.pooled:
            self._member.add_demand(usage)
        if objectives.any_sla:
            self.attainment.add(usage)
            if objectives.pooled and self.attainment.any_closed:
                self._member.publish()
        return usage

    def decide(self, usage: Usage, claims: Claims | None = None) -> Control:
        """Split PRBs among slices, and each slice's among its UEs, for the next tick.

        Between a node's control periods, this returns the control that is still in force.

        Args:
            claims: In place of the slicer's, as in training.
        """
        if claims is None:
            claims = self._claim(usage)
        else:
            check_claims(claims, self.node.shape)
        self._earlier = latest = self.latest
        period_ticks = self.node.capabilities.control_period_ticks
        if latest and 0 < usage.indication.tick - latest.control.tick < period_ticks:
            self.latest = latest._replace(usage=usage)
            return latest.control
        if self._learn_guard is not None:
            claims, self._learn_guard = self._fallback(usage, self._learn_guard), None
        return self._grant(usage, claims)

    def on_outcome(self, outcome: ControlOutcome) -> None:
        """Take the node's answer to a control."""
        self._outcomes.append(outcome)
        self.kpis.refused_controls += outcome.cause is not None

    def _grant(self, usage: Usage, claims: Claims) -> Control:
        """Make the control for some claims: quotas first, then each UE's share of them."""
        objectives, indication, links = self.objectives, usage.indication, usage.links
        if claims.no_ric:
            control = replace(local_control(self.node, indication.ue_id), tick=indication.tick)
            self.latest = Decision(usage, claims, control)
            return control
        if self.probe is not None:
            objectives = objectives.capped(self.probe)
        if self.node.rrm_policy:
            self.latest = Decision(usage, claims, ratio_control(claims, usage, objectives))
            return self.latest.control
        need_prbs = usage.ue_need_prbs
        if objectives.any_limit:
            limits_kbps = objectives.max_ue_kbps, objectives.max_slice_kbps
            need_prbs = links.members.limited(usage.ue_need_kbps, *limits_kbps) / links.kbps_per_prb
        bounds = objectives.min_prbs, objectives.max_prbs
        slices = indication.ue_count, links.members.starts
        quota, shared = divide_cells(
            claims.prbs, claims.rank, *bounds, *slices, need_prbs, self.node.prbs
        )
        scheduler = self._schedulers(claims)
        if self._oracle is allocate:
            ue_prbs = allocate(scheduler, quota.astype(np.float64), need_prbs, links)
        else:
            # The node cannot run a user's rule, so none of the quota is left to its scheduler.
            shared[:] = 0
            try:
                ue_prbs = self._call_oracle(scheduler, quota, need_prbs, usage)
            except Exception as error:
                claims = claims._replace(guard=self._fail("oracle", error, Guard.ORACLE_FAILED))
                ue_prbs = allocate(scheduler, quota.astype(np.float64), need_prbs, links)
        control = Control(
            tick=indication.tick,
            quota_prbs=quota,
            dedicated_prbs=objectives.dedicated_prbs,
            max_prbs=objectives.max_prbs,
            scheduler=scheduler,
            max_slice_kbps=objectives.max_slice_kbps,
            max_ue_kbps=objectives.max_ue_kbps,
            protected_kbps=self.attainment.protected_kbps(),
            ue_id=indication.ue_id,
            ue_prbs=ue_prbs,
            shared_prbs=shared,
        )
        self.latest = Decision(usage, claims, control)
        return control

    def after_send(self, more_scores: Scores | None = None) -> list[RoundReport]:
        """Do what can wait for the control to be sent: the GASH step and the bookkeeping."""
        assert self.latest, "decide comes first"
        usage, claims, control = self.latest
        reports = self.aggregator.observe(usage, more_scores)
        if self.objectives.any_sla:
            self.attainment.headroom.add(usage)
        self.kpis.add(usage, claims, control, reports)
        if self._learning and self._earlier:
            self._learn(self._learning, self._earlier, usage)
        return reports

    def _learn(self, slicer: LearningSlicer, decision: Decision, after: Usage) -> None:
        outcome = next((o for o in self._outcomes if o.request is decision.control), None)
        try:
            slicer.learn(decision.claims, decision.control, outcome, after)
        except Exception as error:
            self._learn_guard = self._fail("slicer", error, Guard.SLICER_FAILED)

    def _claim(self, usage: Usage) -> Claims:
        """Return the slicer's checked claims, or the priority rule's if it fails."""
        try:
            claims = self._slicer.claim(usage, self.attainment)
            check_claims(claims, self.node.shape)
        except Exception as error:
            is_nan = isinstance(error, NotFiniteError)
            reason = Guard.OUTPUT_NOT_FINITE if is_nan else Guard.SLICER_FAILED
            return self._fallback(usage, self._fail("slicer", error, reason))
        if self._learning:  # it gets these back after its next claim, which may reuse the arrays
            claims = Claims._make(map(copy, claims))
        return claims

    def _fallback(self, usage: Usage, guard: Ints) -> Claims:
        return PriorityRule().claim(usage, self.attainment)._replace(guard=guard)

    def _schedulers(self, claims: Claims) -> Ints:
        if not self._takes_scheduler:
            return np.full(self.node.shape, BEST_EFFORT_SCHEDULER.value)
        pinned, claimed = self.objectives.scheduler, claims.scheduler.astype(np.int64, copy=False)
        if not self.objectives.any_pinned:
            return claimed
        return np.where(pinned == UNPINNED, claimed, pinned)

    def _call_oracle(self, scheduler: Ints, quota: Ints, need_prbs: Floats, usage: Usage) -> Floats:
        shares = self._oracle(scheduler, quota.astype(np.float64), need_prbs, usage.links)
        shares = np.asarray(shares, dtype=np.float64)
        if fault := fault_in_shares(shares, quota, usage.links.members):
            raise PluginError(f"the oracle's result cannot be used: {fault}")
        return shares

    def _fail(self, part: str, error: Exception, reason: Guard) -> Ints:
        """Return the guard (2, C) under which a rule takes over, or raise if none may."""
        if not self.on_fault:
            raise error
        has_message = isinstance(error, PluginError)
        self.fault = str(error) if has_message else f"the {part} raised {error!r}"
        self.on_fault(self.fault, error)
        return np.full(self.node.prbs.shape, reason.value)
