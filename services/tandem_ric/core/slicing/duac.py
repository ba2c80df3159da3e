"""DUAC's inference: each SLA's agent acts on its observation, and its action becomes a claim."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.slicing.features import BIDS_PER_PRIORITY, Observation, observe
from tandem_ric.core.slicing.model import BASE_MARGIN, BID, MARGIN, SCHEDULERS, Model
from tandem_ric.core.slicing.rules import BEST_EFFORT_SCHEDULER, Claims, merge_claims, no_claims
from tandem_ric.core.usage import Usage

_FIRST_SCHEDULER = SCHEDULERS.start
# Bids move a rank by less than this, so headroom is ahead of every SLA of one precedence.
_HEADROOM_RANK_OFFSET = 0.5


@kernel
def _claims(
    entry: Ints,
    base_prbs: Floats,
    scale_prbs: Floats,
    base_rank: Floats,
    actions: Floats,
    shape: tuple[int, int, int],
) -> Claims:
    size = shape[0] * shape[1] * shape[2]
    prbs, rank = np.zeros(size), np.full(size, np.inf)
    scheduler = np.full(size, BEST_EFFORT_SCHEDULER.value)
    for agent, action in enumerate(actions):
        at = entry[agent] % size
        asked = base_prbs[agent] + scale_prbs[agent] * BASE_MARGIN * np.exp(action[MARGIN])
        if asked >= prbs[at]:
            prbs[at], scheduler[at] = asked, action[_FIRST_SCHEDULER:].argmax()
        rank[at] = min(rank[at], base_rank[agent] - action[BID] / BIDS_PER_PRIORITY)
    return Claims(prbs.reshape(shape), rank.reshape(shape), scheduler.reshape(shape), None, False)


def claims_from(
    observation: Observation, actions: Floats, usage: Usage, attainment: Attainment
) -> Claims:
    """Turn actions (N, ACTION_SIZE) into claims of shape (2, C, S).

        PRBs      = base_prbs + scale_prbs · BASE_MARGIN · exp(action[MARGIN])
        rank      = base_rank − action[BID] / BIDS_PER_PRIORITY
        scheduler = argmax action[SCHEDULERS]

    A slice with two SLAs of one precedence takes the better rank, and the larger claim with its
    scheduler.
    """
    shape, objectives = usage.node.shape, attainment.objectives
    _, entry, _, base_prbs, scale_prbs, base_rank = observation
    if objectives.later is None:
        claims = _claims(entry, base_prbs, scale_prbs, base_rank, actions, shape)
        return merge_claims([claims], usage, attainment, _HEADROOM_RANK_OFFSET)
    is_later = objectives.later.take(entry)
    by_precedence = [
        _claims(entry[own], base_prbs[own], scale_prbs[own], base_rank[own], actions[own], shape)
        for own in (~is_later, is_later)
    ]
    return merge_claims(by_precedence, usage, attainment, _HEADROOM_RANK_OFFSET)


class Duac:
    """The slicer that follows a DUAC model's actions, with no guard."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        if not attainment.objectives.any_sla:
            return no_claims(usage.node.shape)
        observation = observe(usage, attainment)
        return claims_from(observation, self._model.act(observation.features), usage, attainment)
