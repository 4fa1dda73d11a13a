"""Rounds of refreshing: which stored URLs to visit again, and what came of the visits that gave no page.

Such a visit waits in the database until its site has enough of them for a record, or is done.
"""

import sqlite3
import time
from collections import Counter

import msgspec

from crawler.frontier.aliases import Aliases
from crawler.frontier.facts import Facts
from crawler.frontier.queues import Entry, Queues
from crawler.frontier.sites import Site, Sites
from crawler.reasons import Code, Reason
from crawler.storage.precedence import MISSES_TO_LAPSE
from crawler.storage.visits import MAX_LISTED, Kind, Visit

SCHEMA = (
    """TABLE visits (
        id INTEGER, kind TEXT, site INTEGER NOT NULL, date INTEGER NOT NULL, detail INTEGER NOT NULL,
        UNIQUE (id, kind)
    )""",
    # The pages whose last try was a miss: in which round, and how many times in a row.
    "TABLE misses (id INTEGER PRIMARY KEY, site INTEGER NOT NULL, reason TEXT NOT NULL, round, times)",
    # See `StandIns`. `before` is the URL's row as it was, in JSON.
    """TABLE changes (
        id INTEGER PRIMARY KEY, site INTEGER NOT NULL, digest INTEGER NOT NULL, shown INTEGER NOT NULL,
        look INTEGER NOT NULL, before TEXT NOT NULL
    )""",
)
SCHEMA_INDEXES = "INDEX visits_by_site ON visits (site)", "INDEX changes_by_site ON changes (site)"

_OUR_FAULTS = Code.NO_PROXY, Code.PROXY_PASSWORD, Code.OUTAGE, Code.PRIVATE_ADDRESS
_SITES_FOR_AN_OUTAGE = 5  # If so many fail and none answers, the fault is taken to be ours.


class Round(msgspec.Struct):
    number: int = 0  # The first crawl is round 0.
    began_at: int = 0
    is_open: bool = False  # `--refresh` goes on with it.
    spent: int = 0  # Of its budget.
    unreached: int = 0  # URLs that are still queued, since their sites did not answer.


class Rounds:
    def __init__(self, db: sqlite3.Connection, sites: Sites, queues: Queues, aliases: Aliases) -> None:
        self._aliases = aliases
        self._db, self._sites, self._queues, self._facts = db, sites, queues, Facts(db)
        self.current = self._facts.get("round", Round, Round())
        self._unstored = Counter(dict(db.execute("SELECT site, count(*) FROM visits GROUP BY site")))
        self._least_batch = 1
        self.is_retried = False

    def begin(self) -> None:
        self.current = Round(self.current.number + 1, int(time.time()), is_open=True)
        self._db.execute("DELETE FROM changes")
        self._aliases.forget_contents()
        self._queues.requeue_unanswered()
        for name in [site.name for site in self._sites if site.refusals]:
            site = self._sites.named(name)
            if site.trouble == Code.BLOCKED:
                site.resume_at = 0  # It gets one try, and is left alone again if it refuses that.
            else:
                site.refusals = 0

    def retry(self) -> None:
        """Go on with a round that has ended. One that reached nothing is open again, as it was never done."""
        self.is_retried = True
        self.current.is_open |= self.reached_nothing()

    def queue_more(self, budget: int) -> bool:
        """Queue the URLs that have gone longest without a visit, as many as any budget allows."""
        count = max(budget - self.current.spent, self._least_batch) if budget else -1
        self._least_batch *= 2  # Or dead sites, which spend nothing, could make for very many batches.
        return self._queues.requeue_oldest(self.current.number, count)

    def end(self) -> None:
        """The URLs of sites that did not answer stay queued. Those beyond the budget stand as they are."""
        self.current.is_open = False
        silent = [site for site in self._sites if site.queued and site.parked and site.trouble]
        self._queues.unqueue_answered(but=silent)
        unreached = {site: entries for site in silent if (entries := self._queues.queued_answered(site))}
        if self.current.spent or len(unreached) < _SITES_FOR_AN_OUTAGE:
            for site, entries in unreached.items():
                for entry in entries:
                    self.miss(entry, site.trouble)
                    self._queues.update(entry)
        self.count_unreached()

    def reached_nothing(self) -> bool:
        return self.current.unreached > 0 and not self.current.spent and not self.count_misses()[0]

    def count_unreached(self) -> None:
        self.current.unreached = self._queues.count_queued_answered()

    def holds(self, date: int) -> bool:
        """Tell whether an answer belongs to a refresh, and not to history that is being read back."""
        return self.current.number > 0 and date >= self.current.began_at

    def visit(self, entry: Entry, date: int) -> None:
        """Note that a URL has answered. As in the two methods below, the caller saves the entry."""
        if self.holds(date):
            entry.round = self.current.number

    def miss(self, entry: Entry, reason: Reason, status: int = 0) -> None:
        """Note that a stored page could not be had. That counts once in a round."""
        has_page = entry.role == "page" and entry.offset is not None and (entry.status or 400) < 400
        if has_page and self.current.number and not reason.endswith(_OUR_FAULTS):
            entry.round = self.current.number
            self._aliases.withdraw(entry)  # The site may answer under another spelling now.
            if self._mark_missed(entry, reason):
                self.note(entry, Kind.MISSED, int(time.time()), status)

    def forbid(self, entry: Entry) -> None:
        if entry.role == "page" and entry.offset is not None:
            entry.offset = entry.etag = entry.modified = None  # Once allowed, it is stored anew.
            self.note(entry, Kind.FORBIDDEN, int(time.time()))

    def make_good(self, entry: Entry, date: int) -> None:
        """Note that a URL has given its page. If that has changed, it waits to be judged no stand-in."""
        if self.holds(date):
            unjudged = "SELECT id FROM changes WHERE id = ?1 AND look >= 0"
            self._db.execute(f"DELETE FROM misses WHERE id = ?1 AND id NOT IN ({unjudged})", (entry.id,))

    def note(self, entry: Entry, kind: Kind, date: int, detail: int = 0) -> None:
        self._db.execute(
            "REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", (entry.id, kind, entry.site, date, detail)
        )
        self._unstored[entry.site] += 1

    def outdate(self, entry: Entry) -> None:
        """A URL has given a new answer. An earlier visit must not be stored after that."""
        self._db.execute("DELETE FROM visits WHERE id = ? AND kind = ?", (entry.id, Kind.SAME))

    def sites_with_visits(self) -> list[Site]:
        return [self._sites.numbered(id) for id in self._unstored]

    def has_enough_visits(self, site: Site) -> bool:
        return self._unstored[site.id] >= MAX_LISTED

    def take_visits(self, site: Site) -> list[Visit]:
        """Return those that are to be stored. Each stays in the database until `stored` is called."""
        self._unstored.pop(site.id, None)
        select = """SELECT url, visits.date, kind, detail FROM visits JOIN urls USING (id)
            WHERE visits.site = ? ORDER BY visits.rowid"""
        rows = self._db.execute(select, (site.id,))
        return [Visit(url, date, Kind(kind), detail) for url, date, kind, detail in rows]

    def stored(self, entry: Entry, visit: Visit) -> bool:
        """Take in a visit from the repository. Tell whether it is news, as it may be after a crash."""
        was_known = self._db.execute("DELETE FROM visits WHERE id = ? AND kind = ?", (entry.id, visit.kind))
        if visit.kind is Kind.MISSED and self.holds(visit.date):
            self._mark_missed(entry, Code.STATUS.because(visit.detail) if visit.detail else Code.NO_ANSWER)
        return not was_known.rowcount

    def count_misses(self) -> tuple[int, int]:
        """Return the pages that this round has missed, and how many of those have lapsed."""
        select = "SELECT count(*), total(times >= ?) FROM misses WHERE round = ?"
        missed, lapsed = self._db.execute(select, (MISSES_TO_LAPSE, self.current.number)).fetchone()
        return missed, int(lapsed)

    def save(self) -> None:
        self._facts.set("round", self.current)

    def _mark_missed(self, entry: Entry, reason: Reason) -> bool:
        upsert = """INSERT INTO misses VALUES (?1, ?2, ?3, ?4, 1) ON CONFLICT (id)
            DO UPDATE SET reason = ?3, round = ?4, times = times + 1 WHERE round < ?4"""
        return self._db.execute(upsert, (entry.id, entry.site, reason, self.current.number)).rowcount > 0
