"""`tandem up` with the emulator: start the three services, watch the run, and print its results."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import typer
from rich.console import Console

from tandem_ric.cli.inherited import SLA_CHANGES, find_inherited, heading_lines, stored_policies
from tandem_ric.cli.launch import E2_PORT_OFFSET, LaunchConfig
from tandem_ric.cli.options import NO_RIC
from tandem_ric.cli.results import heading, print_results
from tandem_ric.cli.status import LiveStatus
from tandem_ric.cli.supervisor import POLL_S, START_TIMEOUT_S, STARTING, Supervisor, fail
from tandem_ric.emulator.supervision import RunOutcome
from tandem_ric.errors import InputError
from tandem_ric.interfaces.security import Security
from tandem_ric.scenario.unsupported import notice, with_unsupported_as_unknown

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


class _EmulatedRun(Supervisor):
    """The three services, of which the emulator is held back until the others are ready."""

    def __init__(self, config: LaunchConfig, security: Security, stack: ExitStack) -> None:
        super().__init__(config, security, stack)
        self._outcome = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def prepare(self) -> Startup:
        """Start the services and connect them, up to the moment before the first tick."""
        fd = self._outcome.fileno()
        self.start("emulator", {"outcome-fd": fd}, [fd])
        # The emulator starts first, so that bad traces or SLAs fail before any state is opened.
        metadata: dict[str, Any] = self.poll("emulator", "/v1/run")
        node_id, digest = metadata["scenario"], metadata.pop("digest")
        for key in ("slas_posted", *SLA_CHANGES):
            del metadata[key]
        claim = self.start_ric(node_id, digest)
        policy_ids = stored_policies(self.a1, node_id)
        self.children["emulator"].proceed()
        run = self.poll("emulator", "/v1/run", lambda run: run["slas_posted"])
        cells = self._wait_for_cells(node_id)
        no_ric = self.config.flags["xapp"]["slicer"] == NO_RIC
        inherited = find_inherited(self.a1, policy_ids, run, cells, claim.is_first_use, no_ric)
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

        self.poll("rapp", "/v1/nodes", entries)
        deadline_s = time.monotonic() + _LEASE_WAIT_S
        self.poll("rapp", "/v1/nodes", is_ours)
        return entries(self.poll("rapp", "/v1/cells", entries, timeout_s=START_TIMEOUT_S))

    def watch(self, show: Callable[[], None]) -> None:
        """Let the emulator run until it is done, or until Ctrl-C."""
        emulator = self.children["emulator"]
        emulator.proceed()
        while emulator.exit_code is None and self.pause():
            show()
        if emulator.exit_code:
            self.check_children()
        emulator.stop()

    def results(self, node_id: str) -> dict[str, Any]:
        """Return the results of the whole run, or exit if the xApp's cover only its end."""
        self._outcome.seek(0)
        if not (written := self._outcome.read()):
            fail("the emulator did not finish, so it is unknown what the results cover")
        outcome = RunOutcome.model_validate_json(written)
        if outcome.e2_dropped:
            fail(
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
            time.sleep(POLL_S)
        return summary | {"rounds_learned": learned} | outcome.ground_truth


def run_emulated(config: LaunchConfig, as_json: bool) -> None:
    """Run to the end, and print the results."""
    security, console = Security.from_environment(), Console(stderr=as_json, highlight=False)
    config.check(security)
    with ExitStack() as stack:
        run = _EmulatedRun(config, security, stack)
        with Console(stderr=True).status(STARTING):
            metadata, inherited, is_name_reused = run.prepare()
        console.print(heading(metadata), soft_wrap=True)
        state_lines = list(heading_lines(inherited))
        if is_name_reused and "learner" not in inherited:
            why = "the scenario, its traces or its profile differ from earlier runs of this name"
            state_lines.insert(0, ("learner", f"starts afresh: {why}"))
        node_lines = (
            ("xApp, E2", config.address(E2_PORT_OFFSET)),
            ("emulator", f"{run.urls['emulator']}/metrics"),
        )
        run.print_addresses(console, node_lines, state_lines)
        for sla in metadata.get("unsupported_slas", ()):
            typer.echo(notice(sla), err=True)
        with LiveStatus(console, run.clients, metadata["scenario"]) as status:
            run.watch(status.refresh)
        rapp, xapp = config.flags["rapp"], config.flags["xapp"]
        settings = {"signals": rapp["signals"], "slicer": xapp["slicer"], "seed": rapp["seed"]}
        results = with_unsupported_as_unknown(
            metadata | settings | run.results(metadata["scenario"])
        )
        print_results(results | ({"inherited": inherited} if inherited else {}), as_json)
