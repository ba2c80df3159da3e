"""Split a file's text into the cells of the columns in use, and give errors their line numbers."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import polars as pl

from tandem_ric.errors import InputError
from tandem_ric.traces.formats import normalise_name
from tandem_ric.traces.header import BLANKS, MAX_TITLE_LINES, Header, find_header
from tandem_ric.traces.model import NotATraceError

# Stripped from each cell: white space, no-break spaces, byte-order marks and quotes.
_PADDING = ' \t\n\u00a0\ufeff"'


@dataclass(frozen=True)
class Table:
    """The data rows of one file.

    Attributes:
        location: The file, as messages show it.
        header: Its header.
        body: The text below the header.
        cells: A text column for each role, and `record`, the row's place among those of `body`.
        cut_off: Whether an incomplete last line was dropped.
    """

    location: str
    header: Header
    body: str
    cells: pl.DataFrame
    cut_off: bool

    def error(self, row: int, cause: str) -> InputError:
        """Return an error that names the line on which `row` of `cells` starts."""
        # Quoted cells may span lines, so lines are counted only when one has to be named.
        reader = csv.reader(io.StringIO(self.body), delimiter=self.header.delimiter)
        try:
            for _ in islice(reader, self.cells["record"][row]):
                pass
        except csv.Error as error:
            cause = f"{cause} ({error})"
        line = self.header.line + reader.line_num + 1
        return InputError(f"{self.location}, line {line}: {cause}")

    def refuse(self, bad: pl.Series, role: str, cause: str) -> None:
        """Raise for the first row where `bad` holds, quoting its cell of `role`."""
        if bad.any():
            row = bad.arg_true()[0]
            cell = self.cells[role][row][:60]
            raise self.error(row, f"{self.header.columns[role].header} is {cell!r}, {cause}")


def read_table(text: str, mapping: Mapping[str, str], location: str) -> Table:
    """Return the rows of `text`, less titles, empty rows, repeated headers and a cut-off end."""
    if not text or text.isspace():
        raise NotATraceError("the file is empty")
    lines = text.split("\n", MAX_TITLE_LINES)
    header = find_header(lines[:MAX_TITLE_LINES], mapping, location)
    body = "\n".join(lines[header.line :])
    if header.delimiter == BLANKS:
        body = "\n".join(BLANKS.join(line.split()) for line in body.split("\n"))
    if "#eof" in body:
        # srsRAN ends each run with this line. An empty one in its place keeps the line numbers.
        body = re.sub(r"(?m)^\W?#eof[^\w\n]*$", "", body)
    body, cut_off = _without_cut_off_line(body, header)
    cells = _only_data_rows(_split(body, header, location), header)
    if cells.is_empty():
        raise NotATraceError("no rows below the header")
    table = Table(location, header, body, cells, cut_off)
    overflow = cells["overflow"] != ""
    if overflow.any():
        raise table.error(
            overflow.arg_true()[0],
            f"more fields than the {header.num_fields} of the header; "
            f"quote values that contain {header.delimiter!r}",
        )
    return table


def _split(body: str, header: Header, location: str) -> pl.DataFrame:
    # One column more than the header has catches rows whose cells have shifted.
    names = [str(index) for index in range(header.num_fields + 1)]
    wanted = {role: str(column.index) for role, column in header.columns.items()}
    wanted["overflow"] = names[-1]
    try:
        raw = pl.read_csv(
            f"{header.delimiter.join(names)}\n{body}".encode(),
            separator=header.delimiter,
            columns=sorted(set(wanted.values()), key=int),
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise _quoting_error(body, header, location) from error
    return raw.select(
        pl.col(name).str.strip_chars(_PADDING).fill_null("").alias(role)
        for role, name in wanted.items()
    ).with_row_index("record")


def _only_data_rows(cells: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Drop empty rows, and rows that repeat the header, as joining files leaves them."""
    # Times start with a digit, so a clean file has none of these rows.
    non_numeric = cells.filter((cells["time"] < "0") | (cells["time"] >= ":"))
    if non_numeric.is_empty():
        return cells
    roles = list(header.columns)
    headers = [normalise_name(column.header) for column in header.columns.values()]
    dropped = [
        record
        for record, *row in non_numeric.select("record", *roles).iter_rows()
        if not any(row) or list(map(normalise_name, row)) == headers
    ]
    return cells.filter(~pl.col("record").is_in(dropped))


def _without_cut_off_line(body: str, header: Header) -> tuple[str, bool]:
    """Drop a last line with fewer fields than the one before, as a killed logger leaves it."""
    rest, _, last = body.rstrip("\n").rpartition("\n")
    delimiter = header.delimiter
    if not last.strip(_PADDING + delimiter):
        return body, False
    if last.count('"') % 2 and body.count('"') % 2:
        return rest, True
    if '"' in last and rest.count('"') % 2:
        # The last row began on an earlier line, inside quotes.
        start = rest.rfind("\n", 0, rest.rfind('"')) + 1
        rest, last = body[:start], body[start:].rstrip("\n")
    rest = rest.rstrip("\n")
    previous = rest[rest.rfind("\n") + 1 :]
    expected = min(header.num_fields - 1, previous.count(delimiter) or header.num_fields)
    ends_early = body.endswith(delimiter) and not previous.endswith(delimiter)
    if last.count(delimiter) < expected or ends_early:
        return rest, True
    return body, False


def _quoting_error(body: str, header: Header, location: str) -> InputError:
    """Name the line of the stray quote that stopped the parser, which does not tell it."""
    reader = csv.reader(io.StringIO(body), delimiter=header.delimiter, strict=True)
    start = 0
    try:
        for cells in reader:
            if sum(cell.count('"') for cell in cells) % 2:
                break
            start = reader.line_num
        else:
            return InputError(f"{location}: not valid CSV; check its quotes")
    except csv.Error:
        pass
    return InputError(f"{location}, line {header.line + start + 1}: a quote is not closed properly")
