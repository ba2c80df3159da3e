"""`tandem policy`: A1 policies in human units."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tandem_ric.cli.options import DEFAULT_XAPP_URL, AsJson, XappUrl
from tandem_ric.errors import InputError, UnreachableError

if TYPE_CHECKING:
    from tandem_ric.interfaces.a1.client import A1Client

app = typer.Typer(help="Set, list, show and delete policies.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The policy's id.")]


def _flag(metavar: str, explanation: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=explanation)


def _client(url: str) -> A1Client:
    from tandem_ric.interfaces.a1.client import A1Client
    from tandem_ric.interfaces.http.client import operator_client

    return operator_client(url, A1Client)


def _types_of(a1: A1Client, name: str) -> list[str]:
    if types := [type_id for type_id in a1.type_ids() if name in a1.policy_ids(type_id)]:
        return types
    raise InputError(f"there is no policy {name!r}; see `tandem policy list`")


def _describe(a1: A1Client, type_id: str, name: str) -> dict[str, Any]:
    try:
        status = a1.explain(type_id, name)
    except UnreachableError:
        raise
    except InputError as error:  # it is unreadable, or was deleted meanwhile
        status = {"enforceStatus": "NOT_ENFORCED", "explanation": str(error)}
    return {"id": name, "type": type_id, **status}


def _status_line(entry: dict[str, Any]) -> str:
    name = entry["id"] if entry["id"].isprintable() else repr(entry["id"])
    line = f"{name}  {entry['type']}  {entry['enforceStatus']}: {entry['explanation']}"
    if fulfilment := entry.get("fulfilment"):
        line += f"  fulfilment {fulfilment['state']}: {fulfilment['explanation']}"
    return line


@app.command("set")
def set_policy(
    name: Name,
    slice_name: Annotated[
        str | None,
        _flag("NAME", "A slice's name, or SST or SST-SD. By default, the id.", "--slice"),
    ] = None,
    min_rate: Annotated[str | None, _flag("RATE", "In each cell, such as 20Mbps.")] = None,
    max_delay: Annotated[str | None, _flag("TIME", "Such as 20ms.")] = None,
    probability: Annotated[
        str | None, _flag("SHARE", "Of windows; 95% by default.", "--for")
    ] = None,
    window: Annotated[str | None, _flag("TIME", "1s by default.")] = None,
    priority: Annotated[int | None, typer.Option(help="Smaller is served first; 100.")] = None,
    max_rate: Annotated[str | None, _flag("RATE", "For the slice, over all its cells.")] = None,
    max_ue_rate: Annotated[str | None, _flag("RATE", "For each UE.")] = None,
    dedicated_prbs: Annotated[str | None, _flag("SHARE", "Never lent out, such as 10%.")] = None,
    min_prbs: Annotated[str | None, _flag("SHARE", "Lent out while idle.")] = None,
    max_prbs: Annotated[str | None, _flag("SHARE", "Never exceeded.")] = None,
    scheduler: Annotated[
        str | None, _flag("NAME", "round-robin, water-filling, proportional-fair or proportional.")
    ] = None,
    uplink: Annotated[bool, typer.Option("--uplink", help="Instead of the downlink.")] = False,
    both_directions: Annotated[
        bool,
        typer.Option("--both-directions", help="For an allocation or rate limits, as a gNB needs."),
    ] = False,
    cells: Annotated[
        list[int] | None, typer.Option("--cell", help="Only in this cell; may be repeated.")
    ] = None,
    a1: XappUrl = DEFAULT_XAPP_URL,
) -> None:
    """Create or replace a policy: an SLA, rate limits, or a PRB allocation.

    A policy that is enforced is not replaced by one that cannot be.
    """
    from tandem_ric.cli.policy_bodies import PolicyFlags, find_scope
    from tandem_ric.cli.policy_writes import put_policy

    if uplink and both_directions:
        raise InputError("give either --uplink or --both-directions")
    flags = PolicyFlags(
        "both" if both_directions else "uplink" if uplink else "downlink",
        sla={
            "--min-rate": min_rate,
            "--max-delay": max_delay,
            "--for": probability,
            "--window": window,
            "--priority": priority,
        },
        limits={"--max-rate": max_rate, "--max-ue-rate": max_ue_rate},
        allocation={
            "--dedicated-prbs": dedicated_prbs,
            "--min-prbs": min_prbs,
            "--max-prbs": max_prbs,
            "--scheduler": scheduler,
        },
    )
    client = _client(a1)
    type_id, body = flags.policy(lambda: find_scope(client, slice_name or name, cells or []))
    status = put_policy(client, type_id, name, body)
    typer.echo(_status_line({"id": name, "type": type_id, **status}))


@app.command("list")
def list_policies(a1: XappUrl = DEFAULT_XAPP_URL, as_json: AsJson = False) -> None:
    """Show every policy, whether it is enforced, and whether its SLAs are met."""
    client = _client(a1)
    entries = [
        _describe(client, t, name) for t in client.type_ids() for name in client.policy_ids(t)
    ]
    lines = "\n".join(map(_status_line, entries)) or "no policies"
    typer.echo(json.dumps({"policies": entries}) if as_json else lines)


@app.command()
def show(name: Name, a1: XappUrl = DEFAULT_XAPP_URL) -> None:
    """Print a policy with its status, and who set it when."""
    client = _client(a1)
    for type_id in _types_of(client, name):
        entry = _describe(client, type_id, name) | {"policy": client.get(type_id, name)}
        typer.echo(json.dumps(entry, indent=2))


@app.command()
def delete(
    name: Name,
    type_id: Annotated[
        str | None, _flag("TYPE", "Needed if policies of several types have this id.", "--type")
    ] = None,
    a1: XappUrl = DEFAULT_XAPP_URL,
) -> None:
    """Remove a policy."""
    from tandem_ric.cli.policy_writes import delete_policy

    client = _client(a1)
    types = [type_id] if type_id else _types_of(client, name)
    if len(types) > 1:
        raise InputError(
            f"{name!r} is the id of several policies; choose --type {' or '.join(types)}"
        )
    delete_policy(client, types[0], name)
    typer.echo(f"deleted {name} of type {types[0]}")
