"""Guarantees on traffic that adapts, which hold while it has data."""

from dataclasses import replace

import numpy as np
import pytest

from support.cells import LocalCells, decide, node_info, scope
from support.closed_loop import Sessions
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.messages import Signal
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.rules import NoRic, PriorityRule
from tandem_ric.core.topology import Direction
from tandem_ric.interfaces.e2.setup import decode_setup, encode_setup


def attained(cell, guarantee_kbps, has_demand):
    node = replace(cell.node, closed_loop=(0,) * has_demand)
    controller = Controller(node, NoRic())
    sla = Sla(scope(1), Direction.DOWNLINK, Metric.THROUGHPUT, guarantee_kbps, 0.9, 1000)
    controller.amend([], [sla])
    for indication in cell.run(120):
        decide(controller, indication if has_demand else replace(indication, demand=None))
        controller.after_send()
    return summarise(controller).slices[0].attained


@pytest.mark.parametrize("has_demand", [True, False])
def test_a_player_that_pauses_between_segments_is_owed_nothing_then(has_demand):
    assert attained(Sessions("video", kbps=4500.0), 10_000, has_demand) > 0.98


@pytest.mark.parametrize("has_demand", [True, False])
def test_tcp_that_is_held_below_its_guarantee_is_missed_though_it_sends_no_more(has_demand):
    assert attained(Sessions("download", prbs=10, kbps=50_000.0), 5000, has_demand) == 0


def test_the_xapp_hears_which_slices_are_closed_loop():
    node = replace(Sessions("video", "mtc", "call").node, closed_loop=(0, 2))

    assert decode_setup(encode_setup(node, 1)).closed_loop == (0, 2)


def test_the_signal_cannot_hold_calls_below_their_guarantee():
    cell = Sessions("call", kbps=2000.0)
    controller = Controller(replace(cell.node, closed_loop=(0,)), PriorityRule())
    controller.amend([], [Sla(scope(1), Direction.DOWNLINK, Metric.THROUGHPUT, 1500, 0.9, 1000)])
    cell.model.post(Signal(0, np.array([[4, 4]]), valid_rounds=100))
    served_kbps = []

    for _ in range(300):
        (indication,) = cell.run(0.1)
        cell.model.apply(decide(controller, indication))
        served_kbps.append(indication.served_kbps[0, 0])

    by_window = np.reshape(served_kbps, (-1, 10)).mean(axis=1)[15:]
    assert ((by_window >= 1500) & (by_window < 1900)).all()


def test_a_summed_guarantee_is_owed_whole_to_the_one_cell_with_data():
    cells = LocalCells(replace(node_info(cells=(1, 2), slices=1, prbs=10), closed_loop=(0,)))
    sla = Sla(scope(1), Direction.DOWNLINK, Metric.THROUGHPUT, 6000, 0.9, 1000, pooled=True)
    cells.controller.amend([], [sla])
    cells.wanted_kbps[:, 1] = 0

    for _ in range(100):
        indication = cells.step()  # the second cell's players are between segments
        demand = replace(indication.demand, wanted_kbps=np.full((2, 4), 4500.0))
        cells.exchange(replace(indication, demand=demand))

    assert summarise(cells.controller).slices[0].attained == 0  # the first carries only 4,000
