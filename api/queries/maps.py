"""The leading sites as a picture: where each lies, and the edges between them."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from api.asking.lookup import Fetched, Within
from api.asking.query import Rows
from graphbuild.analysis.communities import louvain
from graphbuild.analysis.layout import layout
from graphbuild.analysis.memo import keep_last
from graphbuild.analysis.patterns import ranges_within
from graphbuild.analysis.subgraph import among
from graphbuild.analysis.top import Ranking
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import SiteLevel
from graphbuild.storage.columns import Array

DEFAULT_NODES, MAX_NODES = 200, 2000

AtSiteLevel = Annotated[SiteLevel, Meta(description="Whether the nodes are hosts, domains or entities.")]
Top = Annotated[int, Meta(ge=1, le=MAX_NODES, description="How many of the best-ranked nodes to take.")]


class Place(Struct):
    id: int
    url: str
    pagerank: float
    x: float
    y: float
    community: int  # Among the nodes of this map.


class Between(Struct):
    source: str
    target: str
    links: int
    source_id: int
    target_id: int


def map(
    graph: Graph,
    level: AtSiteLevel = "host",
    within: Within = None,
    top: Top = DEFAULT_NODES,
    fetched: Fetched = True,
) -> Rows[Place]:
    """The best-ranked sites, laid out by the links between them."""
    sites = graph.sites(level)
    ids, places, communities = _laid_out(graph, level, within, top, fetched)

    def row(number: int) -> Place:
        id, (x, y) = ids.item(number), places[number].round(4).tolist()
        return Place(id, sites.url(id), sites.scores.item(id), x, y, communities.item(number))

    return Rows.each(np.argsort(-sites.scores[ids], kind="stable"), row)


def between(
    graph: Graph,
    level: AtSiteLevel = "host",
    within: Within = None,
    top: Top = DEFAULT_NODES,
    fetched: Fetched = True,
) -> Rows[Between]:
    """The edges between the best-ranked sites: first the heaviest of each site, then its next, and so on."""
    sites, (ids, matrix) = graph.sites(level), _leaders(graph, level, within, top, fetched)
    edges = matrix.tocoo()
    heaviest_first = np.argsort(-edges.data, kind="stable")
    sources, targets, links = edges.row[heaviest_first], edges.col[heaviest_first], edges.data[heaviest_first]
    labels, ids = [sites.label(id) for id in ids.tolist()], ids.tolist()

    def row(edge: int) -> Between:
        source, target = sources.item(edge), targets.item(edge)
        return Between(labels[source], labels[target], int(links[edge]), ids[source], ids[target])

    return Rows.each(np.argsort(np.minimum(_turns(sources), _turns(targets)), kind="stable"), row)


def _turns(nodes: Array) -> Array:
    """How often each has come before.

    >>> _turns(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(nodes.astype(np.uint16), kind="stable")
    turns = np.empty(len(nodes), np.uint16)
    turns[order] = np.arange(len(nodes)) - nodes[order].searchsorted(nodes[order])
    return turns


@keep_last(2)
def _leaders(graph: Graph, level: SiteLevel, within: str | None, top: int, fetched: bool) -> tuple[Any, Any]:
    """Their ids, ascending, and the matrix of their edges."""
    sites = graph.sites(level)
    ranges = ranges_within(graph, within, level) if within else [range(sites.num_nodes)]
    ids = np.sort(Ranking(sites, "pagerank", ranges, ["known"] if fetched else []).ids(0, top))
    return ids, among(sites, ids)


@keep_last(4)
def _laid_out(
    graph: Graph, level: SiteLevel, within: str | None, top: int, fetched: bool
) -> tuple[Array, Array, Array]:
    ids, matrix = _leaders(graph, level, within, top, fetched)
    communities = louvain(matrix.copy())
    return ids, layout(matrix, communities) if len(ids) else np.empty((0, 2)), communities
