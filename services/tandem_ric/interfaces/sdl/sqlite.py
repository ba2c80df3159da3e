"""The embedded SDL: a SQLite file that the processes of one machine share."""

import json
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tandem_ric.errors import InputError
from tandem_ric.interfaces.sdl.base import Changes, Namespace, SdlError

# How long a call waits for another process's write. Chosen.
_LOCK_TIMEOUT_S = 2.0
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS sdl (
        namespace TEXT NOT NULL,
        key TEXT NOT NULL,
        expires_at REAL NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (namespace, key)
    );
    CREATE INDEX IF NOT EXISTS expiry ON sdl (expires_at);
"""
_SELECT = "SELECT key, value FROM sdl WHERE namespace = ? AND expires_at > ?"


class SqliteSdl:
    """An `Sdl` in one SQLite table. Reads skip expired keys, and each write deletes them."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                path, timeout=_LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            self._use_write_ahead_log()
            # macOS's plain fsync stops at the drive's cache.
            self._db.execute("PRAGMA fullfsync = ON")
            self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot be used as the SDL: {error}") from error

    def _use_write_ahead_log(self) -> None:
        """Let readers and a writer work at once.

        SQLite skips the busy time-out when two processes make this switch together.
        """
        deadline = time.monotonic() + _LOCK_TIMEOUT_S
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise SdlError(f"SQLite: {error}") from error

    def _select(self, namespace: Namespace, keys: Collection[str]) -> dict[str, bytes]:
        query = f"{_SELECT} AND key IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, (namespace, time.time(), json.dumps(list(keys)))))

    def get(self, namespace: Namespace, keys: Collection[str]) -> dict[str, bytes]:
        with self._access():
            return self._select(namespace, keys)

    def get_all(self, namespace: Namespace) -> dict[str, bytes]:
        with self._access():
            return dict(self._db.execute(_SELECT, (namespace, time.time())))

    def write(
        self,
        namespace: Namespace,
        changes: Changes,
        *,
        expect: Changes | None = None,
        expiry_s: Mapping[str, float] | None = None,
        durable: bool = False,
    ) -> bool:
        expect, expiry_s = expect or {}, expiry_s or {}
        with self._access(), self._db as db:
            # In WAL mode only FULL syncs the log at each commit.
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            db.execute("BEGIN IMMEDIATE")
            found = self._select(namespace, expect)
            if any(found.get(key) != value for key, value in expect.items()):
                return False
            now = time.time()
            db.execute("DELETE FROM sdl WHERE expires_at <= ?", (now,))
            db.executemany(
                "DELETE FROM sdl WHERE namespace = ? AND key = ?",
                ((namespace, key) for key, value in changes.items() if value is None),
            )
            db.executemany(
                "INSERT OR REPLACE INTO sdl VALUES (?, ?, ?, ?)",
                (
                    (namespace, key, now + expiry_s.get(key, float("inf")), value)
                    for key, value in changes.items()
                    if value is not None
                ),
            )
        return True

    def close(self) -> None:
        with self._access():
            self._db.close()
