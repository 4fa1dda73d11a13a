"""All that a crawl knows, and what each answer changes.

A fresh capture and one that recovery reads back from the repository are recorded alike.
"""

import asyncio
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator

from crawler.common import urls
from crawler.fetch.request import Failure, Fault, Request
from crawler.frontier import priorities
from crawler.frontier.aliases import Aliases
from crawler.frontier.dispatcher import Dispatcher, LookUp, Reread, Task
from crawler.frontier.facts import Facts
from crawler.frontier.health import Health, trouble_with
from crawler.frontier.queues import Candidate, Entry, Queues, State
from crawler.frontier.robots_cache import RobotsCache
from crawler.frontier.scope import Scope
from crawler.frontier.sites import Site, Sites
from crawler.loop import entrances
from crawler.loop.entrances import BareSeeds, CookieDoors
from crawler.loop.links import LinkFollower
from crawler.parse import robots, sitemap
from crawler.parse.parsed import ParsedCapture
from crawler.progress import Ending, Outcome, Progress, in_words, outcome_of
from crawler.reasons import Code, Reason
from crawler.seeds.mentions import BareSeed
from crawler.settings import CrawlSettings
from crawler.storage.capture import NOT_HTML, REDIRECTS, Capture
from crawler.storage.precedence import PASSING_FAILURES, supersedes
from crawler.topic import focus

MAX_ATTEMPTS = 3

_BUSY_S = 0.02
_TURNS_PER_QUERY = 5
_MAX_UNSAVED = 500  # Sites.
_PLACEHOLDERS = Code.PARKED_DOMAIN, Code.SERVER_DEFAULT
_PROXY_FAILURES = Code.NO_PROXY, Code.PROXY_PASSWORD


class CrawlState:
    """Only the loop calls the methods that use the database. `release` and `progress` do not use it."""

    def __init__(self, db: sqlite3.Connection, settings: CrawlSettings) -> None:
        self._facts, self._sites, self._robots = Facts(db), Sites(db), RobotsCache(db)
        self._queues = Queues(db, self._sites, exact_depths=settings.max_depth is not None)
        self._scope = Scope(settings, self._sites, self._queues.roots())
        self._health = Health(settings.delay)
        self._focus = focus.start(db, self._queues, settings)
        self._links = LinkFollower(self._sites, self._queues, self._scope, self._focus)
        self._bare_seeds, self._doors = BareSeeds(self._queues, self._links), CookieDoors(self._queues)
        self._aliases = Aliases(db, self._sites, self._queues, exact_depths=settings.max_depth is not None)
        self._dispatcher = Dispatcher(
            settings, self._sites, self._queues, self._scope, self._health, self._robots, self._aliases
        )
        self._refreshing = settings.refresh
        self._began_at: int | None = None  # Until then, what is recorded was fetched by earlier runs.
        self._new: Counter[str] = Counter()  # This run's answers, by `_kind`.
        self._paused_at = time.monotonic()
        refreshed = self._facts.get("refreshed", object, None)
        self._refreshed = refreshed if isinstance(refreshed, int) else None  # Pages, while a round is open.
        # What was skipped is judged again, since the settings may have changed. What failed gets new tries
        # after a run that finished, but not after a crash.
        self._queues.requeue_set_aside(failed_too=self._facts.get("ended", str, "") == "finished")
        self._facts.set("ended", "")

    async def add_seed(self, url: str) -> None:
        role = "sitemap" if sitemap.is_named_like_one(url) else "page"
        self._links.add(Candidate(url, depth=0, priority=priorities.SEED, role=role))
        if isinstance(url, BareSeed):
            self._bare_seeds.start(url)
        await self._give_way()

    def begin(self) -> None:
        """Start the run, once recovery is done. A refresh queues every URL, unless its round is open."""
        self._began_at = int(time.time())
        self._doors.resume(self._sites)
        if self._refreshing and self._refreshed is None:
            self._refreshed = 0
            self._robots.clear()
            self._aliases.forget_contents()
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

    async def record(self, parsed: ParsedCapture, offset: int, end: int) -> None:
        """Take in the record that now ends its site's file."""
        capture = parsed.capture
        site = self._sites.of(capture.url)
        self._sites.add_record(site, capture.date, offset, end)
        self._health.heed(site, capture)
        self._doors.note_cookies(site, capture)
        if origin := capture.note("Robots-For"):
            await self._record_robots(origin, parsed)
        else:
            await self._record_page(site, parsed, offset)
            self._aliases.release(capture.url)
        await self._give_way()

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
        else:
            self._try_again(entry, failure.reason, worth_it=failure.fault is Fault.PASSING)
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
        self._queues.move(entry, State.FETCHED, _remark(parsed) if parsed else "")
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
        return self._refreshed or 0 if self._refreshing else self._sites.pages

    def progress(self) -> Progress:
        def reasons(*wanted: Outcome) -> dict[str, int]:
            counts = self._queues.outcomes.items()
            return in_words(
                (reason, n) for (state, reason), n in counts if outcome_of(state, reason) in wanted
            )

        sites = self._sites
        return Progress(
            pages=sites.pages,
            good_pages=sites.good_pages,
            new_pages=self._new.total(),
            new_redirects=self._new["redirect"],
            new_errors=self._new["error"],
            failed=reasons("failed"),
            skipped=reasons("skipped"),
            remarks=reasons("fetched"),
            queued=sites.queued[""],
            sites=sites.files,
            bytes=sites.bytes,
            rate=0,
            counts=reasons("failed", "skipped", "fetched"),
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

    async def _record_page(self, site: Site, parsed: ParsedCapture, offset: int) -> None:
        capture = parsed.capture
        if (entry := self._queues.get(capture.url)) is None or entry.state != State.LEASED:
            depth = int(capture.note("Depth") or 1)  # A recovery can meet a page before any link to it.
            self._links.add(Candidate(capture.url, depth, priority=depth, role=capture.role))
            entry = self._queues[capture.url]
        remark = Code.NO_SITEMAP if entry.is_guessed_sitemap and capture.status >= 400 else _remark(parsed)
        if capture.status in PASSING_FAILURES or (capture.status == 304 and entry.status is None):
            is_final = remark in (Code.CHALLENGE, Code.NO_SITEMAP)
            self._try_again(
                entry, remark if is_final else Code.STATUS.because(capture.status), worth_it=not is_final
            )
        else:
            self._count_for_run(entry, parsed)
            entry.role, entry.date = capture.role, capture.date
            self._health.count_refusal(site, capture)
            if entry.status is None or supersedes(capture.status, entry.status):
                await self._accept(site, entry, parsed, offset, remark)
            else:
                unchanged = entry.reason if capture.status == 304 and not entry.attempts else ""
                self._queues.move(entry, State.FETCHED, remark or unchanged)
        if entry.spellings:
            is_there = remark == Code.CHALLENGE or (capture.status < 400 and remark not in _PLACEHOLDERS)
            (self._bare_seeds.succeed if is_there else self._bare_seeds.fail)(self._queues[entry.url])

    async def _accept(
        self, site: Site, entry: Entry, parsed: ParsedCapture, offset: int, remark: Reason
    ) -> None:
        """Make an answer the one that counts for its URL, and go on from it."""
        capture = parsed.capture
        self._count_for_site(site, entry, parsed)
        entry.status, entry.offset = capture.status, offset
        entry.etag, entry.modified = _validator(capture, "ETag"), _validator(capture, "Last-Modified")
        if entry.depth == 0:
            entry.verdict = entrances.verdict(entry, parsed, self._queues)
        wants_its_spelling = self._dispatcher.follow_spelling(capture) and parsed.redirect == entry.url
        was_dropped = capture.ok and capture.is_broken_off and not parsed.looks_whole
        if (wants_its_spelling or was_dropped) and entry.attempts + 1 < MAX_ATTEMPTS:
            self._try_again(entry, remark, worth_it=True)
        else:
            self._queues.move(entry, State.FETCHED, remark)
        await self._follow(entry, parsed)
        if entry.role == "page":
            self._doors.knock(site, entry, parsed)
            is_own_page = capture.ok and not parsed.redirect and parsed.remark in ("", Code.SCRIPT_SHELL)
            if is_own_page and not parsed.leads_inside and capture.is_front_door:
                self._links.guess_sitemap(site, entry)

    async def _follow(self, entry: Entry, parsed: ParsedCapture) -> None:
        for part in parsed.slices():
            self._links.follow(entry, part)
            await self._give_way()
        if entry.role == "page":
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

    def _count_for_run(self, entry: Entry, parsed: ParsedCapture) -> None:
        is_wrong_guess = entry.spellings and entry.parent and parsed.capture.status >= 400
        if parsed.capture.role != "page" or is_wrong_guess:
            return
        is_repeat = bool(entry.attempts and entry.date and entry.date >= (self._began_at or 0))
        if self._refreshed is not None:
            self._refreshed += not is_repeat
        if self._began_at is not None:
            if is_repeat and entry.status is not None:
                self._new[_kind(entry.status)] -= 1
            self._new["error" if parsed.remark == Code.CHALLENGE else _kind(parsed.capture.status)] += 1

    def _count_for_site(self, site: Site, entry: Entry, parsed: ParsedCapture) -> None:
        is_new, was_good = entry.status is None, entry.status is not None and entry.status < 400
        if entry.role == "page":
            self._scope.enter(site)
            self._sites.count_pages(site, is_new, (parsed.capture.status < 400) - was_good)
            site.texts += is_new and parsed.is_html and parsed.remark != Code.SCRIPT_SHELL
            site.thai_pages += is_new and parsed.is_thai
        else:
            site.sitemaps += is_new
            site.listed |= bool(parsed.links or parsed.sitemaps)

    def _try_again(self, entry: Entry, reason: Reason, *, worth_it: bool) -> None:
        entry.attempts += 1
        entry.priority += priorities.RETRY
        again = worth_it and entry.attempts < MAX_ATTEMPTS
        self._queues.move(entry, State.QUEUED if again else State.FAILED, reason)

    async def _record_robots(self, origin: str, parsed: ParsedCapture) -> None:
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
                self._robots.put(urls.origin(capture.url), capture.date, rules)
            site.listed |= bool(parsed.sitemaps)
            self._dispatcher.end_robots(origin)
            for part in parsed.slices():
                self._links.add_sitemaps(part.sitemaps, depth + 1)
                await self._give_way()


def _kind(status: int) -> str:
    return "error" if status >= 400 else "redirect" if status in REDIRECTS else "page"


def _validator(capture: Capture, name: str) -> str | None:
    """Return a header by which to ask later whether a page has changed. A broken copy has none."""
    may_be_intro = capture.note("Depth") == "0" and capture.header(
        "Set-Cookie"
    )  # Its links are needed again.
    value = capture.header(name) if capture.ok and not (capture.is_broken_off or may_be_intro) else None
    return value if value and len(value) < 256 and value.isascii() and value.isprintable() else None


def _remark(parsed: ParsedCapture) -> Reason:
    """Say what a user should know of a stored answer, if anything."""
    capture = parsed.capture
    if capture.status >= 400 and parsed.remark != Code.CHALLENGE:
        return Code.STATUS.because(capture.status)
    if parsed.redirect == capture.url:
        return Code.SELF_REDIRECT
    if capture.status in REDIRECTS and not (parsed.redirect or parsed.remark):
        return Code.BAD_REDIRECT
    if cut := capture.note("Cut"):
        return parsed.remark or (Code.NOT_HTML if cut == NOT_HTML else Code.BODY_CUT.because(cut))
    return parsed.remark or (Code.TLS_UNVERIFIED if capture.note("TLS") else "")
