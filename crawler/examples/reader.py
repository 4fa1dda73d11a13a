"""Reading the pages that a topic is trained or tried on, from files or from the web."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from crawler.common.errors import FormatError, YongyaiError
from crawler.common.workers import OverLimitError, Workers
from crawler.crawl import Crawl
from crawler.parse import page
from crawler.reasons import Code, words
from crawler.report import reading
from crawler.seeds import tables
from crawler.settings import CrawlSettings
from crawler.storage import repository
from crawler.storage.capture import NO_DATE, Capture
from crawler.topic.model import page_text, page_words

MAX_FILE_BYTES = 8 << 20  # The rest of a file is not read.

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")


class Example(NamedTuple):
    name: str  # A path, or a URL as it was given.
    text: str = ""
    links: Sequence[str] = ()
    url: str = ""  # Where it was found, after any redirects.
    failure: str = ""


class Reader:
    """Parses in `workers`, and fetches with the crawler, into the workspace `scratch`."""

    def __init__(self, workers: Workers, scratch: Path, settings: CrawlSettings) -> None:
        self.workers, self._scratch = workers, scratch
        self._settings = msgspec.structs.replace(
            settings, scope="all", max_depth=0, max_pages=0, refresh=False, topic=None, strategy=None
        )

    def read(self, path: Path) -> list[Example]:
        """Read a file, or all the files under a folder but the hidden ones."""
        files = [path]
        if path.is_dir():
            visible = (f for f in path.rglob("*") if not any(p[0] == "." for p in f.relative_to(path).parts))
            files = sorted(filter(Path.is_file, visible))
        return list(self.workers.map(_from_file, files))

    def fetch(self, addresses: Sequence[str]) -> list[Example]:
        asyncio.run(self._crawl(addresses))
        with reading(self._scratch) as report:
            fates = {fate.seed: fate for fate in report.seeds()}
            examples = []
            for url in addresses:
                fate = fates.get(url)
                entry = report.entry(fate.end if fate else url)
                is_page = not fate or (
                    fate.outcome in ("fetched", "dead end") and fate.reason != Code.CHALLENGE
                )
                if entry and entry.offset is not None and is_page:
                    examples.append(
                        self.workers.submit(_from_store, self._scratch, url, entry.url, entry.offset)
                    )
                else:
                    failure = (words(fate.reason) or fate.outcome) if fate else "not fetched"
                    examples.append(self.workers.submit(Example, url, failure=failure))
        return [example.result() for example in examples]

    async def _crawl(self, addresses: Sequence[str]) -> None:
        if any(self._scratch.iterdir()):
            await asyncio.sleep(self._settings.delay)  # The last crawl may just have asked the same hosts.
        async with Crawl(self._scratch, self._settings) as crawl:
            crawl.add_seeds(addresses)
            if (await crawl.run()).ended == "offline":
                raise YongyaiError("the network was down for longer than --max-outage; try again later")


def from_capture(name: str, capture: Capture) -> Example:
    if not (capture.ok and capture.is_html):
        return Example(name, failure="not an HTML page" if capture.ok else f"HTTP {capture.status}")
    try:
        return _if_worded(name, page_text(capture))
    except OverLimitError:
        return Example(name, failure="defeated the parser")


def _from_store(workspace: Path, name: str, url: str, offset: int) -> Example:
    """Only a fetched page needs its links, for a random walk to follow."""
    if (capture := repository.capture_at(workspace, url, offset)) is None:
        return Example(name, failure="not stored")
    example = from_capture(name, capture)._replace(url=url)
    with suppress(OverLimitError):
        if not example.failure and (parsed := page.parse(capture)).follow:
            return example._replace(links=list(parsed.links))
    return example


def _from_file(path: Path) -> Example:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES)
        text = tables.decode(data, str(path))
    except OSError as error:
        return Example(str(path), failure=error.strerror or "unreadable")
    except FormatError:
        return Example(str(path), failure="neither HTML nor text")
    capture = Capture("http://example.th/", NO_DATE, 200, b"", data)  # The address suggests Thai encodings.
    if path.suffix.lower() in _HTML_SUFFIXES:
        capture.head = b"\nContent-Type: text/html"
    if capture.is_html:
        return from_capture(str(path), capture)
    if data.startswith(b"%PDF"):
        return Example(str(path), failure="neither HTML nor text")
    return _if_worded(str(path), text)


def _if_worded(name: str, text: str) -> Example:
    return Example(name, text) if page_words(text) else Example(name, failure="no text")
