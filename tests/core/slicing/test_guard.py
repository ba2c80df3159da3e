from dataclasses import replace

import numpy as np
import pytest

from support.actors import actor_arrays, attained, guarantee, steady_actor
from support.cells import LocalCells, node_info, scope
from tandem_ric.core.sla.statements import RateLimit
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import BID, MARGIN, Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.core.slicing.rules import Guard
from tandem_ric.core.topology import Direction
from tandem_ric.models import shipped_model

SHIPPED = Model.from_bytes(shipped_model())
SLAS = [guarantee(1, 30_000, 0.95), guarantee(2, 5000, 0.5)]
CONTENDED = [guarantee(1, 28_000, 0.6), guarantee(2, 45_000, 0.55)]


def run(name, model, slas=SLAS, ticks=30):
    cells = LocalCells(node_info(), slicer=SLICERS[name](model))
    cells.controller.amend([], slas)
    return cells, cells.run(ticks)


def not_finite():
    (weight, bias), model = steady_actor().layers[0], steady_actor()
    return replace(model, layers=((weight, bias * np.nan),))


@pytest.mark.parametrize(
    ("model", "slas", "reason"),
    [
        (None, SLAS, Guard.MODEL_MISSING),
        (not_finite(), SLAS, Guard.OUTPUT_NOT_FINITE),
        (SHIPPED, [guarantee(1, 30_000, window_ms=3_600_000)], Guard.UNFAMILIAR_INPUT),
    ],
)
def test_the_rule_takes_over_and_says_why(model, slas, reason):
    cells, served_kbps = run("duac", model, slas)

    assert cells.controller.kpis.guard[:, 0].tolist() == [reason, Guard.OFF]  # no uplink SLA
    np.testing.assert_array_equal(served_kbps, run("priority", None, slas)[1])


def test_a_sound_model_is_left_alone():
    cells, served_kbps = run("duac", SHIPPED, ticks=300)

    assert not cells.controller.kpis.guarded_ticks.any()
    np.testing.assert_array_equal(served_kbps, run("duac-no-guard", SHIPPED, ticks=300)[1])


def test_no_sla_needs_no_model():
    assert not run("duac", None, slas=[])[0].controller.kpis.guarded_ticks.any()


def perverse_model():
    """The more an SLA needs, the higher this actor bids, so a hopeless one takes the cell."""
    arrays = actor_arrays()
    arrays["weight.0"][FEATURES.index("base_share"), [MARGIN, BID]] = 50
    return Model.from_arrays(arrays)


def test_a_model_that_trails_the_rule_is_overruled_and_later_tried_again():
    perverse, slas = perverse_model(), CONTENDED

    assert attained(run("duac-no-guard", perverse, slas, 1000)[0])[0] < 0.3

    cells, _ = run("duac", perverse, slas, ticks=1)
    reasons = []
    for _ in range(300):
        cells.run(10)
        reasons.append(cells.controller.kpis.guard[0, 0])
    assert attained(cells)[0] > 0.6 - 15 / 300  # ten excess misses, and what decays meanwhile
    assert Guard.OFF in reasons[reasons.index(Guard.TRAILING_ON_SLAS) :]


def test_an_sla_that_the_rule_would_miss_too_is_not_held_against_the_model():
    cells, _ = run("duac", SHIPPED, [guarantee(1, 45_000)], ticks=500)

    assert attained(cells)[0] == 0
    assert not cells.controller.kpis.guarded_ticks.any()


def test_the_guard_keeps_its_record_when_another_policy_changes():
    def guards(other):
        cells, _ = run("duac", perverse_model(), CONTENDED, ticks=1)
        while not cells.controller.kpis.guard.any():
            cells.run(1)
        cells.controller.amend([], other)
        return [(cells.run(10), cells.controller.kpis.guard[0, 0])[1] for _ in range(40)]

    beside = guards([RateLimit(scope(1), Direction.UPLINK, 1e6, pooled=False)])

    assert (beside[0], beside) == (Guard.TRAILING_ON_SLAS, guards([]))
