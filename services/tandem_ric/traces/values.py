"""Parse text cells as timestamps and numbers, and refuse ambiguous ones."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tandem_ric.traces.table import Table

# How loggers, spreadsheets and data-frame libraries write a missing value, in lower case.
MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]

# G-NetTrack's layout, ISO 8601 and variants of both. Whitespace is removed first, since some logs
# break the line inside a timestamp.
_STAMP_FORMATS = (
    "%Y.%m.%d_%H.%M.%S",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d%H:%M:%S%.f%#z",
    "%Y/%m/%d%H:%M:%S%.f",
    "%Y.%m.%d_%H.%M.%S%.f",
)
# As Java writes a zone after the time: EST, or GMT+05:30 for one with no abbreviation.
_ZONE_NAME = r"(\d)\s*([A-Z]{2,5})([-+][\d:]+)?$"
# (smallest stamp, factor to ms): since 1973, epoch times in ns, µs and ms do not overlap.
_EPOCH_UNITS = ((1e17, 1e-6), (1e14, 1e-3), (1e11, 1.0))
# Design limit: below 2⁵³, so that a double holds every whole millisecond.
_MAX_STAMP_MS = 1e15
# Earlier dates are refused, since the parser would take the 19 of 19/12/16 for a year.
_YEAR_1900_MS = -2_208_988_800_000
# Such as 1,234 or 1.234, whose mark may separate decimals or thousands.
_MAYBE_THOUSANDS = r"^[1-9]\d{0,2}[.,]\d{3}$"


def has_decimal_commas(table: Table) -> bool:
    """Decide the file's decimal mark from all its numbers together."""
    if table.header.delimiter == "," and '"' not in table.body:
        return False  # No cell can hold a comma.
    if _mark_is_decimal(table, ","):
        return True
    if table.header.delimiter == ";":
        # Where fields end in semicolons, points often group thousands: refuse them if they might.
        _mark_is_decimal(table, ".")
    return False


def read_numbers(table: Table, role: str, *, decimal_commas: bool) -> NDArray[np.float64]:
    """Return the column of `role`, with NaN where a value or the whole column is missing."""
    if role not in table.header.columns:
        return np.full(table.cells.height, np.nan)
    cells = table.cells[role]
    if decimal_commas:
        table.refuse(
            cells.str.contains(".", literal=True),
            role,
            "but other numbers have a decimal comma; use one mark and no thousands separators",
        )
    numbers = _as_floats(cells, decimal_commas)
    if numbers.has_nulls():
        unread = numbers.is_null()
        if not all(cell.lower() in MISSING for cell in cells.filter(unread).unique()):
            bad = unread & ~cells.str.to_lowercase().is_in(MISSING)
            table.refuse(bad, role, "which is not a plain number")
    return numbers.to_numpy(writable=True)


def read_times_ms(table: Table, *, decimal_commas: bool, unit_ms: float) -> NDArray[np.float64]:
    """Return the stamps in ms; a stamp with no UTC offset counts as UTC.

    `unit_ms` is the unit of numbers that are too small for epoch ms, if the column names none.
    """
    cells = table.cells["time"]
    numbers = _as_floats(cells, decimal_commas)
    if numbers[0] is None:
        return _read_dates_ms(table)
    table.refuse(~numbers.is_finite().fill_null(False), "time", "but the first time is a number")
    stamps: NDArray[np.float64] = numbers.to_numpy()
    factor = table.header.columns["time"].factor
    if factor is None:
        typical = np.median(stamps)
        factor = next((factor for least, factor in _EPOCH_UNITS if typical >= least), unit_ms)
    table.refuse(numbers.abs() > _MAX_STAMP_MS / factor, "time", "which is out of range")
    return stamps * factor


def _read_dates_ms(table: Table) -> NDArray[np.float64]:
    cells = _without_zone_name(table).str.replace_many([" ", "\t", "\n", ","], ["", "", "", "."])
    stamps_ms = np.full(cells.len(), np.nan)
    for stamp_format in _STAMP_FORMATS:
        parsed = cells.str.to_datetime(stamp_format, time_unit="us", strict=False, cache=False)
        stamps_ms = np.fmax(stamps_ms, parsed.to_physical().to_numpy() / 1e3)
        if not np.isnan(stamps_ms).any():
            break
    table.refuse(
        pl.Series(np.isnan(stamps_ms) | (stamps_ms < _YEAR_1900_MS)),
        "time",
        "which is not a time; write it as 2024-01-31T12:00:00 or in seconds",
    )
    return stamps_ms


def _without_zone_name(table: Table) -> pl.Series:
    """Return the stamps less a zone name such as CDT, whose offset is ambiguous but constant."""
    cells = table.cells["time"]
    if not re.search(_ZONE_NAME, cells[0]):
        return cells
    zones = cells.str.extract(_ZONE_NAME, 2).fill_null("")
    if zones[0] in ("AM", "PM"):
        return cells
    table.refuse(
        (zones != zones[0]) & cells.str.contains(r"^\d"),
        "time",
        f"but the first time is in {zones[0]}; write zones as offsets, such as -05:00",
    )
    return cells.str.replace(_ZONE_NAME, "${1}${3}")


def _mark_is_decimal(table: Table, mark: str) -> bool:
    """Whether numbers contain `mark`; raises if each of those could be grouped thousands."""
    ambiguous = []
    for role in ("dl", "ul", "cqi", "time"):
        if role not in table.header.columns:
            continue
        cells = table.cells[role]
        marked = cells.str.contains(mark, literal=True)
        if not marked.any():
            continue
        marked &= cells.str.contains(rf"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?$")
        if (marked & ~cells.str.contains(_MAYBE_THOUSANDS)).any():
            return True
        ambiguous.append((role, marked))
    for role, marked in ambiguous:
        table.refuse(
            marked,
            role,
            f"where {mark!r} may mark decimals or thousands; "
            "save the file with commas between fields, decimal points and no thousands separators",
        )
    return False


def _as_floats(cells: pl.Series, decimal_commas: bool) -> pl.Series:
    if decimal_commas:
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)
