"""Version 4.0.0 of O-RAN's slice SLA target (A1TD v10.00, 7.2.7), which adds objectives."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tandem_ric.interfaces.a1.schema import A1Object, one_of
from tandem_ric.interfaces.a1.slices import SliceSlaObjectives, SliceSlaTarget
from tandem_ric.validation import Amount

Ratio = Annotated[float, Field(ge=0, le=1)]
SlicePriority = Annotated[float, Field(ge=1)]

# O-RAN's schema has a blank before this key and its tables do not, so clients may send either.
_KEY_WITH_SPACE = " successProbability"


class Reliability(A1Object):
    """How likely a packet of `packetSize` bytes is to arrive within `userPlaneLatency` ms."""

    model_config = one_of("successProbability", _KEY_WITH_SPACE)

    packet_size: Amount
    user_plane_latency: Amount
    success_probability: Ratio | None = None
    success_probability_as_in_schema: Ratio | None = Field(None, alias=_KEY_WITH_SPACE)

    @model_validator(mode="after")
    def _has_one_probability(self) -> Self:
        if (self.success_probability is None) == (self.success_probability_as_in_schema is None):
            raise ValueError("give successProbability once")
        return self


class SliceSlaObjectivesV4(SliceSlaObjectives):
    """Rates are in kbit/s, delays and jitter in ms, and packet sizes in bytes.

    Rates per slice are summed over the cells in scope.
    """

    max_dl_packet_delay_per_ue: Amount | None = None
    max_ul_packet_delay_per_ue: Amount | None = None
    max_dl_pdcp_sdu_packet_loss_rate_per_ue: Ratio | None = None
    max_ul_rlc_sdu_packet_loss_rate_per_ue: Ratio | None = None
    min_dl_reliability_per_ue: Reliability | None = None
    min_ul_reliability_per_ue: Reliability | None = None
    max_dl_jitter_per_ue: Amount | None = None
    max_ul_jitter_per_ue: Amount | None = None
    dl_slice_priority: SlicePriority | None = None
    ul_slice_priority: SlicePriority | None = None
    max_dl_pkt_size: Amount | None = None
    max_ul_pkt_size: Amount | None = None


class SliceSlaTargetV4(SliceSlaTarget):
    """Guaranteed and maximum rates for a slice. A policy with other objectives is not enforced."""

    slice_sla_objectives: SliceSlaObjectivesV4
