"""The journal of the policy namespace: which writes it has had, and the keys of the last few."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from tandem_ric.interfaces.sdl.writers import WRITERS, VersionVector, WriteId, parse_write_id

JOURNAL = "journal"
_MOST_LINES = 32  # a replica that is further behind reads every policy again


@dataclass(frozen=True)
class Journal:
    """Each line of `text` is a write's id and its key, newest last. A write-back has no key."""

    text: bytes | None = None
    vector: bytes | None = None

    @classmethod
    def of(cls, stored: Mapping[str, bytes]) -> Journal:
        return cls(stored.get(JOURNAL), stored.get(WRITERS))

    @property
    def stored(self) -> dict[str, bytes | None]:
        return {JOURNAL: self.text, WRITERS: self.vector}

    @cached_property
    def writers(self) -> VersionVector:
        return VersionVector(self.vector)

    @cached_property
    def _lines(self) -> list[str]:
        return (self.text or b"").decode(errors="replace").splitlines()

    def after(self, write: WriteId, key: str) -> Journal:
        return self._extended(f"{write} {key}", self.writers.after(write))

    def after_write_back(self, write: WriteId, restored: Journal) -> Journal:
        return self._extended(str(write), self.writers.after(write, restored.writers))

    def _extended(self, line: str, writers: VersionVector) -> Journal:
        return Journal("\n".join([*self._lines, line][-_MOST_LINES:]).encode(), writers.stored)

    def includes(self, other: Journal) -> bool:
        return self.writers.includes(other.writers.newest)

    def is_unbroken_since(self, earlier: Journal) -> bool:
        """Whether nothing was lost in between, even if it has been written back."""
        write_backs = (line for line in self._lines if " " not in line)
        return self.includes(earlier) and all(line in earlier._lines for line in write_backs)

    def keys_since(self, earlier: Journal) -> set[str] | None:
        """Return the keys written since, or None if the lines do not name them all."""
        if not (earlier._lines and earlier._lines[-1] in self._lines):
            return None
        later = self._lines[self._lines.index(earlier._lines[-1]) + 1 :]
        keys = {line.partition(" ")[2] for line in later}
        return None if "" in keys else keys

    def keys_unknown_to(self, other: Journal) -> set[str]:
        """Return the keys of the lines whose writes `other` does not include."""
        parts = (line.partition(" ") for line in self._lines)
        return {key for write, _, key in parts if not other.writers.includes(parse_write_id(write))}
