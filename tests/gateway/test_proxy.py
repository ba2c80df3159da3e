"""The media port of a running gateway whose xApp never answers."""

import asyncio
import os
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trustme
import uvloop

from support.origin import client, connect, exchange, read_all, response, serving, with_cmcd
from support.services import Site, eventually, free_ports, tandem
from tandem_ric.gateway.media_port import IDLE_S, MediaPort
from tandem_ric.gateway.messages import Origin
from tandem_ric.gateway.proxy import Proxy
from tandem_ric.gateway.state.addresses import AddressMap
from tandem_ric.gateway.state.players import Players
from tandem_ric.interfaces.cmsd import NO_CAP_KBPS

TOKEN = "the-operators-own-token"
BODY = os.urandom(3_000_000)
LIMIT = 8


def get(path, *fields):
    return "\r\n".join([f"GET {path} HTTP/1.1", "Host: g", *fields, "\r\n"]).encode("latin-1")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with (
        serving() as origin,
        socket.create_server(("127.0.0.1", 0)) as silent,
        Site(tmp_path_factory.mktemp("gateway"), TANDEM_TOKEN=TOKEN) as site,
    ):
        a1 = f"http://127.0.0.1:{silent.getsockname()[1]}"
        gateway = site.gateway(f"{origin.url}/media", a1, "--client-connections", LIMIT)
        gateway.http.headers["authorization"] = f"Bearer {TOKEN}"
        yield origin, gateway.start().wait()
        assert gateway.terminate() == 0
        assert "trace=" not in gateway.log.read_text()


@pytest.fixture
def gateway(running):
    return running[1]


@pytest.fixture
def origin(running):
    running[0].answers = {"/media/s": response(b"segment"), "/media/big": response(BODY)}
    running[0].requests.clear()
    return running[0]


@pytest.fixture
def media(gateway):
    with client(gateway) as media:
        yield media


def test_media_flows_with_no_cap_while_the_xapp_is_silent(gateway, origin, media):
    first = media.get("/big")
    eventually(lambda: gateway.metric("tandem_gateway_xapp_failures_total"))

    for answer in (first, media.get("/big")):
        assert answer.content == BODY
        assert answer.headers["cmsd-dynamic"] == f'"tandem";mb={NO_CAP_KBPS}'


def test_ranges_and_cache_fields_pass_both_ways(origin, media):
    sent = {"Content_Range": "bytes 2-4/9", "ETag": '"e"', "Cache_Control": "max-age=9", "Age": 3}
    origin.answers["/media/s"] = response(b"234", "206 Partial Content", **sent)
    origin.answers["/media/same"] = response(status="304 Not Modified", Content_Length=9)

    part = media.get("/s?token=a%2Fb", headers={"Range": "bytes=2-4", "If-Range": '"e"'})
    same = media.get("/same", headers={"If-None-Match": '"e"'})

    assert (part.status_code, part.content, same.status_code) == (206, b"234", 304)
    assert [part.headers[name.replace("_", "-")] for name in sent] == [*map(str, sent.values())]
    (_, target, first), (_, _, second) = origin.requests
    assert (target, first["Range"], first["If-Range"]) == (
        "/media/s?token=a%2Fb",
        "bytes=2-4",
        '"e"',
    )
    assert second["If-None-Match"] == '"e"'


def test_head_has_the_length_and_no_body(origin, media):
    origin.answers["/media/h"] = response(Content_Length=1234)

    assert media.head("/h").headers["content-length"] == "1234"
    assert media.get("/s").content == b"segment"


def test_a_chunk_reaches_the_client_before_the_origin_has_the_next(origin, media):
    has_arrived = threading.Event()

    def live(handler):
        handler.wfile.write(
            response(b"3\r\none\r\n", Content_Length=None, Transfer_Encoding="chunked")
        )
        return has_arrived.wait(30) and handler.wfile.write(b"3\r\ntwo\r\n0\r\nTrailer: x\r\n\r\n")

    origin.answers["/media/live"] = live
    with media.stream("GET", "/live") as answer:
        chunks = answer.iter_raw()
        assert next(chunks) == b"one"
        has_arrived.set()
        assert list(chunks) == [b"two"]


def test_a_body_that_ends_with_its_connection_is_relayed_to_either_version(gateway, origin, media):
    origin.answers["/media/old"] = lambda h: not h.wfile.write(response(BODY, Content_Length=None))

    assert media.get("/old").content == BODY
    assert exchange(gateway, b"GET /old HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\n" + BODY)


@pytest.mark.parametrize(
    "cut",
    [
        response(b"part", Content_Length=99),
        response(b"4\r\npart\r\n", Content_Length=None, Transfer_Encoding="chunked"),
    ],
)
def test_a_response_that_is_cut_short_does_not_pass_for_whole(origin, media, cut):
    origin.answers["/media/cut"] = lambda handler: not handler.wfile.write(cut)

    with pytest.raises(httpx.TransportError):
        media.get("/cut")


@pytest.mark.parametrize(
    "nonsense", [b"", b"SSH-2.0\r\n", b"HTTP/1.1 200 OK\r\nX: " + b"x" * 10**6]
)
def test_an_origin_that_fails_gives_502(origin, media, nonsense):
    origin.answers["/media/bad"] = lambda handler: handler.wfile.write(nonsense) is None

    assert (media.get("/bad").status_code, media.get("/s").status_code) == (502, 200)


def test_a_request_is_repeated_if_the_origin_closes_a_kept_connection(origin, media):
    turns = iter([lambda handler: False, lambda handler: handler.wfile.write(response(b"again"))])
    origin.answers["/media/race"] = lambda handler: next(turns)(handler)
    media.get("/s")

    assert media.get("/race").content == b"again"


def test_bytes_around_a_response_reach_no_client(origin, media):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </x>\r\n\r\n"
    origin.answers["/media/more"] = hints + response(b"one") + response(b"another's")

    assert [media.get(path).content for path in ("/more", "/s")] == [b"one", b"segment"]


def test_pipelined_requests_are_answered_in_order(gateway, origin):
    upgrade = get("/s", "Connection: Upgrade", "Upgrade: h2c")
    answers = exchange(gateway, get("/big") + upgrade + get("/none", "Connection: close"))

    assert answers.index(BODY) < answers.index(b"segment") < answers.index(b"HTTP/1.1 404")


def test_clients_at_once_each_get_their_own_body(gateway, origin):
    bodies = {n: os.urandom(40_000 * n) for n in range(2, 14)}
    origin.answers = {f"/media/{n}": response(body) for n, body in bodies.items()}

    def fetch(n):
        with client(gateway, f"127.0.0.{n}") as media:
            return all(media.get(f"/{n}").content == bodies[n] for _ in range(10))

    with ThreadPoolExecutor(len(bodies)) as pool:
        assert all(pool.map(fetch, bodies))


@pytest.mark.parametrize(
    "target",
    ["/../x", "/a/../../x", "/%2e%2E/x", "/%252e%252e/x", "/..%2fx", "/a\\..\\x", "/..;/x", "/.."],
)
def test_no_path_leads_above_the_origins(gateway, origin, target):
    assert exchange(gateway, get(target, "Connection: close")).startswith(b"HTTP/1.1 400")
    assert origin.requests == []


def test_no_request_and_no_redirect_reaches_another_server(gateway, origin, media):
    with serving() as other:
        host = other.url.removeprefix("http://")
        origin.answers["/media/away"] = response(status="302 Found", Location=f"{other.url}/x")
        origin.answers["/media/here"] = response(
            status="302 Found", Location=f"{origin.url}/media/s"
        )
        absolute = exchange(gateway, get(f"{other.url}/x", "Connection: close"))
        tunnel = exchange(gateway, f"CONNECT {host} HTTP/1.1\r\nConnection: close\r\n\r\n".encode())
        exchange(gateway, get(f"//{host}/x", "Connection: close"))
        media.get("/s", headers={"Host": host})

        assert (absolute[:12], tunnel[:12]) == (b"HTTP/1.1 400", b"HTTP/1.1 405")
        assert media.get("/away").headers["location"] == f"{other.url}/x"
        assert media.get("/here").headers["location"] == "/s"
        assert other.requests == []


def test_the_origin_hears_the_true_client_and_no_token(gateway, origin):
    claims = {"X-Forwarded-For": "127.9.9.9", "X-Original-URL": "/x", "Connection": "a", "A": "1"}
    with client(gateway, "127.0.0.5") as media:
        media.get("/s", headers=claims)

    ((_, _, fields),) = origin.requests
    assert fields.get_all("X-Forwarded-For") == ["127.0.0.5"]
    assert fields["Host"] == origin.url.removeprefix("http://")
    assert not {"x-original-url", "a", "authorization"} & {name.lower() for name in fields}


@pytest.mark.parametrize("path", ["/metrics", "/readyz", "/v1/players", "/openapi.json"])
def test_the_media_port_has_nothing_of_the_operators(origin, media, path):
    assert media.get(path).status_code == 404
    assert origin.requests[0][1] == f"/media{path}"


def test_the_operators_port_needs_the_token(gateway):
    def status(path):
        return httpx.get(gateway.url + path, trust_env=False).status_code

    assert [*map(status, ("/metrics", "/v1/players", "/readyz"))] == [401, 401, 200]


def test_a_page_may_send_cmcd_and_read_cmsd(origin, media):
    page = "http://player.test"
    asked = {"Origin": page, "Access-Control-Request-Headers": "cmcd-object,range"}
    origin.answers["/media/own"] = response(
        Access_Control_Allow_Origin=page, Access_Control_Expose_Headers="Date"
    )

    preflight, own = media.options("/s", headers=asked).headers, media.get("/own").headers

    assert preflight["access-control-allow-headers"] == "cmcd-object,range"
    assert preflight["access-control-allow-origin"] == own["access-control-allow-origin"] == page
    assert own["access-control-expose-headers"].startswith("Date, CMSD-Dynamic")
    assert "access-control-allow-origin" not in media.get("/s").headers


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"POST /s HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody", b"405"),
        (b"\x16\x03\x01 not HTTP\r\n\r\n", b"400"),
        (get("/s", "A: b\nC: d"), b"400"),
        (get("/s", *["A: b"] * 600), b"431"),
        (b"GET /s HTTP/1.1\r\nA: " + b"b" * 20_000, b"431"),
    ],
    ids=["post", "tls", "bare line feed", "many fields", "endless field"],
)
def test_a_bad_request_is_refused_and_its_connection_closed(gateway, origin, request_bytes, status):
    assert exchange(gateway, request_bytes)[9:12] == status
    assert origin.requests == []


def test_a_body_cannot_carry_a_second_request(gateway, origin):
    hidden = get("/big")

    exchange(gateway, get("/s", f"Content-Length: {len(hidden)}") + hidden)

    assert [(t, f["Content-Length"]) for _, t, f in origin.requests] == [("/media/s", None)]


def test_malformed_cmcd_is_counted_and_its_media_served(gateway, origin, media):
    before = gateway.metric("tandem_gateway_malformed_cmcd_total")

    assert media.get(with_cmcd("/s", 'br=="')).content == b"segment"
    assert media.get("/s", headers={"CMCD-Object": b"br=\xff"}).content == b"segment"
    assert gateway.metric("tandem_gateway_malformed_cmcd_total") == before + 2


def test_a_client_that_is_no_ue_gets_media_and_no_signal(gateway, origin):
    with client(gateway, "127.1.0.1") as media:
        answer = media.get("/s")

    assert (answer.content, answer.headers.get("cmsd-dynamic")) == (b"segment", None)


def test_a_client_that_hoards_connections_keeps_nobody_else_out(gateway, origin, media):
    held = [connect(gateway.port, "127.0.0.77") for _ in range(LIMIT + 1)]

    assert read_all(held[-1]) == b""
    assert media.get("/s").is_success
    for connection in held:
        connection.close()
    with client(gateway, "127.0.0.77") as again:
        assert eventually(lambda: again.get("/s").is_success)


def test_a_client_that_stops_reading_holds_the_origin_back_until_it_leaves(gateway, origin):
    is_blocked, is_closed = threading.Event(), threading.Event()

    def endless(handler):
        handler.wfile.write(response(Content_Length=10**12))
        handler.connection.settimeout(0.5)
        for _ in range(200):
            try:
                handler.connection.sendall(bytes(10**6))
            except TimeoutError:
                is_blocked.set()
            except OSError:
                return is_closed.set()
        return False

    origin.answers["/media/endless"] = endless
    with connect(gateway.port) as connection:
        connection.sendall(get("/endless"))
        assert is_blocked.wait(30)

    assert is_closed.wait(30)


def test_idle_connections_time_out_and_a_silent_origin_gives_504(origin):
    origin.answers["/media/never"] = lambda handler: handler.rfile.read() is None

    async def scene():
        proxy = Proxy(Origin.parse(f"{origin.url}/media"), AddressMap(), Players(), any_page=True)
        port, listener = MediaPort(proxy, 9, 9), socket.create_server(("127.0.0.1", 0))
        serving = asyncio.create_task(port.serve(listener, None))
        with connect(listener.getsockname()[1]) as idle, connect(listener.getsockname()[1]) as asks:
            idle.sendall(b"GET /s HT")
            asks.sendall(get("/never", "Connection: close"))
            await asyncio.to_thread(eventually, lambda: origin.requests)
            port.time_out(time.monotonic() + IDLE_S)
            answers = [await asyncio.to_thread(read_all, c) for c in (idle, asks)]
        serving.cancel()
        return [answer[:12] for answer in answers]

    assert uvloop.run(scene()) == [b"", b"HTTP/1.1 504"]


def test_https_on_both_sides_of_a_port_that_faces_ues_with_no_token(site, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "both.pem")
    certificate.configure_cert(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    with serving(tls) as origin, serving() as no_xapp:
        origin.answers["/big"] = response(BODY)
        options = "--media-cert", pem, "--media-key", pem, "--client-connections", 1
        options += "--host", "0.0.0.0"
        url = origin.url.replace("http", "https")
        gateway = site.gateway(url, no_xapp.url, *options, "--any-page", SSL_CERT_FILE=str(ca))
        url, trust = f"https://127.0.0.1:{gateway.port}", ssl.create_default_context(cafile=ca)
        gateway.start().wait()
        with connect(gateway.port), connect(gateway.port) as second:  # neither shakes hands
            assert read_all(second) == b""
        with httpx.Client(base_url=url, verify=trust, trust_env=False) as media:
            answers = [eventually(lambda: media.get("/big")) for _ in range(3)]

    assert [answer.content for answer in answers] == [BODY] * 3
    assert answers[0].headers["access-control-allow-origin"] == "*"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--origin", "ftp://127.0.0.1"], "--origin looks like"),
        (["--origin", "http://127.0.0.1:1", "--metrics-host", "0.0.0.0"], "set TANDEM_TOKEN"),
    ],
)
def test_a_bad_option_is_named(arguments, cause):
    done = tandem("gateway", "--port", free_ports(2), *arguments)

    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
