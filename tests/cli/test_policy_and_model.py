import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from typer.testing import CliRunner

from support.lossy import LOSE_ANSWER, LOSE_REQUEST, lossy_proxy
from support.nodes import connected
from support.policies import allocation, path, put, sla_target, tail_sla
from tandem_ric.cli.main import app
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import ALLOCATION, SLA_TARGET, TAIL_SLA
from tandem_ric.models import shipped_model


@pytest.fixture
def cells(xapp):
    with connected(xapp) as cells:
        cells.run(1)
        yield cells


@pytest.fixture
def run(xapp, cells):
    def run(line, *more, via=xapp):
        arguments = [*line.split(), *map(str, more), "--a1", via.url]
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(CliRunner().invoke, app, arguments, catch_exceptions=False)
            # A policy is enforced only once the node has confirmed a control that applies it.
            while wait([result], timeout=0.02).not_done:
                cells.run(1)
        return result.result().stdout

    return run


@pytest.mark.parametrize(
    ("flags", "type_id", "policy"),
    [
        (
            "--slice s1 --min-rate 20Mbps --for 99%",
            TAIL_SLA,
            tail_sla(direction="downlink", minRateKbps=20_000, probability=0.99),
        ),
        (
            "--slice 2 --max-delay 0.02s --for 0.999 --window 100ms --uplink --cell 1",
            TAIL_SLA,
            tail_sla(2, [1], direction="uplink", maxDelayMs=20, probability=0.999, windowMs=100),
        ),
        (
            "--slice s1 --max-ue-rate 500kbit/s --cell 1",
            SLA_TARGET,
            sla_target(cells=[1], maxDlThptPerUe=500),
        ),
        (
            "--slice s1 --min-prbs 29% --scheduler water-filling",
            ALLOCATION,
            allocation(direction="downlink", minPrbRatio=29, scheduler="water-filling"),
        ),
    ],
)
def test_a_policys_life_in_human_units(xapp, run, flags, type_id, policy):
    assert "ENFORCED: applied in 1 cell" in run(f"policy set p {flags}")

    assert xapp.json(path(type_id)) == json.loads(run("policy show p"))["policy"] == policy
    assert run("policy list").startswith(f"p  {type_id}")
    run("policy delete p")
    assert run("policy list") == "no policies\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--min-rate 20", "--min-rate takes a number and its unit"),
        ("--min-rate 20MB/s", "could mean bytes"),
        ("--min-rate 1,5Mbps", "not '1,5Mbps'"),
        ("--min-rate 1Mbps --for 99", "with its sign"),
        ("--min-rate 1Mbps --max-prbs 5%", "one kind per policy"),
        ("--dedicated-prbs 1", "such as 20%"),
        ("--for 99%", "either --min-rate or --max-delay"),
        ("--min-rate 1Mbps --slice s11", "did you mean 's1'"),
        ("--min-rate 1Mbps --cell 4", "in cell 4"),
        ("--min-prbs 50% --max-prbs 5%", "minPrbRatio ≤ maxPrbRatio"),
    ],
)
def test_a_bad_flag_is_named_and_nothing_is_stored(run, flags, words):
    with pytest.raises(InputError) as error:
        run(f"policy set s1 {flags}")

    assert words in str(error.value)
    assert run("policy list") == "no policies\n"


@pytest.fixture
def proxy(xapp):
    with lossy_proxy(xapp) as proxy:
        yield proxy


def stored_rate(xapp):
    return xapp.json(path(TAIL_SLA, "s1"))["sla"]["minRateKbps"]


def test_an_impossible_rate_replaces_no_enforced_sla(xapp, run):
    assert "NOT_ENFORCED: 1000000 kbit/s" in run("policy set s1 --min-rate 1Gbps")
    run("policy set s1 --min-rate 5Mbps")

    with pytest.raises(InputError, match=r"not set: the stored policy stays.* can carry at best"):
        run("policy set s1 --min-rate 1Gbps")

    assert stored_rate(xapp) == 5000
    assert " ENFORCED: applied" in run("policy list")


def test_fulfilment_is_printed_beside_the_status_of_slas_only(cells, run):
    assert "fulfilment" not in run("policy set cap --slice s2 --max-ue-rate 1Mbps")
    run("policy set s1 --min-rate 1Mbps")
    cells.settled()

    assert "ENFORCED: applied in 1 cell  fulfilment MET: " in run("policy list")
    assert json.loads(run("policy show s1"))["fulfilment"]["state"] == "MET"


@pytest.mark.parametrize("fault", [LOSE_ANSWER, 500, 504])
def test_a_write_whose_answer_is_lost_is_found_to_have_landed(xapp, run, proxy, fault):
    proxy.fault = lambda method, _: None if method == "GET" else fault

    assert " ENFORCED: applied" in run("policy set s1 --min-rate 5Mbps", via=proxy)
    assert stored_rate(xapp) == 5000
    assert run("policy delete s1", via=proxy).startswith("deleted s1")
    assert run("policy list") == "no policies\n"


@pytest.mark.parametrize("line", ["policy set s1 --min-rate 6Mbps", "policy delete s1"])
def test_a_write_that_is_not_found_has_an_unknown_outcome(run, proxy, line):
    run("policy set s1 --min-rate 5Mbps")
    proxy.fault = lambda method, _: None if method == "GET" else LOSE_REQUEST

    with pytest.raises(InputError, match=r"^outcome unknown.* may still take effect"):
        run(line, via=proxy)


def test_models_are_swapped_between_ticks_and_a_corrupt_one_is_refused(xapp, cells, run, tmp_path):
    good, cut = tmp_path / "good.safetensors", tmp_path / "cut.safetensors"
    good.write_bytes(shipped_model())
    cut.write_bytes(shipped_model()[:-9])
    put(xapp, TAIL_SLA, tail_sla(minRateKbps=30_000))

    def serving():
        assert cells.settled()[0, 0, 0].sum() >= 29_900  # and each tick got its control
        return json.loads(run("model list --json"))["serving"]

    run("model publish", good)
    assert serving() == 0
    run("model activate 1")
    assert serving() == 1
    with pytest.raises(InputError, match=r"cut\.safetensors: the model is not a readable"):
        run("model publish --activate", cut)
    with pytest.raises(InputError, match="there is no model 2"):
        run("model activate 2")
    assert serving() == 1
    run("model rollback")
    assert serving() == 0
