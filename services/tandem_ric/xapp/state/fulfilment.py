"""Whether a policy's SLAs reach their targets, from the SLA rows of nodes' reports."""

from typing import Any

import numpy as np

from tandem_ric.core.arrays import Bools
from tandem_ric.core.control.controller import Controller
from tandem_ric.core.control.summary import number_or_none
from tandem_ric.core.sla.fulfilment import Fulfilment, worst_attainment
from tandem_ric.core.sla.statements import Metric
from tandem_ric.core.topology import Direction
from tandem_ric.xapp.state.policy import split_key
from tandem_ric.xapp.state.status import Names

Row = dict[str, Any]

_UNITS = np.array(["kbit/s", "ms"], dtype=object)  # by `Metric`
_METRICS, _DIRECTIONS = (
    np.array([member.name.lower() for member in kind], dtype=object) for kind in (Metric, Direction)
)
_STATES = np.array([state.name for state in Fulfilment], dtype=object)
_MOST_NAMED = 3  # so that an explanation stays short
_CHECK = "check the cell's capacity, the slice's limits, and other slices' minimum ratios and SLAs"


def sla_rows(controller: Controller, names: Names, which: Bools | None = None) -> list[Row]:
    """Describe each SLA in each of a node's cells, or only `which`, shape (metrics, 2, C, S)."""
    node, objectives, record = controller.node, controller.objectives, controller.attainment.record
    metric, direction, cell, slice_index = at = np.nonzero(
        objectives.has_sla if which is None else which
    )
    slas, states = objectives.sla[at], record.fulfilment(objectives.probability)[at]
    # By identity, since a statement's hash takes longer than all else here.
    policies = {id(sla): split_key(names[sla][0]) for sla in objectives.places if sla in names}
    precedence, first = objectives.precedence, objectives.precedence.min(axis=(0, 3))
    served_after: list[list[Any]] = [[] for _ in slas]
    for row in np.flatnonzero((states >= Fulfilment.AT_RISK) & (precedence[at] > first[at[1:3]])):
        in_cell = precedence[:, direction[row], cell[row]]
        is_ahead = in_cell < in_cell[metric[row], slice_index[row]]
        ahead = objectives.sla[:, direction[row], cell[row]][is_ahead]
        served_after[row] = [policies[id(sla)] for sla in ahead if id(sla) in policies]
    columns = {
        "policy": [policies.get(id(sla)) for sla in slas],  # its type and id
        "window_ms": [sla.window_ms for sla in slas],
        "cell": [node.cell_numbers[index] for index in cell.tolist()],
        "slice": [node.slice_names[index] for index in slice_index.tolist()],
        "direction": _DIRECTIONS[direction].tolist(),
        "metric": _METRICS[metric].tolist(),
        "unit": _UNITS[metric].tolist(),
        "threshold": objectives.threshold[at].tolist(),
        "target": objectives.probability[at].tolist(),
        "windows": record.windows[at].tolist(),
        "met": record.met[at].tolist(),
        "unknown": record.unknown[at].tolist(),
        "recent": record.violations.recent[at].tolist(),
        "attained": record.attained(objectives.probability)[at].tolist(),
        "summed": objectives.summed[at].tolist(),
        "fulfilment": _STATES[states].tolist(),
        "served_after": served_after,
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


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
