"""What each answer changes. A fresh capture and one replayed from the repository are entered alike."""

import time

from crawler.common import urls
from crawler.fetch.job import Failure, Fault, Job
from crawler.frontier.health import is_broken_off, is_passing, trouble_with
from crawler.frontier.queues import Entry, Lead, State
from crawler.frontier.sites import Site
from crawler.frontier.state import CrawlState
from crawler.intake import links
from crawler.intake.digest import Visit
from crawler.parse import robots
from crawler.storage.capture import NOT_HTML, Capture

MAX_ATTEMPTS = 3
FLUSH_S = 40  # Systems write dirty pages out within half a minute.


def end_request(state: CrawlState, job: Job, answer: Capture | Failure, started: float) -> None:
    """Free the site's gates at once: storing the answer can overlap with the next request."""
    owners = {job.site, state.sites.of(f"{job.robots_for}/")} if job.robots_for else {job.site}
    for site in owners:
        state.health.note(site, job, answer, started)
        if site.resume_at:
            state.consider(site)
    state.schedule.leave(job.site)


def take_back(state: CrawlState, job: Job) -> None:
    """Undo a job that an outage has spoilt. It counts against neither the URL nor the site."""
    state.awaiting_address.discard(job.site)
    if job.is_request:
        state.schedule.leave(job.site)
    if job.robots_for:
        _resume(state, job.robots_for)
    elif job.is_request:
        state.frontier.move(state.frontier[job.url], State.QUEUED)
    state.consider(job.site)


def enter_address(state: CrawlState, job: Job, answer: str | Failure, started: float) -> None:
    site = job.site
    state.awaiting_address.discard(site)
    if isinstance(answer, str):
        state.schedule.locate(site, answer)
    else:
        state.health.note(site, job, answer, started)
        for errand in state.errands.pop(site, ()):
            _fail_errand(state, errand, answer)
    state.consider(site)


def enter_failure(state: CrawlState, job: Job, failure: Failure) -> None:
    if job.robots_for:
        _resume(state, job.robots_for)
        return
    entry = state.frontier[job.url]
    if failure.fault is Fault.CONNECTION:
        entry.priority += 1
        state.frontier.move(entry, State.QUEUED, failure.reason)
    else:
        _try_again(state, entry, failure.reason, worth_it=failure.fault is Fault.PASSING)
    state.consider(job.site)


def enter_visit(state: CrawlState, site: Site, visit: Visit, offset: int, end: int) -> None:
    """Enter the record that now ends a site's file."""
    if visit.capture.date > site.mark[0] + FLUSH_S:
        site.flushed, site.mark = site.mark[1], (visit.capture.date, offset)
    state.sites.resize(site, end, site.records + 1)
    state.health.heed(site, visit.capture)
    if origin := visit.capture.note("Robots-For"):
        _enter_robots(state, origin, visit)
    else:
        _enter_page(state, site, visit, offset)
    for twin in state.sites.twins(site):
        state.consider(twin)


def enter_reread(state: CrawlState, job: Job, visits: list[Visit]) -> None:
    entry = state.frontier[job.url]
    state.frontier.move(entry, State.FETCHED, _remark(visits[0]) if visits else "")
    for visit in visits:
        links.follow(state, entry, visit)
    state.consider(job.site)


def _enter_page(state: CrawlState, site: Site, visit: Visit, offset: int) -> None:
    capture = visit.capture
    if (entry := state.frontier.get(capture.url)) is None or entry.state != State.LEASED:
        depth = int(capture.note("Depth") or 1)  # A replay can meet a page before any link to it.
        state.add(Lead(capture.url, depth, priority=depth, role=capture.role))
        entry = state.frontier[capture.url]
    if is_passing(capture.status) or (capture.status == 304 and entry.status is None):
        _try_again(state, entry, f"HTTP {capture.status}", worth_it=True)
        return
    entry.role, entry.date = capture.role, capture.date
    state.health.count_refusal(site, capture)
    if entry.role == "page":
        state.new_pages += 1
        if state.refreshed is not None:
            state.refreshed += 1
    if entry.status is not None and capture.status in (304, 401, 403):  # The last good capture stands.
        unchanged = entry.reason if capture.status == 304 and not entry.attempts else ""
        state.frontier.move(entry, State.FETCHED, _remark(visit) or unchanged)
        return
    _count_answer(state, site, entry, visit)
    entry.status, entry.offset = capture.status, offset
    entry.etag, entry.modified = _validator(capture, "ETag"), _validator(capture, "Last-Modified")
    state.frontier.move(entry, State.FETCHED, _remark(visit))
    links.follow(state, entry, visit)


def _count_answer(state: CrawlState, site: Site, entry: Entry, visit: Visit) -> None:
    is_new, was_good = entry.status is None, entry.status is not None and entry.status < 400
    if entry.role == "page":
        state.scope.enter(site)
        state.sites.count_pages(site, is_new, (visit.capture.status < 400) - was_good)
        site.texts += is_new and visit.capture.ok
        site.thai_pages += is_new and visit.is_thai
    else:
        site.sitemaps += is_new


def _validator(capture: Capture, name: str) -> str | None:
    """Return a header by which to ask later whether a page has changed. A broken copy has none."""
    value = capture.header(name) if capture.ok and not is_broken_off(capture) else None
    return value if value and len(value) < 256 and value.isascii() and value.isprintable() else None


def _remark(visit: Visit) -> str:
    capture = visit.capture
    if capture.status >= 400:
        return f"HTTP {capture.status}"
    if visit.redirect == capture.url:
        return "redirects to itself"
    if cut := capture.note("Cut"):
        return visit.remark or (cut if cut == NOT_HTML else f"body cut: {cut}")
    return visit.remark or ("TLS unverified" if capture.note("TLS") else "")


def _try_again(state: CrawlState, entry: Entry, reason: str, *, worth_it: bool) -> None:
    entry.attempts += 1
    entry.priority += 1
    again = worth_it and entry.attempts < MAX_ATTEMPTS
    state.frontier.move(entry, State.QUEUED if again else State.FAILED, reason)


def _enter_robots(state: CrawlState, origin: str, visit: Visit) -> None:
    capture = visit.capture
    depth, redirects = int(capture.note("Depth") or 0), int(capture.note("Redirects") or 0)
    if visit.redirect and redirects < robots.MAX_REDIRECTS:
        # In a replay nobody is waiting, and the site asks again from the start if it must.
        if state.sites.of(f"{origin}/") in state.awaiting_robots:
            site = state.sites.of(visit.redirect)
            _send_errand(state, Job(visit.redirect, site, "robots", depth, origin, redirects + 1))
        return
    # RFC 9309 2.3.1: no file, or too many redirects, means no rules. A server error means "not now".
    if not trouble_with(capture, "robots"):
        state.robots.put(origin, capture.date, visit.rules)
        if not visit.redirect and capture.url == f"{urls.origin(capture.url)}/robots.txt":
            state.robots.put(urls.origin(capture.url), capture.date, visit.rules)
        links.add_sitemaps(state, visit, depth + 1)
    _resume(state, origin)


def _send_errand(state: CrawlState, errand: Job) -> None:
    """Queue a hop of a robots.txt redirect at the site it leads to, whose gap holds for it too."""
    if reason := state.scope.forbids(errand.site) or state.health.verdict(errand.site):
        _fail_errand(state, errand, Failure(reason, Fault.CONNECTION))
    else:
        state.errands.setdefault(errand.site, []).append(errand)
        state.consider(errand.site)


def _fail_errand(state: CrawlState, errand: Job, failure: Failure) -> None:
    state.health.note(state.sites.of(f"{errand.robots_for}/"), errand, failure, time.monotonic())
    _resume(state, errand.robots_for)


def _resume(state: CrawlState, origin: str) -> None:
    site = state.sites.of(f"{origin}/")
    state.awaiting_robots.discard(site)
    if state.health.is_hopeless(site) and state.robots.get(origin) is None:
        twin = f"http://{site.name}" if origin.startswith("https:") else f"https://{site.name}"
        if twin not in state.health.dead_origins and state.frontier.has_queued(twin):
            state.health.blame(site, origin)
    state.consider(site)
