"""Whose a URL is: the entity with the longest prefix of it, or else its account or its domain."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crawler.aliases.spelling import INDEX_NAMES
from crawler.common import platforms, urls
from crawler.common.domains import domain

BOUNDARIES = "/?&"  # A prefix ends where a part of the URL does.

_BOUNDARY = re.compile(f"[{BOUNDARIES}]|$")
_FILE = re.compile(r"/[^/]+\.(?:s?html?|php\d?|aspx?|jsp|cfm|cgi|xml|pdf)$", re.IGNORECASE)
# Folders that hold a whole site, and no part of one.
_FRONT_DOOR = re.compile(
    r"(?:/(?:th|thai|en|eng|home|main|index|web|website|site|portal|www|new|v\d|20\d\d))*", re.I
)


class Prefix(NamedTuple):
    """Without a path, it covers the host's subdomains too."""

    host: str
    path: str = ""  # With any query.

    @classmethod
    def of(cls, url: str) -> "Prefix":
        """
        >>> str(Prefix.of("https://www.a.test/lab/index.php")), str(Prefix.of("https://m.facebook.com/Lab/"))
        ('a.test/lab', 'facebook.com/lab')
        """
        host, path = _place(url.removesuffix("*"))
        folder, _, name = path.rpartition("/")
        return cls(host, folder if not name or name.lower() in INDEX_NAMES else path)

    @classmethod
    def meant_by(cls, seed: str) -> "Prefix":
        """People name a site by one of its pages, unless they end it with a star.

        >>> [str(Prefix.meant_by(f"http://a.test/{path}")) for path in ("th/home.php?a=1", "lab/main.htm")]
        ['a.test', 'a.test/lab']
        """
        if seed.endswith("*"):
            return cls.of(seed)
        if name := platforms.platform(urls.host(seed)):
            return cls(name, platforms.own_path(seed).removesuffix("/"))
        host, path = cls.of(urls.node(seed))
        path = _FILE.sub("", path)
        return cls(host, "" if _FRONT_DOOR.fullmatch(path) else path)

    def __str__(self) -> str:
        return self.host + self.path

    @property
    def url(self) -> str:
        return f"http://{self.host}{self.path or '/'}"

    def holds(self, other: "Prefix") -> bool:
        return Owners([(self, 0)]).listed(other.url) is not None


class Owners:
    """The prefixes of the listed entities, each with its entity's number."""

    def __init__(self, claims: Iterable[tuple[Prefix, int]]) -> None:
        self._numbers = dict(claims)
        self.paths: dict[str, list[str]] = {}  # By host.
        for host, path in self._numbers:
            if path:
                self.paths.setdefault(host, []).append(path)

    def listed(self, url: str) -> int | None:
        host, path = _place(url)
        if host in self.paths:
            for boundary in reversed(list(_BOUNDARY.finditer(path, 1))):
                if (number := self._numbers.get(Prefix(host, path[: boundary.start()]))) is not None:
                    return number
        while host and (number := self._numbers.get(Prefix(host))) is None:
            host = host.partition(".")[2]
        return number if host else None

    def of(self, url: str) -> int | str:
        """Return a listed entity's number, or else the name of an account or a domain."""
        if (number := self.listed(url)) is not None:
            return number
        host = urls.host(url)
        if (name := platforms.platform(host)) and (account := platforms.own_path(url)) != "/":
            return name + account
        return domain(host)


def _place(url: str) -> tuple[str, str]:
    """A platform has several names, and pays no heed to case."""
    host, path = urls.host(url), url[url.index("/", 8) :]
    name = platforms.platform(host)
    return (name, path.lower()) if name else (host, path)
