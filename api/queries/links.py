"""Questions about a node's links."""

from functools import partial

from api.lookup import AtLevel, Url, find
from api.query import Rows
from crawler.errors import UsageError
from graphbuild.graph import Anchor, Graph, Link
from graphbuild.groups import GroupLink


def outlinks(graph: Graph, url: Url, level: AtLevel = "page") -> Rows[Link | GroupLink]:
    """Where a page, host or domain links to."""
    nodes = graph.level(level)
    id = find(nodes, url)
    return Rows(nodes.out_degree(id), partial(nodes.outlink_rows, id), (nodes.link_type,))


def backlinks(graph: Graph, url: Url, level: AtLevel = "page") -> Rows[Link | GroupLink]:
    """Who links to a page, host or domain, best-ranked first."""
    nodes = graph.level(level)
    id = find(nodes, url)
    return Rows(nodes.in_degree(id), partial(nodes.backlink_rows, id), (nodes.link_type,))


def anchors(graph: Graph, url: Url, level: AtLevel = "page") -> Rows[Anchor]:
    """The words with which a page is linked, commonest first."""
    if level != "page":
        raise UsageError(f"anchors are kept for pages only; leave out `level` and name a page of the {level}")
    id = find(graph, url)
    return Rows(graph.num_anchors(id), partial(graph.anchor_rows, id))
