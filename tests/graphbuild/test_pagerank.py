import lzma
import os
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from crawler.common.errors import UsageError
from graphbuild.ranking.pagerank import pagerank
from graphbuild.storage.adjacency import Adjacency, encode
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
    scores = built(tmp_path, web).pagerank(max_iterations=steps, method="power").scores
    assert scores == pytest.approx(published, rel=error)


def lopsided():
    """Mostly dangling nodes, a hub, nodes that nothing links to, and parts that nothing leaves."""
    rng = random.Random(3)
    web = nx.empty_graph(600, nx.DiGraph)
    web.add_edges_from((rng.randrange(200), int(rng.random() ** 3 * 490)) for _ in range(1500))
    web.remove_edges_from(list(nx.selfloop_edges(web)))
    nx.add_cycle(web, range(560, 500, -1))
    web.add_edges_from([(3, 501), (4, 570), (570, 599), (599, 570), (580, 581)])
    return web


WEBS = {
    "lopsided": lopsided(),
    "no edges": nx.empty_graph(3, nx.DiGraph),
    "one edge": nx.path_graph(2, nx.DiGraph),
    "backward chain": nx.path_graph(300, nx.DiGraph).reverse(),
    "two-way star": nx.star_graph(300).to_directed(),
}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return built(tmp_path_factory.mktemp("lopsided"), WEBS["lopsided"])


@pytest.fixture
def as_if_large(monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setattr("graphbuild.ranking.pagerank.SMALL_SIZE", 0)
    monkeypatch.setattr("graphbuild.ranking.gauss_seidel.SEGMENT_NODES", 40)
    monkeypatch.setattr("graphbuild.ranking.gauss_seidel.SEGMENT_EDGES", 100)


def distance(scores, web, damping=0.85, weights=None):
    expected = nx.pagerank(web, damping, weights, tol=1e-14, max_iter=10_000)
    return np.abs(scores - [expected[node] for node in sorted(web)]).sum()


def test_the_build_stores_scores_and_their_order(graph):
    assert distance(graph.scores, WEBS["lopsided"]) < 1e-8
    assert graph.manifest.pagerank.converged
    assert graph.manifest.pagerank.residual < 1e-9
    assert [row.id for row in graph.ranked_rows()] == sorted(range(600), key=lambda id: -graph.scores[id])
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(WEBS["lopsided"])).nnz == 0


@pytest.mark.parametrize("name", WEBS)
def test_both_methods_match_networkx(tmp_path, as_if_large, name):
    web = WEBS[name]
    graph = built(tmp_path, web)
    for method in "auto", "power":
        for damping, weights in (0.85, None), (0, None), (0.95, None), (0.85, {0: 1, len(web) - 1: 3.5}):
            result = graph.pagerank(damping, 1e-10, method=method, seeds=weights)
            assert result.converged
            assert result.scores.min() >= 0
            assert distance(result.scores, web, damping, weights) < 1e-8


def test_the_default_takes_fewer_iterations_on_a_large_graph(graph, as_if_large):
    assert graph.pagerank().iterations < graph.pagerank(method="power").iterations * 0.7


@pytest.mark.parametrize("method", ["auto", "power"])
def test_cores_memory_and_blocks_do_not_change_a_bit(graph, as_if_large, monkeypatch, method):
    expected = graph.pagerank(method=method)
    for cores, memory_bytes, block_bytes in (1, 0, 90), (5, 14_000, 500), (3, 18_000, 1 << 20):
        monkeypatch.setattr("graphbuild.ranking.gauss_seidel.available_cores", lambda cores=cores: cores)
        monkeypatch.setattr("graphbuild.storage.adjacency.BLOCK_BYTES", block_bytes)
        result = pagerank(graph.forward, graph.transpose, method=method, memory_bytes=memory_bytes)
        assert result.scores.tobytes() == expected.scores.tobytes()
        assert result[1:] == expected[1:]


@pytest.mark.parametrize("method", ["auto", "power"])
def test_seeds_are_a_set_and_what_they_cannot_reach_scores_nothing(graph, as_if_large, method):
    scores = graph.pagerank(method=method, seeds=[570, 580, 570]).scores
    assert np.flatnonzero(scores).tolist() == [570, 580, 581, 599]
    assert distance(scores, WEBS["lopsided"], weights={570: 1, 580: 1}) < 1e-8


@pytest.mark.parametrize("method", ["auto", "power"])
def test_stopping_early_is_reported(graph, as_if_large, method):
    stopped = graph.pagerank(max_iterations=3, method=method)
    assert (stopped.iterations, stopped.converged) == (3, False)
    assert stopped.scores.sum() == pytest.approx(1)
    assert 0.1 < distance(stopped.scores, WEBS["lopsided"]) / stopped.residual < 10


@pytest.mark.parametrize(
    "wrong",
    [
        {"damping": 1.5},
        {"method": "guess"},
        {"tolerance": float("nan")},
        *({"seeds": seeds} for seeds in ([], [-1], [600], ["a.test"], [0.5])),
        *({"seeds": {0: weight}} for weight in (0, -1, np.inf, np.nan, "1")),
    ],
)
def test_wrong_parameters_are_refused(graph, wrong):
    with pytest.raises(UsageError):
        graph.pagerank(**wrong)


def test_a_small_graph_is_ranked_without_numba(graph):
    script = "import sys, graphbuild as g; g.Graph.open(sys.argv[1]).pagerank(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, graph.folder], text=True).split()
    assert "graphbuild.ranking.pagerank" in modules
    assert "numba" not in modules


def test_kernels_run_when_no_folder_can_hold_their_cache(tmp_path):
    pytest.importorskip("numba")
    (tmp_path / "doubling.py").write_text(
        "from graphbuild.jit import kernel\ndouble = kernel(lambda x: 2 * x)"
    )
    (blocked := tmp_path / "__pycache__").touch()  # A file, in which not even root can make a folder.
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [sys.executable, "-c", "import doubling; print(doubling.double(21))"]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment) == b"42\n"


def test_links_to_self_count(tmp_path, as_if_large):
    web = WEBS["lopsided"].copy()
    web.add_edges_from((node, node) for node in range(0, 600, 7))
    for name, lists in ("forward", web.succ), ("transpose", web.pred):
        neighbours = [other for node in range(600) for other in sorted(lists[node])]
        halves, sizes = encode(0, np.array([len(lists[node]) for node in range(600)]), np.array(neighbours))
        halves.tofile(tmp_path / f"{name}.bin")
        np.cumsum([0, *sizes], dtype="<u4").tofile(tmp_path / f"{name}.idx")
    result = pagerank(Adjacency(tmp_path, "forward", 600), Adjacency(tmp_path, "transpose", 600))
    assert distance(result.scores, web) < 1e-8
