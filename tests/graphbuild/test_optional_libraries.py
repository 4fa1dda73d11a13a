"""Graphs for igraph and NetworkX, and the work of numba and scikit-network where those are missing."""

import random
import subprocess
import sys
from itertools import permutations

import pytest

from crawler.common.errors import UsageError
from graphbuild.analysis.communities import Communities
from tests.graphbuild.records import graph_of, page

A, NEWS, B, LIB, ALONE = (
    "http://a.test/",
    "http://a.test/n",
    "http://b.test/",
    "http://l.b.test/",
    "http://z.test/",
)
EDGES = {
    "page": dict.fromkeys([(A, NEWS), (A, B), (NEWS, B), (NEWS, LIB), (B, A)]),
    "host": {("a.test", "b.test"): 2, ("a.test", "l.b.test"): 1, ("b.test", "a.test"): 1},
    "domain": {("a.test", "b.test"): 3, ("b.test", "a.test"): 1},
}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    pages = [page(A, NEWS, B), page(NEWS, B, LIB), page(B, A), page(ALONE)]
    return graph_of(tmp_path_factory.mktemp("small"), pages)


@pytest.mark.parametrize("level", EDGES)
def test_igraph_gets_ids_names_scores_and_weights(graph, level):
    nodes = graph.level(level)
    copy = nodes.to_igraph()
    names = copy.vs["name"]
    assert names == list(map(nodes.url, range(nodes.num_nodes)))
    assert {(names[e.source], names[e.target]): e.attributes().get("weight") for e in copy.es} == EDGES[level]
    assert copy.vs["pagerank"] == pytest.approx(copy.pagerank(), abs=1e-8)


@pytest.mark.parametrize("level", EDGES)
def test_networkx_gets_names_ids_scores_and_weights(graph, level):
    nodes = graph.level(level)
    copy = nodes.to_networkx()
    assert dict(copy.nodes) == {
        row.url: {"id": row.id, "pagerank": row.pagerank} for row in nodes.ranked_rows()
    }
    assert {(source, target): weight for source, target, weight in copy.edges(data="weight")} == EDGES[level]


def test_a_graph_without_edges_is_converted(tmp_path):
    hosts = graph_of(tmp_path, [page(A)]).hosts
    assert (hosts.to_igraph().vs["name"], list(hosts.to_networkx())) == (["a.test"], ["a.test"])


@pytest.mark.parametrize("library", ["igraph", "networkx"])
def test_a_missing_library_is_named(graph, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(UsageError, match=f"pip install {library}"):
        getattr(graph, f"to_{library}")()


def test_communities_are_found_without_scikit_network(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sknetwork.clustering", None)
    cliques = [[f"http://{name}{n}.test/" for n in range(size)] for name, size in (("a", 4), ("b", 6))]
    links = [
        *(pair for clique in cliques for pair in permutations(clique, 2)),
        (cliques[0][0], cliques[1][0]),
    ]
    pages = [
        page(url, *(to for source, to in links if source == url)) for url in [*cliques[0], *cliques[1], ALONE]
    ]
    assert Communities(graph_of(tmp_path, pages).hosts).labels.tolist() == [1] * 4 + [0] * 6 + [2]


def test_a_large_compressed_graph_is_read_and_ranked_without_numba(tmp_path):
    rng = random.Random(1)
    pages = [page(f"{A}{n}", B, *(f"{A}{rng.randrange(3000)}" for _ in range(n % 4))) for n in range(2500)]
    plain = graph_of(tmp_path / "plain", pages)
    graph_of(tmp_path / "small", pages, compress=True)
    script = """if True:
        import sys
        sys.modules["numba"] = None
        from graphbuild import Graph
        from graphbuild.ranking import pagerank
        pagerank.SMALL_SIZE = 0
        graph = Graph.open(sys.argv[1])
        sys.stdout.buffer.write(graph.pagerank().scores.tobytes() + graph.to_scipy().indices.tobytes())
    """
    found = subprocess.check_output([sys.executable, "-c", script, tmp_path / "small"])
    assert found == plain.pagerank(method="power").scores.tobytes() + plain.to_scipy().indices.tobytes()
