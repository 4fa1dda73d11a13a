"""The robots.txt rules of every origin: all on disk, and the most used ones in memory."""

import sqlite3
import time
from collections import OrderedDict
from typing import NamedTuple

import msgspec

from crawler.parse.robots import MAX_AGE_S, Rules

_MAX_WEIGHT = 24 << 20  # About the bytes of JSON that are kept loaded.
_ORIGIN_WEIGHT = 500

_decode = msgspec.json.Decoder(Rules).decode


class _Loaded(NamedTuple):
    date: int
    rules: Rules
    weight: int


class RobotsCache:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._loaded: OrderedDict[str, _Loaded] = OrderedDict()  # The least recently used first.
        self._weight = 0

    def get(self, origin: str) -> Rules | None:
        """Return an origin's rules, unless they are unknown or too old."""
        if origin not in self._loaded and not self._load(origin):
            return None
        self._loaded.move_to_end(origin)
        date, rules, _ = self._loaded[origin]
        return rules if abs(time.time() - date) < MAX_AGE_S else None

    def put(self, origin: str, date: int, rules: Rules, offset: int | None = None) -> None:
        """`offset` is that of the answer in its site's file, if it was stored."""
        self._unload(origin)
        self._db.execute(
            """INSERT INTO robots VALUES (?1, ?2, ?3, ?4) ON CONFLICT (origin) DO UPDATE
            SET date = ?2, rules = ?3, offset = coalesce(?4, offset) WHERE date <= ?2 OR date > ?5""",
            (origin, date, msgspec.json.encode(rules).decode(), offset, time.time()),  # A clock may be ahead.
        )

    def offset(self, origin: str) -> int | None:
        row = self._db.execute("SELECT offset FROM robots WHERE origin = ?", (origin,)).fetchone()
        return row[0] if row else None

    def expire(self) -> None:
        self._loaded, self._weight = OrderedDict(), 0
        self._db.execute("UPDATE robots SET date = 0")

    def _load(self, origin: str) -> bool:
        row = self._db.execute("SELECT date, rules FROM robots WHERE origin = ?", (origin,)).fetchone()
        if row is None:
            return False
        while self._weight > _MAX_WEIGHT:
            self._unload(next(iter(self._loaded)))
        self._loaded[origin] = _Loaded(row[0], _decode(row[1]), _ORIGIN_WEIGHT + len(row[1]))
        self._weight += self._loaded[origin].weight
        return True

    def _unload(self, origin: str) -> None:
        if loaded := self._loaded.pop(origin, None):
            self._weight -= loaded.weight
