"""Read every trace under a path."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from tandem_ric.errors import InputError
from tandem_ric.traces.assumptions import describe
from tandem_ric.traces.formats import check_mapping
from tandem_ric.traces.model import NotATraceError, Skipped, TraceSet
from tandem_ric.traces.sources import check_total_size, open_source, without_gzip_suffix


def load_traces(path: Path, columns: Mapping[str, str] | None = None) -> TraceSet:
    """Read G-NetTrack, SCOPE and plain logs from a file, a folder tree, a zip or a .gz.

    Args:
        path: Where the logs are. Files in it that are not logs are skipped and reported.
        columns: Headers for the plain format's column names, such as {"dl_mbps": "Rate"}.

    Raises:
        InputError: A log has a bad value, the source is unreadable or too large, or has no log.
    """
    # Imported here so that runs on generated traces never load polars.
    from tandem_ric.traces.reader import read_log

    mapping = columns or {}
    check_mapping(mapping)
    logs = []
    rejected = []  # why each text file was not a trace
    total_bytes = 0
    with open_source(path) as (files, skipped):
        for file in files:
            try:
                text = file.read_text()
                # A .gz does not declare a size that can be trusted.
                total_bytes += len(text)
                check_total_size(path, total_bytes)
                logs.append((file.name, read_log(file, text, mapping)))
            except NotATraceError as error:
                skipped.append(Skipped(str(file.name), str(error)))
                rejected.append(f"{file.location}: {error}")
    if not logs:
        raise InputError(_why_no_traces(path, rejected))

    names = _short_names([name for name, _ in logs])
    traces = [
        (replace(trace, name=f"{name}#{trace.name}" if trace.name else name), counts)
        for name, (_, log) in zip(names, logs, strict=True)
        for trace, counts in log.traces
    ]
    traces.sort(key=lambda pair: pair[0].name)
    return TraceSet(
        source=str(path),
        traces=tuple(trace for trace, _ in traces),
        row_counts=tuple(counts for _, counts in traces),
        formats=tuple(log.format for _, log in logs),
        skipped=tuple(sorted(skipped, key=lambda file: file.name)),
        assumptions=describe(sum((log.assumed for _, log in logs), Counter())),
    )


def _short_names(names: Sequence[PurePosixPath]) -> list[str]:
    """Drop `.gz` and the folders that all share, so that packing does not change a name."""
    levels = zip(*(name.parent.parts for name in names), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    taken = set(names)
    unpacked = [n if without_gzip_suffix(n) in taken else without_gzip_suffix(n) for n in names]
    return ["/".join(name.parts[shared:]) for name in unpacked]


def _why_no_traces(path: Path, rejected: Sequence[str]) -> str:
    if not rejected:
        return f"{path}: holds no .csv, .tsv or .txt file"
    if len(rejected) == 1:
        return rejected[0]
    return f"{path}: none of its {len(rejected)} tables is a trace; {rejected[0]}"
