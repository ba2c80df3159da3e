"""SCOPE logs as the DUAC paper uses them: by scenario, with the slicing actions that were taken."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tandem_ric.core.arrays import Floats
from tandem_ric.errors import InputError
from tandem_ric.traces import Trace
from tandem_ric.traces.model import NotATraceError
from tandem_ric.traces.reader import read_log
from tandem_ric.traces.sources import SourceFile, open_source

# The scenarios of the paper's section 5.3, by the folders of the COMMAG data set.
SCENARIOS = {
    "Scenario 1": ("slice_mixed", "rome_slow_close"),
    "Scenario 2": ("slice_mixed", "rome_static_close"),
    "Scenario 3": ("slice_traffic", "rome_static_far"),
}
COLUMNS = (
    "tx_brate downlink [Mbps]",
    "slice_prb",
    "scheduling_policy",
    "dl_mcs",
    "dl_cqi",
    "dl_buffer [bytes]",
)
RATE, ACTION = 0, slice(1, 3)

# A design limit, for time: of the thousands of files of a scenario, this many are taken, evenly.
_MOST_FILES = 60


class Logs(NamedTuple):
    """One scenario's UEs: their `COLUMNS` in time order, shape (rows, columns), and traces."""

    series: list[Floats]
    traces: list[Trace]


def _scenario_of(file: SourceFile) -> str | None:
    path = str(file.location.absolute())
    return next((name for name, words in SCENARIOS.items() if all(w in path for w in words)), None)


def _is_ue_log(file: SourceFile) -> bool:
    with file.open() as stream:
        return file.name.suffix == ".gz" or COLUMNS[RATE].encode() in stream.readline()


def _read(file: SourceFile, logs: Logs) -> None:
    try:
        text = file.read_text()
        log = read_log(file, text, {})
        table = pl.read_csv(text.encode(), infer_schema=False, truncate_ragged_lines=True)
        numbers = table.select(pl.col("IMSI", "Timestamp", *COLUMNS).cast(float, strict=False))
    except (NotATraceError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.location}: not a SCOPE log with slicing: {cause}") from error
    for ue in numbers.drop_nulls().drop_nans().sort("Timestamp").partition_by("IMSI"):
        logs.series.append(ue.select(COLUMNS).to_numpy())
    # The data set has a file for each UE. Naming them so splits a joined copy in the same way.
    logs.traces.extend(replace(t, name=f"{file.name}/{t.name}") for t, _ in log.traces)


def read_scenarios(path: Path) -> dict[str, Logs]:
    """Return the paper's scenarios found under `path`; if there are none, all its logs as one."""
    with open_source(path) as (files, _):
        groups = {name: [f for f in files if _scenario_of(f) == name] for name in SCENARIOS}
        found = {}
        for name, group in (groups if any(groups.values()) else {"SCOPE logs": files}).items():
            ue_logs = [file for file in group if _is_ue_log(file)]
            logs = Logs([], [])
            for index in np.linspace(0, len(ue_logs) - 1, min(len(ue_logs), _MOST_FILES)):
                _read(ue_logs[round(index)], logs)
            if logs.series:
                found[name] = logs
    if not found:
        raise InputError(f"--scope-logs {path}: no SCOPE log of a UE's metrics is there")
    return found
