"""The tasks of the crawl's workers. They lie apart, so that a worker starts without loading the loop."""

from pathlib import Path

from crawler.aliases.spelling import spell
from crawler.common import urls
from crawler.parse import parsed
from crawler.parse.parsed import ParsedCapture, Score
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture
from crawler.storage.precedence import INCONCLUSIVE

Fetched = tuple[Capture, int | None]  # With the offset of the answer that has counted so far, if any.
Batch = list[tuple[ParsedCapture, webbase.Packed | None]]  # None for an answer that is stored already.
ReadBack = tuple[list[tuple[ParsedCapture, int, int]], int | None]


def parse_and_pack(workspace: Path, fetched: list[Fetched], score: Score | None) -> Batch:
    return [_parse_and_pack(workspace, capture, offset, score) for capture, offset in fetched]


def _parse_and_pack(
    workspace: Path, capture: Capture, offset: int | None, score: Score | None
) -> tuple[ParsedCapture, webbase.Packed | None]:
    stored = None if offset is None else repository.capture_at(workspace, capture.url, offset)
    has_changed = stored is not None and stored.digest != capture.digest
    # Most other pages have no alias. One that turns out to have is read again.
    may_have_aliases = "?" in capture.url or spell(capture.url).is_home
    found = parsed.read(capture, score, to_compare=may_have_aliases or has_changed)
    if found.relevance is not None:
        capture.add_note("Topic", f"{found.relevance:.4f}")
    is_news = (
        stored is None or has_changed or capture.says_more_than(stored) or capture.status in INCONCLUSIVE
    )
    if stored and ((capture.status == 304 and capture.role != "robots") or not is_news):
        found.digest = stored.digest
        return found, None
    return found, webbase.pack(capture)


def read_back(path: Path, start: int, end: int, score: Score | None) -> ReadBack:
    records = repository.records(path, start, end)
    ours = (record for record in records if urls.address(record.capture.url) == record.capture.url)
    found = [(parsed.read(each.capture, score, to_compare=True), each.offset, each.end) for each in ours]
    return found, webbase.boundary(path, end)
