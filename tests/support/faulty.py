"""Plug-ins that go wrong. Those with `late` in their name first pass a service's warm-up."""

import numpy as np

from tandem_ric.core.radio.oracle import allocate
from tandem_ric.core.signals.baselines import Fixed
from tandem_ric.core.slicing.rules import no_claims


def _slicer(spoil, from_tick):
    class Faulty:
        def __init__(self, model):
            pass

        def claim(self, usage, attainment):
            claims = no_claims(usage.node.shape)
            return spoil(claims) if usage.indication.tick >= from_tick else claims

    return Faulty


def _with_nan(claims):
    return claims._replace(prbs=claims.prbs * np.nan)


nan_claims, late_nan_claims = _slicer(_with_nan, 0), _slicer(_with_nan, 50)
unknown_scheduler = _slicer(lambda claims: claims._replace(scheduler=claims.scheduler + 7), 0)
late_raiser = _slicer(lambda claims: 1 / 0, 50)


def nan_shares(scheduler, budget_prbs, need_prbs, links):
    return need_prbs * np.nan


def negative_shares(scheduler, budget_prbs, need_prbs, links):
    return -np.ones(need_prbs.shape)


def late_greedy_shares(scheduler, budget_prbs, need_prbs, links):
    is_warm_up = need_prbs.shape[1] == 4
    return allocate(scheduler, budget_prbs, need_prbs, links) * (1 if is_warm_up else 2)


def out_of_range(space, rng):
    return Fixed(np.array([[space.levels, -1]] * space.cells))


def nearest_in_range(space, rng):
    return Fixed(np.array([[space.levels - 1, 0]] * space.cells))
