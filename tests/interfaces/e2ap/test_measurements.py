"""From OCUDU's KPM indications to one report a period."""

from dataclasses import replace
from math import nan

import pytest

from support import e2_messages as messages
from support.e2_messages import CONFIG, LIVE_CONFIG
from tandem_ric.core.messages import RefusalError
from tandem_ric.interfaces.e2ap import kpm, per
from tandem_ric.interfaces.e2ap.measurements import Action, ReportCollector
from tandem_ric.interfaces.ocudu.messages import UeKey


def same(*expected):
    return pytest.approx(expected, nan_ok=True)


def action(collector, number):
    return per.decode(kpm.TYPES.ActionDefinition, collector.actions[number])


def period(collector, bearer_ues=None, test_ues=None, node_kbps=0.0):
    """Give the collector a period's indications, and return the one report that they make."""
    sent = [
        (number, messages.ue_message(action(collector, number), ues))
        for number, ues in ((Action.BEARER_UES, bearer_ues), (Action.TEST_UES, test_ues))
        if ues
    ]
    sent.append((Action.NODE, messages.node_message(action(collector, Action.NODE), [node_kbps])))
    reports = [collector.add(*indication, float(at)) for at, indication in enumerate(sent, 1)]
    (report,) = filter(None, reports)
    assert report.arrived_at_s == 1
    return report.ues


def test_a_ue_with_a_bearer_has_rates_delay_and_prbs():
    collector, values = ReportCollector(LIVE_CONFIG), [18_450.0, 0.0, 2500.0, 20, 0]
    (first,), (ue,) = period(collector, {7: values}), period(collector, {7: values})
    assert ue.key == UeKey(0, None, 7, has_bearer=True)
    assert (ue.served_kbps, ue.used_prbs) == ((18_450, 0), (20, 0))
    assert ue.delay_ms == same(250, nan)
    assert ue.buffer_kbit == same(4612.5, nan)
    assert (first.kbps_per_prb, ue.kbps_per_prb) == (same(nan, nan), same(900, nan))


@pytest.mark.parametrize(
    ("kbps", "delay", "queue_kbit"),
    [(5000.0, 37.0, 0), (5000.0, None, nan), (0.0, None, nan), (5000.0, -9.0, nan)],
)
def test_a_queue_is_given_only_where_the_delay_shows_it(kbps, delay, queue_kbit):
    (ue,) = period(ReportCollector(LIVE_CONFIG), {0: [kbps, 0.0, delay, 5, 0]})
    assert ue.buffer_kbit == same(queue_kbit, nan)


@pytest.mark.parametrize(
    ("before", "after"),
    [((3000.0, 3), (3000.0, 3)), ((44e3, 49), (44e3, 13)), ((44e3, 49), (12e3, 49))],
    ids=["few PRBs", "PRBs fell first", "the rate fell first"],
)
def test_no_rate_per_prb_comes_from_few_or_changing_prbs(before, after):
    collector = ReportCollector(LIVE_CONFIG)
    for kbps, prbs in (before, after):
        (ue,) = period(collector, {0: [kbps, 0.0, 5.0, prbs, 0]})
    assert ue.kbps_per_prb == same(nan, nan)


@pytest.mark.parametrize("last_prbs", [None, 25.0], ids=["after a UE left", "copied from delay"])
def test_no_ue_has_prbs_when_one_shows_that_they_are_misplaced(last_prbs):
    values = {1: [9e3, 0.0, 25.0, 30, 0], 2: [9e3, 0.0, 25.0, last_prbs, last_prbs]}
    ues = period(ReportCollector(LIVE_CONFIG), values)
    assert [ue.used_prbs for ue in ues] == [same(nan, nan)] * 2
    assert [ue.served_kbps[0] for ue in ues] == [9e3] * 2


@pytest.mark.parametrize(
    ("values", "kbps"),
    [([9e3, 0.0, 25.0, 9, 0], nan), ([0.0, 0.0, None, 9, 0], nan), ([0.0, 0.0, None, 0, 0], 0)],
    ids=["stale", "stale since it was idle", "idle"],
)
def test_only_an_idle_ue_may_keep_the_same_values(values, kbps):
    collector = ReportCollector(LIVE_CONFIG)
    served = [period(collector, {0: values})[0].served_kbps[0] for _ in range(6)]
    assert tuple(served) == same(*[values[0]] * 4, kbps, kbps)
    assert period(collector, {0: [8e3, 0.0, 25.0, 9, 0]})[0].served_kbps[0] == 8e3


def test_a_node_of_several_cells_is_asked_for_no_prbs():
    collector = ReportCollector(replace(CONFIG, cells=CONFIG.cells * 2))
    names = [name for n in collector.actions for name in messages.names_of(action(collector, n))]
    assert not any(name.startswith("RRU.") for name in names)
    (ue,) = period(collector, {3: [100.0, 50.0, 5.0]})
    assert (ue.key.cell, ue.used_prbs) == (None, same(nan, nan))


def test_test_ues_are_reported_with_or_without_a_bearer():
    collector, prbs = ReportCollector(CONFIG), {number: [12, 11] for number in range(4)}
    for with_bearer in ((), (1,), (0, 1, 2, 3)):
        ues = period(collector, {n: [1e4, 0.0, 5.0, 12, 11] for n in with_bearer}, prbs)
        assert [ue.used_prbs for ue in ues] == [(12, 11)] * 4
        assert tuple(ue.key.f1ap_id for ue in ues if ue.key.has_bearer) == with_bearer


def test_a_single_test_ue_can_be_subscribed_to():
    collector = ReportCollector(replace(CONFIG, test_rntis=range(1)))
    assert len(period(collector, test_ues={0: [49, 49]})) == 1


def test_a_period_with_a_damaged_indication_is_not_reported_as_empty():
    collector = ReportCollector(LIVE_CONFIG)
    with pytest.raises(RefusalError):
        collector.add(Action.BEARER_UES, b"\x40", 0.0)
    end = messages.node_message(action(collector, Action.NODE), [0.0])
    assert collector.add(Action.NODE, end, 0.0) is None
    assert period(collector) == []


def test_lasting_throughput_with_no_ue_is_explained():
    collector = ReportCollector(LIVE_CONFIG)
    for _ in range(21):
        assert period(collector, node_kbps=4e4) == []
    with pytest.raises(RefusalError, match="reports none"):
        period(collector, node_kbps=4e4)
    assert period(collector) == []
