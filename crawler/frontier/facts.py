"""Single values that outlive a run, as JSON in the table `facts`."""

import sqlite3
from typing import TypeVar

import msgspec

T = TypeVar("T")


class Facts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, name: str, kind: type[T], default: T) -> T:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else default

    def set(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, msgspec.json.encode(value).decode()))
