"""The log formats, each defined by its column headers, and the search for a file's header line.

A format maps each of its headers to a column name, such as dl_mbps. A column name gives a unit and
a role, which is the quantity in the column: time, dl, ul, ue, cqi, application or slice.
"""

import csv
import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tandem_ric.errors import InputError
from tandem_ric.traces.model import NotATraceError

# Design limits on the search for a header, so that a file that is no log is skipped quickly.
MAX_TITLE_LINES = 50
_MAX_HEADER_CHARS = 20_000

# Column name -> (role, factor to ms or kbit/s). The unit of a bare `time` follows from its size.
COLUMNS: Mapping[str, tuple[str, float | None]] = {
    "time": ("time", None),
    "time_s": ("time", 1e3),
    "time_ms": ("time", 1.0),
    "dl_kbps": ("dl", 1.0),
    "dl_mbps": ("dl", 1e3),
    "dl_bps": ("dl", 1e-3),
    "ul_kbps": ("ul", 1.0),
    "ul_mbps": ("ul", 1e3),
    "ul_bps": ("ul", 1e-3),
    "ue": ("ue", None),
    "cqi": ("cqi", None),
    "application": ("application", None),
    "slice": ("slice", None),
}

# Columns that only one logger has. They are not for users to map.
_ALL_COLUMNS = {**COLUMNS, "ping": ("ping", None)}

GNETTRACK, SCOPE, PLAIN = "G-NetTrack", "SCOPE", "plain"

# Format -> header -> column name. The first format whose time and downlink rate are found is used.
# G-NetTrack is the phone app that logged the Raca set; SCOPE logged COMMAG and TRACTOR.
_FORMATS: Mapping[str, Mapping[str, str]] = {
    GNETTRACK: {
        "Timestamp": "time",
        "DL_bitrate": "dl_kbps",
        "UL_bitrate": "ul_kbps",
        "CQI": "cqi",
        "PINGLOSS": "ping",
    },
    SCOPE: {
        "Timestamp": "time",
        "IMSI": "ue",
        "tx_brate downlink [Mbps]": "dl_mbps",
        "rx_brate uplink [Mbps]": "ul_mbps",
        "dl_cqi": "cqi",
    },
    PLAIN: {"timestamp": "time"} | {name: name for name in COLUMNS},
}


@dataclass(frozen=True)
class Column:
    """A column's index in the row, its header as written, and the factor to ms or kbit/s."""

    index: int
    header: str
    factor: float | None


@dataclass(frozen=True)
class Header:
    """A file's header: its line (from 1), and the column of each role that the file has."""

    format: str
    line: int
    delimiter: str
    num_fields: int
    columns: Mapping[str, Column]


def normalise_name(text: str) -> str:
    """Remove case, spaces and punctuation, so that spellings of one name compare equal."""
    return re.sub(r"[\W_]", "", text.casefold())


def parse_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """Turn NAME=HEADER arguments into a mapping."""
    mapping: dict[str, str] = {}
    for pair in pairs:
        name, equals, header = pair.partition("=")
        if not equals:
            raise InputError(f"--column {pair!r}: expected NAME=HEADER, as in dl_mbps=Rate")
        if mapping.setdefault(name.strip(), header) != header:
            raise InputError(f"--column {pair!r}: {name.strip()} is already mapped")
    return mapping


def check_mapping(mapping: Mapping[str, str]) -> None:
    """Refuse a mapping of column names to headers that no file could satisfy."""
    name_of_role: dict[str, str] = {}
    for name, header in mapping.items():
        if name not in COLUMNS:
            close = difflib.get_close_matches(name.lower(), COLUMNS, n=1)
            hint = f"did you mean {close[0]!r}? " if close else ""
            raise InputError(f"unknown column {name!r}; {hint}The names are {', '.join(COLUMNS)}")
        if not normalise_name(header):
            raise InputError(f"column {name!r} is mapped to {header!r}, which is not a header")
        other = name_of_role.setdefault(COLUMNS[name][0], name)
        if other != name:
            raise InputError(f"columns {other!r} and {name!r} are the same quantity; map only one")


def find_header(lines: Sequence[str], mapping: Mapping[str, str], location: str) -> Header:
    """Return the first of `lines` that is the header of a known format."""
    widest: list[str] = []
    for number, line in enumerate(lines, start=1):
        # Only lines with a word can be headers; sniffing the rest would slow every skipped file.
        if len(line) > _MAX_HEADER_CHARS or not re.search(r"[^\W\d_]{2}", line):
            continue
        try:
            delimiter = csv.Sniffer().sniff(line, delimiters=",;\t|").delimiter
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        if sum(map(bool, cells)) > len(widest):
            widest = [cell.strip() for cell in cells if cell]
        if match := _match(cells, mapping, f"{location}, line {number}"):
            return Header(match[0], number, delimiter, len(cells), match[1])
    raise NotATraceError(_why_no_header(widest, mapping))


def _match(
    cells: Sequence[str], mapping: Mapping[str, str], where: str
) -> tuple[str, dict[str, Column]] | None:
    keys = [normalise_name(cell) for cell in cells]
    mapped = [(normalise_name(header), name) for name, header in mapping.items()]
    if any(key not in keys for key, _ in mapped):
        return None
    mapped_roles = {_ALL_COLUMNS[name][0] for name in mapping}
    for format_name, headers in _FORMATS.items():
        own = [(normalise_name(header), name) for header, name in headers.items()]
        # A logger is known by its own downlink header, whatever the mapping adds.
        if format_name != PLAIN and not any(
            k in keys for k, n in own if _ALL_COLUMNS[n][0] == "dl"
        ):
            continue
        unmapped = [
            (key, name)
            for key, name in own
            if _ALL_COLUMNS[name][0] not in mapped_roles and key not in dict(mapped)
        ]
        found = [
            (_ALL_COLUMNS[name][0], Column(index, cells[index].strip(), _ALL_COLUMNS[name][1]))
            for wanted, name in mapped + unmapped
            for index, key in enumerate(keys)
            if key == wanted
        ]
        columns = dict(found)
        if "time" in columns and "dl" in columns:
            for role, column in found:
                if column != columns[role]:
                    raise InputError(
                        f"{where}: columns {column.header!r} and {columns[role].header!r} "
                        "are the same quantity; remove or rename one"
                    )
            return format_name, columns
    return None


def _why_no_header(cells: Sequence[str], mapping: Mapping[str, str]) -> str:
    if not cells:
        return f"no header in the first {MAX_TITLE_LINES} lines"
    shown = ", ".join(cell[:40] for cell in cells[:12]) + (", ..." if len(cells) > 12 else "")
    keys = {normalise_name(cell) for cell in cells}
    for name, header in mapping.items():
        if normalise_name(header) not in keys:
            return f"no column {header!r} (mapped to {name}) among: {shown}"
    known = [pair for headers in _FORMATS.values() for pair in headers.items()]
    roles = {_ALL_COLUMNS[name][0] for header, name in known if normalise_name(header) in keys}
    roles |= {_ALL_COLUMNS[name][0] for name in mapping}
    lacking = [name for name in ("time", "dl_kbps") if _ALL_COLUMNS[name][0] not in roles] or [
        "time"
    ]
    return f"no {' or '.join(lacking)} column among: {shown} (map one as {lacking[0]}=HEADER)"
