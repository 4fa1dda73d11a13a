"""What the crawl knows of each site. All sites stay in memory; their URLs do not."""

import sqlite3
from collections import Counter
from collections.abc import Iterator

import msgspec

from crawler.common import urls
from crawler.common.domains import domain


class Site(msgspec.Struct, eq=False, gc=False, omit_defaults=True):
    id: int
    name: str  # Host name and port.
    host: str
    domain: str
    length: int = 0  # Of its file, as far as the database has taken it in.
    records: int = 0
    flushed: int = 0  # So much of the file was written long enough ago to have reached the disk.
    mark: tuple[int, int] = (0, 0)  # A date and the length at that date, which will become `flushed`.
    queued: int = 0
    leased: int = 0  # Of the queued.
    pages: int = 0  # URLs with a stored answer.
    good_pages: int = 0  # Those that answered 2xx or 3xx.
    texts: int = 0  # Those that first answered 2xx.
    thai_pages: int = 0
    sitemaps: int = 0
    vouched: bool = False  # A page in scope links to it.
    parked: str = ""  # Why its queued URLs are not being fetched.
    trouble: str = ""  # What last went wrong, if it has not answered well since.
    resume_at: float = 0.0  # Unix time before which it must be left alone.
    refusals: int = 0  # In a row.


class Sites:
    """All sites, with running totals. Whoever changes a site calls `touch`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._by_name: dict[str, Site] = {}
        self._by_domain: dict[str, list[Site]] = {}
        self._changed: set[Site] = set()
        self.pages = self.good_pages = self.files = self.bytes = 0
        self.queued: Counter[str] = Counter()  # URLs, by why their site is parked; "" if it is not.
        self.asked_of_domain: Counter[str] = Counter()  # Pages, stored or leased.
        decoder = msgspec.json.Decoder(Site)
        for (record,) in db.execute("SELECT record FROM sites ORDER BY id"):
            self._register(decoder.decode(record))

    def __iter__(self) -> Iterator[Site]:
        return iter(self._by_name.values())

    def named(self, name: str) -> Site:
        if (site := self._by_name.get(name)) is None:
            host = urls.host(f"http://{name}/")
            site = Site(len(self._by_name), name, name if host == name else host, domain(host))
            self._register(site)
            self.touch(site)
        return site

    def of(self, url: str) -> Site:
        return self.named(urls.site(url))

    def twins(self, site: Site) -> tuple[Site, ...]:
        """Return a site, and its spelling with or without `www.` if that is known."""
        name = site.name
        twin = self._by_name.get(name[4:] if name.startswith("www.") else f"www.{name}")
        return (site, twin) if twin else (site,)

    def in_domain(self, name: str) -> list[Site]:
        return self._by_domain[name]

    def count_relatives_if_new(self, name: str) -> int:
        if name in self._by_name:
            return 0
        return len(self._by_domain.get(domain(urls.host(f"http://{name}/")), ()))

    def touch(self, site: Site) -> None:
        self._changed.add(site)

    def count_queued(self, site: Site, change: int) -> None:
        site.queued += change
        self.queued[site.parked] += change
        self._changed.add(site)

    def count_leased(self, site: Site, change: int) -> None:
        site.leased += change
        self.asked_of_domain[site.domain] += change

    def count_pages(self, site: Site, change: int, good_change: int) -> None:
        site.pages += change
        self.pages += change
        self.asked_of_domain[site.domain] += change
        site.good_pages += good_change
        self.good_pages += good_change
        self._changed.add(site)

    def resize(self, site: Site, length: int, records: int) -> None:
        self.files += (length > 0) - (site.length > 0)
        self.bytes += length - site.length
        site.length, site.records = length, records
        self._changed.add(site)

    def park(self, site: Site, reason: str) -> None:
        """Set a site aside, or with an empty reason take it up again."""
        if reason != site.parked:
            self.queued[site.parked] -= site.queued
            self.queued[reason] += site.queued
            site.parked = reason
            self._changed.add(site)

    def save(self) -> None:
        rows = ((site.id, msgspec.json.encode(site).decode()) for site in self._changed)
        self._db.executemany("REPLACE INTO sites VALUES (?, ?)", rows)
        self._changed.clear()

    def _register(self, site: Site) -> None:
        self._by_name[site.name] = site
        self._by_domain.setdefault(site.domain, []).append(site)
        site.leased = 0
        if site.pages:
            self.asked_of_domain[site.domain] += site.pages
        self.pages += site.pages
        self.good_pages += site.good_pages
        self.files += site.length > 0
        self.bytes += site.length
        self.queued[site.parked] += site.queued
