"""Finding one URL's captures in the repository."""

from collections.abc import Iterator
from pathlib import Path

from crawler.common import urls
from crawler.storage import webbase
from crawler.storage.capture import Capture


def captures(workspace: Path, url: str, start: int = 0, end: int | None = None) -> Iterator[Capture]:
    """Yield those that begin in a range of the site's file, oldest first. A torn tail is passed over."""
    from crawler.storage import repository  # It loads asyncio, which would slow every command.

    repository.check_format(workspace)
    path = repository.site_path(workspace, urls.site(url))
    if path.exists():
        for record in webbase.read(path, start, end):
            if isinstance(record, webbase.Record) and record.capture.url == url:
                yield record.capture


def capture_at(workspace: Path, url: str, offset: int) -> Capture | None:
    return next(captures(workspace, url, offset, offset + 1), None)
