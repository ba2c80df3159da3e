import numpy as np
import pytest

from support.actors import attained, guarantee
from support.cells import LocalCells, decide, node_info
from tandem_ric.core.sla.attainment import multiplier_step
from tandem_ric.core.slicing.rules import Adaptive, Even, PriorityRule


@pytest.mark.parametrize(
    ("slicer", "prbs"),
    [
        (Even(), [50, 50]),
        (Adaptive(), [40, 60]),  # 0.6 to 0.9
        (PriorityRule(), [21, 79]),  # the higher σ first: 1.05 × 30,000 / 400 = 78.75
        (PriorityRule(margin=np.array([0.0, 0.2])), [10, 90]),
    ],
)
def test_each_rule_splits_a_full_cell_its_own_way(slicer, prbs):
    cells = LocalCells(slicer=slicer)
    cells.controller.amend([], [guarantee(1, 30_000, 0.6), guarantee(2, 30_000, 0.9)])

    assert decide(cells.controller, cells.step()).quota_prbs[0, 0].tolist() == prbs


def test_priority_counts_before_sigma():
    cells = LocalCells(node_info())
    cells.controller.amend([], [guarantee(1, 30_000, 0.6, priority=1), guarantee(2, 30_000, 0.9)])
    cells.run(200)

    assert attained(cells).tolist() == [pytest.approx(1, abs=0.051), 0]


@pytest.mark.parametrize("probability", [0.5, 0.9, 0.999])
def test_a_multiplier_rises_while_its_sla_is_only_just_met(probability):
    miss, hit = multiplier_step(np.array([False, True]), np.full(2, probability))

    assert hit < 0 < (1 - probability) * miss + probability * hit
