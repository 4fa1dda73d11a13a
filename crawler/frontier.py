"""The frontier: every URL that the crawl has heard of, and a queue for each site, on disk.

URLs out of scope are kept too. Scope is judged when a URL leaves the queue, so that a wider scope, a new
seed or a larger limit extends a crawl without reading the repository again.
"""

import sqlite3
from collections import Counter
from enum import IntEnum

import msgspec

from crawler.database import Facts
from crawler.sites import Site, Sites

NEARER = (
    "found nearer to a seed"  # The reason of a fetched page that is queued only to pass its new depth on.
)

_RECENT_URLS = 100_000


class State(IntEnum):
    QUEUED = 0
    LEASED = 1  # Still counted as queued, and queued again after a crash.
    FETCHED = 2
    SKIPPED = 3
    FAILED = 4


class Entry(msgspec.Struct, gc=False):
    """A row of the table `urls`."""

    id: int
    url: str
    site: int
    role: str
    parent: int | None
    depth: int  # Links from a seed. A redirect is not a step, so depth 0 holds the seeds and where they lead.
    redirects: int  # In a row, on the way here.
    priority: float  # Lowest first; ties go by id.
    state: int
    reason: str
    attempts: int
    status: int | None  # These three describe the last stored answer.
    date: int | None
    offset: int | None


class Lead(msgspec.Struct, gc=False):
    """A URL to add, with what its entry inherits."""

    url: str
    depth: int
    priority: float
    parent: int | None = None
    redirects: int = 0
    role: str = "page"


class Frontier:
    def __init__(self, db: sqlite3.Connection, sites: Sites, *, exact_depths: bool) -> None:
        self._db, self._sites, self._facts = db, sites, Facts(db)
        self._exact_depths = exact_depths
        self._recent: dict[str, int] = {}  # URL → depth. Most links stop here, without a query.
        self._last_id: int = db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()[0]
        self.outcomes = Counter(dict(self._facts.get("outcomes", list[tuple[tuple[int, str], int]], [])))
        db.execute("UPDATE urls SET state = 0 WHERE state = 1")

    def unknown(self, links: list[str], depth: int) -> list[str]:
        """Drop most of the links that are already known at this depth or less."""
        recent = self._recent
        return [url for url in links if recent.get(url, depth + 1) > depth]

    def add(self, lead: Lead) -> Site | None:
        """Queue a new URL, or note a shorter way to a known one. Return its site if anything changed."""
        if len(self._recent) >= _RECENT_URLS:
            self._recent.clear()
        if lead.parent or not lead.depth:
            self._recent[lead.url] = lead.depth
        site = self._sites.of(lead.url)
        row = (
            self._last_id + 1,
            lead.url,
            site.id,
            lead.role,
            lead.parent,
            lead.depth,
            lead.redirects,
            lead.priority,
        )
        if self._db.execute(_INSERT, row).rowcount:
            self._last_id += 1
            self._sites.count_queued(site, 1)
            return site
        if not self._db.execute(_SHORTEN, row).rowcount:
            return None
        entry = self[lead.url]
        if entry.state == State.SKIPPED:
            self.move(entry, State.QUEUED)
        elif entry.state == State.FETCHED and (self._exact_depths or lead.depth == 0):
            self.move(entry, State.QUEUED, NEARER)
        return site

    def get(self, url: str) -> Entry | None:
        return self._first("url = ?", url)

    def __getitem__(self, url: str) -> Entry:
        if entry := self.get(url):
            return entry
        raise KeyError(url)

    def head(self, site: Site) -> Entry | None:
        return self._first("site = ? AND state = 0 ORDER BY priority, id", site.id)

    def untried_tail(self, site: Site) -> Entry | None:
        return self._first("site = ? AND state = 0 AND NOT attempts ORDER BY priority DESC, id DESC", site.id)

    def knows_origin(self, origin: str) -> bool:
        return self._first("url >= ?1 || '/' AND url < ?1 || '0'", origin) is not None

    def roots(self) -> list[str]:
        """Return the seeds and the URLs to which they redirect."""
        return [url for (url,) in self._db.execute("SELECT url FROM urls WHERE depth = 0")]

    def lease(self, entry: Entry) -> None:
        self._db.execute("UPDATE urls SET state = 1 WHERE id = ?", (entry.id,))

    def move(self, entry: Entry, state: State, reason: str = "") -> None:
        """Give an entry a new state, and save the other changes made to it."""
        self._count(entry, -1)
        entry.state, entry.reason = state, reason
        self._count(entry, 1)
        self._db.execute(_UPDATE, (*msgspec.structs.astuple(entry)[7:], entry.id))

    def requeue(self, condition: str, *values: object) -> None:
        """Queue again the finished entries that meet an SQL condition."""
        where = f"WHERE state > 1 AND ({condition})"
        groups = f"SELECT url, state, reason, count(*) FROM urls {where} GROUP BY site, state, reason"
        for url, state, reason, count in self._db.execute(groups, values).fetchall():
            self.outcomes[state, reason] -= count
            self._sites.count_queued(self._sites.of(url), count)
        self._db.execute(f"UPDATE urls SET state = 0, reason = '', attempts = 0 {where}", values)

    def forget_answers(self, sites: list[Site]) -> None:
        """Take it that nothing of these sites was ever stored."""
        lost, ids = "offset NOT NULL AND site IN (SELECT value FROM json_each(?))", str([s.id for s in sites])
        self.requeue(lost, ids)
        self._db.execute(
            f"UPDATE urls SET reason = '', status = NULL, date = NULL, offset = NULL WHERE {lost}", [ids]
        )

    def save(self) -> None:
        self._facts.set("outcomes", list((+self.outcomes).items()))

    def _first(self, condition: str, value: object) -> Entry | None:
        row = self._db.execute(f"SELECT * FROM urls WHERE {condition} LIMIT 1", (value,)).fetchone()
        return Entry(*row) if row else None

    def _count(self, entry: Entry, change: int) -> None:
        if entry.state <= State.LEASED:
            self._sites.count_queued(self._sites.of(entry.url), change)
        else:
            self.outcomes[entry.state, entry.reason] += change


_INSERT = """INSERT OR IGNORE INTO urls (id, url, site, role, parent, depth, redirects, priority)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
# A page that recovery met before its parent has a depth but no parent yet.
_SHORTEN = """UPDATE urls SET parent = ?5, depth = ?6, redirects = ?7, priority = min(priority, ?8)
    WHERE url = ?2 AND (depth > ?6 OR depth = ?6 AND depth > 0 AND parent IS NULL AND id != ?5)"""
_UPDATE = """UPDATE urls SET priority = ?, state = ?, reason = ?, attempts = ?,
    status = ?, date = ?, offset = ? WHERE id = ?"""
