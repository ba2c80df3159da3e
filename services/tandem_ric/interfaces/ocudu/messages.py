"""What passes between Tandem and a gNB, whichever protocol carries it."""

from math import nan
from typing import NamedTuple

from tandem_ric.core.messages import NO_CQI
from tandem_ric.core.topology import SliceId

BothWays = tuple[float, float]  # downlink and uplink; NaN where it was not measured


class UeKey(NamedTuple):
    """How a report names a UE. What it does not tell is None.

    Attributes:
        cell: An index into `GnbConfig.cells`.
        f1ap_id: The gNB-CU UE F1AP ID.
        has_bearer: Whether it has been reported with a data bearer, which stock test UEs lack.
    """

    cell: int | None
    rnti: int | None
    f1ap_id: int | None
    has_bearer: bool


class UeReport(NamedTuple):
    """One UE's measurements over a report period.

    Attributes:
        buffer_kbit: What is queued for it.
        used_prbs: The mean over the slots of each direction.
        kbps_per_prb: What one continuously granted PRB carried for it.
    """

    key: UeKey
    cqi: int = NO_CQI
    served_kbps: BothWays = (nan, nan)
    buffer_kbit: BothWays = (nan, nan)
    delay_ms: BothWays = (nan, nan)
    used_prbs: BothWays = (nan, nan)
    kbps_per_prb: BothWays = (nan, nan)


class Report(NamedTuple):
    """All of a gNB's UEs over one report period, and when its bytes came, by `perf_counter`."""

    ues: list[UeReport]
    arrived_at_s: float


class RatioCommand(NamedTuple):
    """A slice's ratios in percent, for the cell with this index, or with None for every cell."""

    cell: int | None
    slice_id: SliceId
    minimum: int
    maximum: int


class Reply(NamedTuple):
    """A gNB's answer to a batch of commands. One with no `error` proves nothing."""

    error: str | None = None
