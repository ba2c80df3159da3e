"""The operator's word on which UE is in which slice, as REST takes it and as a CSV file.

rnti,pci,f1ap_id,slice
0x4601,,,1-000001
,,7,2
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tandem_ric.core.topology import SliceId
from tandem_ric.errors import InputError
from tandem_ric.interfaces.csv_table import IN_EITHER_BASE, MAX_SHOWN, TableFormat
from tandem_ric.interfaces.ocudu.config import MAX_PCI, MAX_RNTI, GnbConfig

# 3GPP TS 38.473, 9.3.1.4.
_MAX_F1AP_ID = 2**32 - 1
# The fields by their columns' names, in lower case and with words run together.
_COLUMNS = {
    "rnti": "rnti", "crnti": "rnti", "pci": "pci", "f1apid": "f1ap_id", "gnbcuuef1apid": "f1ap_id",
    "slice": "slice",
}  # fmt: skip


def slice_code(slice_id: SliceId) -> str:
    """Return a slice as SST or SST-SD, which is its name on a gNB."""
    return f"{slice_id.sst}-{slice_id.sd}" if slice_id.sd else str(slice_id.sst)


def _code(value: object) -> str:
    if not (code := re.fullmatch("([0-9]{1,3})(?:-([0-9a-f]{6}))?", str(value).lower())):
        shown = str(value)[:MAX_SHOWN]
        raise ValueError(f"must be SST or SST-SD, such as 1 or 1-000001, not {shown!r}")
    return f"{int(code[1])}-{code[2]}" if code[2] not in (None, "ffffff") else str(int(code[1]))


class UeEntry(BaseModel):
    """A UE's slice, as SST or SST-SD. Numbers may be text too, in decimal or in hex after 0x.

    The UE is named by its C-RNTI, by its gNB-CU UE F1AP ID, or by both. `pci` names its cell.
    """

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    rnti: Annotated[int, Field(ge=1, le=MAX_RNTI), IN_EITHER_BASE] | None = None
    pci: Annotated[int, Field(ge=0, le=MAX_PCI), IN_EITHER_BASE] | None = None
    f1ap_id: Annotated[int, Field(ge=0, le=_MAX_F1AP_ID), IN_EITHER_BASE] | None = None
    slice: Annotated[str, BeforeValidator(_code)]

    @model_validator(mode="after")
    def _names_a_ue(self) -> Self:
        if self.rnti is None and self.f1ap_id is None:
            raise ValueError("needs rnti or f1ap_id")
        return self


_FORMAT = TableFormat(
    UeEntry,
    _COLUMNS,
    lambda fields: "slice" in fields and ("rnti" in fields or "f1ap_id" in fields),
    needs="`slice`, and `rnti` or `f1ap_id`",
)


def check_entries(entries: Iterable[tuple[str, UeEntry]], config: GnbConfig) -> tuple[UeEntry, ...]:
    """Return entries without repeats. Each comes with its place, for the error.

    Raises:
        InputError: If one names a cell or slice that the gNB lacks, or a UE that another names.
    """
    codes = {cell.pci: [slice_code(s.slice_id) for s in cell.slices] for cell in config.cells}
    all_codes = list(map(slice_code, config.slice_ids))
    places: dict[UeEntry, str] = {}
    named: dict[tuple[int | None, ...], str] = {}
    for place, entry in entries:
        if entry in places:
            continue
        places[entry] = place
        if entry.pci is not None and entry.pci not in codes:
            pcis = ", ".join(map(str, codes))
            raise InputError(f"{place}: pci: no cell has {entry.pci} (there are {pcis})")
        if entry.slice not in (known := all_codes if entry.pci is None else codes[entry.pci]):
            whose = "the gNB" if entry.pci is None else "that cell"
            choices = ", ".join(known) or "none"
            raise InputError(f"{place}: slice: {whose} has no {entry.slice} (there are {choices})")
        # An F1AP id names one UE of the node, and an RNTI one UE in each cell.
        names: list[tuple[int | None, ...]] = [] if entry.f1ap_id is None else [(entry.f1ap_id,)]
        names += [(entry.rnti, pci) for pci in codes if entry.rnti and entry.pci in (None, pci)]
        for name in names:
            if (first := named.setdefault(name, place)) != place:
                raise InputError(f"{place}: names the same UE as {first}")
    return tuple(places)


def read_ue_table(path: Path, config: GnbConfig) -> tuple[UeEntry, ...]:
    """Read a CSV file in UTF-8. Other columns, and rows above the header, are passed over.

    Raises:
        InputError: With the file, the line and the cause.
    """
    return _FORMAT.read(path, lambda entries: check_entries(entries, config))
