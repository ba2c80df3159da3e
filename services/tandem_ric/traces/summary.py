"""Describe a set of traces as plain data."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from tandem_ric.traces.model import RowCounts, Trace, TraceSet


def summarise(trace_set: TraceSet) -> dict[str, Any]:
    """Return what was read, skipped and missing, ready for JSON. Means are over rows as logged."""
    pairs = list(zip(trace_set.traces, trace_set.row_counts, strict=True))
    groups: defaultdict[str, list[tuple[Trace, RowCounts]]] = defaultdict(list)
    for trace, counts in pairs:
        groups[trace.application or "unknown"].append((trace, counts))
    logged = trace_set.logged
    return {
        "source": trace_set.source,
        "files": trace_set.files,
        "formats": dict(Counter(trace_set.formats)),
        **_totals(pairs),
        "applications": {name: _totals(group) for name, group in sorted(groups.items())},
        "slices": dict(Counter(t.slice_name for t in trace_set.traces if t.slice_name)),
        "missing": {"dl": logged.missing_dl, "ul": logged.missing_ul, "cqi": logged.missing_cqi},
        "irregular": {
            "repeated_stamps": logged.repeated_stamps,
            "unordered_stamps": logged.unordered_stamps,
            "long_gaps": logged.long_gaps,
            "cut_off_lines": logged.cut_off_lines,
        },
        "assumptions": list(trace_set.assumptions),
        "skipped": [asdict(file) for file in trace_set.skipped],
    }


def _totals(pairs: list[tuple[Trace, RowCounts]]) -> dict[str, Any]:
    logged = sum((counts for _, counts in pairs), RowCounts())
    return {
        "traces": len(pairs),
        "rows": logged.rows,
        "duration_s": round(sum(trace.duration_s for trace, _ in pairs), 3),
        "mean_dl_kbps": logged.mean_dl_kbps,
        "mean_ul_kbps": logged.mean_ul_kbps,
    }
