"""`tandem state` where there is no state."""

import zipfile

import pytest

from support.services import tandem
from tandem_ric.interfaces.sdl import Namespace, open_sdl


@pytest.mark.parametrize("kind", ["redis", "sqlite"])
@pytest.mark.parametrize("left", [{}, {"lease/n": b"rapp", "cursor/n": b"{}"}])
def test_an_empty_sdl_is_not_exported(tmp_path, request, kind, left):
    url = f"sqlite:///{tmp_path}/sdl.sqlite"
    url = request.getfixturevalue("redis_server").url if kind == "redis" else url
    open_sdl(url, tmp_path).write(Namespace.LEARNERS, left)

    done = tandem("state", "export", tmp_path / "state.zip", "--sdl", url)

    assert (done.returncode, done.stdout) == (2, "")
    assert "there is no state here" in done.stderr
    assert not (tmp_path / "state.zip").exists()


def test_an_empty_export_is_not_imported(tmp_path):
    with zipfile.ZipFile(tmp_path / "state.zip", "w") as archive:
        archive.writestr("format", "1")

    done = tandem("state", "import", "state.zip", cwd=tmp_path)

    assert (done.returncode, "state.zip: holds no policy" in done.stderr) == (2, True)
