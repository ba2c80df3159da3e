"""Statistics of a comparison: means over seeds with their intervals, and each SLA capacity."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from tandem_ric.core.capabilities import Capabilities
from tandem_ric.core.control.summary import number_or_none
from tandem_ric.core.topology import NodeInfo
from tandem_ric.lab.compare.tables import Tables
from tandem_ric.lab.statistics import Estimate, estimate
from tandem_ric.quantities import percent
from tandem_ric.scenario.unsupported import Json

_SLA = ("slice", "direction", "metric")
NOTHING_TO_CONTROL = (
    "This node carries no signal, and with no SLA to keep its ratios stay as configured, so every "
    "controller does the same as no RIC. Use a scenario with SLAs, such as five-slices or bursty."
)


class SlaTerms(NamedTuple):
    """An SLA at the scenario's own load. The threshold is the mean over seeds and cells."""

    slice: str
    direction: str
    metric: str
    threshold: float
    target: float

    @property
    def bound(self) -> str:
        if self.metric == "delay":
            return f"≤ {self.threshold:g} ms"
        return f"≥ {self.threshold / 1000:.3g} Mbit/s"


class Capacity(NamedTuple):
    """SLA capacity: every SLA held up to the swept load `held`, and one failed at `failed`."""

    held: float | None
    failed: float | None

    def __str__(self) -> str:
        if self.held is None:
            return "–" if self.failed is None else f"below {self.failed:g}"
        return f"{self.held:g} or more" if self.failed is None else f"{self.held:g}"


class CandidateResult(NamedTuple):
    """One candidate's row in the summary. `gain` is over the last candidate, seed by seed."""

    controller: str
    utility: Estimate
    gain: Estimate
    slas_met: int
    capacity: Capacity
    guard_share: float

    def as_json(self) -> dict[str, Any]:
        return {
            "controller": self.controller,
            "mean_utility": number_or_none(self.utility.mean),
            "utility_margin": number_or_none(self.utility.margin),
            "gain": number_or_none(self.gain.mean),
            "gain_margin": number_or_none(self.gain.margin),
            "slas_met": self.slas_met,
            "sla_capacity": self.capacity.held,
            "guard_share": self.guard_share,
        }


def mean_of(values: pl.Series) -> Estimate:
    present = values.drop_nulls().to_numpy()
    return estimate(present) if present.size else Estimate(math.nan, math.nan)


def format_estimate(value: Estimate, form: str) -> str:
    return "–" if math.isnan(value.mean) else format(value, form)


class Findings:
    """Estimates from `Tables`. All but `slack` and `capacity` are at the scenario's own load.

    Attributes:
        capabilities: The node's.
        unsupported: The scenario's SLAs that the node cannot take, which are not among `slas`.
    """

    def __init__(
        self, tables: Tables, node: NodeInfo | None = None, unsupported: Sequence[Json] = ()
    ) -> None:
        """With no `node`, the runs are taken to be on one that measures and controls everything."""
        self.tables, self.unsupported = tables, unsupported
        self.capabilities = node.capabilities if node else Capabilities()
        self._runs, self._slices, self._sla_rows = (
            table.filter(pl.col("swept_load").is_null())
            for table in (tables.runs, tables.slices, tables.slas)
        )
        self.controllers: list[str] = (
            tables.runs["controller"].unique(maintain_order=True).to_list()
        )
        self.slices: list[str] = tables.slices["slice"].unique(maintain_order=True).to_list()
        terms = self._sla_rows.group_by(_SLA, maintain_order=True).agg(
            pl.mean("threshold"), pl.first("target")
        )
        self.slas = [SlaTerms(*row) for row in terms.iter_rows()]
        # Backlogged UEs want more than any cell has, so they always give the lowest score.
        self.has_scores = bool((self._runs["mean_utility"] > 1 + 1e-9).any())
        self.has_nothing_to_control = bool(node and node.rrm_policy and not self.slas)

    def utilities(self, controller: str) -> pl.Series:
        return self._runs.filter(controller=controller)["mean_utility"]

    def of_slice(self, column: str, controller: str, name: str, direction: str) -> pl.Series:
        return self._slices.filter(controller=controller, slice=name, direction=direction)[column]

    def downlink_mbps(self, controller: str) -> Estimate:
        """Return the rate served to all slices together."""
        rows = self._slices.filter(controller=controller, direction="downlink")
        totals = rows.group_by("seed", maintain_order=True).agg(pl.sum("served_kbps"))
        return mean_of(totals["served_kbps"] / 1000)

    def attained(self, controller: str, sla: SlaTerms) -> Estimate:
        """Return the percentage of windows in which an SLA held."""
        rows = self._sla_rows.filter(controller=controller, **{k: getattr(sla, k) for k in _SLA})
        return mean_of(100 * rows["attained"])

    def misses(self, controller: str, sla: SlaTerms) -> bool:
        return _is_short(self.attained(controller, sla).mean / 100 - sla.target)

    def slack(self, controller: str) -> dict[float, float]:
        """Return, for each swept load, the least by which an SLA's attainment tops its target.

        It is NaN if an SLA was never judged there.
        """
        swept = self.tables.slas.filter(controller=controller).drop_nulls("swept_load")
        each = swept.group_by("swept_load", *_SLA).agg(
            slack=pl.mean("attained") - pl.first("target")
        )
        least = each.group_by("swept_load").agg(pl.col("slack").fill_null(math.nan).nan_min())
        return dict(least.sort("swept_load").iter_rows())

    def capacity(self, controller: str) -> Capacity:
        held = None
        for load, slack in self.slack(controller).items():
            if _is_short(slack):
                return Capacity(held, load)
            held = load
        return Capacity(held, None)

    def results(self) -> list[CandidateResult]:
        baseline = self.utilities(self.controllers[-1])
        return [
            CandidateResult(
                name,
                utility=mean_of(self.utilities(name)),
                gain=mean_of(self.utilities(name) - baseline),
                slas_met=sum(not self.misses(name, sla) for sla in self.slas),
                capacity=self.capacity(name),
                guard_share=mean_of(self._runs.filter(controller=name)["guard_share"]).mean,
            )
            for name in self.controllers
        ]

    def summary(self) -> dict[str, list[str]]:
        """Return the results in words, by column, less the columns that would say nothing."""
        rows = self.results()
        columns = {"Controller": self.controllers}
        if self.has_scores:
            columns["Mean score"] = [format_estimate(row.utility, ".3f") for row in rows]
        if self.has_scores and len(rows) > 1:
            gains = [format_estimate(row.gain, "+.3f") for row in rows[:-1]]
            columns[f"Gain over {self.controllers[-1]}"] = [*gains, ""]
        if self.slas:
            unknown = f", {len(self.unsupported)} unknown" * bool(self.unsupported)
            total = len(self.slas) + len(self.unsupported)
            columns["SLAs met"] = [f"{row.slas_met} of {total}{unknown}" for row in rows]
        elif not self.has_scores:
            rates = map(self.downlink_mbps, self.controllers)
            columns["DL Mbit/s"] = [format_estimate(rate, ".2f") for rate in rates]
        if any(any(row.capacity) for row in rows):
            title = "Capacity for known SLAs" if self.unsupported else "SLA capacity"
            columns[title] = [str(row.capacity) for row in rows]
        if any(row.guard_share for row in rows):
            columns["Guard on"] = [percent(row.guard_share) for row in rows]
        return columns


def _is_short(slack: float) -> bool:
    """Whether attainment is under its target by more than rounding, or was never judged."""
    return not slack >= -1e-9
