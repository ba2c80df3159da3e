"""Whether a policy's SLAs reach their targets, from the SLA rows of nodes' reports."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tandem_ric.core.arrays import Bools
from tandem_ric.core.controller import Controller
from tandem_ric.core.slicing.fulfilment import Fulfilment, worst_attainment
from tandem_ric.core.slicing.statements import Metric
from tandem_ric.core.summary import number_or_none
from tandem_ric.core.topology import Direction
from tandem_ric.xapp.policy import split_key
from tandem_ric.xapp.status import Names

Row = dict[str, Any]

_UNITS = {Metric.THROUGHPUT: "kbit/s", Metric.DELAY: "ms"}
_MOST_NAMED = 3
_CHECK = "check the cell's capacity, the slice's limits, and other slices' minimum ratios and SLAs"


def sla_rows(controller: Controller, names: Names, which: Bools | None = None) -> Iterator[Row]:
    """Describe each SLA in each of a node's cells, or only `which`, shape (metrics, 2, C, S)."""
    node, goals, record = controller.node, controller.objectives, controller.attainment.record
    where = np.nonzero(goals.has_sla if which is None else which)
    columns = {
        "threshold": goals.threshold,
        "target": goals.probability,
        "windows": record.windows,
        "met": record.met,
        "unknown": record.unknown,
        "recent": record.violations.recent,
        "attained": record.attained(goals.probability),
        "summed": goals.summed,
    }
    values = zip(*(column[where].tolist() for column in columns.values()), strict=True)
    places = zip(*(index.tolist() for index in where), strict=True)
    states = record.fulfilment(goals.probability)[where].tolist()
    policies = {sla: split_key(names[sla][0]) for sla in goals.places if sla in names}
    for sla, at, numbers, state in zip(goals.sla[where], places, values, states, strict=True):
        metric, direction, cell, slice_index = at
        ahead = []
        if state >= Fulfilment.AT_RISK:
            in_cell = slice(None), direction, cell
            ahead = goals.sla[in_cell][goals.precedence[in_cell] < goals.precedence[at]]
        yield {
            "policy": policies.get(sla),  # its type and id
            "window_ms": sla.window_ms,
            "cell": node.cell_numbers[cell],
            "slice": node.slice_names[slice_index],
            "direction": Direction(direction).name.lower(),
            "metric": Metric(metric).name.lower(),
            "unit": _UNITS[Metric(metric)],
            **dict(zip(columns, numbers, strict=True)),
            "fulfilment": Fulfilment(state).name,
            "served_after": [policies[other] for other in ahead if other in policies],
        }


def _describe(row: Row) -> str:
    where = "summed over its cells" if row["summed"] else f"in cell {row['cell']}"
    what = f"{row['direction']} {row['metric']} {where}"
    record = f"{what} held in {row['met']:.0f} of {row['windows']:.0f} windows"
    if row["unknown"]:
        record += f", and {row['unknown']:.0f} lacked the measurements to judge them"
    if row["fulfilment"] in (Fulfilment.MET.name, Fulfilment.UNKNOWN.name):
        return record
    if ahead := list(dict.fromkeys(repr(policy_id) for _, policy_id in row["served_after"])):
        listed = ", ".join(ahead[:_MOST_NAMED]) + " and others" * (len(ahead) > _MOST_NAMED)
        return f"{record}; it takes what is left by {listed}, set earlier or of better priority"
    return f"{record}; {_CHECK}"


def fulfilment_of(rows: list[Row], target: float, left_out: list[str]) -> Row:
    """Sum up a policy by its worst row.

    Args:
        left_out: Nodes in scope that report, and yet have no row for it.
    """
    # A cell that has had nothing to judge, such as an idle one under a delay bound, says nothing.
    rows = [row for row in rows if row["windows"] or row["unknown"]]
    state, attained, why = Fulfilment.UNKNOWN, np.nan, "no window has been judged"
    if rows:
        shares = np.array([row["attained"] for row in rows], dtype=float)
        attained = worst_attainment(shares, np.array([row["unknown"] for row in rows]), target)
        states = [Fulfilment[row["fulfilment"]] for row in rows]
        worst = np.lexsort((-np.nan_to_num(shares), states))[-1]
        state, why = states[worst], _describe(rows[worst])
    if left_out and state is Fulfilment.MET:
        state, attained = Fulfilment.UNKNOWN, np.nan
        why = f"it is not measured on node {left_out[0]!r}; elsewhere, {why}"
    return {
        "state": state.name,
        "attained": number_or_none(attained),
        "target": target,
        "explanation": why,
    }
