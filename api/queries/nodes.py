"""Questions about the graph and its nodes."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, field, json
from msgspec.structs import asdict, astuple

from api.asking.lookup import AtLevel, Url, Within, find
from api.asking.query import MAX_LIMIT, Rows
from crawler.common.errors import NotFoundError, UsageError
from crawler.common.text import printable
from graphbuild.analysis.memo import keep_last
from graphbuild.analysis.patterns import ids_of, matching
from graphbuild.analysis.subgraph import pagerank_among
from graphbuild.analysis.top import Ranking
from graphbuild.ranking.pagerank import PageRank
from graphbuild.snapshot.aliases import Alias
from graphbuild.snapshot.graph import Graph, Node
from graphbuild.snapshot.groups import GroupNode
from graphbuild.snapshot.level import Level, Ranked

MAX_ALIASES = 100


class Stats(Struct):
    nodes: int
    edges: int
    fetched: int
    dangling: int
    hosts: int
    domains: int
    merged: int
    keep_query: bool
    created: str
    aliases: int
    # How it was made. Most are null for imported data, and for a snapshot of format 1.
    release: str | None
    crawled_with: list[str]
    seeds: int | None
    seeds_fetched: int | None
    scope: str | None
    settings: str  # The others that decide what is fetched, as JSON.
    crawl_began: str | None
    first_confirmed: str | None
    last_confirmed: str | None
    rounds: int | None
    ending: str | None
    since: str | None
    as_of: str | None
    added: list[str]
    forgotten: int
    lapsed: int


class Found(Node):
    lookup: Literal["ok"] = "ok"
    num_aliases: int = 0
    aliases: list[Alias] = field(default_factory=list)  # The first MAX_ALIASES.


class FoundGroup(GroupNode):
    lookup: Literal["ok"] = "ok"


class Missed(Struct, kw_only=True):
    """An item of a batch that names no node."""

    id: None = None
    lookup: str
    asked: str
    message: str


class Personalised(Ranked):
    iterations: int
    residual: float
    converged: bool


def stats(graph: Graph, level: AtLevel = "page") -> Rows[Stats]:
    """The size of the graph, and how it was made."""
    n, manifest = graph.level(level).counts, graph.manifest
    options, made = manifest.options, asdict(manifest.provenance)
    whole = manifest.counts.hosts, manifest.levels["domain"].nodes, manifest.counts.merged
    sizes = n.nodes, n.edges, n.fetched, n.dangling, *whole
    settings = {name: value for name, value in made["settings"].items() if value not in (None, [])}
    made |= {
        "scope": settings.pop("scope", None),
        "settings": json.encode(settings).decode() if settings else "",
    }
    made |= {
        "since": options.since,
        "as_of": options.as_of,
        "lapsed": manifest.dropped.get("lapsed_pages", 0),
    }
    return Rows.of([Stats(*sizes, options.keep_query, manifest.created, manifest.counts.aliases, **made)])


def node(
    graph: Graph,
    url: Url | None = None,
    id: Annotated[int | None, Meta(description="The node's id in this snapshot.")] = None,
    urls: Annotated[list[str], Meta(description="A batch of URLs.", max_length=MAX_LIMIT)] | None = None,
    level: AtLevel = "page",
) -> Rows[Found | FoundGroup | Missed]:
    """A node's rank and degrees, with a page's title and aliases, or the size of a host or domain."""
    if [url, id, urls].count(None) != 2:
        raise UsageError("give exactly one of `url`, `id` and `urls`")
    nodes = graph.level(level)
    kind = Found if level == "page" else FoundGroup
    if urls is not None:
        return Rows.of([_batch_item(nodes, text) for text in urls], kind, Missed)
    return Rows.of([_found(nodes, find(nodes, url or "") if id is None else id)], kind)


def pagerank(
    graph: Graph,
    url: Url | None = None,
    seeds: Annotated[
        list[str],
        Meta(description="URLs or host names to personalise from.", min_length=1, max_length=MAX_LIMIT),
    ]
    | None = None,
    level: AtLevel = "page",
    within: Within = None,
) -> Rows[Ranked | Personalised]:
    """One node's PageRank, or all nodes, best first. `within` ranks the graph among some nodes alone."""
    nodes = graph.level(level)
    id = None if url is None else find(nodes, url)
    if seeds is not None or within:
        return _computed(graph, nodes, seeds, within, id)
    if id is None:
        return Rows(nodes.num_nodes, nodes.ranked_rows, (Ranked,))
    return Rows.of([Ranked(id, nodes.url(id), nodes.scores.item(id))], Ranked)


def _found(nodes: Level[Any, Any], id: int) -> Found | FoundGroup:
    if not isinstance(nodes, Graph):
        return FoundGroup(*astuple(nodes.node(id)))
    row = Found(*astuple(nodes.node(id)))
    row.num_aliases, row.aliases = nodes.num_aliases(id), nodes.alias_rows(id, limit=MAX_ALIASES)
    return row


def _batch_item(nodes: Level[Any, Any], text: str) -> Found | FoundGroup | Missed:
    try:
        return _found(nodes, find(nodes, text))
    except (NotFoundError, UsageError) as error:
        return Missed(lookup=error.code, asked=printable(text), message=str(error))


def _computed(
    graph: Graph, nodes: Level[Any, Any], seeds: list[str] | None, within: str | None, id: int | None
) -> Rows[Ranked | Personalised]:
    """PageRank from `seeds` or `within` a part: one node's, or all, best first and then by id."""
    restarts = frozenset(ids for seed in set(seeds or ()) for ids in _seed_ids(graph, nodes, seed))
    part = tuple(matching(graph, within, nodes.level_name)) if within else (range(nodes.num_nodes),)
    if not any(part) or (id is not None and not any(id in ids for ids in part)):
        raise NotFoundError(
            f"{'nothing is' if id is None else 'it is not'} within {within}; name another part"
        )
    result = _rank(nodes, restarts, part if within else None)
    ranking = Ranking(nodes, result.scores, part if id is None else [range(id, id + 1)], ())

    def read(offset: int, limit: int) -> list[Personalised]:
        ids = ranking.ids(offset, limit).tolist()
        return [Personalised(node, nodes.url(node), result.scores.item(node), *result[1:]) for node in ids]

    return Rows(ranking.total, read, (Personalised,))


def _seed_ids(graph: Graph, nodes: Level[Any, Any], seed: str) -> list[range]:
    """Among pages, a name with no slash stands for all the pages of that host."""
    if nodes is graph and "/" not in seed:
        return graph.hosts.page_ranges(find(graph.hosts, seed))
    id = find(nodes, seed)
    return [range(id, id + 1)]


@keep_last(1)
def _rank(nodes: Level[Any, Any], restarts: frozenset[range], part: tuple[range, ...] | None) -> PageRank:
    seeds = ids_of(restarts) if restarts else None
    if part is None:
        return nodes.pagerank(seeds=seeds)
    ids = ids_of(part)
    if seeds is not None and not len(seeds := np.intersect1d(seeds, ids)):
        raise UsageError("none of the `seeds` is in the part that `within` names; give one that is")
    result, scores = pagerank_among(nodes, ids, seeds), np.zeros(nodes.num_nodes)
    scores[ids] = result.scores
    return result._replace(scores=scores)
