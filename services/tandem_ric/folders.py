"""Output folders, created so that no earlier output is overwritten."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from tandem_ric.errors import InputError


def make_folder(path: Path) -> None:
    """Create `path` if need be, and raise `InputError` unless files can be written in it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path).close()
    except OSError as error:
        cause = "it is not a folder" if path.is_file() else error.strerror
        raise InputError(f"cannot write in {path}: {cause}") from error


def new_numbered_folder(parent: Path, stem: str) -> Path:
    """Create the first free one of `stem-001`, `stem-002`, …; safe across processes."""
    number = 0
    while True:
        number += 1
        with suppress(FileExistsError):
            (folder := parent / f"{stem}-{number:03}").mkdir()
            return folder
