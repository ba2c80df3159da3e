"""Traffic and channel traces: readers for measured logs, and a generator that stands in."""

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
