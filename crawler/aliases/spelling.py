"""The parts of an address that may be written in several ways without naming another page.

Addresses with one *stem* differ at most in their *traits* and their parameters. Whether those matter is for
the evidence to say.
"""

import re
from collections.abc import Container
from typing import NamedTuple
from urllib.parse import unquote

from xxhash import xxh3_64_intdigest

INDEX_NAMES = (
    "index.html", "index.php", "index.htm", "default.aspx", "index.asp", "index.aspx", "index.jsp",
    "index.shtml", "index.cfm", "index.cgi", "default.asp", "default.htm", "default.html",
)  # fmt: skip

# A trait is a bit. Each index name has one too. Snapshots and crawls store them, so none may move.
HTTPS, WWW, SLASH = 1, 2, 4
ORIGIN = HTTPS | WWW
ALL_TRAITS = 0xFFFF
INDEXES = ALL_TRAITS & ~(ORIGIN | SLASH)
_INDEX_TRAITS = {name: 8 << place for place, name in enumerate(INDEX_NAMES)}
# Marks that a path may hold plain or escaped, and that every server reads alike.
EITHER_WAY = r"[!$'()*,:@]|%(?:2[14789AC]|3A|40)"
_ESCAPED_MARK = re.compile(EITHER_WAY.partition("|")[2])


class Spelling(NamedTuple):
    host: str  # With any port, and without `www.`.
    path: str  # Without a final slash or index name, so a home page's is empty.
    traits: int
    parameters: tuple[str, ...]  # In the order of their names.

    @property
    def stem(self) -> str:
        return self.host + self.path

    @property
    def is_home(self) -> bool:
        return not self.path and not self.parameters

    def key(self, idle_traits: int = ALL_TRAITS, rules: Container[str] = ()) -> int:
        """Return a number that is the same for all addresses which differ only in what is idle."""
        kept = "&".join(without_idle(self.parameters, rules))
        return digest(f"{self.host}{self.path} {self.traits & ~idle_traits} {kept}")


def spell(address: str) -> Spelling:
    """
    >>> spell("https://www.a.test/news/?page=2&id=1")
    Spelling(host='a.test', path='/news', traits=7, parameters=('id=1', 'page=2'))
    """
    place, _, query = address.partition("?")
    cut = place.index("/", 8)
    scheme, _, host = place[:cut].partition("://")
    traits = HTTPS if scheme == "https" else 0
    if host.startswith("www.") and "." in host[4:]:
        host, traits = host[4:], traits | WWW
    path = place[cut:]
    if "%2" in path or "%3A" in path or "%40" in path:
        path = _ESCAPED_MARK.sub(lambda escape: unquote(escape[0]), path)
    folder, _, name = path.rpartition("/")
    if not name or name.lower() in _INDEX_TRAITS:
        path, traits = folder, traits | SLASH | _INDEX_TRAITS.get(name.lower(), 0)
    parameters = tuple(sorted(filter(None, query.split("&")), key=name_of)) if query else ()
    return Spelling(host.removesuffix("."), path, traits, parameters)


def differing_traits(address: str, other: str) -> int:
    """Return the traits in which two addresses differ, or 0 if they differ in anything else."""
    one, two = spell(address), spell(other)
    return one.traits ^ two.traits if (one.stem, one.parameters) == (two.stem, two.parameters) else 0


def origins(host: str) -> list[str]:
    return [f"{scheme}://{www}{host}" for scheme in ("https", "http") for www in ("", "www.")]


def name_of(parameter: str) -> str:
    """Return the rule that covers a parameter whatever its value. The parameter itself is the narrower rule.

    >>> name_of("page=2"), name_of("1700000000")
    ('&page', '&')
    """
    return "&" + parameter[: max(parameter.find("="), 0)]


def without_idle(parameters: tuple[str, ...], rules: Container[str]) -> tuple[str, ...]:
    if not rules:
        return parameters
    return tuple(each for each in parameters if each not in rules and name_of(each) not in rules)


def digest(text: str) -> int:
    """Return 63 bits, which fit a signed integer in SQLite and numpy."""
    return xxh3_64_intdigest(text.encode()) >> 1
