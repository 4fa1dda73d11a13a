"""What a capture says: its title, its links, how much of it is Thai, and what tells it from other pages."""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

import msgspec

from crawler.aliases.comparison import MISSING, Fingerprint
from crawler.aliases.spelling import ORIGIN, differing_traits
from crawler.common import urls
from crawler.common.domains import domain
from crawler.parse import directives, obstacles, thai
from crawler.parse.document import (
    Document,
    Written,
    parser_limits,
    read_document,
    read_refresh,
    refresh_headers,
    resolve_or_none,
)
from crawler.parse.fingerprint import fingerprint
from crawler.parse.text import anchor_of
from crawler.storage.capture import REDIRECTS, Capture, escape_raw_bytes
from crawler.storage.precedence import INCONCLUSIVE

MAX_TEXT_LENGTH = 1000  # Of a title or an anchor, in characters.

_PAGE_RELATIVE = re.compile(r"[\x00- ]*+(?:https?:)?[\x00- ]*+(?:\?|$)", re.I)
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>\s*;\s*rel\s*=\s*["']?canonical\b""", re.I)
# An e-mail address or a piece of script, written so that it looks like a path or a host.
_NO_PAGE = re.compile(
    r"""\s*(?:https?:)?/{0,2}(?:
        [\w.+-]++@(?>(?:[\w-]++\.)+)(?!(?:png|jpe?g|gif|webp|svg|html?|php|aspx?|pdf|js|css)$)[a-z]{2,}/?\s*$
        | mail\ ?to\W | javascript(?:[:;(]|\.void) | void\( )
    | .*?(?:/cdn-cgi/l/email-protection | /mailto:.*@ | \{\{ | \$\{ | <[?%] | ['"]\ ?\+.+\+\ ?['"])""",
    re.I | re.VERBOSE,
)
_NO_PAGE_MARKS = *"@(;{<'\"", "-cgi/"  # Each of them has one.
_HREF = itemgetter(0)
_OTHER_SCHEME, _MALFORMED = "other scheme", "malformed"


class Page(msgspec.Struct):
    title: str = ""
    links: dict[str, str] = {}  # Address → its first anchor that is not empty.
    nofollow: set[str] = set()  # Addresses of which every link is nofollow.
    bad_links: int = 0
    cut_texts: int = 0  # Titles and anchors cut to MAX_TEXT_LENGTH.
    thai_share: float = 0.0
    redirect: str | None = None  # The link that a browser follows by itself.
    follow: bool = True  # False if the page asks robots not to follow its links.
    index: bool = True  # False if it asks them not to list it in search results.
    snippet: int = directives.ANY_SNIPPET  # The most characters of its text that such a result may show.
    is_challenge: bool = False  # A firewall asks for proof that we are no robot.
    fingerprint: Fingerprint | None = Fingerprint()  # None if it was not asked for.
    canonical: str | None = None  # The address that it calls its own, if that is in its domain.
    hop: int = 0  # The traits in which `redirect` differs from its address, if it differs in nothing else.


ReadOn = Callable[[Page, Document | None], None]


def parse(
    capture: Capture, read_on: ReadOn = lambda page, document: None, *, to_follow: bool = False
) -> Page:
    """Read a 2xx answer or a redirect. Raise OverLimitError if the page defeats the parser.

    `read_on` is given the result, and an HTML page's document, under the same limits. If the links are
    only `to_follow`, a page gets no fingerprint, and its anchors are read only where they may be Thai.
    """
    if capture.ok and capture.is_html and not _is_download(capture):
        with parser_limits():
            document = read_document(capture)
            read_on(page := _of_document(capture, document, to_follow=to_follow), document)
        return page
    page = Page(is_challenge=not capture.is_page_or_redirect and obstacles.is_challenge(capture, None))
    if capture.status in REDIRECTS:
        page.redirect = capture.location
        page.links, page.bad_links = ({page.redirect: ""}, 0) if page.redirect else ({}, 1)
        page.hop = differing_traits(capture.url, page.redirect) if page.redirect else 0
    elif capture.status >= 400 and capture.status not in INCONCLUSIVE:
        page.fingerprint = Fingerprint(MISSING)
    elif capture.ok:
        page.index = directives.read(capture, []).listed
        for _, href in filter(None, map(read_refresh, refresh_headers(capture))):
            _add_links(page, [(href, None, None)], capture.url, "utf-8")
        page.redirect = next(iter(page.links), None)
    read_on(page, None)
    return page


def _is_download(capture: Capture) -> bool:
    """A browser saves such a file instead of showing it, and its relative links then lead nowhere."""
    return (capture.header("Content-Disposition") or "").lower().startswith("attachment")


def _of_document(capture: Capture, document: Document, *, to_follow: bool) -> Page:
    follow, index, snippet = directives.read(capture, document.directives)
    page = Page(follow=follow, index=index, snippet=snippet)
    page.title = _cut(document.title, page)
    if obstacles.is_challenge(capture, document):
        page.is_challenge = True  # Its links are the firewall's, and not the site's.
        return page
    may_be_thai, links = thai.may_occur(document.html), document.links
    if to_follow and not may_be_thai:
        links = [(href, None, None) for href in {link.partition("#")[0]: None for link, _, _ in links}]
    _add_links(page, links, document.base, document.encoding)
    # A script may do its work only now and then, so it sends the browser on only from a page with no choice.
    if href := document.refresh or (len(page.links.keys() - {capture.url}) == 1 and document.jump):
        page.redirect = resolve_or_none(href, document.base, document.encoding)
    # A page that sends us on to `/index.php` may be a splash page, unlike one that sends it to https.
    if page.redirect and not (traits := differing_traits(capture.url, page.redirect)) & ~ORIGIN:
        page.hop = traits
    text = ""
    if may_be_thai or not to_follow:
        text = (document.tree.body or document.tree).text(separator="\0", strip=True, skip_empty=True)
        page.thai_share = thai.share(text) if may_be_thai else 0.0
    if to_follow:
        page.fingerprint = None
    elif not capture.is_broken_off:
        page.fingerprint = fingerprint(capture.url, document, text, page.links, may_be_thai=may_be_thai)
        page.canonical = _canonical(capture, document)
    return page


def _canonical(capture: Capture, document: Document) -> str | None:
    href = None
    if any(map(document.html.__contains__, (b"anonical", b"ANONICAL"))) and (head := document.tree.head):
        element = head.css_first("link[rel~=canonical i]")
        href = element.attributes.get("href") if element else None
    if (
        not href
        and b"canonical" in capture.head
        and (link := _CANONICAL_HEADER.search(",".join(capture.headers("Link"))))
    ):
        href = escape_raw_bytes(link[1])
    if not (href and (url := resolve_or_none(href, document.base, document.encoding))):
        return None
    own, named = urls.host(capture.url), urls.host(url)
    return url if own == named or domain(own) == domain(named) else None


def _add_links(page: Page, links: list[Written], base: str, encoding: str) -> None:
    """Resolve the links and read their anchors. This is the inner loop of both the crawl and the build."""
    in_directory = _resolved_in(urls.node(base).rpartition("/")[0] + "/", encoding)
    on_this_site = _resolved_in(urls.origin(base), encoding)
    for memo in in_directory, on_this_site:
        if len(memo) > 2048:
            memo.clear()
    on_this_page: dict[str, str] = {}
    anchors, nofollow = page.links, page.nofollow
    hrefs = "".join(map(_HREF, links))
    may_be_odd = any(map(hrefs.__contains__, _NO_PAGE_MARKS))
    for link, element, rel in links:
        href = link.partition("#")[0]
        target = in_directory.get(href) or on_this_site.get(href) or on_this_page.get(href)
        if target is None:
            try:
                is_no_page = (
                    may_be_odd and any(map(href.__contains__, _NO_PAGE_MARKS)) and _NO_PAGE.match(href)
                )
                target = _OTHER_SCHEME if is_no_page else urls.resolve(href, base, encoding) or _OTHER_SCHEME
            except ValueError:
                target = _MALFORMED
            if href.startswith(("/", "http://", "https://")):
                on_this_site[href] = target
            else:
                is_page_relative = ("?" in href or "/" not in href) and _PAGE_RELATIVE.match(href)
                (on_this_page if is_page_relative else in_directory)[href] = target
        if target is _OTHER_SCHEME or target is _MALFORMED:
            page.bad_links += target is _MALFORMED
            continue
        if rel and "nofollow" in rel.lower():
            if target not in anchors:
                nofollow.add(target)
        elif nofollow:
            nofollow.discard(target)
        if not anchors.get(target):
            anchor = anchor_of(element) if element is not None else ""
            if anchor:
                anchors.pop(target, None)  # So that addresses which merge into one node keep the first text.
            anchors[target] = anchor if len(anchor) <= MAX_TEXT_LENGTH else _cut(anchor, page)
    if not page.follow:
        nofollow.update(anchors)


@lru_cache(maxsize=128)
def _resolved_in(place: str, encoding: str) -> dict[str, str]:
    """Return the memo of resolved hrefs for a directory or an origin, whose pages share most links."""
    return {}


def _cut(text: str, page: Page) -> str:
    page.cut_texts += len(text) > MAX_TEXT_LENGTH
    return text[:MAX_TEXT_LENGTH]
