"""Real services as processes on loopback ports."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from support.needs import program

ROOT = Path(__file__).parents[2]
A1 = "/A1-P/v2/policytypes"
# Parallel workers take their ports from separate ranges.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_next_port = 20_000 + _worker % 6 * 2000 + os.getpid() % 10 * 100


def free_ports(count=1):
    """Return the first of `count` free ports in a row, below the range that clients are given."""
    global _next_port
    while True:
        first, _next_port = _next_port, _next_port + count
        with suppress(OSError), ExitStack() as stack:
            for port in range(first, first + count):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def eventually(check, timeout_s=60):
    """Return the first true value of `check`. The time-out only ends a test that has failed."""
    deadline = time.monotonic() + timeout_s
    while True:
        with suppress(httpx.TransportError):
            if value := check():
                return value
        assert time.monotonic() < deadline, f"never came true: {check.__code__}"
        time.sleep(0.02)


def command(*arguments):
    return [sys.executable, "-m", "tandem_ric", *map(str, arguments)]


def environment(**settings):
    """Return this process's environment without the developer's own Tandem settings."""
    return {k: v for k, v in os.environ.items() if not k.startswith("TANDEM_")} | settings


def tandem(*arguments, cwd=None, **settings):
    """Run a command to its end."""
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, cwd=cwd, env=environment(**settings)
    )


class Process:
    """A program that can be killed and started again. Its output goes to `log`."""

    def __init__(self, arguments, log, **settings):
        self.arguments, self.log, self.settings = arguments, log, settings
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.arguments, stdout=log, stderr=log, env=environment(**self.settings)
            )
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def terminate(self):
        self.process.terminate()
        return self.process.wait(30)


class Service(Process):
    def __init__(self, name, port, *arguments, folder, **settings):
        log = folder / f"{name}-{port}.log"
        super().__init__(command(name, "--port", port, *arguments), log, **settings)
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=30)

    def wait(self, path="/readyz"):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            return self.http.get(path).is_success

        eventually(answers, timeout_s=150)
        return self

    def json(self, path):
        """Return a GET's JSON, or None if it was refused."""
        response = self.http.get(path)
        return response.json() if response.is_success else None

    def metric(self, name, **labels):
        """Return the sum of a metric's samples that have these labels."""
        lines = self.http.get("/metrics").text.splitlines()
        return sum(
            float(line.rpartition(" ")[2])
            for line in lines
            if line.startswith((f"{name} ", f"{name}{{"))
            and all(f'{key}="{value}"' in line for key, value in labels.items())
        )


class Redis(Process):
    def __init__(self, folder, *options):
        self.port = free_ports()
        self.url = f"redis://127.0.0.1:{self.port}"
        home = folder / f"redis-{self.port}"
        home.mkdir()
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        address = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(home)]
        super().__init__([program("redis-server"), *address, *durable, *options], home / "log")

    def wait(self):
        def accepts():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(accepts)
        return self


class Site(ExitStack):
    """Makes services that share one SDL and find each other, and kills them all at the end."""

    def __init__(self, folder, sdl=None, **settings):
        super().__init__()
        self.folder = folder
        self.settings = {"TANDEM_SDL": sdl or f"sqlite:///{folder}/sdl.sqlite", **settings}

    def own(self, process):
        self.callback(process.kill)
        return process

    def _service(self, name, port, *arguments, **settings):
        settings = self.settings | settings
        return self.own(Service(name, port, *arguments, folder=self.folder, **settings))

    def xapp(self, *arguments, **settings):
        port = free_ports(2)
        xapp = self._service("xapp", port, "--e2-port", port + 1, *arguments, **settings)
        xapp.e2 = f"127.0.0.1:{port + 1}"
        return xapp

    def rapp(self, xapp, *arguments, a1=None, **settings):
        return self._service("rapp", free_ports(), "--a1", a1 or xapp.url, *arguments, **settings)

    def emulator(self, xapp, *arguments, **settings):
        addresses = "--a1", xapp.url, "--e2", xapp.e2
        return self._service("emulator", free_ports(), *addresses, *arguments, **settings)

    def gateway(self, origin_url, a1, *arguments, **settings):
        """Its `port` and `media_url` are the media port's, and `url` and `http` the other's."""
        port, addresses = free_ports(2), ("--origin", origin_url, "--a1", a1)
        gateway = self._service("gateway", port, *addresses, *arguments, **settings)
        gateway.media_url = gateway.url
        gateway.http.base_url = gateway.url = f"http://127.0.0.1:{port + 1}"
        return gateway

    def loop(self, *emulator_arguments):
        """Start the three services, and return (rapp, xapp, emulator) once they are ready."""
        xapp = self.xapp()
        services = self.rapp(xapp), xapp, self.emulator(xapp, *emulator_arguments)
        for service in services:
            service.start()
        return [service.wait() for service in services]
