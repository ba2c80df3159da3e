"""Reads a gNB's own YAML, of OCUDU's `odu` or `gnb`. Defaults and ranges are OCUDU 26.04's.

Keys that Tandem has no use for are passed over.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from tandem_ric.core.topology import MAX_SLICES, Plmn, SliceId, TrackingArea
from tandem_ric.interfaces.ocudu.carrier_options import read_carrier, read_mcs_tables
from tandem_ric.interfaces.ocudu.config import MAX_PCI, MAX_RNTI, CellConfig, GnbConfig, SliceConfig
from tandem_ric.interfaces.ocudu.yaml_options import Section, c_integer
from tandem_ric.validation import CELL_ID_BITS

_SWITCHES = {
    "remote_control.enabled": False,
    "metrics.enable_json": False,
    "metrics.layers.enable_sched": True,
    "metrics.layers.enable_sched_ue": True,
    "metrics.layers.enable_rlc": False,
    "metrics.layers.enable_mac": False,
    "e2.enable_du_e2": False,
    "e2.e2sm_kpm_enabled": False,
    "e2.e2sm_rc_enabled": False,
    "e2.e2sm_ccc_enabled": False,
}
# O-RAN's near-RT loop takes 10 ms to 1 s, and so does a tick.
_MIN_PERIOD_MS, _MAX_PERIOD_MS = 10, 1000
# Design limits, above OCUDU's. One of a node's slices is kept for the UEs of no known slice.
_MAX_CELLS, _MAX_CUSTOM_BANDS, _MAX_SLICES = 64, 64, MAX_SLICES - 1
# 3GPP TS 23.003: an SD and a TAC have 24 bits, and the SD of all ones means none.
_MAX_24_BITS = 0xFFFFFF
# TS 38.473, 9.3.1.9.
_MAX_DU_ID = 2**36 - 1


def read_config(paths: Sequence[Path]) -> GnbConfig:
    """Read the files of `odu -c A -c B`, where B overrides A.

    Raises:
        InputError: With the file, the dotted key and the cause.
    """
    root = Section.read(paths)
    common = root.section("cell_cfg")
    own_sections = root.items("cells", _MAX_CELLS)
    if not own_sections and not common.is_present:
        raise root.error("cell_cfg", "is missing, as is `cells`; give each file that the gNB takes")
    gnb_id_bits = root.integer("gnb_id_bit_length", 22, 22, 32)
    gnb_id = root.integer("gnb_id", 411, 0, 2**gnb_id_bits - 1)
    own_sections = own_sections or [common]
    area = _shared_area([own.over(common) for own in own_sections])
    cells = _cells(root, own_sections, area.plmn, gnb_id, CELL_ID_BITS["nr"] - gnb_id_bits)
    config = GnbConfig(
        gnb_id=gnb_id,
        gnb_id_bits=gnb_id_bits,
        du_id=root.integer("gnb_du_id", 0, 0, _MAX_DU_ID),
        area=area,
        cells=cells,
        report_period_ms=_report_period_ms(root),
        test_rntis=_test_rntis(root.section("test_mode.test_ue"), len(cells)),
        is_enabled={key: root.flag(key, default) for key, default in _SWITCHES.items()},
        f1ap_log=_f1ap_log(root),
    )
    if len(config.slice_ids) > _MAX_SLICES:
        raise root.error("cells", f"must have at most {_MAX_SLICES} different slices in all")
    return config


def _plmn(text: str) -> Plmn:
    if not re.fullmatch("[0-9]{5,6}", text):
        raise ValueError
    return Plmn(text[:3], text[3:])


def _tac(text: str) -> int:
    """Unlike other integers, a TAC is decimal even after a leading 0."""
    return int(text) if text.isdigit() else c_integer(text)


def _shared_area(cells: Sequence[Section]) -> TrackingArea:
    plmns = [c.value("plmn", Plmn("001", "01"), _plmn, "5 or 6 digits") for c in cells]
    tacs = [c.integer("tac", 7, 1, _MAX_24_BITS, _tac) for c in cells]
    for cell, plmn, tac in zip(cells, plmns, tacs, strict=True):
        if (plmn, tac) != (plmns[0], tacs[0]):
            cause = "differs from the first cell's, but Tandem takes one PLMN and TAC for a node"
            raise cell.error("plmn" if plmn != plmns[0] else "tac", cause)
    return TrackingArea(plmns[0], f"{tacs[0]:06x}")


def _cells(
    root: Section, own_sections: Sequence[Section], plmn: Plmn, gnb_id: int, sector_bits: int
) -> tuple[CellConfig, ...]:
    common = root.section("cell_cfg")
    custom_bands = root.items("custom_freq_bands", _MAX_CUSTOM_BANDS)
    common_tdd = last_tdd = common.section("tdd_ul_dl_cfg")
    cells: list[CellConfig] = []
    next_sector = 0
    for own in own_sections:
        cell = own.over(common)
        sector = cell.integer("sector_id", next_sector, 0, 2**sector_bits - 1)
        next_sector = max(next_sector, sector + 1)
        nci, pci = (gnb_id << sector_bits) + sector, cell.integer("pci", 1, 0, MAX_PCI)
        if sector >> sector_bits or any(nci == other.nci for other in cells):
            raise cell.error("sector_id", f"must differ between cells, and fit {sector_bits} bits")
        if any(pci == other.pci for other in cells):
            raise cell.error("pci", f"two cells have {pci}, so their reports cannot be told apart")
        # What a cell's own TDD section omits, OCUDU takes from the last such section that it read.
        if (tdd := own.section("tdd_ul_dl_cfg")).is_present:
            tdd = last_tdd = tdd.over(last_tdd)
        carrier = read_carrier(cell, tdd if tdd.is_present else common_tdd, custom_bands)
        slices = _slices(own, common, plmn)
        tables = read_mcs_tables(cell)
        cells.append(
            CellConfig(nci=nci, pci=pci, carrier=carrier, mcs_tables=tables, slices=slices)
        )
    return tuple(cells)


def _slices(own: Section, common: Section, plmn: Plmn) -> tuple[SliceConfig, ...]:
    """A cell's n-th slice takes what it omits from the n-th of `cell_cfg`, whatever their ids."""
    defaults = common.items("slicing", _MAX_SLICES)
    slices: dict[SliceId, SliceConfig] = {}
    for i, item in enumerate(own.items("slicing", _MAX_SLICES) or defaults):
        section = item.over(defaults[i]) if i < len(defaults) else item
        sd = section.integer("sd", _MAX_24_BITS, 0, _MAX_24_BITS)
        slice_id = SliceId(plmn, section.integer("sst", 0, 0, 255), f"{sd:06x}")
        if slice_id in slices:
            raise section.error("sst", f"the cell has {slice_id} twice")
        dedicated = section.integer("sched_cfg.ded_prb_policy_ratio", 0, 0, 100)
        minimum = section.integer("sched_cfg.min_prb_policy_ratio", 0, 0, 100)
        maximum = section.integer("sched_cfg.max_prb_policy_ratio", 100, 1, 100)
        if not dedicated <= minimum <= maximum:
            cause = f"needs dedicated ≤ min ≤ max, but has {dedicated}, {minimum} and {maximum}"
            raise section.error("sched_cfg", cause)
        slices[slice_id] = SliceConfig(slice_id, dedicated, minimum, maximum)
    return tuple(slices.values())


def _report_period_ms(root: Section) -> int:
    key = "metrics.periodicity.du_report_period"
    period_ms = root.value(key, 1000, c_integer, "an integer")
    if not _MIN_PERIOD_MS <= period_ms <= _MAX_PERIOD_MS:
        allowed = f"{_MIN_PERIOD_MS} to {_MAX_PERIOD_MS} ms"
        raise root.error(key, f"is Tandem's tick, so set it to {allowed}, such as 100")
    return period_ms


def _test_rntis(test_ue: Section, num_cells: int) -> range:
    """RNTI 0 turns test mode off, whatever else the section holds."""
    first = test_ue.integer("rnti", 0, 0, MAX_RNTI)
    per_cell = test_ue.integer("nof_ues", 1, 1, MAX_RNTI)
    return range(first, first + per_cell * num_cells) if first else range(0)


def _f1ap_log(root: Section) -> Path | None:
    level = root.text("log.f1ap_level", root.text("log.all_level", "warning"))
    # Each application has its own default, and only `odu` takes these sections.
    application = "du" if root.has("f1ap") or root.has("f1u") else "gnb"
    name = root.text("log.filename", f"/tmp/{application}.log")
    # The level alone decides: `f1ap_json_enabled` has an effect only on the CU's side of F1.
    return Path(name) if level.lower() == "debug" and name != "stdout" else None
