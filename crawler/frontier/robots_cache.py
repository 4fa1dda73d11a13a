"""The robots.txt rules of every origin: all on disk, and the most used ones parsed."""

import sqlite3
import time
from functools import lru_cache

from crawler.parse.robots import MAX_AGE_S, Rules


class RobotsCache:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._parse_small, self._parse_large = lru_cache(maxsize=4096)(Rules), lru_cache(maxsize=32)(Rules)

    def get(self, origin: str) -> Rules | None:
        """Return an origin's rules, unless they are unknown or too old."""
        query = "SELECT rules FROM robots WHERE origin = ? AND date > ?"
        row = self._db.execute(query, (origin, time.time() - MAX_AGE_S)).fetchone()
        if row is None:
            return None
        return (self._parse_small if len(row[0]) < 8192 else self._parse_large)(row[0])

    def clear(self) -> None:
        self._db.execute("DELETE FROM robots")

    def put(self, origin: str, date: int, text: str) -> None:
        self._db.execute(
            """INSERT INTO robots VALUES (?1, ?2, ?3)
            ON CONFLICT (origin) DO UPDATE SET date = ?2, rules = ?3 WHERE date <= ?2""",
            (origin, date, text),
        )
