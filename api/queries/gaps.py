"""Links to mend, and hosts to crawl next."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from api.asking.query import Rows
from crawler.common import urls
from graphbuild.analysis.gaps import BrokenLinks, unlisted_sites, unvisited_hosts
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


class Unlisted(Struct):
    """Its first two fields are those of entities.csv."""

    name: str
    url: str
    entities: int  # The listed ones that link to it.
    links: int
    pagerank: float


def broken(graph: Graph) -> Rows[BrokenLink]:
    """The links to pages that answered 404 or 410."""
    links = BrokenLinks(graph)

    def read(offset: int, limit: int) -> list[BrokenLink]:
        found = ((graph.node(target), link) for target, link in links.read(offset, limit))
        return [BrokenLink(page.url, page.status, link.url, link.anchor) for page, link in found]

    return Rows(links.total, read)


def discover(
    graph: Graph,
    level: Annotated[
        Literal["host", "entity"], Meta(description="Hosts to crawl, or sites to add to entities.csv.")
    ] = "host",
) -> Rows[Unvisited | Unlisted]:
    """The best-ranked hosts not yet crawled, or the unlisted sites that most entities link to."""
    if level == "entity":
        return _unlisted(graph)
    ids = unvisited_hosts(graph)

    def row(id: int) -> Unvisited:
        host = graph.hosts.node(id)
        ranges = graph.hosts.page_ranges(id)
        leaders = (pages.start + graph.scores[pages.start : pages.stop].argmax() for pages in ranges)
        best = max(leaders, key=graph.scores.item)
        return Unvisited(urls.origin(graph.url(int(best))) + "/", host.pagerank, host.in_degree, host.pages)

    return Rows.each(ids, row, Unvisited)


def _unlisted(graph: Graph) -> Rows[Unvisited | Unlisted]:
    entities, (ids, counts) = graph.entities, unlisted_sites(graph)

    def row(place: int) -> Unlisted:
        id, links = ids.item(place), entities.in_link_counts(ids[place : place + 1]).item()
        return Unlisted(
            entities.label(id), entities.url(id), counts.item(place), links, entities.scores.item(id)
        )

    return Rows.each(range(len(ids)), row, Unlisted)
