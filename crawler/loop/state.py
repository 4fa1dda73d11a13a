"""All that a crawl knows, and what each answer changes.

A fresh capture and one that recovery reads back from the repository are recorded alike.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import cast

from crawler.common import urls
from crawler.common.patterns import Pattern
from crawler.fetch.request import Failure, Fault, Request
from crawler.frontier import priorities
from crawler.frontier.aliases import Aliases
from crawler.frontier.dispatcher import Dispatcher, LookUp, Reread, Task
from crawler.frontier.facts import Facts
from crawler.frontier.health import Health, trouble_with
from crawler.frontier.queues import Candidate, Entry, Queues, State
from crawler.frontier.robots_cache import RobotsCache
from crawler.frontier.rounds import Rounds
from crawler.frontier.scope import Scope
from crawler.frontier.sites import Site, Sites
from crawler.loop import entrances
from crawler.loop.entrances import BareSeeds, CookieDoors
from crawler.loop.links import LinkFollower
from crawler.loop.remarks import remark_on, validator
from crawler.loop.stand_ins import StandIns
from crawler.loop.tally import Tally
from crawler.loop.visit_log import VisitLog
from crawler.parse import robots, sitemap
from crawler.parse.parsed import Look, ParsedCapture
from crawler.progress import Ending, Progress, outcome_of
from crawler.reasons import Code, Reason
from crawler.seeds.mentions import BareSeed
from crawler.settings import CrawlSettings
from crawler.storage import visits
from crawler.storage.capture import Capture
from crawler.storage.precedence import INCONCLUSIVE, PASSING_FAILURES, supersedes
from crawler.storage.visits import Kind
from crawler.topic import focus

MAX_ATTEMPTS = 3

_BUSY_S = 0.02
_TURNS_PER_QUERY = 5
_MAX_UNSAVED = 500  # Sites.
_PLACEHOLDERS = Code.PARKED_DOMAIN, Code.SERVER_DEFAULT
_PROXY_FAILURES = Code.NO_PROXY, Code.PROXY_PASSWORD


class CrawlState:
    """Only the loop calls the methods that use the database. `release` and `progress` do not use it."""

    def __init__(
        self, db: sqlite3.Connection, settings: CrawlSettings, forgotten: list[Pattern], *, may_focus: bool
    ) -> None:
        self._facts, self._sites, self._robots = Facts(db), Sites(db), RobotsCache(db)
        self._queues = Queues(db, self._sites, exact_depths=settings.max_depth is not None)
        self._scope = Scope(settings, self._sites, self._queues.roots(), forgotten)
        self._aliases = Aliases(db, self._sites, self._queues, exact_depths=settings.max_depth is not None)
        self._rounds = Rounds(db, self._sites, self._queues, self._aliases)
        self._tally = Tally(self._sites, self._queues, self._rounds)
        self._stand_ins = StandIns(db, self._sites, self._queues, self._rounds, self._tally)
        self.visit_log = VisitLog(self._queues, self._rounds, self._stand_ins)
        self._health = Health(settings.delay)
        self._focus = focus.start(db, self._queues, settings) if may_focus else None
        self._links = LinkFollower(self._sites, self._queues, self._scope, self._focus)
        self._bare_seeds, self._doors = BareSeeds(self._queues, self._links), CookieDoors(self._queues)
        self._dispatcher = Dispatcher(
            settings,
            self._sites,
            self._queues,
            self._scope,
            self._health,
            self._robots,
            self._aliases,
            self._rounds,
        )
        self.progress, self.leftover = self._tally.progress, self._tally.leftover
        self._refreshing, self._budget = settings.refresh, settings.max_pages
        self._paused_at = time.monotonic()
        self.last_ending = cast("Ending | None", self._facts.get("ended", str, "") or None)

    async def add_seed(self, url: str) -> None:
        role = "sitemap" if sitemap.is_named_like_one(url) else "page"
        self._links.add(Candidate(url, depth=0, priority=priorities.SEED, role=role))
        if isinstance(url, BareSeed):
            self._bare_seeds.start(url)
        await self._give_way()

    def lacking(self, seeds: list[str]) -> list[str]:
        known = set(self._queues.roots())
        return [seed for seed in seeds if seed not in known]

    def begin(self, *, is_retry: bool) -> bool:
        """Start the run, once recovery is done. Tell whether it begins a round of refreshing."""
        self._tally.begin()
        # What was skipped is judged again, since the settings may have changed. What failed gets new tries
        # after a run that finished, but not after a crash.
        if not is_retry:
            self._queues.requeue_set_aside(failed_too=self.last_ending == "finished")
        elif self._refreshing:
            self._rounds.retry()
        self._facts.set("ended", "")
        if is_new_round := self._refreshing and not (is_retry or self._rounds.current.is_open):
            self._robots.expire()
            self._rounds.begin()
            self.queue_more()
        self._doors.resume(self._sites)
        return is_new_round

    def queue_more(self) -> bool:
        """In a refresh, queue stored URLs for what is left of the budget. Tell whether there were any."""
        return self._refreshing and self._rounds.queue_more(self._budget)

    def end(self, ending: Ending) -> None:
        if self._refreshing and ending in ("finished", "budget"):
            self._dispatcher.catch_up()
            self._rounds.end()
        elif self._rounds.current.unreached:
            self._rounds.count_unreached()
        self._facts.set("ended", ending)

    def review(self) -> None:
        self._dispatcher.review()

    def has_work(self) -> bool:
        return self._dispatcher.has_work()

    def next_task(self) -> Task | None:
        return self._dispatcher.next_task()

    def next_alarm(self) -> tuple[float, Site | None]:
        """Return when there may next be a task, by `time.monotonic`, and a site that waits for that time."""
        return self._dispatcher.next_alarm()

    def release(self, request: Request, answer: Capture | Failure, started: float) -> None:
        self._dispatcher.release(request, answer, started)

    async def record(self, parsed: ParsedCapture, offset: int, end: int) -> None:
        """Take in the record that now ends its site's file."""
        capture = parsed.capture
        site = self._sites.of(capture.url)
        self._sites.add_record(site, capture.date, offset, end)
        site.has_added |= capture.note("Added") is not None
        if capture.role == visits.ROLE:
            self.visit_log.record(parsed.visits)
            await self._give_way()
        else:
            await self._record_answer(site, parsed, offset)

    async def record_unchanged(self, parsed: ParsedCapture) -> None:
        """Take in an answer that only repeats the one which is stored."""
        capture = parsed.capture
        if capture.role != "robots":
            self._rounds.note(self._queues[capture.url], Kind.SAME, capture.date, parsed.digest)
        self._tally.unchanged += capture.role == "page" and capture.status in (200, 304)
        await self._record_answer(self._sites.of(capture.url), parsed, None)

    async def record_failure(self, request: Request, failure: Failure) -> None:
        tells_of_site = failure.fault is not Fault.NONE and failure.reason not in _PROXY_FAILURES
        if request.robots_for:
            if tells_of_site:
                self._bare_seeds.fail_origin(self._sites.of(request.robots_for), request.robots_for)
            self._dispatcher.end_robots(request.robots_for)
            return
        self._aliases.release(request.url)
        entry = self._queues[request.url]
        if failure.fault is Fault.NONE:
            self._queues.move(entry, State.QUEUED)
        elif failure.fault is Fault.CONNECTION:
            entry.priority += priorities.RETRY
            self._queues.move(entry, State.QUEUED, failure.reason)
        elif not self._try_again(entry, failure.reason, worth_it=failure.fault is Fault.PASSING):
            self._miss(entry, failure.reason)
        if tells_of_site:
            self._bare_seeds.fail(entry)

    async def record_address(self, look_up: LookUp, answer: str | Failure, started: float) -> None:
        if isinstance(answer, Failure) and answer.fault is not Fault.NONE:
            self._bare_seeds.fail_origin(self._sites.of(look_up.url))
        self._dispatcher.locate(look_up, answer, started)

    async def record_reread(self, reread: Reread, parsed: ParsedCapture | None) -> None:
        entry = self._queues[reread.url]
        if parsed and entry.depth == 0:
            entry.verdict = entrances.verdict(entry, parsed, self._queues)
        self._queues.move(entry, State.FETCHED, remark_on(parsed) if parsed else "")
        if parsed:
            await self._follow(entry, parsed)

    def site(self, name: str) -> Site:
        """Return what is known of a site, to be read only."""
        return self._sites.named(name)

    def sites_with_files(self) -> Iterator[Site]:
        return (site for site in self._sites if site.length)

    def forget_files(self, sites: list[Site]) -> None:
        """Take it that nothing of these sites was ever stored."""
        self._queues.forget_answers(sites)
        for site in sites:
            self._sites.forget_file(site)

    @property
    def saved_at(self) -> float:
        return self._facts.get("progress_at", float, 0.0)

    @property
    def pages_spent(self) -> int:
        """What counts against the page budget."""
        return self._rounds.current.spent if self._refreshing else self._sites.pages

    def save(self, progress: Callable[[], Progress]) -> None:
        """Write what is held in memory. The caller commits."""
        self._dispatcher.catch_up()
        self._sites.save()
        self._queues.save()
        if self._focus:
            self._focus.save()
        self._rounds.save()
        self._tally.missed, self._tally.lapsed = self._rounds.count_misses()
        self._facts.set("progress", progress())
        self._facts.set("progress_at", time.time())

    async def _record_answer(self, site: Site, parsed: ParsedCapture, offset: int | None) -> None:
        """An answer that is unchanged has no offset."""
        capture = parsed.capture
        if not capture.note("Added"):
            self._health.heed(site, capture)
            self._doors.note_cookies(site, capture)
        if origin := capture.note("Robots-For"):
            await self._record_robots(origin, parsed, offset)
        else:
            await self._record_page(site, parsed, offset)
            self._aliases.release(capture.url)
        await self._give_way()

    async def _record_page(self, site: Site, parsed: ParsedCapture, offset: int | None) -> None:
        capture, is_added = parsed.capture, parsed.capture.note("Added") is not None
        if (entry := self._queues.get(capture.url)) is None or entry.state != State.LEASED:
            depth = capture.depth  # A recovery can meet a page before any link to it.
            self._links.add(Candidate(capture.url, depth, priority=depth, role=capture.role))
            entry = self._queues[capture.url]
        is_past = not self._rounds.holds(capture.date)
        is_stale = capture.date < (entry.date or 0) or capture.status in INCONCLUSIVE
        if is_added and is_stale and entry.status is not None:
            return
        remark = Code.NO_SITEMAP if entry.is_guessed_sitemap and capture.status >= 400 else remark_on(parsed)
        if capture.status in PASSING_FAILURES or (capture.status == 304 and entry.status is None):
            is_final = remark in (Code.CHALLENGE, Code.NO_SITEMAP)
            reason = remark if is_final else Code.STATUS.because(capture.status)
            if not self._try_again(entry, reason, worth_it=not is_final) and not is_past:
                self._miss(entry, reason, capture.status)
        else:
            self._tally.count_for_run(entry, parsed)
            entry.role, entry.date = capture.role, capture.date
            self._rounds.visit(entry, capture.date)
            if not is_added:
                self._health.count_refusal(site, capture)
            if entry.status is None or supersedes(
                capture.status, entry.status, is_cut_short=parsed.is_cut_short
            ):
                await self._accept(site, entry, parsed, offset, remark)
            else:
                await self._keep(entry, parsed, remark, is_past=is_past)
        if entry.spellings:
            is_there = remark == Code.CHALLENGE or (capture.status < 400 and remark not in _PLACEHOLDERS)
            (self._bare_seeds.succeed if is_there else self._bare_seeds.fail)(self._queues[entry.url])

    async def _accept(
        self, site: Site, entry: Entry, parsed: ParsedCapture, offset: int | None, remark: Reason
    ) -> None:
        """Make an answer the one that counts for its URL, and go on from it."""
        capture = parsed.capture
        if offset is not None and entry.status is not None:
            self._rounds.outdate(entry)
        if entry.role == "page":
            self._scope.enter(site)
            if offset is not None and entry.status is not None:
                self._stand_ins.note_change(entry, parsed)
            self._rounds.make_good(entry, capture.date)
        self._tally.count_for_site(site, entry, parsed)
        entry.status, entry.offset = capture.status, entry.offset if offset is None else offset
        entry.etag, entry.modified = validator(parsed, "ETag"), validator(parsed, "Last-Modified")
        if entry.depth == 0:
            entry.verdict = entrances.verdict(entry, parsed, self._queues)
        wants_its_spelling = self._dispatcher.follow_spelling(capture) and parsed.redirect == entry.url
        self._settle(entry, remark, wants_another_try=wants_its_spelling or parsed.is_cut_short)
        await self._follow(entry, parsed)
        if entry.role == "page":
            self._doors.knock(site, entry, parsed)
            is_own_page = capture.ok and not parsed.redirect and parsed.remark in ("", Code.SCRIPT_SHELL)
            if is_own_page and not parsed.leads_inside and capture.is_front_door:
                self._links.guess_sitemap(site, entry)

    async def _keep(self, entry: Entry, parsed: ParsedCapture, remark: Reason, *, is_past: bool) -> None:
        """Take in an answer that leaves the stored one in place."""
        status = parsed.capture.status
        if status == 304:
            self._rounds.make_good(entry, parsed.capture.date)
            is_lasting = not (entry.attempts or outcome_of(State.FETCHED, entry.reason) == "failed")
            remark = remark or (entry.reason if is_lasting else "")
        elif status >= 400 and not is_past:
            self._rounds.miss(entry, remark, status)
        self._settle(entry, remark, wants_another_try=parsed.is_cut_short)
        if parsed.is_cut_short:
            await self._follow(entry, parsed)

    def _settle(self, entry: Entry, remark: Reason, *, wants_another_try: bool) -> None:
        if wants_another_try and entry.attempts + 1 < MAX_ATTEMPTS:
            self._try_again(entry, remark, worth_it=True)
        else:
            self._queues.move(entry, State.FETCHED, remark)

    def _miss(self, entry: Entry, reason: Reason, status: int = 0) -> None:
        self._rounds.miss(entry, reason, status)
        self._queues.update(entry)

    async def _follow(self, entry: Entry, parsed: ParsedCapture) -> None:
        for part in parsed.slices():
            self._links.follow(entry, part)
            await self._give_way()
        if entry.role == "page" and parsed.look is not Look.NOTICE:
            self._aliases.learn(entry, parsed.fingerprint, parsed.hop)

    async def _give_way(self) -> None:
        """Let the event loop answer queries. The caller owns the database, so nothing is committed."""
        if time.monotonic() > self._paused_at + _BUSY_S:
            self._dispatcher.catch_up()  # Or all that has changed would be left for one long step.
            if self._sites.unsaved > _MAX_UNSAVED:
                self._sites.save()
            # A query takes several turns of the loop to answer. A timer would not do: by the loop's clock,
            # which has stood still meanwhile, it is due at once.
            for _ in range(_TURNS_PER_QUERY):
                await asyncio.sleep(0)
            self._paused_at = time.monotonic()

    def _try_again(self, entry: Entry, reason: Reason, *, worth_it: bool) -> bool:
        """Tell whether it gets another try."""
        entry.attempts += 1
        entry.priority += priorities.RETRY
        again = worth_it and entry.attempts < MAX_ATTEMPTS
        self._queues.move(entry, State.QUEUED if again else State.FAILED, reason)
        return again

    async def _record_robots(self, origin: str, parsed: ParsedCapture, offset: int | None) -> None:
        capture, site = parsed.capture, self._sites.of(origin)
        depth, redirects = int(capture.note("Depth") or 0), int(capture.note("Redirects") or 0)
        if parsed.redirect and redirects < robots.MAX_REDIRECTS:
            self._dispatcher.redirect_robots(Request(parsed.redirect, "robots", depth, origin, redirects + 1))
        elif capture.ok and parsed.rules is None:
            self._dispatcher.fail_robots(origin, Failure(parsed.remark, Fault.LASTING))
        elif trouble_with(capture, for_robots=True):  # RFC 9309 2.3.1.4: a server error means "not now".
            if parsed.remark == Code.CHALLENGE:
                site.trouble = Code.CHALLENGE
            else:
                self._bare_seeds.fail_origin(site, origin)
            self._dispatcher.end_robots(origin)
        else:
            rules = parsed.rules or robots.Rules()  # No file, or too many redirects, means no rules.
            self._robots.put(origin, capture.date, rules)
            if not parsed.redirect and capture.url == f"{urls.origin(capture.url)}/robots.txt":
                self._robots.put(urls.origin(capture.url), capture.date, rules, offset)
            site.listed |= bool(parsed.sitemaps)
            self._dispatcher.end_robots(origin)
            for part in parsed.slices():
                self._links.add_sitemaps(part.sitemaps, depth + 1)
                await self._give_way()
