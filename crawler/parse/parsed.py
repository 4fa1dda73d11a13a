"""What the crawl needs to know of a capture of any role. This runs in the workers."""

from collections.abc import Callable
from functools import partial

import msgspec

from crawler.common import urls
from crawler.common.workers import OverLimitError, limits
from crawler.parse import page, robots, sitemap, thai
from crawler.reasons import Code, Reason
from crawler.storage.capture import Capture


class ParsedCapture(msgspec.Struct, gc=False):
    capture: Capture  # Without its body.
    links: list[str] = []  # Those to follow, but for the redirect.
    redirect: str | None = None
    sites: set[str] = set()  # The other sites that it leads to.
    thai_links: dict[str, list[str]] = {}  # The first few that look Thai, by site.
    is_thai: bool = False
    score: float = 0.0  # For the crawl's topic.
    relevance: float | None = None
    clues: dict[str, bytes] = {}  # What it says of each link, for the topic.
    rules: str = ""  # Of a robots.txt.
    sitemaps: list[str] = []
    remark: Reason = ""  # Why not all of it was read.


Score = Callable[[ParsedCapture, page.Document], None]  # Fills in what a page means for the topic.


def read(capture: Capture, score: Score | None) -> ParsedCapture:
    parsed = ParsedCapture(msgspec.structs.replace(capture, body=b""))
    try:
        if capture.ok and capture.role == "robots":
            _read_robots(capture, parsed)
        elif capture.ok and capture.role == "sitemap":
            _read_sitemap(capture, parsed)
        else:
            _read_page(page.parse(capture, partial(score, parsed) if score else None), parsed)
    except OverLimitError:
        parsed.remark = Code.DEFEATED_PARSER
    return parsed


def _read_robots(capture: Capture, parsed: ParsedCapture) -> None:
    whole_lines = capture.body.rpartition(b"\n")[0] if capture.note("Cut") else capture.body
    parsed.rules = robots.decode(whole_lines)
    parsed.sitemaps = sitemap.resolve_all(robots.sitemaps(parsed.rules), capture.url)


def _read_sitemap(capture: Capture, parsed: ParsedCapture) -> None:
    with limits():
        addresses, is_index, too_long = sitemap.read(capture)
    parsed.sitemaps, parsed.links = (addresses, []) if is_index else ([], addresses)
    parsed.sites = set(map(urls.site, parsed.links)) - {urls.site(capture.url)}
    parsed.remark = Code.LONG_SITEMAP if too_long else ""


def _read_page(found: page.Page, parsed: ParsedCapture) -> None:
    capture = parsed.capture
    parsed.is_thai = found.thai_share >= thai.MIN_SHARE
    links = found.links if found.follow else {}
    if not found.follow:
        parsed.remark = Code.NOFOLLOW
    elif found.redirect != capture.url or not capture.ok:  # A page that reloads itself leads nowhere.
        parsed.redirect = found.redirect
    parsed.links = [url for url in links if url != parsed.redirect]
    own = urls.origin(capture.url) + "/"
    parsed.sites = {urls.site(url) for url in links if not url.startswith(own)}
    beside_thai = [url for url in links if url.startswith(own)] if parsed.is_thai else []
    for url in thai.looking_thai(links) + beside_thai:
        if len(of_site := parsed.thai_links.setdefault(urls.site(url), [])) < 10:
            of_site.append(url)
