"""A UE gets a slice only from a source that names it."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.f1ap_log import UeContext
from tandem_ric.interfaces.ocudu.messages import UeKey
from tandem_ric.interfaces.ocudu.ue_table import UeEntry
from tandem_ric.xapp.state.ue_slices import UeSlices

TEST_MODE = read_config([Path(__file__).parents[2] / "fixtures/ocudu/du.yml"])
LIVE = replace(TEST_MODE, test_rntis=range(0))
(CELL,) = LIVE.cells
# The second cell lacks slice 1-000001.
SECOND = replace(CELL, nci=CELL.nci + 1, pci=2, slices=CELL.slices[1:])
TWO_CELLS = replace(LIVE, cells=(CELL, SECOND))
A, B, SIGNALLING, UNASSIGNED = range(4)
IN_A, IN_B = (1, "000001"), (2, "000002")


def by_rnti(rnti, cell=0, has_bearer=True):
    return UeKey(cell, rnti, None, has_bearer)


def by_id(f1ap_id, has_bearer=True):
    return UeKey(None, None, f1ap_id, has_bearer)


def context(rnti, f1ap_id, *slices, cell=CELL):
    return UeContext(cell.nci, rnti, f1ap_id, frozenset(slices))


def slices_of(ue_slices, *keys):
    return [index for _, index in ue_slices.locate(keys)]


def test_rest_goes_before_the_file_and_that_before_the_log():
    ue_slices, keys = UeSlices(LIVE), (by_rnti(70), by_id(5))
    assert slices_of(ue_slices, *keys) == [UNASSIGNED] * 2
    ue_slices.set_contexts((context(70, 5, IN_A),))
    assert slices_of(ue_slices, *keys) == [A, A]
    # The log links the two names, so an entry by either one reaches both keys.
    ue_slices.set_file_entries((UeEntry(rnti=70, slice="2-000002"),))
    assert slices_of(ue_slices, *keys) == [B, B]
    ue_slices.set_rest_entries((UeEntry(f1ap_id=5, slice="1-000001"),))
    assert slices_of(ue_slices, *keys) == [A, A]
    assert set(ue_slices.placements()) == {(70, 5, 0, "1-000001", "rest", None)}


def test_an_entry_with_both_names_does_not_reach_the_next_ue_with_that_rnti():
    ue_slices = UeSlices(LIVE)
    ue_slices.set_file_entries((UeEntry(rnti=70, f1ap_id=5, slice="1-000001"),))
    assert slices_of(ue_slices, by_rnti(70), by_id(5)) == [A, A]
    ue_slices.set_contexts((context(70, 6, IN_B),))
    assert slices_of(ue_slices, by_rnti(70)) == [B]


def test_the_answer_is_reused_until_something_changes():
    ue_slices = UeSlices(LIVE)
    ue_slices.set_contexts((context(70, 5, IN_A),))
    first = ue_slices.locate((by_rnti(70),))
    ue_slices.set_contexts((context(70, 5, IN_A),))
    assert ue_slices.locate((by_rnti(70),)) is first
    assert ue_slices.locate((by_rnti(71),)) == [(0, UNASSIGNED)]


@pytest.mark.parametrize(
    ("known", "cell", "reason"),
    [
        (context(71, 6, IN_A), 0, "neither in the F1AP log nor"),
        (context(70, 5), 0, "no data bearer"),
        (context(70, 5, IN_A, IN_B), 0, "several slices (1-000001, 2-000002)"),
        (context(70, 5, (9, None)), 0, "slice 9, which its cell's configuration lacks"),
        (context(70, 5, IN_A, cell=SECOND), 1, "which its cell's configuration lacks"),
        (UeContext(None, 70, 5, frozenset([IN_B])), 0, "its cell is not known"),
    ],
)
def test_a_ue_of_no_known_slice_has_a_reason(known, cell, reason):
    ue_slices = UeSlices(TWO_CELLS)
    ue_slices.set_contexts((known,))
    assert ue_slices.locate((by_id(5),)) == [(cell, UNASSIGNED)]
    assert reason in ue_slices.placements()[0].reason


def test_cells_may_share_an_rnti_and_an_entry_may_give_the_cell():
    ue_slices = UeSlices(TWO_CELLS)
    ue_slices.set_contexts((context(70, 5, IN_A), context(70, 6, IN_B, cell=SECOND)))
    ue_slices.set_file_entries(
        (UeEntry(f1ap_id=7, pci=2, slice="2-000002"), UeEntry(rnti=71, pci=2, slice="2-000002"))
    )
    keys = by_rnti(70), by_rnti(70, cell=1), by_id(6), by_id(7), by_rnti(71)
    assert ue_slices.locate(keys) == [(0, A), (1, B), (1, B), (1, B), (0, UNASSIGNED)]


def test_only_test_ues_without_a_bearer_are_in_the_signalling_slice():
    keys = by_rnti(0x44, has_bearer=False), by_id(0, has_bearer=False)
    ue_slices = UeSlices(TEST_MODE)
    ue_slices.set_contexts((context(0x44, 0),))
    assert slices_of(ue_slices, *keys) == [SIGNALLING] * 2
    assert slices_of(ue_slices, by_rnti(0x44), by_rnti(0x48, has_bearer=False)) == [UNASSIGNED] * 2
    ue_slices.set_contexts((context(0x44, 0, IN_A),))
    assert slices_of(ue_slices, *keys) == [A, A]
    assert slices_of(UeSlices(LIVE), *keys) == [UNASSIGNED] * 2
    without = replace(TEST_MODE, cells=(replace(CELL, slices=CELL.slices[:2]),))
    assert slices_of(UeSlices(without), *keys) == [len(without.slice_ids)] * 2


def test_a_disconnection_drops_rest_entries_except_for_test_ues():
    ue_slices, keys = UeSlices(TEST_MODE), (by_rnti(0x44), by_rnti(0x4601), by_rnti(0x4602))
    ue_slices.set_rest_entries(tuple(UeEntry(rnti=r, slice="1-000001") for r in (0x44, 0x4601)))
    ue_slices.set_file_entries((UeEntry(rnti=0x4602, slice="2-000002"),))
    ue_slices.on_disconnect()  # it had not yet reported
    assert slices_of(ue_slices, *keys) == [A, A, B]
    ue_slices.on_disconnect()
    assert ue_slices.placements() == []
    assert slices_of(ue_slices, *keys) == [A, UNASSIGNED, B]


NAMES = st.none() | st.integers(1, 3)
KEYS = st.builds(UeKey, st.sampled_from([None, 0, 1]), NAMES, NAMES, st.booleans())
CONTEXTS = st.builds(
    UeContext,
    st.sampled_from([None, CELL.nci, SECOND.nci]),
    NAMES,
    NAMES,
    st.frozensets(st.sampled_from([IN_A, IN_B, (9, None)])),
)


@given(st.lists(st.tuples(st.lists(KEYS), st.lists(CONTEXTS)), max_size=4))
def test_history_does_not_matter_and_a_slice_is_one_of_the_cells(steps):
    ue_slices = UeSlices(TWO_CELLS)
    for keys, contexts in steps:
        fresh = UeSlices(TWO_CELLS)
        for each in (ue_slices, fresh):
            each.set_contexts(tuple(contexts))
        located = ue_slices.locate(tuple(keys))
        assert located == fresh.locate(tuple(keys))
        assert (1, A) not in located
        assert all(index != SIGNALLING for _, index in located)
