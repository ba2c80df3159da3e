"""What `tandem compare` does: check its arguments, run the candidates and write the report."""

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
from tandem_ric.cli.options import DEFAULT_LEARNER, NO_RIC, learner_name, read_traces
from tandem_ric.core.slicing.model import Model
from tandem_ric.errors import InputError
from tandem_ric.folders import make_folder, new_numbered_folder
from tandem_ric.lab.compare.findings import NOTHING_TO_CONTROL, Findings
from tandem_ric.lab.compare.report import write_report
from tandem_ric.lab.compare.runs import Comparison, Measurements, run_candidate
from tandem_ric.lab.compare.tables import tabulate
from tandem_ric.lab.experiment import Candidate
from tandem_ric.scenario.assumptions import assumptions, scaling_in_words
from tandem_ric.scenario.node_profiles import FULL
from tandem_ric.scenario.spec import MAX_LOAD, Scenario, load_scenario
from tandem_ric.scenario.unsupported import notice, unsupported_slas
from tandem_ric.scenario.world import count_supported_slas, describe_node
from tandem_ric.traces import Trace

Selection = Mapping[str, Sequence[str]]  # the names given to --signals, --slicer and --oracle

_DEFAULT_SLICER, _DEFAULT_ORACLE = "duac", "built-in"
_DEFAULT_SLICERS: Selection = {"slicer": ["duac", "even", "adaptive", "priority", NO_RIC]}
_DEFAULT_LEARNERS: Selection = {"signals": [DEFAULT_LEARNER, "olas", "ucb", "random", "off"]}
# Factors on the scenario's load. Chosen closest around 1, where the SLA capacity is expected.
_SWEEP = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.4)
_RESULTS = Path("results")


@dataclass(frozen=True)
class Request:
    """The arguments of `tandem compare`, but for those about its output."""

    scenario: str
    selection: Selection
    traces: Path | None
    load: float | None
    sweep: str | None
    ticks: int
    seeds: range
    model: Path | None
    columns: list[str]
    node_profile: str = FULL

    def command(self, selection: Selection, sweep: Sequence[float]) -> str:
        """Return the command that repeats this one, with its defaults spelled out."""
        flags = {
            **{flag: ",".join(names) for flag, names in selection.items()},
            "traces": self.traces,
            "load": self.load,
            "node-profile": None if self.node_profile == FULL else self.node_profile,
            "sweep": ",".join(map(str, sweep)) or "none",
            "ticks": self.ticks,
            "seeds": len(self.seeds),
            "seed": self.seeds.start,
            "model": self.model,
        }
        pairs = (*flags.items(), *(("column", column) for column in self.columns))
        words = (w for k, v in pairs if v is not None for w in (f"--{k}", str(v)))
        return shlex.join(["tandem", "compare", self.scenario, *words])


def _given(flags: Selection) -> Selection:
    return {
        flag: list(dict.fromkeys(name.strip() for name in ",".join(names).split(",")))
        for flag, names in flags.items()
        if names
    }


def _selection(given: Selection, scenario: Scenario, has_slas: bool) -> Selection:
    """Complete the choices, and refuse those that could have no effect on the scenario's node."""
    if has_slas:
        default = _DEFAULT_SLICERS
    elif choices.hears_signals(scenario):
        default = _DEFAULT_LEARNERS
    else:  # no controller has anything to do, and one shows that as well as five
        default = {"slicer": [_DEFAULT_SLICER, NO_RIC]}
    selection = {
        "signals": [choices.signals_for(scenario, _DEFAULT_SLICER, None)],
        "slicer": [_DEFAULT_SLICER],
        "oracle": [_DEFAULT_ORACLE],
        **(given or default),
    }
    for name in selection["signals"]:
        choices.signals_for(scenario, _DEFAULT_SLICER, name)
    for name in selection["oracle"]:
        choices.check_oracle(scenario, name)
    return selection


def _short(name: str, names: Sequence[str]) -> str:
    """Leave out the module of a user's object, where the object's name is enough."""
    own = name.rpartition(":")[2]
    return own if sum(own == other.rpartition(":")[2] for other in names) == 1 else name


def _candidates(selection: Selection, given: Selection, model: Model) -> dict[str, Candidate]:
    """Name each combination by the choices that set it apart. By default, no RIC comes last."""
    varies = [len(names) > 1 for names in selection.values()]
    shown = varies if any(varies) else [True, True, False]

    def label(*chosen: str) -> str:
        return " + ".join(
            itertools.compress(map(_short, chosen, selection.values(), strict=True), shown)
        )

    entries = {}
    for signals, slicer, oracle in itertools.product(*selection.values()):
        sent = signals if slicer != NO_RIC or "signals" in given else learner_name(slicer)
        entries[label(sent, slicer, oracle)] = sent, slicer, oracle
    if not given:
        entries.setdefault(NO_RIC, (learner_name(NO_RIC), NO_RIC, _DEFAULT_ORACLE))
    return {
        name: Candidate(
            make_learner=choices.learner_named(signals),
            make_slicer=partial(choices.slicer_named(slicer), model),
            oracle=choices.oracle_named(oracle),
        )
        for name, (signals, slicer, oracle) in entries.items()
    }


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


def _run_all(
    comparison: Comparison, candidates: Mapping[str, Candidate]
) -> dict[str, Measurements]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("running", total=comparison.ticks * len(candidates))
        return {
            name: run_candidate(comparison, candidate, lambda _: progress.advance(task))
            for name, candidate in candidates.items()
        }


def _print_summary(findings: Findings) -> None:
    summary, table = findings.summary(), Table(box=None, pad_edge=False, header_style="dim")
    for index, title in enumerate(summary):
        table.add_column(Text(title), justify="right" if index else "left", overflow="fold")
    for row in zip(*summary.values(), strict=True):
        table.add_row(*map(Text, row))
    Console().print(table)


def run_comparison(request: Request, out: Path | None, as_json: bool) -> None:
    scenario = load_scenario(request.scenario).at_load(request.load)
    scenario = scenario.with_profile(request.node_profile)
    node, has_slas = describe_node(scenario), count_supported_slas(scenario) > 0
    selection = _selection(given := _given(request.selection), scenario, has_slas)
    usual_sweep = _loads_around(scenario.load or 1) if has_slas else []
    sweep = usual_sweep if request.sweep is None else _loads(request.sweep)
    candidates = _candidates(selection, given, choices.load_model(request.model))
    logs = read_traces(request.traces, request.seeds.start, request.columns)
    comparison = Comparison(scenario, logs.traces, request.seeds, request.ticks, sweep)
    make_folder(out or _RESULTS)
    if out and any(out.iterdir()):
        raise InputError(f"--out {out} is not empty, and nothing in it will be overwritten")

    unsupported = unsupported_slas(scenario, node)
    for sla in unsupported:
        typer.echo(notice(sla), err=True)
    measured = _run_all(comparison, candidates)
    tables = tabulate(comparison, measured)
    traffic = next(iter(measured.values())).scaling | {"assumptions": assumptions(scenario, logs)}
    findings = Findings(tables, node, unsupported)
    if findings.has_nothing_to_control:
        typer.echo(NOTHING_TO_CONTROL, err=True)
    # To spell out the default signals would give them to no RIC too.
    has_no_ric = not given or NO_RIC in selection["slicer"]
    settings: dict[str, Any] = {
        "command": request.command(given if has_no_ric else selection, sweep),
        "version": version("tandem-ric"),
        **selection,
        "node_profile": scenario.node_profile,
        "traces": logs.source,
        "traces_sha256": _digest(logs.traces),
        **traffic,
        "seeds": list(request.seeds),
        "ticks": request.ticks,
        "sweep": sweep,
        "scenario": scenario.model_dump(exclude_none=True),
    }
    with Console(stderr=True).status("drawing"):
        report = write_report(out or new_numbered_folder(_RESULTS, "compare"), findings, settings)
    if as_json:
        rows = [result.as_json() for result in findings.results()]
        results = {
            "report": str(report),
            "node_profile": scenario.node_profile,
            "traces": logs.source,
            **traffic,
            "controllers": rows,
            **({"unsupported_slas": unsupported} if unsupported else {}),
        }
        typer.echo(json.dumps(results, allow_nan=False))
    else:
        profile = f", node profile: {scenario.node_profile}" * (scenario.node_profile != FULL)
        what = f"{scenario.name}{profile}, traces: {logs.source}, {scaling_in_words(traffic)}"
        typer.echo(f"{what}; ± gives a 95% interval over seeds")
        for sentence in traffic["assumptions"]:
            typer.echo(f"  {sentence}")
        _print_summary(findings)
        typer.echo(f"report: {report}")
