"""`tandem demo`: real video players on a congested emulated cell, with signals and without."""

import sys
from typing import Annotated

import typer

from tandem_ric.cli import options

DemoScenario = Annotated[
    str | None,
    typer.Argument(
        metavar="[SCENARIO]",
        help="A TOML file or a built-in name, with one cell and closed-loop video. By default, a "
        "small cell at load 1.5.",
    ),
]
FirstPort = Annotated[
    int,
    typer.Option(
        min=1,
        max=65530,
        envvar="TANDEM_PORT",
        help="The rApp's. The xApp, the demo's page, E2 and the gateway take the next five.",
    ),
]
OpenPage = Annotated[
    bool | None,
    typer.Option("--open/--no-open", help="Open the page in a browser; by default, at a terminal."),
]
Duration = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Stop this long after the page is opened.")
]


def demo(
    scenario: DemoScenario = None,
    traces: options.Traces = None,
    columns: options.Columns = None,
    load: options.Load = None,
    node_profile: options.NodeProfile = "ocudu",
    seed: options.Seed = 0,
    duration: Duration = None,
    port: FirstPort = 8080,
    open_page: OpenPage = None,
    as_json: options.AsJson = False,
) -> None:
    """Watch real video players on a congested cell, with signals and without."""
    from tandem_ric.cli.choices import check_duration
    from tandem_ric.cli.demo_run import play, print_results
    from tandem_ric.demo import SCENARIO
    from tandem_ric.scenario.spec import load_scenario

    check_duration(duration)
    spec = load_scenario(scenario or str(SCENARIO)).at_load(load).with_profile(node_profile)
    logs = options.read_traces(traces, seed, columns)
    should_open = sys.stdout.isatty() if open_page is None else open_page

    def announce(url: str) -> None:
        typer.echo(f"The demo plays while this page is open: {url}\nCtrl-C stops it.", err=True)
        if should_open:
            typer.launch(url)

    print_results(play(spec, logs.traces, seed, port, announce, duration), as_json)
