"""The guard: a reported fallback to the priority rule wherever a slicer cannot be trusted."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.slicing.duac import claims_from
from tandem_ric.core.slicing.features import observe
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import (
    Claims,
    Guard,
    PriorityRule,
    Slicer,
    check_shapes,
    no_claims,
)
from tandem_ric.core.slicing.shadow import ShadowBaseline
from tandem_ric.core.usage import Usage

# A feature is out of distribution once it is outside its range in training by half that range plus
# one. Chosen wide, so that only inputs far from any in training count.
_RANGE_SLACK, _FIXED_SLACK = 0.5, 1.0

_RULE = PriorityRule()


@kernel
def _reasons(features: Floats, actions: Floats, trained: Floats, cell: Ints, cells: int) -> Ints:
    """Return a `Guard` for each direction and cell, given each agent's flat index among them."""
    guard = np.zeros((2, cells), dtype=np.int64)
    for agent, at in enumerate(cell):
        for f, value in enumerate(features[agent]):
            slack = _RANGE_SLACK * (trained[1, f] - trained[0, f]) + _FIXED_SLACK
            if not trained[0, f] - slack <= value <= trained[1, f] + slack:
                guard.flat[at] = Guard.UNFAMILIAR_INPUT.value
    for agent, at in enumerate(cell):
        if not np.isfinite(actions[agent].sum()):
            guard.flat[at] = Guard.OUTPUT_NOT_FINITE.value
    return guard


class Guarded:
    """Any slicer, with the priority rule in its place wherever it trails that rule on SLAs.

    The rule also decides wherever the slicer asks it to, by a `Guard` in its claims.
    """

    def __init__(self, slicer: Slicer) -> None:
        self.slicer = slicer
        self._shadow: ShadowBaseline | None = None

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        claims, objectives = self.slicer.claim(usage, attainment), attainment.objectives
        check_shapes(claims, usage.node.shape)
        if self._shadow is None or self._shadow.objectives is not objectives:
            self._shadow = ShadowBaseline(_RULE, objectives, usage.node.prbs, earlier=self._shadow)
        if not objectives.any_sla:
            return claims
        guard = self._shadow.observe(usage, attainment, claims)
        if not np.count_nonzero(guard):
            return claims if claims.guard is None else Claims(*claims[:3])
        pairs = zip(_RULE.claim(usage, attainment)[:3], claims[:3], strict=True)
        prbs, rank, scheduler = (np.where(guard[..., None], rule, own) for rule, own in pairs)
        return Claims(prbs, rank, scheduler, guard)


class _CheckedDuac:
    """DUAC's claims, with a `Guard` wherever its model cannot be trusted."""

    def __init__(self, model: Model | None) -> None:
        self._model = model

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        objectives, shape = attainment.objectives, usage.node.shape
        if not objectives.any_sla:
            return no_claims(shape)
        if self._model is None:
            guard = np.where(objectives.has_sla.any(axis=(0, 3)), Guard.MODEL_MISSING, Guard.OFF)
            return no_claims(shape)._replace(guard=guard)
        observation = observe(usage, attainment)
        actions = self._model.act(observation.features)
        guard = _reasons(
            observation.features, actions, self._model.feature_range, observation.cell, shape[1]
        )
        requested = guard if np.count_nonzero(guard) else None
        return Claims(*claims_from(observation, actions, usage, attainment)[:3], requested)


def guarded_duac(model: Model | None) -> Slicer:
    """Return the default slicer: DUAC, with checks on its inputs, outputs and SLA attainment."""
    return Guarded(_CheckedDuac(model))
