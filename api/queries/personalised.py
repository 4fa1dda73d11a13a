"""PageRank as seen from chosen pages or hosts. It is computed when asked for."""

from typing import Any

import numpy as np

from api.asking.lookup import find
from api.asking.query import Rows
from graphbuild.analysis.memo import keep_last
from graphbuild.analysis.top import Ranking
from graphbuild.ranking.pagerank import PageRank
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import Level, Ranked


class Personalised(Ranked):
    iterations: int
    residual: float
    converged: bool


def personalised_rows(
    graph: Graph, nodes: Level[Any, Any], seeds: list[str], id: int | None
) -> Rows[Ranked | Personalised]:
    """One node's score, or all nodes, best first and then by id."""
    ranges = frozenset(ids for seed in set(seeds) for ids in _seed_ids(graph, nodes, seed))

    result = _rank(nodes, ranges)
    ranking = Ranking(nodes, result.scores, [range(nodes.num_nodes) if id is None else range(id, id + 1)], ())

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
def _rank(nodes: Level[Any, Any], ranges: frozenset[range]) -> PageRank:
    return nodes.pagerank(seeds=np.concatenate([np.arange(ids.start, ids.stop) for ids in ranges]))
