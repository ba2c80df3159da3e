"""E2 nodes that a test steps by hand against a running xApp."""

import dataclasses
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np

from support.cells import CQI, KBPS_PER_PRB, SteadyCells, node_info
from tandem_ric.core.capabilities import Capabilities
from tandem_ric.core.messages import Cause, Indication, RefusalError
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE
from tandem_ric.interfaces.e2.node import E2Node
from tandem_ric.interfaces.e2.setup import encode_setup


class RemoteCells(SteadyCells):
    """Through the client library, waiting for each control."""

    link = None

    def exchange(self, indication):
        assert self.link.report(indication)
        assert self.link.wait_for_control(30)

    def rounds(self, count):
        """Run whole rounds, waiting for the signal before each. Return the levels in force."""
        levels = []
        for _ in range(count):
            assert self.link.wait_for_signal(self.model.tick // self.node.round_ticks, 30)
            self.run(self.node.round_ticks)
            levels.append(self.last.levels.tolist())
        return levels


@contextmanager
def connected(xapp, cells=None, security=None):
    cells = cells or RemoteCells()
    with E2Node(xapp.e2, cells.node, cells.model, security) as cells.link:
        assert cells.link.wait_until_connected(60)
        yield cells


class RawStream:
    """The Connect call with nothing in between, for sending what the library would not."""

    def __init__(self, address, metadata=(), options=()):
        self._channel, self._unsent = grpc.insecure_channel(address, options), queue.SimpleQueue()
        connect = self._channel.stream_stream(f"/{SERVICE}/Connect", None, pb.RicMessage.FromString)
        self.replies = connect(iter(self._unsent.get, None), metadata=metadata, timeout=120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._unsent.put(None)
        self._channel.close()

    def send(self, message):
        self._unsent.put(message if isinstance(message, bytes) else message.SerializeToString())

    def set_up(self, node):
        self.send(pb.NodeMessage(setup=encode_setup(node, time.time_ns() // 1000)))
        assert next(self.replies).subscription.reporting_period_ms == node.tick_ms
        self.send(pb.NodeMessage(subscription=pb.SubscriptionResponse()))
        return self

    def indicate(self, indication, **replaced):
        """Send an indication, with some of its fields replaced."""
        message = codec.encode_indication(indication)
        for field, value in replaced.items():
            setattr(message, field, value)
        self.send(pb.NodeMessage(indication=message))


class Toy:
    """A node like examples/my_node.py: it follows UEs' shares alone, and always has data.

    Each slice has `ues` UEs. `sends` replaces fields of its indications, by value or by a function
    of the true value.
    """

    def __init__(self, node=None, ues=1, **sends):
        self.node, self.sends, self.tick = node or node_info(), sends, 0
        self.ue_count = np.full(self.node.shape[1:], ues)
        self.prbs = np.zeros((2, self.ue_count.sum()))
        self.levels = np.zeros((self.node.shape[1], 2), dtype=int)
        self.model, self.link, self.controls = self, None, []

    def apply(self, control):
        self.controls.append(control)
        self.prbs = control.ue_prbs

    def post(self, signal):
        self.levels = signal.levels

    def step(self):
        ues = self.prbs.shape[1]
        fields = {
            "ue_count": self.ue_count,
            "ue_id": np.arange(1, ues + 1),
            "cqi": np.full(ues, CQI),
            "served_kbps": KBPS_PER_PRB * self.prbs,
            "buffer_kbit": np.full((2, ues), 5000.0),
            "delay_ms": np.full((2, ues), np.nan),
            "used_prbs": self.prbs.reshape(*self.node.shape, -1).sum(axis=3),
            "levels": self.levels,
        }
        for name, sent in self.sends.items():
            true = fields[name]
            fields[name] = np.array(
                np.broadcast_to(sent(true) if callable(sent) else sent, true.shape)
            )
        self.tick += 1
        return Indication(self.tick - 1, **fields)

    def run(self, ticks):
        for _ in range(ticks):
            assert self.link.report(self.step())
            assert self.link.wait_for_control(30)


def refuse(request):
    raise RefusalError(Cause.CONTROL_FAILED, "the scheduler is locked")


def lacking(*kinds, node=None, **period):
    """Return a node that has every capability but these."""
    full = Capabilities()
    capabilities = Capabilities(full.measures - set(kinds), full.controls - set(kinds), **period)
    return dataclasses.replace(node or node_info(), capabilities=capabilities)


@contextmanager
def ticking(*nodes):
    """Keep connected nodes reporting, about a hundred times a second."""

    def keep_running():
        while not stop.wait(0.01):
            for node in nodes:
                node.run(1)

    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_running)
        try:
            yield
        finally:
            stop.set()
            running.result()
