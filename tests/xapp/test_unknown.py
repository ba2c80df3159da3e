"""What a node did not measure, or cannot have, stays unknown everywhere."""

import dataclasses

import numpy as np
import pytest

from support.cells import node_info
from support.nodes import RemoteCells, Toy, connected, lacking
from support.policies import path, put, signal, tail_sla
from support.reports import fulfilment, sla_summary, subscribed
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, TAIL_SLA
from tandem_ric.interfaces.applications import ApplicationClient


@pytest.mark.parametrize(
    "sends",
    [{}, {"buffer_kbit": 0.0, "served_kbps": 1000.0}, {"served_kbps": 0.0}, {"delay_ms": -34.0}],
)
def test_a_delay_that_was_never_measured_meets_no_sla(xapp, sends):
    put(xapp, TAIL_SLA, tail_sla(maxDelayMs=3))
    with connected(xapp, Toy(**sends)) as toy:
        toy.run(51)

        assert (sla_summary(xapp)["attained"], sla_summary(xapp)["unknown"]) == (None, 5)
        assert (fulfilment(xapp)["state"], fulfilment(xapp)["attained"]) == ("UNKNOWN", None)
        assert xapp.metric("tandem_sla_windows_met_total") == 0
        assert xapp.metric("tandem_sla_windows_unknown_total") == 5
        assert "tandem_sla_violated{" not in xapp.http.get("/metrics").text


@pytest.mark.parametrize(
    ("node", "sends"),
    [
        (None, {"buffer_kbit": np.nan, "served_kbps": 500.0}),
        (lacking("BUFFER"), {"buffer_kbit": 0.0, "served_kbps": 500.0}),
        (None, {"served_kbps": np.nan}),
        (None, {"served_kbps": 1e9}),
    ],
)
def test_a_rate_window_is_not_met_without_the_measurements_that_show_it(xapp, node, sends):
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=10_000))
    with connected(xapp, Toy(node, **sends)) as toy:
        toy.run(51)

        sla = sla_summary(xapp)
        assert (sla["attained"], sla["windows"], sla["unknown"]) == (None, 0, 5)


def test_a_guarantee_that_is_served_is_met_whatever_the_buffer(xapp):
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=10_000))
    with connected(xapp, Toy(buffer_kbit=np.nan)) as toy:
        toy.run(51)

        assert sla_summary(xapp)["attained"] == 1


def reported(xapp, toy):
    """Return a round's KPM report, and the first slice's measurements over REST."""
    with connected(xapp, toy), subscribed_after_a_round(xapp, toy) as next_report:
        toy.run(11)
        measurements = xapp.json("/v1/nodes/test")["measurements"]
        return next_report(), {name: m["values"][0][0] for name, m in measurements.items()}


def subscribed_after_a_round(xapp, toy):
    toy.run(10)
    return subscribed(xapp)


@pytest.mark.parametrize("missing", [np.nan, -34.0])
def test_a_slices_delay_is_that_of_the_ues_that_have_one(xapp, missing):
    toy = Toy(
        ues=2, served_kbps=[4000.0, 2000.0] * 2, delay_ms=[10, missing] * 2, buffer_kbit=500.0
    )

    kpm, rest = reported(xapp, toy)

    for values in (kpm["s1"], kpm[1], rest):
        assert (values["TANDEM.DelayDl"], values["DRB.RlcSduDelayDl"]) == (10, 100)
    assert kpm[2]["DRB.RlcSduDelayDl"] is None


@pytest.mark.parametrize(
    ("sends", "name"),
    [
        ({"delay_ms": np.nan}, "DRB.RlcSduDelayDl"),
        ({"served_kbps": np.nan}, "DRB.UEThpDl"),
        ({"served_kbps": -np.inf}, "DRB.UEThpUl"),
        ({"used_prbs": 5000.0}, "RRU.PrbUsedDl"),
        ({"buffer_kbit": np.nan}, "TANDEM.WantedThpDl"),
    ],
)
def test_no_value_is_reported_as_none(xapp, sends, name):
    kpm, rest = reported(xapp, Toy(**sends))

    assert (kpm["s1"][name], kpm[1].get(name), rest[name]) == (None, None, None)


def test_an_impossible_cqi_leaves_the_shares_as_they_were(xapp):
    toy = Toy(ues=2, cqi=12, buffer_kbit=[5000.0, 100.0] * 2, served_kbps=1000.0)
    with connected(xapp, toy), subscribed_after_a_round(xapp, toy) as next_report:
        shares = toy.prbs
        toy.sends["cqi"] = [12, 1835, 12, 12]
        toy.run(11)

        assert next_report()[2]["TANDEM.Cqi"] is None
        np.testing.assert_allclose(toy.prbs, shares)


def test_a_load_that_is_unknown_is_not_zero(xapp):
    with connected(xapp, Toy(lacking("CQI"))) as toy:
        toy.run(21)

        assert xapp.json("/v1/nodes/test")["load"] == [[None, None]]
        assert xapp.json("/v1/nodes/test/summary")["dl_load"] is None
        assert "tandem_cell_load_ratio{" not in xapp.http.get("/metrics").text


class NoDemand(RemoteCells):
    def exchange(self, indication):
        super().exchange(dataclasses.replace(indication, demand=None, scores=()))


def test_demand_declared_in_one_cell_leaves_the_others_as_they_were(xapp):
    def loads(is_declared):
        with connected(xapp, NoDemand(node_info(cells=(1, 2, 3)), 11_000.0)) as cells:
            for _ in range(5):
                cells.run(10)
                if is_declared:
                    ApplicationClient(xapp.url, "test", 12).submit_demand((9e4, 0), (9e4, 0))
            cells.run(1)
            return xapp.json("/v1/nodes/test")["load"]

    alone, beside = loads(False), loads(True)

    assert (alone[:2] == beside[:2], alone[2] == beside[2]) == (True, False)


def test_a_round_whose_last_indication_is_lost_ends_with_the_next_one(xapp):
    class Lossy(NoDemand):
        def exchange(self, indication):
            if indication.tick % 10 != 9:
                super().exchange(indication)

    put(xapp, CONTROL_SIGNAL, signal([[0, 0]]))
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=1000))
    with connected(xapp, Lossy()) as cells:
        for number in range(3):
            cells.run(5)
            ApplicationClient(xapp.url, "test", 1).submit_score(number, 2.0 + number)
            cells.run(5)
        cells.run(2)

        rounds = xapp.json(path(CONTROL_SIGNAL) + "/status")["rounds"]
        assert [(r["round"], r["score"]) for r in rounds] == [(0, [2]), (1, [3]), (2, [4])]
        assert xapp.json("/v1/nodes/test/summary")["rounds"] == 3
        assert (sla_summary(xapp)["attained"], sla_summary(xapp)["unknown"]) == (1, 0)


def test_windows_that_are_lost_whole_count_as_unknown(xapp):
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=1000))
    with connected(xapp, Toy()) as toy:
        for _ in range(3):
            toy.run(10)
            toy.tick += 20
        toy.run(2)

        assert (sla_summary(xapp)["windows"], sla_summary(xapp)["unknown"]) == (3, 6)


def test_a_score_for_a_round_that_was_never_reported_is_refused(xapp):
    with connected(xapp, Toy()) as toy:
        toy.run(5)
        toy.tick = 25
        toy.run(2)

        answer = xapp.http.put("/v1/nodes/test/ues/1/score", json={"round": 1, "score": 3})

    assert (answer.status_code, "no tick of round 1" in answer.text) == (400, True)
