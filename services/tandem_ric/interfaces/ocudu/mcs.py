"""What a PRB carries at a modulation and coding scheme (MCS)."""

from tandem_ric.core.radio.link import RESOURCE_ELEMENTS_PER_MS
from tandem_ric.interfaces.ocudu.config import CellConfig, McsTable

# By MCS index, code rates × 1024 under each modulation order: 3GPP TS 38.214, Tables 5.1.3.1-1 to
# -3, which the PUSCH shares.
_CODE_RATES: dict[McsTable, dict[int, tuple[float, ...]]] = {
    "qam64": {
        2: (120, 157, 193, 251, 308, 379, 449, 526, 602, 679),
        4: (340, 378, 434, 490, 553, 616, 658),
        6: (438, 466, 517, 567, 616, 666, 719, 772, 822, 873, 910, 948),
    },
    "qam256": {
        2: (120, 193, 308, 449, 602),
        4: (378, 434, 490, 553, 616, 658),
        6: (466, 517, 567, 616, 666, 719, 772, 822, 873),
        8: (682.5, 711, 754, 797, 841, 885, 916.5, 948),
    },
    "qam64lowse": {
        2: (30, 40, 50, 64, 78, 99, 120, 157, 193, 251, 308, 379, 449, 526, 602),
        4: (340, 378, 434, 490, 553, 616),
        6: (438, 466, 517, 567, 616, 666, 719, 772),
    },
}
# The share of a granted PRB's resource elements that carry data, downlink and uplink. Measured on a
# DU with its default PDCCH, PUCCH and DM-RS.
_DATA_SHARE = (0.74, 0.76)


def kbps_per_prb(cell: CellConfig, direction: int) -> list[float]:
    """Return the rate of one continuously granted PRB on one layer, by MCS index.

    It is Q_m · R · 12 · 14 · 2^μ · the direction's share of the time · the share for data.
    """
    carrier, by_order = cell.carrier, _CODE_RATES[cell.mcs_tables[direction]].items()
    elements_per_ms = RESOURCE_ELEMENTS_PER_MS * carrier.scs_khz / 15
    data_per_ms = elements_per_ms * carrier.time_share[direction] * _DATA_SHARE[direction]
    return [data_per_ms * order * rate / 1024 for order, rates in by_order for rate in rates]
