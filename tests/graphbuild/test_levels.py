"""The host and domain graphs against the slow builder's pages and edges."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest

from crawler.common.errors import NotFoundError, UsageError
from graphbuild import Graph
from graphbuild.build import TaskSizes, build
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import graph_of, page
from tests.graphbuild.test_against_reference import DOMAINS, random_repository, reference

NAMES = {
    "host": lambda url: urlsplit(url).hostname.removeprefix("www."),
    "domain": lambda url: DOMAINS["/".join(url.split("/")[:3])],
}


@pytest.fixture(autouse=True)
def without_processes(monkeypatch):
    monkeypatch.setattr("graphbuild.executors.Workers", lambda *_, **__: ThreadPoolExecutor(1))


def linking_domains(edges, targets):
    domain = NAMES["domain"]
    return len({domain(a) for a, b in edges if b in targets and domain(a) != domain(b)})


def unweighted_pagerank(matrix):
    n, links = len(matrix), matrix > 0
    steps = np.array([row / row.sum() if row.any() else np.full(n, 1 / n) for row in links])
    return np.linalg.solve(np.eye(n) - 0.85 * steps.T, np.full(n, 0.15 / n))


def check_level(graph, level, urls, edges):
    nodes, name_of = graph.level(level), NAMES[level]
    names = sorted(set(map(name_of, urls)), key=lambda name: name.split(".")[::-1])
    matrix = np.zeros((len(names), len(names)), int)
    for (a, b), count in Counter((name_of(a), name_of(b)) for a, b in edges).items():
        matrix[names.index(a), names.index(b)] = count * (a != b)
    assert [nodes.url(id) for id in range(nodes.num_nodes)] == names
    assert nodes.to_scipy().toarray().tolist() == matrix.tolist()
    assert nodes.scores == pytest.approx(unweighted_pagerank(matrix), abs=1e-8)
    assert nodes.pagerank().scores == pytest.approx(nodes.scores, abs=1e-8)
    owners = [names.index(name_of(url)) for url in urls]
    assert nodes.of_pages(np.arange(len(urls))).tolist() == owners == list(map(nodes.id, urls))

    for id in range(len(names)):
        out = [(other, links) for other, links in enumerate(matrix[id]) if links]
        back = [(other, links) for other, links in enumerate(matrix[:, id]) if links]
        back.sort(key=lambda row: -nodes.scores[row[0]])
        assert [(row.id, row.links) for row in nodes.outlink_rows(id)] == out
        assert [(row.id, row.links) for row in nodes.backlink_rows(id)] == back
        node, pages = nodes.node(id), [graph.node(n) for n, owner in enumerate(owners) if owner == id]
        assert [n for ids in nodes.page_ranges(id) for n in ids] == [each.id for each in pages]
        assert (node.pages, node.fetched_pages) == (len(pages), sum(each.fetched for each in pages))
        assert node.seed == any(each.seed for each in pages)
        assert node.linking_domains == linking_domains(edges, {each.url for each in pages})
        assert graph.domains.url(nodes.groups["domain"][id]) == NAMES["domain"](pages[0].url)
    assert nodes.counts.dangling == sum(not row.any() for row in matrix)
    assert nodes.counts.fetched == sum(nodes.node(id).fetched for id in range(len(names)))


@pytest.mark.parametrize("seed", range(8))
def test_the_levels_are_those_of_the_reference_graph(tmp_path, seed):
    rng = random.Random(seed)
    stored = random_repository(rng, tmp_path)
    build(
        tmp_path,
        settings=BuildSettings(keep_query=False),
        sizes=TaskSizes(3000, rng.choice([1500, 4000, 1 << 20])),
    )
    graph, (nodes, edges) = Graph.open(tmp_path), reference(stored)
    assert graph.linking_domains.tolist() == [linking_domains(edges, {url}) for url in nodes]
    for level in NAMES:
        check_level(graph, level, list(nodes), edges)


def test_many_hosts_give_the_same_files_in_any_division(tmp_path):
    rng = random.Random(1)
    roots = [f"http://{sub}s{n}.co.th/" for n in range(150) for sub in ("", "m.", "www.")]
    pages = [page(root, "http://hub.test/", *rng.sample(roots, 3)) for root in roots]
    whole = graph_of(tmp_path / "whole", pages)
    divided = graph_of(tmp_path / "divided", pages, TaskSizes(20_000, 12_000))
    assert whole.manifest.files == divided.manifest.files
    rows = divided.hosts.backlink_rows(divided.hosts.id("hub.test"))
    assert Counter((row.url.startswith("m."), row.links) for row in rows) == {(True, 1): 150, (False, 2): 150}
    assert rows == sorted(rows, key=lambda row: (-row.pagerank, row.id))


def test_names_follow_the_public_suffix_list_and_are_found_as_pasted(tmp_path):
    links = (
        "http://a.github.io/",
        "http://b.github.io/",
        "http://10.0.0.1:81/",
        "http://[::1]/",
        "http://x.ac.th./",
    )
    graph = graph_of(tmp_path, [page("https://www.xn--q3c4c8cq.xn--o3cw4h/", *links)])
    names = {graph.domains.url(id) for id in range(graph.domains.num_nodes)}
    assert names > {"a.github.io", "b.github.io", "10.0.0.1", "[::1]", "x.ac.th"}
    assert graph.hosts.out_degree(graph.hosts.id(" น้ำ.ไทย ")) == 5
    assert graph.hosts.id("HTTPS://WWW.X.AC.TH:8443/any?q") == graph.hosts.id("x.ac.th")
    assert graph.domains.id("unseen.x.ac.th") == graph.domains.id("x.ac.th")
    with pytest.raises(NotFoundError):
        graph.hosts.id("unseen.x.ac.th")
    with pytest.raises(UsageError, match="page, host, domain"):
        graph.level("site")
