"""`communities` on planted ones, and `similar` against a slow and obvious answer."""

import random
import shutil
from math import sqrt

import pytest

from api.queries.communities import communities, similar
from crawler.common.errors import NotFoundError, UsageError
from graphbuild.analysis import similar as cocitation
from tests.graphbuild.records import graph_of, page

PLANTED = {
    name: [f"{name}{n}.ac.th" for n in range(size)] for name, size in [("a", 20), ("b", 16), ("c", 12)]
}
HOSTS = [host for hosts in PLANTED.values() for host in hosts]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    rng = random.Random(1)
    pages = [
        page(
            f"http://{host}/{path}",
            *[(f"http://{to}/", f"กลุ่ม {to[0]}") for to in [*rng.sample(hosts, 5), rng.choice(HOSTS)]],
        )
        for hosts in PLANTED.values()
        for host in hosts
        for path in ("", "links")
    ]
    return graph_of(tmp_path_factory.mktemp("web"), pages, workers=1)


def everything(rows):
    return [row for offset in range(0, rows.total, 7) for row in rows.read(offset, 7)]


def test_planted_communities_are_recovered_and_labelled(graph):
    for row, (name, hosts) in zip(everything(communities(graph)), PLANTED.items(), strict=True):
        members = everything(communities(graph, members=row.community))
        assert {member.url for member in members} == set(hosts)
        assert members == sorted(members, key=lambda member: -member.pagerank)
        assert row.main_hosts.split(" | ") == [member.url for member in members[:3]]
        assert (row.hosts, row.anchors) == (len(hosts), f"กลุ่ม {name}")
        assert everything(communities(graph, hosts[-1])) == [row]


def test_communities_repeat_where_there_is_no_clear_answer(tmp_path):
    ring = [page(f"http://h{n}.th/", (f"http://h{(n + 1) % 60}.th/", "next")) for n in range(60)]
    graph = graph_of(tmp_path, ring, workers=1)
    first = everything(communities(graph))
    shutil.rmtree(graph.workspace / "cache/results")
    assert everything(communities(graph)) == first


def test_a_graph_without_links(tmp_path):
    graph = graph_of(tmp_path, [page("http://a.th/"), page("http://b.th/")], workers=1)
    assert [row.hosts for row in everything(communities(graph))] == [1, 1]
    assert similar(graph, "a.th").total == 0


def test_wrong_questions(graph):
    with pytest.raises(NotFoundError, match="no community 3"):
        communities(graph, members=3)
    with pytest.raises(UsageError, match="not both"):
        communities(graph, HOSTS[0], 0)


@pytest.mark.parametrize("level", ["page", "host", "domain"])
def test_similar_is_the_cosine_of_backlinks(graph, level):
    nodes = graph.level(level)
    citing = {nodes.url(id): set(nodes.backlinks(id).tolist()) for id in range(nodes.num_nodes)}
    for url, ours in citing.items():
        rows = everything(similar(graph, url, level))
        assert {row.url: (row.shared, row.score) for row in rows} == {
            other: (len(ours & theirs), len(ours & theirs) / sqrt(len(ours) * len(theirs)))
            for other, theirs in citing.items()
            if other != url and ours & theirs
        }
        assert rows == sorted(rows, key=lambda row: (-row.score, -row.shared, row.id))


def test_similar_counts_what_it_leaves_out(graph, monkeypatch):
    hub = graph.node(graph.ranking[0])
    monkeypatch.setattr(cocitation, "MAX_OUT_DEGREE", 5)
    wide = sum(graph.out_degree(id) > 5 for id in graph.backlinks(hub.id))
    row = everything(similar(graph, hub.url))[0]
    assert wide and (row.sources, row.unsampled, row.too_wide) == (hub.in_degree - wide, 0, wide)
    monkeypatch.setattr(cocitation, "MAX_OUT_DEGREE", 6)
    monkeypatch.setattr(cocitation, "MAX_SOURCES", 4)
    for row in everything(similar(graph, hub.url)):
        assert (row.sources, row.unsampled) == (4, hub.in_degree - 4)
        assert row.shared <= 4 and 0 < row.score <= 1
    monkeypatch.setattr(cocitation, "MAX_OUT_DEGREE", 1)
    with pytest.raises(UsageError, match="over 1 outlinks"):
        similar(graph, hub.url)
