"""An operator's small table in a CSV file, as people type it and as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, BeforeValidator, ValidationError

from tandem_ric.errors import InputError
from tandem_ric.validation import describe

# Design limit: several times a row for each UE that OCUDU holds.
MAX_FILE_BYTES = 2**20
# Chosen to keep a message readable.
MAX_SHOWN = 40
# Spreadsheets separate by one of these, according to their locale and the chosen format.
_DELIMITERS = ",;\t"


def _integer(value: object) -> object:
    if not isinstance(value, str):
        return value
    if re.fullmatch("0[xX][0-9a-fA-F]{1,16}", value):
        return int(value, 16)
    # A column with gaps may have been saved as floats. 17.000 could be thousands, so it is refused.
    if decimal := re.fullmatch(r"([0-9]{1,20})(?:[.,]00?)?", value):
        return int(decimal[1])
    raise ValueError(f"must be decimal, or hex after 0x, not {value[:MAX_SHOWN]!r}")


IN_EITHER_BASE = BeforeValidator(_integer, json_schema_input_type=int | str)


@dataclass(frozen=True)
class TableFormat[Row: BaseModel]:
    """A kind of table. Other columns, and rows above the header, are passed over.

    Attributes:
        columns: The fields of `row` by their columns' names, in lower case and run together.
        is_header: Whether a line with these fields is the header.
        needs: The same in words, for the error.
    """

    row: type[Row]
    columns: Mapping[str, str]
    is_header: Callable[[Collection[str | None]], bool]
    needs: str

    def read[Table](self, path: Path, build: Callable[[Iterator[tuple[str, Row]]], Table]) -> Table:
        """Return what `build` makes of a UTF-8 file's rows, each of which comes with its place.

        Raises:
            InputError: With the file, the line and the cause.
        """
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
            if len(data) > MAX_FILE_BYTES:
                raise InputError(f"over the limit of {MAX_FILE_BYTES // 2**20} MiB")
            return build(self._rows(data.decode("utf-8-sig", "replace")))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from None

    def _header(self, text: str) -> tuple[str, int, list[str | None]]:
        """Return the delimiter, the header's line number, and each column's field."""
        for delimiter in _DELIMITERS:
            for number, cells in _lines(text, delimiter, strict=False):
                fields = [self.columns.get(re.sub("[ _-]", "", name.lower())) for name in cells]
                if self.is_header(fields):
                    if repeated := [f for f in fields if f and fields.count(f) > 1]:
                        raise InputError(f"line {number}: two columns give {repeated[0]}")
                    return delimiter, number, fields
        raise InputError(f"needs a header with {self.needs}, as CSV in UTF-8")

    def _rows(self, text: str) -> Iterator[tuple[str, Row]]:
        delimiter, header_line, fields = self._header(text)
        for number, cells in _lines(text, delimiter, strict=True):
            if number <= header_line:
                continue
            if any(cells[len(fields) :]):
                raise InputError(f"line {number}: has more values than the header has columns")
            values = {f: cell for f, cell in zip(fields, cells, strict=False) if f and cell}
            try:
                if values:
                    yield f"line {number}", self.row.model_validate(values)
            except ValidationError as error:
                raise InputError(f"line {number}: {describe(error)}") from None


def _lines(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield the lines that are neither empty nor comments, as cells, with their numbers."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and not cells[0].startswith("#"):
            yield reader.line_num, cells
