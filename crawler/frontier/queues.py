"""Every URL that the crawl has heard of, and a queue for each site, on disk.

URLs out of scope are kept too. Scope is judged when a URL leaves the queue, so that a wider scope, a new
seed or a larger limit extends a crawl without reading the repository again.
"""

import sqlite3
from collections import Counter
from enum import IntEnum

import msgspec

from crawler.common import urls
from crawler.frontier import priorities
from crawler.frontier.facts import Facts
from crawler.frontier.sites import Site, Sites
from crawler.reasons import Code, Reason

Outcomes = list[tuple[tuple[int, Reason], int]]  # How many URLs have each state and reason, as it is stored.

ON_ORIGIN = "url >= ?1 || '/' AND url < ?1 || '0'"  # SQL that the index of URLs can answer.
_SET_ASIDE = "state >= 3"  # Skipped or failed, spelt as the index on them is.
_TO_REVISIT = "state = 0 AND status NOT NULL"
_IS_ALIAS = f"reason IN ('{Code.SAME_PAGE}', '{Code.IDLE_PARAMETER}')"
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
    repeats: int  # Links in a row between URLs of one shape, on the way here.
    priority: float  # See `priorities`.
    state: int
    reason: Reason
    attempts: int
    status: int | None  # These describe the last stored answer that counts.
    date: int | None
    offset: int | None
    etag: str | None
    modified: str | None
    growth: int  # Links in a row on the way here that only made the query longer.
    spellings: int  # Of a seed typed without a scheme: how many are left to try, this one included.
    verdict: Reason  # At depth 0: whether its answer leads anywhere.
    same_as: int  # If it was skipped as an alias: the id of the URL that has answered for it.
    round: int  # Of refreshing, in which it was last tried.

    @property
    def is_guessed_sitemap(self) -> bool:
        return (
            self.role == "sitemap"
            and self.parent is not None
            and self.url == urls.origin(self.url) + "/sitemap.xml"
        )


class Candidate(msgspec.Struct, gc=False):
    """A URL to add, with what its entry inherits."""

    url: str
    depth: int
    priority: float
    parent: int | None = None
    redirects: int = 0
    repeats: int = 0
    growth: int = 0
    role: str = "page"


class Queues:
    def __init__(self, db: sqlite3.Connection, sites: Sites, *, exact_depths: bool) -> None:
        self._db, self._sites, self._facts = db, sites, Facts(db)
        self._exact_depths = exact_depths
        self._recent: dict[str, int] = {}  # URL → depth. Most links stop here, without a query.
        self._last_id: int = db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()[0]
        self.outcomes = Counter(dict(self._facts.get("outcomes", Outcomes, [])))
        db.execute("UPDATE urls SET state = 0 WHERE state = 1")

    def unknown(self, links: list[str], depth: int) -> list[str]:
        """Drop most of the links that are already known at this depth or less."""
        recent = self._recent
        return [url for url in links if recent.get(url, depth + 1) > depth]

    def add(self, candidate: Candidate) -> None:
        """Queue a new URL, or note a shorter way to a known one."""
        if len(self._recent) >= _RECENT_URLS:
            self._recent.clear()
        if candidate.parent or not candidate.depth:
            self._recent[candidate.url] = candidate.depth
        site = self._sites.of(candidate.url)
        row = (*msgspec.structs.astuple(candidate), site.id, self._last_id + 1)
        if self._db.execute(_INSERT, row).rowcount:
            self._last_id += 1
            self._sites.count_queued(site, 1)
            return
        if not self._db.execute(_SHORTEN, row[:7]).rowcount:
            return
        entry = self[candidate.url]
        if entry.state == State.SKIPPED:
            self.move(entry, State.QUEUED)
        elif entry.state == State.FETCHED and (self._exact_depths or candidate.depth == 0):
            self.move(entry, State.QUEUED, Code.REREAD)

    def get(self, url: str) -> Entry | None:
        return self._first("url = ?", url)

    def __getitem__(self, url: str) -> Entry:
        if entry := self.get(url):
            return entry
        raise KeyError(url)

    def parent_of(self, entry: Entry) -> Entry | None:
        return self._first("id = ?", entry.parent)

    def with_spellings_left(self, site: Site) -> list[Entry]:
        select = "SELECT * FROM urls WHERE site = ? AND state = 0 AND priority < ? AND spellings"
        return [Entry(*row) for row in self._db.execute(select, (site.id, priorities.URGENT))]

    def answered(self, site: Site) -> list[Entry]:
        select = f"SELECT * FROM urls WHERE {ON_ORIGIN} AND status NOT NULL"
        origins = f"http://{site.name}", f"https://{site.name}"
        return [Entry(*row) for origin in origins for row in self._db.execute(select, (origin,))]

    def head(self, site: Site) -> Entry | None:
        return self._first("site = ? AND state = 0 ORDER BY priority, id", site.id)

    def untried_tail(self, site: Site) -> Entry | None:
        return self._first("site = ? AND state = 0 AND NOT attempts ORDER BY priority DESC, id DESC", site.id)

    def has_queued(self, origin: str) -> bool:
        return self._first(f"{ON_ORIGIN} AND state = 0", origin) is not None

    def roots(self) -> list[str]:
        """Return the seeds and the URLs to which they redirect."""
        return [url for (url,) in self._db.execute("SELECT url FROM urls WHERE depth = 0")]

    def promote(self, addresses: list[str], priority: float) -> None:
        self._reorder(_PROMOTE, dict.fromkeys(addresses, priority))

    def set_priorities(self, by_url: dict[str, float]) -> None:
        """Raise or lower queued URLs. Seeds and probes stay first, and what has failed stays behind."""
        self._reorder(_SET_PRIORITY, by_url)

    def reset_priorities(self) -> None:
        self._db.execute("UPDATE urls SET priority = depth WHERE state = 0 AND depth AND priority != depth")

    def lease(self, entry: Entry) -> None:
        self._sites.count_leased(self._sites.of(entry.url), 1)
        self._db.execute("UPDATE urls SET state = 1 WHERE id = ?", (entry.id,))

    def move(self, entry: Entry, state: State, reason: Reason = "") -> None:
        """Give an entry a new state, and save the other changes made to it."""
        site = self._sites.of(entry.url)
        self._sites.count_leased(site, (state == State.LEASED) - (entry.state == State.LEASED))
        self._count(site, entry.state, entry.reason, -1)
        entry.state, entry.reason = state, reason
        self._count(site, state, reason, 1)
        self.update(entry)

    def update(self, entry: Entry) -> None:
        """Save the changes made to an entry, which must not be to its state or its reason."""
        self._db.execute(_UPDATE, (entry.role, *msgspec.structs.astuple(entry)[8:], entry.id))

    def requeue_set_aside(self, *, failed_too: bool) -> None:
        which = _SET_ASIDE if failed_too else f"{_SET_ASIDE} AND state = {State.SKIPPED}"
        self._move_all(State.QUEUED, f"{which} AND reason != ? AND NOT {_IS_ALIAS}", Code.OTHER_SPELLING)

    def requeue_skipped(self, reason: Reason) -> None:
        if self.outcomes[State.SKIPPED, reason]:
            self._move_all(State.QUEUED, f"{_SET_ASIDE} AND reason = ?", reason)

    def requeue_aliases(self, origin: str) -> None:
        self._move_all(State.QUEUED, f"{ON_ORIGIN} AND {_IS_ALIAS}", origin)

    def requeue_unanswered(self) -> None:
        self._move_all(State.QUEUED, f"{_SET_ASIDE} AND reason != ?", Code.OTHER_SPELLING)

    def requeue_oldest(self, round: int, count: int) -> bool:
        """Queue so many stored URLs (-1 for all) that a round has not tried. Tell whether there were any."""
        oldest = (
            f"SELECT id FROM urls WHERE state = {State.FETCHED} AND round < ? ORDER BY round, date LIMIT ?"
        )
        reorder = f"UPDATE urls SET priority = {priorities.REVISIT} + round / 1000.0 WHERE depth AND"
        self._db.execute(f"{reorder} id IN ({oldest})", (round, count))
        return self._move_all(State.QUEUED, f"id IN ({oldest})", round, count) > 0

    def queued_answered(self, site: Site) -> list[Entry]:
        select = f"SELECT * FROM urls WHERE site = ? AND {_TO_REVISIT}"
        return [Entry(*row) for row in self._db.execute(select, (site.id,))]

    def count_queued_answered(self) -> int:
        count: int = self._db.execute(f"SELECT count(*) FROM urls WHERE {_TO_REVISIT}").fetchone()[0]
        return count

    def unqueue_answered(self, but: list[Site]) -> None:
        self._move_all(State.FETCHED, f"{_TO_REVISIT} AND site NOT IN ({_ids(but)})")

    def drop_validators(self, origin: str, etag: str | None, modified: str | None) -> None:
        update = "UPDATE urls SET etag = NULL, modified = NULL"
        self._db.execute(
            f"{update} WHERE {ON_ORIGIN} AND (etag = ?2 OR modified = ?3)", (origin, etag, modified)
        )

    def remove(self, entry: Entry) -> None:
        self._count(self._sites.of(entry.url), entry.state, entry.reason, -1)
        self._db.execute("DELETE FROM urls WHERE id = ?", (entry.id,))

    def forget_answers(self, sites: list[Site]) -> None:
        """Take it that nothing of these sites was ever stored."""
        lost = f"status NOT NULL AND site IN ({_ids(sites)})"
        self._move_all(State.QUEUED, lost)
        blanks = "(status, date, offset, etag, modified) = (NULL, NULL, NULL, NULL, NULL)"
        self._db.execute(f"UPDATE urls SET reason = '', {blanks} WHERE {lost}")

    def save(self) -> None:
        self._facts.set("outcomes", list((+self.outcomes).items()))

    def _reorder(self, update: str, by_url: dict[str, float]) -> None:
        self._db.executemany(update, by_url.items())
        for url in by_url:
            self._sites.of(url)  # Its queue may have a new head.

    def _move_all(self, state: State, condition: str, *values: object) -> int:
        """Give a state and new tries to the entries that meet an SQL condition, and count them."""
        # Of the reasons, only a remark on a stored answer is kept.
        kept = f"CASE WHEN state <= {State.FETCHED} AND NOT attempts THEN reason ELSE '' END"
        groups = (
            f"SELECT url, state, reason, {kept}, count(*) FROM urls WHERE {condition} GROUP BY site, 2, 3, 4"
        )
        for url, old_state, old_reason, reason, count in self._db.execute(groups, values).fetchall():
            site = self._sites.of(url)
            self._count(site, old_state, old_reason, -count)
            self._count(site, state, reason, count)
        update = f"UPDATE urls SET state = {state}, reason = {kept}, attempts = 0 WHERE {condition}"
        return self._db.execute(update, values).rowcount

    def _first(self, condition: str, value: object) -> Entry | None:
        row = self._db.execute(f"SELECT * FROM urls WHERE {condition} LIMIT 1", (value,)).fetchone()
        return Entry(*row) if row else None

    def _count(self, site: Site, state: int, reason: Reason, change: int) -> None:
        if state <= State.LEASED:
            self._sites.count_queued(site, change)
        else:
            self.outcomes[state, reason] += change


def _ids(sites: list[Site]) -> str:
    return ", ".join(str(site.id) for site in sites)


_INSERT = """INSERT OR IGNORE INTO urls
    (url, depth, priority, parent, redirects, repeats, growth, role, site, id)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
# A page that recovery met before its parent has a depth but no parent yet.
_SHORTEN = """UPDATE urls SET depth = ?2, priority = min(priority, ?3),
    parent = ?4, redirects = ?5, repeats = ?6, growth = ?7
    WHERE url = ?1 AND (depth > ?2 OR depth = ?2 AND depth > 0 AND parent IS NULL AND id != ?4)"""
_PROMOTE = "UPDATE urls SET priority = ?2 WHERE url = ?1 AND state = 0 AND priority > ?2 AND NOT attempts"
_SET_PRIORITY = f"""UPDATE urls SET priority = ?2
    WHERE url = ?1 AND state = 0 AND priority > {priorities.URGENT} AND NOT attempts"""
_UPDATE = """UPDATE urls SET role = ?, priority = ?, state = ?, reason = ?, attempts = ?,
    status = ?, date = ?, offset = ?, etag = ?, modified = ?,
    growth = ?, spellings = ?, verdict = ?, same_as = ?, round = ? WHERE id = ?"""
