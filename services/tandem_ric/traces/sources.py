"""Find the files under a path, through folders, zips and gzip, within a size limit."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from tandem_ric.errors import InputError
from tandem_ric.traces.model import NotATraceError, Skipped

# Design limits on unpacked sizes: a file is parsed in memory, and all traces are kept there.
MAX_FILE_BYTES = 256 * 2**20
MAX_TOTAL_BYTES = 4 * 2**30

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# zipfile raises RuntimeError for a password or a compression method that it lacks.
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class SourceFile:
    """A file that may hold traces.

    Attributes:
        name: Its path inside the source.
        location: Its path as messages show it.
        stored_bytes: Its size on disk, or once out of its zip.
        open: Opens those bytes.
    """

    name: PurePosixPath
    location: Path
    stored_bytes: int
    open: Callable[[], IO[bytes]]

    def read_text(self) -> str:
        """Return the unpacked text, with every line ending as a line feed."""
        try:
            with self.open() as stream:
                unpacked = gzip.GzipFile(fileobj=stream) if _is_gzip(self.name) else stream
                data = unpacked.read(MAX_FILE_BYTES + 1)
        except _READ_ERRORS as error:
            raise _unreadable(self.location, error) from error
        check_file_size(self.location, len(data))
        try:
            return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise NotATraceError(f"line {line} is not UTF-8 text; save it as UTF-8 CSV") from error


@contextmanager
def open_source(path: Path) -> Iterator[tuple[list[SourceFile], list[Skipped]]]:
    """List the files to read and the files to skip; zips stay open inside the block."""
    with ExitStack() as archives:
        try:
            entries = list(_entries(path, archives))
        except OSError as error:
            raise _unreadable(Path(error.filename or path), error) from error
        files = [entry for entry in entries if isinstance(entry, SourceFile)]
        # Declared sizes refuse an oversized source before anything is unpacked.
        for file in files:
            check_file_size(file.location, file.stored_bytes)
        check_total_size(path, sum(file.stored_bytes for file in files))
        yield files, [entry for entry in entries if isinstance(entry, Skipped)]


def check_file_size(location: Path, unpacked_bytes: int) -> None:
    """Refuse a file that is too large to parse in memory."""
    if unpacked_bytes > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES // 2**20} MiB"
        raise InputError(f"{location}: unpacks to more than the limit of {limit} a file; split it")


def check_total_size(path: Path, unpacked_bytes: int) -> None:
    """Refuse a source that is too large to hold."""
    if unpacked_bytes > MAX_TOTAL_BYTES:
        limit = f"{MAX_TOTAL_BYTES // 2**30} GiB"
        raise InputError(f"{path}: unpacks to more than the limit of {limit}; use a part of it")


def without_gzip_suffix(name: PurePosixPath) -> PurePosixPath:
    """Return the name that the file has once unpacked."""
    return name.with_suffix("") if _is_gzip(name) else name


def _entries(path: Path, archives: ExitStack) -> Iterator[SourceFile | Skipped]:
    if path.is_dir():
        yield from _folder_entries(path, archives)
    elif path.suffix.lower() == ".zip":
        yield from _zip_entries(path, PurePosixPath(), archives)
    else:
        # A file that the user named is read whatever its suffix.
        yield _disk_file(path, PurePosixPath(path.name))


def _folder_entries(root: Path, archives: ExitStack) -> Iterator[SourceFile | Skipped]:
    for path in _walk(root, frozenset()):
        name = PurePosixPath(path.relative_to(root).as_posix())
        if not path.is_file():
            yield Skipped(str(name), "not a regular file")
        elif path.suffix.lower() == ".zip" and not _is_hidden(name):
            yield from _zip_entries(path, name, archives)
        else:
            yield _skipped_by_name(name) or _disk_file(path, name)


def _walk(folder: Path, ancestors: frozenset[str]) -> Iterator[Path]:
    """Yield all but folders, in order, following links unless they form a cycle."""
    real_path = os.path.realpath(folder)
    if real_path in ancestors:
        return
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            yield path
        elif not path.name.startswith("."):
            yield from _walk(path, ancestors | {real_path})


def _zip_entries(
    path: Path, prefix: PurePosixPath, archives: ExitStack
) -> Iterator[SourceFile | Skipped]:
    try:
        archive = archives.enter_context(zipfile.ZipFile(path))
    except _READ_ERRORS as error:
        raise _unreadable(path, error) from error
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        if not member.is_dir():
            inner = member.filename.replace("\\", "/").lstrip("/")
            yield _skipped_by_name(prefix / inner) or SourceFile(
                prefix / inner, path / inner, member.file_size, partial(archive.open, member)
            )


def _disk_file(path: Path, name: PurePosixPath) -> SourceFile:
    return SourceFile(name, path, path.stat().st_size, lambda: path.open("rb"))


def _skipped_by_name(name: PurePosixPath) -> Skipped | None:
    if _is_hidden(name):
        return Skipped(str(name), "hidden file or archive metadata")
    if without_gzip_suffix(name).suffix.lower() not in _TABLE_SUFFIXES:
        return Skipped(str(name), "not a .csv, .tsv or .txt file")
    return None


def _is_hidden(name: PurePosixPath) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in name.parts)


def _is_gzip(name: PurePosixPath) -> bool:
    return name.suffix.lower() == ".gz"


def _unreadable(location: Path, error: Exception) -> InputError:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return InputError(f"{location}: cannot be read: {cause}")
