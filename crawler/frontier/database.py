"""The crawl's SQLite database. It holds nothing that the repository and the seeds cannot give again."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from crawler.common.errors import FormatError, NotFoundError, YongyaiError

FORMAT = 1

T = TypeVar("T")

REBUILD = "delete it, and `yongyai crawl` will rebuild it from the repository"
_SCHEMA = f"""
BEGIN;
CREATE TABLE urls (             -- See frontier.Entry. The id counts in order of discovery.
    id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, site INTEGER NOT NULL, role TEXT NOT NULL,
    parent INTEGER, depth INTEGER NOT NULL, redirects INTEGER NOT NULL, repeats INTEGER NOT NULL,
    priority REAL NOT NULL,
    state INTEGER NOT NULL DEFAULT 0, reason TEXT NOT NULL DEFAULT '', attempts INTEGER NOT NULL DEFAULT 0,
    status INTEGER, date INTEGER, offset INTEGER, etag TEXT, modified TEXT
);
CREATE INDEX queue ON urls (site, priority) WHERE state = 0;
CREATE INDEX leases ON urls (id) WHERE state = 1;
CREATE INDEX set_aside ON urls (id) WHERE state >= 3;
CREATE INDEX roots ON urls (id) WHERE depth = 0;
CREATE TABLE sites (id INTEGER PRIMARY KEY, record TEXT NOT NULL);  -- sites.Site as JSON.
CREATE TABLE robots (origin TEXT PRIMARY KEY, date INTEGER NOT NULL, rules TEXT NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- JSON values.
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def path_in(workspace: Path) -> Path:
    return workspace / "crawl.sqlite"


def open_for_crawl(workspace: Path) -> sqlite3.Connection:
    """Open or create the database. The caller holds the workspace's lock."""
    path = path_in(workspace)
    db = sqlite3.connect(path, check_same_thread=False)
    try:
        version = _version(db, path)  # First, since the pragmas would change a newer file.
        # A power cut may take the last commits, which recovery replays, but cannot damage the file.
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536")
        if not version:
            db.executescript(_SCHEMA)
    except BaseException:
        db.close()
        raise
    return db


def open_in_memory() -> sqlite3.Connection:
    """Create the database of a crawl that is to leave nothing behind."""
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    return db


def open_for_reading(workspace: Path) -> sqlite3.Connection:
    """Open the database in a read transaction, for which no crawler waits."""
    path = path_in(workspace)
    if not path.exists():
        if (workspace / "repository").is_dir():
            raise NotFoundError(f"{path} is missing; `yongyai crawl` rebuilds it from the repository")
        raise NotFoundError(f"{workspace} has no crawl; start one, or name another workspace with -d")
    try:
        return _begin_reading(path, "mode=ro")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR_SHM")):
            raise
    # The log's index is missing, so no crawler is at work, and a read-only or full disk has no room for one.
    if Path(f"{path}-wal").exists():
        return _begin_reading(path, "mode=ro&vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE;")
    return _begin_reading(path, "immutable=1")


def _begin_reading(path: Path, options: str, pragmas: str = "") -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True, timeout=60)
    try:
        db.executescript(f"{pragmas} BEGIN")
        if not _version(db, path):
            raise NotFoundError(f"{path} is still empty; ask again once `yongyai crawl` has begun")
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def worded_errors(workspace: Path) -> Iterator[None]:
    """Turn failures that come from the disk or the file into advice."""
    path = path_in(workspace)
    try:
        yield
    except (YongyaiError, OSError):
        raise
    except Exception as error:
        kind = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        if kind.startswith(("FULL", "IOERR", "READONLY", "CANTOPEN")):
            advice = "check that the disk has room and can be written to, then run the same command"
        elif kind.startswith(("BUSY", "LOCKED")):
            advice = "close the program that has it open, then run the same command"
        # SQLite keeps no checksums, so a damaged row may fail far from where it was read.
        elif _shows_damage(error) or not _is_sound(workspace):
            advice = REBUILD
        else:
            raise
        raise YongyaiError(f"{path}: {error}; {advice}") from error


def _shows_damage(error: Exception) -> bool:
    """A lost table, or text that does not decode, passes SQLite's own check."""
    return isinstance(error, msgspec.DecodeError | sqlite3.OperationalError)


def _is_sound(workspace: Path) -> bool:
    try:
        with closing(open_for_reading(workspace)) as db:
            return db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        return False


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise FormatError(f"{path}: format {version} is newer than this release reads; upgrade yongyai")
    return version


class Facts:
    """Single values that outlive a run."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, name: str, kind: type[T], default: T) -> T:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else default

    def set(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, msgspec.json.encode(value).decode()))
