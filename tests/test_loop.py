"""No RIC, two emulators, and a node with no scores, through the running services."""

import json

from support.nodes import Toy, connected
from support.policies import put, status, tail_sla
from support.reports import explained
from support.services import A1, eventually, free_ports, tandem
from tandem_ric.interfaces.a1.types import TAIL_SLA


def test_with_no_ric_a_node_gets_no_control_and_no_policy_is_enforced(site):
    xapp = site.xapp("--slicer", "none").start().wait()
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=1000))
    with connected(xapp, Toy()) as toy:
        toy.run(11)

        assert (toy.controls, status(xapp, TAIL_SLA)) == ([], "OTHER_REASON")
        assert "is sent no controls" in explained(xapp)["explanation"]
        report = xapp.json("/v1/nodes/test")
        assert report["measurements"]["TANDEM.PrbQuotaDl"]["values"] == [[None, None]]


def test_up_with_no_ric_gives_what_simulate_does(tmp_path):
    run = "bursty", "--slicer", "none", "--ticks", 100, "--json"

    live = tandem("up", *run, "--speed", "max", "--port", free_ports(4), cwd=tmp_path)

    assert json.loads(live.stdout).items() >= json.loads(tandem("simulate", *run).stdout).items()


def test_a_second_emulator_is_told_that_the_cell_is_taken_and_the_first_keeps_its_slas(site):
    xapp = site.xapp().start().wait()
    site.emulator(xapp, "five-slices").start().wait()
    eventually(lambda: len(xapp.json(f"{A1}/{TAIL_SLA}/policies")) == 5)
    ids = xapp.json(f"{A1}/{TAIL_SLA}/policies")

    second = site.emulator(xapp, "bursty").start()

    assert second.process.wait(120) == 2
    assert "is taken by node 'five-slices'" in second.log.read_text()
    assert xapp.json(f"{A1}/{TAIL_SLA}/policies") == ids
    assert explained(xapp, policy_id=ids[0])["explanation"] == "applied in 1 cell"


def test_only_a_round_with_a_score_counts_as_learned(site):
    xapp = site.xapp().start()
    rapp = site.rapp(xapp).start().wait()
    with connected(xapp.wait(), Toy()) as toy:
        for number in range(4):
            assert toy.link.wait_for_signal(number, 60)
            toy.run(10)

        assert rapp.json("/v1/nodes")[0]["rounds_learned"] == 0
        assert rapp.metric("tandem_rapp_rounds_learned_total") == 0
