"""A part of the web, as users name one: `example.ac.th`, `*.ac.th` or `example.ac.th/news/*`."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.common import urls
from crawler.common.errors import UsageError


class Pattern(NamedTuple):
    """It holds under any scheme and port, and with or without `www.`."""

    host: str
    has_subdomains: bool = False
    prefix: str = "/"  # Of the path and the query.
    is_open: bool = True  # Or else the prefix must end where a part of the URL does.

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """
        >>> Pattern.parse("https://WWW.a.test/news*")
        Pattern(host='a.test', has_subdomains=False, prefix='/news', is_open=True)
        """
        scheme, mark, rest = text.strip().partition("://")
        if not mark or "/" in scheme:
            scheme, mark, rest = "", "", text.strip()
        has_subdomains = rest.startswith(("*.", "."))
        place = rest.partition(".")[2] if has_subdomains else rest
        is_open = "/" in place and place.endswith("*")
        place = place[:-1] if is_open else place
        if "*" not in place and (address := urls.pasted(scheme + mark + place)):
            prefix = address.removeprefix(urls.origin(address))
            if not has_subdomains:
                return cls(urls.host(address), False, prefix, is_open or prefix == "/")
            if prefix == "/":
                return cls(urls.hostname(address).removesuffix("."), True)
        raise UsageError(
            f"{text[:200]!r} is not a pattern; write `*.ac.th`, `example.ac.th` or `example.ac.th/news/*`"
        )

    def __str__(self) -> str:
        if self.prefix == "/":
            return "*." * self.has_subdomains + urls.readable_name(self.host)
        return urls.readable_node(self.host + self.prefix) + "*" * self.is_open

    def touches(self, host: str) -> bool:
        """Tell whether it covers any part of a host, as `urls.host` gives it."""
        return host == self.host or (self.has_subdomains and host.endswith(f".{self.host}"))

    def covers(self, url: str) -> bool:
        """
        >>> paths = "/news", "/news/1", "/news?id=1", "/newsletter"
        >>> [Pattern.parse("a.test/news/").covers(f"http://www.a.test{path}") for path in paths]
        [True, True, True, False]
        """
        if not self.touches(urls.host(url)):
            return False
        rest, stem = url[url.index("/", 8) :], self.prefix.removesuffix("/")
        ends_a_part = rest.startswith(stem) and rest[len(stem) : len(stem) + 1] in "/?&"
        return ends_a_part or (self.is_open and rest.startswith(self.prefix))


def any_covers(patterns: Iterable[Pattern], url: str) -> bool:
    return any(pattern.covers(url) for pattern in patterns)
