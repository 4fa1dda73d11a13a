"""Communities of hosts, by the Louvain method with Dugué and Perez's modularity for directed graphs."""

from typing import Any

import numpy as np

from graphbuild.analysis.memo import keep_last, once
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.storage.columns import Array

SEED = 0
ANCHORS_READ = 50  # Of a page, to choose its host's label from.


class Communities:
    """A partition of the hosts, numbered from the largest. `labels[host]` is a host's community."""

    def __init__(self, hosts: GroupGraph) -> None:
        self.labels = _labels(hosts)
        self.sizes = np.bincount(self.labels)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._members = hosts.ranking[self.labels[hosts.ranking].argsort(kind="stable")]

    def __len__(self) -> int:
        return len(self.sizes)

    def members(self, community: int) -> Array:
        """The ids of its hosts, best-ranked first."""
        return self._members[self._starts[community] :][: self.sizes[community]]


def host_anchor(graph: Graph, host: int) -> str:
    """What others call a host: for its page with the most linking domains, the anchor that most use."""
    leaders = [
        pages[graph.linking_domains[pages.start : pages.stop].argmax()]
        for pages in graph.hosts.page_ranges(host)
    ]
    anchors = graph.anchor_rows(max(leaders, key=graph.linking_domains.item), 0, ANCHORS_READ)
    return max(anchors, key=lambda anchor: anchor.domains).text if anchors else ""


@keep_last(4)
def _labels(hosts: GroupGraph) -> Array:
    return np.array(once(hosts, ("communities", SEED), lambda: {"labels": _louvain(hosts)})["labels"])


def _louvain(hosts: GroupGraph) -> Array:
    if not hosts.num_edges:
        return np.arange(hosts.num_nodes, dtype=np.int32)
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(hosts.to_scipy())
    # Or one link in the footer of a large site would outweigh all its others.
    np.log1p(matrix.data, out=matrix.data)  # Keep float64: with float32, scikit-network may never finish.
    try:
        from sknetwork.clustering import Louvain
    except ImportError:  # It has no wheel from Python 3.14.
        return _slow_louvain(matrix)
    louvain = Louvain(shuffle_nodes=True, random_state=SEED, return_probs=False, return_aggregate=False)
    return np.asarray(louvain.fit_predict(matrix), np.int32)


def _slow_louvain(matrix: Any) -> Array:
    import networkx as nx

    found = nx.community.louvain_communities(nx.DiGraph(matrix), seed=SEED)
    labels = np.empty(matrix.shape[0], np.int32)
    for label, members in enumerate(sorted(found, key=len, reverse=True)):
        labels[list(members)] = label
    return labels
