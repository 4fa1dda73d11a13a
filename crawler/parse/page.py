"""What a capture says: its title, its links and how much of it is Thai."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError
from w3lib.encoding import html_to_unicode

from crawler.common import urls
from crawler.common.workers import OverLimitError, limits
from crawler.parse import thai
from crawler.parse.text import anchor_of, line_of
from crawler.storage.capture import REDIRECTS, Capture

MAX_TEXT_LENGTH = 1000  # Of a title or an anchor, in characters.
AGENT = "yongyai"  # The name by which robots rules address us.

_ELEMENTS = "a, area, frame, iframe, meta, base, title, script, style"
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.I | re.S)
_PAGE_RELATIVE = re.compile(r"[\x00- ]*(?:https?:)?[\x00- ]*(?:\?|$)", re.I)
_NOFOLLOW = re.compile(r"\bnofollow\b|(?:^|,)\s*none\b", re.I)
_ADDRESSEE = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:")
_OTHER_SCHEME, _MALFORMED = "other scheme", "malformed"

_Written = tuple[str, LexborNode | None, str | None]  # The href, the element with its anchor, rel.


class Page(msgspec.Struct):
    title: str = ""
    links: dict[str, str] = {}  # Address → its first anchor that is not empty.
    nofollow: set[str] = set()  # Addresses of which every link is nofollow.
    bad_links: int = 0
    cut_texts: int = 0  # Titles and anchors cut to MAX_TEXT_LENGTH.
    thai_share: float = 0.0
    redirect: str | None = None  # The link that is a redirect or a meta refresh.
    follow: bool = True  # False if the page asks robots not to follow its links.


class Document(NamedTuple):
    """A parsed page without its scripts and styles, and its links as they are written."""

    tree: LexborHTMLParser
    html: bytes  # In UTF-8.
    encoding: str  # The page's own.
    base: str
    links: list[_Written]
    refresh: str | None
    title: str


def parse(capture: Capture, read_on: Callable[[Document], None] | None = None) -> Page:
    """Read a 2xx HTML page or a redirect. Raise OverLimitError if the page defeats the parser.

    `read_on` is given an HTML page's document, under the same limits.
    """
    if capture.status in REDIRECTS:
        target = capture.location
        return Page(links={target: ""}, redirect=target) if target else Page(bad_links=1)
    if not (capture.ok and capture.is_html):
        return Page()
    with parser_limits():
        return _parse_html(capture, read_on)


@contextmanager
def parser_limits() -> Iterator[None]:
    """Raise OverLimitError if a page takes too much time or memory."""
    try:
        with limits():
            yield
    except SelectolaxError as error:  # How the parser reports that it ran out of memory.
        raise OverLimitError from error


def _parse_html(capture: Capture, read_on: Callable[[Document], None] | None) -> Page:
    page = Page(follow=not any(map(_forbids_following, capture.headers("X-Robots-Tag"))))
    tree, html, encoding, base, links, refresh, _ = document = read_document(capture, page)
    _add_links(page, links, base, encoding)
    if refresh:
        with suppress(ValueError):
            page.redirect = urls.resolve(refresh, base, encoding)
    if thai.may_occur(html):
        page.thai_share = thai.share((tree.body or tree).text())
    if read_on:
        read_on(document)
    return page


def read_document(capture: Capture, page: Page) -> Document:
    """Parse the HTML, and note its title and robots directives in `page`. Call it under `parser_limits`."""
    encoding, text = html_to_unicode(capture.header("Content-Type"), capture.body, url=capture.url)
    is_utf8 = encoding == "utf-8" and "\ufffd" not in text and not capture.body.startswith(BOM_UTF8)
    html = capture.body if is_utf8 else text.encode()
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    base: str | None = None
    refresh: str | None = None
    links: list[_Written] = []

    for element in tree.css(_ELEMENTS):
        tag = element.tag
        if tag == "a" or tag == "area":
            attributes = element.attributes
            if "href" in attributes:
                links.append((attributes["href"] or "", element, attributes.get("rel")))
        elif tag == "script" or tag == "style":
            element.decompose(recursive=False)  # Code is neither anchor nor text.
        elif tag == "meta":
            if href := _read_meta(element, page):
                links.append((href, None, None))
                refresh = refresh or href
        elif tag == "title":
            if not page.title and element.parent and element.parent.tag in ("head", "body"):  # Not SVG's.
                page.title = _cut(line_of(element), page)
        elif tag == "base":
            base = element.attributes.get("href") if base is None else base
        elif source := element.attributes.get("src"):
            links.append((source, None, None))

    return Document(tree, html, encoding, _base_url(base, capture.url), links, refresh, page.title)


def _read_meta(element: LexborNode, page: Page) -> str | None:
    """Note a robots directive, or return where a refresh leads."""
    attributes = element.attributes
    content = attributes.get("content") or ""
    if (attributes.get("name") or "").lower() in ("robots", AGENT) and _NOFOLLOW.search(content):
        page.follow = False
    if (attributes.get("http-equiv") or "").lower() == "refresh" and (found := _REFRESH.match(content)):
        return found[1] or found[2] or found[3]
    return None


def _forbids_following(robots_tag: str) -> bool:
    if addressee := _ADDRESSEE.match(robots_tag):
        return addressee[1].lower() == AGENT and bool(_NOFOLLOW.search(robots_tag[addressee.end() :]))
    return bool(_NOFOLLOW.search(robots_tag))


def _base_url(href: str | None, url: str) -> str:
    if href:
        with suppress(ValueError):
            return urls.resolve(href, url) or url
    return url


def _add_links(page: Page, links: list[_Written], base: str, encoding: str) -> None:
    """Resolve the links and read their anchors. This is the inner loop of both the crawl and the build."""
    in_directory = _resolved_in(urls.node(base).rpartition("/")[0] + "/", encoding)
    on_this_site = _resolved_in(urls.origin(base), encoding)
    for memo in in_directory, on_this_site:
        if len(memo) > 2048:
            memo.clear()
    on_this_page: dict[str, str] = {}
    anchors, nofollow = page.links, page.nofollow
    for link, element, rel in links:
        href = link.partition("#")[0]
        target = in_directory.get(href) or on_this_site.get(href) or on_this_page.get(href)
        if target is None:
            try:
                target = urls.resolve(href, base, encoding) or _OTHER_SCHEME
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
