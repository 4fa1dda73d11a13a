"""`top`, external backlinks and `path`, against slow and obvious answers."""

import random
from fnmatch import fnmatchcase
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from api.queries.links import backlinks
from api.queries.path import path
from api.queries.top import top
from crawler.common import urls
from crawler.common.domains import domain
from crawler.common.errors import NotFoundError, UsageError
from graphbuild.analysis import path as searching
from graphbuild.analysis import top as ranking
from graphbuild.storage import adjacency
from tests.graphbuild.records import graph_of, page

ORIGINS = [
    *("http://a.ac.th", "https://a.ac.th", "http://www.a.ac.th", "http://a.ac.th:81", "http://lib.a.ac.th"),
    *("http://a-b.ac.th", "http://ac.th", "http://b.mac.th", "http://c.go.th", "http://d.test"),
]
URLS = [
    f"{origin}/{folder}{n}"
    for origin in ORIGINS
    for folder in ("", "news/", "newsy", "ก/")
    for n in range(12)
]
HUB = URLS[0]
LEVELS = ("page", "host", "domain")


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "compressed"])
def graph(request, tmp_path_factory):
    rng = random.Random(5)
    fetched = [url for url in URLS if "d.test" not in url and rng.random() < 0.9]

    def links():
        return [(url, f"to {url}") for url in [*rng.sample(URLS, rng.randrange(4)), HUB]]

    pages = [page(url, *links(), headers=["X-Yongyai-Depth: 0"] * (rng.random() < 0.01)) for url in fetched]
    return graph_of(tmp_path_factory.mktemp("web"), pages, compress=request.param, workers=1)


def everything(rows, step=37):
    return [row for offset in range(0, rows.total, step) for row in rows.read(offset, step)]


def name_at(level, url):
    return {"page": url, "host": urls.host(url), "domain": domain(urls.host(url))}[level]


@pytest.mark.parametrize(
    ("within", "globs"),
    [
        (None, ["*"]),
        ("seeds", ["*"]),
        ("*.AC.th", ["ac.th/*", "*.ac.th/*"]),
        ("*.a.ac.th/*", ["a.ac.th/*", "*.a.ac.th/*"]),
        ("*.or.th", []),
        ("https://www.a.ac.th/", ["a.ac.th/*"]),
        ("a.ac.th/news/*", ["a.ac.th/news/*"]),
        ("a.ac.th/news*", ["a.ac.th/news*"]),
        ("c.go.th/ก/*", ["c.go.th/ก/*"]),
    ],
)
def test_top_is_a_filter_and_a_sort(graph, within, globs, monkeypatch):
    monkeypatch.setattr(ranking, "CHUNK_NODES", 300)
    pages = [graph.url(id) for id in range(graph.num_nodes)]
    spelled = {url: urls.host(url) + "/" + urls.readable(url).split("/", 3)[3] for url in pages}
    covered = [url for url in pages if any(fnmatchcase(spelled[url], glob) for glob in globs)]
    has_path = within and ("news" in within or "ก" in within)
    measures = ("pagerank", "in_degree", "out_degree", "linking_domains")
    for level in LEVELS[: 1 if has_path else 3]:
        nodes = [
            graph.level(level).node(graph.level(level).id(n)) for n in {name_at(level, u) for u in covered}
        ]
        for by, fetched in product(measures, (True, False)):
            kept = [n for n in nodes if (n.fetched or not fetched) and (n.seed or within != "seeds")]
            kept.sort(key=lambda n, by=by: (-getattr(n, by), -n.pagerank, n.id))
            found = everything(top(graph, by, level, within, fetched))
            assert [(r.url, getattr(r, by)) for r in found] == [(n.url, getattr(n, by)) for n in kept]


@pytest.mark.parametrize("within", ["*", "a.*.th", "a.ac.th/news", "*.ac.th/news/*", "a b", "ftp://a.ac.th"])
def test_a_malformed_pattern_is_refused(graph, within):
    with pytest.raises(UsageError, match="is not a pattern"):
        top(graph, within=within)


def test_a_pattern_that_cannot_match_says_why(graph):
    with pytest.raises(NotFoundError, match=r"`\*\.go\.th` takes"):
        top(graph, within="go.th")
    with pytest.raises(UsageError, match="a host has no path"):
        top(graph, level="host", within="a.ac.th/news/*")


@pytest.mark.parametrize("level", LEVELS)
def test_external_backlinks_are_those_of_other_domains(graph, level):
    def domain_of(url):
        return name_at("domain", urls.pasted(url))

    assert graph.in_degree(graph.id(HUB)) > 256
    for url in map(graph.level(level).url, range(graph.level(level).num_nodes)):
        expected = [
            row for row in everything(backlinks(graph, url, level)) if domain_of(row.url) != domain_of(url)
        ]
        rows = backlinks(graph, url, level, external=True)
        assert (rows.total, everything(rows)) == (len(expected), expected)


@pytest.mark.parametrize("level", LEVELS)
def test_a_path_is_as_short_as_scipys(graph, level):
    nodes, rng = graph.level(level), random.Random(1)
    distances = shortest_path(nodes.to_scipy(), unweighted=True)
    lengths = set()
    for _ in range(300):
        source, target = rng.choices(range(nodes.num_nodes), k=2)
        steps = everything(path(graph, nodes.url(source), nodes.url(target), level))
        lengths.add(len(steps))
        assert (len(steps) - 1 if steps else np.inf) == distances[source, target]
        assert not steps or (steps[0].id, steps[-1].id) == (source, target)
        for here, there in pairwise(steps):
            (edge,) = (row for row in nodes.outlink_rows(here.id) if row.id == there.id)
            assert (there.step, there.anchor) == (here.step + 1, edge.anchor)
            assert level == "page" or there.links == edge.links
    assert 0 in lengths
    assert max(lengths) > (5 if level == "page" else 1)


def test_an_unknown_end_or_a_search_given_up_is_not_taken_for_no_path(graph, monkeypatch):
    with pytest.raises(NotFoundError):
        path(graph, HUB, "http://nowhere.test/")
    monkeypatch.setattr(searching, "MAX_EDGES", 0)
    far = np.flatnonzero(shortest_path(graph.to_scipy().T, unweighted=True, indices=graph.id(HUB)) == np.inf)
    source = next(
        id for id in range(graph.num_nodes) if graph.out_degree(id) and far[0] not in graph.outlinks(id)
    )
    with pytest.raises(UsageError, match="one may exist"):
        path(graph, graph.url(source), graph.url(far[0]))


def test_many_lists_are_gathered_in_pieces(graph, monkeypatch):
    monkeypatch.setattr(adjacency, "BLOCK_BYTES", 400)
    monkeypatch.setattr(adjacency, "BLOCK_NODES", 100)
    ids = np.flatnonzero(np.arange(graph.num_nodes) % 3 != 1).astype(np.uint32)
    for lists in (graph.forward, graph.transpose):
        expected = np.concatenate([lists.neighbours(id) for id in ids.tolist()])
        assert sorted(np.concatenate(list(lists.gather(ids)))) == sorted(expected)


def test_the_command_line_asks_them(ask):
    assert ask.json("top", "--within", "www.a.test", "--by", "in_degree")["rows"][0]["title"] == "หน้าแรก"
    assert ask.json("backlinks", "www.a.test", "--external")["total"] == 45
    steps = ask.json("path", "fan.test/1", "--to", "www.a.test/ข่าว")["rows"]
    assert [step["anchor"] for step in steps] == [None, "มหาวิทยาลัย", "ข่าววันนี้"]
    assert [row["note"] for row in ask.json("context", "www.a.test")["rows"]] == [""] * 20
