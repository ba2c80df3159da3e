"""`tandem check`: commissioning a node that a running xApp serves."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from tandem_ric.cli.options import DEFAULT_XAPP_URL, AsJson, XappUrl
from tandem_ric.errors import InputError

# Design limit: a check of 64 busy slices at the longest tick.
_TIMEOUT_S = 1800.0
_VERDICTS = {True: "follows", False: "DOES NOT FOLLOW", None: "not confirmed"}


def _node_id(asked: str | None, connected: list[str]) -> str:
    from tandem_ric.validation import check_choice

    if not connected:
        raise InputError("no node is connected; start `tandem up --gnb URL --gnb-config FILE`")
    if asked is None and len(connected) > 1:
        raise InputError(f"name one of the {len(connected)} nodes, such as {connected[0]}")
    check_choice("node", asked or connected[0], connected)
    return asked or connected[0]


def _slice_lines(found: Mapping[str, Any]) -> Iterator[str]:
    yield f"slice {found['name']}: {_VERDICTS[found['follows']]}: {found['explanation']}"
    if found["prbs"]:
        has_rates = None not in found["kbps"]
        values = [kbps / 1000 for kbps in found["kbps"]] if has_rates else found["prbs"]
        steps = " → ".join(f"{value:.1f}" for value in values)
        unit = "Mbit/s" if has_rates else "PRBs"
        late = f", within {found['delay_ms']:g} ms" if found["delay_ms"] else ""
        yield f"  {found['direction']} {steps} {unit} at a cap of {found['cap_percent']}%{late}"


def _lines(result: Mapping[str, Any]) -> Iterator[str]:
    cells, ues, unassigned = result["cells"], result["ues"], result["unassigned_ues"]
    size = f"{cells} cell{'s' * (cells != 1)}, {ues} UE{'s' * (ues != 1)}"
    yield f"{result['node_id']}: {size}" + f", {unassigned} in no known slice" * bool(unassigned)
    yield (
        f"reports every {result['report_interval_ms']:.0f} ms (configured: {result['tick_ms']}), "
        f"with {', '.join(result['measured']) or 'no measurement'}"
    )
    if absent := sorted({"RATE", *result["capabilities"]["measures"]} - set(result["measured"])):
        yield f"  no value came for {', '.join(absent)}"
    for found in result["slices"]:
        yield from _slice_lines(found)


def check(
    node: Annotated[
        str | None, typer.Argument(help="Its id, which may be left out if it is the only one.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first, on a terminal.")] = False,
    a1: XappUrl = DEFAULT_XAPP_URL,
    as_json: AsJson = False,
) -> None:
    """Show what a node reports, and whether its traffic follows a control.

    It briefly caps each slice. It exits with 1 if a slice does not follow, or if none was seen to.
    """
    from tandem_ric.interfaces.http.client import ServiceClient, operator_client

    xapp = operator_client(a1, ServiceClient)
    node_id = _node_id(node, [each["node_id"] for each in xapp.call("GET", "/v1/nodes")])
    typer.echo(
        f"This will briefly cap traffic on {node_id}: each slice in turn, for a few seconds, to "
        "half of what it uses, and then those with little known traffic to 25%. SLAs may be missed "
        "meanwhile.",
        err=True,
    )
    if sys.stdin.isatty() and not yes:
        typer.confirm("Go on?", abort=True, err=True)
    result = xapp.call("POST", f"/v1/nodes/{node_id}/check", timeout=_TIMEOUT_S)
    typer.echo(json.dumps(result) if as_json else "\n".join(_lines(result)))
    verdicts = {found["follows"] for found in result["slices"]}
    if False in verdicts or True not in verdicts:
        raise typer.Exit(1)
