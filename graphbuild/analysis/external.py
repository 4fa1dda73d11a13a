"""Telling the backlinks that come from other domains."""

import numpy as np

from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from graphbuild.storage.columns import Array


def is_external(graph: Graph, level: LevelName, id: int) -> Array:
    """For each of a node's `backlinks`: whether it comes from another domain."""
    sources = graph.level(level).backlinks(id)
    if level == "host":
        domains = graph.hosts.groups["domain"]
        return np.asarray(domains[sources] != domains[id])
    external = np.ones(len(sources), bool)
    if level == "page":
        own = graph.domains.page_ranges(graph.domains.of_pages(np.array([id])).item())
        for first, stop in sources.searchsorted(np.array([(r.start, r.stop) for r in own], np.uint32)):
            external[first:stop] = False
    return external
