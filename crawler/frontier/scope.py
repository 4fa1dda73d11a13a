"""Which sites and URLs belong to the crawl.

In the Thai scope, a host that is neither a seed's nor under a Thai top-level domain is *probed*, once a
page in scope has vouched for it with a link. Its pages' text then admits it or parks it.
"""

import re
from collections import defaultdict
from fnmatch import translate

from crawler.aliases.detours import SHORTENERS
from crawler.common import platforms, urls
from crawler.common.domains import could_exist
from crawler.common.patterns import Pattern, any_covers
from crawler.fetch import guard
from crawler.frontier import traps
from crawler.frontier.queues import Entry
from crawler.frontier.sites import Site, Sites
from crawler.reasons import Code, Reason
from crawler.settings import CrawlSettings

PROBES = 5  # Pages that a host gets, and as many again once one is Thai.
PROOFS = 2  # Thai pages that admit it.
MAX_SITEMAPS = 500  # From one site. They are outside the page budget.

_THAI_DOMAINS = (".th", ".xn--o3cw4h")
_KNOWN_HOSTS = 20  # Times the domain's budget. Each takes memory.


class Scope:
    def __init__(
        self, settings: CrawlSettings, sites: Sites, roots: list[str], forgotten: list[Pattern]
    ) -> None:
        self._settings, self._sites, self._forgotten = settings, sites, forgotten
        self._include, self._exclude = _compile(settings.include), _compile(settings.exclude)
        self._seed_hosts: set[str] = set()
        self._seed_paths: dict[str, set[str]] = defaultdict(set)  # By platform.
        self._entered: dict[str, set[str]] = defaultdict(set)  # Hosts, by domain.
        self._widened: set[str] = set()
        for url in roots:
            self.add_root(url)
        self._widened.clear()
        for site in sites:
            if site.records:
                self.enter(site)

    def add_root(self, url: str) -> None:
        """Take in a seed, or a URL to which one redirects."""
        host = urls.host(url)
        platform = platforms.platform(host)
        known, root = (
            (self._seed_paths[platform], platforms.own_path(url)) if platform else (self._seed_hosts, host)
        )
        if root not in known:
            known.add(root)
            self._widened.add(self._sites.of(url).domain)

    def take_widened(self) -> set[str]:
        """Return the domains in which the scope has grown since the last call."""
        widened, self._widened = self._widened, set()
        return widened

    def enter(self, site: Site) -> None:
        """Count a host against its domain's budget."""
        self._entered[site.domain].add(site.host)

    def leave(self, site: Site) -> None:
        """Give back the place of a host that never answered."""
        if not any(twin.records for twin in self._sites.twins(site)) and site.domain in self._entered:
            self._entered[site.domain].discard(site.host)

    def has_no_room_for(self, name: str) -> bool:
        """Tell whether a site is a new one in a domain that has far more than could ever be crawled."""
        return 0 < _KNOWN_HOSTS * self._settings.domain_hosts <= self._sites.count_relatives_if_new(name)

    def forbids(self, site: Site) -> Reason:
        """Return why no request at all may go to a site, if none may."""
        if len(site.host) > 253 or site.host[:1] in ("", ".") or ".." in site.name:
            return Code.BAD_HOST_NAME
        if any(pattern.prefix == "/" and pattern.touches(site.host) for pattern in self._forgotten):
            return Code.FORGOTTEN
        return (
            Code.PRIVATE_ADDRESS if not self._settings.allow_private and guard.is_private(site.host) else ""
        )

    def excludes_site(self, site: Site) -> Reason:
        """Return why a site's pages are not to be fetched, if they are not."""
        if not (self._settings.allow_private or site.host in self._seed_hosts or could_exist(site.host)):
            return Code.BAD_HOST_NAME
        if not site.has_added and (reason := self._is_outside(site)):
            return reason
        entered = self._entered.get(site.domain, ())
        is_extra = site.host not in entered and site.host not in self._seed_hosts
        if is_extra and 0 < self._settings.domain_hosts <= len(entered):
            return Code.DOMAIN_HOSTS
        return Code.DOMAIN_PAGES if self._is_full(site) and not self._settings.refresh else ""

    def excludes(self, site: Site, entry: Entry) -> Reason:
        """Return why a URL on a site in scope is not to be fetched, if it is not."""
        settings = self._settings
        if any_covers(self._forgotten, entry.url):
            return Code.FORGOTTEN
        # The pages that were added are refreshed in any scope, but do not widen it.
        is_added = site.has_added and entry.status is not None
        if site.has_added and not is_added and (reason := self._is_outside(site)):
            return reason
        if settings.max_depth is not None and entry.depth > settings.max_depth:
            return Code.TOO_DEEP
        if self._exclude and _holds(entry.url, self._exclude):
            return Code.EXCLUDED
        if self._include and entry.depth and entry.role == "page" and not _holds(entry.url, self._include):
            return Code.NOT_INCLUDED
        platform = settings.scope != "all" and not is_added and platforms.platform(site.host)
        if platform and platforms.own_path(entry.url) not in self._seed_paths[platform]:
            return Code.OTHER_OWNER
        if entry.status is None and entry.role == "sitemap" and site.sitemaps >= MAX_SITEMAPS:
            return Code.TOO_MANY_SITEMAPS
        if entry.status is None and self._is_full(site):
            return Code.DOMAIN_PAGES
        return traps.trap(entry, settings.max_repeats) if entry.parent else ""

    def covers(self, site: Site) -> bool:
        """Tell whether a site is in scope whatever its pages say."""
        host, scope = site.host, self._settings.scope
        if scope == "all" or (scope == "thai" and host.endswith(_THAI_DOMAINS)):
            return True
        while host not in self._seed_hosts and host != site.domain and "." in host:
            host = host.partition(".")[2]
        return host in self._seed_hosts or bool(self._seed_paths.get(platforms.platform(site.host) or ""))

    def resolves(self, site: Site) -> bool:
        """Tell whether a site is a shortener, which is asked only where the links of our pages lead."""
        return site.vouched and site.host in SHORTENERS

    def is_probing(self, site: Site) -> bool:
        if self._settings.scope != "thai" or self.covers(site) or site.host in SHORTENERS:
            return False
        return sum(twin.thai_pages for twin in self._sites.twins(site)) < PROOFS

    def _is_outside(self, site: Site) -> Reason:
        return "" if self.covers(site) or self.resolves(site) else self._probe_verdict(site)

    def _probe_verdict(self, site: Site) -> Reason:
        if self._settings.scope != "thai" or platforms.platform(site.host):
            return Code.OUT_OF_SCOPE
        twins = self._sites.twins(site)
        thai_pages = sum(twin.thai_pages for twin in twins)
        if thai_pages >= PROOFS:
            return ""
        # Redirects and errors show no text, so each counts as a third of a probe.
        probes = sum(twin.leased + twin.texts + (twin.pages - twin.texts) // 3 for twin in twins)
        if probes >= PROBES * (1 + thai_pages):
            return Code.NOT_THAI
        return "" if any(twin.vouched or twin.pages for twin in twins) else Code.OUT_OF_SCOPE

    def _is_full(self, site: Site) -> bool:
        return 0 < self._settings.domain_pages <= self._sites.asked_of_domain[site.domain]


def _compile(patterns: tuple[str, ...]) -> re.Pattern[str] | None:
    """Only `*` is special: URLs are full of `?` and `[`."""
    globs = (re.sub(r"[?[]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(translate(f"*{glob}*") for glob in globs), re.IGNORECASE) if patterns else None


def _holds(url: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.match(url) or pattern.match(urls.readable(url)))
