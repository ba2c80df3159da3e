"""The F1AP log, from captures of a DU whose test UEs were altered to hold data bearers.

In `f1ap.log` three UEs attach, are released, and attach again with the same RNTIs. The third gets a
second bearer by modification. Procedures that test mode cannot cause are made by editing its PDUs.
"""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.interfaces.ocudu import f1ap_log
from tandem_ric.interfaces.ocudu.f1ap_log import MAX_PDU_BYTES, F1apLog, UeContext

FIXTURES = Path(__file__).parents[2] / "fixtures/ocudu"
LOG = (FIXTURES / "f1ap.log").read_bytes()
RUNNING = LOG[: LOG.index(b"Stopping...")]
FIRST_ATTACH = LOG[: LOG.index(b"UEContextReleaseCommand")] + b"\n"
# The second UE's bearer in A is released, and one in B is set up.
DRB_RELEASE = (FIXTURES / "f1ap-drb-release.log").read_bytes()
NCI = 0x66C000
A, B, NO_SD = (1, "000001"), (2, "000002"), (2, None)


def ue(rnti, f1ap_id, *slices):
    return UeContext(NCI, rnti, f1ap_id, frozenset(slices), len(slices))


FIRST_UES = ue(0x44, 0, A), ue(0x45, 1, B), ue(0x46, 2, A, NO_SD)
LAST_UES = ue(0x44, 3, A), ue(0x45, 4, B), ue(0x46, 5, A, NO_SD)


def contexts(*parts):
    parser = F1apLog()
    for part in parts:
        parser.feed(part)
    return parser.contexts


def pdu(name, du_id):
    """Return a captured PDU, with the line before it."""
    pattern = rf"^.* du_ue={du_id}: {name}\n(?s:.*?)\n}}\n"
    return re.search(pattern.encode(), LOG, re.MULTILINE)[0]


def with_ie(text, ie, value):
    """Return a PDU with one more IE, before the DU's id."""
    return re.sub(
        rb'( +)"id": 41,',
        rb'\1"id": %d,\n\1"criticality": "ignore",\n\1"Value": %b,\n\g<0>' % (ie, value),
        text,
    )


def test_setup_modification_release_and_attaching_again():
    assert contexts(FIRST_ATTACH) == FIRST_UES
    assert contexts(LOG[: LOG.index(b"du_ue=3")]) == ()
    assert contexts(RUNNING) == LAST_UES
    assert contexts(RUNNING.replace(b"\n", b"\r\n")) == LAST_UES


def test_a_released_bearer_no_longer_counts():
    setup = pdu("InitialULRRCMessageTransfer", 1), pdu("UEContextSetupRequest", 1)
    in_a = [text.replace(b'"02"', b'"01"').replace(b'"000002"', b'"000001"') for text in setup]
    assert contexts(*in_a) == (ue(0x45, 1, A),)
    assert contexts(*in_a, DRB_RELEASE) == (ue(0x45, 1, B),)


def test_no_ue_outlasts_f1s_removal_or_a_new_setup():
    assert contexts(LOG) == ()
    assert contexts(RUNNING, LOG[: LOG.index(b"F1SetupResponse")]) == ()


def test_a_reused_rnti_ends_a_context_whose_release_is_missing():
    last = contexts(FIRST_ATTACH, pdu("InitialULRRCMessageTransfer", 3))
    assert last == (*FIRST_UES[1:], ue(0x44, None))


def test_a_modification_alone_tells_nothing():
    assert contexts(pdu("UEContextModificationRequest", 2)) == ()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(b"ModificationResponse", b"ModificationFailure"),
        lambda text: text.replace(b'"id": 29,', b'"id": 17,'),  # the list of failed DRBs
    ],
)
def test_a_bearer_that_the_du_refuses_does_not_count(edit):
    response = pdu("UEContextModificationResponse", 2)
    assert contexts(FIRST_ATTACH.replace(response, edit(response)))[2] == ue(0x46, 2, A)


def test_a_handover_brings_the_rnti_in_the_response():
    request = re.sub(rb' +"id": 41,\n.*\n.*\n', b"", pdu("UEContextSetupRequest", 4))
    response = with_ie(pdu("UEContextSetupResponse", 4), 95, b"17921")
    assert contexts(request) == ()
    assert contexts(request, response) == (ue(17921, 4, B),)


def test_re_establishment_keeps_the_bearers():
    transfer = with_ie(pdu("DLRRCMessageTransfer", 3), 47, b"1")
    last = contexts(FIRST_ATTACH, pdu("InitialULRRCMessageTransfer", 3), transfer)
    assert last == (FIRST_UES[2], ue(0x44, 3, B))


@pytest.mark.parametrize(
    ("reset_type", "left"),
    [
        (b'{"f1-Interface": "reset-all"}', ()),
        (b'[{"gNB-CU-UE-F1AP-ID": 0}, {"gNB-DU-UE-F1AP-ID": 2}]', FIRST_UES[1:2]),
    ],
)
def test_resets(reset_type, left):
    reset = pdu("ULRRCMessageTransfer", 1).replace(b"ULRRCMessageTransfer", b"Reset")
    assert contexts(FIRST_ATTACH, with_ie(reset, 48, reset_type)) == left


def test_the_cus_side_of_f1_is_passed_over():
    assert contexts(RUNNING.replace(b"[DU-F1   ]", b"[CU-CP-F1]")) == ()


@pytest.mark.parametrize("rest", [b"\n", b"0" * MAX_PDU_BYTES], ids=["cut short", "oversized"])
def test_a_pdu_that_cannot_be_read_makes_its_ue_unknown(rest):
    begun = DRB_RELEASE[: DRB_RELEASE.index(b"dRBID")]
    assert contexts(FIRST_ATTACH, begun, rest, b"next line\n") == FIRST_UES[::2]


def test_the_number_of_contexts_is_bounded(monkeypatch):
    monkeypatch.setattr(f1ap_log, "MAX_CONTEXTS", 2)
    assert contexts(FIRST_ATTACH) == FIRST_UES[1:]


@given(st.integers(1, 5000))
def test_where_the_bytes_are_cut_does_not_matter(size):
    assert contexts(*(RUNNING[i : i + size] for i in range(0, len(RUNNING), size))) == LAST_UES


@given(st.integers(0, len(LOG)), st.integers(0, 3000), st.binary(max_size=20))
def test_a_damaged_run_does_not_affect_the_next(start, length, noise):
    assert contexts(LOG[:start], noise, LOG[start + length :], b"\n", RUNNING) == LAST_UES
