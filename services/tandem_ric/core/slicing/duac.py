"""DUAC's execution: each SLA's agent acts on what it sees, and its action becomes a claim."""

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, kernel
from tandem_ric.core.sla.attainment import Attainment
from tandem_ric.core.slicing.features import BIDS_PER_PRIORITY, Observation, observe
from tandem_ric.core.slicing.model import BASE_MARGIN, BID, MARGIN, SCHEDULERS, Model
from tandem_ric.core.slicing.rules import BEST_EFFORT_SCHEDULER, Claims, joined, no_claims
from tandem_ric.core.usage import Usage

_FIRST_SCHEDULER = SCHEDULERS.start
_LEAD = 0.5  # bids move a rank by less than this


@kernel
def _claims(
    entry: Ints, base: tuple[Floats, Floats, Floats], actions: Floats, shape: tuple[int, int, int]
) -> tuple[Floats, Floats, Ints]:
    (base_prbs, scale_prbs, base_rank), size = base, shape[0] * shape[1] * shape[2]
    prbs, rank = np.zeros(size), np.full(size, np.inf)
    scheduler = np.full(size, BEST_EFFORT_SCHEDULER.value)
    for agent, action in enumerate(actions):
        at = entry[agent] % size
        asked = base_prbs[agent] + scale_prbs[agent] * BASE_MARGIN * np.exp(action[MARGIN])
        if asked >= prbs[at]:
            prbs[at], scheduler[at] = asked, action[_FIRST_SCHEDULER:].argmax()
        rank[at] = min(rank[at], base_rank[agent] - action[BID] / BIDS_PER_PRIORITY)
    return prbs.reshape(shape), rank.reshape(shape), scheduler.reshape(shape)


def claims_from(
    observation: Observation, actions: Floats, usage: Usage, attainment: Attainment
) -> Claims:
    """Turn actions (N, ACTION_SIZE) into claims of shape (2, C, S).

    An action of zeros claims the base margin at the base rank, with round robin. A slice with two
    SLAs of one precedence takes the better rank, and the larger claim with its scheduler.
    """
    shape, objectives = usage.node.shape, attainment.objectives
    base = observation.base_prbs, observation.scale_prbs, observation.base_rank
    if objectives.later is None:
        claims = Claims(*_claims(observation.entry, base, actions, shape))
        return joined([claims], usage, attainment, _LEAD)
    is_later = objectives.later.take(observation.entry)
    in_turn = [
        Claims(
            *_claims(
                observation.entry[own],
                (base[0][own], base[1][own], base[2][own]),
                actions[own],
                shape,
            )
        )
        for own in (~is_later, is_later)
    ]
    return joined(in_turn, usage, attainment, _LEAD)


class Duac:
    """A model's own decisions, with no guard."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def claim(self, usage: Usage, attainment: Attainment) -> Claims:
        if not attainment.objectives.any_sla:
            return no_claims(usage.node.shape)
        observation = observe(usage, attainment)
        return claims_from(observation, self._model.act(observation.features), usage, attainment)
