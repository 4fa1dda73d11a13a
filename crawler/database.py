"""The crawl's SQLite database. It holds nothing that the repository and the seeds cannot give again."""

import sqlite3
from pathlib import Path
from typing import TypeVar

import msgspec

from crawler.errors import FormatError

FORMAT = 1

T = TypeVar("T")

_SCHEMA = f"""
BEGIN;
CREATE TABLE urls (             -- See frontier.Entry. The id counts in order of discovery.
    id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, site INTEGER NOT NULL, role TEXT NOT NULL,
    parent INTEGER, depth INTEGER NOT NULL, redirects INTEGER NOT NULL, priority REAL NOT NULL,
    state INTEGER NOT NULL DEFAULT 0, reason TEXT NOT NULL DEFAULT '', attempts INTEGER NOT NULL DEFAULT 0,
    status INTEGER, date INTEGER, offset INTEGER
);
CREATE INDEX queue ON urls (site, priority) WHERE state = 0;
CREATE INDEX leases ON urls (id) WHERE state = 1;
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
        # A power cut may take the last commits, which recovery replays, but cannot damage the file.
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536")
        if not _version(db, path):
            db.executescript(_SCHEMA)
    except BaseException:
        db.close()
        raise
    return db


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
