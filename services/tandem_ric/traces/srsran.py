"""The conventions of srsUE's and srsENB's metrics files.

They are written by srsue/src/metrics_csv.cc and srsenb/src/metrics_csv.cc in srsran/srsRAN_4G.
Rates are in bit/s. srsUE writes the time in ms and a row for each carrier. srsENB, and srsUE before
it had such rows, write the report's number, which is in seconds at the default period. SCOPE's
srsENB writes epoch ms.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.formats import SRSENB
from tandem_ric.traces.grid import typical_step_ms
from tandem_ric.traces.samples import Samples
from tandem_ric.traces.table import Table

# Epoch times in ms have been above this since 1973.
_MIN_EPOCH_MS = 1e11


def as_measured(table: Table, samples: Samples, assumed: Counter[Assumption]) -> Samples:
    """Return one sample for each report, with appended runs one after the other."""
    is_cell = table.header.format == SRSENB
    assumed[Assumption.CELL_TOTAL] += is_cell
    time_ms = samples.time_ms
    step_ms = typical_step_ms(np.sort(time_ms)) or 0.0
    has_unit = table.header.columns["time"].factor is not None or time_ms[0] >= _MIN_EPOCH_MS
    if not has_unit and (is_cell or 0 < step_ms <= 1):
        assumed[Assumption.REPORT_NUMBERS] += 1
        time_ms, step_ms = time_ms * 1e3, step_ms * 1e3

    carriers = np.zeros(time_ms.size, dtype=np.int64)
    if "carrier" in table.header.columns:
        carriers = table.cells["carrier"].gather(samples.rows).rank("dense").to_numpy()
    restarts = _restarts(time_ms, carriers, step_ms)
    assumed[Assumption.RESTART] += restarts.size
    shifts_ms = np.zeros(time_ms.size)
    shifts_ms[restarts] = time_ms[restarts - 1] + step_ms - time_ms[restarts]
    samples = replace(samples, time_ms=time_ms + shifts_ms.cumsum())

    if (carriers == carriers[0]).all():
        return samples
    assumed[Assumption.CARRIERS] += 1
    return _sum_of_carriers(samples, carriers)


def _restarts(
    time_ms: NDArray[np.float64], carriers: NDArray[np.int64], step_ms: float
) -> NDArray[np.int64]:
    """Return the rows at which the time falls back to its start, as metrics_csv_append makes it."""
    at_start = (time_ms <= time_ms.min() + step_ms / 2) & (carriers == carriers[0])
    # A file that does not begin with its earliest time is merely out of order.
    return np.flatnonzero(at_start[0] & at_start[1:] & (np.diff(time_ms) < 0)) + 1


def _sum_of_carriers(samples: Samples, carriers: NDArray[np.int64]) -> Samples:
    dl, ul = samples.kbps
    values = {"time": samples.time_ms, "dl": dl, "ul": ul, "cqi": samples.cqi}
    rates = pl.col("dl", "ul")
    reports = (
        pl.DataFrame({"row": samples.rows, "carrier": carriers, **values}, nan_to_null=True)
        # A row that is there twice is not another carrier.
        .group_by("time", "carrier", maintain_order=True)
        .agg(pl.col("row", "cqi").first(), rates.mean())
        .group_by("time", maintain_order=True)
        .agg(pl.col("row", "cqi").first(), pl.when(rates.count() > 0).then(rates.sum()))
    )
    return Samples(
        reports["row"].to_numpy(),
        reports["time"].to_numpy(),
        np.stack([reports["dl"].to_numpy(), reports["ul"].to_numpy()]),
        reports["cqi"].to_numpy(),
    )
