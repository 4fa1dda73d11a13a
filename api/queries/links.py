"""Questions about a node's links."""

from functools import partial

from api.asking.lookup import AtLevel, External, Url, find
from api.asking.query import Rows
from graphbuild.analysis.external import is_external
from graphbuild.analysis.referrers import Referrers
from graphbuild.snapshot.graph import Anchor, Graph, Link
from graphbuild.snapshot.groups import GroupLink


def outlinks(graph: Graph, url: Url, level: AtLevel = "page") -> Rows[Link | GroupLink]:
    """Where a page or a site links to."""
    nodes = graph.level(level)
    id = find(nodes, url)
    return Rows(nodes.out_degree(id), partial(nodes.outlink_rows, id), (nodes.link_type,))


def backlinks(
    graph: Graph,
    url: Url,
    level: AtLevel = "page",
    external: External = False,
) -> Rows[Link | GroupLink]:
    """Who links to a page or a site, best-ranked first."""
    nodes = graph.level(level)
    id = find(nodes, url)
    if external:
        among = is_external(graph, level, id)
        return Rows(int(among.sum()), partial(nodes.backlink_rows, id, among=among), (nodes.link_type,))
    return Rows(nodes.in_degree(id), partial(nodes.backlink_rows, id), (nodes.link_type,))


def anchors(graph: Graph, url: Url, level: AtLevel = "page") -> Rows[Anchor]:
    """The words with which a page is linked, or a site from outside, commonest first."""
    if level != "page":
        sites = graph.sites(level)
        return Rows.of(Referrers(graph, sites, find(sites, url), other_domains=False).anchors(), Anchor)
    id = find(graph, url)
    return Rows(graph.num_anchors(id), partial(graph.anchor_rows, id))
