"""Make one trace per UE from a file's table, and count what that assumed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tandem_ric.traces import applications, gnettrack, grid, scope, srsran, tracker, ues
from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.formats import SCOPE, SRSENB, SRSUE, TRACKER
from tandem_ric.traces.model import APPLICATIONS, RowCounts, Trace
from tandem_ric.traces.parsed import ParsedLog
from tandem_ric.traces.samples import Samples, read_samples
from tandem_ric.traces.sources import SourceFile
from tandem_ric.traces.table import Table, read_table
from tandem_ric.traces.values import MISSING

# Format -> the function that applies its logger's conventions to one UE's samples.
_CONVENTIONS = {
    SCOPE: scope.as_measured,
    SRSUE: srsran.as_measured,
    SRSENB: srsran.as_measured,
    TRACKER: tracker.as_measured,
}
# One timestamp gives no spacing. Chosen: the step of the Raca set.
_SINGLE_ROW_STEP_MS = 1000
# Chosen: ms that are read as seconds give such a step if they were 10 or more apart.
_SUSPECT_STEP_MS = 10_000


def read_log(file: SourceFile, text: str, mapping: Mapping[str, str]) -> ParsedLog:
    """Parse `text`, the content of `file`. `mapping` gives the user's header for column names."""
    table = read_table(text, mapping, str(file.location))
    samples = read_samples(table)
    log_format = table.header.format
    assumed: Counter[Assumption] = Counter()
    ids = scope.ue_ids(table, samples, assumed) if log_format == SCOPE else ues.ue_ids(table)
    traces = []
    for ue, rows in ues.rows_by_ue(table, ids):
        own = samples.take(rows) if ue else samples
        if as_measured := _CONVENTIONS.get(log_format):
            own = as_measured(table, own, assumed)
        traces.append(_trace(table, own, ue, assumed))
    if table.cut_off:
        traces[-1] = (traces[-1][0], replace(traces[-1][1], cut_off_lines=1))
        assumed[Assumption.CUT_OFF_LINE] += 1
    return ParsedLog(log_format, traces, assumed)


def _trace(
    table: Table, samples: Samples, ue: str, assumed: Counter[Assumption]
) -> tuple[Trace, RowCounts]:
    unordered = int((np.diff(samples.time_ms) < 0).sum())
    ordered = samples.in_time_order() if unordered else samples
    time_grid = grid.make_grid(ordered.time_ms, _step_ms(table, ordered, assumed))
    kbps = _without_ping_pauses(table, ordered, assumed)
    trace = Trace(
        name=ue,
        application=_application(table, samples, time_grid.step_ms, assumed),
        step_ms=time_grid.step_ms,
        kbps=grid.rates_on_grid(time_grid, kbps),
        cqi=grid.cqi_on_grid(time_grid, ordered.cqi),
        slice_name=ues.label_of(table, "slice", samples.rows),
    )
    missing_dl, missing_ul = np.isnan(samples.kbps).sum(axis=1)
    counts = RowCounts(
        rows=samples.rows.size,
        dl_kbps_sum=float(np.nansum(ordered.kbps[0])),
        ul_kbps_sum=float(np.nansum(ordered.kbps[1])),
        missing_dl=int(missing_dl),
        missing_ul=int(missing_ul),
        missing_cqi=int(np.isnan(samples.cqi).sum()),
        repeated_stamps=int((np.diff(ordered.time_ms) == 0).sum()),
        unordered_stamps=unordered,
        long_gaps=time_grid.long_gaps,
    )
    assumed[Assumption.UNORDERED] += unordered
    assumed.update(_grid_assumptions(time_grid, kbps, ordered.cqi))
    return trace, counts


def _grid_assumptions(
    time_grid: grid.Grid, kbps: NDArray[np.float64], cqi: NDArray[np.float64]
) -> dict[Assumption, int]:
    """Count what `grid` does to these rows."""
    advances = np.diff(time_grid.indices)
    missing, missing_cqi = np.isnan(kbps), np.isnan(cqi)
    unlogged = missing.all(axis=1)
    known_cqi = cqi[~missing_cqi]
    return {
        Assumption.SHARED_STEP: int((advances == 0).sum()),
        Assumption.SHORT_GAP: int((advances - 1).clip(min=0).sum()),
        Assumption.LONG_GAP: time_grid.long_gaps,
        Assumption.NO_DOWNLINK: int(unlogged[0]),
        Assumption.NO_UPLINK: int(unlogged[1]),
        Assumption.MISSING_RATE: int(missing[~unlogged].any(axis=0).sum()),
        Assumption.NO_CQI: int(not known_cqi.size),
        Assumption.MISSING_CQI: int(missing_cqi.sum()) if known_cqi.size else 0,
        Assumption.ROUNDED_CQI: int((known_cqi != np.rint(known_cqi).clip(min=1)).sum()),
    }


def _without_ping_pauses(
    table: Table, ordered: Samples, assumed: Counter[Assumption]
) -> NDArray[np.float64]:
    if "ping" not in table.header.columns:
        return ordered.kbps
    cells = table.cells["ping"]
    results = [cell for cell in cells.unique() if cell.lower() not in MISSING]
    if not results:
        return ordered.kbps
    paused = gnettrack.ping_pauses(ordered.kbps[0], cells.is_in(results).to_numpy()[ordered.rows])
    assumed[Assumption.PING_PAUSE] += int(paused.sum())
    return gnettrack.fill_pauses(ordered.kbps, paused)


def _step_ms(table: Table, ordered: Samples, assumed: Counter[Assumption]) -> int:
    step_ms = grid.typical_step_ms(ordered.time_ms)
    first_row, num_rows = int(ordered.rows.min()), ordered.rows.size
    if step_ms is None and num_rows <= 2:
        assumed[Assumption.SINGLE_STAMP] += 1
        return _SINGLE_ROW_STEP_MS
    if step_ms is None:
        raise table.error(first_row, f"all {num_rows} rows of this UE have the same time")
    if round(step_ms) < 1:
        raise table.error(first_row, "rows are under 1 ms apart; are the times in seconds?")
    if step_ms >= _SUSPECT_STEP_MS and table.header.columns["time"].factor is None:
        in_seconds = (
            table.cells["time"][int(ordered.rows[-1])] == f"{ordered.time_ms[-1] / 1e3:.0f}"
        )
        assumed[Assumption.SECONDS] += in_seconds
    return round(step_ms)


def _application(
    table: Table, samples: Samples, step_ms: int, assumed: Counter[Assumption]
) -> str | None:
    label = ues.label_of(table, "application", samples.rows)
    if label is not None:
        application = applications.application_from_label(label)
        if application is None:
            cause = f"but it must be empty or one of {', '.join(APPLICATIONS)}"
            table.refuse(table.cells["application"] == label, "application", cause)
        return application
    if table.header.format == SCOPE:
        return scope.application_of(table, samples, step_ms, assumed)
    application = applications.application_from_folders(
        Path(table.location).absolute().parent.parts
    )
    assumed[Assumption.FOLDER_APPLICATION] += application is not None
    return application
