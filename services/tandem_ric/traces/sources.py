"""Find the files under a path, through folders, zips and gzip, within a size limit."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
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

_LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".down", ".up")
# A first line of numbers, as in traces with no header, which are published under any suffix.
_NUMBERS_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d[-+\d.,;:eE \t]*([\r\n]|\Z)")
# Chosen: more than such a line needs.
_PEEKED_BYTES = 256
# The layout of COMMAG and ColO-RAN: ueN.csv and bsN.csv lie beside the folder slices_bsN.
_COLOSSEUM_LOG = re.compile(r"(ue|bs)\d+\.csv(\.gz)?")
_COLOSSEUM_FOLDER = re.compile(r"slices_bs\d+")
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

    def read_bytes(self, limit: int) -> bytes:
        """Return the first `limit` unpacked bytes."""
        try:
            with self.open() as stream:
                unpacked = gzip.GzipFile(fileobj=stream) if _is_gzip(self.name) else stream
                return unpacked.read(limit)
        except _READ_ERRORS as error:
            raise _unreadable(self.location, error) from error

    def read_text(self) -> str:
        """Return the unpacked text, with every line ending as a line feed."""
        data = self.read_bytes(MAX_FILE_BYTES + 1)
        check_file_size(self.location, len(data))
        try:
            return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise NotATraceError(f"line {line} is not UTF-8 text; save it as UTF-8 CSV") from error


@contextmanager
def open_source(
    path: Path, *, prefer_scope: bool = True
) -> Iterator[tuple[list[SourceFile], list[Skipped]]]:
    """List the files to read and the files to skip; zips stay open inside the block.

    With `prefer_scope`, the logs that repeat the SCOPE logs of a Colosseum data set are skipped.
    """
    with ExitStack() as archives:
        try:
            entries = list(_entries(path, archives))
        except OSError as error:
            raise _unreadable(Path(error.filename or path), error) from error
        if prefer_scope:
            entries = list(_without_colosseum_repeats(entries))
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
            yield _file_or_skipped(_disk_file(path, name))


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
            opener = partial(archive.open, member)
            yield _file_or_skipped(
                SourceFile(prefix / inner, path / inner, member.file_size, opener)
            )


def _disk_file(path: Path, name: PurePosixPath) -> SourceFile:
    return SourceFile(name, path, path.stat().st_size, lambda: path.open("rb"))


def _file_or_skipped(file: SourceFile) -> SourceFile | Skipped:
    if _is_hidden(file.name):
        return Skipped(str(file.name), "hidden file or archive metadata")
    if without_gzip_suffix(file.name).suffix.lower() in _LOG_SUFFIXES:
        return file
    try:
        if _NUMBERS_LINE.match(file.read_bytes(_PEEKED_BYTES)):
            return file
    except InputError:
        return Skipped(str(file.name), "not a .csv, .tsv or .txt file, and cannot be read")
    return Skipped(str(file.name), "not a .csv, .tsv or .txt file, nor lines of numbers")


def _without_colosseum_repeats(
    entries: Sequence[SourceFile | Skipped],
) -> Iterator[SourceFile | Skipped]:
    cells = {
        entry.name.parent.parent
        for entry in entries
        if isinstance(entry, SourceFile) and _COLOSSEUM_FOLDER.fullmatch(entry.name.parent.name)
    }
    for entry in entries:
        name = PurePosixPath(entry.name)
        if name.parent in cells and _COLOSSEUM_LOG.fullmatch(name.name):
            yield Skipped(str(name), "shows the same UEs as the SCOPE logs beside it")
        else:
            yield entry


def _is_hidden(name: PurePosixPath) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in name.parts)


def _is_gzip(name: PurePosixPath) -> bool:
    return name.suffix.lower() == ".gz"


def _unreadable(location: Path, error: Exception) -> InputError:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return InputError(f"{location}: cannot be read: {cause}")
