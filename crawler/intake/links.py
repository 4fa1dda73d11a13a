"""What a visit adds to the frontier, and in what order."""

import re

from crawler.common import urls
from crawler.frontier import traps
from crawler.frontier.queues import Entry, Lead, State
from crawler.frontier.state import CrawlState
from crawler.intake.digest import Visit

# Added to a URL's depth, which is otherwise its priority.
_THAI_LOOKING = -1000  # On a host that is being probed.
_SITEMAP = 3
_NOT_A_PAGE = 1000

_FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|zip|rar|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE)
_EXCESS_HOSTS = "links to a domain of too many hosts"


def follow(state: CrawlState, entry: Entry, visit: Visit) -> None:
    _drop_excess_hosts(state, visit)
    _vouch(state, entry, visit)
    if entry.role == "sitemap":
        for url in state.frontier.unknown(visit.links, entry.depth or 1):
            state.add(Lead(url, entry.depth or 1, max(entry.priority, 1), entry.id))
    elif visit.links:
        _follow_links(state, entry, visit)
    if state.focus and entry.role == "page":
        state.focus.enter(entry, visit)
    if visit.redirect:
        _follow_redirect(state, entry, visit, visit.redirect)
    add_sitemaps(state, visit, entry.depth or 1, entry.id)


def add_sitemaps(state: CrawlState, visit: Visit, depth: int, parent: int | None = None) -> None:
    for url in visit.sitemaps:
        state.add(Lead(url, depth, depth + _SITEMAP, parent, role="sitemap"))


def _follow_links(state: CrawlState, entry: Entry, visit: Visit) -> None:
    depth, shape = entry.depth + 1, traps.shape(entry.url)
    for url in state.frontier.unknown(visit.links, depth):
        if state.focus:
            priority = state.focus.priority(visit, depth)
        else:
            priority = depth + _NOT_A_PAGE * bool(_FILE.search(url[-5:]))
        repeats = entry.repeats + 1 if traps.shape(url) == shape else 0
        state.add(Lead(url, depth, priority, entry.id, repeats=repeats))
    for name, thai_links in visit.thai_links.items():
        if state.scope.is_probing(state.sites.named(name)):
            state.frontier.promote(thai_links, depth + _THAI_LOOKING)


def _follow_redirect(state: CrawlState, entry: Entry, visit: Visit, url: str) -> None:
    # On a host that is being probed, the target goes ahead of other links, which may all be redirects too.
    priority = entry.priority - state.scope.is_probing(state.sites.of(url))
    state.add(Lead(url, entry.depth, priority, entry.id, entry.redirects + 1, entry.repeats, entry.role))
    if state.focus:
        state.frontier.promote([url], priority)
    # A site that sets a cookie and sends us back where we came from gets that one request again.
    target = state.frontier[url]
    came_from = target.id == entry.parent or (target.id == entry.id and visit.capture.header("Set-Cookie"))
    was_detour = target.state == State.FETCHED and target.status in (302, 303, 307)
    if came_from and was_detour and not target.attempts:
        target.attempts += 1
        state.frontier.move(target, State.QUEUED)
        state.consider(state.sites.of(url))


def _drop_excess_hosts(state: CrawlState, visit: Visit) -> None:
    if excess := set(filter(state.scope.has_no_room_for, visit.sites)):
        kept = [url for url in visit.links if urls.site(url) not in excess]
        state.frontier.outcomes[State.SKIPPED, _EXCESS_HOSTS] += len(visit.links) - len(kept)
        visit.links, visit.sites = kept, visit.sites - excess
        visit.thai_links = {name: links for name, links in visit.thai_links.items() if name not in excess}


def _vouch(state: CrawlState, entry: Entry, visit: Visit) -> None:
    """Links from foreign pages get no host probed, or the crawl would creep over the whole web."""
    names = visit.sites
    if names and (visit.is_thai or not visit.capture.ok or state.scope.covers(state.sites.of(entry.url))):
        for site in map(state.sites.named, names):
            if not site.vouched:
                site.vouched = True
                state.sites.touch(site)
                state.consider(site)
