"""Addresses that only lead to another, and the pages that stand in for what a visitor may not see."""

import re
from urllib.parse import unquote

from crawler.aliases.spelling import Spelling, spell
from crawler.common import urls

SHORTENERS = frozenset({
    "amzn.to", "bit.ly", "bitly.com", "bitly.ws", "buff.ly", "citly.me", "cutt.ly", "dlvr.it", "fb.me",
    "goo.gl", "is.gd", "j.mp", "kku.world", "cmu.to", "lnkd.in", "moph.cc", "ow.ly", "rb.gy", "rebrand.ly",
    "s.id", "shorturl.asia", "shorturl.at", "t.co", "t.ly", "tiny.cc", "tinyurl.com", "v.gd", "wp.me",
})  # fmt: skip

_WRAPPER_PATH = re.compile(
    r"(?:/(?:url|l|out|outlink|away|go|goto|jump|leave|exit|click|link|linkfilter|external|redir|redirect)"
    r"(?:\.\w{2,4})?/?|\.safelinks\.protection\.outlook\.com/)$",
    re.IGNORECASE,
)
_WRAPPED = re.compile(
    r"[?&](?:q|u|url|uddg|to|link|goto|target|dest|destination|redirect)=(https?(?::|%3A)[^&]+)",
    re.IGNORECASE,
)
_CARRIED = re.compile(r"(?://([^/?&#\s]++)|=(?=/(?!/)))([^?&#\s]*+)")
_STAND_IN = re.compile(
    r"[/=:](?:(?:wp-|user|service|member_?)?(?:log|sign)[-_]?(?:in|on)|authenticate|authorize|error|maintenance"
    r"|(?:page[-_]?)?not[-_]?found|(?:access[-_]?)?denied|forbidden|(?:error[-_]?)?40[134](?=\.))"
    r"(?:\.\w{2,5})?/?(?:[?&]|$)",
    re.IGNORECASE,
)
_RANDOM = re.compile(r"[/=:?]random(?:[-_]?(?:page|post|article))?(?:\.\w{2,4})?/?(?:[?&=]|$)", re.IGNORECASE)


def unwrap(address: str) -> str | None:
    """Return the page of another site to which a wrapper sends the visitor.

    >>> unwrap("https://www.google.com/url?sa=D&q=https%3A%2F%2Fa.test%2F%3Fid%3D1")
    'https://a.test/?id=1'
    >>> unwrap("https://www.facebook.com/sharer.php?u=https%3A%2F%2Fa.test%2F")
    """
    if "=http" not in address or not _WRAPPER_PATH.search(urls.node(address)):
        return None
    wrapped = _WRAPPED.search(address)
    target = urls.address(unquote(wrapped[1], errors="backslashreplace")) if wrapped else None
    return target if target and urls.host(target) != urls.host(address) else None


def unwrapped(address: str) -> str:
    """Return the address inside all its wrappers, which is itself if it has none."""
    while target := unwrap(address):
        address = target
    return address


def carries(address: str, other: Spelling) -> bool:
    """Tell whether an address has another in its query, as a login form has the way back.

    >>> [carries(f"http://a.test/in?to={to}", spell("http://a.test/m/1")) for to in ("%2Fm%2F1", "/m/12")]
    [True, False]
    """
    query = address.partition("?")[2]
    if "/" not in query and "%2F" not in query:
        return False
    for host, path in _CARRIED.findall(unquote(unquote(query))):
        inner = spell(f"http://{host or other.host}{path or '/'}")
        if (inner.host, inner.path) == (other.host, unquote(other.path)):
            return True
    return False


def leads_anywhere(address: str) -> bool:
    """Tell whether an address is a link to a random page, such as `Special:Random`."""
    return _RANDOM.search(address, address.index("/", 8)) is not None


def is_named_like_a_stand_in(address: str) -> bool:
    """Tell whether an address is that of a login form or an error page.

    >>> paths = "login?next=/1", "404.html", "news/404"
    >>> [is_named_like_a_stand_in(f"http://a.test/{path}") for path in paths]
    [True, True, False]
    """
    return _STAND_IN.search(address, address.index("/", 8)) is not None
