"""`tandem up`: the services as processes, with the emulator or for a real gNB."""

from typing import Annotated, Any

import typer

from tandem_ric.cli import options
from tandem_ric.cli.options import DEFAULT_STATE_DIR, LOOPBACK
from tandem_ric.errors import InputError


def up(
    scenario: options.ScenarioName = "default",
    traces: options.Traces = None,
    columns: options.Columns = None,
    load: options.Load = None,
    node_profile: options.NodeProfile = "full",
    gnb: options.Gnb = None,
    gnb_config: options.GnbConfig = None,
    observe: options.Observe = False,
    ue_slices: options.UeSlices = None,
    f1ap_log: options.F1apLog = None,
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
    """Run the rApp and the xApp, with the emulator or for a real gNB, until Ctrl-C."""
    from tandem_ric.cli import choices
    from tandem_ric.cli.launch import LaunchConfig

    choices.check_duration(duration)
    xapp: dict[str, Any] = {"slicer": slicer, "oracle": oracle, "record": record}
    place = sdl, state_dir, host, port
    if real := options.read_gnb(gnb, gnb_config, observe, ue_slices, f1ap_log):
        from tandem_ric.cli.gnb_run import run_gnb

        emulated = {
            "a scenario": scenario != "default",
            "--traces": traces,
            "--column": columns,
            "--load": load is not None,
            "--node-profile": node_profile != "full",
            "--speed": speed != "1",
        }
        for name in (name for name, is_given in emulated.items() if is_given):
            raise InputError(f"{name} is for the emulator, which --gnb replaces")
        xapp |= {"gnb": gnb, "gnb-config": gnb_config, "observe": observe}
        xapp |= {"ue-slices": ue_slices, "f1ap-log": f1ap_log}
        signals = signals or ("off" if observe else options.learner_name(slicer))
        flags = {"rapp": {"signals": signals, "seed": seed}, "xapp": xapp}
        run_gnb(LaunchConfig(scenario, flags, *place), real, (ticks, duration), as_json)
        return

    from tandem_ric.cli.emulated_run import run_emulated
    from tandem_ric.scenario.spec import load_scenario

    spec = load_scenario(scenario).at_load(load).with_profile(node_profile)
    choices.check_oracle(spec, oracle)
    choices.parse_speed(speed)
    emulator: dict[str, Any] = {"node-profile": node_profile}
    emulator |= {"traces": traces, "column": columns, "load": load}
    emulator |= {"seed": seed, "speed": speed, "duration": duration, "ticks": ticks}
    rapp = {"signals": choices.signals_for(spec, slicer, signals), "seed": seed}
    flags = {"rapp": rapp, "xapp": xapp, "emulator": emulator}
    run_emulated(LaunchConfig(scenario, flags, *place), as_json)
