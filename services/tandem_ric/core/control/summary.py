"""A run's results as plain values, the same for `simulate` and for the live xApp."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tandem_ric.core.arrays import ratio
from tandem_ric.core.capabilities import MeasurementKind
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.sla.fulfilment import worst_attainment
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.topology import Direction


def number_or_none(value: float) -> float | None:
    """Return a finite value, or None: JSON has no NaN, and a missing value must not read as 0."""
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True, slots=True)
class SlaSummary:
    """One slice's SLA, over the cells where it has this target."""

    direction: str
    metric: str
    threshold: float  # in `unit`: the sum if it is `summed`, or else the mean per cell
    unit: str
    target: float
    attained: float | None  # of the sum, or else of the worst cell; None if it is unknown
    windows: int  # those judged: of the sum, or else of all cells
    unknown: int  # those that could not be judged
    summed: bool
    cells: int
    cells_missed: int  # below the target; 0 if it is `summed`


@dataclass(frozen=True, slots=True)
class SliceSummary:
    """Rates are summed over cells. `target` and `attained` are those of the SLA that does worst."""

    name: str
    target: float | None
    attained: float | None
    dl_kbps: float | None
    ul_kbps: float | None
    dl_delay_ms: float | None
    ul_delay_ms: float | None
    slas: list[SlaSummary]


@dataclass(frozen=True, slots=True)
class Summary:
    """A node's results since it connected. What was not measured is None."""

    ticks: int
    rounds: int
    mean_utility: float | None  # over cells and rounds, of the mean score of the UEs that gave one
    dl_load: float | None  # PRBs wanted over capacity
    ul_load: float | None
    guard_share: float  # of decisions, those that a built-in rule made in the slicer's place
    slices: list[SliceSummary]
    refused_controls: int
    plugin_fault: str | None  # why the slicer or oracle last failed
    demand_inferred: bool  # whether the loads come from queues, since the node reports no demand


def _slas(controller: Controller) -> list[list[SlaSummary]]:
    """Return each slice's SLAs. Those that hold in each cell are one entry for each target."""
    objectives, record = controller.objectives, controller.attainment.record
    attained = record.attained(objectives.probability)
    groups: defaultdict[tuple[int, int, int, float, Sla | None], list[int]] = defaultdict(list)
    for at in zip(*(index.tolist() for index in objectives.has_sla.nonzero()), strict=True):
        (metric, direction, cell, s), sla = at, objectives.sla[at]
        groups[
            metric, direction, s, sla.probability, sla if objectives.summed[at] else None
        ].append(cell)

    slas: list[list[SlaSummary]] = [[] for _ in controller.node.slice_ids]
    for key in sorted(groups, key=lambda key: key[:4]):
        (metric, direction, s, target, summed), cells = key, groups[key]
        at = metric, direction, cells[:1] if summed else cells, s
        summary = SlaSummary(
            direction=Direction(direction).name.lower(),
            metric=Metric(metric).name.lower(),
            threshold=float(summed.threshold if summed else objectives.threshold[at].mean()),
            unit="ms" if metric == Metric.DELAY else "kbit/s",
            target=target,
            attained=number_or_none(worst_attainment(attained[at], record.unknown[at], target)),
            windows=int(record.windows[at].sum()),
            unknown=int(record.unknown[at].sum()),
            summed=bool(summed),
            cells=len(cells),
            cells_missed=0 if summed else int((attained[at] < target).sum()),
        )
        slas[s].append(summary)
    return slas


def _slack(sla: SlaSummary) -> float:
    """Order SLAs so that one that is missed comes first, and then one that is unknown."""
    return -math.ulp(0) if sla.attained is None else sla.attained - sla.target


def summarise(controller: Controller) -> Summary:
    """Return a node's results since it connected."""
    accumulator = controller.kpis
    kpis = accumulator.overall
    served_kbps = kpis.served_kbps.sum(axis=1)
    waited = np.nansum(kpis.delay_ms * kpis.carried_kbit, axis=1)
    delay_ms = ratio(waited, kpis.carried_kbit.sum(axis=1), empty=np.nan)
    slices = []
    for s, slas in enumerate(_slas(controller)):
        worst = min(slas, key=_slack, default=None)
        slices.append(
            SliceSummary(
                name=controller.node.slice_names[s],
                target=worst.target if worst else None,
                attained=worst.attained if worst else None,
                dl_kbps=number_or_none(served_kbps[0, s]),
                ul_kbps=number_or_none(served_kbps[1, s]),
                dl_delay_ms=number_or_none(delay_ms[0, s]),
                ul_delay_ms=number_or_none(delay_ms[1, s]),
                slas=slas,
            )
        )
    scores = accumulator.score_count.sum()
    dl_load, ul_load = map(number_or_none, accumulator.mean_load.mean(axis=0))
    return Summary(
        ticks=accumulator.ticks,
        rounds=accumulator.rounds,
        mean_utility=float(accumulator.score_sum.sum() / scores) if scores else None,
        dl_load=dl_load,
        ul_load=ul_load,
        demand_inferred=MeasurementKind.DEMAND not in controller.node.capabilities.measures,
        guard_share=float(accumulator.guarded_ticks.mean()) / max(accumulator.ticks, 1),
        slices=slices,
        refused_controls=accumulator.refused_controls,
        plugin_fault=controller.fault,
    )
