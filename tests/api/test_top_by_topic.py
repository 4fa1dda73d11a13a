"""A focused crawl's scores, from the captures to `node` and `top --by topic`."""

import gc
import random
import weakref
from collections import Counter

import numpy as np
import pytest

from api.queries.top import top
from crawler.common import urls
from graphbuild import Graph
from graphbuild.build import TaskSizes
from tests.graphbuild.records import graph_of, page

ORIGINS = ("http://a.ac.th", "https://a.ac.th", "http://b.ac.th", "http://c.go.th")
URLS = [f"{origin}/{n}" for origin in ORIGINS for n in range(15)]
RELEVANCE = {url: (0.1, 0.499, 0.5, 0.9, None)[n % 5] for n, url in enumerate(URLS)}
SEEDS = URLS[::7]


def scored(url, relevance, *links, **more):
    notes = {"Topic": relevance, "Depth": int(url not in SEEDS)}
    headers = [f"X-Yongyai-{name}: {value}" for name, value in notes.items() if value is not None]
    return page(url, *links, headers=headers, **more)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    rng = random.Random(3)
    pages = [scored(url, RELEVANCE[url], *rng.sample(URLS, 4)) for url in URLS]
    return graph_of(tmp_path_factory.mktemp("focused"), pages, workers=1)


@pytest.mark.parametrize("sizes", [TaskSizes(), TaskSizes(partition_weight=300)], ids=["whole", "in parts"])
def test_a_node_has_the_best_score_among_its_pages_newest_captures(tmp_path, sizes):
    merged = [scored(f"http://a.th/m?{n}", value) for n, value in enumerate([None, 0.2, 0.8, 0.3, None])]
    again = [scored("http://a.th/again", 0.9, date=1_000), scored("http://a.th/again", 0, date=2_000)]
    values = [None, "", "high", "nan", "inf", -1, 7]
    unscored = [scored(f"http://b.th/{n}", value, "http://c.th/") for n, value in enumerate(values)]
    graph = graph_of(tmp_path, merged + again + unscored, sizes, keep_query=False, workers=1)
    topics = {node.url: node.topic for node in map(graph.node, range(graph.num_nodes))}
    assert topics == dict.fromkeys(topics) | {"http://a.th/m": 0.8, "http://a.th/again": 0}


def solved_exactly(graph, relevant):
    restart = np.array([graph.url(id) in relevant for id in range(graph.num_nodes)]) / len(relevant)
    links = graph.to_scipy().toarray()
    steps = links / links.sum(axis=1, keepdims=True)
    scores = np.linalg.solve(np.eye(graph.num_nodes) - 0.85 * steps.T, 0.15 * restart)
    return {url: scores[graph.id(url)] for url in relevant}


@pytest.mark.parametrize("per_host", [None, 0, 1])
@pytest.mark.parametrize(
    ("within", "covered"), [(None, URLS), ("*.ac.th", URLS[:45]), ("seeds", SEEDS), ("*.or.th", [])]
)
def test_each_host_gives_its_best_relevant_pages(graph, within, covered, per_host):
    scores = solved_exactly(graph, [url for url in URLS if RELEVANCE[url] in (0.5, 0.9)])
    expected, seen = [], Counter()
    for url in sorted(
        set(scores) & set(covered), key=lambda url: (-scores[url], -graph.scores[graph.id(url)])
    ):
        seen[urls.host(url)] += 1
        if per_host == 0 or seen[urls.host(url)] <= (per_host or 3):
            expected.append((url, RELEVANCE[url], pytest.approx(scores[url], abs=1e-8)))
    answer = top(graph, "topic", within=within, per_host=per_host)
    rows = [row for offset in range(0, answer.total, 4) for row in answer.read(offset, 4)]
    assert [(row.url, row.topic, row.topic_pagerank) for row in rows] == expected


def test_a_crawl_that_found_nothing_relevant_has_an_empty_answer(tmp_path):
    assert top(graph_of(tmp_path, [scored("http://a.th/", 0.2)], workers=1), "topic").total == 0


def test_the_remembered_ranking_lets_a_snapshot_close(graph):
    opened = Graph.open(graph.folder)
    assert top(opened, "topic").total == 9
    held = [weakref.ref(part) for part in (opened, opened.relevance, opened.captured.obj)]
    del opened
    gc.collect()
    assert [part() for part in held] == [None] * 3


def test_the_command_gives_the_scores(ask, graph):
    rows = ask.json("top", "--by", "topic", "--per-host", "1", "-d", str(graph.workspace))["rows"]
    assert sorted(urls.host(row["url"]) for row in rows) == ["a.ac.th", "b.ac.th", "c.go.th"]
    assert ask.json("node", URLS[3], "-d", str(graph.workspace))["rows"][0]["topic"] == 0.9


async def test_questions_without_a_meaning_say_what_to_do(api, workspace):
    assert not (workspace / "graphs/current/topic.bin").exists()
    assert (await api("node", id=0))["rows"][0]["topic"] is None
    assert "--topic FILE" in str(await api("top", 400, by="topic"))
    assert "leave out `level`" in str(await api("top", 400, by="topic", level="host"))
    assert "only when `by` is topic" in str(await api("top", 400, per_host=1))
