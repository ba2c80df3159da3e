"""`tandem compare`: controllers compared on the same traffic."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tandem_ric.cli import options


def _names(explanation: str) -> Any:
    return typer.Option(metavar="NAME,…", help=explanation)


def compare(
    scenario: options.ScenarioName = "default",
    signals: Annotated[
        list[str] | None, _names("Signal learners, as for simulate. May be repeated.")
    ] = None,
    slicer: Annotated[list[str] | None, _names("Slicers, likewise.")] = None,
    oracle: Annotated[list[str] | None, _names("Oracles, likewise.")] = None,
    traces: options.Traces = None,
    columns: options.Columns = None,
    load: options.Load = None,
    node_profile: options.NodeProfile = "full",
    sweep: Annotated[
        str | None,
        typer.Option(
            metavar="LOAD,…|none",
            help="Where to look for the SLA capacity; by default, around the scenario's load.",
        ),
    ] = None,
    ticks: Annotated[int, typer.Option(min=1, max=10**9, help="The length of each run.")] = 3000,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="How many runs.")] = 8,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The first seed.")] = 0,
    model: options.ModelFile = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder; by default, results/compare-N."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare controllers on the same traffic, and write a report.

    Every combination of --signals, --slicer and --oracle runs, and gains are over the last. With
    none of them, slicers are compared if the scenario has SLAs, and signal learners if not, and
    the last is `none`: no RIC. With --node-profile ocudu there are no signals or scores.
    """
    options.require_extra("lab")
    from tandem_ric.cli.comparison import Request, run_comparison

    choices = {"signals": signals or [], "slicer": slicer or [], "oracle": oracle or []}
    request = Request(
        scenario,
        choices,
        traces,
        load,
        sweep,
        ticks,
        range(seed, seed + seeds),
        model,
        columns or [],
        node_profile,
    )
    run_comparison(request, out, as_json)
