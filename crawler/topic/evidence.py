"""The strategy link-evidence: a queued URL is judged by what all the links to it say.

The table `dossiers` holds what is known of each URL until it is fetched, `parents` the pages whose links
are entered there, and `apprentice` what has been learnt. All are saved in the frontier's transactions.
"""

import sqlite3

import msgspec

from crawler.frontier import priorities
from crawler.frontier.queues import Entry, Queues
from crawler.parse.parsed import ParsedCapture
from crawler.topic.clues import NO_CLUE, Clues

_REVIEWED = 500  # URLs judged again at a review: so many of a site's best, and so many more in turn.
_MIN_GAP, _MAX_GAP = 10, 250  # Lessons between reviews. The first lessons teach the most.
_TOLERANCE = 0.1  # A smaller change in a URL's log odds is not worth a write.

_Row = tuple[int, str, float, bytes]  # A queued URL's id, address, priority and dossier.


def forget(db: sqlite3.Connection) -> None:
    for table in ("dossiers", "parents", "apprentice"):
        db.execute(f"DROP TABLE IF EXISTS {table}")


class Evidence:
    def __init__(self, db: sqlite3.Connection, queues: Queues) -> None:
        from crawler.topic.apprentice import Apprentice  # Other crawls need no numpy.

        self._db, self._queues = db, queues
        db.execute("CREATE TABLE IF NOT EXISTS dossiers (id INTEGER PRIMARY KEY, dossier BLOB NOT NULL)")
        db.execute("CREATE TABLE IF NOT EXISTS parents (id INTEGER PRIMARY KEY)")
        db.execute("CREATE TABLE IF NOT EXISTS apprentice (weights BLOB, lessons, review_at, reviewed_id)")
        weights, *counts = db.execute("SELECT * FROM apprentice").fetchone() or (None, 0, _MIN_GAP, 0)
        self._lessons, self._review_at, self._reviewed_id = map(int, counts)
        self._apprentice = Apprentice(weights)
        self._saved_lessons = self._lessons

    def add_page(self, entry: Entry, parsed: ParsedCapture) -> None:
        """Learn from a fetched page, and judge its links, which are in the frontier by now."""
        relevance = parsed.lesson  # 0 for an error or a file, which was not worth fetching either.
        if parsed.redirect:  # Its target inherits this priority, and so goes next: the fetch is half done.
            entry.priority = min(entry.priority, priorities.BEST_SCORE)
        else:
            self._learn(entry, relevance)
        if parsed.links:
            self._add_parent(entry, parsed.links, parsed.clues, relevance)
        if self._lessons >= self._review_at:
            self._review(entry.site)

    def review_all(self) -> None:
        last_id = 0
        while rows := self._db.execute(_IN_TURN, (last_id, _REVIEWED)).fetchall():
            self._rank(rows)
            last_id = rows[-1][0]

    def save(self) -> None:
        if self._lessons != self._saved_lessons:
            row = (self._apprentice.to_bytes(), self._lessons, self._review_at, self._reviewed_id)
            self._db.execute("DELETE FROM apprentice")
            self._db.execute("INSERT INTO apprentice VALUES (?, ?, ?, ?)", row)
            self._saved_lessons = self._lessons

    def _learn(self, entry: Entry, relevance: float) -> None:
        """Close a page's dossier, and that of a URL that redirected to it."""
        ids = (entry.id, entry.parent if entry.redirects else None)
        for (dossier,) in self._db.execute("SELECT dossier FROM dossiers WHERE id IN (?, ?)", ids):
            self._apprentice.learn(dossier, relevance)
            self._lessons += 1
        self._db.execute("DELETE FROM dossiers WHERE id IN (?, ?)", ids)

    def _add_parent(self, entry: Entry, links: list[str], clues: Clues, relevance: float) -> None:
        """A dossier does not name its parents, so a page that is read again only opens new ones."""
        is_new = self._db.execute("INSERT OR IGNORE INTO parents VALUES (?)", (entry.id,)).rowcount
        rows = self._db.execute(_LINKED, (msgspec.json.encode(links).decode(),)).fetchall()
        if not is_new:
            self._rank([row for row in rows if row[3]])  # A shorter way to them may have moved them.
            rows = [row for row in rows if not row[3]]
        if rows:
            ids, urls, old_priorities, stored = zip(*rows, strict=True)
            dossiers = self._apprentice.add_parent(stored, [clues.get(u, NO_CLUE) for u in urls], relevance)
            self._db.executemany(_STORE, zip(ids, dossiers, strict=True))
            self._rank(list(zip(ids, urls, old_priorities, dossiers, strict=True)))

    def _review(self, site: int) -> None:
        """Give queued URLs the benefit of later lessons, at a cost that does not grow with the queue."""
        self._review_at = self._lessons + min(max(self._lessons // 10, _MIN_GAP), _MAX_GAP)
        in_turn = self._db.execute(_IN_TURN, (self._reviewed_id, _REVIEWED)).fetchall()
        self._reviewed_id = in_turn[-1][0] if len(in_turn) == _REVIEWED else 0
        self._rank(in_turn + self._db.execute(_BEST, (site, _REVIEWED)).fetchall())

    def _rank(self, rows: list[_Row]) -> None:
        chances = self._apprentice.judge([dossier for _, _, _, dossier in rows])
        self._queues.set_priorities(
            {
                url: -chance
                for (_, url, priority, _), chance in zip(rows, chances, strict=True)
                if abs(chance + priority) > _TOLERANCE * chance * (1 - chance)
            }
        )


_LINKED = """SELECT urls.id, url, priority, dossier
    FROM json_each(?) CROSS JOIN urls ON url = value LEFT JOIN dossiers ON dossiers.id = urls.id
    WHERE state = 0"""
_STORE = "INSERT INTO dossiers VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET dossier = ?2"
_IN_TURN = """SELECT id, url, priority, dossier FROM dossiers CROSS JOIN urls USING (id)
    WHERE id > ? ORDER BY dossiers.id LIMIT ?"""
_BEST = """SELECT id, url, priority, dossier
    FROM (SELECT id, url, priority FROM urls WHERE site = ? AND state = 0 ORDER BY priority, id LIMIT ?)
    CROSS JOIN dossiers USING (id)"""
