"""The text around the link that gave an edge its anchor. This parses crawled pages, so run it in a worker."""

from crawler.common.workers import OverLimitError
from crawler.parse import prose
from crawler.parse.prose import PlacedLink
from crawler.storage.capture import REDIRECTS
from graphbuild.analysis.archive import Archive
from graphbuild.snapshot.graph import Graph

WIDTH = 120  # Characters on either side.

Surroundings = tuple[str, str, str]  # The text before, the text after, and why there is none if so.


def surroundings(graph: Graph, edges: list[tuple[int, int]]) -> list[Surroundings]:
    archive = Archive(graph)
    return [_of_edge(graph, archive, source, target) for source, target in edges]


def _of_edge(graph: Graph, archive: Archive, source: int, target: int) -> Surroundings:
    if graph.node(source).status is None:
        return "", "", "from a link list, which has no text"
    anchor = graph.link(source, target).anchor
    reason = "the page is no longer where the build found it"
    for capture in archive.captures(source):
        if capture.status in REDIRECTS:
            address = None if anchor else capture.location
            if address and (graph.named(address) == target or archive.credited(address) == target):
                return "", "", "a redirect"
        elif capture.ok and capture.is_html:
            try:
                text = prose.read(capture)
            except OverLimitError:
                reason = "the page defeats the parser"
                continue
            if link := _choose(
                [link for link in text.links if link.anchor == anchor], graph, archive, target
            ):
                return *text.around(link, WIDTH), ""
            reason = reason if anchor else "a frame or a refresh, which has no text"
    return "", "", "the search of the stored pages reached its limit" if archive.exhausted else reason


def _choose(links: list[PlacedLink], graph: Graph, archive: Archive, target: int) -> PlacedLink | None:
    """The first link that counts for the target. Redirects are read only when there is doubt."""
    direct = [link for link in links if graph.named(link.address) == target]
    if len({link.address for link in direct}) == 1:
        return direct[0]
    return next((link for link in direct + links if archive.credited(link.address) == target), None)
