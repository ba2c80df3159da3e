"""What `tandem up` does: check, start, watch, report and stop."""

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
from tandem_ric.cli.options import NO_RIC
from tandem_ric.cli.plan import SERVICES, Plan
from tandem_ric.cli.processes import Child
from tandem_ric.cli.results import heading, print_results
from tandem_ric.cli.status import Status
from tandem_ric.cli.upkeep import kept_up
from tandem_ric.emulator.supervision import Outcome
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.client import A1Client
from tandem_ric.interfaces.http.client import ServiceClient
from tandem_ric.interfaces.security import Security
from tandem_ric.rapp.storage.state_names import claim_state_name, restore_claim

_START_S = 300.0
_LOOK_S = 0.05
# Far longer than a killed rApp's lease lasts, or than ours takes to load the largest node.
_LEASE_WAIT_S = 15.0


class Start(NamedTuple):
    """What a run begins with. `shares_its_name` is whether another scenario had the name first."""

    facts: dict[str, Any]
    inherited: dict[str, Any]
    shares_its_name: bool


def _fail(cause: str) -> NoReturn:
    typer.echo(f"error: {cause}", err=True)
    raise typer.Exit(1)


class Supervisor:
    def __init__(self, plan: Plan, security: Security, stack: ExitStack) -> None:
        self._plan, self._stack = plan, stack
        self.urls = {n: f"{security.scheme}://{plan.address(i)}" for i, n in enumerate(SERVICES)}
        self.clients = {name: ServiceClient(url, security) for name, url in self.urls.items()}
        self._a1 = A1Client(self.urls["xapp"], security)
        self._outcome = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.children: dict[str, Child] = {}
        self._interrupted = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._interrupted.set())

    def start(self) -> Start:
        """Start the services and connect them, up to the moment before the first tick."""
        fd = self._outcome.fileno()
        self._start("emulator", {"outcome-fd": fd}, [fd])
        # What only the emulator can check is found wrong before any state is opened.
        facts: dict[str, Any] = self._await("emulator", "/v1/run")
        node_id, digest = facts["scenario"], facts.pop("digest")
        for key in ("slas_posted", *SLA_CHANGES):
            del facts[key]
        sdl = self._stack.enter_context(exclusive_sdl(self._plan.sdl, self._plan.state_dir))
        claim = claim_state_name(sdl, node_id, digest)
        self._stack.enter_context(kept_up(lambda: restore_claim(sdl, claim)))
        self._start("xapp")
        self._start("rapp", {"state-name": claim.name})
        self._await("xapp", "/readyz")
        self._await("rapp", "/readyz")
        policy_ids = stored_policies(self._a1, node_id)
        self.children["emulator"].permit()
        run = self._await("emulator", "/v1/run", lambda run: run["slas_posted"])
        cells = self._await_cells(node_id)
        no_ric = self._plan.flags["xapp"]["slicer"] == NO_RIC
        inherited = find_inherited(self._a1, policy_ids, run, cells, claim.is_first_use, no_ric)
        return Start(facts, inherited, shares_its_name=claim.name != node_id)

    def _await_cells(self, node_id: str) -> list[dict[str, Any]]:
        """Wait until our rApp has the node, and return its views of the cells."""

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

        self._await("rapp", "/v1/nodes", entries)
        deadline_s = time.monotonic() + _LEASE_WAIT_S
        self._await("rapp", "/v1/nodes", is_ours)
        return entries(self._await("rapp", "/v1/cells", entries, timeout_s=_START_S))

    def watch(self, show: Callable[[], None]) -> None:
        """Let the emulator run until it is done, or until Ctrl-C."""
        emulator = self.children["emulator"]
        emulator.permit()
        while emulator.exit_code is None and not self._interrupted.wait(_LOOK_S):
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
        outcome = Outcome.model_validate_json(written)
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
            time.sleep(_LOOK_S)
        return summary | {"rounds_learned": learned}

    def _start(
        self, name: str, more: Mapping[str, Any] | None = None, fds: Sequence[int] = ()
    ) -> None:
        self.children[name] = child = self._plan.start(name, self.urls, more or {}, fds)
        self._stack.callback(child.stop)

    def _await(
        self,
        name: str,
        path: str,
        accept: Callable[[Any], object] = lambda _: True,
        timeout_s: float = 1.0,
    ) -> Any:
        """Ask a service until it gives a reply that `accept` takes, and return that."""
        deadline_s = time.monotonic() + _START_S
        while not self._interrupted.wait(_LOOK_S):
            self._check_children()
            if time.monotonic() > deadline_s:
                raise InputError(f"the {name} was not ready after {_START_S:.0f} s")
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
                raise typer.Exit(2)  # it has said what was wrong
            if code or (code == 0 and child.name != "emulator"):
                _fail(f"the {child.name} stopped with exit code {code}")


def run_loop(plan: Plan, as_json: bool) -> None:
    security, console = Security.from_environment(), Console(stderr=as_json, highlight=False)
    plan.check(security)
    with ExitStack() as stack:
        supervisor = Supervisor(plan, security, stack)
        with Console(stderr=True).status("starting (the first start compiles, and takes longer)"):
            facts, inherited, shares_its_name = supervisor.start()
        console.print(heading(facts), soft_wrap=True)
        urls, sdl = supervisor.urls, plan.sdl and plan.sdl.partition(":")[0]
        state_lines = list(heading_lines(inherited))
        if shares_its_name and "learner" not in inherited:
            why = "the scenario or its traces differ from earlier runs of this name"
            state_lines.insert(0, ("learner", f"starts afresh: {why}"))
        for name, where in (
            ("live page", f"{urls['rapp']}/"),
            ("rApp", f"{urls['rapp']}/v1/cells"),
            ("xApp, A1", f"{urls['xapp']}/A1-P/v2/policytypes"),
            ("xApp, E2", plan.address(3)),
            ("emulator", f"{urls['emulator']}/metrics"),
            ("state", f"in {sdl or plan.state_dir}"),
            *state_lines,
        ):
            console.print(Text.assemble((f"  {name:<10}", "dim"), where), soft_wrap=True)
        with Status(console, supervisor.clients, facts["scenario"]) as status:
            supervisor.watch(status.refresh)
        rapp, xapp = plan.flags["rapp"], plan.flags["xapp"]
        settings = {"signals": rapp["signals"], "slicer": xapp["slicer"], "seed": rapp["seed"]}
        results = facts | settings | supervisor.results(facts["scenario"])
        print_results(results | ({"inherited": inherited} if inherited else {}), as_json)
