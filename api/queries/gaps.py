"""Links to mend, and hosts to crawl next."""

from msgspec import Struct

from api.asking.query import Rows
from crawler.common import urls
from graphbuild.analysis.gaps import BrokenLinks, unvisited_hosts
from graphbuild.snapshot.graph import Graph


class BrokenLink(Struct):
    url: str
    status: int | None
    source: str
    anchor: str


class Unvisited(Struct):
    url: str
    pagerank: float
    in_degree: int
    pages: int


def broken(graph: Graph) -> Rows[BrokenLink]:
    """The links to pages that answered 404 or 410."""
    links = BrokenLinks(graph)

    def read(offset: int, limit: int) -> list[BrokenLink]:
        found = ((graph.node(target), link) for target, link in links.read(offset, limit))
        return [BrokenLink(page.url, page.status, link.url, link.anchor) for page, link in found]

    return Rows(links.total, read)


def discover(graph: Graph) -> Rows[Unvisited]:
    """The best-ranked hosts that are not yet crawled, as a seed list."""
    ids = unvisited_hosts(graph)

    def row(id: int) -> Unvisited:
        host = graph.hosts.node(id)
        ranges = graph.hosts.page_ranges(id)
        leaders = (pages.start + graph.scores[pages.start : pages.stop].argmax() for pages in ranges)
        best = max(leaders, key=graph.scores.item)
        return Unvisited(urls.origin(graph.url(int(best))) + "/", host.pagerank, host.in_degree, host.pages)

    return Rows.each(ids, row)
