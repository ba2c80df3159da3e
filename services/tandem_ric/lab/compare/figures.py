"""The report's figures. Each is saved as SVG for the report and as PDF for a paper."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from tandem_ric.lab.compare.findings import Findings, mean_of
from tandem_ric.lab.output import COLOURS, figure

# Chosen for legibility: the points of a learning curve, and the characters in a line of a label.
_CURVE_POINTS, _LABEL_WIDTH = 20, 22
# Curves often coincide, and papers are printed in grey.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_MARK: dict[str, Any] = {"color": "#222222", "linewidth": 1, "linestyle": (0, (8, 4))}
# For each metric: its column, that column's units in one of the axis's, and the axis's label.
_DISTRIBUTION_AXES = {
    "throughput": ("served_kbps", 1000, "rate in a round (Mbit/s)"),
    "delay": ("delay_ms", 1, "mean delay in a round (ms)"),
}


class Figures:
    """Draws figures into a folder."""

    def __init__(self, findings: Findings, folder: Path) -> None:
        self._findings, self._folder = findings, folder
        self._drawn: dict[Path, str] = {}

    def take(self) -> dict[Path, str]:
        """Return the SVG path and the title of each figure drawn since the last call."""
        drawn, self._drawn = self._drawn, {}
        return drawn

    @contextmanager
    def _axes(self, stem: str, title: str, xlabel: str, ylabel: str = "") -> Iterator[Axes]:
        path = self._folder / f"{stem}.svg"
        with figure(path, title, also=".pdf") as (axes,):
            axes.set(xlabel=xlabel, ylabel=ylabel)
            yield axes
            if axes.get_legend_handles_labels()[0]:
                columns = 3 if max(map(len, self._findings.controllers)) <= 12 else 1
                axes.figure.legend(loc="outside lower center", ncols=columns)
        self._drawn[path] = title

    def _each(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield each controller with the style that it has in every figure."""
        for index, name in enumerate(self._findings.controllers):
            colour, dashes = COLOURS[index % len(COLOURS)], _DASHES[index % len(_DASHES)]
            yield name, {"color": colour, "linestyle": dashes}

    def utility(self) -> None:
        with self._axes("utility", "Mean score, and each seed's", "score (1 to 5)") as axes:
            for row, (name, style) in enumerate(self._each()):
                seeds = self._findings.utilities(name)
                mean, margin = mean_of(seeds)
                axes.plot(seeds, [row + 0.2] * len(seeds), ".", color=style["color"], alpha=0.4)
                axes.errorbar(mean, row, xerr=margin, marker="o", capsize=3, **style)
            names = self._findings.controllers
            axes.set_yticks(range(len(names)), [fill(name, _LABEL_WIDTH) for name in names])
            axes.set_ylim(len(names) - 0.4, -0.6)

    def learning(self) -> None:
        rounds = self._findings.tables.rounds
        span = 1 + int(rounds["round"].to_numpy().max()) // _CURVE_POINTS
        spans = rounds.group_by("controller", pl.col("round") // span, maintain_order=True)
        curves = spans.agg(pl.mean("score"), middle=pl.mean("round"))
        with self._axes("learning", "Score over the run", "round", "score (1 to 5)") as axes:
            for name, style in self._each():
                curve = curves.filter(controller=name)
                axes.plot(curve["middle"], curve["score"], marker=".", label=name, **style)

    def attainment(self) -> None:
        findings, slas = self._findings, self._findings.slas
        rows, height = np.arange(len(slas)), 0.8 / len(findings.controllers)
        with self._axes("attainment", "SLA attainment", "windows met (%)") as axes:
            for index, (name, style) in enumerate(self._each()):
                means, margins = np.array([findings.attained(name, p) for p in slas]).T
                at, thin = rows - 0.4 + (index + 0.5) * height, {"linewidth": 0.6}
                axes.barh(at, means, height, xerr=margins, error_kw=thin, label=name, **style)
            targets = [100 * sla.target for sla in slas]
            axes.vlines(targets, rows - 0.48, rows + 0.48, "#222222", label="target")
            labels = [f"{fill(p.slice, _LABEL_WIDTH)}\n{p.direction} {p.bound}" for p in slas]
            axes.set_yticks(rows, labels)
            axes.set(xlim=(0, 102), ylim=(len(rows) - 0.5, -0.5))

    def capacity(self) -> None:
        ylabel = "attained less target (% points)"
        with self._axes("capacity", "The worst SLA as load grows", "load", ylabel) as axes:
            for name, style in self._each():
                slack = self._findings.slack(name)
                points = [100 * share for share in slack.values()]
                axes.plot(list(slack), points, marker=".", label=name, **style)
            axes.axhline(0, **_MARK)

    def distribution(self, slice_index: int, direction: str, metric: str) -> None:
        findings, (column, unit, xlabel) = self._findings, _DISTRIBUTION_AXES[metric]
        name = findings.slices[slice_index]
        rows = findings.tables.distributions.filter(slice=name, direction=direction)
        if not (rows[column] > 0).any():
            return
        stem, title = f"{metric}-{direction}-slice-{slice_index}", f"{name}, {direction}"
        with self._axes(stem, title, xlabel, "rounds at or below (%)") as axes:
            for controller, style in self._each():
                curve = rows.filter(controller=controller)
                axes.plot(curve[column] / unit, 100 * curve["quantile"], label=controller, **style)
            for sla in findings.slas:
                if sla[:3] == (name, direction, metric):
                    axes.axvline(sla.threshold / unit, label=f"SLA {sla.bound}", **_MARK)
            if metric == "delay":
                axes.set_xscale("log")
                low, high = axes.get_xlim()
                axes.xaxis.set_major_locator(
                    LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
                )
                axes.xaxis.set_major_formatter("{x:g}")
                axes.xaxis.set_minor_formatter(NullFormatter())
