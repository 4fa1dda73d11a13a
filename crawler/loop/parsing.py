"""The tasks of the crawl's workers. They lie apart, so that a worker starts without loading the loop."""

from pathlib import Path

from crawler.common import urls
from crawler.parse import parsed
from crawler.parse.parsed import ParsedCapture, Score
from crawler.storage import webbase
from crawler.storage.capture import Capture

Batch = list[tuple[ParsedCapture, webbase.Packed]]
ReadBack = tuple[list[tuple[ParsedCapture, int, int]], int | None]


def parse_and_pack(captures: list[Capture], score: Score | None) -> Batch:
    batch = []
    for capture in captures:
        # Most other pages have no alias. One that turns out to have is read again.
        may_have_aliases = "?" in capture.url or capture.note("Depth") in ("0", "1")
        found = parsed.read(capture, score, to_compare=may_have_aliases)
        if found.relevance is not None:
            capture.add_note("Topic", f"{found.relevance:.4f}")
        batch.append((found, webbase.pack(capture)))
    return batch


def read_back(path: Path, start: int, end: int, score: Score | None) -> ReadBack:
    records = (record for record in webbase.read(path, start, end) if isinstance(record, webbase.Record))
    ours = (record for record in records if urls.address(record.capture.url) == record.capture.url)
    found = [(parsed.read(each.capture, score, to_compare=True), each.offset, each.end) for each in ours]
    return found, webbase.boundary(path, end)
