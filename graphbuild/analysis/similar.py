"""Co-citation: two nodes are alike if the same nodes link to both. At most 4 million edges are read."""

from typing import Any, NamedTuple

import numpy as np

from crawler.common.errors import UsageError
from graphbuild.snapshot.level import Level
from graphbuild.storage.columns import Array

MAX_SOURCES = 2000
MAX_OUT_DEGREE = 2000


class Cocited(NamedTuple):
    """The nodes cited with one node, most alike first, and what became of that node's backlinks."""

    ids: Array
    shared: Array
    scores: Array
    sources: int  # read
    unsampled: int  # past MAX_SOURCES
    too_wide: int  # with over MAX_OUT_DEGREE outlinks


def cocited(nodes: Level[Any, Any], id: int) -> Cocited:
    """The score is the cosine of two sets of backlinks. A hub's is estimated from an even sample."""
    degree = nodes.in_degree(id)
    sampled = min(degree, MAX_SOURCES)
    if not sampled:
        return Cocited(np.empty(0, np.uint32), np.empty(0, np.int64), np.empty(0), 0, 0, 0)
    sample = nodes.transpose.take(id, np.arange(sampled) * degree // sampled)
    sources = sample[[nodes.forward.degree(source) <= MAX_OUT_DEGREE for source in sample.tolist()]]
    if not len(sources):
        raise UsageError(
            f"each of the {sampled:,} backlinks tried has over {MAX_OUT_DEGREE:,} outlinks, "
            "too many to tell what is alike; see `backlinks`"
        )
    cited = np.concatenate(list(nodes.forward.gather(sources)))
    ids, shared = np.unique(cited[cited != id], return_counts=True)
    degrees = nodes.in_degrees(ids)
    scores = np.minimum(shared * degree / sampled, degrees) / np.sqrt(degree * degrees)
    order = np.lexsort((-shared, -scores))
    return Cocited(
        ids[order], shared[order], scores[order], len(sources), degree - sampled, sampled - len(sources)
    )
