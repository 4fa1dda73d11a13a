"""The crawl's work in the parse workers: all that costs processor time in proportion to a body."""

from pathlib import Path

import msgspec

from crawler import page, robots, urls, webbase
from crawler.capture import Capture
from crawler.workers import OverLimitError

_REPLAY_BYTES = 4 << 20


class Visit(msgspec.Struct, gc=False):
    """What the frontier needs of a capture, be it fresh or read back from the repository."""

    capture: Capture  # Without its body.
    links: list[str] = []  # Those to follow.
    redirect: str | None = None
    rules: str = ""  # Of a robots.txt.
    defeated: bool = False


def digest(captures: list[Capture]) -> list[tuple[Visit, webbase.Packed]]:
    return [(_visit(capture), webbase.pack(capture)) for capture in captures]


def replay(path: Path, start: int, end: int | None = None) -> tuple[list[tuple[Visit, int, int]], int | None]:
    """Read some records again. Return each with its offset and end, and where to go on, if anywhere."""
    end = end or start + _REPLAY_BYTES
    records = (record for record in webbase.read(path, start, end) if isinstance(record, webbase.Record))
    visits = [
        (_visit(r.capture), r.offset, r.end) for r in records if urls.address(r.capture.url) == r.capture.url
    ]
    return visits, webbase.boundary(path, end)


def _visit(capture: Capture) -> Visit:
    visit = Visit(msgspec.structs.replace(capture, body=b""))
    if capture.role == "robots" and capture.ok:
        whole_lines = capture.body.rpartition(b"\n")[0] if capture.note("Cut") else capture.body
        visit.rules = robots.decode(whole_lines)
        return visit
    try:
        parsed = page.parse(capture)
    except OverLimitError:
        visit.defeated = True
        return visit
    visit.redirect = parsed.redirect
    visit.links = list(parsed.links) if parsed.follow else []
    return visit
