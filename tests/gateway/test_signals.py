"""Caps, demand and scores between players, a running gateway and a running xApp."""

import gzip
from contextlib import contextmanager

import numpy as np
import pytest

from support.cells import node_info
from support.nodes import Toy, connected, lacking, ticking
from support.origin import MPD, client, response, serving, with_cmcd
from support.policies import path, put, signal
from support.services import Site, eventually
from tandem_ric.core.radio.ladder import video_quality
from tandem_ric.core.radio.p1203 import clip_mos
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL
from tandem_ric.interfaces.applications import ApplicationClient
from tandem_ric.interfaces.cmsd import NO_CAP_KBPS

# 500 kB in 4 s is 1,000 kbit/s.
SEGMENT = "/video/1.m4s"
HONEST = 'bl=9000,br=1000,d=4000,ot=v,sid="s",tb=4000'
PLAYERS = "/v1/nodes/test/players"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, _shared_xapp):
    with serving() as origin, Site(tmp_path_factory.mktemp("signals")) as site:
        origin.answers[SEGMENT] = origin.answers["/listed/1.m4s"] = response(bytes(500_000))
        origin.answers["/listed/a.mpd"] = response(gzip.compress(MPD), Content_Encoding="gzip")
        (table := site.folder / "ues.csv").write_text("address,ue_id\n")
        options = "--ue-subnet", "127.0.0.0/24", "--ue-addresses", table
        gateway = site.gateway(origin.url, _shared_xapp.url, *options).start().wait()
        gateway.table = table
        yield gateway


@contextmanager
def signalling(xapp, level, node=None):
    """A node with UEs 1 to 8 that, like a real gNB, leaves the signal to applications."""
    node = lacking("SIGNAL", node=node)
    put(xapp, CONTROL_SIGNAL, signal([[level, 0]], node.node_id), node.node_id)
    with connected(xapp, Toy(node, ues=4)) as toy:
        toy.run(11)
        with ticking(toy):
            yield toy


def cap(gateway, address, cmcd=HONEST, target=SEGMENT):
    """Fetch a segment, and return the `mb` that came with it."""
    with client(gateway, address) as media:
        field = media.get(with_cmcd(target, cmcd)).headers.get("cmsd-dynamic")
    return field and int(field.removeprefix('"tandem";mb='))


def test_each_player_gets_its_own_cap_until_the_signal_is_withdrawn(xapp, gateway):
    with signalling(xapp, level=2):  # of 0 to 4, so 0.25 ** (2 / 4) of what is wanted
        assert eventually(lambda: cap(gateway, "127.0.0.1") == 2000)
        assert eventually(lambda: cap(gateway, "127.0.0.2", "br=1000,d=4000,tb=3000") == 1500)
        assert cap(gateway, "127.0.0.99") == NO_CAP_KBPS
        eventually(lambda: gateway.metric("tandem_gateway_unknown_players") >= 1)

        xapp.http.delete(path(CONTROL_SIGNAL, "test"))

        assert eventually(lambda: cap(gateway, "127.0.0.1") == NO_CAP_KBPS)


def test_a_cap_lapses_when_its_node_is_gone(xapp, gateway):
    with signalling(xapp, level=4):
        eventually(lambda: cap(gateway, "127.0.0.3") == 1000)

    assert eventually(lambda: cap(gateway, "127.0.0.3") == NO_CAP_KBPS)


def test_a_players_score_reaches_its_round(xapp, gateway):
    expected = clip_mos(video_quality(np.array([1000.0])), np.zeros(1))

    def scores():
        cap(gateway, "127.0.0.4")
        rounds = xapp.json(path(CONTROL_SIGNAL, "test") + "/status")["rounds"]
        return [report["score"][0] for report in rounds if report["score"][0] is not None]

    with signalling(xapp, level=0):
        assert eventually(scores)[-1] == pytest.approx(expected, abs=0.01)


def test_the_manifest_bounds_a_liars_demand_and_its_cap(xapp, gateway):
    def listed(address, top_kbps):
        return cap(gateway, address, f"br=300,d=4000,tb={top_kbps}", "/listed/1.m4s")

    cap(gateway, "127.0.0.5", "ot=m", "/listed/a.mpd")
    with signalling(xapp, level=4):
        assert eventually(lambda: listed("127.0.0.5", 10**12) == (4500 + 128) / 4)
        # This one had the manifest cached. A quarter of 1,000 is below the lowest rung.
        assert eventually(lambda: listed("127.0.0.6", 1000) == 300 + 128)


def test_the_table_names_nodes_and_is_followed(xapp, gateway):
    with signalling(xapp, 2, node_info("a", (1,))), signalling(xapp, 4, node_info("b", (2,))):
        gateway.table.write_text("address,ue_id,node\n127.2.0.1,7,a\n127.2.0.2,7,b\n")
        eventually(lambda: (cap(gateway, "127.2.0.1"), cap(gateway, "127.2.0.2")) == (2000, 1000))

        gateway.table.write_text("address,ue_id\n127.2.0.1,seven\n")

        eventually(lambda: "line 2: ue_id" in gateway.log.read_text())
        assert cap(gateway, "127.2.0.1") is not None
        assert eventually(lambda: "the xApp has 2 nodes" in gateway.log.read_text())


def test_the_batch_skips_unknown_ues_and_agrees_with_the_single_route(xapp):
    rates = {"wanted_kbps": 4000, "offered_kbps": 1000}
    batch = {"players": [{"ue_id": 99, **rates, "score": 1}, {"ue_id": 1, **rates}, {"ue_id": 2}]}

    def answer_with_cap():
        answer = xapp.http.post(PLAYERS, json=batch).json()
        return answer["players"][0]["max_kbps"] == 2000 and answer

    with signalling(xapp, level=2):
        answer, single = eventually(answer_with_cap), ApplicationClient(xapp.url, "test", 1)

        assert (answer["round_s"], [cap["ue_id"] for cap in answer["players"]]) == (1, [1, 2])
        assert eventually(lambda: answer_with_cap() and single.signal().max_kbps == 2000)
        assert xapp.http.post(PLAYERS, json={"players": []}).json()["players"] == []


@pytest.mark.parametrize(
    ("players", "cause"),
    [
        ([{"ue_id": 1}, {"ue_id": 1}], "listed twice"),
        ([{"ue_id": 1, "wanted_kbps": 1}], "go together"),
        ([{"ue_id": 1, "score": 1}], "a score needs"),
        ([{"ue_id": 2**63}], "ue_id"),
    ],
)
def test_a_bad_batch_is_refused_with_the_cause(xapp, players, cause):
    with connected(xapp, Toy()) as toy:
        toy.run(1)
        answer = xapp.http.post(PLAYERS, json={"players": players})

    assert (answer.status_code, cause in answer.json()["detail"]) == (400, True)
