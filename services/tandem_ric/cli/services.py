"""`tandem rapp`, `xapp` and `emulator`: one service each."""

import importlib
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from enum import StrEnum
from typing import Annotated, Any

import typer

from tandem_ric.cli import options
from tandem_ric.cli.options import DEFAULT_STATE_DIR, DEFAULT_XAPP_URL, LOOPBACK
from tandem_ric.errors import InputError


class LogLevel(StrEnum):
    """The least severe kind of message that a service logs."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


Port = Annotated[int, typer.Option(min=1, max=65535, help="The HTTP port.")]
Logs = Annotated[LogLevel, typer.Option("--log-level", envvar="TANDEM_LOG_LEVEL")]
PublicUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="TANDEM_PUBLIC_URL", help="How other services reach this replica."
    ),
]
Supervised = Annotated[bool, typer.Option("--supervised", hidden=True)]


def start_service(service: str, level: LogLevel, supervised: bool) -> threading.Semaphore:
    """Set up the process, and return a semaphore that `tandem up` releases to let it proceed.

    `tandem up` holds our standard input: each line on it is one release, and its end means that
    `up` is gone, even by SIGKILL.
    """
    from tandem_ric.interfaces.logs import configure_logs

    configure_logs(service, level)
    _import_numba_without_blas()
    proceed = threading.Semaphore(0)

    def follow_parent() -> None:
        while os.read(sys.stdin.fileno(), 1):
            proceed.release()
        os.kill(os.getpid(), signal.SIGTERM)

    if supervised:
        threading.Thread(target=follow_parent, daemon=True).start()
    return proceed


def _import_numba_without_blas() -> None:
    """numba loads SciPy's linear algebra wherever it is installed, and no kernel uses it."""
    blas = "scipy.linalg.cython_blas"
    sys.modules[blas] = None  # type: ignore[assignment]
    importlib.import_module("numba.np.arraymath")
    del sys.modules[blas]


def run_service(service: Coroutine[Any, Any, None]) -> None:
    import uvloop

    uvloop.run(service)


def rapp(
    a1: options.XappUrl = DEFAULT_XAPP_URL,
    signals: options.Signals = options.DEFAULT_LEARNER,
    seed: options.Seed = 0,
    sdl: options.SdlUrl = None,
    state_dir: options.StateDir = DEFAULT_STATE_DIR,
    host: options.Host = LOOPBACK,
    port: Port = 8080,
    public_url: PublicUrl = None,
    max_cells: Annotated[
        int,
        typer.Option(
            min=1, envvar="TANDEM_MAX_CELLS", help="Leave further nodes to other replicas."
        ),
    ] = 20_000,
    log_level: Logs = LogLevel.INFO,
    supervised: Supervised = False,
    state_name: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the non-RT rApp, which learns each cell's signal."""
    start_service("rapp", log_level, supervised)
    from contextlib import closing

    from tandem_ric.cli.choices import learner_named
    from tandem_ric.interfaces.http.addresses import service_url
    from tandem_ric.interfaces.http.server import Endpoint
    from tandem_ric.interfaces.sdl import open_sdl
    from tandem_ric.rapp.service import run_rapp
    from tandem_ric.rapp.state.learner import LearnerSpec

    a1, signals = service_url(a1), signals or options.DEFAULT_LEARNER
    spec = LearnerSpec(signals, learner_named(signals), seed)
    endpoint = Endpoint(host, port, public_url)
    with closing(open_sdl(sdl, state_dir)) as store:
        run_service(run_rapp(endpoint, a1, store, spec, max_cells, state_name))


def xapp(
    slicer: options.SlicerName = "duac",
    oracle: options.OracleName = "built-in",
    gnb: options.Gnb = None,
    gnb_config: options.GnbConfig = None,
    observe: options.Observe = False,
    ue_slices: options.UeSlices = None,
    f1ap_log: options.F1apLog = None,
    sla_probability: Annotated[
        float,
        typer.Option(
            envvar="TANDEM_SLA_PROBABILITY",
            help="The share of 1 s windows in which an ORAN_SliceSLATarget guarantee must hold.",
        ),
    ] = 0.95,
    sdl: options.SdlUrl = None,
    state_dir: options.StateDir = DEFAULT_STATE_DIR,
    host: options.Host = LOOPBACK,
    port: Port = 8081,
    e2_port: Annotated[int, typer.Option(min=1, max=65535, help="The gRPC port.")] = 8083,
    public_url: PublicUrl = None,
    record: options.Record = None,
    log_level: Logs = LogLevel.INFO,
    supervised: Supervised = False,
) -> None:
    """Run the near-RT xApp, which serves A1 and E2."""
    start_service("xapp", log_level, supervised)
    from contextlib import closing

    from tandem_ric.cli.choices import oracle_named, slicer_named
    from tandem_ric.interfaces.http.addresses import listen
    from tandem_ric.interfaces.http.server import Endpoint
    from tandem_ric.interfaces.sdl import open_sdl
    from tandem_ric.xapp.service import run_xapp
    from tandem_ric.xapp.state.ric import ControlConfig

    if not 0 < sla_probability <= 1:
        raise InputError(
            f"--sla-probability must be above 0 and at most 1, not {sla_probability:g}"
        )
    config = ControlConfig(slicer_named(slicer), oracle_named(oracle), sla_probability)
    real = options.read_gnb(gnb, gnb_config, observe, ue_slices, f1ap_log)
    endpoint = Endpoint(host, port, public_url)
    listen(host, e2_port).close()  # says why a port cannot be had, which gRPC does not
    with closing(open_sdl(sdl, state_dir)) as store:
        run_service(run_xapp(endpoint, e2_port, store, config, record, real))


def emulator(
    scenario: options.ScenarioName = "default",
    traces: options.Traces = None,
    columns: options.Columns = None,
    load: options.Load = None,
    node_profile: options.NodeProfile = "full",
    seed: options.Seed = 0,
    speed: options.Speed = "1",
    duration: options.Duration = None,
    ticks: options.Ticks = None,
    e2: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT",
            envvar="TANDEM_E2",
            help="The xApp's gRPC port; with commas, several replicas'.",
        ),
    ] = "127.0.0.1:8083",
    a1: options.XappUrl = DEFAULT_XAPP_URL,
    host: options.Host = LOOPBACK,
    port: Port = 8082,
    log_level: Logs = LogLevel.INFO,
    supervised: Supervised = False,
    outcome_fd: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the UE emulator, an E2 node that replays a scenario."""
    proceed = start_service("emulator", log_level, supervised)
    from tandem_ric.cli.choices import check_duration, parse_speed
    from tandem_ric.emulator.runner import RunConfig
    from tandem_ric.emulator.service import run_emulator
    from tandem_ric.emulator.supervision import Supervision
    from tandem_ric.interfaces.http.server import Endpoint
    from tandem_ric.scenario.digest import digest, scenario_digest, traces_digest
    from tandem_ric.scenario.spec import load_scenario
    from tandem_ric.scenario.world import World

    for address in e2.split(","):
        port_text = address.rpartition(":")[2]
        if not (port_text.isdecimal() and 0 < int(port_text) < 2**16) or "/" in address:
            raise InputError(f"--e2 must look like 127.0.0.1:8083, not {address!r}")
    config = RunConfig(parse_speed(speed), ticks, check_duration(duration))
    spec = load_scenario(scenario).at_load(load).with_profile(node_profile)
    logs = options.read_traces(traces, seed, columns)
    world = World(spec, logs.traces, seed, config.planned_ticks(spec.tick_ms / 1000))
    world.check_slas()
    # Synthetic traffic differs by seed, but is the same scenario under each.
    inputs = digest(scenario_digest(spec), traces and traces_digest(logs.traces))
    metadata = world.metadata(logs) | {"digest": inputs}
    supervision = Supervision(proceed, outcome_fd) if supervised else Supervision()
    run_service(run_emulator(Endpoint(host, port), (e2, a1), world, config, metadata, supervision))
