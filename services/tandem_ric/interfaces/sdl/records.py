"""Stored values with a format version: JSON records, and arrays as safetensors."""

import json
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from tandem_ric.core.arrays import Arrays
from tandem_ric.validation import describe

# The version that is written, and the newest that is read. Each has a fixture in tests/fixtures.
FORMAT = 1


class UnreadableError(Exception):
    """A stored value is damaged, or was written by a newer Tandem. It must be left as it is."""


class _Header(BaseModel):
    format: int


class Record(BaseModel):
    """A JSON object with a format version."""

    format: int = FORMAT

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def from_bytes(cls, key: str, data: bytes) -> Self:
        try:
            if (found := _Header.model_validate_json(data).format) > FORMAT:
                raise UnreadableError(
                    f"stored {key!r} has format {found}, and this Tandem reads up to {FORMAT}"
                )
            return cls.model_validate_json(data)
        except ValidationError as error:
            raise UnreadableError(f"stored {key!r} is damaged: {describe(error)}") from error


def _header(data: bytes) -> tuple[bytes, dict[str, Any]]:
    """Return the part of a safetensors file that comes before the values, and its JSON."""
    end = 8 + int.from_bytes(data[:8], "little")
    return data[:end], json.loads(data[8:end])


def pack_rows(arrays: Arrays) -> list[bytes]:
    """Return one safetensors file for each index on the arrays' first axis.

    The files differ only in their values, so the library writes one and the rest copy its header.
    """
    first = {name: values[0, ...].copy() for name, values in arrays.items()}
    prefix, header = _header(
        safetensors.numpy.save(first, {"record": Record().to_bytes().decode()})
    )
    in_order = sorted(arrays, key=lambda name: header[name]["data_offsets"])
    columns = [np.ascontiguousarray(arrays[n]).reshape(len(arrays[n]), -1) for n in in_order]
    return [b"".join((prefix, *row)) for row in zip(*columns, strict=True)]


def unpack_row(key: str, data: bytes) -> Arrays:
    """Return the arrays in one file of `pack_rows`, or raise `UnreadableError` naming `key`."""
    try:
        arrays = safetensors.numpy.load(data)
        Record.from_bytes(key, _header(data)[1]["__metadata__"]["record"].encode())
    except (SafetensorError, KeyError) as error:
        raise UnreadableError(f"stored {key!r} is damaged: {error}") from error
    return arrays
