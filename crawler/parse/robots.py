"""robots.txt, after RFC 9309.

A file is read once, in a worker, in time proportional to its size. Only the rules for our own agent come
out, in a form that is quick to store and to load.
"""

import math
import re
from contextlib import suppress
from urllib.parse import quote_from_bytes

import msgspec
from w3lib.encoding import read_bom

from crawler.common import urls
from crawler.parse.document import AGENT

MAX_BYTES = 512 << 10  # 2.5 asks for at least 500 KiB.
MAX_REDIRECTS = 5  # 2.3.1.2
MAX_AGE_S = 24 * 3600  # 2.4

# Common misspellings and a missing colon are forgiven, as the owner's wish is plain.
_DIRECTIVE = re.compile(
    r"""(?<![^\r\n])[ \t]*+
    (?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di(?:ss?a|as)ll?[oa]w)
      |(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?))
    (?:[ \t]*+:|[ \t])([^\r\n#]*+)""",
    re.IGNORECASE | re.VERBOSE,
)
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*")
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")


class Rules(msgspec.Struct, array_like=True):
    """What one robots.txt allows one agent. Each pattern maps to whether it allows what it matches."""

    delay_s: float = 0.0
    prefixes: dict[str, bool] = {}
    lengths: list[int] = []  # Of the prefixes, longest first.
    wildcards: dict[str, bool] = {}  # The patterns with `*` or `$`.

    def allow(self, url: str) -> bool:
        """2.2.2: the longest pattern that matches decides, and of two as long the one that allows."""
        path = _octets(url[len(urls.origin(url)) :]).replace("*", "%2A").replace("$", "%24")
        prefix = next((path[:length] for length in self.lengths if path[:length] in self.prefixes), "")
        matches = [(len(prefix), self.prefixes.get(prefix, True))]
        matches += [(len(each), allows) for each, allows in self.wildcards.items() if _matches(each, path)]
        return path == "/robots.txt" or max(matches)[1]


def decode(body: bytes) -> str:
    """Return a robots.txt in ASCII. Rules match octets (2.2.2), so other bytes are escaped, not decoded."""
    encoding, bom = read_bom(body)
    if encoding and bom:
        body = body[len(bom) :].decode(encoding, "replace").encode()
    return quote_from_bytes(body.lstrip(b"\xef\xbb\xbf"), safe=bytes(range(1, 128)))


def parse(text: str, agent: str = AGENT) -> Rules:
    """2.2.1: the groups that name the agent count together. Those for `*` count if there is none."""
    groups: dict[str, Rules] = {}
    addressed: set[str] = set()  # By the group at hand: our agent, `*`, both or neither.
    in_heading = False
    for line in _DIRECTIVE.finditer(text):
        value = line[6].strip()
        if line["agent"]:
            if not in_heading:
                addressed, in_heading = set(), True
            token = _PRODUCT_TOKEN.findall(value.lower())[0]
            if token in (agent.lower(), "*"):
                addressed.add(token)
                groups.setdefault(token, Rules())
        elif not line["sitemap"]:
            in_heading = False
            for rules in map(groups.__getitem__, addressed):
                if line["delay"]:
                    _set_delay(rules, value)
                elif value:
                    _add_pattern(rules, value, allows=bool(line["allow"]))
    rules = groups.get(agent.lower()) or groups.get("*") or Rules()
    rules.lengths = sorted(set(map(len, rules.prefixes)), reverse=True)
    return rules


def sitemaps(text: str) -> list[str]:
    return [line[6].strip() for line in _DIRECTIVE.finditer(text) if line["sitemap"]]


def _set_delay(rules: Rules, value: str) -> None:
    with suppress(ValueError):
        if 0 <= float(value) < math.inf:
            rules.delay_s = float(value)


def _add_pattern(rules: Rules, value: str, *, allows: bool) -> None:
    if value.startswith(("http://", "https://")):  # Some owners write the whole URL.
        value = "/" + "".join(value.split("/", 3)[3:])
    pattern = re.sub(r"\$(?!$)", "%24", _octets(value))
    patterns = rules.wildcards if "*" in pattern or "$" in pattern else rules.prefixes
    patterns[pattern] = allows or patterns.get(pattern, False)


def _matches(pattern: str, path: str) -> bool:
    """Take each piece between stars at its first place, which needs no backtracking.

    >>> _matches("/*.php$", "/a.php"), _matches("/*.php$", "/a.php?b"), _matches("/*b*c", "/abcd")
    (True, False, True)
    """
    path += "$"
    first, *others = pattern.split("*")
    if not path.startswith(first):
        return False
    position = len(first)
    for piece in others:
        if (position := path.find(piece, position)) < 0:
            return False
        position += len(piece)
    return True


def _octets(text: str) -> str:
    """Give each byte one spelling. An escaped `/`, `%`, `*` or `$` stays apart from the sign itself."""

    def respell(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return escape[0].upper() if character in "/%*$" else character

    return _ESCAPE.sub(respell, text) if "%" in text else text
