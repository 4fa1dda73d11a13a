"""Components and the bow-tie, against NetworkX and a published crawl."""

import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

from api.queries import QUERIES
from crawler.common.errors import UsageError
from graphbuild import Graph
from graphbuild.analysis import structure
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from graphbuild.storage.adjacency import Adjacency, encode
from yongyai.cli.commands import run


def measure(folder, edges, kept):
    n, lists = len(kept), []
    for name, (sources, targets) in {"forward": edges.T, "transpose": edges.T[::-1]}.items():
        halves, sizes = encode(0, np.bincount(sources, minlength=n), targets[np.lexsort((targets, sources))])
        halves.tofile(folder / f"{name}.bin")
        np.append(0, np.cumsum(sizes)).astype("<u4").tofile(folder / f"{name}.idx")
        lists.append(Adjacency(folder, name, n))
    return structure.measure(*lists, len(edges), kept)


def expected(graph):
    strong, weak = list(nx.strongly_connected_components(graph)), list(nx.weakly_connected_components(graph))
    core = max(strong, key=lambda nodes: (len(nodes), -min(nodes)))
    ins, outs = nx.ancestors(graph, min(core)) - core, nx.descendants(graph, min(core)) - core
    [attached] = [nodes for nodes in weak if core <= nodes]
    rest = attached - core - ins - outs
    tubes = {node for node in rest if nx.ancestors(graph, node) & ins and nx.descendants(graph, node) & outs}
    parts = {"core": core, "in": ins, "out": outs, "tubes": tubes, "tendrils": rest - tubes}
    return {
        "nodes": len(graph),
        "edges": graph.number_of_edges(),
        "strong_components": len(strong),
        "largest_strong": len(core),
        "weak_components": len(weak),
        "largest_weak": max(map(len, weak)),
        "disconnected": len(graph) - len(attached),
        **{name: len(nodes) for name, nodes in parts.items()},
    }


@pytest.mark.parametrize("seed", range(24))
def test_random_graphs_match_networkx(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(structure, "BATCH_EDGES", 50)
    monkeypatch.setattr("graphbuild.storage.adjacency.BLOCK_NODES", 32)
    graph = nx.gnm_random_graph(120, 20 + 12 * seed, seed, directed=True)
    kept = np.random.default_rng(seed).random(120) < (0.8 if seed % 2 else 1)
    found = measure(tmp_path, np.array(graph.edges), kept)
    assert found == expected(graph.subgraph(np.flatnonzero(kept).tolist()).copy())


def test_no_nodes_give_zeros(tmp_path):
    assert set(measure(tmp_path, np.array([[0, 1]]), np.zeros(2, bool)).values()) == {0}


@pytest.mark.skipif("YONGYAI_TEST_DATA" not in os.environ, reason="YONGYAI_TEST_DATA is not set")
def test_cnr_2000_has_its_published_components(tmp_path):
    edges = np.loadtxt(Path(os.environ["YONGYAI_TEST_DATA"], "graphs/cnr-2000.tsv.xz"), np.int32)
    found = measure(tmp_path, edges, np.ones(325_557, bool))
    assert (found["strong_components"], found["core"]) == (100_977, 112_023)
    assert sum(found[part.name.lower()] for part in structure.Part) == 325_557


def test_a_link_list_counts_as_fetched(tmp_path):
    links = ["ab", "ba", "ia", "bo", "it", "to", "ie", "xy"]
    (tmp_path / "links.tsv").write_text("".join(f"http://{a}.test/\thttp://{b}.test/\n" for a, b in links))
    build(tmp_path / "data", [tmp_path / "links.tsv"], BuildSettings(workers=1))
    for level in "page", "host":
        [[row]] = QUERIES["structure"].answer_in(tmp_path / "data", {"level": level}).blocks()
        assert (row.core, row.in_component, row.out_component) == (2, 1, 1)
        assert (row.tubes, row.tendrils, row.disconnected) == (1, 1, 2)


async def test_the_frontier_counts_only_when_asked_for(api, workspace):
    graph = Graph.open(workspace)
    fetched = [node for node in map(graph.node, range(graph.num_nodes)) if node.fetched]
    assert (await api("structure"))["rows"][0]["nodes"] == len(fetched) < graph.num_nodes
    assert (await api("structure", all="true"))["rows"][0]["nodes"] == graph.num_nodes
    counts = Counter({row["degree"]: row["out_count"] for row in (await api("degrees"))["rows"]})
    assert counts == Counter(node.out_degree for node in fetched)


async def test_the_explorer_and_the_command_draw_one_figure(api, workspace, tmp_path):
    async def view(path, **values):
        async with api.session.get(api.base / path, params=values) as response:
            assert response.status == 200
            return await response.text()

    run(["structure", "-d", str(workspace), "--svg", str(tmp_path / "figure.svg")])
    figure = (tmp_path / "figure.svg").read_text()
    assert "Tendrils" in ElementTree.fromstring(figure).itertext()
    shown = await view("structure")
    assert all(f">{text}<" in shown for text in ElementTree.fromstring(figure).itertext() if text[-1:] == "%")
    assert figure.count("<circle") + 3 == shown.count("<circle")  # The page also has its logo.
    assert "แกนกลาง" in await view("structure", lang="th", level="host", all="true")
    assert 'href="/structure"' in await view("")
    with pytest.raises(UsageError, match="folder that exists"):
        run(["structure", "-d", str(workspace), "--svg", str(tmp_path / "absent/figure.svg")])
