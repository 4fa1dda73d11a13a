"""Visits that left no page to store. Many share one record, at a few bytes each. See docs/formats.md."""

import re
from collections.abc import Sequence
from enum import StrEnum

import msgspec

from crawler.common import urls
from crawler.storage.capture import Capture

ROLE = "visits"
MAX_LISTED = 1000  # In one record.

_LINE = re.compile(rb"^(same|void|missed|forbidden)\t(-?\d{1,19})\t([0-7]?[0-9a-f]{1,15})\t(\S+)$", re.M)


class Kind(StrEnum):
    SAME = "same"  # The URL gave again the answer that has this digest.
    VOID = "void"  # Its answer with this digest only stood in for the page, as a maintenance page does.
    MISSED = "missed"  # A round of refreshing got no page from it.
    FORBIDDEN = "forbidden"  # robots.txt no longer allows it.


class Visit(msgspec.Struct, gc=False, frozen=True):
    url: str
    date: int
    kind: Kind
    detail: int = 0  # The digest, or for a miss any HTTP status.


def to_record(visits: Sequence[Visit]) -> Capture:
    """The visits must be of one site."""
    lines = (f"{visit.kind}\t{visit.date}\t{visit.detail:x}\t{visit.url}\n" for visit in visits)
    url = f"{urls.origin(visits[0].url)}/.yongyai-visits"
    record = Capture(url, visits[-1].date, 304, b"HTTP/1.1 304 Not Modified", "".join(lines).encode())
    record.add_note("Role", ROLE)
    return record


def listed_in(record: Capture) -> list[Visit]:
    """A record speaks only of its own site."""
    site = urls.site(urls.address(record.url) or "http:///")
    return [
        Visit(address, int(date), Kind(kind.decode()), int(detail, 16))
        for kind, date, detail, url in _LINE.findall(record.body)
        if (address := urls.address(url.decode(errors="replace"))) and urls.site(address) == site
    ]
