"""Communities of sites, by the Louvain method with Dugué and Perez's modularity for directed graphs."""

from typing import Any

import numpy as np

from graphbuild.analysis.memo import keep_last, once
from graphbuild.analysis.subgraph import among
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.storage.columns import Array

SEED = 0
ANCHORS_READ = 50  # Of a page, to choose its host's label from.


class Communities:
    """A partition of a level or of some ids, numbered from the largest. Other nodes' `labels` are -1."""

    def __init__(self, sites: GroupGraph, within: Array | None = None) -> None:
        if within is None:
            self.labels = _labels(sites)
        else:
            self.labels = np.full(sites.num_nodes, -1, np.int32)
            self.labels[within] = louvain(among(sites, within))
        self.sizes = np.bincount(self.labels[self.labels >= 0])
        self._starts = np.cumsum(self.sizes) - self.sizes
        ranked = sites.ranking[self.labels[sites.ranking] >= 0]
        self._members = ranked[self.labels[ranked].argsort(kind="stable")]

    def __len__(self) -> int:
        return len(self.sizes)

    def members(self, community: int) -> Array:
        """The ids of its hosts, best-ranked first."""
        return self._members[self._starts[community] :][: self.sizes[community]]


def site_anchor(graph: Graph, sites: GroupGraph, id: int) -> str:
    """What others call a site: for its page with the most linking domains, the anchor that most use."""
    leaders = [
        pages[graph.linking_domains[pages.start : pages.stop].argmax()] for pages in sites.page_ranges(id)
    ]
    if not leaders:
        return ""
    anchors = graph.anchor_rows(max(leaders, key=graph.linking_domains.item), 0, ANCHORS_READ)
    return max(anchors, key=lambda anchor: anchor.domains).text if anchors else ""


@keep_last(4)
def _labels(hosts: GroupGraph) -> Array:
    return np.array(
        once(hosts, ("communities", SEED), lambda: {"labels": louvain(hosts.to_scipy())})["labels"]
    )


def louvain(links: Any) -> Array:
    """The community of each node of a sparse matrix, which this may change."""
    if not links.nnz:
        return np.arange(links.shape[0], dtype=np.int32)
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(links)
    # Or one link in the footer of a large site would outweigh all its others.
    np.log1p(matrix.data, out=matrix.data)  # Keep float64: with float32, scikit-network may never finish.
    try:
        from sknetwork.clustering import Louvain
    except ImportError:  # It has no wheel from Python 3.14.
        return _slow_louvain(matrix)
    method = Louvain(shuffle_nodes=True, random_state=SEED, return_probs=False, return_aggregate=False)
    return np.asarray(method.fit_predict(matrix), np.int32)


def _slow_louvain(matrix: Any) -> Array:
    import networkx as nx

    found = nx.community.louvain_communities(nx.DiGraph(matrix), seed=SEED)
    labels = np.empty(matrix.shape[0], np.int32)
    for label, members in enumerate(sorted(found, key=len, reverse=True)):
        labels[list(members)] = label
    return labels
