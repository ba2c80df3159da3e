"""How A1 policies name slices, cells and tracking areas."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tandem_ric.core import topology
from tandem_ric.core.sla.statements import Scope
from tandem_ric.interfaces.a1.schema import Object, one_of
from tandem_ric.validation import Hex6


class PlmnId(Object):
    mcc: str = Field(pattern=r"^[0-9]{3}$")
    mnc: str = Field(pattern=r"^[0-9]{2,3}$")

    def plain(self) -> topology.Plmn:
        return topology.Plmn(self.mcc, self.mnc)


class SliceId(Object):
    plmn_id: PlmnId
    sst: int = Field(ge=0, le=255)
    sd: Hex6 | None = None

    def plain(self) -> topology.SliceId:
        return topology.SliceId(self.plmn_id.plain(), self.sst, self.sd)


class CId(Object):
    model_config = one_of("ncI", "ecI")

    nc_i: int | None = Field(None, ge=0, le=2**36 - 1)
    ec_i: int | None = Field(None, ge=0, le=2**28 - 1)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        return self.exactly_one_of("nc_i", "ec_i")


class CellId(Object):
    plmn_id: PlmnId
    c_id: CId

    def plain(self) -> topology.CellId:
        if self.c_id.ec_i is not None:
            return topology.CellId(self.plmn_id.plain(), "lte", self.c_id.ec_i)
        return topology.CellId(self.plmn_id.plain(), "nr", self.c_id.nc_i or 0)


class TaI(Object):
    plmn_id: PlmnId
    tac: Hex6

    def plain(self) -> topology.TrackingArea:
        return topology.TrackingArea(self.plmn_id.plain(), self.tac.lower())


CellIdList = Annotated[list[CellId], Field(min_length=1, max_length=topology.MAX_CELLS)]
TaIList = Annotated[list[TaI], Field(min_length=1, max_length=topology.MAX_CELLS)]


def scope_of(slice_id: SliceId, cells: CellIdList | None, areas: TaIList | None = None) -> Scope:
    return Scope(
        slice_id.plain(),
        frozenset(cell.plain() for cell in cells) if cells else None,
        frozenset(area.plain() for area in areas) if areas else None,
    )


class SliceInCells(Object):
    slice_id: SliceId
    cell_id_list: CellIdList | None = None
    """Without it, every cell that has the slice."""

    def plain(self) -> Scope:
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
