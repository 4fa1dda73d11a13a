"""What to ask next."""

from crawler.common import urls
from crawler.fetch.job import Job
from crawler.frontier.queues import NEARER, Entry, State
from crawler.frontier.sites import Site
from crawler.frontier.state import MAX_CRAWL_DELAY_S, CrawlState
from crawler.parse.robots import Rules

_SKIPS_AT_ONCE = 200  # Then other sites get a turn.


def next_job(state: CrawlState, site: Site) -> Job | None:
    """Choose the job for a site that the schedule has handed out. A request takes the site's gates."""
    job = _choose(state, site)
    if job:  # Or a long seed list would have every robots.txt read before its first page.
        state.schedule.owe_turn(site, job.role in ("locate", "robots"))
    if job and job.is_request:
        state.schedule.enter(site)
    else:
        state.schedule.pass_over(site)
    if job:
        state.consider(site)
    state.catch_up()
    return job


def _choose(state: CrawlState, site: Site) -> Job | None:
    errands = state.errands.get(site)
    if site in state.awaiting_address or not (errands or state.may_serve(site)):
        return None
    state.scope.enter(site)
    if not state.schedule.is_located(site):
        state.awaiting_address.add(site)
        return Job(f"http://{site.name}/", site, "locate", depth=0)
    if errands:
        if len(errands) == 1:
            del state.errands[site]
        return errands.pop()
    for _ in range(_SKIPS_AT_ONCE):
        # A run of broken pages is no broken site, so a failing site is tried somewhere else.
        elsewhere = state.frontier.untried_tail(site) if state.health.is_failing(site) else None
        if (entry := elsewhere or state.frontier.head(site)) is None:
            return None
        origin = urls.origin(entry.url)
        if entry.reason == NEARER:
            state.frontier.lease(site, entry)
            return Job(entry.url, site, entry.role, entry.depth, reread=entry.offset)
        if reason := state.scope.excludes(site, entry) or state.health.dead_origins.get(origin):
            state.frontier.move(entry, State.SKIPPED, reason)
        elif (rules := state.robots.get(origin)) is None:
            state.awaiting_robots.add(site)
            return Job(f"{origin}/robots.txt", site, "robots", entry.depth, robots_for=origin)
        elif not rules.allow(entry.url):
            state.frontier.move(entry, State.SKIPPED, "disallowed by robots.txt")
        else:
            return _lease(state, site, entry, rules)
    state.schedule.owe_turn(site, False)
    state.consider(site)
    return None


def _lease(state: CrawlState, site: Site, entry: Entry, rules: Rules) -> Job | None:
    if rules.delay_s > MAX_CRAWL_DELAY_S:
        state.too_slow.add(site)
    elif rules.delay_s:
        state.schedule.widen_gap(site, rules.delay_s)
    if rules.delay_s and (site in state.too_slow or not state.schedule.is_open(site)):
        state.consider(site)
        return None
    state.frontier.lease(site, entry)
    return Job(entry.url, site, entry.role, entry.depth, etag=entry.etag, modified=entry.modified)
