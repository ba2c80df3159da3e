"""`tandem traces`: inspect logs and fetch public data sets."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from tandem_ric.cli.options import AsJson, Columns, read_traces, require_extra

app = typer.Typer(help="Inspect traffic traces and fetch public ones.", no_args_is_help=True)

# Chosen to keep the report on one screen; `--json` lists all.
_MAX_REASONS_SHOWN = 8


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A log, a folder tree, a zip or a .gz.")],
    as_json: AsJson = False,
    columns: Columns = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also draw them: a .png, .svg or .pdf."),
    ] = None,
) -> None:
    """Say what was read, skipped, missing and assumed."""
    from tandem_ric.traces.summary import summarise

    trace_set = read_traces(path, seed=0, columns=columns)
    if plot:
        require_extra("lab")
        from tandem_ric.lab.trace_plot import plot_traces

        plot_traces(trace_set, plot)
    summary = summarise(trace_set)
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    else:
        _show(summary)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="The data set: raca-5g.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="Where to save it.")] = Path(),
    url: Annotated[
        str | None, typer.Option(help="A mirror of the same file; the digest must still match.")
    ] = None,
) -> None:
    """Download a public data set, check its digest and print its path."""
    from tandem_ric.errors import InputError
    from tandem_ric.traces import fetch as public

    if name not in public.DATA_SETS:
        raise InputError(f"unknown data set {name!r}; choose from {', '.join(public.DATA_SETS)}")
    data_set = public.DATA_SETS[name]
    typer.echo(f"{name}: {data_set.credit}", err=True)
    typer.echo(public.fetch(replace(data_set, url=url or data_set.url), to))


def _show(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    headings = ("Traces", "Rows", "Minutes", "Mean DL kbit/s", "Mean UL kbit/s")
    table = Table("Application", *(Column(heading, justify="right") for heading in headings))
    for name, totals in summary["applications"].items():
        table.add_row(name, *_cells(totals))
    table.add_section()
    table.add_row("all", *_cells(summary))

    # Paths and headers are the user's text, which rich must not interpret.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"Source: {summary['source']}", soft_wrap=True)
    console.print(f"Files read: {_counts(summary['formats'])}")
    console.print(table)
    for line in _notes(summary):
        console.print(line, soft_wrap=True)


def _cells(totals: dict[str, Any]) -> list[str]:
    means = (totals["mean_dl_kbps"], totals["mean_ul_kbps"])
    return [
        f"{totals['traces']:,}",
        f"{totals['rows']:,}",
        f"{totals['duration_s'] / 60:,.1f}",
        *("-" if mean is None else f"{mean:,.1f}" for mean in means),
    ]


def _notes(summary: dict[str, Any]) -> list[str]:
    missing = [
        f"{name.upper()} in {count:,} rows ({count / summary['rows']:.1%})"
        for name, count in summary["missing"].items()
        if count
    ]
    irregular = {name.replace("_", " "): count for name, count in summary["irregular"].items()}
    notes = [f"Missing: {', '.join(missing) or 'none'}", f"Irregular: {_counts(irregular)}"]
    if summary["slices"]:
        notes.append(f"Traces by slice: {_counts(summary['slices'])}")
    notes.append("Assumed:" if summary["assumptions"] else "Assumed: nothing")
    notes += [f"  {sentence}" for sentence in summary["assumptions"]]

    by_reason = defaultdict(list)
    for file in summary["skipped"]:
        by_reason[file["reason"]].append(file["name"])
    notes.append(f"Files skipped: {len(summary['skipped']) or 'none'}")
    for reason, names in list(by_reason.items())[:_MAX_REASONS_SHOWN]:
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        notes.append(f"  {names[0]}{others}: {reason}")
    if len(by_reason) > _MAX_REASONS_SHOWN:
        notes.append("  --json lists the rest")
    return notes


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items() if count) or "none"
