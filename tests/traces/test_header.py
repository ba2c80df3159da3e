"""Columns by position, and the hints for a file whose columns are not known."""

import pytest

from tandem_ric.errors import InputError

BY_POSITION = {"time_s": "1", "dl_mbps": "2"}


@pytest.mark.parametrize(
    "text",
    [
        "0 1.5\n1 2\n",
        "  0.0   1.5  \n\n  1.0 \t 2.0\n",
        "0\t1.5\n1\t2\n",
        "0,1.5,walking\n1,2,walking\n",
        "0, 1.5\n1, 2\n",
        "0;1,5\n1;2\n",
        "0,0 1,5\n1,0 2,0\n",
        "2024 drive test\n\n0 1.5\n1 2\n",
        "t rate\n0 1.5\n1 2\n",
        "2024-01-31 12:00:00,1.5\n2024-01-31 12:00:01,2\n",
    ],
)
def test_any_delimiter_gives_the_same_rows(load, text):
    (trace,) = load(text, **BY_POSITION).traces

    assert (trace.step_ms, trace.kbps[0].tolist()) == (1000, [1500, 2000])


def test_files_of_numbers_are_read_whatever_their_suffix(load):
    files = {"bus_1": "0 1\n1 2\n", "tram.2010.log": "0.0\t1\n0.5\t2\n", "LICENSE": "MIT\n1 2\n"}

    assert [trace.name for trace in load(files, **BY_POSITION).traces] == ["bus_1", "tram.2010.log"]


def test_header_still_gives_the_other_columns(load):
    assert load("t,rate,cqi\n0,1,7\n", **BY_POSITION).traces[0].cqi.tolist() == [7]


@pytest.mark.parametrize("text", ["time,2,b\n0,5,9\n", "time,a,2\n0,9,5\n", "time,a,b\n0,5,9\n"])
def test_header_that_is_a_number_comes_before_the_position(load, text):
    assert load(text, dl_kbps="2").logged.mean_dl_kbps == 5


def test_first_row_may_lack_its_rate(load):
    assert load("0 -\n1 2\n", **BY_POSITION).traces[0].kbps[0].tolist() == [0, 2000]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("0 1\n1 2\n", {}, "no header .* NAME=POSITION"),
        ("0 1\n1 2\n", {"time_s": "0", "dl_mbps": "1"}, "positions start at 1"),
        ("0 1\n1 2\n", {"time_s": "1", "dl_mbps": "3"}, "has 3 columns"),
        ("0 fast\n1 2\n", BY_POSITION, "line 1: column 2 is 'fast'"),
        ("time,dl_brate\n0,1\n", {}, "NAME=HEADER, with one of dl_bps, dl_kbps, dl_mbps"),
    ],
)
def test_message_names_the_fix(load, text, columns, message):
    with pytest.raises(InputError, match=message):
        load(text, **columns)
