"""What to do next: which site has its turn, and whether it needs its address, its robots.txt or a page."""

import time
from itertools import islice
from typing import NamedTuple

from crawler.common import urls
from crawler.fetch.request import Failure, Fault, Request
from crawler.frontier.aliases import Aliases, Question
from crawler.frontier.health import MAX_WAIT_S, Health
from crawler.frontier.queues import Entry, Queues, State
from crawler.frontier.robots_cache import RobotsCache
from crawler.frontier.rounds import Rounds
from crawler.frontier.schedule import Schedule
from crawler.frontier.scope import Scope
from crawler.frontier.sites import Site, Sites
from crawler.frontier.spellings import ServerSpellings
from crawler.parse.robots import Rules
from crawler.reasons import Code, Reason
from crawler.settings import CrawlSettings
from crawler.storage.capture import Capture

MAX_CRAWL_DELAY_S = 120

_SKIPPING_S = 0.01  # Skipping URLs never waits, so after this long others get a turn.


class LookUp(NamedTuple):
    """Find the IP address of a site."""

    url: str


class Reread(NamedTuple):
    """Read a stored page again, because a shorter way to it or a possible alias of it has been found."""

    url: str
    offset: int


Task = Request | LookUp | Reread


class Dispatcher:
    """The only keeper of the schedule. Before each choice it looks again at the sites that have changed."""

    def __init__(
        self,
        settings: CrawlSettings,
        sites: Sites,
        queues: Queues,
        scope: Scope,
        health: Health,
        robots: RobotsCache,
        aliases: Aliases,
        rounds: Rounds,
    ) -> None:
        self._sites, self._queues, self._scope = sites, queues, scope
        self._health, self._robots, self._aliases, self._rounds = health, robots, aliases, rounds
        self._best_first = settings.strategy is not None  # Or else the domains take turns.
        address_gap_s = settings.delay if settings.address_delay is None else settings.address_delay
        self._schedule = Schedule(settings.delay, address_gap_s, settings.per_host, resumed=any(sites))
        self._robots_hops: dict[Site, list[Request]] = {}  # Redirected robots.txt requests, by where they go.
        self._awaiting_robots: set[Site] = set()
        self._awaiting_address: set[Site] = set()
        self._located: set[Site] | None = None if settings.proxy else set()  # A proxy resolves the names.
        # Dead and silent hosts hold their places for long, so some places are kept for sites that answer.
        self._max_unproven = settings.concurrency - settings.concurrency // 8
        self._unproven: set[Site] = set()  # With a task under way.
        self._held_back: dict[Site, None] = {}  # Unproven sites that wait for a place, in order.
        self._spellings = ServerSpellings()
        self._too_slow: set[Site] = set()  # Their Crawl-delay is over the limit.

    def has_work(self) -> bool:
        self.catch_up()
        return bool(self._schedule or self._held_back)

    def next_alarm(self) -> tuple[float, Site | None]:
        return self._schedule.next_alarm()

    def next_task(self) -> Task | None:
        """Return a task whose site may be asked now. A request holds the site's gates until `release`."""
        until = time.monotonic() + _SKIPPING_S
        while time.monotonic() < until:
            self.catch_up()
            if (site := self._schedule.take()) is None:
                break
            task = self._choose(site)
            if isinstance(task, Request):
                self._schedule.enter(site)
            else:
                self._schedule.pass_over(site)
            if task:
                # A site keeps its turn until it has asked for a page. Otherwise a long seed list would have
                # every robots.txt read before its first page.
                is_preparation = isinstance(task, LookUp) or (isinstance(task, Request) and task.robots_for)
                self._schedule.owe_turn(site, bool(is_preparation))
                if _is_unproven(site) and not isinstance(task, Reread):
                    self._unproven.add(site)
                self._consider(site)
                return task
        return None

    def release(self, request: Request, answer: Capture | Failure, started: float) -> None:
        """Free the site's gates, so that storing the answer can overlap with the next request."""
        site = self._sites.of(request.url)
        for concerned in {site, self._sites.of(request.robots_for or request.url)}:
            self._health.note(concerned, answer, started, for_robots=bool(request.robots_for))
            self._hold(concerned)
        self._schedule.leave(site)
        self._unproven.discard(site)

    def follow_spelling(self, redirect: Capture) -> bool:
        """Ask for a redirect's target as it is written. Tell whether that differs from its address."""
        return self._spellings.learn(redirect)

    def locate(self, look_up: LookUp, answer: str | Failure, started: float) -> None:
        site = self._sites.of(look_up.url)
        self._awaiting_address.discard(site)
        self._unproven.discard(site)
        if isinstance(answer, str):
            if self._located is not None:
                self._located.add(site)
            self._schedule.locate(site, answer)
            return
        self._health.note(site, answer, started, for_robots=False)
        for hop in self._robots_hops.pop(site, ()):
            self.fail_robots(hop.robots_for, answer)

    def redirect_robots(self, hop: Request) -> None:
        """Queue the next request for a robots.txt at the site it goes to, whose gap holds for it too."""
        if self._sites.of(hop.robots_for) not in self._awaiting_robots:
            return  # In a recovery nobody is waiting, and the site asks again from the start if it must.
        site = self._sites.of(hop.url)
        if reason := self._scope.forbids(site) or self._health.verdict(site):
            self.fail_robots(hop.robots_for, Failure(reason, Fault.CONNECTION))
        else:
            self._robots_hops.setdefault(site, []).append(hop)

    def end_robots(self, origin: str) -> None:
        """Let a site go on, now that its robots.txt has arrived or failed to."""
        site = self._sites.of(origin)
        self._awaiting_robots.discard(site)
        if self._health.is_hopeless(site) and self._robots.get(origin) is None:
            twin = f"http://{site.name}" if origin.startswith("https:") else f"https://{site.name}"
            if twin not in self._health.dead_origins and self._queues.has_queued(twin):
                self._health.blame(site, origin)

    def fail_robots(self, origin: str, failure: Failure) -> None:
        """Count a failure to get a robots.txt that `release` has not seen."""
        self._health.note(self._sites.of(origin), failure, time.monotonic(), for_robots=True)
        self.end_robots(origin)

    def review(self) -> None:
        """Give every site with queued URLs another chance."""
        for reason in set(self._health.dead_origins.values()):
            self._queues.requeue_skipped(reason)
        self._health.forgive()
        self._too_slow.clear()
        self._reconsider([site for site in self._sites if site.queued])

    def catch_up(self) -> None:
        widened = self._scope.take_widened()
        if widened:
            self._queues.requeue_skipped(Code.OTHER_OWNER)
        self._reconsider(self._sites.take_changed(widened))
        for site in list(islice(self._held_back, max(self._max_unproven - len(self._unproven), 0))):
            del self._held_back[site]
            self._consider(site)

    def _reconsider(self, sites: list[Site]) -> None:
        for site in sites:
            self._consider(site)
            if self._best_first and not site.parked and (head := self._queues.head(site)):
                self._schedule.rank(site, (head.priority, head.id))

    def _consider(self, site: Site) -> None:
        """Put a site on the schedule or take it off, as it now deserves."""
        self._hold(site)
        if (self._may_serve(site) or site in self._robots_hops) and site not in self._awaiting_address:
            self._schedule.offer(site)
        else:
            self._schedule.withdraw(site)

    def _hold(self, site: Site) -> None:
        if site.resume_at and (pause_s := site.resume_at - time.time()) > 0:
            self._schedule.hold(site, min(pause_s, MAX_WAIT_S))

    def _may_serve(self, site: Site) -> bool:
        """Park a site or take it up again, and tell whether its queue may be served."""
        self._sites.park(site, self._verdict(site))
        if site.parked and site.trouble:
            self._scope.leave(site)
        is_waiting = site in self._awaiting_robots or self._aliases.is_waiting(site)
        return site.queued > site.leased and not site.parked and not is_waiting

    def _verdict(self, site: Site) -> Reason:
        if (
            reason := self._scope.forbids(site)
            or self._scope.excludes_site(site)
            or self._health.verdict(site)
        ):
            return reason
        return Code.CRAWL_DELAY.because(MAX_CRAWL_DELAY_S) if site in self._too_slow else ""

    def _choose(self, site: Site) -> Task | None:
        hops = self._robots_hops.get(site)
        if site in self._awaiting_address or not (hops or self._may_serve(site)):
            return None
        if _is_unproven(site) and len(self._unproven) >= self._max_unproven:
            self._held_back[site] = None
            return None
        self._scope.enter(site)
        if self._located is not None and site not in self._located:
            self._awaiting_address.add(site)
            return LookUp(f"http://{site.name}/")
        if hops:
            if len(hops) == 1:
                del self._robots_hops[site]
            return hops.pop()
        until = time.monotonic() + _SKIPPING_S
        while time.monotonic() < until:
            # A run of broken pages is no broken site, so a failing site is tried somewhere else.
            elsewhere = self._queues.untried_tail(site) if self._health.is_failing(site) else None
            if (entry := elsewhere or self._queues.head(site)) is None:
                return None
            origin = urls.origin(entry.url)
            if entry.reason == Code.REREAD and entry.offset is not None:
                self._queues.lease(entry)
                return Reread(entry.url, entry.offset)
            if reason := self._scope.excludes(site, entry):
                self._skip(entry, reason)
            elif reason := self._health.dead_origins.get(origin, ""):
                self._rounds.miss(entry, reason)
                self._skip(entry, reason)
            elif (questions := self._aliases.skip(entry)) is None:
                continue
            elif self._aliases.wait_for(site, questions):
                return None
            elif (rules := self._robots.get(origin)) is None:
                self._awaiting_robots.add(site)
                return Request(
                    f"{origin}/robots.txt",
                    "robots",
                    entry.depth,
                    robots_for=origin,
                    offset=self._robots.offset(origin),
                )
            elif not rules.allow(entry.url):
                self._rounds.forbid(entry)
                self._skip(entry, Code.DISALLOWED)
            else:
                return self._lease(site, entry, rules, questions)
        self._schedule.owe_turn(site, False)
        self._consider(site)
        return None

    def _skip(self, entry: Entry, reason: Reason) -> None:
        self._queues.move(entry, State.SKIPPED, Code.NO_SITEMAP if entry.is_guessed_sitemap else reason)

    def _lease(self, site: Site, entry: Entry, rules: Rules, questions: list[Question]) -> Request | None:
        if rules.delay_s > MAX_CRAWL_DELAY_S:
            self._too_slow.add(site)
        elif rules.delay_s:
            self._schedule.widen_gap(site, rules.delay_s)
        if rules.delay_s and (site in self._too_slow or not self._schedule.is_open(site)):
            self._consider(site)
            return None
        self._queues.lease(entry)
        self._aliases.ask(entry.url, questions)
        request = Request(
            entry.url, entry.role, entry.depth, etag=entry.etag, modified=entry.modified, offset=entry.offset
        )
        request.last_date = entry.date
        if (spelling := self._spellings.take(entry.url)) and rules.allow(spelling):
            request.spelling = spelling
        return request


def _is_unproven(site: Site) -> bool:
    return not site.records or bool(site.trouble)
