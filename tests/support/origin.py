"""An origin server that sends whatever bytes a test gives it, and clients with chosen addresses."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.client import parse_headers
from urllib.parse import quote

import httpx

MPD = b"""<?xml version="1.0"?>
<MPD xmlns="urn:mpeg:dash:schema:mpd:2011"><Period>
  <AdaptationSet mimeType="video/mp4" codecs="avc1.64001f">
    <Representation bandwidth="300000"/><Representation bandwidth="4500000"/>
  </AdaptationSet>
  <AdaptationSet contentType="audio"><Representation bandwidth="128000"/></AdaptationSet>
</Period></MPD>"""


def response(body=b"", status="200 OK", **fields):
    """Return a response's bytes. In a field's name, _ stands for a hyphen."""
    fields = {"Content_Length": len(body)} | fields
    lines = [f"{n.replace('_', '-')}: {v}\r\n" for n, v in fields.items() if v is not None]
    return f"HTTP/1.1 {status}\r\n{''.join(lines)}\r\n".encode("latin-1") + body


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while line := self.rfile.readline():
                method, target, _ = line.decode("latin-1").split(" ")
                self.server.requests.append((method, target, parse_headers(self.rfile)))
                answer = self.server.answers.get(
                    target.partition("?")[0], response(status="404 No")
                )
                if not callable(answer):
                    self.wfile.write(answer)
                elif not answer(self):
                    return


class Origin(socketserver.ThreadingTCPServer):
    """`answers` maps a path to bytes, or to a function of the handler that says whether to go on.

    `requests` has each request's method, target and fields.
    """

    daemon_threads, block_on_close, request_queue_size = True, False, 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.answers, self.requests = {}, []


@contextmanager
def serving(tls=None):
    with Origin() as origin:
        if tls:
            origin.socket = tls.wrap_socket(origin.socket, server_side=True)
        threading.Thread(target=origin.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield origin
        finally:
            origin.shutdown()


def client(gateway, address="127.0.0.1"):
    transport = httpx.HTTPTransport(local_address=address, verify=False)
    return httpx.Client(
        base_url=gateway.media_url, transport=transport, trust_env=False, timeout=30
    )


def connect(port, address="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", port), 30, (address, 0))


def read_all(connection):
    """Return what arrives until the other side closes or resets the connection."""
    parts = []
    with suppress(ConnectionError):
        while part := connection.recv(2**20):
            parts.append(part)
    return b"".join(parts)


def exchange(gateway, request):
    with connect(gateway.port) as connection:
        connection.sendall(request)
        return read_all(connection)


def with_cmcd(path, cmcd):
    return f"{path}?CMCD={quote(cmcd)}"
