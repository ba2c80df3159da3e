"""Figures 4 to 10 of Zhang et al., and a table that checks the paper's claims against them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from tandem_ric.core.arrays import Floats
from tandem_ric.lab.output import figure
from tandem_ric.lab.signals.claims import claims_table
from tandem_ric.lab.signals.experiments import BASELINES, FIGURES, OURS, Panels, PaperRuns
from tandem_ric.traces import TraceSet

_ALL_LEARNERS = OURS | BASELINES
_MEASURES = ("Mean utility", "Mean throughput in Mbit/s", "Mean latency in s")


def _draw(axes: Axes, title: str, label: str, curves: Mapping[str, Floats]) -> None:
    """Plot the mean of each curve (rounds, seeds), with a band of one standard deviation."""
    for name, curve in curves.items():
        rounds, mean, deviation = np.arange(1, len(curve) + 1), curve.mean(1), curve.std(1)
        (line,) = axes.plot(rounds, mean, label=name)
        band = mean - deviation, mean + deviation
        axes.fill_between(rounds, *band, color=line.get_color(), alpha=0.1, linewidth=0)
    axes.set(title=title, xlabel="Round", ylabel=label)
    axes.legend(fontsize=7)


def _draw_scenario_one(out: Path, runs: PaperRuns) -> None:
    with figure(out / "figure-4.png", "Figure 4: regret by Q and by K, Scenario I", 2, 2) as axes:
        for by_q, by_k, (name, learner) in zip(axes[::2], axes[1::2], OURS.items(), strict=True):
            curves = {f"Q = {q}": runs.regret(learner, 2, q) for q in (5, 10, 15)}
            _draw(by_q, f"{name}, K = 2", "Regret", curves)
            curves = {f"K = {k}": runs.regret(learner, k, 5) for k in (2, 3, 4)}
            _draw(by_k, f"{name}, Q = 5", "Regret", curves)
    with figure(out / "figure-5.png", "Figure 5: baselines and ranges, Scenario I", 1, 3) as axes:
        curves = {
            name: _per_round(runs.regret(learner, 2, 5)) for name, learner in _ALL_LEARNERS.items()
        }
        _draw(axes[0], "Ranges 0.3 wide", "Regret per round so far", curves)
        for one, (name, learner) in zip(axes[1:], OURS.items(), strict=True):
            widths = {f"Ranges {w} wide": w for w in (0.1, 0.3, 0.6)} | {"Without GASH": None}
            curves = {label: runs.regret(learner, width=w) for label, w in widths.items()}
            _draw(one, name, "Regret", curves)


def _per_round(so_far: Floats) -> Floats:
    return so_far / np.arange(1, len(so_far) + 1)[:, None]


def _draw_traced(path: Path, title: str, runs: PaperRuns, panels: Panels) -> None:
    """Seeds differ far more than learners do, so each curve is taken over the lowest level's."""
    with figure(path, title, 1, len(panels)) as axes:
        for one, (panel, (variant, measure)) in zip(axes, panels.items(), strict=True):
            lowest = runs.traced("off", variant)[measure]
            curves = {
                name: _per_round((runs.traced(learner, variant)[measure] - lowest).cumsum(axis=0))
                for name, learner in _ALL_LEARNERS.items()
            }
            _draw(one, panel, f"{_MEASURES[measure]} so far,\nless the lowest level's", curves)


def reproduce(out: Path, traces: TraceSet, *, quick: bool = False) -> str:
    """Write the figures and the table to `out`, and return the table."""
    seeds, rounds = (range(10_000, 10_004), 100) if quick else (range(10_000, 10_020), 500)
    runs = PaperRuns(traces.traces, seeds, rounds)
    _draw_scenario_one(out, runs)
    for number, (title, panels) in FIGURES.items():
        _draw_traced(out / f"figure-{number}.png", f"Figure {number}: {title}", runs, panels)
    assumed = " ".join(("Rates are not scaled.", *traces.assumptions))
    table = f"Traces: {traces.source}. {assumed} {len(seeds)} seeds of {rounds} rounds.\n\n"
    table += claims_table(runs)
    (out / "claims.md").write_text(table, encoding="utf-8")
    return table
