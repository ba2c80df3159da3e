"""Identifiers of slices, cells and tracking areas in A1 policies (O-RAN A1TD v10.00, 6.3).

Each model converts to its counterpart in `core.topology` or `core.sla.statements`.
"""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tandem_ric.core import topology
from tandem_ric.core.sla.statements import Scope
from tandem_ric.interfaces.a1.schema import A1Object, one_of
from tandem_ric.validation import CELL_ID_BITS, Hex6, Mcc, Mnc, Sst


class PlmnId(A1Object):
    """A PLMN: its mobile country code and mobile network code (3GPP TS 23.003)."""

    mcc: Mcc
    mnc: Mnc

    def to_core(self) -> topology.Plmn:
        return topology.Plmn(self.mcc, self.mnc)


class SliceId(A1Object):
    """A network slice: a PLMN and an S-NSSAI (3GPP TS 23.003, 28.4.2).

    `sst` is the slice/service type, and `sd` the slice differentiator. An `sd` of FFFFFF is the
    same as none.
    """

    plmn_id: PlmnId
    sst: Sst
    sd: Hex6 | None = None

    def to_core(self) -> topology.SliceId:
        return topology.SliceId(self.plmn_id.to_core(), self.sst, self.sd)


class CId(A1Object):
    """A cell identity: either `ncI` for NR (36 bits) or `ecI` for E-UTRAN (28 bits)."""

    model_config = one_of("ncI", "ecI")

    nc_i: int | None = Field(None, ge=0, le=2 ** CELL_ID_BITS["nr"] - 1)
    ec_i: int | None = Field(None, ge=0, le=2 ** CELL_ID_BITS["lte"] - 1)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        return self.exactly_one_of("nc_i", "ec_i")


class CellId(A1Object):
    """A cell's global identity: its PLMN and its cell identity."""

    plmn_id: PlmnId
    c_id: CId

    def to_core(self) -> topology.CellId:
        if self.c_id.ec_i is not None:
            return topology.CellId(self.plmn_id.to_core(), "lte", self.c_id.ec_i)
        return topology.CellId(self.plmn_id.to_core(), "nr", self.c_id.nc_i or 0)


class TaI(A1Object):
    """A tracking area identity: a PLMN and a tracking area code."""

    plmn_id: PlmnId
    tac: Hex6

    def to_core(self) -> topology.TrackingArea:
        return topology.TrackingArea(self.plmn_id.to_core(), self.tac.lower())


CellIdList = Annotated[list[CellId], Field(min_length=1, max_length=topology.MAX_CELLS)]
TaIList = Annotated[list[TaI], Field(min_length=1, max_length=topology.MAX_CELLS)]


def scope_of(slice_id: SliceId, cells: CellIdList | None, areas: TaIList | None = None) -> Scope:
    return Scope(
        slice_id.to_core(),
        frozenset(cell.to_core() for cell in cells) if cells else None,
        frozenset(area.to_core() for area in areas) if areas else None,
    )


class SliceInCells(A1Object):
    """A slice, in the listed cells or else in all cells."""

    slice_id: SliceId
    cell_id_list: CellIdList | None = None
    """Without it, every cell that has the slice."""

    def to_core(self) -> Scope:
        return scope_of(self.slice_id, self.cell_id_list)


def scope_json(scope: Scope) -> dict[str, Any]:
    """Return the JSON of a `SliceInCells`."""
    plmn, sst, sd = scope.slice_id
    slice_id = {"plmnId": plmn._asdict(), "sst": sst} | ({"sd": sd} if sd else {})
    cells = [
        {"plmnId": cell.plmn._asdict(), "cId": {"ncI" if cell.rat == "nr" else "ecI": cell.number}}
        for cell in sorted(scope.cells or ())
    ]
    return {"sliceId": slice_id} | ({"cellIdList": cells} if cells else {})
