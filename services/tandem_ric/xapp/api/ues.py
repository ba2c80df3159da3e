"""REST for a gNB's UEs: the slice that each is in, and the operator's entries on that."""

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel

from tandem_ric.interfaces.http.access import requester
from tandem_ric.interfaces.logs import audit
from tandem_ric.interfaces.ocudu.ue_table import UeEntry, check_entries
from tandem_ric.xapp.state.ue_slices import Source, UeSlices


class UeView(BaseModel):
    """A UE of the last report. What is not known is null.

    `cell` is an NR cell identity, and `f1ap_id` the gNB-CU UE F1AP ID. `source` is what named its
    slice. If `slice` is null, the UE counts as `unassigned`, and `reason` says why.
    """

    rnti: int | None
    f1ap_id: int | None
    cell: int | None
    pci: int | None
    slice: str | None
    source: Source | None
    reason: str | None


def ue_routes(node_id: str, ue_slices: UeSlices) -> APIRouter:
    gnb = node_id

    async def check_node(node_id: str) -> None:
        if node_id != gnb:
            raise HTTPException(404, f"UEs' slices are kept only for node {gnb}")

    router = APIRouter(
        prefix="/v1/nodes/{node_id}", tags=["nodes"], dependencies=[Depends(check_node)]
    )

    @router.get("/ues")
    async def list_ues() -> list[UeView]:
        """Empty while the gNB is not connected."""
        views = []
        for ue in ue_slices.placements():
            cell = None if ue.cell is None else ue_slices.config.cells[ue.cell]
            names = {"cell": cell and cell.nci, "pci": cell and cell.pci}
            views.append(UeView.model_validate(ue._asdict() | names))
        return views

    @router.get("/ue-slices", response_model_exclude_none=True)
    async def list_entries() -> list[UeEntry]:
        return list(ue_slices.rest_entries)

    @router.put("/ue-slices", response_model_exclude_none=True)
    async def replace_entries(request: Request, entries: list[UeEntry]) -> list[UeEntry]:
        """These go before the file and the F1AP log.

        They last until the xApp stops or, unless they are for test UEs, the gNB disconnects.
        """
        placed = ((f"body.{i}", entry) for i, entry in enumerate(entries))
        ue_slices.set_rest_entries(check_entries(placed, ue_slices.config))
        count = len(ue_slices.rest_entries)
        audit.info("%s set the slices of %d UEs on node %s", requester(request), count, gnb)
        return list(ue_slices.rest_entries)

    return router
