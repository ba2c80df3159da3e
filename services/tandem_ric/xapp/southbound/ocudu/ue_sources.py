"""Follows the files that say which UE is in which slice: the DU's log, and the operator's table."""

import asyncio
import logging
from pathlib import Path

from tandem_ric.errors import InputError
from tandem_ric.interfaces.ocudu.f1ap_log import F1apLog, UeContext
from tandem_ric.interfaces.ocudu.ue_table import read_ue_table
from tandem_ric.xapp.state.ue_slices import UeSlices

log = logging.getLogger(__name__)

# Chosen: less than a DU takes from beginning its log anew to its first report.
POLL_S = 0.1
# Chosen: parsing this much holds the interpreter's lock for about a millisecond at most.
_CHUNK_BYTES = 2**16
# A log's first line begins with the time, so this much tells one run of the DU from another.
_HEAD_BYTES = 256


class _LogReader:
    """Reads a log onwards, and from its start whenever it has been truncated or replaced."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._fault: str | None = None
        self._begin()

    def _begin(self) -> None:
        self._parser, self._head, self._offset = F1apLog(), b"", 0

    def read(self) -> tuple[UeContext, ...] | None:
        """Return the DU's UEs, or None if the log goes on."""
        try:
            is_at_end = self._read_chunk()
        except OSError as error:
            if error.strerror != self._fault:
                log.warning("waiting for the F1AP log %s: %s", self._path, error.strerror)
            self._fault = error.strerror
            self._begin()
            return ()
        self._fault = None
        return self._parser.contexts if is_at_end else None

    @property
    def has_just_begun(self) -> bool:
        return self._offset <= _CHUNK_BYTES

    def _read_chunk(self) -> bool:
        status = self._path.stat()
        if not self._path.is_file():  # opening a pipe would hold the thread, and so the exit
            raise OSError(0, "not a regular file")
        with self._path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if status.st_size < self._offset or not head.startswith(self._head):
                self._begin()
            file.seek(self._offset)
            data = file.read(_CHUNK_BYTES)
        self._head = head
        self._offset += len(data)
        self._parser.feed(data)
        return len(data) < _CHUNK_BYTES


async def _follow_log(ue_slices: UeSlices, path: Path) -> None:
    reader = _LogReader(path)
    while True:
        # What a long log says part of the way through is out of date, so only its end counts.
        if (contexts := await asyncio.to_thread(reader.read)) is not None:
            ue_slices.set_contexts(contexts)
            await asyncio.sleep(POLL_S)
        elif reader.has_just_begun:
            ue_slices.set_contexts(())


def _version(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


async def _follow_table(ue_slices: UeSlices, path: Path) -> None:
    read_version = last_version = None
    while True:
        version = await asyncio.to_thread(_version, path)
        # A changed file must rest for one poll, so that a half-saved one is not taken.
        if version != read_version and last_version in (None, version):
            read_version = version
            try:
                entries = await asyncio.to_thread(read_ue_table, path, ue_slices.config)
            except InputError as error:
                log.warning("keeping the UEs' slices as they were: %s", error)
            else:
                ue_slices.set_file_entries(entries)
                log.info("read the slices of %d UEs from %s", len(entries), path)
        last_version = version
        await asyncio.sleep(POLL_S)


async def follow_ue_sources(
    ue_slices: UeSlices, f1ap_log: Path | None, ue_file: Path | None
) -> None:
    """Keep `ue_slices` up to date until cancelled. Either file may be missing for a time."""
    async with asyncio.TaskGroup() as tasks:
        if f1ap_log:
            tasks.create_task(_follow_log(ue_slices, f1ap_log))
        if ue_file:
            tasks.create_task(_follow_table(ue_slices, ue_file))
        await asyncio.Event().wait()
