"""Which of a gNB's UEs is in which cell and slice, which its reports do not say."""

import logging
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tandem_ric.core.topology import SliceId
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.f1ap_log import UeContext
from tandem_ric.interfaces.ocudu.messages import UeKey
from tandem_ric.interfaces.ocudu.ue_table import UeEntry, slice_code

log = logging.getLogger(__name__)

Source = Literal["rest", "file", "f1ap_log", "test_mode"]


class Placement(NamedTuple):
    """All that is known of a reported UE. What is not known is None.

    Attributes:
        cell: An index into `GnbConfig.cells`.
        slice: The slice, as SST or SST-SD.
        source: What gave its slice, even if that could not be used.
        reason: Why it has no slice.
    """

    rnti: int | None
    f1ap_id: int | None
    cell: int | None
    slice: str | None = None
    source: Source | None = None
    reason: str | None = None


class _Index[T: (UeEntry, UeContext)]:
    """Entries or contexts, each with its cell's index if it has one, by RNTI and by F1AP id."""

    def __init__(self, items: Iterable[tuple[T, int | None]] = ()) -> None:
        self._by_rnti: dict[int | None, list[tuple[T, int | None]]] = {}
        self._by_f1ap_id: dict[int | None, list[tuple[T, int | None]]] = {}
        for item, cell in items:
            if item.rnti is not None:
                self._by_rnti.setdefault(item.rnti, []).append((item, cell))
            if item.f1ap_id is not None:
                self._by_f1ap_id.setdefault(item.f1ap_id, []).append((item, cell))

    def find(self, ue: Placement) -> tuple[T, Placement] | None:
        """Return the item that agrees with all that is known of a UE, and the UE with what it adds.

        One that names the UE by its F1AP id goes first. If several agree, none is returned.
        """
        for named in (self._by_f1ap_id.get(ue.f1ap_id, ()), self._by_rnti.get(ue.rnti, ())):
            found = []
            for item, cell in named:
                pairs = (ue.rnti, item.rnti), (ue.f1ap_id, item.f1ap_id), (ue.cell, cell)
                if all(None in pair or pair[0] == pair[1] for pair in pairs):
                    rnti, f1ap_id, cell = (new if old is None else old for old, new in pairs)
                    found.append((item, Placement(rnti, f1ap_id, cell)))
            if len(found) == 1:
                return found[0]
        return None


class UeSlices:
    """Places UEs by the operator's entries over REST, then those of the file, then the F1AP log.

    Attributes:
        rest_entries: What `set_rest_entries` gave, less what `on_disconnect` has dropped.
        with_several_bearers: The F1AP ids of the UEs that the log shows with more than one.
    """

    def __init__(self, config: GnbConfig) -> None:
        self.config = config
        self.rest_entries: tuple[UeEntry, ...] = ()
        self.with_several_bearers: set[int | None] = set()
        self._slice_index = {slice_code(id_): i for i, id_ in enumerate(config.slice_ids)}
        self._cell_codes = [{slice_code(s.slice_id) for s in c.slices} for c in config.cells]
        self._entries: dict[Source, _Index[UeEntry]] = {"rest": _Index(), "file": _Index()}
        self._contexts: tuple[UeContext, ...] = ()
        self._logged: _Index[UeContext] = _Index()
        self._keys: tuple[UeKey, ...] | None = None
        self._located: list[tuple[int, int]] | None = None

    def locate(self, keys: tuple[UeKey, ...]) -> list[tuple[int, int]]:
        """Return each UE's index into `config.cells`, and into `config.slice_ids`.

        A UE of no known slice gets `len(config.slice_ids)`, and one of no known cell gets cell 0.
        The same list is returned until the keys or the sources change, so it must not be altered.
        """
        if self._located is None or keys != self._keys:
            self._keys, index = keys, self._slice_index
            self._located = [
                (ue.cell or 0, index[ue.slice] if ue.slice else len(index))
                for ue in self.placements()
            ]
        return self._located

    def placements(self) -> list[Placement]:
        """Return the UEs of the last report."""
        return [self._place(key) for key in self._keys or ()]

    def set_rest_entries(self, entries: tuple[UeEntry, ...]) -> None:
        self.rest_entries = entries
        self._set_entries("rest", entries)

    def set_file_entries(self, entries: tuple[UeEntry, ...]) -> None:
        self._set_entries("file", entries)

    def set_contexts(self, contexts: tuple[UeContext, ...]) -> None:
        """Take the UEs that the DU holds, according to its log."""
        if contexts != self._contexts:
            cells: dict[int | None, int] = {c.nci: i for i, c in enumerate(self.config.cells)}
            # A UE in a cell that this gNB lacks is from another's log, whose ids mean nothing here.
            ours = (context for context in contexts if context.nci in (None, *cells))
            self._logged = _Index((context, cells.get(context.nci)) for context in ours)
            self.with_several_bearers = {c.f1ap_id for c in contexts if c.num_bearers > 1} - {None}
            self._contexts, self._located = contexts, None

    def on_disconnect(self) -> None:
        """Forget what may not hold once the DU is back, if it had been reporting.

        A DU that restarts gives the same RNTIs and ids to other UEs, so entries from REST go. Those
        for test UEs stay, as the configuration fixes their identities. The file holds until it is
        edited, and the log until the DU begins it anew.
        """
        if self._keys is None:
            return
        self._keys = None
        kept = tuple(entry for entry in self.rest_entries if self._is_test_ue(entry))
        if dropped := len(self.rest_entries) - len(kept):
            log.warning("the gNB disconnected, so %d UE entries from REST are dropped", dropped)
        self.set_rest_entries(kept)

    def _set_entries(self, source: Source, entries: tuple[UeEntry, ...]) -> None:
        cells: dict[int | None, int] = {c.pci: i for i, c in enumerate(self.config.cells)}
        self._entries[source] = _Index((entry, cells.get(entry.pci)) for entry in entries)
        self._located = None

    def _is_test_ue(self, ue: UeEntry | Placement) -> bool:
        """E2 gives no RNTI, but test UEs attach first, and so have the lowest F1AP ids."""
        rntis = self.config.test_rntis
        return (ue.f1ap_id or 0) < len(rntis) if ue.rnti is None else ue.rnti in rntis

    def _place(self, key: UeKey) -> Placement:
        ue = Placement(key.rnti, key.f1ap_id, 0 if len(self.config.cells) == 1 else key.cell)
        context, ue = self._logged.find(ue) or (None, ue)
        for source, entries in self._entries.items():
            if found := entries.find(ue):
                entry, ue = found
                return self._in_slices(ue, source, {entry.slice})
        if context and context.slices:
            ids = (SliceId(self.config.area.plmn, *snssai) for snssai in context.slices)
            return self._in_slices(ue, "f1ap_log", set(map(slice_code, ids)))
        if self._is_test_ue(ue) and not key.has_bearer:
            # Its traffic is on a signalling bearer, which OCUDU schedules as SST 0 with no SD.
            return self._in_slices(ue, "test_mode", {"0"})
        if context:
            return ue._replace(reason="the F1AP log shows no data bearer for it")
        return ue._replace(reason="it is neither in the F1AP log nor in the operator's entries")

    def _in_slices(self, ue: Placement, source: Source, codes: set[str]) -> Placement:
        names = ", ".join(sorted(codes))
        if len(codes) > 1:
            reason = f"its bearers are in several slices ({names}), and it is measured as a whole"
        elif ue.cell is None:
            reason = f"it is in slice {names}, but its cell is not known"
        elif names not in self._cell_codes[ue.cell]:
            reason = f"it is in slice {names}, which its cell's configuration lacks"
        else:
            return ue._replace(slice=names, source=source)
        return ue._replace(source=source, reason=reason)
