"""Where links lead out of what was fetched: to pages that are gone, and to hosts not yet visited."""

from collections.abc import Iterator

import numpy as np

from graphbuild.snapshot.graph import Graph, Link
from graphbuild.storage.columns import Array

GONE = (404, 410)


class BrokenLinks:
    """The links to pages that are gone, by the target's rank and then the source's."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        gone = graph.answered(GONE)
        self._targets = gone[np.argsort(-graph.scores[gone], kind="stable")]
        self._starts = np.cumsum([0, *map(graph.in_degree, self._targets.tolist())])
        self.total = int(self._starts[-1])

    def read(self, offset: int, limit: int) -> Iterator[tuple[int, Link]]:
        """Each link's target, and its row among that page's backlinks."""
        stop = min(offset + limit, self.total)
        while offset < stop:
            place = int(self._starts.searchsorted(offset, "right")) - 1
            target = self._targets.item(place)
            links = self._graph.backlink_rows(target, offset - self._starts.item(place), stop - offset)
            yield from ((target, link) for link in links)
            offset += len(links)


def unvisited_hosts(graph: Graph) -> Array:
    """The ids of the hosts with no capture of any status, best-ranked first."""
    hosts = graph.hosts
    visited = np.zeros(hosts.num_nodes, bool)
    visited[hosts.of_pages(np.asarray(graph.captured))] = True
    ids: Array = hosts.ranking[~visited[hosts.ranking]]
    return ids


def unlisted_sites(graph: Graph) -> tuple[Array, Array]:
    """The unlisted entities that listed ones link to, by how many do and then by rank, with those counts."""
    entities, listed = graph.entities, len(graph.entities.listed)
    counts = np.zeros(entities.num_nodes, np.int64)
    for block in entities.forward.blocks(0, listed):
        counts += np.bincount(block.neighbours, minlength=entities.num_nodes)
    counts[:listed] = 0
    ids = entities.ranking[counts[entities.ranking] > 0]
    ids = ids[np.argsort(-counts[ids], kind="stable")]
    return ids, counts[ids]
