"""A scenario's SLAs that its node cannot take. They are neither enforced nor judged."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from tandem_ric.core.control.applicability import why_unsupported
from tandem_ric.core.control.summary import SlaSummary
from tandem_ric.core.sla.statements import Metric, Scope, Sla
from tandem_ric.core.topology import NodeInfo
from tandem_ric.scenario.spec import Scenario

Json = dict[str, Any]


def why_not_taken(sla: Sla, node: NodeInfo) -> str | None:
    """Say why a node cannot take an SLA of this kind, whatever its threshold.

    A guarantee that is merely too high for a cell is taken and missed, as a load sweep needs.
    """
    return why_unsupported([replace(sla, threshold=0)], node)


def unsupported_slas(scenario: Scenario, node: NodeInfo) -> list[Json]:
    """Return those that the xApp would not apply on `node`, which is the scenario's own.

    Each is an `SlaSummary` of no windows, with its `slice` and an `explanation`.
    """
    return list(_unsupported(scenario, node))


def _unsupported(scenario: Scenario, node: NodeInfo) -> Iterator[Json]:
    for slice_id, spec in zip(node.slice_ids, scenario.slices, strict=True):
        for sla in (each.to_core(Scope(slice_id)) for each in spec.slas):
            if why := why_not_taken(sla, node):
                summary = SlaSummary(
                    direction=sla.direction.name.lower(),
                    metric=sla.metric.name.lower(),
                    threshold=sla.threshold,
                    unit="ms" if sla.metric is Metric.DELAY else "kbit/s",
                    target=sla.probability,
                    attained=None,
                    windows=0,
                    unknown=0,
                    summed=False,
                    cells=len(node.cell_numbers),
                    cells_missed=0,
                )
                yield {"slice": spec.name, **asdict(summary), "explanation": f"the node {why}"}


def notice(sla: Json) -> str:
    """Return a line for the user about one of `unsupported_slas`."""
    subject = f"the {sla['direction']} {sla['metric']} SLA of slice {sla['slice']!r}"
    return f"{subject} is neither enforced nor judged: {sla['explanation']}"


def with_unsupported_as_unknown(results: Mapping[str, Any]) -> Json:
    """List a run's `unsupported_slas` under their slices, so that none of those reads as met."""

    def completed(row: Json) -> Json:
        own = [sla for sla in results.get("unsupported_slas", ()) if sla["slice"] == row["name"]]
        if not own:
            return row
        is_missed = row["attained"] is not None and row["attained"] < row["target"]
        worst = {} if is_missed else {"target": own[0]["target"], "attained": None}
        return row | worst | {"slas": [*row["slas"], *own]}

    return {**results, "slices": list(map(completed, results["slices"]))}
