"""What an E2 node declares that it measures and controls."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

# Design limit, to refuse a nonsensical setup: 100 s at the default tick.
MAX_CONTROL_PERIOD_TICKS = 1_000


class MeasurementKind(StrEnum):
    """A part of an indication that a node may lack. Every node measures the served rate."""

    CQI = "CQI"
    BUFFER = "BUFFER"
    DELAY = "DELAY"
    USED_PRBS = "USED_PRBS"
    DEMAND = "DEMAND"
    SCORES = "SCORES"


class ControlKind(StrEnum):
    """A part of a control that a node may be unable to carry out, or the congestion signal."""

    QUOTA = "QUOTA"
    MAX_PRBS = "MAX_PRBS"
    DEDICATED_PRBS = "DEDICATED_PRBS"
    SCHEDULER = "SCHEDULER"
    RATE_LIMIT = "RATE_LIMIT"
    UE_SHARES = "UE_SHARES"
    SIGNAL = "SIGNAL"


Capability = MeasurementKind | ControlKind


@dataclass(frozen=True)
class Capabilities:
    """A node's declaration. By default it has everything, and takes a control in every tick."""

    measures: frozenset[MeasurementKind] = frozenset(MeasurementKind)
    controls: frozenset[ControlKind] = frozenset(ControlKind)
    control_period_ticks: int = 1

    def lacking(self, needs: set[Capability]) -> list[Capability]:
        """Return those of `needs` that the node does not have, in order of name."""
        return sorted(needs.difference(self.measures, self.controls))

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON."""
        return {
            "measures": sorted(map(str, self.measures)),
            "controls": sorted(map(str, self.controls)),
            "control_period_ticks": self.control_period_ticks,
        }
