"""The formats of delimited logs, each defined by its column headers, and the user's own mapping.

A format maps each of its headers to a column name, such as dl_mbps. A column name gives a unit and
a role, which is the quantity in the column, such as time, dl, ul, ue or cqi.
"""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tandem_ric.errors import InputError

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
LOGGER_COLUMNS: Mapping[str, tuple[str, float | None]] = {
    "dl_total_bytes": ("dl", None),
    "ul_total_bytes": ("ul", None),
    **{name: (name, None) for name in ("ping", "rnti", "num_ues", "slice_id", "carrier")},
}

GNETTRACK, SCOPE, SRSUE, SRSENB = "G-NetTrack", "SCOPE", "srsUE", "srsENB"
TRACKER, MAHIMAHI, PLAIN = "5G Tracker", "Mahimahi", "plain"


@dataclass(frozen=True)
class Format:
    """A format: the headers by which it is known, and the column name of each header in use.

    A file that has any header in `never` is not of this format.
    """

    name: str
    known_by: tuple[str, ...]
    columns: Mapping[str, str]
    never: frozenset[str] = frozenset()


_SRSRAN_COLUMNS = {"time": "time", "dl_brate": "dl_bps", "ul_brate": "ul_bps"}
# srsRAN's headers are common words, which a table of a user's own may have beside the plain ones.
_PLAIN_ONLY = frozenset(COLUMNS) - {"time"}

# The first format that fits is used. Each logger's module names the source of its format.
FORMATS = (
    Format(
        GNETTRACK,
        ("DL_bitrate",),
        {
            "Timestamp": "time",
            "DL_bitrate": "dl_kbps",
            "UL_bitrate": "ul_kbps",
            "CQI": "cqi",
            "PINGLOSS": "ping",
        },
    ),
    Format(
        SCOPE,
        ("tx_brate downlink [Mbps]",),
        {
            "Timestamp": "time",
            "IMSI": "ue",
            "tx_brate downlink [Mbps]": "dl_mbps",
            "rx_brate uplink [Mbps]": "ul_mbps",
            "dl_cqi": "cqi",
            "RNTI": "rnti",
            "num_ues": "num_ues",
            "slice_id": "slice_id",
        },
    ),
    Format(SRSENB, ("dl_brate", "nof_ue"), _SRSRAN_COLUMNS, _PLAIN_ONLY),
    Format(SRSUE, ("dl_brate", "rsrp"), _SRSRAN_COLUMNS | {"cc": "carrier"}, _PLAIN_ONLY),
    Format(
        TRACKER,
        ("mobileRx", "nrStatus"),
        {"timestamp": "time", "mobileRx": "dl_total_bytes", "mobileTx": "ul_total_bytes"},
    ),
    Format(PLAIN, (), {"timestamp": "time"} | {name: name for name in COLUMNS}),
)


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
