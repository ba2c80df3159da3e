"""The gNB connection over E2AP, against a stand-in DU on a local socket."""

import asyncio
import errno
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from math import isnan
from types import SimpleNamespace

import pytest
import uvloop

from support import e2_messages as messages
from support import local_sctp
from support.e2_messages import CONFIG
from support.e2_stand_in import E2StandIn, FatalMessageError
from support.services import environment, eventually, free_ports
from tandem_ric.core.messages import RefusalError
from tandem_ric.errors import InputError
from tandem_ric.interfaces.e2ap import ccc, controls, kpm
from tandem_ric.interfaces.e2ap.pdu import Ie, decode_pdu
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply, Report
from tandem_ric.xapp.southbound.ocudu import e2
from tandem_ric.xapp.southbound.ocudu.sctp import Association

SLICE_1, _, SLICE_0 = CONFIG.slice_ids
CAP = [RatioCommand(None, SLICE_0, 0, 25)]


class Cell:
    """UEs that share the PRBs of the last max ratio equally."""

    period_s = 0.01

    def __init__(self, num_ues=4, has_bearer=False):
        self.num_ues, self.has_bearer, self.prbs = num_ues, has_bearer, 49

    def set_ratios(self, plmn, sst, sd, minimum, maximum):
        self.prbs = min(49, 52 * maximum // 100)

    def ues(self):
        prbs = self.prbs / max(self.num_ues, 1)
        rates = {"prbs": prbs, "dl_kbps": 900 * prbs, "ul_kbps": 0 if self.has_bearer else 1}
        return [
            SimpleNamespace(f1ap_id=n, has_bearer=self.has_bearer, is_backlogged=True, **rates)
            for n in range(self.num_ues)
        ]


@asynccontextmanager
async def ric(config=CONFIG, at_cancel=None):
    """Yield a port, and a queue of the connections that are being served."""
    connections, port = asyncio.Queue(), free_ports()

    async def serve(connection):
        connections.put_nowait(connection)
        try:
            await asyncio.Event().wait()
        finally:
            if at_cancel:
                await at_cancel(connection)

    with local_sctp.listen(port) as listener:
        task = asyncio.create_task(e2.accept_gnb(listener, config, serve))
        try:
            yield port, connections
        finally:
            assert not task.done()
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


@asynccontextmanager
async def subscribed(cell, config=CONFIG, **stand_in):
    async with ric(config) as (port, connections):
        with E2StandIn(cell, port, **stand_in) as du:
            connection = await connections.get()
            await connection.subscribe()
            yield connection, du


async def next_of(kind, connection):
    while not isinstance(received := await connection.receive(), kind):
        pass
    return received


async def until(check):
    return await asyncio.to_thread(eventually, check)


def on_uvloop(test):
    """Run a coroutine function as a test, with the fixtures that it names."""

    def run(**fixtures):
        uvloop.run(test(**fixtures))

    run.__wrapped__ = test
    return run


@on_uvloop
async def test_a_cap_shows_in_the_prbs_of_test_ues_with_no_bearer():
    async with subscribed(Cell()) as (connection, du):
        before = await next_of(Report, connection)
        await connection.send(CAP)
        assert await next_of(Reply, connection) == Reply()
        after = await next_of(Report, connection)

    assert du.controls == [[(CONFIG.cells[0].nci, 0, None, 0, 25)]]
    assert [ue.used_prbs for ue in before.ues] == [(12, 12)] * 4
    assert [ue.used_prbs for ue in after.ues] == [(3, 3)] * 4
    assert not any(ue.key.has_bearer for ue in after.ues)
    assert all(isnan(value) for ue in after.ues for value in ue.served_kbps + ue.delay_ms)


@on_uvloop
async def test_reports_go_on_as_ues_come_and_go():
    cell = Cell(0, has_bearer=True)
    async with subscribed(cell, messages.LIVE_CONFIG) as (connection, _):
        assert (await connection.receive()).ues == []
        cell.num_ues = 1
        while not (ues := (await connection.receive()).ues):
            pass
        assert ues[0].served_kbps == (44_100, 0)
        cell.num_ues = 0
        while (await connection.receive()).ues:
            pass


@on_uvloop
async def test_rates_that_the_du_only_repeats_are_unknown_and_explained_once(caplog):
    async with subscribed(Cell(has_bearer=True)) as (connection, du):
        for _ in range(10):
            assert (await connection.receive()).ues[0].served_kbps[0] == 11_025
        du.is_rlc_reporting = False
        while not caplog.messages:
            await connection.receive()
        ue = (await connection.receive()).ues[0]
    assert all(map(isnan, ue.served_kbps + ue.delay_ms + ue.buffer_kbit + ue.kbps_per_prb))
    assert ue.used_prbs == (12, 0)
    assert ["keeps repeating" in line for line in caplog.messages] == [True]


@on_uvloop
async def test_functions_are_found_by_oid():
    setup = messages.setup_request({kpm.OID: 147, ccc.OID: 2})
    async with subscribed(Cell(), setup=setup) as (connection, du):
        await connection.send(CAP)
        assert await next_of(Reply, connection) == Reply()
        assert [period_ms for _, _, period_ms in du.subscriptions.values()] == [100]


@on_uvloop
async def test_a_gnb_without_ccc_reports_and_each_send_gets_an_error(caplog):
    async with subscribed(Cell(), setup=messages.setup_request({kpm.OID: 2})) as (connection, _):
        await connection.send(CAP)
        assert "e2sm_ccc_enabled" in (await next_of(Reply, connection)).error
        assert (await next_of(Report, connection)).ues
    assert "cannot be controlled" in caplog.text


@on_uvloop
async def test_replies_keep_the_order_of_the_calls():
    cells = (CONFIG.cells[0], replace(CONFIG.cells[0], nci=77))  # the DU lacks the second
    many = [RatioCommand(0, SLICE_1, 0, maximum) for maximum in range(101)] * 2
    async with subscribed(Cell(), replace(CONFIG, cells=cells)) as (connection, du):
        for commands in (many, [RatioCommand(0, SLICE_1, 9, 8)], [RatioCommand(1, SLICE_1, 0, 8)]):
            await connection.send(commands)
        errors = [(await next_of(Reply, connection)).error for _ in range(3)]

    assert errors[0] is None
    assert errors[1].startswith("not sent")
    assert errors[2] == "RIC Control Failure: misc unspecified"
    assert [change[-1] for control in du.controls for change in control] == [*range(101)] * 2


@on_uvloop
async def test_a_waiting_receive_gets_the_reply_to_an_unanswered_control(monkeypatch):
    monkeypatch.setattr(controls, "ANSWER_TIMEOUT_S", 0.05)
    cell = Cell()
    cell.period_s = 3600
    async with subscribed(cell) as (connection, du):
        du.is_answering = False
        waiting = asyncio.create_task(next_of(Reply, connection))
        await asyncio.sleep(0.01)
        await connection.send(CAP)
        assert "did not answer" in (await waiting).error


@on_uvloop
async def test_cancelling_receive_loses_no_message():
    async with subscribed(Cell()) as (connection, _):
        replies = 0
        for _ in range(30):
            await connection.send(CAP)
        for turns in range(10**9):
            task = asyncio.create_task(connection.receive())
            for _ in range(turns % 5):
                await asyncio.sleep(0)
            task.cancel()
            with suppress(asyncio.CancelledError):
                if isinstance(received := await task, Reply):
                    assert received == Reply()
                    replies += 1
            if replies == 30:
                break
            await asyncio.sleep(0.001)


@on_uvloop
async def test_subscribing_again_replaces_the_subscription():
    async with subscribed(Cell()) as (connection, du):
        await connection.subscribe()
        assert list(du.subscriptions) == [(1, 2)]
        assert len((await next_of(Report, connection)).ues) == 4


@pytest.mark.parametrize("junk", [b"\xff" * 9, messages.SETUP_RESPONSE, bytes(100_000)], ids=len)
@on_uvloop
async def test_an_unusable_message_costs_one_refusal(junk):
    async with subscribed(Cell()) as (connection, du):
        du.send(junk)
        with pytest.raises(RefusalError):
            await next_of(Reply, connection)
        await connection.send(CAP)
        assert await next_of(Reply, connection) == Reply()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gnb_id": 412}, "it is gNB 412 (22 bits) DU 0 in 001/01, but"),
        ({"du_id": 7}, "DU 7"),
        ({"plmn": "134001"}, "in 310/410"),
        ({"function_ids": {ccc.OID: 4}}, "e2sm_kpm_enabled"),
    ],
)
@on_uvloop
async def test_another_node_is_refused_with_one_line(changes, words, caplog):
    async with ric() as (port, connections):
        for _ in range(2):
            with local_sctp.dial(port) as peer:
                peer.send(messages.setup_request(**changes))
                assert decode_pdu(await asyncio.to_thread(peer.recv, 9100)).name == "E2setupFailure"
                assert await asyncio.to_thread(peer.recv, 9100) == b""
        assert connections.empty()
    assert [words in line for line in caplog.messages] == [True]


@on_uvloop
async def test_strangers_leave_the_live_connection_alone(monkeypatch):
    monkeypatch.setattr(e2, "MAX_PEERS_IN_SETUP", 2)
    async with ric() as (port, connections):
        with E2StandIn(Cell(), port) as du:
            live = await connections.get()
            await live.subscribe()
            silent = [local_sctp.dial(port) for _ in range(3)]
            assert await asyncio.to_thread(silent[0].recv, 1) == b""
            for junk in (b"\x00\x01junk", b"\x00\x01" * 50_000, messages.setup_request(du_id=1)):
                with local_sctp.dial(port) as peer:
                    peer.send(junk)
                    while await asyncio.to_thread(peer.recv, 9100):
                        pass
            await live.send(CAP)
            assert await next_of(Reply, live) == Reply()
            assert (du.setups, connections.empty()) == (1, True)
            for peer in silent:
                peer.close()


@on_uvloop
async def test_a_silent_peer_is_dropped(monkeypatch, caplog):
    monkeypatch.setattr(e2, "SETUP_TIMEOUT_S", 0.05)
    async with ric() as (port, _):
        with local_sctp.dial(port) as peer:
            assert await asyncio.to_thread(peer.recv, 1) == b""
    assert "no E2 Setup Request within" in caplog.text


@on_uvloop
async def test_a_newer_association_replaces_the_older_which_may_still_send():
    replies = []

    async def restore(connection):
        with suppress(ConnectionError):
            await connection.send(CAP)
            replies.append(await next_of(Reply, connection))

    async with ric(at_cancel=restore) as (port, connections):
        with E2StandIn(Cell(), port, redial_s=3600) as older:
            first = await connections.get()
            await first.subscribe()
            with E2StandIn(Cell(), port) as newer:
                await (await connections.get()).subscribe()
                assert (replies, len(older.controls), newer.controls) == ([Reply()], 1, [])
                await until(lambda: not older.subscriptions)
                with pytest.raises(ConnectionError):
                    await next_of(Reply, first)


@on_uvloop
async def test_ratios_can_be_restored_when_the_listener_is_cancelled():
    async def restore(connection):
        await connection.send(CAP)
        await next_of(Reply, connection)

    listening = ric(at_cancel=restore)
    port, connections = await anext(listening.gen)
    with E2StandIn(Cell(), port) as du:
        await (await connections.get()).subscribe()
        await listening.gen.aclose()
        assert len(du.controls) == 1


@on_uvloop
async def test_each_method_raises_once_the_gnb_is_gone():
    async with ric() as (port, connections):
        with E2StandIn(Cell(), port):
            connection = await connections.get()
        for call in (connection.receive, connection.subscribe, lambda: connection.send(CAP)):
            with pytest.raises(ConnectionError):
                await call()


@on_uvloop
async def test_the_rest_of_an_oversized_sctp_message_is_dropped():
    reads = [(b"12345", 0), (b"67890", 0), (b"1", socket.MSG_EOR), (b"next", socket.MSG_EOR)]

    class Sctp(socket.socket):
        def recvmsg(self, _):
            data, flags = reads.pop(0)
            return data, [], flags, None

    near, far = socket.socketpair()
    with Sctp(fileno=near.detach()) as connected, far:
        far.send(b"keeps it readable")
        association = Association(connected, max_bytes=4)
        read = [await association.read() for _ in range(4)]
    assert [message and message.data for message in read] == [b"12345", None, None, b"next"]


def test_a_kernel_without_sctp_is_explained(monkeypatch):
    def no_sctp(*_):
        raise OSError(errno.EPROTONOSUPPORT, "Protocol not supported")

    monkeypatch.setattr(socket, "socket", no_sctp)
    with pytest.raises(InputError, match="modprobe sctp"):
        e2.listen_sctp("127.0.0.1", 36421)


def test_a_taken_port_is_explained_in_a_child_process():
    port = free_ports()
    code = f"from {e2.listen_sctp.__module__} import listen_sctp; listen_sctp('127.0.0.1', {port})"
    with local_sctp.listen(port):
        env = environment(**local_sctp.ENVIRONMENT)
        child = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True)
    assert f"SCTP port {port}: Address already in use".encode() in child.stderr


def damaged_control(old, new):
    message = decode_pdu(messages.CONTROL_REQUEST).ies[Ie.CONTROL_MESSAGE]
    assert old in message
    changes = {Ie.CONTROL_MESSAGE: message.replace(old, new)}
    return [messages.altered(messages.CONTROL_REQUEST, changes)]


@pytest.mark.parametrize(
    "pdus",
    [
        [messages.STYLE_5_REQUEST] * 2,
        damaged_control(b'Structures":[', b'Structures":[],"other":['),
        damaged_control(b"oldValues", b"other"),
        damaged_control(b":25", b':"25"'),
        damaged_control(b"{", b"<"),
    ],
    ids=["repeated id", "empty list", "no old values", "string", "not JSON"],
)
def test_the_stand_in_fails_on_each_fatal_message(pdus):
    port = free_ports()

    def play():
        with (
            local_sctp.listen(port) as listener,
            E2StandIn(Cell(), port),
            listener.accept()[0] as peer,
        ):
            for pdu in pdus:
                peer.send(pdu)
            while peer.recv(9100):
                pass

    with pytest.raises(FatalMessageError):
        play()
