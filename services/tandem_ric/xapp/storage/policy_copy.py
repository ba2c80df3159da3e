"""A replica's copy of the stored policies, from which it restores what the SDL has lost."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from tandem_ric.interfaces.logs import timestamp
from tandem_ric.interfaces.sdl.records import UnreadableError
from tandem_ric.interfaces.sdl.writers import WriteId, parse_write_id
from tandem_ric.xapp.state.policy import PolicyRecord
from tandem_ric.xapp.storage.journal import Journal

_REMEMBERED_DELETIONS = 100_000  # as many as there may be policies


class _Change(NamedTuple):
    """The write that changed a key and its time, or else when the change was seen here."""

    write: WriteId | None
    at: str


def _change_in(data: bytes) -> _Change:
    try:
        record = PolicyRecord.from_bytes("", data)
    except UnreadableError:
        return _Change(None, "")
    return _Change(parse_write_id(record.write_id), record.updated_at)


class PolicyCopy:
    """Deletions are remembered too, so that a replica which missed one cannot undo it.

    Attributes:
        values: What each key holds, whether or not it can be read.
    """

    def __init__(self) -> None:
        self.values: dict[str, bytes] = {}
        self._seen_after: dict[str, WriteId | None] = {}
        self._deleted: OrderedDict[str, _Change] = OrderedDict()

    def note(self, key: str, data: bytes | None, journal: Journal) -> bool:
        """Take what a key holds as of `journal`, and return whether that is a change."""
        is_change, write = data != self.values.get(key), journal.writers.newest
        if data is not None and (is_change or not self._seen_after[key]):
            self.values[key], self._seen_after[key] = data, write
            self._deleted.pop(key, None)
        elif is_change:
            del self.values[key], self._seen_after[key]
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
            keys = {key for key in keys if self._is_newer(key, stored.get(key), journal, known)}
        return {key: self.values.get(key) for key in keys}

    def _is_newer(self, key: str, stored: bytes | None, journal: Journal, known: Journal) -> bool:
        """Whether this copy of a key is later than the SDL's, which differs."""
        other = _change_in(stored or b"")
        if other.write and known.writers.includes(other.write):
            return True
        if key in self.values:
            own = _change_in(self.values[key])
            own = own._replace(write=own.write or self._seen_after[key])
        elif key in self._deleted:
            own = self._deleted[key]
        else:
            return False
        # If neither write knew of the other, only the clocks can order them.
        return not journal.writers.includes(own.write) and own.at >= other.at
