"""Read every trace under a path."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from tandem_ric.errors import InputError
from tandem_ric.traces import mahimahi
from tandem_ric.traces.assumptions import describe
from tandem_ric.traces.formats import SCOPE, SRSENB, SRSUE, check_mapping
from tandem_ric.traces.model import NotATraceError, Skipped, TraceSet
from tandem_ric.traces.parsed import ParsedLog
from tandem_ric.traces.sources import check_total_size, open_source, without_gzip_suffix


def load_traces(path: Path, columns: Mapping[str, str] | None = None) -> TraceSet:
    """Read the logs of docs/traces.md from a file, a folder tree, a zip or a .gz.

    Args:
        path: Where the logs are. Files in it that are not logs are skipped and reported.
        columns: Headers for the plain format's column names, such as {"dl_mbps": "Rate"}, or
            positions from 1, such as {"time_s": "1", "dl_mbps": "2"}.

    Raises:
        InputError: A log has a bad value, the source is unreadable or too large, or has no log.
    """
    # Imported here so that runs on generated traces never load polars.
    from tandem_ric.traces.reader import read_log

    mapping = columns or {}
    check_mapping(mapping)
    logs: list[tuple[PurePosixPath, ParsedLog]] = []
    schedules: dict[PurePosixPath, mahimahi.Schedule] = {}
    rejected = []  # why each text file was not a trace
    total_bytes = 0
    with open_source(path, prefer_scope=not mapping) as (files, skipped):
        for file in files:
            try:
                text = file.read_text()
                # A .gz does not declare a size that can be trusted.
                total_bytes += len(text)
                check_total_size(path, total_bytes)
                if not mapping and (schedule := mahimahi.read_schedule(file, text)):
                    schedules[file.name] = schedule
                else:
                    logs.append((file.name, read_log(file, text, mapping)))
            except NotATraceError as error:
                skipped.append(Skipped(str(file.name), str(error)))
                rejected.append(f"{file.location}: {error}")
    if logs:
        # Among tables, a column of rising integers is more likely a list of ids or a version.
        for name in [name for name in schedules if not mahimahi.direction_of(name)]:
            del schedules[name]
            skipped.append(Skipped(str(name), "if it is a Mahimahi trace, name it .down or .up"))
    logs, totals = _without_cell_totals([*logs, *mahimahi.join_directions(schedules)])
    skipped += totals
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
        formats=tuple(log.format for _, log in logs for _ in range(log.num_files)),
        skipped=tuple(sorted(skipped, key=lambda file: file.name)),
        assumptions=describe(sum((log.assumed for _, log in logs), Counter())),
    )


def _without_cell_totals(
    logs: Sequence[tuple[PurePosixPath, ParsedLog]],
) -> tuple[list[tuple[PurePosixPath, ParsedLog]], list[Skipped]]:
    """Skip each srsENB log with its UEs' logs in or below its folder, since it is their sum."""
    per_ue = [name for name, log in logs if log.format in (SRSUE, SCOPE)]
    folders = {folder for name in per_ue for folder in name.parents}
    totals = {name for name, log in logs if log.format == SRSENB and name.parent in folders}
    return (
        [(name, log) for name, log in logs if name not in totals],
        [Skipped(str(name), "the sum of the UEs' logs beside it") for name in totals],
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
        return f"{path}: holds no .csv, .tsv, .txt, .down or .up file, nor lines of numbers"
    if len(rejected) == 1:
        return rejected[0]
    return f"{path}: none of its {len(rejected)} tables is a trace; {rejected[0]}"
