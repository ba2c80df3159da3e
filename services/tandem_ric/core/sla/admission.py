"""Admission control: whether an SLA asks for more than its cells could give under any slicer."""

import math
from collections.abc import Iterable

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.sla.statements import Metric, Sla
from tandem_ric.core.topology import NodeInfo

# The user-plane latency that NR is designed to reach at best (3GPP TR 38.913, 7.5).
LEAST_DELAY_MS = 0.5


def _slice_peaks_kbps(sla: Sla, node: NodeInfo) -> Floats:
    """Return the most that each cell can give the SLA's slice, within its configured max ratio."""
    peaks_kbps = node.peak_kbps(sla.direction)
    if not node.rrm_policy:
        return peaks_kbps
    percent = node.rrm_policy.configured.maximum[:, node.slice_ids.index(sla.scope.slice_id)]
    # A cell that lacks the slice adds nothing to a sum, and has no guarantee of its own to keep.
    return np.where((percent > 0) | sla.pooled, peaks_kbps * percent / 100, np.inf)


def rate_infeasibility(sla: Sla, covered: Iterable[tuple[NodeInfo, list[int]]]) -> str | None:
    """Return why a guarantee is above the peak rate, or None.

    The peak is the sum over the cells in scope if the SLA is pooled, and else the smallest cell's.

    Args:
        covered: At least one node, each with the indices of its cells in the SLA's scope.
    """
    if sla.metric is not Metric.THROUGHPUT:
        return None
    peaks_kbps = np.hstack([_slice_peaks_kbps(sla, node)[cells] for node, cells in covered])
    most_kbps = peaks_kbps.sum() if sla.pooled else peaks_kbps.min()
    if sla.threshold <= most_kbps:
        return None
    what = "the cells in scope" if sla.pooled else "a cell"
    asked = f"{math.ceil(sla.threshold)} kbit/s"
    return f"{asked} is more than the {int(most_kbps)} kbit/s that {what} can carry at best"


def delay_infeasibility(sla: Sla) -> str | None:
    """Return why a delay bound is below what the air interface allows, or None."""
    is_too_short = sla.metric is Metric.DELAY and sla.threshold < LEAST_DELAY_MS
    return f"no cell's delay is below {LEAST_DELAY_MS} ms" if is_too_short else None
