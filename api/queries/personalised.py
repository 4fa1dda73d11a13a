"""PageRank as seen from chosen pages or hosts. It is computed when asked for."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from api.asking.lookup import find
from api.asking.query import Rows
from graphbuild.ranking.pagerank import PageRank
from graphbuild.snapshot.columns import Array
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import Level, Ranked

# For the next rows of the same answer. It must not keep a removed snapshot open.
_last: WeakKeyDictionary[Level[Any, Any], tuple[frozenset[range], PageRank, Array]] = WeakKeyDictionary()


class Personalised(Ranked):
    iterations: int
    residual: float
    converged: bool


def personalised_rows(
    graph: Graph, nodes: Level[Any, Any], seeds: list[str], id: int | None
) -> Rows[Ranked | Personalised]:
    """One node's score, or all nodes, best first and then by id."""
    ranges = frozenset(ids for seed in set(seeds) for ids in _seed_ids(graph, nodes, seed))

    def read(offset: int, limit: int) -> list[Personalised]:
        result, ranking = _rank(nodes, ranges)
        ids = ranking[offset : offset + limit].tolist() if id is None else [id]
        return [Personalised(node, nodes.url(node), result.scores.item(node), *result[1:]) for node in ids]

    return Rows(nodes.num_nodes if id is None else 1, read, (Personalised,))


def _seed_ids(graph: Graph, nodes: Level[Any, Any], seed: str) -> list[range]:
    """Among pages, a name with no slash stands for all the pages of that host."""
    if nodes is graph and "/" not in seed:
        return graph.hosts.page_ranges(find(graph.hosts, seed))
    id = find(nodes, seed)
    return [range(id, id + 1)]


def _rank(nodes: Level[Any, Any], ranges: frozenset[range]) -> tuple[PageRank, Array]:
    known = _last.get(nodes)
    if known is None or known[0] != ranges:
        _last.clear()
        result = nodes.pagerank(seeds=np.concatenate([np.arange(ids.start, ids.stop) for ids in ranges]))
        known = _last[nodes] = ranges, result, np.argsort(-result.scores, kind="stable").astype(np.uint32)
    return known[1:]
