"""One run of `tandem demo`: start the RIC and the gateway, play, and print the results."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import typer
import uvloop
from rich.console import Console
from rich.table import Table

from tandem_ric.cli.launch import E2_PORT_OFFSET, SERVICES, LaunchConfig
from tandem_ric.cli.processes import ChildProcess
from tandem_ric.cli.supervisor import Supervisor
from tandem_ric.demo.cell import RelayedWorld
from tandem_ric.demo.comparison import Results
from tandem_ric.demo.packages import PACKAGES, player_script
from tandem_ric.demo.relay import LOOPBACK, UE_SUBNET, check_ue_addresses
from tandem_ric.demo.service import Run, Wiring, run_demo
from tandem_ric.demo.video import Video
from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.addresses import listen
from tandem_ric.interfaces.http.client import ServiceClient
from tandem_ric.interfaces.security import Security
from tandem_ric.scenario.spec import Scenario
from tandem_ric.traces import Trace

# The ports above `--port` are those of `tandem up`, with the page in the emulator's place.
PAGE_PORT_OFFSET = SERVICES.index("emulator")
MEDIA_PORT_OFFSET, _METRICS_PORT_OFFSET = E2_PORT_OFFSET + 1, E2_PORT_OFFSET + 2
NUM_PORTS = _METRICS_PORT_OFFSET + 1
_STARTING = "starting (the first start generates the video, fetches the players and compiles)"
# The rows of the results: label, field of `SideResults`, and format.
_ROWS = (
    ("Played, s", "played_s", ".0f"),
    ("Stalled, s", "stalled_s", ".1f"),
    ("Waited to start, s", "startup_s", ".1f"),
    ("Mean bit rate, kbit/s", "mean_kbps", ",.0f"),
    ("Players' score", "player_score", ".2f"),
    ("All UEs' score", "score", ".2f"),
    ("Players that failed", "failures", "d"),
)


def play(
    scenario: Scenario,
    traces: Sequence[Trace],
    seed: int,
    port: int,
    on_ready: Callable[[str], object],
    duration_s: float | None = None,
    warm_up_s: float = 0.0,
) -> Results:
    """Run the demo until Ctrl-C, or until `duration_s` after its page is opened.

    Args:
        on_ready: Is given the page's URL once it can be opened.
        warm_up_s: The first part of the run, which the results leave out.
    """
    _check_ports(port)
    check_ue_addresses()
    _forget_settings()
    ticks = max(round(1000 * duration_s / scenario.tick_ms), 1) if duration_s else None
    with ExitStack() as stack:
        with Console(stderr=True).status(_STARTING):
            world, video = RelayedWorld(scenario, traces, seed, ticks), Video()
            scripts = {package.name: player_script(package) for package in PACKAGES}
            page = stack.enter_context(listen(LOOPBACK, port + PAGE_PORT_OFFSET))
            origin = stack.enter_context(listen(LOOPBACK, 0))
            ric = _start_ric(stack, port, seed, origin.getsockname()[1])
        about = {"summary": _summary(scenario, world), "rapp_url": ric.urls["rapp"]}
        run = Run(world, video, scripts, about, ticks, warm_up_s)
        e2_address, gateway = ric.config.address(E2_PORT_OFFSET), ric.children["gateway"]
        wiring = Wiring(page, origin, port + MEDIA_PORT_OFFSET, e2_address, gateway.stop)

        def should_stop() -> bool:
            ric.check_children()
            return ric.is_interrupted

        url = f"http://{ric.config.address(PAGE_PORT_OFFSET)}/"
        return uvloop.run(run_demo(run, wiring, lambda: on_ready(url), should_stop))


def _check_ports(port: int) -> None:
    for offset in range(NUM_PORTS):
        try:
            listen(LOOPBACK, port + offset).close()
        except InputError as error:
            raise InputError(f"{error}; --port moves all six ports") from None


def _forget_settings() -> None:
    """Keep a deployment's settings, such as its SDL or its real gNB, from the demo's services."""
    for name in [n for n in os.environ if n.startswith("TANDEM_") and n != "TANDEM_LOG_LEVEL"]:
        del os.environ[name]


def _start_ric(stack: ExitStack, port: int, seed: int, origin_port: int) -> Supervisor:
    """Start the xApp, the rApp and the gateway with their defaults, and with nothing learned."""
    state_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tandem-demo-")))
    config = LaunchConfig("", {"rapp": {"seed": seed}, "xapp": {}}, None, state_dir, LOOPBACK, port)
    ric = Supervisor(config, Security(), stack)
    ric.start("xapp")
    ric.start("rapp")
    flags = {"origin": f"http://{LOOPBACK}:{origin_port}", "a1": ric.urls["xapp"]}
    flags |= {"ue-subnet": str(UE_SUBNET), "port": str(port + MEDIA_PORT_OFFSET)}
    arguments = [f"--{flag}={value}" for flag, value in flags.items()]
    log_level = {"TANDEM_LOG_LEVEL": os.environ.get("TANDEM_LOG_LEVEL", "warning")}
    ric.children["gateway"] = gateway = ChildProcess("gateway", arguments, log_level)
    stack.callback(gateway.stop)
    ric.clients["gateway"] = ServiceClient(f"http://{config.address(_METRICS_PORT_OFFSET)}")
    for name in ric.children:
        ric.poll(name, "/readyz")
    return ric


def _summary(scenario: Scenario, world: RelayedWorld) -> str:
    load = scenario.cells[0].load or scenario.load
    return (
        f"Scenario {scenario.name}{f' at load {load:g}' if load else ''}, with "
        f"{len(world.cells.ue_id)} UEs, of which {len(world.player_ids)} watch video."
    )


def print_results(results: Results, as_json: bool) -> None:
    if as_json:
        typer.echo(results.model_dump_json())
    elif not results.seconds:
        typer.echo("The page was not opened, so nothing was played.")
    else:
        table = Table(f"{results.seconds:.0f} s, {results.sessions} sessions", box=None)
        for heading in ("With signals", "No RIC"):
            table.add_column(heading, justify="right")
        for label, name, style in _ROWS:
            values = getattr(results.signals, name), getattr(results.no_ric, name)
            table.add_row(label, *("unknown" if v is None else format(v, style) for v in values))
        Console().print(table)
    if results.too_busy:
        typer.echo(f"warning: the machine did not keep real time: {results.too_busy}", err=True)
