"""What an operator can ask for a slice. A1 policies and scenario files both come down to these."""

from dataclasses import dataclass, replace
from enum import IntEnum

from tandem_ric.core.capabilities import Capability, ControlKind, MeasurementKind
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.topology import CellId, Direction, NodeInfo, SliceId, TrackingArea

# Chosen, to leave room for priorities on both sides.
DEFAULT_PRIORITY = 100


class Metric(IntEnum):
    """What an SLA bounds: the first axis of SLA arrays."""

    THROUGHPUT = 0  # at least the threshold, in kbit/s
    DELAY = 1  # at most the threshold, in ms


@dataclass(frozen=True, slots=True)
class Scope:
    """A slice in the listed cells, or in the listed tracking areas, or else everywhere."""

    slice_id: SliceId
    cells: frozenset[CellId] | None = None
    areas: frozenset[TrackingArea] | None = None

    @property
    def is_one_cell(self) -> bool:
        return self.cells is not None and len(self.cells) == 1

    def cells_of(self, node: NodeInfo) -> list[int]:
        """Return the indices of the node's cells that are in scope."""
        if self.slice_id not in node.slice_ids or (self.areas and node.area not in self.areas):
            return []
        if self.cells is None:
            return list(range(len(node.cell_numbers)))
        return sorted(node.cell_index[cell] for cell in self.cells if cell in node.cell_index)


@dataclass(frozen=True, slots=True)
class Sla:
    """`metric` meets `threshold` in a share `probability` of windows.

    Attributes:
        priority: When not every SLA can be met, the smaller number is served first.
        pooled: Whether the threshold is a sum over the cells in scope, or holds in each.
        admitted: Grows with the time at which it was added or last raised. Within a priority the
            smaller number is served first, and SLAs of one number take turns.
    """

    scope: Scope
    direction: Direction
    metric: Metric
    threshold: float
    probability: float
    window_ms: float
    priority: int = DEFAULT_PRIORITY
    pooled: bool = False
    admitted: int = 0

    @property
    def subject(self) -> str:
        """What it sets. A slice can have one statement on each subject, direction and cell."""
        return f"{self.metric.name.lower()} SLA"

    @property
    def needs(self) -> set[Capability]:
        """What a node must have to enforce it. Claims for PRBs are sized from the CQI."""
        delay = {MeasurementKind.DELAY} if self.metric is Metric.DELAY else set()
        return {ControlKind.QUOTA, MeasurementKind.CQI, *delay}

    def implies(self, other: Sla) -> bool:
        """Whether an SLA on the same subject asks for no more than this one, at its priority."""
        sign = -1 if self.metric is Metric.DELAY else 1
        cells, other_cells = self.scope.cells, other.scope.cells
        # The same sum over fewer cells asks more of each.
        is_narrower = other_cells and not self.pooled and (cells is None or other_cells <= cells)
        return (
            (replace(other.scope, cells=cells) if is_narrower else other.scope) == self.scope
            and (other.priority, other.pooled) == (self.priority, self.pooled)
            and sign * other.threshold <= sign * self.threshold
            and other.probability <= self.probability
            and other.window_ms >= self.window_ms
        )


@dataclass(frozen=True, slots=True)
class RateLimit:
    """The most that a slice is served: summed over the cells in scope if pooled, else per UE."""

    scope: Scope
    direction: Direction
    kbps: float
    pooled: bool

    @property
    def subject(self) -> str:
        return "slice rate limit" if self.pooled else "UE rate limit"

    @property
    def needs(self) -> set[Capability]:
        return {ControlKind.RATE_LIMIT}


@dataclass(frozen=True, slots=True)
class Allocation:
    """Bounds on a slice's share of each cell's PRBs, and perhaps a pinned scheduler."""

    scope: Scope
    direction: Direction
    dedicated_percent: int = 0
    min_percent: int = 0
    max_percent: int = 100
    scheduler: Scheduler | None = None

    @property
    def subject(self) -> str:
        return "PRB allocation"

    @property
    def needs(self) -> set[Capability]:
        is_asked = {
            ControlKind.DEDICATED_PRBS: self.dedicated_percent > 0,
            ControlKind.QUOTA: self.min_percent > 0,
            ControlKind.MAX_PRBS: self.max_percent < 100,
            ControlKind.SCHEDULER: self.scheduler is not None,
        }
        return {kind for kind, asked in is_asked.items() if asked}


Statement = Sla | RateLimit | Allocation
