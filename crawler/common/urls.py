"""Canonical URLs.

An *address* is what the crawler fetches: an http or https URL as the WHATWG standard parses it, in
ASCII, without user info, fragment, session id or tracking parameters, and with its escapes in one
spelling. Unless they say otherwise, functions take addresses.
"""

import re
import string
from functools import lru_cache
from urllib.parse import quote

from ada_url import idna_to_unicode, join_url

MAX_URL_LENGTH = 8192  # A Thai letter takes nine characters once escaped.

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# Those that may need respelling. Beyond ASCII they go by runs, since a Thai slug has hundreds.
_ESCAPES = re.compile(r"%[0-7][0-9A-Fa-f]|(?>(?:%[89A-Fa-f][0-9A-Fa-f])+)")
_USER_INFO = re.compile(r"^(https?://)[^/]*@")
# Some names always mean a session. Others do only with a long random value: `sid=12` is a section.
_SESSION_ID = (
    r"(?:phpsessid|jsessionid|aspsessionid\w*|asp\.net_sessionid|moodlesession\w*|oscsid|zenid|cfid|cftoken)(?:=|$)"
    r"|(?:s|s?sid|sess(?:ion)?(?:[_-]?(?:id|key|token))?|[0-9a-f]{32})=(?=[a-z]*+\d)[0-9a-z]{24,128}(?![^/;])"
)
_PATH_SESSION = re.compile(
    rf";(?:{_SESSION_ID})[^/;]*|/\((?:[a-z]\([\w-]+\))*s\([0-9a-z]{{24}}\)(?:[a-z]\([\w-]+\))*\)(?=/)|/\([0-9a-z]{{24}}\)(?=/)",
    re.IGNORECASE,
)
# Those that say where a click came from, and WordPress's link from each comment to the form under it.
_TRACKER = r"utm_[^=]*|(?:fb|g|d|tt|tw|y)clid|msclkid|[gw]braid|igshid|mc_[ce]id|_ga|_gl|replytocom"
# What follows a semicolon stays, since some forums part their parameters by it.
_NOISE_PARAMETER = re.compile(rf"(?:{_SESSION_ID})[^;]*;?|(?:{_TRACKER})(?:=.*|$)", re.IGNORECASE)
_NOISE_HINT = re.compile(
    r"sess|utm_|clid|clkid|braid|igshid|mc_|_g[al]|replytocom|sid|zenid|cfid|cftoken|[0-9a-z]{24}"
)
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
# Most links need no parser: a plain host or none, then no dot segment and nothing to escape or respell.
_PLAIN = re.compile(
    r"""(?:(https?://(?>(?:(?!xn--)[a-z0-9-]++\.)+)[a-z]++/)|(/?)(?!/))
    (?>(?:(?!\.)(?>(?:[\w.~,+=-]++|%[89A-F][0-9A-F])*)(?:/|(?=\?)|\Z))*)
    (\?(?>(?:[\w.~,+=&/-]++|%[89A-F][0-9A-F])*))?""",
    re.VERBOSE | re.ASCII,
)
_FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|zip|rar|jpe?g|png|gif|webp|mp[34])$", re.IGNORECASE)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_NON_ASCII_ESCAPES = re.compile(r"(?>(?:%[89A-F][0-9A-F])+)")


def resolve(href: str, base: str, encoding: str = "utf-8") -> str | None:
    """Return the address of a link, or None for another scheme. Raise ValueError if it is malformed.

    `base` is an address, or empty for none. As in a browser, the path is escaped as UTF-8 and the query
    in the page's own encoding.

    >>> resolve("../ก?q=ก#top", "http://a.test/d/p.html", "cp874")
    'http://a.test/%E0%B8%81?q=%A1'
    """
    plain = _PLAIN.fullmatch(href)
    if (
        plain
        and len(href) + len(base) <= MAX_URL_LENGTH
        and not (plain[3] and _NOISE_HINT.search(href.lower()))
    ):
        if plain[1]:
            return href
        if base and href and href[0] != "?":
            return origin(base) + href if plain[2] else base[: base.partition("?")[0].rindex("/") + 1] + href
    base = base or "about:blank"
    if not href.isascii() and not encoding.startswith("utf"):
        path, mark, query = href.partition("?")
        href = path + mark + _NON_ASCII.sub(lambda text: _escape(text[0], encoding), query)
    url = join_url(base, href).partition("#")[0]
    if not url.startswith(("http://", "https://")):
        return None
    if len(url) > MAX_URL_LENGTH:
        raise ValueError(f"longer than {MAX_URL_LENGTH} characters")
    # Tidying can uncover a dot segment or another escape, so it repeats until nothing changes.
    while (tidy := _tidy(url)) != url:
        url = join_url(base, tidy)
    return url


def as_written(href: str, base: str) -> str:
    """Return the URL that a browser would ask for, which may spell the address in another way."""
    return _USER_INFO.sub(r"\1", join_url(base, href).partition("#")[0])


def address(url: str) -> str | None:
    """Return the address of an absolute URL, or None if it has none.

    >>> address("HTTP://user@Example.AC.TH:80/a/../%7eb?utm_source=x&id=1#top")
    'http://example.ac.th/~b?id=1'
    """
    try:
        return resolve(url, "")
    except ValueError:
        return None


def pasted(text: str) -> str | None:
    """Return the address of a URL as people paste it, taking http where the scheme is left out.

    >>> pasted(" <น้ำ.ไทย:8080> ")
    'http://xn--q3c4c8cq.xn--o3cw4h:8080/'
    """
    text = text.strip().strip('<>"\u200b\ufeff')
    return address(text if _HAS_SCHEME.match(text) else f"http://{text}")


def readable(url: str) -> str:
    """Spell an address for people. `address` turns the result back.

    >>> readable("http://xn--q3c4c8cq.xn--o3cw4h/%E0%B8%81%20?q=%A1")
    'http://น้ำ.ไทย/ก%20?q=%A1'
    """
    if "xn--" in (name := hostname(url)):
        # IDNA splits the vowel sara am in two, which is not how anyone types it.
        spelt = idna_to_unicode(name).replace("\u0e4d\u0e32", "\u0e33")
        if address(f"http://{spelt}/") == f"http://{name}/":  # Not all Punycode stands for a valid name.
            url = url.replace(name, spelt, 1)
    return _NON_ASCII_ESCAPES.sub(_unescape_printable, url)


def readable_name(name: str) -> str:
    """Spell a host, a domain or a site in its own script."""
    return site(readable(f"http://{name}/"))


def readable_node(text: str) -> str:
    """Spell a node of any level: a page's URL, or the name of a host or a domain."""
    if text.startswith(("http://", "https://")):
        return readable(text)
    return readable(f"http://{text}").removeprefix("http://")


def names_a_file(url: str) -> bool:
    """Tell whether it ends as a document, a picture or a recording does."""
    return _FILE.search(url[-5:]) is not None


def node(url: str) -> str:
    """Return an address without its query, which in the paper's graph is its node."""
    return url.partition("?")[0]


def origin(url: str) -> str:
    """Return the scheme, host and port, which is what one robots.txt governs."""
    return url[: url.index("/", 8)]


def site(url: str) -> str:
    """Return the host name and any port, which is what one repository file holds."""
    return url.split("/", 3)[2]


def hostname(url: str) -> str:
    return _split_port(site(url))[0]


def host(url: str) -> str:
    """Return the host as scope rules and the host graph see it: the name without `www.`."""
    name = hostname(url).removesuffix(".")
    return name[4:] if name.startswith("www.") and "." in name[4:] else name


def sort_key(url: str) -> str:
    """Return a key whose bytewise order is that of (reversed host labels, port, scheme, path and query)."""
    cut = url.index("/", 8)
    return _origin_key(url[:cut]) + url[cut:]


def from_sort_key(key: str) -> str:
    labels, _, rest = key.partition("\x01")
    cut = rest.index("/")
    port = f":{int(rest[1:6])}" if cut > 1 else ""
    scheme = "https" if rest[cut - 1] == "1" else "http"
    name = ".".join(reversed(labels.split("\x02")))
    return f"{scheme}://{name}{port}{rest[cut:]}"


@lru_cache(maxsize=16_384)
def _origin_key(origin: str) -> str:
    r"""Lay out: labels joined by \x02; \x01; for a port, `:` and five digits; 0 for http or 1 for https."""
    scheme, _, authority = origin.partition("://")
    name, port = _split_port(authority)
    labels = "\x02".join(reversed(name.split(".")))
    return f"{labels}\x01{':' + port.zfill(5) if port else ''}{int(scheme == 'https')}"


def _split_port(authority: str) -> tuple[str, str]:
    name, colon, port = authority.rpartition(":")
    return (name, port) if colon and port.isdigit() else (authority, "")


def _escape(text: str, encoding: str) -> str:
    return quote(text.encode(encoding, "xmlcharrefreplace"), safe="")


def _tidy(url: str) -> str:
    """Apply the rules that the WHATWG standard lacks."""
    if "@" in url:
        url = _USER_INFO.sub(r"\1", url)
    if "%" in url:
        url = _ESCAPES.sub(_respell, url)
    if ("?" in url or ";" in url or "(" in url) and _NOISE_HINT.search(url.lower()):
        path, mark, query = url.partition("?")
        kept = [part for part in map(_without_noise, query.split("&")) if part is not None]
        start = path.index("/", 8)
        url = path[:start] + _PATH_SESSION.sub("", path[start:]) + (mark + "&".join(kept) if kept else "")
    return url


def _without_noise(parameter: str) -> str | None:
    noise = _NOISE_PARAMETER.match(parameter)
    return parameter[noise.end() :] or None if noise else parameter


def _respell(escapes: re.Match[str]) -> str:
    character = chr(int(escapes[0][1:3], 16))
    return character if character in _UNRESERVED else escapes[0].upper()


def _unescape_printable(escapes: re.Match[str]) -> str:
    # Bytes that are not UTF-8 become surrogates. Like spaces and direction marks, they stay escaped.
    text = bytes.fromhex(escapes[0].replace("%", "")).decode(errors="surrogateescape")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else quote(c, errors="surrogateescape") for c in text)
