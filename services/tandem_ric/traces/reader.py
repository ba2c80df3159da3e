"""Make one trace per UE from a file's table, by the conventions of its format."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.traces import applications, gnettrack, grid
from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.formats import PLAIN, SCOPE
from tandem_ric.traces.model import APPLICATIONS, MAX_CQI, NotATraceError, RowCounts, Trace
from tandem_ric.traces.sources import SourceFile
from tandem_ric.traces.table import Table, read_table
from tandem_ric.traces.values import MISSING, has_decimal_commas, read_numbers, read_times_ms

# The lowest CQI and uplink rate, in Mbit/s, that SCOPE logs. The CQI then is unknown.
_SCOPE_FLOOR = 0.1
# Design limit: 1 Tbit/s is beyond any UE, and points to a wrong column or unit.
_MAX_KBPS = 1e9
# One timestamp gives no spacing. Chosen: the step of the Raca set.
_SINGLE_ROW_STEP_MS = 1000


@dataclass(frozen=True)
class ParsedLog:
    """One file's format and traces. A trace is named after its UE, if the file has several."""

    format: str
    traces: list[tuple[Trace, RowCounts]]
    assumed: Counter[Assumption]


@dataclass(frozen=True)
class _Samples:
    """A table's values by row, with NaN for missing: kbps is (2, num_rows)."""

    time_ms: NDArray[np.float64]
    kbps: NDArray[np.float64]
    cqi: NDArray[np.float64]
    pinged: NDArray[np.bool_]


def read_log(file: SourceFile, text: str, mapping: Mapping[str, str]) -> ParsedLog:
    """Parse `text`, the content of `file`. `mapping` gives the user's header for column names."""
    table = read_table(text, mapping, str(file.location))
    samples = _read_samples(table)
    # A SCOPE log's application is inferred from its traffic, and never from its folders.
    folders = () if table.header.format == SCOPE else file.location.absolute().parent.parts
    from_folder = applications.application_from_folders(folders)
    assumed: Counter[Assumption] = Counter()
    if table.header.format == SCOPE:
        assumed[Assumption.UPLINK_FLOOR] = int((samples.kbps[1] == _SCOPE_FLOOR * 1e3).sum())
    traces = [
        _trace(table, samples, ue, rows, from_folder, assumed) for ue, rows in _rows_by_ue(table)
    ]
    if table.cut_off:
        traces[-1] = (traces[-1][0], replace(traces[-1][1], cut_off_lines=1))
    return ParsedLog(table.header.format, traces, assumed)


def _read_samples(table: Table) -> _Samples:
    decimal_commas = has_decimal_commas(table)
    time_ms = read_times_ms(table, decimal_commas=decimal_commas)
    dl, ul, cqi = (
        read_numbers(table, role, decimal_commas=decimal_commas) for role in ("dl", "ul", "cqi")
    )
    if np.isnan(dl).all():
        raise NotATraceError(f"column {table.header.columns['dl'].header!r} has no values")
    if table.header.format == SCOPE:
        cqi[cqi == _SCOPE_FLOOR] = np.nan
    for role, rates in (("dl", dl), ("ul", ul)):
        if column := table.header.columns.get(role):
            factor = column.factor or 1.0
            bad = (rates < 0) | (rates > _MAX_KBPS / factor)
            table.refuse(pl.Series(bad), role, "but a rate lies between 0 and 1 Tbit/s")
            rates *= factor
    out_of_range = (cqi < 0) | (cqi > MAX_CQI)
    if table.header.format == PLAIN:
        table.refuse(pl.Series(out_of_range), "cqi", f"but a CQI lies between 0 and {MAX_CQI}")
    # Phones report an unknown CQI as -1 or as the largest integer.
    cqi[out_of_range] = np.nan
    pinged = np.zeros(dl.size, dtype=np.bool_)
    if "ping" in table.header.columns:
        pinged = ~table.cells["ping"].str.to_lowercase().is_in(MISSING).to_numpy()
    return _Samples(time_ms, np.stack([dl, ul]), cqi, pinged)


def _rows_by_ue(table: Table) -> list[tuple[str, NDArray[np.int64]]]:
    """Return each UE's id and rows; the id is empty if the file has only one UE."""
    all_rows = [("", np.arange(table.cells.height))]
    if "ue" not in table.header.columns:
        return all_rows
    ues = table.cells["ue"]
    table.refuse(
        ues.str.contains(r"^\d[.,]\d+[eE]\+\d+$"),
        "ue",
        "which a spreadsheet has rounded; save the column as text",
    )
    if (ues == ues[0]).all():
        return all_rows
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


def _trace(
    table: Table,
    samples: _Samples,
    ue: str,
    rows: NDArray[np.int64],
    from_folder: str | None,
    assumed: Counter[Assumption],
) -> tuple[Trace, RowCounts]:
    ordered = rows[np.argsort(samples.time_ms[rows], kind="stable")]
    time_ms, kbps, cqi = samples.time_ms[ordered], samples.kbps[:, ordered], samples.cqi[ordered]
    time_grid = grid.make_grid(time_ms, _step_ms(table, time_ms, int(rows[0])))
    application = _labelled_application(table, rows) or from_folder
    if application is None and table.header.format == SCOPE:
        application = applications.application_from_traffic(kbps[0], time_grid.step_ms)
    paused = gnettrack.ping_pauses(kbps[0], samples.pinged[ordered])
    assumed[Assumption.PING_PAUSE] += int(paused.sum())
    trace = Trace(
        name=ue,
        application=application,
        step_ms=time_grid.step_ms,
        kbps=grid.rates_on_grid(time_grid, gnettrack.fill_pauses(kbps, paused)),
        cqi=grid.cqi_on_grid(time_grid, cqi),
        slice_name=_label(table, "slice", rows),
    )
    counts = RowCounts(
        rows=rows.size,
        dl_kbps_sum=float(np.nansum(kbps[0])),
        ul_kbps_sum=float(np.nansum(kbps[1])),
        missing_dl=int(np.isnan(kbps[0]).sum()),
        missing_ul=int(np.isnan(kbps[1]).sum()),
        missing_cqi=int(np.isnan(cqi).sum()),
        repeated_stamps=int((np.diff(time_ms) == 0).sum()),
        unordered_stamps=int((np.diff(samples.time_ms[rows]) < 0).sum()),
        long_gaps=time_grid.long_gaps,
    )
    return trace, counts


def _step_ms(table: Table, time_ms: NDArray[np.float64], first_row: int) -> int:
    step_ms = grid.typical_step_ms(time_ms)
    if step_ms is None and time_ms.size <= 2:
        return _SINGLE_ROW_STEP_MS
    if step_ms is None:
        raise table.error(first_row, f"all {time_ms.size} rows of this UE have the same time")
    if round(step_ms) < 1:
        raise table.error(first_row, "rows are under 1 ms apart; are the times in seconds?")
    return round(step_ms)


def _labelled_application(table: Table, rows: NDArray[np.int64]) -> str | None:
    label = _label(table, "application", rows)
    if label is None:
        return None
    application = applications.application_from_label(label)
    if application is None:
        cause = f"but it must be empty or one of {', '.join(APPLICATIONS)}"
        table.refuse(table.cells["application"] == label, "application", cause)
    return application


def _label(table: Table, role: str, rows: NDArray[np.int64]) -> str | None:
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
