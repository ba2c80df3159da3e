"""`tandem up --gnb`: run the xApp and the rApp for a real gNB, which may come and go."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from http import HTTPStatus
from typing import Any

from rich.console import Console
from rich.text import Text

from tandem_ric.cli.inherited import abbreviated
from tandem_ric.cli.launch import LaunchConfig
from tandem_ric.cli.results import print_results
from tandem_ric.cli.status import GnbStatus
from tandem_ric.cli.supervisor import STARTING, Supervisor, fail
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL
from tandem_ric.interfaces.ocudu.settings import GnbSettings
from tandem_ric.interfaces.security import Security

# In place of a scenario's digest, so that no emulated node of the same id shares its learner.
_DIGEST = "gnb"
_SWITCHES = {
    "ws": ("remote_control.enabled", "metrics.enable_json"),
    "sctp": ("e2.enable_du_e2", "e2.e2sm_kpm_enabled", "e2.e2sm_ccc_enabled"),
}


def _node_lines(gnb: GnbSettings, observe: bool) -> Iterator[tuple[str, str]]:
    verb = "dialled at" if gnb.protocol == "ws" else "awaited at"
    yield "gNB", f"{verb} {gnb.url}" + ", and only observed" * observe
    # No error, since a file that holds only these may have been left out.
    if off := [key for key in _SWITCHES[gnb.protocol] if not gnb.config.is_enabled[key]]:
        yield "", f"it must run with {', '.join(off)}, which --gnb-config does not show"
    sources = [str(path) for path in (gnb.ue_file, gnb.f1ap_log) if path]
    none = "no --ue-slices or F1AP log says which slice a UE is in"
    yield "UEs", f"slices from {' and '.join(sources)}" if sources else none


def _heading(gnb: GnbSettings) -> Text:
    node = gnb.node
    cells, names = len(node.cell_numbers), ", ".join(node.slice_names[:-1])
    slices = f"slices {names}" if names else "no slices"
    period = f"a report every {node.tick_ms} ms"
    return Text(f"{node.node_id}: {cells} cell{'s' * (cells != 1)}, {slices}, {period}")


def _summary(run: Supervisor, node_id: str) -> dict[str, Any] | None:
    """Return the results of the node's newest connection, if it has had one."""
    status, summary = run.clients["xapp"].send("GET", f"/v1/nodes/{node_id}/summary")
    return summary if status == HTTPStatus.OK else None


def run_gnb(
    config: LaunchConfig, gnb: GnbSettings, limits: tuple[int | None, float | None], as_json: bool
) -> None:
    """Run until Ctrl-C, or for `limits` of ticks or seconds, and print the results."""
    security, console = Security.from_environment(), Console(stderr=as_json, highlight=False)
    config.check(security)
    (ticks, duration_s), node_id, xapp = limits, gnb.node.node_id, config.flags["xapp"]
    with ExitStack() as stack:
        run = Supervisor(config, security, stack)
        with Console(stderr=True).status(STARTING):
            run.start_ric(node_id, _DIGEST)
        types = (type_id for type_id in run.a1.type_ids() if type_id != CONTROL_SIGNAL)
        stored = [policy_id for type_id in types for policy_id in run.a1.policy_ids(type_id)]
        inherited = f"inherited: {abbreviated(stored)} (see `tandem policy list`)"
        console.print(_heading(gnb), soft_wrap=True)
        state_lines = [("policies", inherited)] if stored else []
        run.print_addresses(console, _node_lines(gnb, xapp["observe"]), state_lines)

        ends_at_s = time.monotonic() + (duration_s or math.inf)
        with GnbStatus(console, run.clients, node_id) as status:
            while run.pause() and time.monotonic() < ends_at_s:
                if ticks and (so_far := _summary(run, node_id)) and so_far["ticks"] >= ticks:
                    break
                status.refresh()
        if not (summary := _summary(run, node_id)) or not summary["ticks"]:
            fail(f"no report came from the gNB at {gnb.url}")
        settings = {"signals": config.flags["rapp"]["signals"], "slicer": xapp["slicer"]}
        print_results({"node_id": node_id, "gnb": gnb.url} | settings | summary, as_json)
