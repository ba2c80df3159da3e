"""What the rApp says of its default learner's trials, and how its nodes share them."""

import pytest

from support.cells import node_info
from support.nodes import RemoteCells, connected
from support.services import eventually

# Cycles of five rounds, and then of six.
PLUGIN = """
from tandem_ric.core.signals.conservative import Conservative
from tandem_ric.core.signals.switchback import Design

def quick(space, rng):
    return Conservative(space, rng, Design(1, 1, 0, short_cycles=4, long_periods=6))
"""


@pytest.fixture
def services(site):
    (site.folder / "trials.py").write_text(PLUGIN)
    xapp = site.xapp().start()
    rapp = site.rapp(xapp, "--signals", "trials:quick", PYTHONPATH=str(site.folder)).start()
    return rapp.wait(), xapp.wait()


def view(rapp, node_id, rounds):
    def has_learned():
        found = rapp.json(f"/v1/nodes/{node_id}/cells/1")
        return found and found["rounds"] == rounds and found

    return eventually(has_learned)


def test_the_gain_is_unknown_and_then_measured_and_a_new_node_has_the_evidence(services):
    rapp, xapp = services
    with connected(xapp, RemoteCells(node_info("first"))) as first:
        first.rounds(3)
        early = view(rapp, "first", 3)
        assert (early["gain"], early["node_gain"]) == (None, None)
        assert early["trials"]["rounds_until_known"] == 13
        assert "tandem_signal_gain{" not in rapp.http.get("/metrics").text

        first.rounds(57)
        gain = view(rapp, "first", 60)["gain"]
        assert gain["low"] < gain["mean"] < gain["high"]
        for bound, name in {"mean": "", "low": "_low", "high": "_high"}.items():
            exposed = rapp.metric(f"tandem_signal_gain{name}", node="first", cell="1")
            assert exposed == pytest.approx(gain[bound], abs=1e-6)

        with connected(xapp, RemoteCells(node_info("second", cells=(2,)))) as second:
            second.rounds(1)
            newcomer = eventually(lambda: rapp.json("/v1/nodes/second/cells/2"))
            assert newcomer["gain"] is None
            assert any(arm["gain"] for arm in newcomer["trials"]["over_incumbent"])
