import re
import ssl

import grpc
import httpx
import pytest
import trustme
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from support.cells import node_info
from support.nodes import RawStream, RemoteCells, connected, ticking
from support.policies import path, receiver, sla_target
from support.services import A1, Redis, Site, eventually, free_ports, tandem
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import SLA_TARGET
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE
from tandem_ric.interfaces.e2.node import E2Node
from tandem_ric.interfaces.e2.setup import encode_setup
from tandem_ric.interfaces.security import Security
from tandem_ric.xapp.api.notifications import check_destination

WRITE, READ, WRONG, PASSWORD = (f"{word}-0123456789abcdef" for word in ("w", "r", "x", "p"))
SLA = sla_target(guaDlThptPerSlice=1)


def bearer(token):
    return {"authorization": f"Bearer {token}"} if token else {}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The whole loop with tokens, on a Redis with a password."""
    folder = tmp_path_factory.mktemp("tokens")
    redis = Redis(folder, "--requirepass", PASSWORD)
    url = redis.url.replace("//", f"//:{PASSWORD}@")
    with Site(folder, url, TANDEM_TOKEN=WRITE, TANDEM_READ_TOKEN=READ) as site:
        site.own(redis).start()
        yield site.loop("--speed", "3")


def test_every_route_is_tried_with_no_token_a_wrong_one_and_a_read_only_one(guarded):
    tried = 0
    for service in guarded:
        paths = service.http.get("/openapi.json", headers=bearer(READ)).json()["paths"]
        for template, method in ((t, m) for t, methods in paths.items() for m in methods):
            url = re.sub(r"\{.*?\}", "1", template)
            none, wrong, read = (
                service.http.request(method, url, headers=bearer(token)).status_code
                for token in (None, WRONG, READ)
            )
            if template in ("/", "/healthz", "/readyz"):
                assert none == 200
            else:
                assert (none, wrong, read in (401, 403)) == (401, 401, method != "get"), url
            tried += 1
    assert tried >= 35


@pytest.mark.parametrize(
    ("token", "connect", "subscribe"),
    [
        (None, "UNAUTHENTICATED", "UNAUTHENTICATED"),
        (WRONG, "UNAUTHENTICATED", "UNAUTHENTICATED"),
        (READ, "PERMISSION_DENIED", "NOT_FOUND"),
    ],
)
def test_every_rpc_is_tried_likewise(guarded, token, connect, subscribe):
    xapp, metadata = guarded[1], tuple(bearer(token).items())

    def code_of(replies):
        with pytest.raises(grpc.RpcError) as error:
            next(replies)
        return error.value.code().name

    with RawStream(xapp.e2, metadata) as stream, grpc.insecure_channel(xapp.e2) as channel:
        stream.send(pb.NodeMessage(setup=encode_setup(node_info(), 1)))
        assert code_of(stream.replies) == connect
        assert (
            code_of(channel.unary_stream(f"/{SERVICE}/Subscribe")(b"", metadata=metadata))
            == subscribe
        )
        reflect = channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        replies = reflect(iter([b"\x3a\x00"]), metadata=metadata)  # list_services
        assert SERVICE.encode() in next(replies) if token == READ else code_of(replies) == connect


def test_a_node_with_a_wrong_token_is_told_so(guarded):
    cells = RemoteCells()

    node = E2Node(guarded[1].e2, cells.node, cells.model, Security(token=WRONG))

    with node, pytest.raises(InputError, match="valid bearer token"):
        node.wait_until_connected(30)


def test_the_loop_learns_changes_are_audited_and_no_secret_is_shown(guarded):
    rapp, xapp, _ = guarded
    with receiver() as listener:
        query, who = {"notificationDestination": listener.url}, {"from": "night shift"}
        xapp.http.put(path(SLA_TARGET), json=SLA, params=query, headers=bearer(WRITE) | who)
        cells = RemoteCells(node_info(cells=(2,)))
        with connected(xapp, cells, Security(token=WRITE)), ticking(cells):
            assert "authorization" not in listener.posts.get(timeout=30)[0]

    eventually(
        lambda: sum(c["rounds"] for c in rapp.http.get("/v1/cells", headers=bearer(READ)).json())
    )
    assert re.search(r"time=\S+ level=audit .*night shift at 127.0.0.1 put", xapp.log.read_text())
    for service in guarded:
        shown = service.log.read_text() + service.http.get("/metrics", headers=bearer(READ)).text
        assert not any(secret in shown for secret in (WRITE, READ, PASSWORD, "/notifications/"))


def test_the_loop_runs_over_mutual_tls_with_redis_over_tls(tmp_path):
    authority, files = trustme.CA(), {name: tmp_path / name for name in ("ca", "cert", "key")}
    identity = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(files["ca"])
    identity.cert_chain_pems[0].write_to_path(files["cert"])
    identity.private_key_pem.write_to_path(files["key"])
    settings = {f"TANDEM_TLS_{name.upper()}": str(file) for name, file in files.items()}
    settings["TANDEM_MUTUAL_TLS"] = "true"
    tls_port = free_ports()
    redis = Redis(
        tmp_path,
        *("--tls-port", str(tls_port), "--tls-auth-clients", "no"),
        *("--tls-cert-file", str(files["cert"]), "--tls-key-file", str(files["key"])),
    )
    sdl = f"rediss://127.0.0.1:{tls_port}?ssl_ca_certs={files['ca']}"

    with Site(tmp_path, sdl, **settings) as site:
        site.own(redis).start().wait()
        run = "up", "--ticks", 50, "--speed", "max", "--port", free_ports(4), "--json"
        assert '"rounds_learned": 5' in tandem(*run, cwd=tmp_path, **site.settings).stdout

        xapp = site.xapp().start()  # only now: `up` refuses an SDL that an xApp is running on
        url, trusting = f"https://127.0.0.1:{xapp.port}/healthz", ssl.create_default_context()
        authority.configure_trust(trusting)
        proven = Security(**{f"tls_{name}": file for name, file in files.items()})
        eventually(
            lambda: httpx.get(url, verify=proven.client_context(), trust_env=False).is_success
        )
        with pytest.raises(httpx.TransportError):
            httpx.get(url, verify=trusting, trust_env=False)
        no_certificate = grpc.ssl_channel_credentials(files["ca"].read_bytes())
        with grpc.secure_channel(xapp.e2, no_certificate) as channel, pytest.raises(grpc.RpcError):
            channel.unary_unary("/grpc.health.v1.Health/Check")(b"")


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"host": "127.0.0.1.rebound.example"},
    ],
)
def test_a_page_on_another_origin_can_neither_read_nor_change(xapp, headers):
    assert xapp.http.get(A1, headers=headers).status_code == 403
    assert xapp.http.put(path(SLA_TARGET), json=SLA, headers=headers).status_code == 403
    assert xapp.json(f"{A1}/{SLA_TARGET}/policies") == []


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("http://127.0.0.1:9/x", True),
        ("https://localhost/x", True),
        ("http://[::1]:9", True),
        ("http://RAPP:8080/x", True),
        ("http://192.0.2.7/x", True),
        ("http://198.51.100.7/x", False),
        ("http://rapp.example/x", False),
        ("http://localhost.example/x", False),
        ("http://127.0.0.1@other.example/", False),
        ("http://other.example#@127.0.0.1/", False),
        ("http://2130706433/", False),
        ("http://0.0.0.0/", False),
        ("file:///etc/hostname", False),
        ("http://127.0.0.1:99999/", False),
        ("", False),
    ],
)
def test_the_validator_allows_only_loopback_and_listed_destinations(url, allowed):
    security = Security(notify_hosts="rapp, 192.0.2.0/24")

    if allowed:
        assert str(check_destination(url, security)) == url.lower()
    else:
        with pytest.raises(InputError, match="notificationDestination must"):
            check_destination(url, security)


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("TANDEM_TOKEN", "hunter2", "16 or more"),
        ("TANDEM_NOTIFY_HOSTS", "192.0.2.0/33", "192.0.2.0/33"),
        ("TANDEM_TLS_CERT", "absent.pem", "TANDEM_TLS_CERT: Path does not point to a file"),
        ("TANDEM_MUTUAL_TLS", "true", "needs TANDEM_TLS_CA"),
    ],
)
def test_a_bad_setting_is_refused_at_start_up(monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)

    with pytest.raises(InputError, match=words) as error:
        Security.from_environment()

    assert "hunter2" not in str(error.value)


def test_reflection_describes_the_service(xapp):
    with grpc.insecure_channel(xapp.e2) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)

        methods = database.FindFileContainingSymbol(SERVICE).service[0].method

    assert [method.name for method in methods] == ["Connect", "Subscribe"]
