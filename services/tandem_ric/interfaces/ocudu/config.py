"""What Tandem needs to know of a gNB's configuration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tandem_ric.core.radio.carrier import Carrier
from tandem_ric.core.topology import SliceId, TrackingArea

McsTable = Literal["qam64", "qam256", "qam64lowse"]

# The last physical cell identity (3GPP TS 38.211, 7.4.2.1) and C-RNTI (TS 38.321, Table 7.1-1).
MAX_PCI, MAX_RNTI = 1007, 0xFFF2

# The DU sums delays in 32 bits of µs, which a full queue of 16,384 SDUs overflows beyond this.
MAX_KPM_DELAY_PERIOD_MS = 262


class SliceConfig(NamedTuple):
    """A slice of a cell, with its ratios in percent of the cell's PRBs."""

    slice_id: SliceId
    dedicated: int = 0
    minimum: int = 0
    maximum: int = 100


@dataclass(frozen=True, kw_only=True)
class CellConfig:
    """One cell.

    Attributes:
        nci: Its NR cell identity, by which E2 and A1 name it.
        pci: Its physical cell identity, by which the WebSocket's reports do.
        mcs_tables: The downlink's and the uplink's.
    """

    nci: int
    pci: int
    carrier: Carrier
    mcs_tables: tuple[McsTable, McsTable]
    slices: tuple[SliceConfig, ...]


@dataclass(frozen=True, kw_only=True)
class GnbConfig:
    """A gNB or a DU.

    Attributes:
        test_rntis: Those of the test UEs, cell after cell. It is empty unless test mode is on.
        is_enabled: For the switches that Tandem depends on, by their dotted keys in the YAML, such
            as "metrics.enable_json".
        f1ap_log: The log file, if the configuration has F1AP messages written to it as JSON. A
            relative path starts from the gNB's working directory, which Tandem does not know.
    """

    gnb_id: int
    gnb_id_bits: int
    du_id: int
    area: TrackingArea
    cells: tuple[CellConfig, ...]
    report_period_ms: int
    test_rntis: range
    is_enabled: dict[str, bool]
    f1ap_log: Path | None

    @property
    def node_id(self) -> str:
        return f"gnb-{self.gnb_id}-{self.du_id}"

    @property
    def slice_ids(self) -> tuple[SliceId, ...]:
        """The slices of any cell, in the order of the file."""
        return tuple(dict.fromkeys(s.slice_id for cell in self.cells for s in cell.slices))
