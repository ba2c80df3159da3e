"""Traffic and channel traces: readers for measured logs, and a generator of synthetic ones.

A trace (`model`) is one UE's downlink rate, uplink rate and CQI over time. `load` reads logs in
these steps: `sources` finds the files, `formats` recognises a file's header, `table` splits its
rows, `values` parses the cells, `reader` makes one trace per UE, and `grid` resamples it.

- A new trace format that is delimited text is an entry in `formats._FORMATS`, from its headers to
  column names. A new unit goes in `formats.COLUMNS`, a timestamp layout in `values`, a special
  value such as a code for "missing" in `reader`, and a file suffix in `sources`.
- A format that is not delimited text needs a parser that returns `reader.ParsedLog`, which `load`
  calls, and its suffix in `sources`.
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
