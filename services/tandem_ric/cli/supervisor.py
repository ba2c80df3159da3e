"""The implementation of `tandem up`: start the services, monitor them, and report the results."""

import signal
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, NoReturn

import typer
from rich.console import Console
from rich.text import Text

from tandem_ric.cli.exclusive import exclusive_sdl
from tandem_ric.cli.inherited import SLA_CHANGES, find_inherited, heading_lines, stored_policies
from tandem_ric.cli.launch import E2_PORT_OFFSET, SERVICES, LaunchConfig
from tandem_ric.cli.options import NO_RIC
from tandem_ric.cli.processes import ChildProcess
from tandem_ric.cli.renewal import renewing
from tandem_ric.cli.results import heading, print_results
from tandem_ric.cli.status import LiveStatus
from tandem_ric.emulator.supervision import RunOutcome
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.http.client import ServiceClient
from tandem_ric.interfaces.security import Security
from tandem_ric.rapp.storage.state_names import claim_state_name, restore_claim

# Design limit: generous, since a first start compiles the kernels.
_START_TIMEOUT_S = 300.0
# Chosen: too short to notice at start-up or on Ctrl-C.
_POLL_S = 0.05
# Far longer than a killed rApp's lease lasts, or than ours takes to load the largest node.
_LEASE_WAIT_S = 15.0


class Startup(NamedTuple):
    """What is known of a run before its first tick.

    Attributes:
        metadata: Its scenario, size and traffic, from the emulator's `/v1/run`.
        inherited: The stored state that it starts with, from `find_inherited`.
        is_name_reused: Whether a different scenario ran under the same name before.
    """

    metadata: dict[str, Any]
    inherited: dict[str, Any]
    is_name_reused: bool


def _fail(cause: str) -> NoReturn:
    typer.echo(f"error: {cause}", err=True)
    raise typer.Exit(1)


class Supervisor:
    """Starts and monitors the three services. Closing `stack` stops them, in reverse order."""

    def __init__(self, config: LaunchConfig, security: Security, stack: ExitStack) -> None:
        self._config, self._stack = config, stack
        self.urls = {n: f"{security.scheme}://{config.address(i)}" for i, n in enumerate(SERVICES)}
        self.clients = {name: ServiceClient(url, security) for name, url in self.urls.items()}
        self._a1 = A1Client(self.urls["xapp"], security)
        self._outcome = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.children: dict[str, ChildProcess] = {}
        self._interrupted = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._interrupted.set())

    def start(self) -> Startup:
        """Start the services and connect them, up to the moment before the first tick."""
        fd = self._outcome.fileno()
        self._start("emulator", {"outcome-fd": fd}, [fd])
        # The emulator starts first, so that bad traces or SLAs fail before any state is opened.
        metadata: dict[str, Any] = self._poll("emulator", "/v1/run")
        node_id, digest = metadata["scenario"], metadata.pop("digest")
        for key in ("slas_posted", *SLA_CHANGES):
            del metadata[key]
        sdl = self._stack.enter_context(exclusive_sdl(self._config.sdl, self._config.state_dir))
        claim = claim_state_name(sdl, node_id, digest)
        self._stack.enter_context(renewing(lambda: restore_claim(sdl, claim)))
        self._start("xapp")
        self._start("rapp", {"state-name": claim.name})
        self._poll("xapp", "/readyz")
        self._poll("rapp", "/readyz")
        policy_ids = stored_policies(self._a1, node_id)
        self.children["emulator"].proceed()
        run = self._poll("emulator", "/v1/run", lambda run: run["slas_posted"])
        cells = self._wait_for_cells(node_id)
        no_ric = self._config.flags["xapp"]["slicer"] == NO_RIC
        inherited = find_inherited(self._a1, policy_ids, run, cells, claim.is_first_use, no_ric)
        return Startup(metadata, inherited, is_name_reused=claim.name != node_id)

    def _wait_for_cells(self, node_id: str) -> list[dict[str, Any]]:
        """Wait until our rApp holds the node's lease, and return its views of the cells."""

        def entries(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
            return [entry for entry in listed if entry["node_id"] == node_id]

        def is_ours(nodes: list[dict[str, Any]]) -> bool:
            if any(node["rounds_learned"] is not None for node in entries(nodes)):
                return True
            if time.monotonic() > deadline_s:
                raise InputError(
                    f"another rApp on this SDL has node {node_id!r}; stop it, or choose another "
                    "SDL with --sdl or --state-dir"
                )
            return False

        self._poll("rapp", "/v1/nodes", entries)
        deadline_s = time.monotonic() + _LEASE_WAIT_S
        self._poll("rapp", "/v1/nodes", is_ours)
        return entries(self._poll("rapp", "/v1/cells", entries, timeout_s=_START_TIMEOUT_S))

    def watch(self, show: Callable[[], None]) -> None:
        """Let the emulator run until it is done, or until Ctrl-C."""
        emulator = self.children["emulator"]
        emulator.proceed()
        while emulator.exit_code is None and not self._interrupted.wait(_POLL_S):
            self._check_children()
            show()
        if emulator.exit_code:
            self._check_children()
        emulator.stop()

    def results(self, node_id: str) -> dict[str, Any]:
        """Return the results of the whole run, or exit if the xApp's cover only its end."""
        self._outcome.seek(0)
        if not (written := self._outcome.read()):
            _fail("the emulator did not finish, so it is unknown what the results cover")
        outcome = RunOutcome.model_validate_json(written)
        if outcome.e2_dropped:
            _fail(
                "the E2 connection dropped during the run, and the xApp counts anew for each "
                f"connection, so there are no results for the {outcome.ticks} ticks as a whole"
            )
        summary: dict[str, Any] = self.clients["xapp"].call("GET", f"/v1/nodes/{node_id}/summary")
        if (missed := outcome.ticks - summary["ticks"]) > 0:
            summary["ticks_missed"] = missed
            behind = f"the xApp fell behind, and missed {missed} of {outcome.ticks} ticks"
            typer.echo(f"{behind}; the results cover the others", err=True)
        for _ in range(10):  # the last round may still be on its way to the rApp
            nodes = self.clients["rapp"].call("GET", "/v1/nodes")
            learned = sum(n["rounds_learned"] or 0 for n in nodes if n["node_id"] == node_id)
            if learned >= summary["rounds"]:
                break
            time.sleep(_POLL_S)
        return summary | {"rounds_learned": learned}

    def _start(
        self, name: str, extra: Mapping[str, Any] | None = None, fds: Sequence[int] = ()
    ) -> None:
        self.children[name] = child = self._config.start(name, self.urls, extra or {}, fds)
        self._stack.callback(child.stop)

    def _poll(
        self,
        name: str,
        path: str,
        accept: Callable[[Any], object] = lambda _: True,
        timeout_s: float = 1.0,
    ) -> Any:
        """GET `path` from a service until `accept` is true of the reply, and return the reply."""
        deadline_s = time.monotonic() + _START_TIMEOUT_S
        while not self._interrupted.wait(_POLL_S):
            self._check_children()
            if time.monotonic() > deadline_s:
                raise InputError(f"the {name} was not ready after {_START_TIMEOUT_S:.0f} s")
            try:
                reply = self.clients[name].call("GET", path, timeout=timeout_s)
            except InputError:
                continue
            if accept(reply):
                return reply
        raise typer.Exit(130)

    def _check_children(self) -> None:
        for child in self.children.values():
            code = child.exit_code
            if code == 2:
                raise typer.Exit(2)  # bad input, which the child has reported
            if code or (code == 0 and child.name != "emulator"):
                _fail(f"the {child.name} stopped with exit code {code}")


def run_services(config: LaunchConfig, as_json: bool) -> None:
    """Run `tandem up` to its end, and print the results."""
    security, console = Security.from_environment(), Console(stderr=as_json, highlight=False)
    config.check(security)
    with ExitStack() as stack:
        supervisor = Supervisor(config, security, stack)
        with Console(stderr=True).status("starting (the first start compiles, and takes longer)"):
            metadata, inherited, is_name_reused = supervisor.start()
        console.print(heading(metadata), soft_wrap=True)
        urls, sdl = supervisor.urls, config.sdl and config.sdl.partition(":")[0]
        state_lines = list(heading_lines(inherited))
        if is_name_reused and "learner" not in inherited:
            why = "the scenario or its traces differ from earlier runs of this name"
            state_lines.insert(0, ("learner", f"starts afresh: {why}"))
        for name, where in (
            ("live page", f"{urls['rapp']}/"),
            ("rApp", f"{urls['rapp']}/v1/cells"),
            ("xApp, A1", f"{urls['xapp']}/A1-P/v2/policytypes"),
            ("xApp, E2", config.address(E2_PORT_OFFSET)),
            ("emulator", f"{urls['emulator']}/metrics"),
            ("state", f"in {sdl or config.state_dir}"),
            *state_lines,
        ):
            console.print(Text.assemble((f"  {name:<11}", "dim"), where), soft_wrap=True)
        with LiveStatus(console, supervisor.clients, metadata["scenario"]) as status:
            supervisor.watch(status.refresh)
        rapp, xapp = config.flags["rapp"], config.flags["xapp"]
        settings = {"signals": rapp["signals"], "slicer": xapp["slicer"], "seed": rapp["seed"]}
        results = metadata | settings | supervisor.results(metadata["scenario"])
        print_results(results | ({"inherited": inherited} if inherited else {}), as_json)
