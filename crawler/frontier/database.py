"""The crawl's SQLite database. It holds nothing that the repository and the journal cannot give again."""

import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from crawler.common.errors import FormatError, NotFoundError, YongyaiError
from crawler.frontier import migration, sites

FORMAT = 2
MIN_SQLITE = 3, 24  # For upserts.

REBUILD = "delete it, and `yongyai crawl` will rebuild it from the repository"
_SCHEMA = f"""
BEGIN;
CREATE TABLE urls (             -- See queues.Entry. The id counts in order of discovery.
    id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, site INTEGER NOT NULL, role TEXT NOT NULL,
    parent INTEGER, depth INTEGER NOT NULL, redirects INTEGER NOT NULL, repeats INTEGER NOT NULL,
    priority REAL NOT NULL,
    state INTEGER NOT NULL DEFAULT 0, reason TEXT NOT NULL DEFAULT '', attempts INTEGER NOT NULL DEFAULT 0,
    status INTEGER, date INTEGER, offset INTEGER, etag TEXT, modified TEXT,
    growth INTEGER NOT NULL DEFAULT 0, spellings INTEGER NOT NULL DEFAULT 0, verdict TEXT NOT NULL DEFAULT '',
    same_as INTEGER NOT NULL DEFAULT 0, round INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX queue ON urls (site, priority) WHERE state = 0;
CREATE INDEX leases ON urls (id) WHERE state = 1;
CREATE INDEX set_aside ON urls (id) WHERE state >= 3;
CREATE INDEX roots ON urls (id) WHERE depth = 0;
CREATE TABLE {sites.TABLE};
CREATE TABLE robots (origin TEXT PRIMARY KEY, date INTEGER NOT NULL, rules TEXT NOT NULL, offset INTEGER);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- JSON values.
{"".join(f"CREATE {each};" for each in (*migration.NEW_TABLES, *migration.NEW_INDEXES))}
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_NETWORK_FILE_SYSTEMS = (
    "nfs",
    "cifs",
    "smb",
    "afp",
    "afs",
    "9p",
    "lustre",
    "gpfs",
    "ceph",
    "beegfs",
    "fuse.",
)


def path_in(workspace: Path) -> Path:
    return workspace / "crawl.sqlite"


def open_for_crawl(workspace: Path) -> sqlite3.Connection:
    """Open or create the database. The caller holds the workspace's lock."""
    path = path_in(workspace)
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        raise YongyaiError(f"a crawl needs SQLite 3.24, not {sqlite3.sqlite_version}; use a newer Python")
    db = sqlite3.connect(path, check_same_thread=False, timeout=60)
    try:
        version = _version(db, path)  # First, since the pragmas would change a newer file.
        # The write-ahead log needs shared memory, which machines that share a folder do not have.
        journal = "DELETE" if _is_on_network(workspace) else "WAL"
        # A power cut may take the last commits, which recovery replays, but cannot damage the file.
        db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -65536")
        if not version:
            db.executescript(_SCHEMA)
        elif version < FORMAT:
            db.executescript(f"BEGIN; PRAGMA user_version = {FORMAT}")
            migration.upgrade(db, in_place=True)
            db.commit()
    except BaseException:
        db.close()
        raise
    return db


def _is_on_network(folder: Path) -> bool:
    import psutil

    mounts = [
        each for each in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(each.mountpoint)
    ]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype.startswith(_NETWORK_FILE_SYSTEMS)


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
        if not _kind(error).startswith(("CANTOPEN", "READONLY", "IOERR_SHM")):
            raise
    # The log's index is missing, so no crawler is at work, and a read-only or full disk has no room for one.
    if Path(f"{path}-wal").exists():
        return _begin_reading(path, "mode=ro&vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE;")
    return _begin_reading(path, "immutable=1")


def _begin_reading(path: Path, options: str, pragmas: str = "") -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True, timeout=60)
    try:
        db.executescript(f"{pragmas} PRAGMA temp_store = MEMORY; BEGIN")
        if not (version := _version(db, path)):
            raise NotFoundError(f"{path} is still empty; ask again once `yongyai crawl` has begun")
        if version < FORMAT:
            migration.upgrade(db, in_place=False)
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
        kind = _kind(error)
        if kind.startswith(("FULL", "IOERR", "READONLY", "CANTOPEN")):
            advice = "check that the disk has room and can be written to, then run the same command"
        elif kind.startswith(("BUSY", "LOCKED")):
            advice = "close the program that has it open, then run the same command"
        # SQLite keeps no checksums, so a damaged row may fail far from where it was read.
        elif _is_damaged(path):
            advice = REBUILD
        else:
            raise
        raise YongyaiError(f"{path}: {error}; {advice}") from error


def _kind(error: Exception) -> str:
    return str(getattr(error, "sqlite_errorname", "")).removeprefix("SQLITE_")


def _is_damaged(path: Path) -> bool:
    """Examine the file itself, so that a mistake in our own SQL never costs a user their database."""
    try:
        with closing(open_for_reading(path.parent)) as db:
            # SQLite's own check passes a lost table, and text that does not decode.
            for table in "urls", "sites", "robots":
                deque(db.execute(f"SELECT * FROM {table}"), maxlen=0)
            for (value,) in db.execute("SELECT value FROM facts"):
                msgspec.json.decode(value)
            return db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]
    except (sqlite3.DatabaseError, UnicodeDecodeError, msgspec.DecodeError):
        return True


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise FormatError(f"{path}: format {version} is newer than this release reads; upgrade yongyai")
    return version
