# SPDX-License-Identifier: Apache-2.0
"""The commands of `make ns3`."""

import os
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.console import Console
from rich.progress import track

from tandem_ns3.check import ranking, throughput
from tandem_ns3.check.cases import competing_slas, draw_cases, mixed_traffic
from tandem_ns3.ran import LTE_PRBS
from tandem_ns3.rates import lone_ue_rates
from tandem_ns3.service import run_node
from tandem_ns3.world import Ns3World
from tandem_ric.cli import choices, options
from tandem_ric.cli.results import heading, print_results
from tandem_ric.core.control.summary import summarise
from tandem_ric.core.radio.link import rate_table
from tandem_ric.core.signals.rounds import signal_space
from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.addresses import service_url
from tandem_ric.interfaces.logs import configure_logs
from tandem_ric.lab.simulation import Simulation
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import TraceSet, load_traces

_EXAMPLE = str(Path(__file__).parents[1] / "two-cells.toml")
_ScenarioFile = Annotated[
    str,
    typer.Argument(metavar="SCENARIO", show_default=False, help='A TOML file with rat = "lte".'),
]
_RunTicks = Annotated[int, typer.Option(min=10, max=10**12, help="The length of a run.")]
_Cases = Annotated[int, typer.Option(min=1, help="How many random scenarios to run.")]
_CheckTraces = Annotated[
    Path | None, typer.Option(help="Logs for every second scenario, in place of synthetic traces.")
]

app = typer.Typer(
    help="ns-3 as an E2 node. docs/ns3.md is the manual.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _announce(world: Ns3World, logs: TraceSet, as_json: bool) -> dict[str, Any]:
    world.check_slas()
    metadata = world.metadata(logs)
    if not as_json:
        Console().print(heading(metadata))
    return metadata


@app.command()
def simulate(
    scenario: _ScenarioFile = _EXAMPLE,
    traces: options.Traces = None,
    columns: options.Columns = None,
    ticks: _RunTicks = 300,
    load: options.Load = None,
    signals: options.Signals = None,
    slicer: options.SlicerName = "duac",
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Run ns-3 under the xApp's logic in this process, as `tandem simulate` runs the emulator."""
    spec = load_scenario(scenario).at_load(load)
    signals = options.learner_name(slicer, signals)
    make_learner, make_slicer = choices.learner_named(signals), choices.slicer_named(slicer)
    logs = options.read_traces(traces, seed, columns)
    with closing(Ns3World(spec, logs.traces, seed, ticks)) as world:
        metadata = _announce(world, logs, as_json)
        learner = make_learner(signal_space(world.node), np.random.default_rng(seed))
        simulation = Simulation(world, learner, make_slicer(choices.load_model(None)))
        console = Console(stderr=True)
        hidden = not console.is_terminal
        for _ in track(range(ticks), "simulating", console=console, transient=True, disable=hidden):
            simulation.tick()
    settings = {"signals": signals, "slicer": slicer, "seed": seed}
    summary = asdict(summarise(simulation.controller))
    print_results(metadata | settings | summary | world.ground_truth(), as_json)


@app.command()
def node(
    scenario: _ScenarioFile = _EXAMPLE,
    traces: options.Traces = None,
    columns: options.Columns = None,
    ticks: options.Ticks = None,
    load: options.Load = None,
    seed: options.Seed = 0,
    e2: Annotated[
        str, typer.Option(metavar="HOST:PORT", envvar="TANDEM_E2", help="The xApp's gRPC port.")
    ] = "127.0.0.1:8083",
    a1: options.XappUrl = options.DEFAULT_XAPP_URL,
    as_json: options.AsJson = False,
) -> None:
    """Run ns-3 as an E2 node of a running `tandem xapp`, until --ticks or Ctrl-C."""
    configure_logs("ns3", "warning")
    spec, a1 = load_scenario(scenario).at_load(load), service_url(a1)
    logs = options.read_traces(traces, seed, columns)
    with closing(Ns3World(spec, logs.traces, seed, ticks)) as world:
        metadata = _announce(world, logs, as_json)
        summary = run_node(world, e2, a1, ticks)
    print_results(metadata | {"seed": seed} | summary | world.ground_truth(), as_json)


@app.command()
def rates(
    prbs: Annotated[int, typer.Option(help="The cell's, in each direction.")] = 100,
) -> None:
    """Print the kbit/s per PRB that one UE gets at each CQI, beside the emulator's."""
    if prbs not in LTE_PRBS:
        raise InputError(f"--prbs must be one of {', '.join(map(str, LTE_PRBS))}, not {prbs}")
    rows = np.vstack([lone_ue_rates(prbs, prbs), rate_table("lte")[0]]).T
    typer.echo(f"CQI{'ns-3 down':>11}{'ns-3 up':>11}{'emulator':>11}")
    for cqi, row in enumerate(rows[1:], 1):
        typer.echo(f"{cqi:3}" + "".join(f"{kbps:11.0f}" for kbps in row))


@app.command()
def check_throughput(
    traces: _CheckTraces = None, cases: _Cases = 12, ticks: _RunTicks = 300, seed: options.Seed = 0
) -> None:
    """Compare each slice's throughput with the emulator's, under the same random quotas."""
    drawn = draw_cases(mixed_traffic, seed, ticks, load_traces(traces) if traces else None)
    for line in throughput.report(drawn, cases):
        typer.echo(line)


@app.command()
def check_ranking(
    traces: _CheckTraces = None, cases: _Cases = 5, ticks: _RunTicks = 600, seed: options.Seed = 0
) -> None:
    """Compare the order of the slicers by SLA attainment with the emulator's."""
    drawn = draw_cases(competing_slas, seed, ticks, load_traces(traces) if traces else None)
    for line in ranking.report(drawn, cases):
        typer.echo(line)


if __name__ == "__main__":
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="python -m tandem_ns3")
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
