"""Questions about a page's links."""

from functools import partial

from api.lookup import Url, find
from api.query import Rows
from graphbuild.graph import Anchor, Graph, Link


def outlinks(graph: Graph, url: Url) -> Rows[Link]:
    """Where a page links to."""
    id = find(graph, url)
    return Rows(graph.out_degree(id), partial(graph.outlink_rows, id))


def backlinks(graph: Graph, url: Url) -> Rows[Link]:
    """Who links to a page, best-ranked first."""
    id = find(graph, url)
    return Rows(graph.in_degree(id), partial(graph.backlink_rows, id))


def anchors(graph: Graph, url: Url) -> Rows[Anchor]:
    """The words with which a page is linked, commonest first."""
    id = find(graph, url)
    return Rows(graph.num_anchors(id), partial(graph.anchor_rows, id))
