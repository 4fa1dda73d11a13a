"""What each answer changes. A fresh capture and one replayed from the repository are entered alike."""

import time

from crawler import robots, urls
from crawler.capture import Capture
from crawler.digest import Visit
from crawler.frontier import Entry, Lead, State
from crawler.health import is_passing, trouble_with
from crawler.job import Failure, Fault, Job
from crawler.sites import Site
from crawler.state import CrawlState

MAX_ATTEMPTS = 3
DEFEATED = "defeated the parser"


def end_request(state: CrawlState, job: Job, answer: Capture | Failure, started: float) -> None:
    """Free the site's gates at once: storing the answer can overlap with the next request."""
    owners = {job.site, state.sites.of(f"{job.robots_for}/")} if job.robots_for else {job.site}
    for site in owners:
        state.health.note(site, job, answer, started)
        if site.resume_at:
            state.consider(site)
    state.schedule.leave(job.site)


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
    state.sites.resize(site, end, site.records + 1)
    state.health.heed(site, visit.capture)
    if origin := visit.capture.note("Robots-For"):
        _enter_robots(state, origin, visit)
    else:
        _enter_page(state, site, visit, offset)
    state.consider(site)


def enter_reread(state: CrawlState, job: Job, visits: list[Visit]) -> None:
    entry = state.frontier[job.url]
    state.frontier.move(entry, State.FETCHED, _remark(visits[0]) if visits else "")
    for visit in visits:
        _follow(state, entry, visit)
    state.consider(job.site)


def _enter_page(state: CrawlState, site: Site, visit: Visit, offset: int) -> None:
    capture = visit.capture
    if (entry := state.frontier.get(capture.url)) is None or entry.state != State.LEASED:
        depth = int(capture.note("Depth") or 1)  # A replay can meet a page before any link to it.
        state.add(Lead(capture.url, depth, priority=depth, role=capture.role))
        entry = state.frontier[capture.url]
    if is_passing(capture.status):
        _try_again(state, entry, f"HTTP {capture.status}", worth_it=True)
        return
    if entry.role == "page":
        was_good = entry.status is not None and entry.status < 400
        state.sites.count_pages(site, entry.status is None, (capture.status < 400) - was_good)
    state.health.count_refusal(site, capture)
    entry.status, entry.date, entry.offset = capture.status, capture.date, offset
    state.frontier.move(entry, State.FETCHED, _remark(visit))
    _follow(state, entry, visit)


def _remark(visit: Visit) -> str:
    if visit.capture.status >= 400:
        return f"HTTP {visit.capture.status}"
    if visit.redirect == visit.capture.url and not visit.capture.ok:
        return "redirects to itself"
    cut = visit.capture.note("Cut")
    return DEFEATED if visit.defeated else f"body cut: {cut}" if cut else ""


def _follow(state: CrawlState, entry: Entry, visit: Visit) -> None:
    if visit.redirect in visit.links:
        state.add(
            Lead(visit.redirect, entry.depth, entry.priority, entry.id, entry.redirects + 1, entry.role)
        )
    depth = entry.depth + 1
    for url in state.frontier.unknown(visit.links, depth):
        state.add(Lead(url, depth, depth, entry.id))


def _try_again(state: CrawlState, entry: Entry, reason: str, *, worth_it: bool) -> None:
    entry.attempts += 1
    entry.priority += 1
    again = worth_it and entry.attempts < MAX_ATTEMPTS
    state.frontier.move(entry, State.QUEUED if again else State.FAILED, reason)


def _enter_robots(state: CrawlState, origin: str, visit: Visit) -> None:
    capture = visit.capture
    redirects = int(capture.note("Redirects") or 0)
    if visit.redirect and not capture.ok and redirects < robots.MAX_REDIRECTS:
        if (
            state.sites.of(f"{origin}/") in state.awaiting_robots
        ):  # Else this is a replay, and it starts anew.
            site = state.sites.of(visit.redirect)
            _send_errand(state, Job(visit.redirect, site, "robots", 0, origin, redirects + 1))
        return
    # RFC 9309 2.3.1: no file, or too many redirects, means no rules. A server error means "not now".
    if not trouble_with(capture, "robots"):
        state.robots.put(origin, capture.date, visit.rules)
        if not visit.redirect and capture.url == f"{urls.origin(capture.url)}/robots.txt":
            state.robots.put(urls.origin(capture.url), capture.date, visit.rules)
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
    if state.health.is_failing(site) and state.robots.get(origin) is None:
        twin = f"http://{site.name}" if origin.startswith("https:") else f"https://{site.name}"
        if twin not in state.health.dead_origins and state.frontier.knows_origin(twin):
            state.health.blame(site, origin)
    state.consider(site)
