"""A client's connection in memory, with its bytes cut at any places."""

import asyncio
from http import HTTPStatus
from ipaddress import ip_address
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict

from tandem_ric.gateway.downstream import ClientConnection

STREAM = (
    b"GET /one?a=b HTTP/1.1\r\nRange: bytes=1-\r\nA: 1\r\n\r\nHEAD /two HTTP/1.1\r\nA: 2\r\n\r\n"
)
CUTS = st.lists(st.integers(0, len(STREAM))).map(sorted)


class Transport:
    """Takes all that is written, until it is closed."""

    is_closed = False

    def set_write_buffer_limits(self, high, low): ...
    def writelines(self, parts): ...
    def pause_reading(self): ...

    def close(self):
        self.is_closed = True

    def is_closing(self):
        return self.is_closed


def requests_in(stream, cuts):
    requests = []

    def handle(connection, request):
        requests.append((request.method, request.target, list(request.fields.items())))
        connection.answer(HTTPStatus.OK, CIMultiDict(), "text")

    async def feed():
        connection = ClientConnection(ip_address("127.0.0.1"), handle, on_lost=None)
        connection.connection_made(Transport())
        for start, end in pairwise([0, *cuts, len(stream)]):
            connection.data_received(stream[start:end])
        for _ in range(3):
            await asyncio.sleep(0)

    asyncio.run(feed())
    return requests


@given(CUTS)
def test_requests_are_the_same_however_their_bytes_arrive(cuts):
    assert requests_in(STREAM, cuts) == [
        ("GET", "/one?a=b", [("Range", "bytes=1-"), ("A", "1")]),
        ("HEAD", "/two", [("A", "2")]),
    ]


@pytest.mark.parametrize("stray", [b"\r", b"\n", b"\0", b"\r\n ", b" ", b"\r\n"])
def test_no_stray_byte_could_add_a_line_to_what_the_origin_gets(stray):
    for at in range(len(STREAM)):
        for _, target, fields in requests_in(STREAM[:at] + stray + STREAM[at:], [at]):
            assert not set(target + "".join(map("".join, fields))) & set("\r\n\0")
            assert " " not in target + "".join(name for name, _ in fields)
