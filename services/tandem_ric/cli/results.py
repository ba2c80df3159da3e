"""Print a run's results, as JSON or as a table."""

import json
from collections.abc import Mapping
from typing import Any

import typer
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from tandem_ric.quantities import percent
from tandem_ric.scenario.assumptions import scaling_in_words


def format_number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def _sla(sla: Mapping[str, Any]) -> Text:
    direction = "DL" if sla["direction"] == "downlink" else "UL"
    is_delay = sla["metric"] == "delay"
    bound = f"≤ {sla['threshold']:g} ms" if is_delay else f"≥ {sla['threshold'] / 1000:.3g} Mbit/s"
    attained, target = sla["attained"], sla["target"]
    terms, goal = f"{direction} {bound}{' in all' * sla['summed']}", f"{100 * target:.10g}%"
    if attained is None:
        return Text(f"{terms}: unknown, of {goal}")
    text = f"{terms}: {percent(attained, target)} of {goal}"
    if attained >= target:
        return Text(f"{text} met", "green")
    where = f" in {sla['cells_missed']} of {sla['cells']} cells" if sla["cells_missed"] else ""
    return Text(f"{text} missed{where * (sla['cells'] > 1)}", "red")


def _mbps(kbps: float | None) -> str:
    return format_number(kbps and kbps / 1000, ".2f")


def heading(run: Mapping[str, Any]) -> Text:
    """Return the lines that name a run's scenario, size and traffic, and what was assumed."""
    source = "synthetic traffic" if run["traces"] == "synthetic" else f"traces from {run['traces']}"
    cells = f"{run['cells']} cell{'s' * (run['cells'] != 1)}"
    profile = "" if run["node_profile"] == "full" else f", node profile {run['node_profile']}"
    size = f"{run['scenario']}: {cells}, {run['ues']} UEs"
    assumed = "".join(f"\n  {sentence}" for sentence in run["assumptions"])
    return Text.assemble(f"{size}, {source}, {scaling_in_words(run)}{profile}", (assumed, "dim"))


def results_table(results: Mapping[str, Any]) -> Group:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("slice")
    for title in ("DL Mbit/s", "UL Mbit/s", "DL delay ms"):
        table.add_column(title, justify="right")
    table.add_column("SLA: attained of target")
    for row in results["slices"]:
        table.add_row(
            Text(row["name"]),
            _mbps(row["dl_kbps"]),
            _mbps(row["ul_kbps"]),
            format_number(row["dl_delay_ms"], ".0f"),
            Text("\n").join(map(_sla, row["slas"])) or "none",
        )
    line = f"{results['rounds']} rounds, no scores"
    # An emulator knows every UE's score, where its node may report only those of players.
    if (score := results.get("mean_score", results["mean_utility"])) is not None:
        line = f"{results['rounds']} rounds, mean score {score:.3f}"
    if results["dl_load"] is not None or results["ul_load"] is not None:
        line += (
            f", {'inferred ' * results['demand_inferred']}demand "
            f"{format_number(results['dl_load'], '.2f')}× capacity down "
            f"and {format_number(results['ul_load'], '.2f')}× up"
        )
    if results["guard_share"]:
        line += f", guard on in {percent(results['guard_share'])} of ticks"
    if video := results.get("video"):
        line += (
            f"\nvideo played at {_mbps(video['mean_kbps'])} Mbit/s, and stalled for "
            f"{100 * video['stalled_share']:.2f}% of the time"
        )
    if any((events := results.get("mobility", {})).values()):
        line += "\n" + ", ".join(f"{count:,} {name}" for name, count in events.items())
    faults = []
    if results["plugin_fault"]:
        faults.append(f"a built-in rule took over: {results['plugin_fault']}")
    if results["refused_controls"]:
        faults.append(f"the node refused {results['refused_controls']} controls")
    return Group(table, Text(line, "bold"), *(Text(fault, "red") for fault in faults))


def print_results(results: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(results, allow_nan=False))
    else:
        Console().print(results_table(results))
