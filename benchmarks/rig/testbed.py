"""The servers under test, started afresh for each measurement."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rig import plain
from rig.nodes import PlainNode, StreamNode
from support.policies import put
from support.services import Process, Redis, Site, eventually, free_ports
from tandem_ric.interfaces.a1.slices import tail_sla_json
from tandem_ric.interfaces.a1.types import TAIL_SLA
from tandem_ric.interfaces.e2 import codec

HERE = Path(__file__).parent


def memory_mb(process, field="VmHWM"):
    """Return a process's peak resident memory."""
    status = Path(f"/proc/{process.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def cpu_s(process):
    tasks = Path(f"/proc/{process.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


class Testbed(Site):
    """An xApp and an rApp on Redis, which syncs every write as it does under compose."""

    def __init__(self):
        folder = tempfile.TemporaryDirectory()
        self.redis = Redis(Path(folder.name))
        super().__init__(Path(folder.name), self.redis.url, PYTHONPATH=str(HERE.parent))
        self.callback(folder.cleanup)
        self.own(self.redis).start().wait()
        self.ric = self.xapp().start()
        self.learner = self.rapp(self.ric).start().wait()
        self.ric.wait()

    def tandem_nodes(self, recordings):
        for index, sla in enumerate(recordings[0].slas):
            put(self.ric, TAIL_SLA, tail_sla_json(sla), f"scenario.bench.{index}")
        nodes = [self.enter_context(closing(StreamNode(self.ric.e2, r))) for r in recordings]
        eventually(lambda: self.learner.metric("tandem_rapp_signals_posted_total") >= len(nodes))
        return nodes

    def floor_node(self, recording):
        control = codec.encode_control(recording.decisions[0].control)
        reply, port = self.folder / "reply", free_ports()
        reply.write_bytes(control.SerializeToString())
        self._start(HERE / "floor.py", port, reply)
        node = StreamNode(f"127.0.0.1:{port}", recording, set_up=False)
        return self.enter_context(closing(node))

    def plain_nodes(self, recordings):
        port = free_ports()
        self.plain = self._start("-m", "rig.plain", port, self.redis.port)
        reports = [plain.encode(d).SerializeToString() for d in recordings[0].decisions]
        nodes = (PlainNode(f"127.0.0.1:{port}", recording, reports) for recording in recordings)
        return [self.enter_context(closing(node)) for node in nodes]

    def _start(self, *arguments):
        command, log = [sys.executable, *map(str, arguments)], self.folder / "servers.log"
        settings = self.settings | {"OPENBLAS_NUM_THREADS": "1"}
        return self.own(Process(command, log, **settings)).start()
