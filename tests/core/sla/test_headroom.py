"""An SLA on bursty traffic goes on being met once a later one claims the rest of the cell."""

from dataclasses import replace

import numpy as np
import pytest

from support.actors import guarantee
from support.cells import LocalCells, node_info
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.registry import SLICERS
from tandem_ric.models import shipped_model

MODEL = Model.from_bytes(shipped_model())


def delay(ms):
    return replace(guarantee(1, ms), metric=Metric.DELAY)


def windows_met(slicer, earlier, bursts_kbps, newcomer_kbps, slices=2):
    """Return each SLA's windows of 40, once the first has had 10 to itself."""
    cells = LocalCells(node_info(slices=slices), slicer=SLICERS[slicer](MODEL))
    met = cells.controller.attainment.met
    for added, windows in ((earlier, 10), (guarantee(2, newcomer_kbps, admitted=1), 40)):
        cells.controller.amend([], [added])
        before = met.copy()
        for kbps in np.tile(bursts_kbps, windows):
            cells.wanted_kbps[0, 0, 0] = kbps / 2
            cells.run(1)
    return (met - before)[:, 0, 0, :2].sum(axis=0).tolist()


@pytest.mark.parametrize("slicer", ["duac", "priority"])
@pytest.mark.parametrize(
    ("earlier", "bursts_kbps"),
    [
        (guarantee(1, 8000), [18_000] * 4 + [0] * 6),
        (guarantee(1, 4000), [0] * 8 + [19_000] * 2),
        (delay(20), [12_000] + [0] * 9),
        (delay(50), [16_000] * 2 + [0] * 8),
    ],
)
def test_a_newcomer_leaves_room_for_an_earlier_slas_bursts(slicer, earlier, bursts_kbps):
    assert windows_met(slicer, earlier, bursts_kbps, newcomer_kbps=39_000)[0] == 40


@pytest.mark.parametrize("slicer", ["duac", "priority"])
@pytest.mark.parametrize(
    ("earlier", "bursts_kbps"), [(guarantee(1, 8000), [60_000] * 10), (delay(20), [500, 0] * 5)]
)
def test_no_more_is_kept_than_the_earlier_sla_has_needed(slicer, earlier, bursts_kbps):
    assert min(windows_met(slicer, earlier, bursts_kbps, newcomer_kbps=27_000, slices=3)) >= 38


@pytest.mark.parametrize("slicer", ["duac", "priority"])
def test_a_late_slas_headroom_does_not_take_the_rank_of_its_slices_first_sla(slicer):
    cells = LocalCells(node_info(slices=3), slicer=SLICERS[slicer](MODEL))
    met = cells.controller.attainment.met[Metric.THROUGHPUT, 0, 0]
    slas = guarantee(1, 500), guarantee(2, 32_000), delay(20), guarantee(3, 100)
    for admitted, sla in enumerate(slas):
        cells.controller.amend([], [replace(sla, admitted=admitted)])
        before = met[1]
        for kbps in np.tile([30_000] * 5 + [1000] * 5, 30):
            cells.wanted_kbps[0, 0, 0] = kbps / 2
            cells.run(1)

    assert met[1] - before == 30
