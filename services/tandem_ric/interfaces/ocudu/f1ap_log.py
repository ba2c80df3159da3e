"""UEs' identities and slices, from the F1AP messages (3GPP TS 38.473) in a DU's log.

At `f1ap_level: debug`, the DU logs each PDU as a line that names it, and then as indented text.
That looks like JSON but is none, as it repeats keys and leaves values unnamed. So it is cut into
IEs at the least indented `"id"` lines, and fields are found within each by name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

# Design limits: many times a PDU with a UE's capabilities, and twice the UEs that OCUDU holds.
MAX_PDU_BYTES = 2**20
MAX_CONTEXTS = 2**14
# TS 38.473, 9.3.1.8.
_MAX_DRB_ID = 32
# More than `_HEADER` can match.
_MAX_HEADER_BYTES = 512

# The CU's side of F1 has another logger, so a monolithic gNB's PDUs count once.
_HEADER = re.compile(rb"\[DU-F1 {0,8}\] [^\n]{0,40}?[RT]x PDU [^\n:]{0,200}: (\w{1,80})\r?\n\{")
_UNINDENTED = re.compile(rb"\n[^ ]")
_IE_START = re.compile(rb'\n {1,40}"id": ')
_IE_ID = re.compile(rb"\d{1,5}")
_INTEGER = re.compile(rb'"Value": (\d{1,10})\b')
_NCI = re.compile(rb'"nRCellIdentity": "([01]{36})"')
_DRB_ID = re.compile(rb'"dRBID": (\d{1,2})\b')
_SNSSAI = re.compile(rb'"sST": "([0-9a-fA-F]{2})"(?:,\s+"sD": "([0-9a-fA-F]{6})")?')
_RESET_UE_ID = re.compile(rb'"gNB-(CU|DU)-UE-F1AP-ID": (\d{1,10})\b')

Snssai = tuple[int, str | None]  # the SST, and the SD in hex


class _Ie(IntEnum):
    """Protocol IE ids: TS 38.473, 9.4.7."""

    DRBS_FAILED_TO_BE_SETUP = 15
    DRBS_FAILED_TO_BE_SETUP_MOD = 17
    DRBS_TO_BE_RELEASED = 33
    DRBS_TO_BE_SETUP = 35
    DRBS_TO_BE_SETUP_MOD = 37
    CU_UE_ID = 40
    DU_UE_ID = 41
    OLD_DU_UE_ID = 47
    RESET_TYPE = 48
    SPCELL_ID = 63
    C_RNTI = 95
    NR_CGI = 111


class UeContext(NamedTuple):
    """What the log has told of a UE that the DU holds. What it has not told is None.

    Attributes:
        f1ap_id: The gNB-CU UE F1AP ID.
        slices: Those of its data bearers.
    """

    nci: int | None
    rnti: int | None
    f1ap_id: int | None
    slices: frozenset[Snssai]
    num_bearers: int = 1


def _snssai(text: bytes) -> Snssai | None:
    if not (found := _SNSSAI.search(text)):
        return None
    return int(found[1], 16), found[2].decode() if found[2] else None


class _Pdu:
    """The text of a PDU's IEs."""

    def __init__(self, text: bytes) -> None:
        first = _IE_START.search(text)
        parts = text.split(first[0])[1:] if first else []
        self._ies = {int(id_[0]): part for part in parts if (id_ := _IE_ID.match(part))}

    def text(self, ie: _Ie) -> bytes:
        return self._ies.get(ie, b"")

    def integer(self, ie: _Ie) -> int | None:
        return int(found[1]) if (found := _INTEGER.search(self.text(ie))) else None

    def nci(self, ie: _Ie) -> int | None:
        return int(found[1], 2) if (found := _NCI.search(self.text(ie))) else None

    def drbs(self, *lists: _Ie) -> Iterator[tuple[int, Snssai | None]]:
        """Yield the id of each DRB in these IEs, and its slice if they give one."""
        parts = _DRB_ID.split(b"".join(map(self.text, lists)))
        for number, item in zip(map(int, parts[1::2]), parts[2::2], strict=True):
            if number <= _MAX_DRB_ID:
                yield number, _snssai(item)


@dataclass
class _Context:
    """A UE context. `drbs_before` is what a failure of the last request would bring back."""

    nci: int | None = None
    rnti: int | None = None
    cu_id: int | None = None
    drbs: dict[int, Snssai] = field(default_factory=dict)
    drbs_before: dict[int, Snssai] = field(default_factory=dict)

    def on_request(self, pdu: _Pdu) -> None:
        # A request counts at once, and is undone if it fails: the DU writes its log in blocks, so
        # the response may not reach the file until much later.
        self.drbs_before = dict(self.drbs)
        self.remove_drbs(pdu, _Ie.DRBS_TO_BE_RELEASED)
        added = pdu.drbs(_Ie.DRBS_TO_BE_SETUP, _Ie.DRBS_TO_BE_SETUP_MOD)
        self.drbs |= {number: snssai for number, snssai in added if snssai}

    def remove_drbs(self, pdu: _Pdu, *lists: _Ie) -> None:
        for number, _ in pdu.drbs(*lists):
            self.drbs.pop(number, None)


class F1apLog:
    """Follows a log's bytes, which may be cut anywhere, in bounded memory. It takes any bytes."""

    def __init__(self) -> None:
        self._unread = b""
        self._by_du_id: dict[int, _Context] = {}
        # By the CU's id: UEs that are being handed over, to which the DU has not yet given its own.
        self._arriving: dict[int, _Context] = {}
        self._contexts: tuple[UeContext, ...] | None = ()

    @property
    def contexts(self) -> tuple[UeContext, ...]:
        """The UEs that the DU holds, oldest first."""
        if self._contexts is None:
            self._contexts = tuple(
                UeContext(c.nci, c.rnti, c.cu_id, frozenset(c.drbs.values()), len(c.drbs))
                for c in self._by_du_id.values()
            )
        return self._contexts

    def feed(self, data: bytes) -> None:
        text, position = self._unread + data, 0
        while header := _HEADER.search(text, position):
            limit = header.end() + MAX_PDU_BYTES
            end = _UNINDENTED.search(text, header.end(), limit)
            if not end and len(text) < limit:
                self._unread = text[header.start() :]
                return
            position = end.start() if end else limit
            pdu = _Pdu(text[header.end() : position])
            self._contexts = None
            if end and end[0] == b"\n}":
                self._on_pdu(header[1].decode(), pdu)
            elif (du_id := pdu.integer(_Ie.DU_UE_ID)) is not None:
                self._by_du_id.pop(du_id, None)  # what is missing may have changed its bearers
        self._unread = text[max(position, len(text) - _MAX_HEADER_BYTES) :]

    def _on_pdu(self, name: str, pdu: _Pdu) -> None:
        cu_id, du_id = pdu.integer(_Ie.CU_UE_ID), pdu.integer(_Ie.DU_UE_ID)
        if name in ("F1SetupRequest", "F1RemovalRequest", "Reset"):
            self._reset(pdu.text(_Ie.RESET_TYPE))
        elif du_id is not None:
            self._on_ue_pdu(name, pdu, du_id, cu_id)
        elif name == "UEContextSetupRequest" and cu_id is not None:
            self._arriving[cu_id] = _Context(pdu.nci(_Ie.SPCELL_ID), cu_id=cu_id)
            self._arriving[cu_id].on_request(pdu)
        if name == "UEContextSetupFailure" and cu_id is not None:
            self._arriving.pop(cu_id, None)
        for contexts in (self._by_du_id, self._arriving):
            if len(contexts) > MAX_CONTEXTS:
                del contexts[next(iter(contexts))]

    def _on_ue_pdu(self, name: str, pdu: _Pdu, du_id: int, cu_id: int | None) -> None:
        if name == "InitialULRRCMessageTransfer":
            self._add(du_id, _Context(pdu.nci(_Ie.NR_CGI)), pdu.integer(_Ie.C_RNTI))
        elif name == "UEContextSetupRequest" and du_id not in self._by_du_id:
            self._add(du_id, _Context(pdu.nci(_Ie.SPCELL_ID)), None)
        elif name == "UEContextSetupResponse" and cu_id in self._arriving:
            self._add(du_id, self._arriving.pop(cu_id), pdu.integer(_Ie.C_RNTI))
        # A UE whose setup is not in the log may have other bearers, so it stays unknown.
        if not (context := self._by_du_id.get(du_id)):
            return
        if cu_id is not None:
            context.cu_id = cu_id
        match name:
            case "UEContextSetupRequest" | "UEContextModificationRequest":
                context.on_request(pdu)
            case "UEContextSetupResponse" | "UEContextModificationResponse":
                context.remove_drbs(
                    pdu, _Ie.DRBS_FAILED_TO_BE_SETUP, _Ie.DRBS_FAILED_TO_BE_SETUP_MOD
                )
            case "UEContextSetupFailure" | "UEContextModificationFailure":
                context.drbs = dict(context.drbs_before)
            case "UEContextReleaseComplete":
                del self._by_du_id[du_id]
            case "DLRRCMessageTransfer":
                # After RRC re-establishment, a UE keeps its bearers under a new id and RNTI.
                old_id = pdu.integer(_Ie.OLD_DU_UE_ID)
                if old_id != du_id and old_id in self._by_du_id:
                    context.drbs = self._by_du_id.pop(old_id).drbs

    def _add(self, du_id: int, context: _Context, rnti: int | None) -> None:
        """Add a UE. Whichever had its id or its RNTI has left, even if no release was logged."""
        context.rnti = rnti
        self._by_du_id = {
            other_id: other
            for other_id, other in self._by_du_id.items()
            if other_id != du_id
            and (rnti is None or other.rnti != rnti or other.nci != context.nci)
        }
        self._by_du_id[du_id] = context

    def _reset(self, reset_type: bytes) -> None:
        """Forget the UEs that a partial reset lists, or else all."""
        listed = {(side, int(number)) for side, number in _RESET_UE_ID.findall(reset_type)}
        self._by_du_id = {
            du_id: context
            for du_id, context in self._by_du_id.items()
            if listed and listed.isdisjoint([(b"DU", du_id), (b"CU", context.cu_id)])
        }
        if not listed:
            self._arriving.clear()
