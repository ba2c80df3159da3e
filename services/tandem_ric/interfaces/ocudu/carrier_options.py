"""A cell's carrier, from its section of OCUDU's YAML. Defaults and ranges are OCUDU 26.04's."""

import logging
import re
from collections.abc import Sequence
from typing import get_args

from tandem_ric.core.radio.carrier import DEFAULT_SPECIAL_SLOT, Carrier
from tandem_ric.interfaces.ocudu.config import McsTable
from tandem_ric.interfaces.ocudu.yaml_options import Section

log = logging.getLogger(__name__)

# 3GPP TS 38.104, Table 5.2-1: the TDD bands of FR1.
_TDD_BANDS = (34, 38, 39, 40, 41, 46, 48, 50, 51, 53, 77, 78, 79, 90, 96, 101, 102, 104)
# TS 38.104, Table 5.4.2.3-1: the downlink NR-ARFCNs that those bands cover, first and last.
_TDD_ARFCNS = (
    (285_400, 303_400), (376_000, 384_000), (402_000, 405_000), (460_000, 480_000),
    (496_700, 538_000), (620_000, 875_000),
)  # fmt: skip
# Of several bands with an ARFCN, OCUDU takes the lowest. So the rasters of n3, n7 and n30 are FDD.
_FDD_ARFCNS = (
    range(361_000, 376_001, 20),
    range(524_000, 538_001, 20),
    range(470_000, 472_001, 20),
)
# TS 38.104, Table 5.4.2.1-1: the last ARFCN, and the first from 3 GHz, where steps widen.
_MAX_ARFCN, _ARFCN_3_GHZ = 3_279_165, 600_000
# Where FR2 begins, with the satellite bands at 17.3 GHz (TS 38.108), and its first band.
_FR2_ARFCN, _FR2_BAND = 1_553_336, 257
# TS 38.211: a slot's symbols (4.3.2), and the layers of one codeword (7.3.1.3), which is all that
# OCUDU sends.
_SYMBOLS = 14
_MAX_LAYERS = 4
# Design limits, above OCUDU's.
_MAX_ANTENNAS, _MAX_BAND = 256, 2**16 - 1


def read_mcs_tables(cell: Section) -> tuple[McsTable, McsTable]:
    tables: tuple[McsTable, ...] = get_args(McsTable)
    return (
        cell.choice("pdsch.mcs_table", "qam256", tables),
        cell.choice("pusch.mcs_table", "qam256", tables),
    )


def read_carrier(cell: Section, tdd: Section, custom_bands: Sequence[Section]) -> Carrier:
    """Return a cell's carrier. `tdd` is its `tdd_ul_dl_cfg`, which counts only in a TDD band."""
    is_tdd = _is_tdd(cell, custom_bands)
    scs_khz = cell.value("common_scs", 15, _scs_khz, "15, 30 or 60, as Tandem models FR1 only")
    bandwidth_mhz = cell.value("channel_bandwidth_MHz", 20, int, "an integer")
    pattern, special_slot = _tdd_pattern(tdd) if is_tdd else (None, DEFAULT_SPECIAL_SLOT)
    dl_layers = _layers(cell, "nof_antennas_dl", "pdsch.max_rank")
    ul_layers = _layers(cell, "nof_antennas_ul", "pusch.max_rank")
    if cell.flag("pusch.enable_transform_precoding", False):
        ul_layers = 1
    try:
        Carrier(bandwidth_mhz=bandwidth_mhz, scs_khz=scs_khz)
    except ValueError as error:
        raise cell.error("channel_bandwidth_MHz", str(error)) from None
    try:
        return Carrier(
            bandwidth_mhz=bandwidth_mhz,
            scs_khz=scs_khz,
            tdd_pattern=pattern,
            special_slot=special_slot,
            dl_layers=dl_layers,
            ul_layers=ul_layers,
            cqi_table="256qam" if read_mcs_tables(cell)[0] == "qam256" else "64qam",
        )
    except ValueError as error:
        raise cell.error("tdd_ul_dl_cfg", f"gives the slots {pattern}, but {error}") from None


def _scs_khz(text: str) -> int:
    """OCUDU takes the leading number, in kHz or Hz: 30, 30kHz and 30000 are the same."""
    if not (spacing := re.match("0*(15|30|60)(000)?(?![0-9])", text)):
        raise ValueError
    return int(spacing[1])


def _layers(cell: Section, antennas_key: str, rank_key: str) -> int:
    antennas = cell.integer(antennas_key, 1, 1, _MAX_ANTENNAS)
    return min(antennas, cell.integer(rank_key, antennas, 1, _MAX_ANTENNAS), _MAX_LAYERS)


def _is_tdd(cell: Section, custom_bands: Sequence[Section]) -> bool:
    arfcn = cell.integer("dl_arfcn", 536_020, 0, _MAX_ARFCN)
    is_derived = cell.text("band", "") in ("", "auto")
    band = None if is_derived else cell.integer("band", 0, 1, _MAX_BAND, int)
    not_fr1 = "is in FR2, and Tandem models carriers in FR1 only"
    if arfcn >= _FR2_ARFCN:
        raise cell.error("dl_arfcn", not_fr1)
    mhz = arfcn * 5 / 1000 if arfcn < _ARFCN_3_GHZ else 3000 + (arfcn - _ARFCN_3_GHZ) * 15 / 1000
    for custom in custom_bands:
        low_mhz = custom.value("dl_freq_min", 0.0, float, "in MHz")
        high_mhz = custom.value("dl_freq_max", 0.0, float, "in MHz")
        number = custom.integer("band_nr", 0, 1, _MAX_BAND)
        if band == number or (is_derived and low_mhz <= mhz <= high_mhz):
            return not custom.has("ul_freq_min")
    if band is None:
        is_fdd = any(arfcn in raster for raster in _FDD_ARFCNS)
        return not is_fdd and any(first <= arfcn <= last for first, last in _TDD_ARFCNS)
    if band >= _FR2_BAND:
        raise cell.error("band", not_fr1)
    return band in _TDD_BANDS


def _tdd_pattern(tdd: Section) -> tuple[str, tuple[int, ...]]:
    """Return the slots as letters, and the special slot's downlink, guard and uplink symbols.

    A `Carrier` has one kind of special slot, and no empty slots. So further flexible slots are
    written as D, and the special slot is the one that brings each direction's share nearest.
    """
    second = tdd.section("pattern2")
    pattern, downlink, uplink, num_empty = "", 0, 0, 0
    for part in (tdd, second) if second.is_present else (tdd,):
        period = part.integer("dl_ul_tx_period", 10, 2, 80)
        dl_slots = part.integer("nof_dl_slots", 6, 0, 80)
        ul_slots = part.integer("nof_ul_slots", 3, 0, 80)
        flexible = period - dl_slots - ul_slots
        if flexible < (1 if ul_slots else 0):
            cause = f"{period} slots cannot hold {dl_slots} downlink, {ul_slots} uplink and a guard"
            raise part.error("dl_ul_tx_period", cause)
        if flexible:
            pattern += "D" * (dl_slots + flexible - 1) + "S" + "U" * ul_slots
            downlink += part.integer("nof_dl_symbols", 8, 0, _SYMBOLS - 1)
            uplink += part.integer("nof_ul_symbols", 0, 0, _SYMBOLS - 1)
            num_empty += flexible - 1
        else:
            pattern += "D" * dl_slots
    downlink -= num_empty * _SYMBOLS
    if downlink < 0:
        excess = -downlink / (_SYMBOLS * len(pattern))
        cause = f"Tandem counts unused flexible slots as downlink, {excess:.0%} of the time"
        log.warning("%s", tdd.error("dl_ul_tx_period", cause))
    downlink, uplink = (max(n, 0) // max(pattern.count("S"), 1) for n in (downlink, uplink))
    return pattern, (downlink, _SYMBOLS - downlink - uplink, uplink)
