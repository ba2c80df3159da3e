"""Options that several commands share, and the steps that read them."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tandem_ric.errors import InputError

if TYPE_CHECKING:
    from tandem_ric.interfaces.ocudu.settings import GnbSettings
    from tandem_ric.traces import TraceSet

ScenarioName = Annotated[
    str,
    typer.Argument(
        metavar="[SCENARIO]",
        envvar="TANDEM_SCENARIO",
        help="A TOML file, or a built-in name: default, five-slices, bursty, mobility.",
    ),
]
Traces = Annotated[
    Path | None,
    typer.Option(
        envvar="TANDEM_TRACES",
        help="Logs to replay: a file, folder or zip. Without it, traffic is synthetic.",
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADER",
        envvar="TANDEM_COLUMNS",
        help="Read a log's HEADER as column NAME; may be repeated.",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, envvar="TANDEM_SEED", help="The same seed gives the same run.")
]
Load = Annotated[
    float | None,
    typer.Option(
        envvar="TANDEM_LOAD", help="PRBs wanted over capacity, in place of the scenario's."
    ),
]
Signals = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        envvar="TANDEM_SIGNALS",
        help="conservative, olas, olas-no-gash, olas-paper, ucb, random, fixed, off, or "
        "module:object. By default conservative, or off with --slicer none or --observe.",
    ),
]
SlicerName = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        envvar="TANDEM_SLICER",
        help="duac, duac-no-guard, priority, even, adaptive, none (no RIC), or module:object.",
    ),
]
OracleName = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        envvar="TANDEM_ORACLE",
        help="How a slice is divided among its UEs: built-in, or module:object.",
    ),
]
NodeProfile = Annotated[
    str,
    typer.Option(
        metavar="full|ocudu",
        envvar="TANDEM_NODE_PROFILE",
        help="With ocudu, the emulated node measures and controls only what an OCUDU gNB does.",
    ),
]
Gnb = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="TANDEM_GNB",
        help="A real OCUDU gNB in place of the emulator. ws://HOST:PORT dials its remote control, "
        "and sctp://ADDRESS:PORT listens for its E2 agent.",
    ),
]
GnbConfig = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        envvar="TANDEM_GNB_CONFIG",
        help="The gNB's own YAML. Repeat it for each file that the gNB is given, in that order.",
    ),
]
Observe = Annotated[
    bool, typer.Option("--observe", envvar="TANDEM_OBSERVE", help="Send the gNB no control at all.")
]
UeSlices = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", envvar="TANDEM_UE_SLICES", help="A CSV file of the gNB's UEs and slices."
    ),
]
F1apLog = Annotated[
    Path | None,
    typer.Option(
        "--f1ap-log",
        metavar="FILE",
        envvar="TANDEM_F1AP_LOG",
        help="The gNB's log with F1AP as JSON, if it is not where its YAML says.",
    ),
]
Ticks = Annotated[
    int | None, typer.Option(min=1, max=10**12, envvar="TANDEM_TICKS", help="Stop after this many.")
]
Speed = Annotated[
    str, typer.Option(metavar="N|max", envvar="TANDEM_SPEED", help="Times real time.")
]
Duration = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", envvar="TANDEM_DURATION", help="Stop after this wall time."),
]
SdlUrl = Annotated[
    str | None,
    typer.Option(
        "--sdl",
        metavar="URL",
        envvar="TANDEM_SDL",
        help="redis://HOST:PORT or the like. Without it, a SQLite file in the state folder.",
    ),
]
StateDir = Annotated[
    Path, typer.Option(envvar="TANDEM_STATE_DIR", help="Where the SQLite file is kept.")
]
Host = Annotated[str, typer.Option(envvar="TANDEM_HOST", help="The address to listen on.")]
XappUrl = Annotated[
    str, typer.Option("--a1", metavar="URL", envvar="TANDEM_A1", help="The xApp's HTTP port.")
]
ModelFile = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="A model in place of the shipped one."),
]
Record = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", envvar="TANDEM_RECORD", help="Save trajectories here, for offline learning."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]

DEFAULT_STATE_DIR = Path(".tandem")
# The default port of `tandem xapp`, which is also the xApp's under `tandem up`.
DEFAULT_XAPP_URL = "http://127.0.0.1:8081"
LOOPBACK = "127.0.0.1"
# The `--slicer` with which the node gets no controls, and schedules by itself.
NO_RIC = "none"
DEFAULT_LEARNER = "conservative"

# Extra -> a module whose presence shows that it is installed.
_EXTRAS = {"e2ap": "pycrate_asn1rt", "lab": "matplotlib", "train": "torch"}


def learner_name(slicer: str, given: str | None = None) -> str:
    """Return the signal learner's name: `given`, or else "off" with no RIC and the default."""
    return given or ("off" if slicer == NO_RIC else DEFAULT_LEARNER)


def require_extra(name: str) -> None:
    if importlib.util.find_spec(_EXTRAS[name]) is None:
        raise InputError(f"this needs the {name!r} extra; in a clone: pip install '.[{name}]'")


def read_gnb(
    url: str | None,
    files: list[Path] | None,
    observe: bool,
    ue_slices: Path | None,
    f1ap_log: Path | None,
) -> GnbSettings | None:
    """Read `--gnb` and the flags that go with it. Return None if it is not given."""
    if not url:
        given = {"gnb-config": files, "observe": observe, "ue-slices": ue_slices}
        for flag in (flag for flag, value in (given | {"f1ap-log": f1ap_log}).items() if value):
            raise InputError(f"--{flag} needs --gnb")
        return None
    from tandem_ric.interfaces.ocudu.settings import GnbSettings

    gnb = GnbSettings.read(url, files or [], observe, f1ap_log, ue_slices)
    if gnb.protocol == "sctp":
        require_extra("e2ap")
    return gnb


def read_traces(path: Path | None, seed: int, columns: list[str] | None = None) -> TraceSet:
    """Read the logs at `path`, or generate traces from `seed` if there is no path."""
    from tandem_ric.traces import load_traces, synthetic_traces
    from tandem_ric.traces.formats import parse_mapping

    if columns and not path:
        raise InputError("--column maps the headers of --traces, which is not given")
    return load_traces(path, parse_mapping(columns or [])) if path else synthetic_traces(seed)
