"""A replica's copy of the published models, from which it restores what the SDL has lost."""

import hashlib
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress

from tandem_ric.interfaces.sdl import Namespace, Sdl, SdlError
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.writers import (
    MAX_ATTEMPTS,
    WRITERS,
    ContentionError,
    VersionVector,
    write_ids,
)
from tandem_ric.xapp.storage.model_index import INDEX, ModelIndex, Release, model_key

log = logging.getLogger(__name__)

_MOST_BYTES = 256 * 2**20  # a design limit on the files that are held in memory


def _parsed(stored: bytes | None) -> ModelIndex:
    return ModelIndex.from_bytes(INDEX, stored) if stored else ModelIndex()


class ModelCopy:
    """All reads and writes of the model namespace. Calls block, and must not overlap.

    Attributes:
        stored: The index and the version vector, as the SDL last had them.
    """

    def __init__(self, sdl: Sdl) -> None:
        self._sdl, self._write_ids = sdl, write_ids()
        self.stored: dict[str, bytes] = {}
        self._files: dict[str, bytes] = {}  # by digest

    def index(self) -> ModelIndex:
        return _parsed(self.stored.get(INDEX))

    def refresh(self) -> None:
        """Take in other replicas' changes, once anything that the SDL lost is written back."""
        for _ in range(MAX_ATTEMPTS):
            found = self._sdl.get(Namespace.MODELS, [INDEX, WRITERS])
            if found == self.stored and (WRITERS in found or not found):
                return
            writers, known = (
                VersionVector(found.get(WRITERS)),
                VersionVector(self.stored.get(WRITERS)),
            )
            if not writers.includes(known.newest):
                self._write_back(found)
            elif found != self.stored:
                self._keep_files(found.get(INDEX))
                self.stored = found
            else:  # with no version vector, a loss would pass unseen
                try:
                    self._write(found, {})
                except SdlError:  # a full SDL still serves what it has; the next call tries again
                    return
        raise ContentionError

    def read_file(self, release: Release) -> bytes:
        key = model_key(release.version)
        data = self._sdl.get(Namespace.MODELS, [key]).get(key)
        if data is None:
            raise UnreadableError(f"stored {key!r} is missing")
        if hashlib.sha256(data).hexdigest() != release.sha256:
            raise UnreadableError(f"stored {key!r} is damaged: its digest has changed")
        return data

    def write(self, index: ModelIndex, files: Mapping[str, bytes]) -> None:
        """Store an index that was made from `index()`, and the files of its new releases."""
        changes = {INDEX: index.to_bytes(), **files}
        if not (stored := self._write(self.stored, changes, absent=files)):
            raise SdlError("another change to the models came first")
        self.stored = stored
        self._files |= {hashlib.sha256(data).hexdigest(): data for data in files.values()}
        with suppress(SdlError):  # the write is confirmed
            self._keep_files(stored[INDEX])

    def _write(
        self, found: Mapping[str, bytes], changes: Mapping[str, bytes], absent: Iterable[str] = ()
    ) -> dict[str, bytes] | None:
        """Write if the SDL still has `found`, and return what has taken its place."""
        known = VersionVector(self.stored.get(WRITERS))
        writers = VersionVector(found.get(WRITERS)).after(next(self._write_ids), known)
        changes = {**changes, WRITERS: writers.stored or b""}
        expect = {key: found.get(key) for key in (INDEX, WRITERS, *absent)}
        if not self._sdl.write(Namespace.MODELS, changes, expect=expect, durable=True):
            return None
        return {k: v for k, v in {**found, **changes}.items() if k in (INDEX, WRITERS)}

    def _file(self, release: Release) -> bytes | None:
        try:
            return self._files.get(release.sha256) or self.read_file(release)
        except UnreadableError:
            return None  # it is named when it is activated

    def _keep_files(self, stored_index: bytes | None) -> None:
        """Hold the active model's file, and then the newest ones while there is room."""
        try:
            index = _parsed(stored_index)
        except UnreadableError:
            return
        files, room = {}, _MOST_BYTES
        for release in sorted(
            index.releases, key=lambda r: (r.version != index.active, -r.version)
        ):
            if room > 0 and release.sha256 not in files and (data := self._file(release)):
                files[release.sha256], room = data, room - len(data)
        self._files = files

    def _write_back(self, found: Mapping[str, bytes]) -> None:
        try:
            own, other = self.index(), _parsed(found.get(INDEX))
        except UnreadableError:  # it is never overwritten, but is restored if it is gone
            self._write(found, {INDEX: self.stored[INDEX]} if INDEX not in found else {})
            return
        index = own.merged(other)
        files = self._files | {r.sha256: data for r in other.releases if (data := self._file(r))}
        changes = {
            model_key(r.version): files[r.sha256] for r in index.releases if r.sha256 in files
        }
        if index != other:
            log.warning(
                "the SDL has lost changes to the models; writing back %d of %d published, "
                "with model %d active",
                len(changes),
                len(index.releases),
                index.active,
            )
        self._write(found, changes | {INDEX: index.to_bytes()})
