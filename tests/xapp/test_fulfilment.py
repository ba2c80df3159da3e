"""Whether an SLA reaches its target is reported beside its status, and newcomers give way."""

import numpy as np
import pytest

from support.cells import node_info
from support.nodes import RemoteCells, Toy, connected, ticking
from support.policies import path, put, receiver, sla_target, status, tail_sla
from support.reports import fulfilment, sla_summary
from support.services import eventually
from tandem_ric.interfaces.a1.types import SLA_TARGET, TAIL_SLA


def serve(toy, pattern):
    """Run one tick for each of these outcomes of a 10 Mbit/s SLA with windows of one tick."""
    for is_met in pattern:
        toy.sends["served_kbps"] = 11_000.0 if is_met else 1000.0
        toy.run(1)


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        (0.3, [False] * 50),
        (0.01, [False] * 1100),
        (0.999, ([True] * 29 + [False]) * 10),
        (0.95, ([True] * 4 + [False]) * 30),
        (0.95, [True] * 40 + [False] * 17),
        (0.999, ([False] * 2 + [True] * 58) * 4),
        (0.95, ([False] * 20 + [True] * 80) * 4),
    ],
)
def test_a_missed_sla_is_violated_and_still_enforced(xapp, target, pattern):
    with connected(xapp, Toy()) as toy, receiver() as subscriber:
        toy.run(1)
        policy = tail_sla(minRateKbps=10_000, probability=target, windowMs=100)
        put(xapp, TAIL_SLA, policy, notificationDestination=subscriber.url)

        serve(toy, pattern)

        assert fulfilment(xapp)["state"] == "VIOLATED"
        assert fulfilment(xapp)["attained"] == pytest.approx(np.mean(pattern))
        assert (status(xapp, TAIL_SLA), xapp.metric("tandem_sla_violated")) == ("ENFORCED", 1)
        assert subscriber.posts.empty()


def test_a_violation_ends_once_the_sla_holds_again(xapp):
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=10_000, windowMs=100))
    with connected(xapp, Toy()) as toy:
        serve(toy, [False] * 40)
        assert "held in 0 of 40 windows; check the cell's" in fulfilment(xapp)["explanation"]

        serve(toy, [True] * 21)
        assert (fulfilment(xapp)["state"], xapp.metric("tandem_sla_violated")) == ("AT_RISK", 0)


def test_a_summed_guarantee_is_judged_on_the_sum(xapp):
    cells = RemoteCells(node_info(cells=(1, 2)), wanted_kbps=1e5)
    cells.wanted_kbps[:, :, 0] = 0
    put(xapp, SLA_TARGET, sla_target(guaDlThptPerSlice=30_000))
    with connected(xapp, cells):
        served_kbps = []
        for second in range(30):
            cells.wanted_kbps[0, :, 0] = np.roll([[17_500.0], [0]], second, axis=0)
            served_kbps.append(cells.run(10)[0, :, 0].sum())

        sla = sla_summary(xapp)
        assert (sla["summed"], sla["threshold"], sla["windows"]) == (True, 30_000, 30)
        assert sla["attained"] == np.mean(np.array(served_kbps) >= 30_000) < 0.5
        assert fulfilment(xapp, SLA_TARGET)["state"] == "VIOLATED"


def test_silent_nodes_lose_their_shares_of_a_guarantee(xapp):
    put(xapp, SLA_TARGET, sla_target(guaDlThptPerSlice=30_000))
    a, b, c = (RemoteCells(node_info(name, (i,))) for i, name in enumerate("abc"))
    with connected(xapp, a), connected(xapp, b), connected(xapp, c):
        for node in (a, b, c) * 3:
            node.run(10)
        assert a.run(10)[0, 0, 0].sum() == pytest.approx(20_000, rel=0.05)

        eventually(lambda: a.run(10)[0, 0, 0].sum() >= 30_000)


def share(percent, sst, **terms):
    return tail_sla(sst, minRateKbps=400 * percent, **terms)


def windows_met(cells, percent, sst):
    cells.run(10)
    return sum(cells.run(10)[0, 0, sst - 1].sum() >= 400 * percent - 1e-3 for _ in range(30))


@pytest.mark.parametrize(
    "steps",
    [
        [("new", share(60, 2))],
        [("new", share(60, 2, probability=0.9999, windowMs=100))],
        [("new", tail_sla(2, maxDelayMs=1))],
        [("new", share(60, 2)), ("old", share(70, 1))],
        [("new", share(60, 2)), ("old", share(70, 1, probability=0.5))],
    ],
)
def test_an_sla_that_is_added_takes_what_is_left(xapp, steps):
    with connected(xapp) as cells:
        put(xapp, TAIL_SLA, share(70, 1), "old")
        assert windows_met(cells, 70, 1) == 30

        for policy_id, policy in steps:
            put(xapp, TAIL_SLA, policy, policy_id)

        assert windows_met(cells, 70, 1) == 30
        assert fulfilment(xapp, policy_id="new")["state"] == "VIOLATED"
        assert "what is left by 'old'" in fulfilment(xapp, policy_id="new")["explanation"]


def test_an_sla_that_is_raised_goes_last_and_a_better_priority_first(xapp):
    with connected(xapp) as cells:
        put(xapp, TAIL_SLA, share(20, 2), "first")
        put(xapp, TAIL_SLA, share(70, 1), "second")

        put(xapp, TAIL_SLA, share(60, 2), "first")
        assert windows_met(cells, 70, 1) == 30

        put(xapp, TAIL_SLA, share(60, 2, priority=1), "first")
        assert windows_met(cells, 60, 2) == 30


def test_a_scenarios_slas_take_turns(xapp):
    with connected(xapp) as cells:
        for sst in (1, 2):
            put(xapp, TAIL_SLA, share(55, sst, probability=0.2 * sst), f"scenario.test.{sst}")

        cells.run(1000)

        assert min(sla_summary(xapp, s)["attained"] for s in (0, 1)) > 0.1


def test_the_order_outlasts_a_restart_and_holds_on_every_replica(site):
    first, second = site.xapp().start(), site.xapp().start()
    put(first.wait(), TAIL_SLA, share(70, 2), "z-old")
    put(second.wait(), TAIL_SLA, share(60, 1, probability=0.99), "a-new")
    first.kill()

    with connected(first.start().wait()) as cells:
        assert windows_met(cells, 70, 2) == 30

        with ticking(cells):
            eventually(lambda: fulfilment(second, policy_id="a-new")["state"] == "VIOLATED")
            assert "left by 'z-old'" in fulfilment(second, policy_id="a-new")["explanation"]
            eventually(lambda: status(second, TAIL_SLA, "a-new") == "ENFORCED")

            second.http.delete(path(TAIL_SLA, "z-old"))
            recovered = "AT_RISK", "MET"  # its record still has the windows that it missed
            eventually(lambda: fulfilment(second, policy_id="a-new")["state"] in recovered)
