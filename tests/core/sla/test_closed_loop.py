"""Guarantees on traffic that adapts, which hold while it has data."""

from dataclasses import replace

import pytest

from support.cells import decide, scope
from support.closed_loop import Sessions
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.slicing.rules import NoRic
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
