"""Options that several commands share, and the steps that read them."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tandem_ric.errors import InputError

if TYPE_CHECKING:
    from tandem_ric.traces import TraceSet

ScenarioName = Annotated[
    str,
    typer.Argument(
        metavar="[SCENARIO]",
        envvar="TANDEM_SCENARIO",
        help="A TOML file, or a built-in name: default, five-slices, bursty.",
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
        help="olas, olas-no-gash, olas-paper, ucb, random, fixed, off, or module:object. "
        "By default olas, or off with --slicer none.",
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

# Extra -> a module whose presence shows that it is installed.
_EXTRAS = {"lab": "matplotlib", "train": "torch"}


def learner_name(slicer: str, given: str | None = None) -> str:
    """Return the signal learner's name: `given`, or else "off" with no RIC and "olas" with one."""
    return given or ("off" if slicer == NO_RIC else "olas")


def require_extra(name: str) -> None:
    if importlib.util.find_spec(_EXTRAS[name]) is None:
        raise InputError(f"this needs the {name!r} extra; in a clone: pip install '.[{name}]'")


def read_traces(path: Path | None, seed: int, columns: list[str] | None = None) -> TraceSet:
    """Read the logs at `path`, or generate traces from `seed` if there is no path."""
    from tandem_ric.traces import load_traces, synthetic_traces
    from tandem_ric.traces.formats import parse_mapping

    if columns and not path:
        raise InputError("--column maps the headers of --traces, which is not given")
    return load_traces(path, parse_mapping(columns or [])) if path else synthetic_traces(seed)
