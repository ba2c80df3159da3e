"""A replica's copy of operators' overrides, from which it restores what the SDL has lost."""

import logging
from collections.abc import Collection, Mapping

from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.writers import (
    MAX_ATTEMPTS,
    WRITERS,
    ContentionError,
    VersionVector,
    write_ids,
)
from tandem_ric.rapp.state.overrides import Overrides

log = logging.getLogger(__name__)

_PREFIX = "orders/"


def _merged(key: str, own: bytes, stored: bytes | None) -> bytes:
    """Return each cell's latest overrides. Stored ones that cannot be read are left as they are."""
    if stored is None or stored == own:
        return own
    try:
        overrides, other = Overrides.from_bytes(key, own), Overrides.from_bytes(key, stored)
    except UnreadableError:
        return stored
    for cell, given in other.cells.items():
        if cell not in overrides.cells or given.given_at_us > overrides.cells[cell].given_at_us:
            overrides.cells[cell] = given
    return stored if overrides == other else overrides.to_bytes()


class OverridesCopy:
    """Holds the overrides of every node that was read. Calls block, and must not overlap."""

    def __init__(self, sdl: Sdl) -> None:
        self._sdl, self._write_ids = sdl, write_ids()
        self._overrides: dict[str, bytes] = {}
        self._writers = VersionVector()

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        """Read keys of the learners' namespace, after writing back any overrides it lost."""
        for _ in range(MAX_ATTEMPTS):
            stored = self._sdl.get(Namespace.LEARNERS, {*keys, *self._overrides, WRITERS})
            writers = VersionVector(stored.get(WRITERS))
            if not writers.includes(self._writers.newest):
                self._write_back(stored, writers)
                continue
            self._overrides = {key: data for key, data in stored.items() if key.startswith(_PREFIX)}
            self._writers = writers
            if writers.newest or not self._overrides:
                return stored
            try:  # with no version vector, a loss would pass unseen
                if self._write(writers, {}, {}):
                    return stored
            except SdlError:  # a full SDL still serves what it has; the next call tries again
                return stored
        raise ContentionError

    def put(self, key: str, was: bytes | None, data: bytes) -> bool:
        """Store a node's overrides for good, if they are still as they were."""
        while not self._write(self._writers, {key: was}, {key: data}):
            if self.get([key]).get(key) != was:
                return False
        return True

    def _write(
        self,
        found: VersionVector,
        expect: Mapping[str, bytes | None],
        overrides: Mapping[str, bytes],
    ) -> bool:
        writers = found.after(next(self._write_ids), self._writers)
        changes, expect = {**overrides, WRITERS: writers.stored}, {**expect, WRITERS: found.stored}
        if written := self._sdl.write(Namespace.LEARNERS, changes, expect=expect, durable=True):
            self._overrides |= overrides
            self._writers = writers
        return written

    def _write_back(self, stored: Mapping[str, bytes], found: VersionVector) -> None:
        merged = {key: _merged(key, own, stored.get(key)) for key, own in self._overrides.items()}
        if lost := {key: data for key, data in merged.items() if data != stored.get(key)}:
            log.warning(
                "the SDL has lost the overrides of %d node(s); writing them back", len(lost)
            )
        self._write(found, {key: stored.get(key) for key in lost}, lost)
