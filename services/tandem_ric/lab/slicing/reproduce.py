"""The DUAC paper's evaluation (section 5.4) on `five-slices`: Table 1 and Figures 3 to 8.

Each source of channels is one scenario: the paper's three where SCOPE logs have them, and the
traces given. Policies train on one half of a source's files and are evaluated on the other.
"""

import hashlib
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.rules import Adaptive, Even, PriorityRule, Slicer
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.output import markdown_table
from tandem_ric.lab.results import cached_json, versioned_folder
from tandem_ric.lab.slicing import figures
from tandem_ric.lab.slicing.evaluation import evaluate_slicer
from tandem_ric.lab.slicing.figures import QUANTILES, UTILITIES, Results, Runs
from tandem_ric.lab.slicing.forecaster import Errors, fit
from tandem_ric.lab.slicing.scenarios import halves_by_file, with_cells
from tandem_ric.lab.slicing.scope_logs import read_scenarios
from tandem_ric.lab.slicing.training.baselines import D4pg, Rmix
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.learner import Learner
from tandem_ric.lab.slicing.training.trainer import Trainer
from tandem_ric.lab.statistics import estimate
from tandem_ric.scenario.digest import traces_digest
from tandem_ric.scenario.spec import load_scenario
from tandem_ric.traces import Trace, TraceSet

_RULES: dict[str, Slicer] = {
    "Priority rule": PriorityRule(),
    "Even": Even(),
    "Adaptive": Adaptive(),
}
_LEARNERS = {
    **{f"DUAC, {name}": (Learner, utility) for name, utility in UTILITIES.items()},
    "D4PG": (D4pg, UTILITIES["Utility 1"]),  # the baselines bring their own objectives
    "RMIX": (Rmix, UTILITIES["Utility 1"]),
}


class _Size(NamedTuple):
    seeds: int
    episodes: Sequence[int]  # after which a policy is evaluated
    cells: int
    ticks: int
    epochs: int


# Chosen for run time, but for the LSTM's 100 epochs, which are from the paper's section 5.3.
_FULL, _QUICK = _Size(3, (0, 10, 20, 40, 60), 16, 800, 100), _Size(1, (0, 5), 2, 200, 2)


def _evaluate(experiment: Experiment, slicer: Slicer) -> dict[str, list[Any]]:
    result = evaluate_slicer(experiment, slicer)
    return {
        "attained": result.attained.tolist(),
        "exceeded": result.exceeded.tolist(),
        "quantiles": np.quantile(result.returns, QUANTILES, axis=(0, 1)).T.tolist(),
    }


def _learning_curve(method: str, traces: Sequence[Trace], seed: int, size: _Size) -> list[Any]:
    """Evaluate a method at each stage of its training."""
    training, test = halves_by_file(traces)
    scenario = load_scenario("five-slices")
    experiment = Experiment(with_cells(scenario, size.cells), test, seed, size.ticks)
    if method in _RULES:
        return [_evaluate(experiment, _RULES[method])] * len(size.episodes)
    algorithm, utility = _LEARNERS[method]
    trainer = Trainer(TrainingConfig(scenario, utility), training, seed, algorithm=algorithm)
    curve = []
    for episodes in size.episodes:
        while trainer.episodes < episodes:
            trainer.train_episode(progress=trainer.episodes / size.episodes[-1])
        curve.append(_evaluate(experiment, Duac(trainer.learner.policy.export())))
    return curve


def _forecast(series: Sequence[Floats], size: _Size) -> Errors:
    return fit(series, size.epochs, seed=0)[1]


def _folder_for(out: Path, traces: Sequence[Trace], size: _Size) -> Path:
    """Return where runs on these inputs are kept, so that no others are mistaken for them."""
    inputs = f"{size!r} {traces_digest(traces)}".encode()
    return versioned_folder(out / "runs") / hashlib.sha256(inputs).hexdigest()[:12]


def _runs(method: str, traces: Sequence[Trace], size: _Size, out: Path) -> Runs:
    folder = _folder_for(out, traces, size)
    curves = [
        cached_json(
            folder / f"{method}-{seed}.json", partial(_learning_curve, method, traces, seed, size)
        )
        for seed in range(size.seeds)
    ]
    return Runs(
        *(np.array([[at[key] for at in curve] for curve in curves]) for key in Runs._fields)
    )


def _table(results: Results, target: Floats) -> str:
    rows = [
        (scenario, method, measure, *(f"{estimate(100 * c):.1f}" for c in values[:, -1].T))
        for scenario, methods in results.items()
        for method, runs in methods.items()
        for measure, values in (("P(Z > η)", runs.exceeded), ("windows met", runs.attained))
    ]
    header = "Scenario", "Method", "Percent", *(f"σ = {100 * sigma:g}" for sigma in target)
    return markdown_table(header, rows)


def _forecast_table(errors: dict[str, Errors]) -> str:
    rows = ((name, f"{e.test[-1]:.4f}", f"{e.persistence:.4f}") for name, e in errors.items())
    return markdown_table(("Test error, Mbit/s", "LSTM", "Next = last"), rows)


def reproduce(out: Path, traces: TraceSet, scope_logs: Path | None, *, quick: bool) -> str:
    """Write the figures and `table.md` under `out`, and return the tables. A rerun resumes."""
    size = _QUICK if quick else _FULL
    logs = read_scenarios(scope_logs) if scope_logs else {}
    sources: dict[str, Sequence[Trace]] = {name: found.traces for name, found in logs.items()}
    sources[Path(traces.source).name] = traces.traces
    for source in sources.values():
        halves_by_file(source)  # refuses a source before any time is spent

    errors, results = {}, dict[str, dict[str, Runs]]()
    for name, found in logs.items():
        print(f"{name}: LSTM", file=sys.stderr)
        path = _folder_for(out, found.traces, size) / "lstm.json"
        errors[name] = Errors(*cached_json(path, partial(_forecast, found.series, size)))
    for name, source in sources.items():
        for method in (*_LEARNERS, *_RULES):
            print(f"{name}: {method}", file=sys.stderr)
            results.setdefault(name, {})[method] = _runs(method, source, size, out)

    target = np.array([spec.slas[0].probability for spec in load_scenario("five-slices").slices])
    figures.draw_policies(out, results, size.episodes, target)
    assumed = " ".join(("Slices are backlogged, so traces give only the CQI.", *traces.assumptions))
    text = f"{assumed}\n\n{_table(results, target)}"
    if errors:
        figures.draw_forecasts(out, errors)
        text += "\n" + _forecast_table(errors)
    else:
        text += "\nFigure 3 and the paper's own scenarios need --scope-logs.\n"
    (out / "table.md").write_text(text, encoding="utf-8")
    return text
