"""The policy types for slices, and their translation into `core.sla.statements`.

`SliceSlaTarget` is O-RAN's `ORAN_SliceSLATarget_1.0.0`. `SliceTailSla` and `SliceAllocation` are
Tandem's own types.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from tandem_ric import validation
from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.sla.statements import (
    DEFAULT_PRIORITY,
    Allocation,
    Metric,
    RateLimit,
    Scope,
    Sla,
    Statement,
)
from tandem_ric.core.topology import Direction
from tandem_ric.interfaces.a1.identifiers import (
    CellIdList,
    SliceId,
    SliceInCells,
    TaIList,
    scope_json,
    scope_of,
)
from tandem_ric.interfaces.a1.schema import A1Object, one_of
from tandem_ric.validation import Amount, Priority, Probability, Threshold, WindowMs

Percent = Annotated[int, Field(ge=0, le=100)]

# O-RAN's type defines no averaging window. Chosen.
STANDARD_WINDOW_MS = 1000.0


class SliceScope(A1Object):
    """The slice that the policy applies to."""

    slice_id: SliceId


class SliceSlaObjectives(A1Object):
    """Rates are in kbit/s. Those per slice are summed over the cells in scope."""

    model_config = ConfigDict(json_schema_extra={"minProperties": 1})

    gua_dl_thpt_per_slice: Amount | None = None
    max_dl_thpt_per_slice: Amount | None = None
    max_dl_thpt_per_ue: Amount | None = None
    gua_ul_thpt_per_slice: Amount | None = None
    max_ul_thpt_per_slice: Amount | None = None
    max_ul_thpt_per_ue: Amount | None = None
    max_number_of_ues: Amount | None = None
    max_number_of_pdu_sessions: Amount | None = None

    def rates(self, direction: Direction) -> tuple[float | None, float | None, float | None]:
        """Return the guarantee, the slice's limit and each UE's limit."""
        if direction is Direction.DOWNLINK:
            return self.gua_dl_thpt_per_slice, self.max_dl_thpt_per_slice, self.max_dl_thpt_per_ue
        return self.gua_ul_thpt_per_slice, self.max_ul_thpt_per_slice, self.max_ul_thpt_per_ue

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give at least one objective")
        for direction in Direction:
            guarantee, limit, _ = self.rates(direction)
            if guarantee and limit is not None and guarantee > limit:
                raise ValueError(f"the {direction.name.lower()} guarantee is above its maximum")
        return self


class SliceSlaResources(A1Object):
    """Limits the policy to either the listed cells or the listed tracking areas."""

    model_config = one_of("cellIdList", "taIList")

    cell_id_list: CellIdList | None = None
    ta_i_list: TaIList | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        return self.exactly_one_of("cell_id_list", "ta_i_list")


class SliceSlaTarget(A1Object):
    """Guaranteed and maximum rates for a slice."""

    scope: SliceScope
    slice_sla_objectives: SliceSlaObjectives
    slice_sla_resources: SliceSlaResources | None = None

    def unsupported(self) -> tuple[str, ...]:
        """Return the keys of the given objectives that cannot be enforced: all but the rates."""
        given = self.slice_sla_objectives.model_fields_set
        return tuple(to_camel(name) for name in sorted(given) if "_thpt_per_" not in name)

    def zero_guarantees(self) -> list[Sla]:
        """Return the guarantees of 0, which ask for nothing but conflict as any other does."""
        return [
            Sla(
                self.core_scope(),
                direction,
                Metric.THROUGHPUT,
                0,
                1,
                STANDARD_WINDOW_MS,
                pooled=True,
            )
            for direction in Direction
            if self.slice_sla_objectives.rates(direction)[0] == 0
        ]

    def core_scope(self) -> Scope:
        """Return the slice, with the cells or tracking areas that the policy is limited to."""
        if not (resources := self.slice_sla_resources):
            return scope_of(self.scope.slice_id, None)
        return scope_of(self.scope.slice_id, resources.cell_id_list, resources.ta_i_list)

    def statements(self, probability: float) -> list[Statement]:
        """Return the SLAs and rate limits. The type has no probability, so SLAs take this one."""
        scope = self.core_scope()
        statements: list[Statement] = []
        for direction in Direction:
            guarantee, slice_limit, ue_limit = self.slice_sla_objectives.rates(direction)
            if guarantee:
                terms = guarantee, probability, STANDARD_WINDOW_MS
                statements.append(Sla(scope, direction, Metric.THROUGHPUT, *terms, pooled=True))
            for limit, pooled in ((slice_limit, True), (ue_limit, False)):
                if limit is not None:
                    statements.append(RateLimit(scope, direction, limit, pooled))
        return statements


class TailSla(A1Object):
    """A minimum rate in kbit/s or a maximum delay in ms, to be met in a share of time windows."""

    model_config = one_of("minRateKbps", "maxDelayMs")

    direction: Literal["downlink", "uplink"] = "downlink"
    min_rate_kbps: Threshold | None = None
    """The slice's mean rate over a window, in each cell in scope."""
    max_delay_ms: Threshold | None = None
    """The mean delay of the slice's data over a window, in each cell in scope."""
    probability: Probability = validation.DEFAULT_PROBABILITY
    """The share of windows in which the threshold must hold."""
    window_ms: WindowMs = validation.DEFAULT_WINDOW_MS
    """Rounded to whole ticks, and at least one."""
    priority: Priority = DEFAULT_PRIORITY
    """When not every SLA can be met, the smaller number is served first."""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        return self.exactly_one_of("min_rate_kbps", "max_delay_ms")


class SliceTailSla(A1Object):
    """A rate or a delay that a slice gets with a given probability."""

    scope: SliceInCells
    sla: TailSla

    def statements(self) -> list[Statement]:
        sla = self.sla
        metric = Metric.THROUGHPUT if sla.min_rate_kbps else Metric.DELAY
        threshold = sla.min_rate_kbps or sla.max_delay_ms or 0
        terms = threshold, sla.probability, sla.window_ms, sla.priority
        return [Sla(self.scope.to_core(), Direction[sla.direction.upper()], metric, *terms)]


def tail_sla_json(sla: Sla) -> dict[str, Any]:
    """Return the `SliceTailSla` that states `sla`."""
    return {
        "scope": scope_json(sla.scope),
        "sla": {
            "direction": sla.direction.name.lower(),
            "minRateKbps" if sla.metric is Metric.THROUGHPUT else "maxDelayMs": sla.threshold,
            "probability": sla.probability,
            "windowMs": sla.window_ms,
            "priority": sla.priority,
        },
    }


class PrbAllocation(A1Object):
    """A slice's PRB ratios, after the RRM policy ratios of 3GPP TS 28.541.

    They are percentages of a cell's PRBs, with dedicated ≤ minimum ≤ maximum.
    """

    direction: Literal["downlink", "uplink", "both"] = "both"
    dedicated_prb_ratio: Percent = 0
    """Reserved for the slice even while it is idle."""
    min_prb_ratio: Percent | None = None
    """Guaranteed on demand, and otherwise open to other slices. By default, the dedicated ratio."""
    max_prb_ratio: Percent = 100
    scheduler: (
        Literal["round-robin", "water-filling", "proportional-fair", "proportional"] | None
    ) = None

    @property
    def ratios(self) -> tuple[int, int, int]:
        low = self.dedicated_prb_ratio if self.min_prb_ratio is None else self.min_prb_ratio
        return self.dedicated_prb_ratio, low, self.max_prb_ratio

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if list(self.ratios) != sorted(self.ratios):
            raise ValueError("keep dedicatedPrbRatio ≤ minPrbRatio ≤ maxPrbRatio")
        return self


class SliceAllocation(A1Object):
    """Bounds on a slice's PRBs and, optionally, a fixed scheduler for its UEs."""

    scope: SliceInCells
    allocation: PrbAllocation

    def statements(self) -> list[Statement]:
        asked = self.allocation
        scheduler = (
            Scheduler[asked.scheduler.upper().replace("-", "_")] if asked.scheduler else None
        )
        return [
            Allocation(self.scope.to_core(), direction, *asked.ratios, scheduler)
            for direction in Direction
            if asked.direction in ("both", direction.name.lower())
        ]
