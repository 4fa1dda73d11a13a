"""Commits that keep the crawl waiting as little as they can."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_MAX_LOG_FRAMES = 100_000  # Of 4 KB.


class Committer:
    """A commit only appends to SQLite's log. The slow part, copying the log into scattered pages of a large
    file and syncing it, is done by a second connection while the crawl goes on."""

    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self._db = db
        db.execute("PRAGMA wal_autocheckpoint = 0")
        self._second = sqlite3.connect(path, check_same_thread=False)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="checkpoint")
        self._copying = self._thread.submit(int)

    async def commit(self) -> None:
        # Before 3.51.3, SQLite may corrupt the file if a checkpoint starts on a log that is all copied, just
        # as a writer starts the log anew. So one starts only after a commit that no checkpoint has seen.
        was_idle = self._copying.done()
        await asyncio.to_thread(self._db.commit)
        if was_idle:
            frames = self._copying.result()
            self._copying = self._thread.submit(self._checkpoint)
            if frames > _MAX_LOG_FRAMES:  # The log starts anew only if it is all copied between writes.
                await asyncio.wrap_future(self._copying)
                self._copying = self._thread.submit(int)

    def close(self) -> None:
        self._thread.shutdown()
        self._second.close()

    def _checkpoint(self) -> int:
        """Return the length of the log."""
        frames: int = self._second.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[1]
        return frames
