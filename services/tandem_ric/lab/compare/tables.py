"""A comparison as tidy tables. Every figure and every number in the report comes from these."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.topology import Direction
from tandem_ric.lab.compare.runs import Comparison, Measurements

DIRECTIONS = [direction.name.lower() for direction in Direction]
_METRICS = [metric.name.lower() for metric in Metric]
_QUANTILES = [step / 200 for step in range(201)]  # chosen: enough for a smooth CDF
_RUN = ("swept_load", "seed")
# A spreadsheet takes a field that starts with one of these for a formula.
_FORMULA = r"^([=+\-@\t\r])"


class Tables(NamedTuple):
    """A comparison's data. Each has a `controller` column; docs/experiments.md lists the others."""

    runs: pl.DataFrame
    slices: pl.DataFrame
    slas: pl.DataFrame
    rounds: pl.DataFrame
    distributions: pl.DataFrame

    def write(self, folder: Path) -> None:
        folder.mkdir()
        for name, table in self._asdict().items():
            table.write_parquet(folder / f"{name}.parquet")
            inert = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
            inert.write_csv(folder / f"{name}.csv")


def _long(axes: Mapping[str, Sequence[Any]], **columns: NDArray[Any]) -> pl.DataFrame:
    """Return a row for each entry of arrays that have these axes, with null for NaN."""
    positions = np.indices([len(labels) for labels in axes.values()])
    keys = (
        pl.Series(name, labels).gather(position.ravel())
        for (name, labels), position in zip(axes.items(), positions, strict=True)
    )
    values = (pl.Series(name, array.ravel()) for name, array in columns.items())
    return pl.DataFrame([*keys, *values]).fill_nan(None)


class _Tabulation:
    """One candidate's tables. Arrays over the world's cells are grouped back into runs."""

    def __init__(self, comparison: Comparison, measurements: Measurements) -> None:
        self._measurements, self._controller = measurements, measurements.controller
        cell_numbers = comparison.scenario.cell_numbers()
        self._own_cells = {"seed": list(comparison.seeds), "cell": cell_numbers}
        self._cells = {"run": list(range(len(comparison.runs))), "cell": cell_numbers}
        self._slices = {"slice": self._controller.node.slice_names}
        schema = pl.Schema({"swept_load": pl.Float64(), "seed": pl.Int64()})
        self._runs = pl.DataFrame(comparison.runs, schema, orient="row")

    def _by_run(self, cells: pl.DataFrame, *keys: str, **totals: pl.Expr) -> pl.DataFrame:
        labelled = self._runs[cells["run"]].hstack(cells)
        return labelled.group_by(*_RUN, *keys, maintain_order=True).agg(**totals).fill_nan(None)

    def runs(self) -> pl.DataFrame:
        accumulator = self._controller.kpis
        cells = _long(
            self._cells,
            score_sum=self._measurements.cells.score_sum,
            scores=self._measurements.cells.score_count,
            dl_load=accumulator.mean_load[:, Direction.DOWNLINK],
            ul_load=accumulator.mean_load[:, Direction.UPLINK],
            guard_share=accumulator.guarded_ticks / accumulator.ticks,
        )
        return self._by_run(
            cells,
            mean_utility=pl.sum("score_sum") / pl.sum("scores"),
            **{name: pl.mean(name) for name in ("dl_load", "ul_load", "guard_share")},
        )

    def slices(self) -> pl.DataFrame:
        kpis = self._controller.kpis.overall
        cells = _long(
            {"direction": DIRECTIONS, **self._cells, **self._slices},
            wanted_kbps=kpis.wanted_kbps,
            served_kbps=kpis.served_kbps,
            waited=kpis.delay_ms * kpis.carried_kbit,
            carried_kbit=kpis.carried_kbit,
        )
        return self._by_run(
            cells,
            "slice",
            "direction",
            wanted_kbps=pl.sum("wanted_kbps"),
            served_kbps=pl.sum("served_kbps"),
            delay_ms=pl.sum("waited") / pl.sum("carried_kbit"),
        )

    def slas(self) -> pl.DataFrame:
        objectives, attainment = self._controller.objectives, self._controller.attainment
        cells = _long(
            {"metric": _METRICS, "direction": DIRECTIONS, **self._cells, **self._slices},
            threshold=objectives.threshold,
            target=objectives.probability,
            windows=attainment.windows.astype(np.int64),
            attained=attainment.record.attained(objectives.probability),
        )
        return self._by_run(
            cells.filter(pl.col("target") > 0),
            "slice",
            "direction",
            "metric",
            threshold=pl.mean("threshold"),
            target=pl.first("target"),
            windows=pl.sum("windows"),
            attained=pl.min("attained"),  # an SLA is to hold in each cell
        )

    def rounds(self) -> pl.DataFrame:
        cells = _long(
            {"round": self._measurements.rounds, **self._own_cells}, score=self._measurements.score
        )
        return cells.group_by("seed", "round", maintain_order=True).agg(pl.mean("score"))

    def distributions(self) -> pl.DataFrame:
        return _long(
            {"direction": DIRECTIONS, **self._slices, "quantile": _QUANTILES},
            served_kbps=_quantiles(self._measurements.served_kbps),
            delay_ms=_quantiles(self._measurements.delay_ms),
        )


def _quantiles(samples: NDArray[Any]) -> NDArray[Any]:
    """Reduce (T, 2, N, S) to (2, S, quantiles), leaving out NaN."""
    result = np.full((samples.shape[1], samples.shape[3], len(_QUANTILES)), np.nan)
    for direction, s in np.ndindex(result.shape[:2]):
        values = samples[:, direction, :, s]
        if (present := values[~np.isnan(values)]).size:
            result[direction, s] = np.quantile(present, _QUANTILES)
    return result


def tabulate(comparison: Comparison, by_candidate: Mapping[str, Measurements]) -> Tables:
    each = {
        name: _Tabulation(comparison, measurements) for name, measurements in by_candidate.items()
    }

    def stacked(table: str) -> pl.DataFrame:
        parts: list[pl.DataFrame] = [
            getattr(one, table)().with_columns(controller=pl.lit(name))
            for name, one in each.items()
        ]
        return pl.concat(parts).select("controller", pl.exclude("controller"))

    return Tables(*map(stacked, Tables._fields))
