"""Find a file's header line and format, or its first row if columns are mapped by position."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tandem_ric.errors import InputError
from tandem_ric.traces.formats import COLUMNS, FORMATS, LOGGER_COLUMNS, normalise_name
from tandem_ric.traces.model import NotATraceError

# Design limits on the search for a header, so that a file that is no log is skipped quickly.
MAX_TITLE_LINES = 50
_MAX_HEADER_CHARS = 20_000

# As a delimiter, any run of spaces and tabs.
BLANKS = " "

_ALL_COLUMNS = {**COLUMNS, **LOGGER_COLUMNS}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_TIME = re.compile(rf"{_NUMBER.pattern}|\d{{1,4}}[-./]\d\d?[-./]\d.*")


@dataclass(frozen=True)
class Column:
    """A column's index in the row, its header as written, and its name in `formats`."""

    index: int
    header: str
    name: str

    @property
    def factor(self) -> float | None:
        """The factor to ms or kbit/s, if the name gives one."""
        return _ALL_COLUMNS[self.name][1]


@dataclass(frozen=True)
class Header:
    """A file's format, the number of lines above its rows, and the column of each of its roles."""

    format: str
    line: int
    delimiter: str
    num_fields: int
    columns: Mapping[str, Column]


def find_header(lines: Sequence[str], mapping: Mapping[str, str], location: str) -> Header:
    """Return the header among `lines`, the first of a file."""
    lines = [line if len(line) <= _MAX_HEADER_CHARS else "" for line in lines]
    positions = {_role(name): _position(header) for name, header in mapping.items()}
    if {"time", "dl"} <= positions.keys() and None not in positions.values():
        indices = {name: int(header) - 1 for name, header in mapping.items()}
        return _by_position(lines, indices, location)
    widest: list[str] = []
    for number, line in enumerate(lines, start=1):
        # Only lines with a word can be headers; sniffing the rest would slow every skipped file.
        if not re.search(r"[^\W\d_]{2}", line):
            continue
        try:
            delimiter = csv.Sniffer().sniff(line, delimiters=",;\t|").delimiter
        except csv.Error:
            continue
        cells = _cells(line, delimiter)
        if sum(map(bool, cells)) > len(widest):
            widest = [cell for cell in cells if cell]
        mapped = _mapped_indices(cells, mapping)
        if {name for name, _ in mapped} != mapping.keys():
            continue
        if match := _match(cells, mapped, f"{location}, line {number}"):
            return Header(match[0], number, delimiter, len(cells), match[1])
    raise NotATraceError(_why_no_header(widest, mapping))


def _role(name: str) -> str:
    return _ALL_COLUMNS[name][0]


def _position(header: str) -> int | None:
    return int(header) if re.fullmatch(r"\s*[0-9]{1,9}\s*", header) else None


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == BLANKS:
        return [cell.strip('"') for cell in line.split()]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _mapped_indices(cells: Sequence[str], mapping: Mapping[str, str]) -> list[tuple[str, int]]:
    """Return each mapped name with its index: that of its header, or else its position."""
    keys = [normalise_name(cell) for cell in cells] if mapping else []
    mapped = []
    for name, header in mapping.items():
        wanted, position = normalise_name(header), _position(header)
        indices = [index for index, key in enumerate(keys) if key == wanted]
        if not indices and position and position <= len(cells):
            indices = [position - 1]
        mapped += [(name, index) for index in indices]
    return mapped


def _by_position(lines: Sequence[str], indices: Mapping[str, int], location: str) -> Header:
    if min(indices.values()) < 0:
        raise InputError("a column is mapped to position 0, but positions start at 1")
    of_role = {_role(name): index for name, index in indices.items()}
    first, delimiter = _first_row(lines, of_role)
    num_fields = len(_cells(lines[first], delimiter))
    headers = [f"column {index + 1}" for index in range(num_fields)]
    for number in reversed(range(first)):
        above = _cells(lines[number], delimiter)
        if not any(above):
            continue
        if len(above) != num_fields:
            break
        if not _TIME.fullmatch(above[of_role["time"]]):
            # A header still tells the format and the columns that are not mapped.
            headers = [cell or fallback for cell, fallback in zip(above, headers, strict=True)]
            break
        first = number  # A row with a bad or missing rate is no title.
    match = _match(headers, list(indices.items()), location)
    assert match, "the plain format fits once the time and the downlink rate are mapped"
    return Header(match[0], first, delimiter, num_fields, match[1])


def _first_row(lines: Sequence[str], index_of_role: Mapping[str, int]) -> tuple[int, str]:
    """Return the index of the first line with a time and a downlink rate, and its delimiter."""
    time, dl, last = index_of_role["time"], index_of_role["dl"], max(index_of_role.values())
    for number, line in enumerate(lines):
        # Commas come late, since they may be decimal marks between other delimiters.
        for delimiter in ("\t", ";", "|", ",", BLANKS):
            cells = _cells(line, delimiter)
            if len(cells) > last and _TIME.fullmatch(cells[time]) and _NUMBER.fullmatch(cells[dl]):
                return number, delimiter
    raise NotATraceError(
        f"none of the first {MAX_TITLE_LINES} lines has {last + 1} columns, "
        f"with a time in column {time + 1} and a number in column {dl + 1}"
    )


def _match(
    cells: Sequence[str], mapped: Sequence[tuple[str, int]], where: str
) -> tuple[str, dict[str, Column]] | None:
    """Return the first format that, with the mapped columns, gives a time and a downlink rate."""
    keys = [normalise_name(cell) for cell in cells]
    mapped_roles = {_role(name) for name, _ in mapped}
    taken = {index for _, index in mapped}
    for candidate in FORMATS:
        # A logger is known by its own headers, whatever the mapping adds.
        if any(normalise_name(header) not in keys for header in candidate.known_by):
            continue
        if any(normalise_name(header) in keys for header in candidate.never):
            continue
        own = {normalise_name(header): name for header, name in candidate.columns.items()}
        unmapped = [
            (own[key], index)
            for index, key in enumerate(keys)
            if key in own and index not in taken and _role(own[key]) not in mapped_roles
        ]
        found = [Column(index, cells[index], name) for name, index in (*mapped, *unmapped)]
        columns = {_role(column.name): column for column in found}
        if "time" in columns and "dl" in columns:
            for column in found:
                if column != (other := columns[_role(column.name)]):
                    raise InputError(
                        f"{where}: columns {column.header!r} and {other.header!r} "
                        "are the same quantity; remove or rename one"
                    )
            return candidate.name, columns
    return None


def _why_no_header(cells: Sequence[str], mapping: Mapping[str, str]) -> str:
    if not cells or any(map(_NUMBER.fullmatch, cells[:1])):
        return (
            f"no header in the first {MAX_TITLE_LINES} lines; map columns as NAME=POSITION, "
            f"from 1, with {_names('time')} and {_names('dl')}"
        )
    shown = ", ".join(cell[:40] for cell in cells[:12]) + (", ..." if len(cells) > 12 else "")
    found = {name for name, _ in _mapped_indices(cells, mapping)}
    for name, header in mapping.items():
        if name not in found:
            return f"no column {header!r} (mapped to {name}) among: {shown}"
    keys = {normalise_name(cell) for cell in cells}
    roles = {_role(name) for name in mapping} | {
        _role(name)
        for candidate in FORMATS
        if all(normalise_name(header) in keys for header in candidate.known_by)
        for header, name in candidate.columns.items()
        if normalise_name(header) in keys
    }
    words = {"time": "time", "dl": "downlink rate"}
    lacking = [role for role in words if role not in roles] or ["time"]
    return (
        f"no {' or '.join(words[role] for role in lacking)} column among: {shown} "
        f"(map one as NAME=HEADER, with {' and '.join(map(_names, lacking))})"
    )


def _names(role: str) -> str:
    """List a role's names without choosing, since only the user knows the unit."""
    return f"one of {', '.join(sorted(name for name in COLUMNS if _role(name) == role))}"
