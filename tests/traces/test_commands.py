"""`tandem traces inspect` and `fetch`; downloads come from a loopback server."""

import hashlib
import json
import threading
from collections.abc import Iterator
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tandem_ric.cli.traces import app
from tandem_ric.errors import InputError
from tandem_ric.traces import fetch

CONTENT = b"the data set"


def run(*arguments: object) -> str:
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_inspect_prints_one_json_object(tmp_path: Path) -> None:
    (tmp_path / "log.csv").write_text("time,Rate\n0,1\n1,2\n")
    (tmp_path / "notes.md").touch()

    summary = json.loads(run("inspect", tmp_path, "--json", "--column", "dl_mbps=Rate"))

    assert (summary["files"], summary["rows"], summary["mean_dl_kbps"]) == (1, 2, 1500)
    assert summary["missing"] == {"dl": 0, "ul": 2, "cqi": 2}
    assert [file["name"] for file in summary["skipped"]] == ["notes.md"]


def test_inspect_shows_users_text_as_it_is(tmp_path: Path) -> None:
    (tmp_path / "log.csv").write_text("time,dl_kbps,slice\n0,1234,[/gold]\n")
    (tmp_path / "[red]:smile:.md").touch()

    output = run("inspect", tmp_path)

    assert all(text in output for text in ("1,234.0", "[/gold]", "[red]:smile:.md"))


def test_column_without_a_header_is_explained(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="expected NAME=HEADER"):
        run("inspect", tmp_path, "--column", "dl_kbps")


@pytest.fixture
def server(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    """Serve /good and /bad, and make /good the source of raca-5g."""
    (tmp_path / "good").write_bytes(CONTENT)
    (tmp_path / "bad").write_bytes(b"something else")
    handler = partial(SimpleHTTPRequestHandler, directory=str(tmp_path))
    with HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}"
        data_set = fetch.DataSet("set.zip", f"{url}/good", hashlib.sha256(CONTENT).hexdigest(), "")
        monkeypatch.setattr(fetch, "DATA_SETS", {"raca-5g": data_set})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield url
        httpd.shutdown()


@pytest.mark.usefixtures("server")
def test_fetch_saves_the_file_once(tmp_path: Path) -> None:
    output = run("fetch", "raca-5g", "--to", tmp_path / "out")
    (tmp_path / "good").unlink()

    assert run("fetch", "raca-5g", "--to", tmp_path / "out") == output
    assert list((tmp_path / "out").iterdir()) == [Path(output.strip())]
    assert Path(output.strip()).read_bytes() == CONTENT


@pytest.mark.parametrize(("path", "message"), [("bad", "SHA-256 is"), ("absent", "HTTP 404")])
def test_failed_fetch_leaves_nothing(tmp_path: Path, server: str, path: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        run("fetch", "raca-5g", "--to", tmp_path / "out", "--url", f"{server}/{path}")

    assert not list((tmp_path / "out").iterdir())


@pytest.mark.usefixtures("server")
def test_fetch_keeps_another_file_of_the_same_name(tmp_path: Path) -> None:
    (tmp_path / "set.zip").write_text("mine")

    with pytest.raises(InputError, match="exists with other content"):
        run("fetch", "raca-5g", "--to", tmp_path)

    assert (tmp_path / "set.zip").read_text() == "mine"


def test_unknown_data_set_lists_the_known() -> None:
    with pytest.raises(InputError, match="choose from raca-5g"):
        run("fetch", "raca")


def test_inspect_prints_the_assumptions(tmp_path: Path) -> None:
    (tmp_path / "log.csv").write_text("time,dl_kbps,ul_kbps\n0,1,1\n1,1,1\n")

    assert "Assumed:\n  No CQI is logged, so 11 is assumed" in run("inspect", tmp_path)
