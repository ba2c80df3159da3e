"""Benchmark nodes. Each prepares a tick off the clock, and then exchanges it on the clock."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from rig import plain
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE, dial
from tandem_ric.interfaces.e2.setup import encode_setup
from tandem_ric.interfaces.security import Security


def _channel(address):
    channel = dial(address, Security())
    grpc.channel_ready_future(channel).result(timeout=120)
    return channel


class StreamNode:
    """For the floor and the xApp alike. It follows the rApp's signals, so that GASH has work."""

    def __init__(self, address, recording, *, set_up=True):
        self._recording, self.channel, self._unsent = (
            recording,
            _channel(address),
            queue.SimpleQueue(),
        )
        connect = self.channel.stream_stream(f"/{SERVICE}/Connect", None, pb.RicMessage.FromString)
        self._replies = connect(iter(self._unsent.get, None))
        self.tick, self._answered = 0, []
        if set_up:
            setup = encode_setup(recording.node, time.time_ns() // 1000)
            self._unsent.put(pb.NodeMessage(setup=setup).SerializeToString())
            next(self._replies)
            self._unsent.put(
                pb.NodeMessage(subscription=pb.SubscriptionResponse()).SerializeToString()
            )

    def prepare(self):
        indication = codec.encode_indication(self._recording.indication(self.tick))
        outcomes = [pb.Outcome(request_id=request_id) for request_id in self._answered]
        self._message = pb.NodeMessage(indication=indication, outcomes=outcomes).SerializeToString()
        self.tick, self._answered = self.tick + 1, []

    def exchange(self):
        self._unsent.put(self._message)
        while True:
            self.reply = next(self._replies)
            self._answered.append(self.reply.request_id)
            if self.reply.HasField("control"):
                return
            assert self.reply.HasField("signal"), self.reply

    def quotas(self):
        return codec.decode_control(self.reply.control, self._recording.node).quota_prbs

    def close(self):
        self._unsent.put(None)
        self.channel.close()


class PlainNode:
    """A node that replays a recording to the plain xApp, one unary call a tick."""

    def __init__(self, address, recording, reports):
        self._recording, self._reports, self.channel = recording, reports, _channel(address)
        self._call = self.channel.unary_unary(plain.METHOD, None, plain.pb.Decision.FromString)
        self.tick = 0

    def prepare(self):
        # Protobuf merges concatenated messages.
        head = plain.pb.Report(node_id=self._recording.node.node_id, tick=self.tick)
        self._message = head.SerializeToString() + self._reports[self.tick % len(self._reports)]
        self.tick += 1

    def exchange(self):
        self.reply = self._call(self._message)

    def quotas(self):
        by_cell = [list(cell.quota_prbs) for cell in self.reply.cells]
        return np.reshape(by_cell, (len(by_cell), 2, -1)).swapaxes(0, 1)

    def close(self):
        self.channel.close()


def round_trips_s(node, count, period_s=0.0, delay_s=0.0):
    """Time exchanges on a fixed schedule. One held up by the last is timed from when it was due."""
    times_s, due_s, answered_s = [], time.perf_counter() + delay_s, 0.0
    for _ in range(count):
        node.prepare()
        due_s += period_s
        time.sleep(max(due_s - time.perf_counter(), 0))
        sent_s = due_s if period_s and answered_s > due_s else time.perf_counter()
        node.exchange()
        answered_s = time.perf_counter()
        times_s.append(answered_s - sent_s)
    return times_s


def together(nodes, work):
    with ThreadPoolExecutor(len(nodes)) as pool:
        return list(pool.map(work, nodes))


def ticks_per_s(nodes, seconds):
    """Drive all nodes back to back."""

    def drive(node):
        first = node.tick
        while time.perf_counter() < began_s + seconds:
            round_trips_s(node, 1)
        return node.tick - first

    began_s = time.perf_counter()
    return sum(together(nodes, drive)) / (time.perf_counter() - began_s)
