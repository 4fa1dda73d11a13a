"""Cookies, which some sites demand before they serve a page. aiohttp knows the rules; this adds bounds."""

import re
from collections import OrderedDict

from aiohttp import CookieJar
from yarl import URL

from crawler.common.domains import domain

MAX_DOMAINS = 4000
MAX_COOKIES = 30  # Of one domain.
MAX_BYTES = 7000  # Of one domain's cookies, so that they fit the longest header that servers accept.

# aiohttp takes the first second of 1970, and a date in an unusual order, for no date at all.
_LONG_PAST = re.compile(r";\s*expires\s*=[^;]*?[\s-](?:1[6-9]\d\d|20[01]\d)\b[^;]*", re.IGNORECASE)
_PLAINLY_PAST = "; expires=Sat, 01 Jan 2000 00:00:00 GMT"


class Cookies:
    """A jar for each domain, so that no site can push out another's. The oldest go first."""

    def __init__(self) -> None:
        self._jars: OrderedDict[str, CookieJar] = OrderedDict()

    def header(self, url: URL) -> str:
        jar = self._jars.get(domain(url.raw_host or "")) if self._jars else None
        cookies = jar.filter_cookies(url).values() if jar else ()
        return "; ".join(f"{cookie.key}={cookie.coded_value}" for cookie in cookies)

    def update(self, url: URL, set_cookies: list[str]) -> None:
        if not set_cookies:
            return
        name = domain(url.raw_host or "")
        jar = self._jars.setdefault(name, CookieJar(unsafe=True, quote_cookie=False))
        self._jars.move_to_end(name)
        jar.update_cookies_from_headers([_LONG_PAST.sub(_PLAINLY_PAST, line) for line in set_cookies], url)
        kept = list(jar)[-MAX_COOKIES:]
        while sum(len(cookie.OutputString(["domain", "path"])) for cookie in kept) > MAX_BYTES:
            del kept[0]
        if len(kept) < len(jar):
            jar.clear(lambda cookie: cookie not in kept)
        if len(self._jars) > MAX_DOMAINS:
            self._jars.popitem(last=False)
