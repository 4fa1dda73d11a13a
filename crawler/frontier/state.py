"""All that a crawl knows. `planner` draws requests from it, and `ledger` enters the answers."""

import sqlite3
import time

from crawler.fetch.job import Job
from crawler.frontier.database import Facts
from crawler.frontier.health import MAX_WAIT_S, Health
from crawler.frontier.queues import SET_ASIDE, Frontier, Lead, State
from crawler.frontier.schedule import Schedule
from crawler.frontier.scope import OTHER_OWNER, Scope
from crawler.frontier.sites import Site, Sites
from crawler.parse.robots import RobotsCache
from crawler.parse.sitemap import is_named_like_one
from crawler.settings import CrawlSettings
from crawler.topic import focus

MAX_CRAWL_DELAY_S = 120

_FIRST = -1e6


class CrawlState:
    def __init__(self, db: sqlite3.Connection, settings: CrawlSettings) -> None:
        self.sites = Sites(db)
        self.frontier = Frontier(db, self.sites, exact_depths=settings.max_depth is not None)
        self.focus = focus.start(db, self.frontier, settings)
        self.robots = RobotsCache(db)
        self.scope = Scope(settings, self.sites)
        self.health = Health(self.sites, settings.delay)
        address_gap_s = settings.delay if settings.address_delay is None else settings.address_delay
        address_gap_s = 0 if settings.proxy else address_gap_s  # Behind a proxy we resolve no names.
        self.schedule = Schedule(settings.delay, address_gap_s, settings.per_host, resumed=any(self.sites))
        self.errands: dict[Site, list[Job]] = {}  # Redirected robots.txt requests, by where they go.
        self.awaiting_robots: set[Site] = set()
        self.awaiting_address: set[Site] = set()
        self.too_slow: set[Site] = set()  # Their Crawl-delay is over the limit.
        self._widened: set[str] = set()  # Domains in which the scope has grown.
        self.new_pages = 0
        for url in self.frontier.roots():
            self.scope.add_root(url)
        self.facts = Facts(db)
        # The settings may have changed. What failed gets new tries after a finished run, not after a crash.
        finished = self.facts.get("ended", str, "") == "finished"
        self.frontier.move_all(State.QUEUED, f"{SET_ASIDE} AND ({finished} OR state = {State.SKIPPED})")
        self.facts.set("ended", "")
        refreshed = self.facts.get("refreshed", object, None)
        self.refreshed = refreshed if isinstance(refreshed, int) else None  # Pages, while a round is open.

    def add_seed(self, url: str) -> None:
        self.add(Lead(url, depth=0, priority=_FIRST, role="sitemap" if is_named_like_one(url) else "page"))

    def add(self, lead: Lead) -> None:
        site = self.frontier.add(lead)
        if lead.depth == 0 and self.scope.add_root(lead.url):
            self._widened.add(self.sites.of(lead.url).domain)
        if site and not site.parked and not self.schedule.has(site):
            self.consider(site)

    def catch_up(self) -> None:
        """Bring the schedule up to date with the frontier. Call it before taking a site from the schedule."""
        self._widen()
        # A new set, since one that was once large stays slow to go through.
        reordered, self.frontier.reordered = self.frontier.reordered, set()
        for site in reordered if self.focus else ():
            if not site.parked and (head := self.frontier.head(site)):
                self.schedule.rank(site, (head.priority, head.id))

    def _widen(self) -> None:
        """Take up the sites that new seeds have brought into scope."""
        if self._widened and self.frontier.outcomes[State.SKIPPED, OTHER_OWNER]:
            self._requeue_skipped("reason LIKE '%shared platform'")
        widened, self._widened = self._widened, set()
        for name in widened:
            for site in self.sites.in_domain(name):
                if site.queued:
                    self.consider(site)

    def _requeue_skipped(self, condition: str) -> None:
        for site in self.frontier.move_all(State.QUEUED, f"{SET_ASIDE} AND {condition}"):
            self.consider(site)

    def may_serve(self, site: Site) -> bool:
        """Park a site or take it up again, as it now deserves, and tell whether its queue may be served."""
        verdict = self._verdict(site)
        if site.parked and not verdict:
            self.frontier.reordered.add(site)
        self.sites.park(site, verdict)
        if site.parked and site.trouble:
            self.scope.leave(site)
        return site.queued > 0 and not site.parked and site not in self.awaiting_robots

    def consider(self, site: Site) -> None:
        """Bring the schedule up to date after a change to a site."""
        if (pause_s := site.resume_at - time.time()) > 0:
            self.schedule.hold(site, min(pause_s, MAX_WAIT_S))
        if (self.may_serve(site) or site in self.errands) and site not in self.awaiting_address:
            self.schedule.offer(site)
        else:
            self.schedule.withdraw(site)

    def _verdict(self, site: Site) -> str:
        slow = f"Crawl-delay over {MAX_CRAWL_DELAY_S} s" if site in self.too_slow else ""
        return self.scope.forbids(site) or self.scope.excludes_site(site) or self.health.verdict(site) or slow

    def review(self) -> None:
        """Give every site with queued URLs another chance."""
        if self.health.dead_origins:
            self._requeue_skipped("reason LIKE 'http%:%'")
        self.health.forgive()
        self.too_slow.clear()
        for site in self.sites:
            if site.queued:
                self.frontier.reordered.add(site)
                self.consider(site)

    def save(self) -> None:
        self.sites.save()
        self.frontier.save()
        if self.focus:
            self.focus.save()
        self.facts.set("refreshed", self.refreshed)
