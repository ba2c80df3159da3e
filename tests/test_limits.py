"""Each stated limit, tried on an xApp whose memory is capped. The test time-out caps the time."""

import dataclasses
import resource
import socket
import zipfile
from contextlib import ExitStack

import grpc
import numpy as np
import pytest

from support.cells import node_info
from support.nodes import RawStream, RemoteCells, connected
from support.policies import path, signal, tail_sla
from support.services import Site, eventually
from tandem_ric.core import topology
from tandem_ric.core.messages import Scores
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL, SLA_TARGET, TAIL_SLA
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE
from tandem_ric.interfaces.e2.setup import encode_setup
from tandem_ric.interfaces.http.access import MAX_BODY_BYTES
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.interfaces.sdl.archive import MAX_UNPACKED_BYTES, read_archive
from tandem_ric.models import shipped_model
from tandem_ric.xapp.southbound.grpc_e2.kpm import MAX_SUBSCRIBERS_PER_NODE
from tandem_ric.xapp.state.inventory import NodeInventory
from tandem_ric.xapp.state.policy import PolicyRecord, policy_key
from tandem_ric.xapp.state.signal_policies import MAX_SIGNAL_POLICIES, SignalPolicies, SignalPolicy
from tandem_ric.xapp.storage.models import MAX_MODELS
from tandem_ric.xapp.storage.policies import MAX_POLICIES

MEMORY_CAP_BYTES = 2 * 2**30
SLA = tail_sla(minRateKbps=1)


def capped(xapp):
    resource.prlimit(xapp.start().process.pid, resource.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2)
    return xapp.wait()


@pytest.fixture(scope="module")
def xapp(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("limits")) as site:
        yield capped(site.xapp())


def refusal(response):
    return response.status_code, response.json()["detail"]


def setup_failure(xapp, node):
    with RawStream(xapp.e2) as stream:
        stream.send(pb.NodeMessage(setup=encode_setup(node, 1)))
        return next(stream.replies).failure.detail


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413, "over the limit"),
        (iter([b" " * 2**16] * 17), 413, "over the limit"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b'{"scope": 1e999}', 400, "scope"),
        (b"\xff\xfe{\x00", 400, "Invalid JSON"),
    ],
    ids=["declared", "chunked", "nested", "infinite", "utf-16"],
)
def test_a_body_past_a_limit_is_refused(xapp, body, code, words):
    response = xapp.http.put(path(SLA_TARGET), content=body)

    assert (response.status_code, words in response.json()["detail"]) == (code, True)


def test_a_huge_declared_body_is_refused_before_it_is_sent(xapp):
    request = f"PUT {path(CONTROL_SIGNAL)} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}"

    with socket.create_connection(("127.0.0.1", xapp.port), timeout=30) as connection:
        connection.sendall(f"{request}\r\n\r\n".encode())

        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_peer_that_stops_reading_is_dropped_and_harms_nobody(xapp):
    before = xapp.metric("tandem_xapp_refusals_total", cause="control-processing-overload")
    deaf = RemoteCells(node_info("deaf", cells=range(2, 502)))
    small_window = (("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024))

    with RawStream(xapp.e2, options=small_window) as stream, connected(xapp) as honest:
        stream.set_up(deaf.node).indicate(deaf.step())

        def is_dropped():
            stream.indicate(deaf.step())
            honest.run(50)
            return (
                xapp.metric("tandem_xapp_refusals_total", cause="control-processing-overload")
                > before
            )

        eventually(is_dropped)


def test_ids_urls_and_models(xapp):
    long_url = {"notificationDestination": "http://127.0.0.1/" + "a" * 2048}

    assert refusal(xapp.http.put(path(TAIL_SLA, "a" * 257), json=SLA)) == (
        400,
        "a policy id has at most 256 characters",
    )
    assert xapp.http.put(path(TAIL_SLA), json=SLA, params=long_url).status_code == 400
    assert xapp.http.post("/v1/models", content=bytes(4 * 2**20 + 1)).status_code == 413


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (node_info(cells=range(topology.MAX_CELLS + 1)), "1 to 10000 cells"),
        (node_info(slices=topology.MAX_SLICES + 1), "1 to 64 slices"),
        (node_info(prbs=topology.MAX_PRBS + 1), "1 to 10000 PRBs"),
        (dataclasses.replace(node_info(), num_levels=topology.MAX_LEVELS + 1), "2 to 32"),
        (dataclasses.replace(node_info(), round_ticks=topology.MAX_ROUND_TICKS + 1), "1 to 1000"),
    ],
)
def test_a_node_past_a_limit(xapp, node, words):
    assert words in setup_failure(xapp, node)


def test_cells_per_xapp(xapp):
    with ExitStack() as stack:
        for name, first in (("first", 2), ("second", 2 + topology.MAX_CELLS)):
            node = node_info(name, cells=range(first, first + topology.MAX_CELLS))
            stack.enter_context(RawStream(xapp.e2)).set_up(node)
        eventually(lambda: xapp.metric("tandem_xapp_cells") == 20_000)

        with RawStream(xapp.e2) as stream:
            stream.send(pb.NodeMessage(setup=encode_setup(node_info(), 1)))
            assert "at most 20000 cells" in next(stream.replies).failure.detail
    eventually(lambda: xapp.metric("tandem_xapp_cells") == 0)


def test_ues_score_groups_and_message_size(xapp):
    def with_ues(tick, count):
        columns = dict.fromkeys(("served_kbps", "buffer_kbit", "delay_ms"), np.ones((2, count)))
        columns |= {
            "ue_count": np.array([[count, 0]]),
            "ue_id": np.arange(count),
            "cqi": np.ones(count),
        }
        return dataclasses.replace(seen, tick=tick, demand=None, **columns)

    seen = RemoteCells().step()
    groups = (Scores(0, np.zeros(1), np.ones(1)),) * (codec.MAX_SCORE_GROUPS + 1)
    with RawStream(xapp.e2, options=[("grpc.max_receive_message_length", -1)]) as stream:
        stream.set_up(node_info())
        for past in (with_ues(1, topology.MAX_UES + 1), dataclasses.replace(seen, scores=groups)):
            stream.indicate(past)
            assert next(stream.replies).failure.cause == "ric-resource-limit"
        stream.indicate(with_ues(2, topology.MAX_UES))
        assert next(stream.replies).control.tick == 2

        stream.send(bytes(codec.MAX_MESSAGE_BYTES + 1))
        with pytest.raises(grpc.RpcError, match="larger than max"):
            next(stream.replies)


def test_subscribers_per_node(xapp):
    request = pb.KpmSubscription(node_id="test").SerializeToString()
    with connected(xapp) as cells, grpc.insecure_channel(xapp.e2) as channel:
        cells.run(1)
        subscribe = channel.unary_stream(f"/{SERVICE}/Subscribe")
        calls = [subscribe(request) for _ in range(MAX_SUBSCRIBERS_PER_NODE)]
        for call in calls:
            call.initial_metadata()

        with pytest.raises(grpc.RpcError, match="at most 16 subscribers"):
            next(subscribe(request))


def test_a_state_export_that_claims_too_much_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "state.zip", "w") as archive:
        archive.writestr("format", "1")
        archive.getinfo("format").file_size = MAX_UNPACKED_BYTES + 1

    with pytest.raises(InputError, match="unpacks to more than"):
        read_archive(tmp_path / "state.zip")


def test_the_number_of_short_lived_policies():
    """Without a server, where unclaimed ones would expire before this many were sent."""
    policies = SignalPolicies({}, NodeInventory(), clock=lambda: 0)

    def post(number):
        body = ControlSignal.model_validate(signal([[0, 0]], f"n{number}", validRounds=1))
        return policies.put(SignalPolicy(str(number), b"", body, destination=None))

    assert all(map(post, range(MAX_SIGNAL_POLICIES)))
    with pytest.raises(InputError, match="limit of 20000 signal policies"):
        post(MAX_SIGNAL_POLICIES)


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_number_of_policies_and_models(site):
    def stored(cell):
        policy = tail_sla(cells=[cell], minRateKbps=1)
        return PolicyRecord(policy=policy, updated_by="", updated_at="").to_bytes()

    policies = {policy_key(TAIL_SLA, str(cell)): stored(cell) for cell in range(MAX_POLICIES)}
    open_sdl(None, site.folder).write(Namespace.POLICIES, policies)
    xapp = capped(site.xapp())

    assert (
        refusal(xapp.http.put(path(TAIL_SLA), json=SLA))[1]
        == "the limit of 100000 policies is reached"
    )
    published = [
        xapp.http.post("/v1/models", content=shipped_model()) for _ in range(MAX_MODELS + 1)
    ]
    assert [reply.status_code for reply in published[-2:]] == [201, 400]
