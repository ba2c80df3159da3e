"""Version vectors, by which a process detects that the SDL has lost writes, as in a failover.

A namespace's `WRITERS` key has the last write of each process. It changes in one transaction with
what it describes, on condition that it has not changed since it was read. So a vector that
includes a write also includes all before it, and one that lacks a write has lost it.
"""

import itertools
import re
import secrets
from collections.abc import Iterator
from typing import NamedTuple

from tandem_ric.interfaces.sdl.base import SdlError

WRITERS = "journal/writers"
# Design limit on retries of a conditional write. Each fails only if another replica's succeeded.
MAX_ATTEMPTS = 20
# Design limit: each process start is a new writer, so the least recent ones are dropped.
_MAX_WRITERS = 256
_WRITE_ID = re.compile(r"([0-9a-f]+)\.([0-9]{1,18})")


class ContentionError(SdlError):
    """The vector changed between the read and the write, `MAX_ATTEMPTS` times in a row."""

    def __init__(self) -> None:
        super().__init__("other replicas kept writing first")


class WriteId(NamedTuple):
    """One write: its process's random id, and its sequence number there, from 1."""

    writer: str
    number: int

    def __str__(self) -> str:
        return f"{self.writer}.{self.number}"


def parse_write_id(text: str) -> WriteId | None:
    match = _WRITE_ID.fullmatch(text)
    return match and WriteId(match[1], int(match[2]))


def write_ids() -> Iterator[WriteId]:
    """Return ids for the writes of a new writer. Each try takes one, as it may have happened."""
    writer = secrets.token_hex(8)
    return (WriteId(writer, number) for number in itertools.count(1))


class VersionVector:
    """A version vector.

    Attributes:
        stored: The value of `WRITERS`, with the newest write last.
    """

    def __init__(self, stored: bytes | None = None) -> None:
        self.stored = stored
        words = (stored or b"").decode(errors="replace").split()
        writes = list(filter(None, map(parse_write_id, words)))
        self.newest = writes[-1] if writes else None
        self._numbers = dict(writes)

    def includes(self, write: WriteId | None) -> bool:
        return write is None or self._numbers.get(write.writer, 0) >= write.number

    def after(self, write: WriteId, merged: VersionVector | None = None) -> VersionVector:
        """Return the vector after a write, which may also restore those of `merged`."""
        numbers = dict(self._numbers)
        for writer, number in (*(merged._numbers.items() if merged else ()), write):
            numbers[writer] = max(number, numbers.pop(writer, 0))
        newest = list(numbers.items())[-_MAX_WRITERS:]
        return VersionVector(" ".join(str(WriteId(*entry)) for entry in newest).encode())
