"""Checking an SLA against what its cells can carry, before it is written.

The xApp stores a guarantee that is above a cell's peak rate, in place of the policy that had the
same id, and then applies neither.
"""

from collections.abc import Iterable

from tandem_ric.core.slicing.statements import Metric, Sla
from tandem_ric.core.topology import NodeInfo
from tandem_ric.errors import InputError


def check_peak_rates(sla: Sla, nodes: Iterable[NodeInfo]) -> None:
    """Raise `InputError` unless each cell in scope can carry the SLA's rate at the best CQI."""
    if sla.metric is not Metric.THROUGHPUT:
        return
    peaks = []
    for node in nodes:
        peak_kbps = node.peak_kbps(sla.direction).tolist()
        peaks += [(peak_kbps[cell], node.cell_numbers[cell]) for cell in sla.scope.cells_of(node)]
    if not peaks:
        raise InputError(
            "no connected cell in scope has this slice, so the rate cannot be checked against "
            "its peak rate"
        )
    lowest_kbps, cell = min(peaks)
    if sla.threshold > lowest_kbps:
        # The peak is rounded down, so that the figure shown would be accepted.
        raise InputError(
            f"{sla.threshold / 1000:.15g} Mbit/s is more than the {int(lowest_kbps) / 1000:.15g} "
            f"Mbit/s that cell {cell} can carry at best"
        )
