"""`tandem reproduce`: the two papers' experiments."""

from pathlib import Path
from typing import Annotated

import typer

from tandem_ric.cli.options import Columns, Traces, read_traces, require_extra

app = typer.Typer(help="Redo the papers' experiments.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="Where figures and the table go.")]
Quick = Annotated[bool, typer.Option("--quick", help="Fewer seeds and shorter runs.")]


@app.command()
def signals(
    out: Out = Path("results/signals"),
    traces: Traces = None,
    columns: Columns = None,
    quick: Quick = False,
) -> None:
    """OLAS and GASH: Scenarios I to III, Figures 4 to 10."""
    require_extra("lab")
    from tandem_ric.lab.signals.reproduce import reproduce

    typer.echo(reproduce(out, read_traces(traces, 0, columns), quick=quick))


@app.command()
def slicing(
    out: Out = Path("results/slicing"),
    traces: Traces = None,
    columns: Columns = None,
    scope_logs: Annotated[
        Path | None, typer.Option(help="SCOPE logs for the LSTM simulator of Figure 3.")
    ] = None,
    quick: Quick = False,
) -> None:
    """DUAC: Table 1, Figures 3 to 8."""
    require_extra("train")
    from tandem_ric.lab.slicing.reproduce import reproduce

    typer.echo(reproduce(out, read_traces(traces, 0, columns), scope_logs, quick=quick))
