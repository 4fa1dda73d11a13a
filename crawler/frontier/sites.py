"""What the crawl knows of each site. All sites stay in memory; their URLs do not."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from crawler.common import urls
from crawler.common.domains import domain
from crawler.reasons import Reason

MAX_PAUSE_S = 7 * 24 * 3600
FLUSH_S = 40  # Systems write dirty pages out within half a minute.
TABLE = """sites (
    id INTEGER PRIMARY KEY, name, host, domain, length, records, flushed, mark_date, mark_length, queued,
    leased, pages, good_pages, texts, thai_pages, sitemaps, listed, vouched, sets_cookies,
    parked, trouble, resume_at, refusals, has_added
)"""


class Site(msgspec.Struct, eq=False, gc=False):
    """A row of the table `sites`."""

    id: int
    name: str  # Host name and port.
    host: str
    domain: str
    length: int = 0  # Of its file, as far as the database has taken it in.
    records: int = 0
    flushed: int = 0  # So much of the file was written long enough ago to have reached the disk.
    mark_date: int = 0
    mark_length: int = 0  # At `mark_date`. It will become `flushed`.
    queued: int = 0
    leased: int = 0  # Of the queued.
    pages: int = 0  # URLs with a stored answer.
    good_pages: int = 0  # Those that answered 2xx or 3xx.
    texts: int = 0  # Those that first gave HTML, and no mere script shell.
    thai_pages: int = 0
    sitemaps: int = 0
    listed: bool = False  # Its robots.txt names a sitemap, or we have found one.
    vouched: bool = False  # A page in scope links to it.
    sets_cookies: bool = False
    parked: Reason = ""  # Why its queued URLs are not being fetched.
    trouble: Reason = ""  # What last went wrong, if it has not answered well since.
    resume_at: float = 0.0  # Unix time before which it must be left alone.
    refusals: int = 0  # In a row.
    has_added: bool = False  # Some of its captures were added from elsewhere.


def write(db: sqlite3.Connection, sites: Iterable[Site]) -> None:
    blanks = ", ".join("?" * len(Site.__struct_fields__))
    db.executemany(f"REPLACE INTO sites VALUES ({blanks})", map(msgspec.structs.astuple, sites))


class Sites:
    """All sites, with running totals.

    Whoever changes a site has just got it from `named` or `of`. So those two know every site that may have
    changed, and nobody need remember to have it saved or scheduled.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._by_name: dict[str, Site] = {}
        self._by_id: list[Site] = []
        # Most domains have one site. A list for each would make every garbage collection a long pause.
        self._first_of_domain: dict[str, Site] = {}
        self._others_of_domain: dict[str, list[Site]] = {}
        self._changed: dict[Site, None] = {}  # Since `take_changed`, in order.
        self._unsaved: set[Site] = set()
        self.pages = self.good_pages = self.files = self.bytes = 0
        self.queued: Counter[str] = Counter()  # URLs, by why their site is parked; "" if it is not.
        self.asked_of_domain: Counter[str] = Counter()  # Pages, stored or leased.
        for row in db.execute("SELECT * FROM sites ORDER BY id"):
            self._register(Site(*row))

    def __iter__(self) -> Iterator[Site]:
        return iter(self._by_name.values())

    def named(self, name: str) -> Site:
        if (site := self._by_name.get(name)) is None:
            host = urls.host(f"http://{name}/")
            site = Site(len(self._by_name), name, name if host == name else host, domain(host))
            self._register(site)
        self._changed[site] = None
        return site

    def numbered(self, id: int) -> Site:
        return self.named(self._by_id[id].name)

    def of(self, url: str) -> Site:
        return self.named(urls.site(url))

    def twins(self, site: Site) -> tuple[Site, ...]:
        """Return a site, and its spelling with or without `www.` if that is known."""
        name = site.name
        twin = self._by_name.get(name[4:] if name.startswith("www.") else f"www.{name}")
        return (site, twin) if twin else (site,)

    def take_changed(self, domains: Iterable[str]) -> list[Site]:
        """Return the sites that may have changed since the last call, and those of some domains."""
        changed = [*self._changed]
        for name in domains:
            changed += self._first_of_domain[name], *self._others_of_domain.get(name, ())
        self._changed = {}  # A new one, since a dict that was once large stays slow to go through.
        self._unsaved.update(changed)
        return changed

    def count_relatives_if_new(self, name: str) -> int:
        if name in self._by_name:
            return 0
        family = domain(urls.host(f"http://{name}/"))
        return (family in self._first_of_domain) + len(self._others_of_domain.get(family, ()))

    def count_queued(self, site: Site, change: int) -> None:
        site.queued += change
        self.queued[site.parked] += change

    def count_leased(self, site: Site, change: int) -> None:
        site.leased += change
        self.asked_of_domain[site.domain] += change

    def count_pages(self, site: Site, change: int, good_change: int) -> None:
        site.pages += change
        self.pages += change
        self.asked_of_domain[site.domain] += change
        site.good_pages += good_change
        self.good_pages += good_change

    def add_record(self, site: Site, date: int, offset: int, end: int) -> None:
        if date > site.mark_date + FLUSH_S or site.mark_date > time.time() + FLUSH_S:
            site.flushed, site.mark_date, site.mark_length = site.mark_length, date, offset
        self._resize(site, end, site.records + 1)
        self._changed |= dict.fromkeys(self.twins(site))  # A site's pages may bring its twin into scope.

    def forget_file(self, site: Site) -> None:
        self.count_pages(self.named(site.name), -site.pages, -site.good_pages)
        self._resize(site, 0, 0)
        site.flushed = site.mark_date = site.mark_length = 0
        site.texts = site.thai_pages = site.sitemaps = site.refusals = 0

    def _resize(self, site: Site, length: int, records: int) -> None:
        self.files += (length > 0) - (site.length > 0)
        self.bytes += length - site.length
        site.length, site.records = length, records

    def park(self, site: Site, reason: Reason) -> None:
        """Set a site aside, or with an empty reason take it up again."""
        if reason != site.parked:
            self.queued[site.parked] -= site.queued
            self.queued[reason] += site.queued
            site.parked = reason
            self._unsaved.add(site)

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def save(self) -> None:
        write(self._db, self._unsaved.union(self._changed))
        self._unsaved = set()

    def _register(self, site: Site) -> None:
        self._by_name[site.name] = site
        self._by_id.append(site)
        if self._first_of_domain.setdefault(site.domain, site) is not site:
            self._others_of_domain.setdefault(site.domain, []).append(site)
        site.leased = 0
        if site.resume_at > time.time() + MAX_PAUSE_S + 60:  # It was set by a wrong clock.
            site.resume_at = 0
        if site.pages:
            self.asked_of_domain[site.domain] += site.pages
        self.pages += site.pages
        self.good_pages += site.good_pages
        self.files += site.length > 0
        self.bytes += site.length
        self.queued[site.parked] += site.queued
