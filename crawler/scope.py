"""Which sites and URLs belong to the crawl."""

from crawler import guard, urls
from crawler.frontier import Entry
from crawler.settings import CrawlSettings
from crawler.sites import Site

MAX_REDIRECTS = 20
OUT_OF_SCOPE = "out of scope"


class Scope:
    def __init__(self, settings: CrawlSettings) -> None:
        self._settings = settings
        self._seed_hosts: set[str] = set()

    def add_root(self, url: str) -> bool:
        """Take in a seed, or a URL to which one redirects. Tell whether the scope grew."""
        host = urls.host(url)
        new = host not in self._seed_hosts
        self._seed_hosts.add(host)
        return new

    def forbids(self, site: Site) -> str:
        """Return why no request at all may go to a site, if none may."""
        if len(site.host) > 253 or "" in site.host.split("."):
            return "bad host name"
        return guard.PRIVATE if not self._settings.allow_private and guard.is_private(site.host) else ""

    def excludes_site(self, site: Site) -> str:
        """Return why a site's pages are not to be fetched, if they are not."""
        return "" if self._settings.scope == "all" or self._is_seeded(site.host) else OUT_OF_SCOPE

    def excludes(self, entry: Entry) -> str:
        """Return why a URL on a site in scope is not to be fetched, if it is not."""
        if self._settings.max_depth is not None and entry.depth > self._settings.max_depth:
            return "too deep"
        return "too many redirects" if entry.redirects > MAX_REDIRECTS else ""

    def _is_seeded(self, host: str) -> bool:
        while host and host not in self._seed_hosts:
            host = host.partition(".")[2]
        return bool(host)
