"""A crawl of stored pages, by the real loop, with no network and no waiting."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from crawler.crawl import Crawl
from crawler.fetch.request import Failure, Fault, Request
from crawler.reasons import Code
from crawler.settings import CrawlSettings, Strategy
from crawler.storage.capture import Capture
from graphbuild.analysis.archive import Archive
from graphbuild.snapshot.graph import Graph

_NOT_STORED = Failure(Code.NOT_STORED, Fault.LASTING)


class _ArchiveFetcher:
    """The snapshot's pages are the whole web. An alias redirects, and any other URL costs no fetch."""

    concurrency = 1

    def __init__(self, graph: Graph) -> None:
        self._graph, self._archive = graph, Archive(graph)
        self.fetched: list[str] = []

    async def fetch(self, request: Request) -> Capture | Failure:
        if request.robots_for:  # The crawl that stored the pages has obeyed the real one.
            return Capture(request.url, int(time.time()), 404, b"HTTP/1.1 404 Not Found", b"")
        capture = self._archive.of_address(request.url)
        if capture is None and (id := self._graph.node_of(request.url)) not in (
            None,
            self._graph.named(request.url),
        ):
            assert id is not None
            head = f"HTTP/1.1 301 Alias\r\nLocation: {self._graph.url(id)}".encode()
            capture = Capture(request.url, int(time.time()), 301, head, b"")
        if not (capture and capture.is_page_or_redirect):
            return _NOT_STORED
        self.fetched.append(request.url)
        return capture

    async def locate(self, url: str) -> str:
        return ""

    async def wait_for_network(self) -> bool:
        return True


def replay(graph: Graph, seeds: Sequence[str], topic: Path, strategy: Strategy, pages: int = 0) -> list[str]:
    """Return the addresses that `crawl --concurrency 1 --delay 0 --max-pages PAGES` would fetch, in order."""
    fetcher = _ArchiveFetcher(graph)
    scored_for = None if strategy == "breadth-first" else str(topic)  # That order needs no scores.
    settings = CrawlSettings(
        topic=scored_for,
        strategy=strategy,
        scope="all",
        max_pages=pages,
        delay=0,
        min_free=0,
        allow_private=True,
    )

    async def run(scratch: Path) -> None:
        async with Crawl(scratch, settings, fetcher) as crawl:
            crawl.add_seeds(seeds)
            await crawl.run()

    with TemporaryDirectory(prefix="yongyai-") as scratch:
        uvloop.run(run(Path(scratch)))
    return fetcher.fetched
