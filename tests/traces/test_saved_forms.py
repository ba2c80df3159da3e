"""However a log was saved, it reads like the clean file or the message names the cause."""

import gzip
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

from tandem_ric.errors import InputError
from tandem_ric.traces import load_traces

DL_KBPS = [1500.0, 250.0, 0.0, 4125.0]
UL_KBPS = [125.0, 50.0, 0.0, 250.0]
CQI = [7, 9, 12, 15]
CLEAN = {
    "plain": "time,dl_kbps,ul_kbps,cqi\n"
    "1700000000,1500.0,125,7\n"
    "1700000001,250.0,50,9\n"
    "1700000002,0,0,12\n"
    "1700000003,4125.0,250,15\n",
    "gnettrack": "Timestamp,Speed,CQI,DL_bitrate,UL_bitrate,State\n"
    "2023.11.14_22.13.20,0,7,1500,125,D\n"
    "2023.11.14_22.13.21,0,9,250,50,D\n"
    "2023.11.14_22.13.22,0,12,0,0,I\n"
    "2023.11.14_22.13.23,0,15,4125,250,D\n",
    "scope": "Timestamp,IMSI,,tx_brate downlink [Mbps],dl_cqi,,rx_brate uplink [Mbps],phr\n"
    "1700000000000,42,,1.5,7.2,,0.125,31\n"
    "1700000001000,42,,0.25,8.75,,0.05,31\n"
    "1700000002000,42,,0,12,,0,31\n"
    "1700000003000,42,,4.125,15,,0.25,31\n",
}


def on_header(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def with_decimal_commas(text: str, delimiter: str) -> str:
    return re.sub(r"(?<![\d._])(\d+)\.(\d+)(?![\d._])", r"\1,\2", text.replace(",", delimiter))


def with_header_again(text: str) -> str:
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:3], "\ufeff", lines[0], *lines[3:]])


FORMS: dict[str, Callable[[str], str]] = {
    "clean": str,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "semicolons and decimal commas": lambda text: with_decimal_commas(text, ";"),
    "tabs and decimal commas": lambda text: with_decimal_commas(text, "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "upper-case header": on_header(str.upper),
    "spaces in header": on_header(lambda line: line.replace("_", " ").replace(",", " , ")),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "all quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "title": lambda text: 'Drive test, 5" phone; time and rate\n\n' + text,
    "header repeated": with_header_again,
    "extra columns": lambda text: "".join(f"a,{line},b\n" for line in text.splitlines()),
    "no final newline": str.rstrip,
    "cut-off last line": lambda text: text + text.splitlines()[-1][:14],
    "cut off after a comma": lambda text: text + text.splitlines()[-1].rpartition(",")[0] + ",",
    "cut off inside quotes": lambda text: text + '"2023',
    "line break in stamps": lambda text: re.sub(r"(?m)^(\d[^,]*),", '"\\1\n",', text),
}


def assert_reads_clean(path: Path) -> None:
    trace_set = load_traces(path)
    (trace,) = trace_set.traces
    assert (trace.name, trace.step_ms, trace_set.logged.rows) == ("log.csv", 1000, 4)
    np.testing.assert_allclose(trace.kbps, [DL_KBPS, UL_KBPS])
    assert trace.cqi.tolist() == CQI


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("log", CLEAN)
def test_saved_form_reads_like_the_clean_file(tmp_path: Path, log: str, form: str) -> None:
    (tmp_path / "log.csv").write_bytes(FORMS[form](CLEAN[log]).encode())

    assert_reads_clean(tmp_path / "log.csv")


def test_gzip_reads_like_the_clean_file(tmp_path: Path) -> None:
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN["plain"].encode()))

    assert_reads_clean(tmp_path / "log.csv.gz")


@pytest.mark.parametrize(
    "stamp",
    [
        r"\1",
        r"\1.5",
        r"170000000\g<1>000",
        r"170000000\g<1>000000",
        r"170000000\g<1>000000000",
        r"2023-11-14T22:13:2\1",
        r"2023-11-14 22:13:2\1.250",
        r"2023-11-14T22:13:2\1Z",
        r"2023-11-14T22:13:2\1+05:30",
        r"2023/11/14 22:13:2\1",
        '"2023.11.14_\n22.13.2\\1"',
    ],
)
def test_time_spellings_give_the_same_grid(tmp_path: Path, stamp: str) -> None:
    (tmp_path / "log.csv").write_text(re.sub(r"170000000(\d)", stamp, CLEAN["plain"]))

    assert_reads_clean(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,dl_kbps\n0,1\n1,fast\n", r", line 3: dl_kbps is 'fast', which is not a plain"),
        ('Title\n\ntime,dl_kbps\n"0\n",1\n\n1,x\n', r", line 7: dl_kbps is 'x'"),
        ("time,dl_kbps\n0,-5\n", r", line 2: .* between 0 and"),
        ("time,dl_kbps\n0,inf\n", r", line 2: .* between 0 and"),
        ("time,dl_kbps,cqi\n0,1,16\n", r", line 2: .* CQI lies between"),
        ("time;dl_kbps\n0;12\n1;1,234\n", r", line 3: .* decimals or thousands"),
        ("time;dl_kbps\n0;12\n1;1.234\n", r", line 3: .* decimals or thousands"),
        ("time;dl_kbps\n0;0,5\n1;1.234\n", r", line 3: .* decimal comma"),
        ("time,dl_kbps\n0,1\n1,2,5\n", r", line 3: more fields than the 2"),
        ("time,dl_kbps\n01/02/2024 10:00:00,1\n", r", line 2: .* not a time"),
        ("time,dl_kbps\n19/12/16 10:00:00,1\n", r", line 2: .* not a time"),
        ("time,dl_kbps\n0,1\nTotal,1\n", r", line 3: time is 'Total'"),
        ("time,dl_kbps\n0,1\n1e300,1\n2,1\n", r", line 3: .* out of range"),
        ("time,dl_kbps\n45000.50001,1\n45000.50002,1\n", r", line 2: .* under 1 ms"),
        ("time,dl_kbps\n" + "1.7E+12,1\n" * 3, r", line 2: .* the same time"),
        ("time,ue,dl_kbps\n0,1.01E+12,1\n", r", line 2: .* spreadsheet has rounded"),
        ("time,ue,dl_kbps\n0,a,1\n1,A,1\n", r", line 3: .* earlier it is 'a'"),
        ("time,ue,dl_kbps\n0,a,1\n1,,1\n", r", line 3: .* other rows name"),
        ("time,dl_kbps,application\n0,1,vdeo\n", r", line 2: .* one of video"),
        ("time,dl_kbps,slice\n0,1,a\n1,1,b\n", r", line 3: slice changes"),
        ("time,dl_kbps,dl_mbps\n0,1,1\n", r", line 1: .* same quantity"),
        ('time,dl_kbps\n0,1\n1,"2\n2,3\n3,4\n', r", line 3: "),
        ("time,rate\n0,1\n", r": no downlink rate column among: time, rate"),
        ("time,dl_kbps\n0,-\n", r": column 'dl_kbps' has no values"),
        ("time,dl_kbps\n", r": no rows"),
        ("", r": the file is empty"),
    ],
)
def test_message_names_file_line_and_cause(tmp_path: Path, text: str, message: str) -> None:
    (tmp_path / "log.csv").write_text(text)

    with pytest.raises(InputError, match=r"log\.csv" + message):
        load_traces(tmp_path / "log.csv")


def test_other_encodings_are_refused_with_the_fix(tmp_path: Path) -> None:
    (tmp_path / "log.csv").write_text(CLEAN["plain"], encoding="utf-16")

    with pytest.raises(InputError, match="save it as UTF-8"):
        load_traces(tmp_path / "log.csv")
