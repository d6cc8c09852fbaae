"""The file that a recorder writes: who may write to it, and how large and how old it may get."""

import contextlib
import math
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from debug_scheduler.errors import UserError
from debug_scheduler.objects.history.database import SCHEMA, damaged, is_blank, opened

KEEP_SECONDS, MAX_BYTES = 7 * 86400, 2**30
_PAGE_BYTES = 4096
_SHARE_FOR_ROWS = 0.9  # The rest of the size is for the log, and for what arrives between two trims.
_DROPPED_AT_ONCE = 200


@contextlib.contextmanager
def history_file(
    path: Path, keep: float | None = None, max_bytes: int | None = None, *, anew: bool = False
) -> Iterator["HistoryFile"]:
    """Checks an existing file before anything is written. A new one is made when it is first used."""
    with _sole_writer(path):
        if path.exists() and not anew:
            with opened(path) as connection:
                [(verdict,)] = connection.execute("PRAGMA quick_check(1)")
            if verdict != "ok":
                raise damaged(path, verdict.splitlines()[-1])
        with contextlib.closing(HistoryFile(path, keep, max_bytes, anew)) as file:
            yield file


@contextlib.contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    """An empty database is the lock, as SQLite locks files on every system, until the process ends."""
    name = Path(f"{path.resolve()}-lock")
    try:
        lock = sqlite3.connect(name, timeout=0)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise UserError(f"{path}: another recorder is writing to it") from None
        cause = "its folder is missing or read-only" if error.sqlite_errorname == "SQLITE_CANTOPEN" else error
        raise UserError(f"{path}: cannot be written: {cause}") from None
    try:
        yield
    finally:
        lock.close()
        name.unlink(missing_ok=True)


class HistoryFile:
    def __init__(self, path: Path, keep: float | None, max_bytes: int | None, anew: bool) -> None:
        """A limit that is None stays as it was, so that resuming without it drops nothing."""
        self.path, self._given = path, {"keep": keep, "max_bytes": max_bytes}
        self._anew = anew
        self._connection: sqlite3.Connection | None = None

    def connect(self, cluster: str) -> sqlite3.Connection:
        """`cluster` tells clusters apart, and is empty if there is no telling."""
        self.close()
        for suffix in ("-wal", "-shm", "") if self._anew else ():
            Path(f"{self.path.resolve()}{suffix}").unlink(missing_ok=True)
        self._anew = False
        if not self.path.exists():
            self.path.touch(0o600)
        self._connection = connection = sqlite3.connect(self.path)
        if is_blank(connection):
            connection.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL")
        # With a write-ahead log, readers never wait, and a killed process loses only its open transaction.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"
        )
        if is_blank(connection):
            connection.executescript(SCHEMA)
        settings: dict[str, Any] = {"keep": KEEP_SECONDS, "max_bytes": MAX_BYTES, "cluster": ""}
        settings |= connection.execute("SELECT name, value FROM settings").fetchall()
        if cluster and settings["cluster"] not in ("", cluster):
            raise UserError(f"{self.path}: is the history of another cluster; record this one to a new file")
        settings |= {name: value for name, value in (self._given | {"cluster": cluster}).items() if value}
        connection.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())
        connection.commit()
        self.keep, self.max_bytes = float(settings["keep"]), int(settings["max_bytes"])
        log_bytes = min(self.max_bytes // 25, 2**22)
        connection.execute(f"PRAGMA wal_autocheckpoint = {max(log_bytes // _PAGE_BYTES, 1)}")
        connection.execute(f"PRAGMA journal_size_limit = {log_bytes}")
        return connection

    def trim(self) -> bool:
        """Drops the oldest versions to meet both limits. Returns False if the present alone is too large."""
        assert self._connection is not None
        sql, most = self._connection.execute, int(self.max_bytes * _SHARE_FOR_ROWS) // _PAGE_BYTES
        [(began, ended)] = sql("SELECT min(began), max(ended) FROM periods")
        if ended is None:
            return True
        if began < ended - self.keep:
            self._drop_until(ended - self.keep)
        while (pages := self._pragma("page_count")) - self._pragma("freelist_count") > most:
            query = "SELECT max(ended) FROM (SELECT ended FROM versions WHERE ended <= ? ORDER BY 1 LIMIT ?)"
            [(horizon,)] = sql(query, (ended, _DROPPED_AT_ONCE))
            if horizon is None:
                break
            self._drop_until(horizon)
        if pages > most:
            self._connection.executescript(f"PRAGMA incremental_vacuum({pages - most})")
        return self._pragma("page_count") <= most

    def checkpoint(self) -> None:
        """Moves the log into the file and onto the disk, so that a copy or a power cut misses little."""
        assert self._connection is not None
        self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        """What was not committed is lost."""
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _drop_until(self, horizon: float) -> None:
        assert self._connection is not None and horizon < math.inf
        with self._connection as connection:
            connection.execute("DELETE FROM objects WHERE ended <= ?", (horizon,))
            connection.execute("DELETE FROM versions WHERE ended <= ?", (horizon,))
            connection.execute("DELETE FROM periods WHERE ended < ?", (horizon,))
            connection.execute("UPDATE periods SET began = ?1 WHERE began < ?1", (horizon,))

    def _pragma(self, name: str) -> int:
        assert self._connection is not None
        return int(self._connection.execute(f"PRAGMA {name}").fetchone()[0])
