"""What `tandem compare` does: check, race, write and tell."""

import hashlib
import itertools
import json
import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from tandem_ric.cli import choices
from tandem_ric.cli.options import NO_RIC, read_traces, signals_beside
from tandem_ric.core.slicing.model import Model
from tandem_ric.errors import InputError
from tandem_ric.folders import make_folder, new_numbered_folder
from tandem_ric.lab.compare.findings import Findings
from tandem_ric.lab.compare.race import Contender, Course, Outcome, race
from tandem_ric.lab.compare.report import write_report
from tandem_ric.lab.compare.tables import tabulate
from tandem_ric.scenario.spec import MAX_LOAD, load_scenario
from tandem_ric.traces import Trace

Lineup = Mapping[str, Sequence[str]]  # the names given to --signals, --slicer and --oracle

_DEFAULTS: Lineup = {"signals": ["olas"], "slicer": ["duac"], "oracle": ["built-in"]}
_SLICER_RACE: Lineup = {"slicer": ["duac", "even", "adaptive", "priority", NO_RIC]}
_SIGNAL_RACE: Lineup = {"signals": ["olas", "ucb", "random", "off"]}
# Times the scenario's load.
_SWEEP = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.4)
_RESULTS = Path("results")


@dataclass(frozen=True)
class Request:
    scenario: str
    lineup: Lineup
    traces: Path | None
    load: float | None
    sweep: str | None
    ticks: int
    seeds: range
    model: Path | None
    columns: list[str]

    def command(self, lineup: Lineup, sweep: Sequence[float]) -> str:
        """Return the command that repeats this one, with its defaults spelled out."""
        flags = {
            **{flag: ",".join(names) for flag, names in lineup.items()},
            "traces": self.traces,
            "load": self.load,
            "sweep": ",".join(map(str, sweep)) or "none",
            "ticks": self.ticks,
            "seeds": len(self.seeds),
            "seed": self.seeds.start,
            "model": self.model,
        }
        pairs = (*flags.items(), *(("column", column) for column in self.columns))
        words = (w for k, v in pairs if v is not None for w in (f"--{k}", str(v)))
        return shlex.join(["tandem", "compare", self.scenario, *words])


def _given(flags: Lineup) -> Lineup:
    return {
        flag: list(dict.fromkeys(name.strip() for name in ",".join(names).split(",")))
        for flag, names in flags.items()
        if names
    }


def _lineup(given: Lineup, has_slas: bool) -> Lineup:
    return {**_DEFAULTS, **(given or (_SLICER_RACE if has_slas else _SIGNAL_RACE))}


def _short(name: str, rivals: Sequence[str]) -> str:
    """Leave out the module of a user's object, where the object's name is enough."""
    own = name.rpartition(":")[2]
    return own if sum(own == rival.rpartition(":")[2] for rival in rivals) == 1 else name


def _contenders(lineup: Lineup, given: Lineup, model: Model) -> list[Contender]:
    """Name each combination by the choices that set it apart. No RIC ends a default race."""
    varies = [len(names) > 1 for names in lineup.values()]
    shown = varies if any(varies) else [True, True, False]

    def label(*chosen: str) -> str:
        return " + ".join(
            itertools.compress(map(_short, chosen, lineup.values(), strict=True), shown)
        )

    entries = {}
    for signals, slicer, oracle in itertools.product(*lineup.values()):
        sent = signals if slicer != NO_RIC or "signals" in given else signals_beside(slicer)
        entries[label(sent, slicer, oracle)] = sent, slicer, oracle
    if not given:
        entries.setdefault(NO_RIC, (signals_beside(NO_RIC), NO_RIC, "built-in"))
    return [
        Contender(
            name,
            choices.learner_named(signals),
            partial(choices.slicer_named(slicer), model),
            choices.oracle_named(oracle),
        )
        for name, (signals, slicer, oracle) in entries.items()
    ]


def _loads_around(load: float) -> list[float]:
    return sorted({min(float(f"{factor * load:.2g}"), MAX_LOAD) for factor in _SWEEP})


def _loads(text: str) -> list[float]:
    if text.lower() == "none":
        return []
    try:
        loads = sorted({float(load) for load in text.split(",")})
    except ValueError:
        loads = [math.nan]
    if not all(0 < load <= MAX_LOAD for load in loads):
        raise InputError(
            f"--sweep takes loads above 0 and up to {MAX_LOAD:g}, such as 0.6,0.8,1, or 'none'; "
            f"not {text!r}"
        )
    return loads


def _digest(traces: Sequence[Trace]) -> str:
    digest = hashlib.sha256()
    for trace in traces:
        digest.update(f"{trace.application} {trace.step_ms}".encode())
        digest.update(trace.kbps.tobytes() + trace.cqi.tobytes())
    return digest.hexdigest()


def _race_all(course: Course, contenders: list[Contender]) -> dict[str, Outcome]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("racing", total=course.ticks * len(contenders))
        return {c.name: race(course, c, lambda: progress.advance(task)) for c in contenders}


def _print_summary(findings: Findings) -> None:
    summary, table = findings.summary(), Table(box=None, pad_edge=False, header_style="dim")
    for index, title in enumerate(summary):
        table.add_column(Text(title), justify="right" if index else "left", overflow="fold")
    for row in zip(*summary.values(), strict=True):
        table.add_row(*map(Text, row))
    Console().print(table)


def run_comparison(request: Request, out: Path | None, as_json: bool) -> None:
    scenario = load_scenario(request.scenario).at_load(request.load)
    has_slas = any(spec.slas for spec in scenario.slices)
    lineup = _lineup(given := _given(request.lineup), has_slas)
    usual_sweep = _loads_around(scenario.load or 1) if has_slas else []
    sweep = usual_sweep if request.sweep is None else _loads(request.sweep)
    contenders = _contenders(lineup, given, choices.model_at(request.model))
    logs = read_traces(request.traces, request.seeds.start, request.columns)
    course = Course(scenario, logs.traces, request.seeds, request.ticks, sweep)
    make_folder(out or _RESULTS)
    if out and any(out.iterdir()):
        raise InputError(f"--out {out} is not empty, and nothing in it will be overwritten")

    findings = Findings(tabulate(course, _race_all(course, contenders)))
    # To spell out the default signals would give them to no RIC too.
    has_no_ric = not given or NO_RIC in lineup["slicer"]
    settings: dict[str, Any] = {
        "command": request.command(given if has_no_ric else lineup, sweep),
        "version": version("tandem-ric"),
        **lineup,
        "traces": logs.source,
        "traces_sha256": _digest(logs.traces),
        "seeds": list(request.seeds),
        "ticks": request.ticks,
        "sweep": sweep,
        "scenario": scenario.model_dump(exclude_none=True),
    }
    with Console(stderr=True).status("drawing"):
        report = write_report(out or new_numbered_folder(_RESULTS, "compare"), findings, settings)
    if as_json:
        standings = [standing.plain() for standing in findings.standings()]
        results = {"report": str(report), "traces": logs.source, "controllers": standings}
        typer.echo(json.dumps(results, allow_nan=False))
    else:
        typer.echo(f"{scenario.name}, traces: {logs.source}; ± gives a 95% interval over seeds")
        _print_summary(findings)
        typer.echo(f"report: {report}")
