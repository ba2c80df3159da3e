"""A replica's copy of the stored policies, from which it restores what the SDL has lost."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from tandem_ric.interfaces.logs import timestamp
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.writers import WriteId
from tandem_ric.xapp.journal import Journal
from tandem_ric.xapp.policy import PolicyRecord

_REMEMBERED_DELETIONS = 100_000


class _Change(NamedTuple):
    """The newest write and the time, when a key's last change was seen here."""

    write: WriteId | None
    seen_at: str


def _updated_at(data: bytes) -> str:
    try:
        return PolicyRecord.from_bytes("", data).updated_at
    except UnreadableError:
        return ""


class PolicyCopy:
    """Deletions are remembered too, so that a replica which missed one cannot undo it.

    Attributes:
        values: What each key holds, whether or not it can be read.
    """

    def __init__(self) -> None:
        self.values: dict[str, bytes] = {}
        self._written: dict[str, WriteId | None] = {}
        self._deleted: OrderedDict[str, _Change] = OrderedDict()

    def note(self, key: str, data: bytes | None, journal: Journal) -> bool:
        """Take what a key holds as of `journal`, and return whether that is a change."""
        is_change, write = data != self.values.get(key), journal.writers.newest
        if data is not None and (is_change or not self._written[key]):
            self.values[key], self._written[key] = data, write
            self._deleted.pop(key, None)
        elif is_change:
            del self.values[key], self._written[key]
            self._deleted[key] = _Change(write, timestamp())
            if len(self._deleted) > _REMEMBERED_DELETIONS:
                self._deleted.popitem(last=False)
        return is_change

    def lost(
        self, stored: Mapping[str, bytes], journal: Journal, known: Journal
    ) -> dict[str, bytes | None]:
        """Return the changes that restore an SDL whose `journal` does not include the `known`."""
        keys = {k for k in {*stored, *self.values} if stored.get(k) != self.values.get(k)}
        if not known.includes(journal):  # another replica has written since the loss
            keys -= journal.keys_unknown_to(known)
            keys = {key for key in keys if self._is_newer(key, stored.get(key), journal)}
        return {key: self.values.get(key) for key in keys}

    def _is_newer(self, key: str, stored: bytes | None, journal: Journal) -> bool:
        """Whether this copy of a key is later than the SDL's."""
        if key in self.values:
            write, changed_at = self._written[key], _updated_at(self.values[key])
        elif key in self._deleted:
            write, changed_at = self._deleted[key]
        else:
            return False
        if journal.writers.includes(write):
            return False
        # Neither write knew of the other, so only the clocks can order them.
        return stored is None or changed_at >= _updated_at(stored)
