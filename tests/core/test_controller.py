import dataclasses

import numpy as np
import pytest

from support.cells import LocalCells, decide, node_info, scope
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.messages import Signal
from tandem_ric.core.radio.oracle import Scheduler, allocate
from tandem_ric.core.sla.objectives import Objectives
from tandem_ric.core.sla.statements import Allocation, Metric, RateLimit, Sla
from tandem_ric.core.topology import Direction

DOWN = Direction.DOWNLINK


def guarantee(kbps, sst=1, **terms):
    return Sla(scope(sst), DOWN, Metric.THROUGHPUT, kbps, 0.95, 1000, **terms)


def attained(cells):
    return [row.attained for row in summarise(cells.controller).slices]


def test_an_idle_slice_is_not_in_violation():
    cells = LocalCells()
    cells.wanted_kbps[:, :, 0] = 0
    cells.controller.amend([], [guarantee(30_000)])

    cells.run(50)

    assert attained(cells) == [1, None]


def test_a_slice_that_is_held_below_its_guarantee_is_in_violation():
    cells = LocalCells()
    cells.controller.amend([], [guarantee(30_000), Allocation(scope(1), DOWN, max_percent=50)])

    cells.run(50)

    assert attained(cells) == [0, None]


def test_a_signal_never_cuts_a_slice_below_its_guarantee():
    cells = LocalCells(wanted_kbps=5000.0, application="video")
    cells.controller.amend([], [guarantee(8000)])
    cells.model.post(Signal(0, np.array([[4, 4]]), valid_rounds=100))

    protected, unprotected = cells.settled()[0, 0].sum(axis=1)

    assert 8000 <= protected < 10_000
    assert unprotected == pytest.approx(2500)


def test_the_smaller_priority_number_is_served_when_both_cannot_be():
    cells = LocalCells()
    cells.controller.amend([], [guarantee(30_000, 1, priority=2), guarantee(30_000, 2, priority=1)])

    second_in_line, first = cells.settled()[0, 0].sum(axis=1)

    assert first >= 30_000
    assert 0 < second_in_line < 10_000


def test_slicing_works_from_what_a_real_gnb_reports():
    class NoDemandOrScores(LocalCells):
        def exchange(self, indication):
            super().exchange(dataclasses.replace(indication, demand=None, scores=()))

    cells = NoDemandOrScores()
    cells.controller.amend([], [guarantee(30_000)])

    assert cells.settled()[0, 0, 0].sum() >= 30_000
    assert summarise(cells.controller).mean_utility is None


def test_a_ue_keeps_its_history_when_others_come_and_go():
    cells = LocalCells()
    cells.wanted_kbps[..., 1, 1] = 1000
    cells.run(500)  # five times the average's memory
    indication = cells.step()
    kept = [3, 0]  # two UEs leave, and the last moves to the first slice
    per_ue = {
        name: getattr(indication, name)[..., kept] for name in ("ue_id", "cqi", "served_kbps")
    }
    per_ue |= {
        name: getattr(indication, name)[:, kept].copy() for name in ("buffer_kbit", "delay_ms")
    }

    decide(
        cells.controller,
        dataclasses.replace(indication, ue_count=np.array([[1, 1]]), demand=None, **per_ue),
    )

    average_kbps = cells.controller.latest.usage.links.average_kbps[0]
    np.testing.assert_allclose(average_kbps, indication.served_kbps[0, kept], rtol=0.01)


def test_a_newcomer_does_not_take_a_proportionally_fair_slice_for_itself():
    cells = LocalCells()
    cells.run(500)
    indication = cells.step()
    ue_id = indication.ue_id.copy()
    ue_id[1] = 99

    decide(cells.controller, dataclasses.replace(indication, ue_id=ue_id))

    links = cells.controller.latest.usage.links
    rule = np.full((2, 1, 2), Scheduler.PROPORTIONAL_FAIR)
    prbs = allocate(rule, np.full(rule.shape, 20.0), np.full((2, 4), 99.0), links)
    np.testing.assert_allclose(prbs[0, :2], [10, 10], rtol=0.01)


def test_amending_objectives_gives_the_same_as_starting_afresh():
    node = node_info(cells=(1, 2))
    kept = guarantee(500, sst=2)
    dropped = [
        guarantee(1000, pooled=True),
        RateLimit(scope(1), DOWN, 5, pooled=False),
        Allocation(scope(2), DOWN, 10, 20, 30),
    ]
    added = RateLimit(scope(1), DOWN, 7, pooled=True)

    amended = Objectives(node, [kept, *dropped]).amended(dropped, [added])

    np.testing.assert_equal(vars(amended), vars(Objectives(node, [kept, added])))


@pytest.mark.parametrize("skipped", [4, 9])
def test_windows_are_judged_though_one_tick_in_ten_is_skipped(skipped):
    class Skipping(LocalCells):
        def exchange(self, indication):
            if indication.tick % 10 != skipped:
                super().exchange(indication)

    cells = Skipping()
    cells.controller.amend([], [guarantee(30_000)])

    cells.run(101)

    (sla,) = summarise(cells.controller).slices[0].slas
    assert sla.windows >= 9
    assert sla.attained >= 0.9
