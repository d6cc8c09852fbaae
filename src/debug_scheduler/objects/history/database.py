"""The history's schema, and opening a file without changing it."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from debug_scheduler.documents.reading import SQLITE_MAGIC, PathName
from debug_scheduler.errors import UserError

APPLICATION_ID = int.from_bytes(b"DSch")
VERSION = 1
SUFFIXES = (".db", ".sqlite", ".sqlite3")
HEADER_KIND = "Snapshot"  # Its one object holds a snapshot's fields other than `items`.

# Times are seconds since the epoch. A row holds from `began` until just before `ended`, which is infinite
# while the row is still true. The columns are described in docs/history.md.
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE periods (id INTEGER PRIMARY KEY, began REAL NOT NULL, ended REAL NOT NULL);
CREATE TABLE objects (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
    uid TEXT NOT NULL, parent_kind TEXT NOT NULL, parent_name TEXT NOT NULL,
    began REAL NOT NULL, ended REAL NOT NULL
);
CREATE INDEX objects_by_end ON objects (ended);
CREATE TABLE versions (
    id INTEGER PRIMARY KEY, object INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    part TEXT NOT NULL, began REAL NOT NULL, ended REAL NOT NULL,
    resource_version TEXT NOT NULL, data BLOB NOT NULL
);
CREATE INDEX versions_by_end ON versions (ended, began);
CREATE INDEX versions_by_object ON versions (object);
CREATE TABLE waits (
    id INTEGER PRIMARY KEY, object INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    began REAL NOT NULL, ended REAL NOT NULL, state TEXT NOT NULL, message TEXT NOT NULL
);
CREATE INDEX waits_by_object ON waits (object);
COMMIT;
"""


def is_history(path: PathName) -> bool:
    """Whether a file is meant to be one. A pipe never is, and nothing is read from it."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
        return False
    with contextlib.suppress(OSError), Path(path).open("rb") as file:
        start = file.read(4096)
        return start.startswith(SQLITE_MAGIC) or (has_history_suffix(path) and b"\0" in start)
    return False


def has_history_suffix(path: PathName) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


@contextlib.contextmanager
def opened(path: PathName) -> Iterator[sqlite3.Connection]:
    """Gives one unchanging view of a history, even while a recorder writes to it."""
    real = Path(path).resolve()
    # With no log beside it, no recorder has it open. SQLite then needs no files of its own in the folder.
    mode = "mode=ro" if Path(f"{real}-wal").exists() else "immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True)) as connection:
            connection.execute("BEGIN")
            _check_version(connection, path)
            yield connection
    except (sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY")):
            raise UserError(f"{path}: cannot be read: {error}") from None
        raise damaged(path, error) from None


def damaged(path: PathName, cause: object) -> UserError:
    return UserError(f"{path}: is damaged, or is not a history: {cause}. The file was left as it is.")


def is_blank(connection: sqlite3.Connection) -> bool:
    """Whether it has no tables yet, as when a recorder was killed at its very start."""
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _check_version(connection: sqlite3.Connection, path: PathName) -> None:
    [(application,)], [(version,)] = (
        connection.execute(f"PRAGMA {name}") for name in ("application_id", "user_version")
    )
    if application != APPLICATION_ID and not is_blank(connection):
        raise UserError(f"{path}: is an SQLite database, but not one that `debug-scheduler record` wrote")
    if version > VERSION:
        raise UserError(
            f"{path}: is a history in format {version}, and this release reads format {VERSION}; "
            "upgrade debug-scheduler. The file was left as it is."
        )
