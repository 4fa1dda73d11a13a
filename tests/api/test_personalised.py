import networkx as nx
import pytest

from graphbuild import Graph
from tests.api.sample import HOME, NEWS


@pytest.mark.parametrize(
    ("level", "seeds", "meant"),
    [
        ("page", [NEWS], [NEWS]),
        ("page", ["a.test", HOME], [HOME, NEWS]),
        ("host", [NEWS, "fan.test"], ["a.test", "fan.test"]),
    ],
)
def test_pagerank_restarts_at_the_seeds(ask, level, seeds, meant):
    nodes = Graph.open(ask.workspace).level(level)
    web = nx.DiGraph(nodes.to_scipy())
    expected = nx.pagerank(web, 0.85, {nodes.id(url): 1 for url in meant}, 1000, 1e-13, weight=None)
    rows = ask.json("pagerank", "--level", level, "--limit", "0", "--seeds", *seeds)["rows"]
    assert {row["id"]: row["pagerank"] for row in rows} == pytest.approx(expected, abs=1e-8)
    assert rows == sorted(rows, key=lambda row: (-row["pagerank"], row["id"]))
    assert (rows[0]["converged"], rows[0]["residual"] < 1e-9, rows[0]["iterations"] > 1) == (True, True, True)
    assert ask.json("pagerank", rows[1]["url"], "--level", level, "--seeds", *seeds)["rows"] == [rows[1]]


def test_only_a_personalised_table_reports_convergence(ask):
    assert "residual" in ask("pagerank", "--seeds", HOME).stdout
    assert "residual" not in ask("pagerank").stdout


def test_an_unknown_seed_is_named(ask):
    assert "no.test is not in graph" in ask("pagerank", "--seeds", HOME, "no.test", status=1).stderr
