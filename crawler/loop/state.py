"""All that a crawl knows, and what each answer changes.

A fresh capture and one that recovery reads back from the repository are recorded alike.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator

from crawler.common import urls
from crawler.fetch.request import Failure, Fault, Request
from crawler.frontier import priorities
from crawler.frontier.dispatcher import Dispatcher, LookUp, Reread, Task
from crawler.frontier.facts import Facts
from crawler.frontier.health import Health, trouble_with
from crawler.frontier.queues import Candidate, Entry, Queues, State
from crawler.frontier.robots_cache import RobotsCache
from crawler.frontier.scope import Scope
from crawler.frontier.sites import Site, Sites
from crawler.loop.links import LinkFollower
from crawler.parse import robots, sitemap
from crawler.parse.parsed import ParsedCapture
from crawler.progress import Ending, Progress, in_words
from crawler.reasons import Code, Reason
from crawler.settings import CrawlSettings
from crawler.storage.capture import NOT_HTML, Capture
from crawler.storage.precedence import PASSING_FAILURES, supersedes
from crawler.topic import focus

MAX_ATTEMPTS = 3


class CrawlState:
    """Only the loop calls the methods that use the database. `release` and `progress` do not use it."""

    def __init__(self, db: sqlite3.Connection, settings: CrawlSettings) -> None:
        self._facts, self._sites, self._robots = Facts(db), Sites(db), RobotsCache(db)
        self._queues = Queues(db, self._sites, exact_depths=settings.max_depth is not None)
        self._scope = Scope(settings, self._sites, self._queues.roots())
        self._health = Health(settings.delay)
        self._focus = focus.start(db, self._queues, settings)
        self._links = LinkFollower(self._sites, self._queues, self._scope, self._focus)
        self._dispatcher = Dispatcher(
            settings, self._sites, self._queues, self._scope, self._health, self._robots
        )
        self._refreshing = settings.refresh
        self._has_begun = False  # Until then, what is recorded was fetched by earlier runs.
        self._new_pages = 0
        refreshed = self._facts.get("refreshed", object, None)
        self._refreshed = refreshed if isinstance(refreshed, int) else None  # Pages, while a round is open.
        # What was skipped is judged again, since the settings may have changed. What failed gets new tries
        # after a run that finished, but not after a crash.
        self._queues.requeue_set_aside(failed_too=self._facts.get("ended", str, "") == "finished")
        self._facts.set("ended", "")

    def add_seed(self, url: str) -> None:
        role = "sitemap" if sitemap.is_named_like_one(url) else "page"
        self._links.add(Candidate(url, depth=0, priority=priorities.SEED, role=role))

    def begin(self) -> None:
        """Start the run, once recovery is done. A refresh queues every URL, unless its round is open."""
        self._has_begun = True
        if self._refreshing and self._refreshed is None:
            self._refreshed = 0
            self._robots.clear()
            self._queues.requeue_all()

    def end(self, ending: Ending) -> None:
        """End the run. The pages that a round's budget did not reach stand as they are."""
        if self._refreshing and ending in ("finished", "budget"):
            self._refreshed = None
            self._queues.unqueue_answered()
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

    def record(self, parsed: ParsedCapture, offset: int, end: int) -> None:
        """Take in the record that now ends its site's file."""
        capture = parsed.capture
        site = self._sites.of(capture.url)
        self._sites.add_record(site, capture.date, offset, end)
        self._health.heed(site, capture)
        if origin := capture.note("Robots-For"):
            self._record_robots(origin, parsed)
        else:
            self._record_page(site, parsed, offset)

    def record_failure(self, request: Request, failure: Failure) -> None:
        if request.robots_for:
            self._dispatcher.end_robots(request.robots_for)
            return
        entry = self._queues[request.url]
        if failure.reason == Code.OUTAGE:
            self._queues.move(entry, State.QUEUED)
        elif failure.fault is Fault.CONNECTION:
            entry.priority += priorities.RETRY
            self._queues.move(entry, State.QUEUED, failure.reason)
        else:
            self._try_again(entry, failure.reason, worth_it=failure.fault is Fault.PASSING)

    def record_address(self, look_up: LookUp, answer: str | Failure, started: float) -> None:
        self._dispatcher.locate(look_up, answer, started)

    def record_reread(self, reread: Reread, parsed: ParsedCapture | None) -> None:
        entry = self._queues[reread.url]
        self._queues.move(entry, State.FETCHED, _remark(parsed) if parsed else "")
        if parsed:
            self._links.follow(entry, parsed)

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
        return self._refreshed or 0 if self._refreshing else self._sites.pages

    def progress(self) -> Progress:
        sites = self._sites
        return Progress(
            pages=sites.pages,
            good_pages=sites.good_pages,
            new_pages=self._new_pages,
            queued=sites.queued[""],
            sites=sites.files,
            bytes=sites.bytes,
            rate=0,
            counts=in_words((reason, count) for (_, reason), count in self._queues.outcomes.items()),
            parked=in_words(sites.queued.items()),
            state="",
            ended=None,
        )

    def save(self, progress: Callable[[], Progress]) -> None:
        """Write what is held in memory. The caller commits."""
        self._dispatcher.catch_up()
        self._sites.save()
        self._queues.save()
        if self._focus:
            self._focus.save()
        self._facts.set("refreshed", self._refreshed)
        self._facts.set("progress", progress())
        self._facts.set("progress_at", time.time())

    def _record_page(self, site: Site, parsed: ParsedCapture, offset: int) -> None:
        capture = parsed.capture
        if (entry := self._queues.get(capture.url)) is None or entry.state != State.LEASED:
            depth = int(capture.note("Depth") or 1)  # A recovery can meet a page before any link to it.
            self._links.add(Candidate(capture.url, depth, priority=depth, role=capture.role))
            entry = self._queues[capture.url]
        if capture.status in PASSING_FAILURES or (capture.status == 304 and entry.status is None):
            self._try_again(entry, Code.STATUS.because(capture.status), worth_it=True)
            return
        entry.role, entry.date = capture.role, capture.date
        self._health.count_refusal(site, capture)
        if entry.role == "page":
            self._new_pages += self._has_begun
            if self._refreshed is not None:
                self._refreshed += 1
        if entry.status is not None and not supersedes(capture.status, entry.status):
            unchanged = entry.reason if capture.status == 304 and not entry.attempts else ""
            self._queues.move(entry, State.FETCHED, _remark(parsed) or unchanged)
            return
        self._count_answer(site, entry, parsed)
        entry.status, entry.offset = capture.status, offset
        entry.etag, entry.modified = _validator(capture, "ETag"), _validator(capture, "Last-Modified")
        self._queues.move(entry, State.FETCHED, _remark(parsed))
        self._links.follow(entry, parsed)

    def _count_answer(self, site: Site, entry: Entry, parsed: ParsedCapture) -> None:
        is_new, was_good = entry.status is None, entry.status is not None and entry.status < 400
        if entry.role == "page":
            self._scope.enter(site)
            self._sites.count_pages(site, is_new, (parsed.capture.status < 400) - was_good)
            site.texts += is_new and parsed.capture.ok
            site.thai_pages += is_new and parsed.is_thai
        else:
            site.sitemaps += is_new

    def _try_again(self, entry: Entry, reason: Reason, *, worth_it: bool) -> None:
        entry.attempts += 1
        entry.priority += priorities.RETRY
        again = worth_it and entry.attempts < MAX_ATTEMPTS
        self._queues.move(entry, State.QUEUED if again else State.FAILED, reason)

    def _record_robots(self, origin: str, parsed: ParsedCapture) -> None:
        capture = parsed.capture
        depth, redirects = int(capture.note("Depth") or 0), int(capture.note("Redirects") or 0)
        if parsed.redirect and redirects < robots.MAX_REDIRECTS:
            self._dispatcher.redirect_robots(Request(parsed.redirect, "robots", depth, origin, redirects + 1))
            return
        # RFC 9309 2.3.1: no file, or too many redirects, means no rules. A server error means "not now".
        if not trouble_with(capture, for_robots=True):
            self._robots.put(origin, capture.date, parsed.rules)
            if not parsed.redirect and capture.url == f"{urls.origin(capture.url)}/robots.txt":
                self._robots.put(urls.origin(capture.url), capture.date, parsed.rules)
            self._links.add_sitemaps(parsed.sitemaps, depth + 1)
        self._dispatcher.end_robots(origin)


def _validator(capture: Capture, name: str) -> str | None:
    """Return a header by which to ask later whether a page has changed. A broken copy has none."""
    value = capture.header(name) if capture.ok and not capture.is_broken_off else None
    return value if value and len(value) < 256 and value.isascii() and value.isprintable() else None


def _remark(parsed: ParsedCapture) -> Reason:
    """Say what a user should know of a stored answer, if anything."""
    capture = parsed.capture
    if capture.status >= 400:
        return Code.STATUS.because(capture.status)
    if parsed.redirect == capture.url:
        return Code.SELF_REDIRECT
    if cut := capture.note("Cut"):
        return parsed.remark or (Code.NOT_HTML if cut == NOT_HTML else Code.BODY_CUT.because(cut))
    return parsed.remark or (Code.TLS_UNVERIFIED if capture.note("TLS") else "")
