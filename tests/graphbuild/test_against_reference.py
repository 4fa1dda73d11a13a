"""The builder against a slow, obvious one, on random repositories cut into tiny tasks."""

import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from berkeleydb import db

from crawler.storage.capture import NO_DATE
from graphbuild import Graph
from graphbuild.build import TaskSizes, build
from graphbuild.settings import BuildSettings
from tests.graphbuild import records

DOMAINS = {
    "http://a.ac.th": "a.ac.th",
    "https://a.ac.th": "a.ac.th",
    "http://www.a.ac.th": "a.ac.th",
    "http://lib.a.ac.th:8080": "a.ac.th",
    "http://a-b.ac.th": "a-b.ac.th",
    "http://z.com": "z.com",
}
PATHS = ["/", "/?", "/a", "/a-b", "/a/", "/a?x=1", "/a?x=2?", "/%E0%B8%81", *(f"/?p={n}" for n in range(6))]
STATUSES = [200] * 9 + [301] * 4 + [308, 302, 304, 403, 404, 503]


class Stored(NamedTuple):
    url: str
    date: int
    status: int
    html: bool
    seed: bool
    title: str
    links: list  # Of (address, text, nofollow).

    @property
    def is_page(self):
        return self.status == 200 and self.html

    def capture(self):
        if self.status in (301, 302, 308):
            capture = records.redirect(self.url, self.links[0][0], self.status, date=self.date)
        else:
            kind = "text/html; charset=utf-8" if self.html else "application/pdf"
            capture = records.page(self.url, *self.links, title=self.title, date=self.date, kind=kind)
            capture.head = capture.head.replace(b"200", b"%d" % self.status)
        capture.add_note("Depth", 0 if self.seed else 2)
        return capture


def random_repository(rng, folder):
    """Return the records in (file, offset) order, each with its place."""
    addresses = [origin + path for origin in rng.sample(list(DOMAINS), rng.randint(1, 6)) for path in PATHS]

    def record():
        status = rng.choice(STATUSES)
        links = [
            (rng.choice(addresses), rng.choice(["", "", "ข่าว", "home", "x y"]), rng.random() < 0.4)
            for _ in range(rng.randrange(12))
        ]
        if status in (301, 302, 308):
            links = [(rng.choice(addresses), "", False)]
        date, title = rng.choice([NO_DATE, 10, 10, 20]), rng.choice(["", "ไทย", str(rng.random())])
        return Stored(
            rng.choice(addresses), date, status, rng.random() < 0.9, rng.random() < 0.1, title, links
        )

    stored = []
    for name in (f"repository/{n}.gz" for n in range(4)):
        rows = [record() for _ in range(rng.randrange(len(addresses)))]
        offsets = records.write(folder / name, [row.capture() for row in rows])
        stored += [(row, (name, offset)) for row, offset in zip(rows, offsets, strict=True)]
    return stored


def id_order(url):
    parts = urlsplit(url)
    return parts.hostname.split(".")[::-1], parts.port or 0, parts.scheme, url.split("/", 3)[3]


def reference(stored):
    """The paper's graph: each node's captures in address order, and each edge's anchor and nofollow."""
    newest = {}
    for row, place in sorted(stored, key=lambda each: (each[0].status not in (304, 403, 503), each[0].date)):
        newest[row.url] = row, place
    moved = {url: row.links[0][0] for url, (row, _) in newest.items() if row.status in (301, 308)}

    def end_of_chain(url):
        chain = [url]
        while chain[-1] in moved:
            if moved[chain[-1]] in chain:
                return url
            chain.append(moved[chain[-1]])
        return chain[-1]

    def node(url):
        return url.partition("?")[0]

    captures, links = defaultdict(list), defaultdict(list)
    for url in sorted(newest):
        row = newest[url][0]
        captures[node(url)].append(newest[url])
        for target, text, nofollow in row.links if row.is_page or row.status in (301, 302, 308) else []:
            links[node(url), node(target if url in moved else end_of_chain(target))].append((text, nofollow))
    edges = {
        pair: (next((text for text, _ in each if text), ""), all(nofollow for _, nofollow in each))
        for pair, each in links.items()
        if pair[0] != pair[1]
    }
    nodes = {node(url) for url, (row, _) in newest.items() if row.is_page}.union(*edges)
    return {url: captures[url] for url in sorted(nodes, key=id_order)}, edges


def check_node(graph, id, captures):
    node, rows = graph.node(id), [row for row, _ in captures]
    pages = sum(row.is_page for row in rows)
    assert node.merged == (pages if pages > 1 else 0)
    assert node.fetched == any(row.status == 200 for row in rows)
    assert node.seed == any(row.seed for row in rows)
    row, place = min(captures, key=lambda c: (not c[0].is_page, c[0].status != 200), default=(None, None))
    assert graph.record(id) == place
    assert node.status == (row and row.status)
    assert node.title == (row.title if row and row.is_page else "")


def check_links(graph, id, urls, edges):
    out = [(other, *edges[urls[id], url]) for other, url in enumerate(urls) if (urls[id], url) in edges]
    back = [(other, *edges[url, urls[id]]) for other, url in enumerate(urls) if (url, urls[id]) in edges]
    assert graph.outlinks(id).tolist() == [other for other, _, _ in out]
    assert graph.backlinks(id).tolist() == [other for other, _, _ in back]
    assert [(row.id, row.anchor, row.nofollow) for row in graph.outlink_rows(id)] == out
    by_rank = sorted(back, key=lambda row: -graph.scores[row[0]])
    assert [(row.id, row.anchor, row.nofollow) for row in graph.backlink_rows(id)] == by_rank
    anchors = [
        (
            text,
            count,
            len({DOMAINS["/".join(urls[other].split("/")[:3])] for other, t, _ in back if t == text}),
        )
        for text, count in Counter(text for _, text, _ in back if text).most_common()
    ]
    assert [(row.text, row.count, row.domains) for row in graph.anchor_rows(id)] == anchors


@pytest.mark.parametrize("seed", range(12))
def test_the_graph_is_the_reference_graph(tmp_path, monkeypatch, seed):
    # In this process, to spare each case the start of a worker.
    monkeypatch.setattr("graphbuild.executors.Workers", lambda count: ThreadPoolExecutor(1))
    rng = random.Random(seed)
    stored = random_repository(rng, tmp_path)
    sizes = TaskSizes(rng.choice([300, 3000]), rng.choice([1500, 4000, 20_000, 1 << 20]))
    manifest = build(tmp_path, settings=BuildSettings(keep_query=False), sizes=sizes)

    graph, (nodes, edges) = Graph.open(tmp_path), reference(stored)
    urls = list(nodes)
    assert [graph.url(id) for id in range(graph.num_nodes)] == urls
    for id, url in enumerate(urls):
        assert graph.id(url) == id
        check_node(graph, id, nodes[url])
        check_links(graph, id, urls, edges)
    counts = manifest.counts
    assert (counts.records, counts.edges) == (len(stored), len(edges))
    assert counts.dangling == len(nodes) - len({source for source, _ in edges})
    assert counts.fetched == sum(graph.node(id).fetched for id in range(len(urls)))
    assert counts.merged == sum(graph.node(id).merged for id in range(len(urls)))
    assert counts.hosts == len({urlsplit(url).hostname.removeprefix("www.") for url in urls})
    assert manifest.dropped.get("superseded_captures", 0) == len(stored) - len({row.url for row, _ in stored})


@pytest.mark.parametrize("seed", range(6))
def test_with_aliases_a_node_has_the_links_of_its_own_page(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("graphbuild.executors.Workers", lambda count: ThreadPoolExecutor(1))
    rng = random.Random(seed)
    by_place = {place: row for row, place in random_repository(rng, tmp_path)}
    whole = build(tmp_path)
    assert build(tmp_path, sizes=TaskSizes(300, rng.choice([1500, 20_000]))).files == whole.files
    graph = Graph.open(tmp_path)
    for id in range(graph.num_nodes):
        row = by_place.get(graph.record(id))
        targets = {graph.node_of(url) for url, _, _ in row.links} if row and row.is_page else set()
        assert graph.outlinks(id).tolist() == sorted(targets - {id})
        assert all(
            graph.named(alias.url) is None and graph.id(alias.url) == id for alias in graph.alias_rows(id)
        )


@pytest.mark.fresh_workers
def test_files_do_not_depend_on_workers_or_task_sizes(tmp_path):
    rng = random.Random(5)
    random_repository(rng, tmp_path)
    # Enough for several levels of urls.db, with keys that overflow a page.
    many = [f"http://b.test/{'x' * rng.choice([0, 1, 2, 900, 3000, 8100])}{n}" for n in range(1500)]
    records.write(tmp_path / "repository/many.gz", [records.page("http://b.test/", *many)])
    whole = build(tmp_path, settings=BuildSettings(workers=1))
    divided = build(tmp_path, settings=BuildSettings(workers=2), sizes=TaskSizes(500, 500_000))
    assert whole.files == divided.files
    assert (whole.counts, whole.dropped) == (divided.counts, divided.dropped)
    graph = Graph.open(tmp_path)
    assert [graph.url(graph.id(url)) for url in many] == many
    assert not db.DB().verify(str(graph.folder / "urls.db"))
