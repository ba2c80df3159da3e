"""The conventions of SCOPE logs, and the repair of those that a spreadsheet has rounded.

SCOPE logged COMMAG, ColO-RAN and TRACTOR. Its rows are written by
radio_code/srsLTE/srsenb/src/metrics_functions.cc in wineslab/colosseum-scope.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.traces import applications
from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.samples import Samples
from tandem_ric.traces.table import Table
from tandem_ric.traces.ues import EXPONENT_FORM, ROUNDED_ID

# The logger raises a lower CQI, and a lower uplink rate in Mbit/s other than 0, to this value.
_FLOOR = 0.1
# metrics_period_secs in SCOPE's radio_code/srslte_config/enb.conf.
_PERIOD_MS = 250
# A rounded IMSI, also once it is saved as a whole number again: spreadsheets keep 6 digits.
_ROUNDED_IMSI = rf"{EXPONENT_FORM}|^[1-9]\d{{5}}0{{7,}}$"
# The logger names a UE's file after its IMSI, which has 13 to 15 digits without leading zeros.
_ONE_UE_FILE = re.compile(r"\d{13,15}_metrics")
# Chosen: with two UEs about half the rows overlap, and after a reconnection only a few do.
_MAX_OVERLAP_SHARE = 0.1


def ue_ids(table: Table, samples: Samples, assumed: Counter[Assumption]) -> pl.Series | None:
    """Return each row's UE id, with the RNTI added where several UEs may share a rounded IMSI."""
    if "ue" not in table.header.columns:
        return None
    ids = table.cells["ue"]
    distinct = [ids[0]] if (ids == ids[0]).all() else ids.unique().to_list()
    rounded_ids = [ue for ue in distinct if re.search(_ROUNDED_IMSI, ue)]
    if not rounded_ids:
        return ids
    rounded = ids.is_in(rounded_ids)
    suspects = samples.take(np.flatnonzero(rounded.to_numpy()))
    if not _may_be_several_ues(table, suspects):
        assumed[Assumption.ROUNDED_ID] += 1
        return ids
    if "rnti" not in table.header.columns:
        table.refuse(rounded, "ue", ROUNDED_ID)
    rntis = table.cells["rnti"].gather(suspects.rows)
    for rnti in rntis.unique():
        # Two cells may give the same RNTI to different UEs.
        if _overlap_in_time(table, suspects.take(np.flatnonzero((rntis == rnti).to_numpy()))):
            table.refuse(rounded, "ue", ROUNDED_ID)
    assumed[Assumption.SPLIT_BY_RNTI] += 1
    return (ids + "/" + table.cells["rnti"]).zip_with(rounded, ids)


def _may_be_several_ues(table: Table, samples: Samples) -> bool:
    if _overlap_in_time(table, samples):
        return True
    if "rnti" in table.header.columns:
        rntis = table.cells["rnti"].gather(samples.rows)
        if rntis.n_unique() == 1:
            return False
        # One UE gets a new RNTI when it reconnects, but does not keep going back to an old one.
        returns = rntis.rle().len() - rntis.n_unique()
        if returns > _MAX_OVERLAP_SHARE * rntis.len():
            return True
    elif not _has_rounded_stamps(table, samples):
        return False
    alone = _usual_value(table, "num_ues", samples.rows) == "1"
    return not alone and not _ONE_UE_FILE.search(Path(table.location).name)


def _overlap_in_time(table: Table, samples: Samples) -> bool:
    """Whether exact stamps come too close together for one UE."""
    if _has_rounded_stamps(table, samples):
        return False
    close = np.diff(np.sort(samples.time_ms)) < _PERIOD_MS / 2
    return bool(close.sum() > _MAX_OVERLAP_SHARE * samples.rows.size)


def _has_rounded_stamps(table: Table, samples: Samples) -> bool:
    """Whether stamps repeat because their last digits were lost, in all rows or in some."""
    whole_s = samples.time_ms % 1000 == 0
    if np.unique(samples.time_ms[whole_s]).size == whole_s.sum():
        return False
    if whole_s.all():
        return True
    shortened = table.cells["time"].gather(samples.rows).str.contains(EXPONENT_FORM).to_numpy()
    return bool(shortened.any() and whole_s[shortened].all())


def _usual_value(table: Table, role: str, rows: NDArray[np.int64]) -> str:
    """Return the most frequent cell, as a whole number; it is empty if there is no such column."""
    if role not in table.header.columns:
        return ""
    cells = table.cells[role].gather(rows)
    # Comparing is several times faster than counting, and nearly always settles it.
    usual = cells[-1] if 2 * (cells == cells[-1]).sum() > cells.len() else min(cells.mode())
    return re.sub(r"[.,]0*$", "", usual)


def as_measured(table: Table, samples: Samples, assumed: Counter[Assumption]) -> Samples:
    """Return one UE's samples with unknown CQIs as NaN, and rounded stamps replaced."""
    assumed[Assumption.UPLINK_FLOOR] += int((samples.kbps[1] == _FLOOR * 1e3).sum())
    samples = replace(samples, cqi=np.where(samples.cqi == _FLOOR, np.nan, samples.cqi))
    if not _has_rounded_stamps(table, samples):
        return samples
    assumed[Assumption.ROUNDED_STAMPS] += 1
    return replace(samples, time_ms=np.arange(samples.rows.size, dtype=np.float64) * _PERIOD_MS)


def application_of(
    table: Table, samples: Samples, step_ms: int, assumed: Counter[Assumption]
) -> str | None:
    """Return one UE's application, from its slice where that tells, or else from its traffic."""
    path = Path(table.location).absolute().as_posix()
    # The logger writes slice 0 until it knows the UE's. In slice_mixed, slices were drawn by lot.
    slice_id = "" if "slice_mixed" in path else _usual_value(table, "slice_id", samples.rows)
    if slice_id and applications.slices_follow_traffic(path):
        application, kind = (
            applications.application_from_slice(slice_id),
            Assumption.SLICE_APPLICATION,
        )
    else:
        application = applications.application_from_traffic(samples.kbps[0], step_ms, slice_id)
        kind = Assumption.TRAFFIC_APPLICATION
    assumed[kind] += application is not None
    return application
