"""What an export has written so far. It is kept in SQLite, so that memory does not grow with it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE lines (line BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE responses (
    url, digest, date, id, payload_digest, head, marks, is_indexed, is_conclusive, is_page
);
CREATE INDEX by_url ON responses (url, date);
BEGIN;
"""


class Response(NamedTuple):
    """What a revisit needs to know of the record that it refers to."""

    url: str
    digest: int  # `Capture.digest`, by which a visit names it.
    date: int
    id: str
    payload_digest: str
    head: bytes
    marks: str | None  # The notes that show in a graph. None once the URL has been forbidden.
    is_indexed: bool
    is_conclusive: bool
    is_page: bool


class Written:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add_line(self, line: bytes) -> None:
        self._db.execute("INSERT INTO lines VALUES (?)", (line,))

    def index_lines(self) -> Iterator[bytes]:
        """Yield them in the order of their bytes."""
        return (line for (line,) in self._db.execute("SELECT line FROM lines ORDER BY line"))

    def add_response(self, response: Response) -> None:
        self._db.execute("INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", response)

    def mark_stand_in(self, url: str, digest: int) -> None:
        self._db.execute("UPDATE responses SET is_conclusive = 0 WHERE url = ? AND digest = ?", (url, digest))

    def mark_forbidden(self, url: str) -> None:
        self._db.execute("UPDATE responses SET marks = NULL WHERE url = ?", (url,))

    def last(self, url: str) -> Response | None:
        return self._newest("url = ?", url)

    def with_digest(self, url: str, digest: int) -> Response | None:
        return self._newest("url = ? AND digest = ?", url, digest)

    def last_conclusive(self, url: str, until: int) -> Response | None:
        return self._newest("url = ? AND is_conclusive AND date <= ?", url, until)

    def pages(self) -> Iterator[tuple[str, int]]:
        """Yield each URL that has a page to replay, with the date of its newest."""
        wanted = "is_page AND is_indexed AND is_conclusive"
        return self._db.execute(f"SELECT url, max(date) FROM responses WHERE {wanted} GROUP BY url")

    def _newest(self, condition: str, *values: object) -> Response | None:
        select = f"SELECT * FROM responses WHERE {condition} ORDER BY date DESC, rowid DESC LIMIT 1"
        row = self._db.execute(select, values).fetchone()
        return Response(*row) if row else None


@contextmanager
def written_in(scratch: Path) -> Iterator[Written]:
    try:
        with closing(sqlite3.connect(scratch / "written.sqlite", isolation_level=None)) as db:
            db.executescript(_SCHEMA)
            yield Written(db)
    except sqlite3.OperationalError as error:  # Such as a full disk.
        raise OSError(str(error)) from None
