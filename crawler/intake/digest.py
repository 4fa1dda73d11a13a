"""The crawl's work in the parse workers: all that costs processor time in proportion to a body."""

from functools import partial
from pathlib import Path

import msgspec

from crawler.common import urls
from crawler.common.workers import OverLimitError, limits
from crawler.parse import page, robots, sitemap, thai
from crawler.storage import webbase
from crawler.storage.capture import Capture
from crawler.topic.clues import Clues
from crawler.topic.focus import Aim

_REPLAY_BYTES = 4 << 20


class Visit(msgspec.Struct, gc=False):
    """What the frontier needs of a capture, be it fresh or read back from the repository."""

    capture: Capture  # Without its body.
    links: list[str] = []  # Those to follow, but for the redirect.
    redirect: str | None = None
    sites: set[str] = set()  # The other sites that it leads to.
    thai_links: dict[str, list[str]] = {}  # The first few that look Thai, by site.
    is_thai: bool = False
    score: float = 0.0  # For the crawl's topic.
    relevance: float | None = None
    clues: Clues | None = None
    rules: str = ""  # Of a robots.txt.
    sitemaps: list[str] = []
    remark: str = ""  # Why not all of it was read.


Replayed = tuple[list[tuple[Visit, int, int]], int | None]


def digest(captures: list[Capture], aim: Aim | None = None) -> list[tuple[Visit, webbase.Packed]]:
    visits = [read_visit(capture, aim) for capture in captures]
    for visit, capture in zip(visits, captures, strict=True):
        if visit.relevance is not None:
            capture.add_note("Topic", f"{visit.relevance:.4f}")
    return list(zip(visits, map(webbase.pack, captures), strict=True))


def replay(path: Path, aim: Aim | None, start: int, end: int | None = None) -> Replayed:
    """Read some records again. Return each with its offset and end, and where to go on, if anywhere."""
    end = end or start + _REPLAY_BYTES
    records = (record for record in webbase.read(path, start, end) if isinstance(record, webbase.Record))
    ours = (record for record in records if urls.address(record.capture.url) == record.capture.url)
    return [(read_visit(r.capture, aim), r.offset, r.end) for r in ours], webbase.boundary(path, end)


def read_visit(capture: Capture, aim: Aim | None) -> Visit:
    visit = Visit(msgspec.structs.replace(capture, body=b""))
    try:
        if capture.ok and capture.role == "robots":
            _read_robots(capture, visit)
        elif capture.ok and capture.role == "sitemap":
            _read_sitemap(capture, visit)
        else:
            _read_page(page.parse(capture, partial(aim.judge, visit) if aim else None), visit)
    except OverLimitError:
        visit.remark = "defeated the parser"
    return visit


def _read_robots(capture: Capture, visit: Visit) -> None:
    whole_lines = capture.body.rpartition(b"\n")[0] if capture.note("Cut") else capture.body
    visit.rules = robots.decode(whole_lines)
    visit.sitemaps = sitemap.resolve_all(robots.sitemaps(visit.rules), capture.url)


def _read_sitemap(capture: Capture, visit: Visit) -> None:
    with limits():
        addresses, is_index, too_long = sitemap.read(capture)
    visit.sitemaps, visit.links = (addresses, []) if is_index else ([], addresses)
    visit.sites = set(map(urls.site, visit.links)) - {urls.site(capture.url)}
    visit.remark = "sitemap cut: too long" if too_long else ""


def _read_page(parsed: page.Page, visit: Visit) -> None:
    capture = visit.capture
    visit.is_thai = parsed.thai_share >= thai.MIN_SHARE
    links = parsed.links if parsed.follow else {}
    if not parsed.follow:
        visit.remark = "asks not to be followed"
    elif parsed.redirect != capture.url or not capture.ok:  # A page that reloads itself leads nowhere.
        visit.redirect = parsed.redirect
    visit.links = [url for url in links if url != visit.redirect]
    own = urls.origin(capture.url) + "/"
    visit.sites = {urls.site(url) for url in links if not url.startswith(own)}
    beside_thai = [url for url in links if url.startswith(own)] if visit.is_thai else []
    for url in thai.looking_thai(links) + beside_thai:
        if len(of_site := visit.thai_links.setdefault(urls.site(url), [])) < 10:
            of_site.append(url)
