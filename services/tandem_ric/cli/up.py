"""`tandem up`: the three services as processes."""

from typing import Annotated

import typer

from tandem_ric.cli import options
from tandem_ric.cli.options import DEFAULT_STATE_DIR, LOOPBACK


def up(
    scenario: options.ScenarioName = "default",
    traces: options.Traces = None,
    columns: options.Columns = None,
    load: options.Load = None,
    signals: options.Signals = None,
    slicer: options.SlicerName = "duac",
    oracle: options.OracleName = "built-in",
    seed: options.Seed = 0,
    speed: options.Speed = "1",
    duration: options.Duration = None,
    ticks: options.Ticks = None,
    sdl: options.SdlUrl = None,
    state_dir: options.StateDir = DEFAULT_STATE_DIR,
    host: options.Host = LOOPBACK,
    port: Annotated[
        int,
        typer.Option(
            min=1,
            max=65532,
            envvar="TANDEM_PORT",
            help="The rApp's. The xApp, the emulator and E2 take the next three.",
        ),
    ] = 8080,
    record: options.Record = None,
    as_json: options.AsJson = False,
) -> None:
    """Run the rApp, the xApp and the emulator, until Ctrl-C."""
    from tandem_ric.cli.launch import LaunchConfig
    from tandem_ric.cli.supervisor import run_services

    flags: dict[str, dict[str, object]] = {
        "rapp": {"signals": options.learner_name(slicer, signals), "seed": seed},
        "xapp": {"slicer": slicer, "oracle": oracle, "record": record},
        "emulator": {
            "traces": traces,
            "column": columns,
            "load": load,
            "seed": seed,
            "speed": speed,
            "duration": duration,
            "ticks": ticks,
        },
    }
    run_services(LaunchConfig(scenario, flags, sdl, state_dir, host, port), as_json)
