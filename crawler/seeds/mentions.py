"""The web addresses in a piece of text that a person wrote."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from crawler.common import urls
from crawler.common.text import INVISIBLE

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_URL = re.compile(r"""https?://(?:(?![,;|]https?://|\]\()[^\s<>"“”`])+""", re.IGNORECASE)
_FILE_URL_WITH_SPACES = re.compile(r"https?://[^\s/]+/\S*[^\s/](?: [^\s/:]+)+\.(?:html?|php|aspx?|pdf)")
_STARRED = re.compile(r"(?:https?://)?[^\s/*]+/[^\s*]*\*")  # An entity's prefix, alone in its cell.
_WORD = re.compile(r"""[^\s<>"“”'`*,;|()\[\]/]+(?:/[^\s<>"“”`|]*)?""")
_LABEL = r"[^.:/?#@\\=\s,;|]+"
_BARE = re.compile(rf"(?P<host>(?:{_LABEL}\.)+(?P<suffix>{_LABEL})|localhost)(?::\d+)?(?:[/?#].*)?")
_IPV4 = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")

# Top-level domains that, after a single name, far more often end a file's name.
_FILE_SUFFIXES = {"md", "mov", "py", "sh", "zip"}
# RFC 6761 and RFC 6762: in no registry, yet they name hosts.
_RESERVED_SUFFIXES = {"example", "internal", "local", "localhost", "test"}


class BareSeed(str):
    """The address of a seed that was typed without a scheme, whose site may have another spelling."""


def as_seed(text: str) -> str | None:
    address = urls.pasted(text)
    return BareSeed(address) if address and not re.match(r"\W*https?:", text, re.IGNORECASE) else address


def addresses_in(text: str) -> list[str]:
    """The full URLs in the text or, if it has none, its bare host names.

    >>> addresses_in("- [จุฬาฯ](https://www.chula.ac.th/), formerly cu.ac.th")
    ['https://www.chula.ac.th/']
    >>> addresses_in("ku.ac.th, report.pdf, info@ku.ac.th, 2.1.2027, 3.14")
    ['http://ku.ac.th/']
    """
    text = _INVISIBLE.sub("", text)
    if _FILE_URL_WITH_SPACES.fullmatch(text) or (_STARRED.fullmatch(text) and is_address(text)):
        found = [text]
    elif "://" in text:
        found = [url if _is_alone(url, text) else _without_punctuation(url) for url in _URL.findall(text)]
    else:
        found = [word for word in map(_without_punctuation, _WORD.findall(text)) if _is_bare_address(word)]
    return [address for address in map(as_seed, found) if address]


def is_address(text: str) -> bool:
    """Whether the text is an address, rather than words that mention one."""
    text = _INVISIBLE.sub("", text).strip().strip('<>"')
    return bool(_URL.match(text)) or _is_bare_address(text.removeprefix("//"))


def _is_bare_address(word: str) -> bool:
    match = _BARE.fullmatch(word.lower())
    if not match:
        return False
    host, suffix = match["host"], match["suffix"] or "localhost"
    if suffix in _FILE_SUFFIXES and host.count(".") == 1:
        return False
    return _is_top_level(suffix) or bool(_IPV4.fullmatch(host) or _registries().publicsuffix(host))


@lru_cache(maxsize=4096)
def _is_top_level(suffix: str) -> bool:
    """Spares most hosts a look-up of their own. A few domains, such as `za`, are listed only in parts."""
    return suffix in _RESERVED_SUFFIXES or bool(_registries().publicsuffix(suffix))


@cache
def _registries() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)


def _is_alone(url: str, text: str) -> bool:
    """A URL with a line to itself is in no sentence, so a dot that ends its path is its own."""
    return url.count("/") > 2 and url[-1] in ".!" and url in map(str.strip, text.splitlines())


def _without_punctuation(word: str) -> str:
    """Drop what belongs to the sentence, but keep a bracket that the URL itself opened."""
    word = word.rstrip(".,;:!'*|")
    for opening, closing in ("()", "[]"):
        if word.endswith(closing) and word.count(closing) > word.count(opening):
            word = word[:-1].rstrip(".,;")
    return word
