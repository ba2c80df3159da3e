"""Printing a run's results, as JSON or for people."""

import json
from collections.abc import Mapping
from typing import Any

import typer
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text


def number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def _factor(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _sla(sla: Mapping[str, Any]) -> Text:
    way = "DL" if sla["direction"] == "downlink" else "UL"
    is_delay = sla["metric"] == "delay"
    bound = f"≤ {sla['threshold']:g} ms" if is_delay else f"≥ {sla['threshold'] / 1000:.3g} Mbit/s"
    text = f"{way} {bound}: {number(sla['attained'], '.1%')} of {100 * sla['target']:g}%"
    if sla["attained"] is None:
        return Text(text)
    return (
        Text(f"{text} met", "green")
        if sla["attained"] >= sla["target"]
        else Text(f"{text} missed", "red")
    )


def heading(run: Mapping[str, Any]) -> Text:
    source = "synthetic traffic" if run["traces"] == "synthetic" else f"traces from {run['traces']}"
    scale = run["traffic_scale"]
    scaled = f", scaled ×{_factor(scale['downlink'])} down and ×{_factor(scale['uplink'])} up"
    scaled = "" if set(scale.values()) == {1} else scaled
    cells = f"{run['cells']} cell{'s' * (run['cells'] != 1)}"
    return Text(f"{run['scenario']}: {cells}, {run['ues']} UEs, {source}{scaled}")


def results_table(results: Mapping[str, Any]) -> Group:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("slice")
    for title in ("DL Mbit/s", "UL Mbit/s", "DL delay ms"):
        table.add_column(title, justify="right")
    table.add_column("SLA: attained of target")
    for row in results["slices"]:
        table.add_row(
            Text(row["name"]),
            f"{row['dl_kbps'] / 1000:.2f}",
            f"{row['ul_kbps'] / 1000:.2f}",
            number(row["dl_delay_ms"], ".0f"),
            Text("\n").join(map(_sla, row["slas"])) or "none",
        )
    line = (
        f"{results['rounds']} rounds, mean score {number(results['mean_utility'], '.3f')}, "
        f"demand {number(results['dl_load'], '.2f')}× capacity down "
        f"and {number(results['ul_load'], '.2f')}× up"
    )
    if results["guard_share"]:
        line += f", guard on in {results['guard_share']:.1%} of ticks"
    return Group(table, Text(line, "bold"))


def print_results(results: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(results, allow_nan=False))
    else:
        Console().print(results_table(results))
