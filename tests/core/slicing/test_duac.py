from dataclasses import replace

import numpy as np
import pytest

from support.actors import attained, guarantee, steady_actor
from support.cells import LocalCells, decide, node_info
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.features import FEATURES, observe
from tandem_ric.core.slicing.model import Model
from tandem_ric.models import shipped_model

SHIPPED = Model.from_bytes(shipped_model())


def under(model, slas, **node):
    cells = LocalCells(node_info(**node), slicer=Duac(model))
    cells.controller.amend([], slas)
    return cells


def look(cells):
    usage = cells.controller.measure(cells.step())
    return usage, observe(usage, cells.controller.attainment)


def test_a_slice_that_is_behind_claims_enough_to_catch_up():
    # The first tick is split evenly: 20 Mbit/s of 29. Nine ticks are left to make up 9.
    cells = under(steady_actor([0, 0, 0, 0, 1, 0]), [guarantee(1, 29_000)])
    usage, observation = look(cells)
    claims = cells.slicer.claim(usage, cells.controller.attainment)

    assert observation.base_prbs == pytest.approx([30_000 / 400])
    assert claims.prbs[0, 0] == pytest.approx([1.1 * 75, 0])
    assert claims.scheduler[0, 0, 0] == Scheduler.PROPORTIONAL_FAIR


def test_a_cell_twice_as_large_with_twice_the_traffic_looks_the_same():
    def features(size):
        cells = under(
            SHIPPED, [guarantee(1, size * 9000), guarantee(2, size * 4000)], prbs=size * 50
        )
        cells.wanted_kbps[:] = size * 5000
        return look(cells)[1].features

    np.testing.assert_allclose(features(1), features(2), atol=1e-9)


def test_features_are_finite_for_idle_slices_with_two_slas():
    delay = replace(guarantee(1, 20), metric=Metric.DELAY)
    cells = under(SHIPPED, [guarantee(1, 1e12, probability=1.0), delay])
    cells.wanted_kbps[:] = 0
    features = look(cells)[1].features

    assert features.shape == (2, len(FEATURES))
    assert np.isfinite(features).all()


@pytest.mark.parametrize(("slices", "prbs"), [(1, 25), (5, 100), (16, 273)])
def test_one_model_keeps_feasible_slas_in_any_cell(slices, prbs):
    kbps = 0.85 * prbs * 400 * np.arange(1, slices + 1) / sum(range(slices + 1))
    cells = under(
        SHIPPED, [guarantee(s + 1, k) for s, k in enumerate(kbps)], slices=slices, prbs=prbs
    )
    cells.run(200)

    assert (attained(cells) >= 0.95).all()


def test_slas_that_cannot_hold_at_once_take_turns():
    # Only one of the two fits in a window. The priority rule would give one slice all of them.
    cells = under(SHIPPED, [guarantee(1, 30_000, 0.3), guarantee(2, 30_000, 0.5)])
    cells.run(2000)

    assert (attained(cells) >= [0.3, 0.5]).all()


def test_the_operators_priority_decides_who_gives_way_and_nobody_starves():
    cells = under(SHIPPED, [guarantee(1, 39_000, 0.5, priority=1), guarantee(2, 9000, 0.99)])
    served_kbps = cells.run(500)[0, 0].sum(axis=1)

    assert attained(cells)[0] > 0.95
    assert served_kbps[1] >= 400


def test_a_slice_with_no_sla_keeps_what_guarantees_leave():
    cells = under(SHIPPED, [guarantee(1, 30_000)])

    assert cells.settled()[0, 0].sum(axis=1)[1] > 4000


def test_signals_spare_a_guarantee_until_it_is_served_and_not_merely_offered():
    cells = under(SHIPPED, [guarantee(1, 30_000)])
    control = decide(cells.controller, cells.step())  # 60 Mbit/s offered, 20 served

    assert control.protected_kbps[0, 0, 0] == pytest.approx(1.1 * 10 * 30_000 - 20_000)
