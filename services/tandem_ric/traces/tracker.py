"""Rates from the byte counters of the 5G Tracker app, which logged SIGCOMM21-5G/artifact.

Its mobileRx and mobileTx are running totals of bytes. The column mobileRx_diff_Mbps is not used: in
Benchmark-Software-Power/data/5GTracker_iPerf it shows 10 while iPerf and mobileRx give 50 Mbit/s.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.samples import MAX_KBPS, Samples
from tandem_ric.traces.table import Table


def as_measured(table: Table, samples: Samples, assumed: Counter[Assumption]) -> Samples:
    """Return the samples in time order, with each counter as the rate since the row before.

    The rate is unknown in the first row, and where a counter is missing or was reset.
    """
    samples = samples.in_time_order()
    columns = [table.header.columns.get(role) for role in ("dl", "ul")]
    counted = [column is not None and column.factor is None for column in columns]
    if not any(counted):
        return samples
    assumed[Assumption.BYTE_COUNTERS] += 1
    # The step up from a counter of 0 or -1 would be the whole total, and not one row's traffic.
    totals = np.where(samples.kbps[counted] > 0, samples.kbps[counted], np.nan)
    with np.errstate(all="ignore"):
        rates = 8 * np.diff(totals, prepend=np.nan) / np.diff(samples.time_ms, prepend=np.nan)
    kbps = samples.kbps.copy()
    kbps[counted] = np.where((rates >= 0) & (rates <= MAX_KBPS), rates, np.nan)
    return replace(samples, kbps=kbps)
