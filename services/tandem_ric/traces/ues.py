"""Group a table's rows by UE, and read the labels that a UE's rows share."""

import unicodedata

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.traces.table import Table
from tandem_ric.traces.values import MISSING

# As a spreadsheet saves a long number, such as 1.01E+12.
EXPONENT_FORM = r"^\d([.,]\d+)?[eE]\+\d+$"
ROUNDED_ID = "which a spreadsheet has rounded; save the column as text"


def ue_ids(table: Table) -> pl.Series | None:
    """Return each row's UE id, or None if the table has none. Rounded ids are refused."""
    if "ue" not in table.header.columns:
        return None
    table.refuse(table.cells["ue"].str.contains(EXPONENT_FORM), "ue", ROUNDED_ID)
    return table.cells["ue"]


def rows_by_ue(table: Table, ues: pl.Series | None) -> list[tuple[str, NDArray[np.int64]]]:
    """Return each UE's id and rows; the id is empty if the file has only one UE."""
    if ues is None or (ues == ues[0]).all():
        return [("", np.arange(table.cells.height))]
    table.refuse(ues == "", "ue", "but other rows name their UE")
    spellings: dict[str, str] = {}
    for ue in ues.unique(maintain_order=True):
        first = spellings.setdefault(unicodedata.normalize("NFKC", ue).casefold().rstrip("."), ue)
        if first != ue:
            table.refuse(ues == ue, "ue", f"but earlier it is {first!r}; spell one UE in one way")
    groups = pl.DataFrame({"ue": ues}).with_row_index("row").group_by("ue").agg("row").sort("ue")
    return [
        (ue, rows.to_numpy().astype(np.int64))
        for ue, rows in zip(groups["ue"], groups["row"], strict=True)
    ]


def label_of(table: Table, role: str, rows: NDArray[np.int64]) -> str | None:
    """Return the one value that a UE's rows give for `role`; some rows may leave it empty."""
    if role not in table.header.columns:
        return None
    cells = table.cells[role].gather(rows)
    labels: list[str] = [c for c in cells.unique(maintain_order=True) if c.lower() not in MISSING]
    for label in labels[1:]:
        if label.casefold() != labels[0].casefold():
            row = int(rows[(cells == label).arg_true()[0]])
            raise table.error(
                row, f"{role} changes from {labels[0]!r} to {label!r}; give each its own ue"
            )
    return labels[0] if labels else None
