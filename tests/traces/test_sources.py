"""Folders, zips and gzip."""

import gzip
import shutil
import zipfile
from pathlib import Path

import pytest

from tandem_ric.errors import InputError
from tandem_ric.traces import load_traces, sources

LOG = "time,dl_kbps\n0,1\n1,3\n"


def write_tree(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_zip_and_folder_give_the_same_names(tmp_path: Path) -> None:
    files = {"set/Netflix/b.csv": LOG, "set/Download/a.csv": LOG, "__MACOSX/set/._a.csv": "x"}
    folder = write_tree(tmp_path / "unpacked", files)
    archive = Path(shutil.make_archive(str(tmp_path / "set"), "zip", folder))

    for source in (archive, folder, folder / "set"):
        traces = [(trace.name, trace.application) for trace in load_traces(source).traces]
        assert traces == [("Download/a.csv", "download"), ("Netflix/b.csv", "video")]


def test_other_files_of_a_commag_tree_are_skipped_with_reasons(tmp_path: Path) -> None:
    files = {
        "exp1/bs1/slices_bs1/7_metrics.csv": "Timestamp,IMSI,tx_brate downlink [Mbps]\n0,7,1\n",
        "exp1/bs1/slices_bs1/8_metrics.csv": "Timestamp,IMSI,tx_brate downlink [Mbps]\n",
        "exp1/bs1/bs1.csv": "time,nof_ue,dl_brate,ul_brate\n0,1,2,3\n",
        "exp1/bs1/ue1.csv": "time;cc;rsrp;dl_brate\n0;1;2;3\n",
        "README.md": "About",
    }

    trace_set = load_traces(write_tree(tmp_path, files))

    assert trace_set.files == 1
    assert [(Path(file.name).name, file.reason[:17]) for file in trace_set.skipped] == [
        ("README.md", "not a .csv, .tsv "),
        ("bs1.csv", "shows the same UE"),
        ("8_metrics.csv", "no rows below the"),
        ("ue1.csv", "shows the same UE"),
    ]


def test_bad_value_in_one_file_of_a_tree_is_an_error(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"b\.csv, line 4"):
        load_traces(write_tree(tmp_path, {"a.csv": LOG, "b.csv": LOG + "2,oops\n"}))


def test_link_back_to_a_parent_folder_is_not_followed(tmp_path: Path) -> None:
    write_tree(tmp_path, {"sub/a.csv": LOG})
    (tmp_path / "sub" / "up").symlink_to(tmp_path)

    assert load_traces(tmp_path).files == 1


@pytest.mark.parametrize("name", ["broken.zip", "broken.csv.gz"])
def test_broken_archive_is_named(tmp_path: Path, name: str) -> None:
    with pytest.raises(InputError, match=f"{name}: cannot be read"):
        load_traces(write_tree(tmp_path, {name: LOG}) / name)


def test_absent_path_and_empty_folder_are_named(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="absent: cannot be read: No such file"):
        load_traces(tmp_path / "absent")
    with pytest.raises(InputError, match=r"holds no \.csv"):
        load_traces(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_TOTAL_BYTES"])
@pytest.mark.parametrize("name", ["big.zip", "big.csv.gz"])
def test_unpacked_size_is_limited(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, limit: str, name: str
) -> None:
    monkeypatch.setattr(sources, limit, 10_000)
    text = LOG + "\n" * 20_000
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.csv", text)

    with pytest.raises(InputError, match="unpacks to more than the limit"):
        load_traces(tmp_path / name)
