"""What a capture adds to the queues, and in what order."""

from crawler.aliases.detours import SHORTENERS
from crawler.common import urls
from crawler.frontier import priorities, traps
from crawler.frontier.queues import Candidate, Entry, Queues, State
from crawler.frontier.scope import Scope
from crawler.frontier.sites import Site, Sites
from crawler.parse.parsed import ParsedCapture
from crawler.parse.sitemap import is_named_like_one
from crawler.reasons import Code
from crawler.topic.focus import Focus


class LinkFollower:
    def __init__(self, sites: Sites, queues: Queues, scope: Scope, focus: Focus | None) -> None:
        self._sites, self._queues, self._scope, self._focus = sites, queues, scope, focus

    def add(self, candidate: Candidate) -> None:
        self._queues.add(candidate)
        if candidate.depth == 0:
            self._scope.add_root(candidate.url)

    def add_sitemaps(self, addresses: list[str], depth: int, parent: int | None = None) -> None:
        for url in addresses:
            self.add(Candidate(url, depth, depth + priorities.SITEMAP, parent, role="sitemap"))

    def follow(self, entry: Entry, parsed: ParsedCapture) -> None:
        if parsed.links and urls.host(entry.url) in SHORTENERS:
            return  # Its own pages are no part of the web that we were asked for.
        self._drop_excess_hosts(parsed)
        self._vouch(entry, parsed)
        if entry.role == "sitemap":
            for url in self._queues.unknown(parsed.links, entry.depth or 1):
                self.add(Candidate(url, entry.depth or 1, max(entry.priority, 1), entry.id))
        elif parsed.links:
            self._follow_links(entry, parsed)
        if self._focus and entry.role == "page":
            self._focus.reorder(entry, parsed)
        if parsed.redirect:
            self._follow_redirect(entry, parsed.redirect)
        self.add_sitemaps(parsed.sitemaps, entry.depth or 1, entry.id)

    def guess_sitemap(self, site: Site, entry: Entry) -> None:
        """Look in the usual place, for a front door that does not lead into its site."""
        if not site.listed and self._scope.covers(site):
            self.add_sitemaps([f"{urls.origin(entry.url)}/sitemap.xml"], entry.depth or 1, entry.id)

    def _follow_links(self, entry: Entry, parsed: ParsedCapture) -> None:
        depth, shape = entry.depth + 1, traps.shape(entry.url)
        for url in self._queues.unknown(parsed.links, depth):
            if self._focus:
                priority = self._focus.priority(parsed, depth)
            else:
                priority = depth + priorities.FILE if urls.names_a_file(url) else depth
            repeats = entry.repeats + 1 if traps.shape(url) == shape else 0
            growth = entry.growth + 1 if traps.grows(entry.url, url) else 0
            self._queues.add(Candidate(url, depth, priority, entry.id, repeats=repeats, growth=growth))
        for name, thai_links in parsed.thai_links.items():
            if self._scope.is_probing(self._sites.named(name)):
                self._queues.promote(thai_links, depth + priorities.THAI_LOOKING)

    def _follow_redirect(self, entry: Entry, url: str) -> None:
        if entry.is_guessed_sitemap and not is_named_like_one(url):
            return  # Many sites send every unknown URL to their home page.
        # On a host that is being probed, the target goes ahead of other links, which may all be redirects.
        priority = entry.priority - 1 if self._scope.is_probing(self._sites.of(url)) else entry.priority
        self.add(
            Candidate(
                url,
                entry.depth,
                priority,
                entry.id,
                entry.redirects + 1,
                entry.repeats,
                entry.growth,
                entry.role,
            )
        )
        if self._focus:
            self._queues.promote([url], priority)

    def _drop_excess_hosts(self, parsed: ParsedCapture) -> None:
        if excess := set(filter(self._scope.has_no_room_for, parsed.sites)):
            kept = [url for url in parsed.links if urls.site(url) not in excess]
            self._queues.outcomes[State.SKIPPED, Code.TOO_MANY_HOSTS] += len(parsed.links) - len(kept)
            parsed.links, parsed.sites = kept, parsed.sites - excess
            parsed.thai_links = {
                name: links for name, links in parsed.thai_links.items() if name not in excess
            }

    def _vouch(self, entry: Entry, parsed: ParsedCapture) -> None:
        """Links from foreign pages get no host probed, or the crawl would creep over the whole web."""
        if parsed.is_thai or not parsed.capture.ok or self._scope.covers(self._sites.of(entry.url)):
            for name in parsed.sites:
                self._sites.named(name).vouched = True
