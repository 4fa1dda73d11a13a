"""A focused crawl's relevant pages, ranked by PageRank personalised to them."""

from collections.abc import Sequence

import numpy as np

from crawler.common.errors import UsageError
from graphbuild.analysis.memo import keep_last
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import Flag
from graphbuild.storage.columns import Array

RELEVANT = 0.5


def topic_leaders(
    graph: Graph, ranges: Sequence[range], flags: Sequence[Flag], per_host: int
) -> tuple[Array, Array]:
    """The ids and scores of the relevant pages in `ranges` that have all the `flags`, best first.

    Each host gives `per_host` at most, or all for 0.
    """
    ids, scores = _rank(graph)
    wanted = np.zeros(graph.num_nodes, bool)
    for covered in ranges:
        wanted[covered.start : covered.stop] = True
    kept = np.flatnonzero(wanted[ids])
    if flags:
        kept = kept[np.isin(ids[kept], graph.flagged(flags, 0, graph.num_nodes))]
    if per_host:
        kept = kept[_occurrences(graph.hosts.of_pages(ids[kept])) < per_host]
    return ids[kept], scores[kept]


@keep_last(4)
def _rank(graph: Graph) -> tuple[Array, Array]:
    """All relevant pages and their scores: by falling score, then PageRank, then by id."""
    if graph.relevance is None:
        raise UsageError(
            f"no page of graph {graph.name} has a topic score; crawl with `--topic FILE`, "
            "which `yongyai topic train` makes"
        )
    ids = np.asarray(graph.captured)[graph.relevance >= RELEVANT]
    scores = graph.pagerank(seeds=ids).scores[ids] if len(ids) else np.zeros(0)
    order = np.lexsort((-graph.scores[ids], -scores))
    return ids[order], scores[order]


def _occurrences(values: Array) -> Array:
    """How often each value has occurred before.

    >>> _occurrences(np.array([7, 2, 7, 7, 2])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(values, kind="stable")
    ascending = values[order]
    earlier = np.empty_like(order)
    earlier[order] = np.arange(len(values)) - ascending.searchsorted(ascending)
    return earlier
