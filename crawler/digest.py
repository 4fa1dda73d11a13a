"""The crawl's work in the parse workers: all that costs processor time in proportion to a body."""

from pathlib import Path

import msgspec

from crawler import page, robots, sitemap, thai, urls, webbase
from crawler.capture import Capture
from crawler.workers import OverLimitError, limits

_REPLAY_BYTES = 4 << 20


class Visit(msgspec.Struct, gc=False):
    """What the frontier needs of a capture, be it fresh or read back from the repository."""

    capture: Capture  # Without its body.
    links: list[str] = []  # Those to follow, but for the redirect.
    redirect: str | None = None
    sites: set[str] = set()  # The other sites that it leads to.
    thai_links: dict[str, list[str]] = {}  # The first few that look Thai, by site.
    is_thai: bool = False
    rules: str = ""  # Of a robots.txt.
    sitemaps: list[str] = []
    remark: str = ""  # Why not all of it was read.


def digest(captures: list[Capture]) -> list[tuple[Visit, webbase.Packed]]:
    return [(_visit(capture), webbase.pack(capture)) for capture in captures]


def replay(path: Path, start: int, end: int | None = None) -> tuple[list[tuple[Visit, int, int]], int | None]:
    """Read some records again. Return each with its offset and end, and where to go on, if anywhere."""
    end = end or start + _REPLAY_BYTES
    records = (record for record in webbase.read(path, start, end) if isinstance(record, webbase.Record))
    ours = (record for record in records if urls.address(record.capture.url) == record.capture.url)
    return [(_visit(r.capture), r.offset, r.end) for r in ours], webbase.boundary(path, end)


def _visit(capture: Capture) -> Visit:
    visit = Visit(msgspec.structs.replace(capture, body=b""))
    role = capture.role if capture.ok else "page"
    try:
        {"robots": _read_robots, "sitemap": _read_sitemap}.get(role, _read_page)(capture, visit)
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


def _read_page(capture: Capture, visit: Visit) -> None:
    parsed = page.parse(capture)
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
