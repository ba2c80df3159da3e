"""The ladders of the manifests that have passed through, by the folder that each came from."""

import hashlib
from collections import OrderedDict

from tandem_ric.interfaces.manifests import Ladder, read_ladder

# Design limit on memory, for folders and for manifests. The least recently used is forgotten.
_MAX_KEPT = 4096
# Design limit on the time of a look-up: deeper than the segments of any usual packager.
_MAX_DEPTH = 6


class Ladders:
    """Finds the ladder that a segment belongs to, even if its player had the manifest cached."""

    def __init__(self) -> None:
        self._by_folder: OrderedDict[int, tuple[int, Ladder | None]] = OrderedDict()
        self._by_digest: OrderedDict[bytes, Ladder | None] = OrderedDict()

    def learn(self, path: str | None, manifest: bytes) -> Ladder | None:
        """Return the ladder of a manifest, and remember it for the folder of `path`, if given."""
        # Every player of a live stream fetches the same manifest again every few seconds.
        digest = hashlib.sha256(manifest).digest()
        known = self._by_digest
        ladder = known[digest] if digest in known else read_ladder(manifest)
        _keep(known, digest, ladder)
        if ladder and path:  # hashes, since a client chooses how long the path is
            folder = hash(path.rpartition("/")[0] + "/")
            first_path, known_ladder = self._by_folder.get(folder, (hash(path), ladder))
            # Where two manifests of a folder disagree, neither says what a segment belongs to.
            agrees = known_ladder and (first_path == hash(path) or known_ladder == ladder)
            _keep(self._by_folder, folder, (first_path, ladder if agrees else None))
        return ladder

    def find(self, path: str) -> Ladder | None:
        """Return the ladder of the nearest manifest beside or above `path`."""
        for _ in range(min(path.count("/"), _MAX_DEPTH)):
            path = path.rpartition("/")[0]
            if known := self._by_folder.get(key := hash(f"{path}/")):
                self._by_folder.move_to_end(key)
                return known[1]
        return None


def _keep[Key, Value](cache: OrderedDict[Key, Value], key: Key, value: Value) -> None:
    cache[key] = value
    cache.move_to_end(key)
    if len(cache) > _MAX_KEPT:
        cache.popitem(last=False)
