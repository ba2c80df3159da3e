"""The loop on one kind of SDL, and what can go wrong with it."""

import resource
import signal
import sqlite3
import time
from contextlib import suppress
from functools import partial

import redis

from chaos.proxy import Proxy
from chaos.witnesses import Node, Writer
from support.needs import program
from support.services import ROOT, Process, Redis, Site, eventually, free_ports
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.interfaces.sdl.records import unpack_row

LEARNER = "chaos.learner:Counting"


class Rig(Site):
    """`faults` maps a name to a function that does the harm and then undoes it."""

    def __init__(self, folder, rng):
        super().__init__(folder, PYTHONPATH=str(ROOT / "tests"))
        self.rng, self.faults = rng, {}

    def start(self):
        self.settings["TANDEM_SDL"] = self.start_sdl()
        xapp = self.xapp()
        a1, e2 = self.cuttable("A1", xapp.port), self.cuttable("E2", xapp.port + 1)
        xapp.e2 = f"127.0.0.1:{e2.port}"
        rapp = self.rapp(xapp, "--signals", LEARNER, a1=f"http://127.0.0.1:{a1.port}")
        self.services = {"xapp": xapp, "rapp": rapp, "emulator": self.emulator(xapp)}
        for name, service in self.services.items():
            self.mortal(name, service.start())
            self.faults[f"stop {name}"] = partial(self.stop, service)
        self.settle()
        self.node, self.writer = self.own(Node(xapp.e2)), self.own(Writer(xapp.url, self.rng))
        self.node.start()
        self.writer.start()
        self.recover()
        return self

    def start_sdl(self):
        raise NotImplementedError

    def cuttable(self, name, port):
        proxy = self.own(Proxy(port))
        self.faults[f"cut {name}"] = proxy.cut
        return proxy

    def mortal(self, name, process):
        self.faults[f"kill {name}"] = partial(self.kill, process)
        self.faults[f"pause {name}"] = partial(self.pause, process)

    def linger(self):
        # Usually brief, and now and then longer than leases, time-outs and keep-alives.
        time.sleep(self.rng.choice([0, 0.1, 0.1, 0.3, 0.3, 1, 1, 2.5, 2.5, 7]))

    def kill(self, process):
        process.kill()
        self.linger()
        process.start()

    def stop(self, service):
        began_s = time.monotonic()
        assert service.terminate() == 0
        assert time.monotonic() - began_s < 5, "SIGTERM took over 5 s"
        service.start()

    def pause(self, process):
        process.process.send_signal(signal.SIGSTOP)
        self.linger()
        process.process.send_signal(signal.SIGCONT)

    def settle(self):
        for name in ("xapp", "rapp"):
            self.services[name].wait()
        self.services["emulator"].wait("/healthz")

    def recover(self):
        """Return the seconds from all being ready to a new control and signal on both nodes."""
        self.settle()
        ready_at_s, node = time.monotonic(), self.node
        self.services["emulator"].wait()
        eventually(lambda: min(node.controlled_at_s, node.signalled_at_s) > ready_at_s)
        return time.monotonic() - ready_at_s

    def times_learned(self):
        key = f"state/{LEARNER}/5/witness/900"
        sdl = open_sdl(self.settings["TANDEM_SDL"], self.folder)
        data = eventually(lambda: sdl.get(Namespace.LEARNERS, [key]).get(key))
        sdl.close()
        return unpack_row(key, data)["times_learned"]


class OnRedis(Rig):
    def start_sdl(self):
        server = self.own(Redis(self.folder)).start().wait()
        self.mortal("redis", server)
        return f"redis://127.0.0.1:{self.cuttable('SDL', server.port).port}"


class OnSentinel(Rig):
    """A master, two replicas and a sentinel."""

    def start_sdl(self):
        quick = "--repl-diskless-sync-delay", "0"
        first = Redis(self.folder, *quick)
        following = "--replicaof", "127.0.0.1", str(first.port)
        self.servers = [first, *(Redis(self.folder, *quick, *following) for _ in range(2))]
        for server in self.servers:
            self.own(server).start().wait()
        eventually(lambda: self.is_whole(first))
        port, config = free_ports(), self.folder / "sentinel.conf"
        config.write_text(
            f"bind 127.0.0.1\nport {port}\nsentinel monitor tandem 127.0.0.1 {first.port} 1\n"
            "sentinel down-after-milliseconds tandem 1500\nsentinel failover-timeout tandem 5000\n"
        )
        arguments = [program("redis-server"), config, "--sentinel"]
        self.own(Process(arguments, self.folder / "sentinel.log")).start()
        self.sentinel = redis.Redis("127.0.0.1", port)
        eventually(self.master)
        for copy in range(2):  # together about as likely as the faults of one service
            self.faults[f"fail over {'.' * copy}"] = self.fail_over
            self.faults[f"hand over {'.' * copy}"] = self.hand_over
        return f"redis+sentinel://127.0.0.1:{port}/tandem"

    def master(self):
        """Return the master, if the sentinel knows of it and of both replicas."""
        with suppress(redis.ConnectionError):
            state = self.sentinel.sentinel_master("tandem")
            if state["num-slaves"] == 2:
                return next(server for server in self.servers if server.port == state["port"])
        return None

    def is_whole(self, master):
        with redis.Redis("127.0.0.1", master.port) as client:
            info = client.info("replication")
        return [info.get(f"slave{i}", {}).get("state") for i in range(2)] == ["online"] * 2

    def hand_over(self):
        """A planned failover, in which the old master lives on and takes writes for a while."""
        old = self.master()

        def is_accepted():  # a sentinel refuses until it has fresh news of a replica
            with suppress(redis.ResponseError):
                return self.sentinel.sentinel_failover("tandem")

        eventually(is_accepted)
        new = eventually(lambda: (now := self.master()) is not old and now)
        eventually(lambda: self.is_whole(new))

    def fail_over(self):
        old = self.master()
        old.kill()
        new = eventually(lambda: (now := self.master()) is not old and now)
        old.arguments = [*old.arguments[: old.arguments.index("--repl-diskless-sync-delay") + 2]]
        old.arguments += ["--replicaof", "127.0.0.1", str(new.port)]
        old.start()
        eventually(lambda: self.is_whole(new))


class OnSqlite(Rig):
    """`disk` is a small file system to really fill. Without one, file sizes are limited instead."""

    disk = None

    def start_sdl(self):
        for copy in range(3):
            self.faults[f"fill disk {'.' * copy}"] = self.fill_disk
        return f"sqlite:///{self.disk or self.folder}/sdl.sqlite"

    def fill_disk(self):
        refused = self.writer.refused
        self.set_full(True)
        eventually(lambda: self.writer.refused > refused)
        self.linger()
        self.set_full(False)

    def set_full(self, full):
        if not self.disk:
            limit = 0 if full else resource.RLIM_INFINITY, resource.RLIM_INFINITY
            for name in ("xapp", "rapp"):
                resource.prlimit(self.services[name].process.pid, resource.RLIMIT_FSIZE, limit)
        elif full:
            # A reader keeps SQLite from reusing its log, so that the next writes need new space.
            self._reader = sqlite3.connect(self.disk / "sdl.sqlite", isolation_level=None)
            self._reader.executescript("BEGIN; SELECT count(*) FROM sdl")
            with suppress(OSError), (self.disk / "ballast").open("wb", buffering=0) as ballast:
                for _ in range(2**16):  # at most 256 MiB
                    ballast.write(bytes(4096))
        else:
            self._reader.close()
            (self.disk / "ballast").unlink()
