"""Starting and monitoring the services of `tandem up`, for an emulated node or a real one."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

import typer
from rich.console import Console
from rich.text import Text

from tandem_ric.cli.exclusive import exclusive_sdl
from tandem_ric.cli.launch import SERVICES, LaunchConfig
from tandem_ric.cli.processes import ChildProcess
from tandem_ric.cli.renewal import renewing
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.http.client import ServiceClient
from tandem_ric.interfaces.security import Security
from tandem_ric.rapp.storage.state_names import StateName, claim_state_name, restore_claim

# Design limit: generous, since a first start compiles the kernels.
START_TIMEOUT_S = 300.0
STARTING = "starting (the first start compiles, and takes longer)"
# Chosen: too short to notice at start-up or on Ctrl-C.
POLL_S = 0.05


def fail(cause: str) -> NoReturn:
    typer.echo(f"error: {cause}", err=True)
    raise typer.Exit(1)


class Supervisor:
    """Starts and monitors services. Closing `stack` stops them, in reverse order."""

    def __init__(self, config: LaunchConfig, security: Security, stack: ExitStack) -> None:
        self.config, self.stack = config, stack
        self.urls = {n: f"{security.scheme}://{config.address(i)}" for i, n in enumerate(SERVICES)}
        self.clients = {name: ServiceClient(url, security) for name, url in self.urls.items()}
        self.a1 = A1Client(self.urls["xapp"], security)
        self.children: dict[str, ChildProcess] = {}
        self._interrupted = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._interrupted.set())

    def start_ric(self, node_id: str, digest: str) -> StateName:
        """Take the SDL, and start the xApp and the rApp. `digest` tells what has this node id."""
        sdl = self.stack.enter_context(exclusive_sdl(self.config.sdl, self.config.state_dir))
        claim = claim_state_name(sdl, node_id, digest)
        self.stack.enter_context(renewing(lambda: restore_claim(sdl, claim)))
        self.start("xapp")
        self.start("rapp", {"state-name": claim.name})
        self.poll("xapp", "/readyz")
        self.poll("rapp", "/readyz")
        return claim

    def print_addresses(
        self, console: Console, node: Iterable[tuple[str, str]], state: Iterable[tuple[str, str]]
    ) -> None:
        """Print where everything is, with labelled lines on the node and on stored state."""
        urls, sdl = self.urls, self.config.sdl and self.config.sdl.partition(":")[0]
        for name, where in (
            ("live page", f"{urls['rapp']}/"),
            ("rApp", f"{urls['rapp']}/v1/cells"),
            ("xApp, A1", f"{urls['xapp']}/A1-P/v2/policytypes"),
            *node,
            ("state", f"in {sdl or self.config.state_dir}"),
            *state,
        ):
            console.print(Text.assemble((f"  {name:<11}", "dim"), where), soft_wrap=True)

    @property
    def is_interrupted(self) -> bool:
        """Whether Ctrl-C, or a signal to stop, has come."""
        return self._interrupted.is_set()

    def pause(self) -> bool:
        """Wait a moment. Return False after Ctrl-C, and exit if a service has failed."""
        if self._interrupted.wait(POLL_S):
            return False
        self.check_children()
        return True

    def start(
        self, name: str, extra: Mapping[str, Any] | None = None, fds: Sequence[int] = ()
    ) -> None:
        self.children[name] = child = self.config.start(name, self.urls, extra or {}, fds)
        self.stack.callback(child.stop)

    def poll(
        self,
        name: str,
        path: str,
        accept: Callable[[Any], object] = lambda _: True,
        timeout_s: float = 1.0,
    ) -> Any:
        """GET `path` from a service until `accept` is true of the reply, and return the reply."""
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while self.pause():
            if time.monotonic() > deadline_s:
                raise InputError(f"the {name} was not ready after {START_TIMEOUT_S:.0f} s")
            try:
                reply = self.clients[name].call("GET", path, timeout=timeout_s)
            except InputError:
                continue
            if accept(reply):
                return reply
        raise typer.Exit(130)

    def check_children(self) -> None:
        for child in self.children.values():
            code = child.exit_code
            if code == 2:
                raise typer.Exit(2)  # bad input, which the child has reported
            if code or (code == 0 and child.name != "emulator"):
                fail(f"the {child.name} stopped with exit code {code}")
