import lzma
import random

import networkx as nx
import numpy as np
import pytest

from crawler.errors import UsageError
from tests.graphbuild.records import graph_of, page


def built(workspace, web):
    """Build a NetworkX graph on the nodes 0 to n - 1, which keep their numbers."""
    url = "http://a.test/{:05}".format
    return graph_of(workspace, [page(url(node), *map(url, web[node])) for node in web])


@pytest.mark.parametrize(
    ("name", "steps", "error"), [("pr-directed", 1000, 1e-4), ("example-directed", 2, 1e-12)]
)
def test_scores_are_those_that_ldbc_published(tmp_path, test_data, name, steps, error):
    with lzma.open(test_data / f"graphs/ldbc-{name}.tsv.xz") as file:
        web = nx.DiGraph(np.loadtxt(file, int).tolist())
    published = np.loadtxt(test_data / f"graphs/ldbc-{name}.pagerank.tsv")[:, 1]
    assert built(tmp_path, web).pagerank(max_iterations=steps).scores == pytest.approx(published, rel=error)


def test_scores_match_networkx_with_dangling_nodes(tmp_path, monkeypatch):
    rng = random.Random(3)
    web = nx.empty_graph(500, nx.DiGraph)
    web.add_edges_from((rng.randrange(200), int(rng.random() ** 3 * 490)) for _ in range(1500))
    web.remove_edges_from(list(nx.selfloop_edges(web)))
    graph = built(tmp_path, web)
    assert graph.manifest.counts.dangling >= 300
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(web)).nnz == 0

    def distance(scores, damping):
        return np.abs(scores - list(nx.pagerank(web, damping, tol=1e-16, max_iter=1000).values())).sum()

    assert distance(graph.scores, 0.85) < 1e-8
    assert graph.manifest.pagerank.residual < 1e-9
    assert [row.id for row in graph.ranked_rows()] == sorted(web, key=lambda id: -graph.scores[id])

    # As on a large graph: many blocks, decoded again in each step.
    monkeypatch.setattr("graphbuild.adjacency.BLOCK_BYTES", 500)
    monkeypatch.setattr("graphbuild.pagerank.KEPT_SIZE", 0)
    assert distance(graph.pagerank(damping=0.5).scores, 0.5) < 1e-8
    stopped = graph.pagerank(max_iterations=3)
    assert stopped.iterations == 3
    assert stopped.residual == pytest.approx(
        np.abs(stopped.scores - graph.pagerank(max_iterations=2).scores).sum()
    )
    for wrong in {"damping": 1.5}, {"method": "guess"}, {"tolerance": float("nan")}:
        with pytest.raises(UsageError):
            graph.pagerank(**wrong)
