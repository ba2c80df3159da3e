"""Traffic and channel traces: readers for measured logs, and a generator of synthetic ones.

A trace (`model`) is one UE's downlink rate, uplink rate and CQI over time. `load` reads logs in
these steps: `sources` finds the files, `header` recognises one of the `formats`, `table` splits the
rows, `values` parses the cells into `samples`, `ues` groups them, `reader` makes one trace per UE,
and `grid` resamples it. Whatever a step assumes, it counts as one of the `assumptions`.

- A new trace format that is delimited text is an entry in `formats.FORMATS`, from its headers to
  column names. A new unit goes in `formats.COLUMNS`, a timestamp layout in `values`, and a file
  suffix in `sources`. A logger's conventions go in a module of its own, such as `scope`, which
  `reader` calls.
- A format that is not delimited text needs a parser that returns `parsed.ParsedLog`, which `load`
  calls, as `mahimahi` has.
- A new public data set to download is an entry in `fetch.DATA_SETS`.

Scenarios and commands see only `Trace`, and need no change. List the format in docs/traces.md, and
test it in tests/traces.
"""

from tandem_ric.traces.load import load_traces
from tandem_ric.traces.model import APPLICATIONS, RowCounts, Skipped, Trace, TraceSet
from tandem_ric.traces.synthetic import synthetic_traces

__all__ = [
    "APPLICATIONS",
    "RowCounts",
    "Skipped",
    "Trace",
    "TraceSet",
    "load_traces",
    "synthetic_traces",
]
