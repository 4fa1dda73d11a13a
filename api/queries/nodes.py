"""Questions about the graph and its nodes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

from api.lookup import Url, find
from api.query import MAX_LIMIT, Rows
from api.text import printable
from crawler.errors import NotFoundError, UsageError
from graphbuild.graph import Graph, Node, Ranked


class Stats(Struct):
    nodes: int
    edges: int
    fetched: int
    dangling: int
    hosts: int
    merged: int
    keep_query: bool
    created: str


class Found(Node):
    lookup: Literal["ok"] = "ok"


class Missed(Struct, kw_only=True):
    """An item of a batch that names no node."""

    id: None = None
    lookup: str
    asked: str
    message: str


def stats(graph: Graph) -> Rows[Stats]:
    """The size of the graph."""
    n, manifest = graph.manifest.counts, graph.manifest
    sizes = n.nodes, n.edges, n.fetched, n.dangling, n.hosts, n.merged
    return Rows.of([Stats(*sizes, manifest.options.keep_query, manifest.created)])


def node(
    graph: Graph,
    url: Url | None = None,
    id: Annotated[int | None, Meta(description="The node's id in this snapshot.")] = None,
    urls: Annotated[list[str], Meta(description="A batch of URLs.", max_length=MAX_LIMIT)] | None = None,
) -> Rows[Found | Missed]:
    """A page's title, rank and degrees."""
    if [url, id, urls].count(None) != 2:
        raise UsageError("give exactly one of `url`, `id` and `urls`")
    if urls is not None:
        return Rows.of([_batch_item(graph, text) for text in urls])
    return Rows.of([_found(graph, find(graph, url or "") if id is None else id)])


def pagerank(graph: Graph, url: Url | None = None) -> Rows[Ranked]:
    """One page's PageRank, or all pages, best first."""
    if url is None:
        return Rows(graph.num_nodes, graph.ranked_rows)
    id = find(graph, url)
    return Rows.of([Ranked(id, graph.url(id), graph.scores.item(id))])


def _found(graph: Graph, id: int) -> Found:
    return Found(*astuple(graph.node(id)))


def _batch_item(graph: Graph, text: str) -> Found | Missed:
    try:
        return _found(graph, find(graph, text))
    except (NotFoundError, UsageError) as error:
        return Missed(lookup=error.code, asked=printable(text), message=str(error))
