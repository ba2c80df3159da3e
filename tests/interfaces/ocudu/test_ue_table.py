"""The operator's table of UEs and slices."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.errors import InputError
from tandem_ric.interfaces.csv_table import MAX_FILE_BYTES
from tandem_ric.interfaces.ocudu.config_file import read_config
from tandem_ric.interfaces.ocudu.ue_table import UeEntry, read_ue_table

CONFIG = read_config([Path(__file__).parents[2] / "fixtures/ocudu/du.yml"])
ENTRIES = (UeEntry(rnti=0x4601, slice="1-000001"), UeEntry(f1ap_id=0, slice="0"))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "ues.csv"

    def read_text(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_ue_table(path, CONFIG)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "rnti,f1ap_id,slice\n0x4601,,1-000001\n,0,0\n",
        "\ufeffRNTI;F1AP ID;Slice\r\n17921;;1-000001\r\n;0;0\r\n;;\r\n",
        "slice\tC-RNTI\tgNB-CU-UE-F1AP-ID\r1-000001\t0X4601\r0-FFFFFF\t\t0",
        'Lab UEs\n\n rnti , f1ap_id, slice, note\n"17921.0",, 1-000001,"a, b"\n# 5,,0\n,0,00,\n',
        "rnti,f1ap_id,slice\n0x4601,,1-000001\n,0,0\n17921,,1-000001\n",
        b"rnti,f1ap_id,slice,note\n0x4601,,1-000001,caf\xe9\n,0,0\n",
    ],
)
def test_tables_as_people_and_spreadsheets_save_them(read, text):
    assert read(text) == ENTRIES


def test_a_header_alone_means_no_entries(read):
    assert read("rnti,slice\n") == ()


REFUSALS = [
    ("", "needs a header"),
    ("0x44,1-000001", "needs a header"),
    ("rnti,slice\n68,0".encode("utf-16"), "needs a header"),
    ("rnti,slice,Slice\n", "line 1: two columns give slice"),
    ("rnti,slice\n4a01,0", "line 2: rnti: must be decimal, or hex after 0x, not '4a01'"),
    ("rnti,slice\n17.000,0", "line 2: rnti: must be decimal"),
    ("rnti,slice\n0x10000,0", "line 2: rnti: Input should be less"),
    ("rnti,slice\n\n68,1-1", "line 3: slice: must be SST or SST-SD"),
    ("rnti,slice\n68,", "line 2: slice: Field required"),
    ("rnti,slice\n,0", "line 2: needs rnti or f1ap_id"),
    ("rnti,slice\n68,1", "line 2: slice: the gNB has no 1 (there are 1-000001, 2-000002, 0)"),
    ("rnti,pci,slice\n68,2,0", "line 2: pci: no cell has 2 (there are 1)"),
    ("rnti,pci,slice\n68,1,0\n0x44,,1-000001", "line 3: names the same UE as line 2"),
    ("rnti,f1ap_id,slice\n68,7,0\n69,7,0", "line 3: names the same UE as line 2"),
    ("rnti,slice\n68,0,1", "line 2: has more values than the header"),
    ('rnti,slice,note\n68,0,"open\n69,0,', "unexpected end of data"),
    ("\n" * (MAX_FILE_BYTES + 1), "over the limit of 1 MiB"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_a_refusal_names_the_file_the_line_and_the_cause(read, text, message):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert f"ues.csv: {message}" in str(refusal.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_ue_table(tmp_path / "none.csv", CONFIG)


@given(st.text('012x-.,;"# \t\r\n\0é', max_size=40))
def test_any_rows_are_read_or_refused(read, rows):
    with suppress(InputError):
        read(f"rnti,slice\n{rows}")
