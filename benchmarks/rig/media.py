"""An origin, two proxies in front of it, and the clients that measure them."""

import asyncio
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from ipaddress import IPv4Address
from itertools import count
from pathlib import Path
from urllib.parse import quote

import uvloop

from support.policies import put, signal
from support.services import Process, Site, eventually, free_ports
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL

# Sizes in bytes. A player fetches the middle one every `SEGMENT_S`, which is 1 Mbit/s.
SEGMENTS = {"small": 10_000, "player": 250_000, "large": 1_000_000, "huge": 20_000_000}
SEGMENT_S = 2
_OK = b"HTTP/1.1 200"
# One worker, and connections kept open on both sides, as in the gateway.
_NGINX = """
daemon off; master_process off; pid {home}/pid; error_log stderr;
events {{ worker_connections 8192; }}
http {{
    access_log off; sendfile on; keepalive_requests 1000000;
    client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
    uwsgi_temp_path {home}; scgi_temp_path {home};
    {upstream}
    server {{ listen 127.0.0.1:{port} backlog=4096; location / {{ {location} }} }}
}}
"""
_PROXY = """
proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection "";
proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;
add_header CMSD-Dynamic '"nginx";mb=2000';
"""


def target(segment, ue_id=1):
    """Return a segment's path, with the CMCD that dash.js would send."""
    cmcd = (
        f'bl=20000,br=1000,cid="benchmark",d={SEGMENT_S * 1000},dl=20000,mtp=48100,'
        f'nor="next.m4s",ot=v,rtp=500,sf=d,sid="6e2fb550-c457-11e9-bb97-{ue_id:012}",st=v,tb=4500'
    )
    return f"/{segment}.m4s?CMCD={quote(cmcd)}"


def _request(segment, ue_id):
    return f"GET {target(segment, ue_id)} HTTP/1.1\r\nHost: media\r\n\r\n".encode()


def _connect(port, ue_id):
    source = str(IPv4Address("127.0.0.0") + ue_id), 0
    return socket.create_connection(("127.0.0.1", port), source_address=source)


def _length(received):
    """Return the length of the whole response whose head is at the start of `received`."""
    head = bytes(received[: received.index(b"\r\n\r\n") + 4])
    return len(head) + int(re.search(rb"Content-Length: (\d+)", head)[1])


class MediaTestbed(Site):
    """nginx as the origin; nginx and the gateway as proxies; and a RIC that caps every UE."""

    def __init__(self, num_ues):
        folder = tempfile.TemporaryDirectory()
        super().__init__(Path(folder.name))
        self.callback(folder.cleanup)
        try:
            self._start(num_ues)
        except BaseException:
            self.close()
            raise

    def _start(self, num_ues):
        for name, size in SEGMENTS.items():
            (self.folder / f"{name}.m4s").write_bytes(os.urandom(size))
        scenario = self.folder / "players.toml"
        scenario.write_text(
            f'[[slices]]\nname = "v"\nsst = 1\napplication = "video"\nues = {num_ues}\n'
        )
        xapp = self.xapp("--slicer", "even").start()
        emulator = self.emulator(xapp, scenario).start()
        origin = self._nginx("", f"root {self.folder};")
        upstream = (
            f"upstream origin {{ server 127.0.0.1:{origin.port}; keepalive 1024; "
            "keepalive_requests 1000000; }"
        )
        self.media = self.gateway(f"http://127.0.0.1:{origin.port}", xapp.url).start()
        self.servers = {
            "Origin alone": origin,
            "nginx": self._nginx(upstream, _PROXY),
            "Gateway": self.media.wait(),
        }
        emulator.wait()
        (node,) = eventually(lambda: xapp.json("/v1/nodes"))
        put(xapp, CONTROL_SIGNAL, signal([[2, 0]] * len(node["cells"]), node["node_id"]))

    def _nginx(self, upstream, location):
        port = free_ports()
        (home := self.folder / f"nginx-{port}").mkdir()
        config = _NGINX.format(home=home, port=port, upstream=upstream, location=location)
        (home / "conf").write_text(config)
        nginx = self.own(Process(["nginx", "-e", "stderr", "-c", home / "conf"], home / "log"))
        nginx.start().port = port
        eventually((home / "pid").exists)
        return nginx


def request_times_s(ports, segment, seconds, ue_id):
    """Return the times from request to last byte for each port, asking them in turn."""
    request, buffer = _request(segment, ue_id), bytearray(2**20)
    connections, times_s = [_connect(port, ue_id) for port in ports], [[] for _ in ports]
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        for connection, times in zip(connections, times_s, strict=True):
            time.sleep(0.002)  # so that each request finds its server at rest
            began_s = time.perf_counter()
            connection.sendall(request)
            size = connection.recv_into(buffer)
            assert buffer.startswith(_OK), bytes(buffer[:200])
            left = _length(buffer) - size
            while left:
                size = connection.recv_into(buffer)
                assert size, "the response was cut short"
                left -= size
            times.append(time.perf_counter() - began_s)
    for connection in connections:
        connection.close()
    return times_s


def saturate(port, segment, seconds):
    """Return how many bits wrk fetched over 16 connections."""
    url = f"http://127.0.0.1:{port}{target(segment)}"
    output = subprocess.check_output(["wrk", "-t1", "-c16", f"-d{seconds}s", url], text=True)
    assert "Non-2xx" not in output, output
    return 8 * SEGMENTS[segment] * int(re.search(r"(\d+) requests in", output)[1])


def play(port, num_players, seconds):
    """Run players, each from its own address. Count their requests, and those late or failed."""
    buffer, totals = bytearray(2**18), [0, 0]

    async def player(ue_id):
        loop, request = asyncio.get_running_loop(), _request("player", ue_id)
        with _connect(port, ue_id) as connection:
            connection.setblocking(False)
            for number in count():
                due_s = began_s + SEGMENT_S * (number + ue_id / num_players)
                if due_s > began_s + seconds:
                    return
                await asyncio.sleep(due_s - time.monotonic())
                await loop.sock_sendall(connection, request)
                first = await loop.sock_recv(connection, 2048)
                left = _length(first) - len(first)
                while left:
                    size = await loop.sock_recv_into(connection, buffer)
                    assert size, "the response was cut short"
                    left -= size
                totals[0] += 1
                totals[1] += time.monotonic() > due_s + SEGMENT_S or not first.startswith(_OK)

    async def everyone():
        await asyncio.gather(*(player(ue_id) for ue_id in range(1, num_players + 1)))

    began_s = time.monotonic() + 0.5
    uvloop.run(everyone())
    return totals


@contextmanager
def stuck_clients(port, num_clients):
    """Hold connections that each ask for a huge segment, and read none of it."""
    connections = [_connect(port, ue_id) for ue_id in range(1, num_clients + 1)]
    try:
        for ue_id, connection in enumerate(connections, 1):
            connection.sendall(_request("huge", ue_id))
        yield
    finally:
        for connection in connections:
            connection.close()
