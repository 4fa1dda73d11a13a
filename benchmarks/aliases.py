"""Crawl a generated web of known pages under many addresses, and compare its graph with the truth."""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import uvloop

from benchmarks.aliased_web import AliasedWeb
from benchmarks.building import build, columns
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.crawl import Crawl
from crawler.fetch.request import Request
from crawler.settings import CrawlSettings
from crawler.storage.capture import Capture
from graphbuild import Graph

ARTICLES = 200  # Of each site.


class Score(NamedTuple):
    pages: int
    missing_pages: int
    aliases: int  # Addresses in the graph, beyond one for each page.
    unmerged_aliases: int
    false_merges: int  # Aliases that belong to another page than their node's.
    edges: int
    wrong_edges: int  # Missing or made up.


def score(web: AliasedWeb, graph: Graph) -> Score:
    truth = [web.page_of(graph.url(id)) for id in range(graph.num_nodes)]
    aliases = [(id, alias.url) for id in range(graph.num_nodes) for alias in graph.alias_rows(id)]
    false_merges = sum(web.page_of(url) != truth[id] for id, url in aliases)
    unmerged = len(truth) - len(set(truth))
    pages = set(web.pages())
    expected = {(page, target) for page in pages for target, _ in web.links(page) if target != page}
    found = {(truth[id], truth[to]) for id in range(graph.num_nodes) for to in graph.outlinks(id).tolist()}
    return Score(
        len(pages),
        len(pages - set(truth)),
        len(aliases) + unmerged,
        unmerged,
        false_merges,
        len(expected),
        len(expected ^ found),
    )


class _Fetcher:
    """Answers from the generator itself, so that the real loop runs with no server."""

    concurrency = 64

    def __init__(self, web: AliasedWeb) -> None:
        self._web = web
        self.requests: Counter[str] = Counter()

    async def fetch(self, request: Request) -> Capture:
        self.requests[request.role] += 1
        status, html, location = self._web.answer(request.url)
        head = f"HTTP/1.1 {status} X\r\nContent-Type: text/html; charset=utf-8\r\nLocation: {location}"
        return Capture(request.url, int(time.time()), status, head.encode(), html.encode())

    async def locate(self, url: str) -> str:
        return ""

    async def wait_for_network(self) -> bool:
        return True


def crawl(web: AliasedWeb, workspace: Path) -> int:
    """Return the number of requests for pages."""
    fetcher = _Fetcher(web)

    async def run() -> None:
        settings = CrawlSettings(scope="seeds", max_pages=0, delay=0, min_free=0, max_repeats=0)
        async with Crawl(workspace, settings, fetcher) as running:
            running.add_seeds(web.seeds)
            await running.run()

    uvloop.run(run())
    return fetcher.requests["page"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000, help="articles, on sites of 200")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    web = AliasedWeb(options.pages // ARTICLES, ARTICLES, options.seed)
    with scratch() as workspace:
        requests = crawl(web, workspace)
        usage, graph = build(workspace)
        result = score(web, graph)
    row = {name.replace("_", " "): f"{value:,}" for name, value in result._asdict().items()}
    merged = f"{1 - result.unmerged_aliases / result.aliases:.2%}"
    print_table("A web of known pages.", {"": row | {"merged": merged, "requests": f"{requests:,}"}})
    print_table("Its build.", {"": columns(usage)})


if __name__ == "__main__":
    main()
