"""On random webs, the entities' figures are those of a plain reference and of igraph."""

import csv
import random
from collections import Counter
from functools import partial
from urllib.parse import urlsplit

import igraph
import numpy as np
import pyarrow.parquet as pq
import pytest

from graphbuild.analysis import centrality
from yongyai import Workspace

HOSTS = [f"{sub}s{n}.test" for n in range(7) for sub in ("", "lib.", "a.lib.")]
PATHS = ["/", "/a", "/a/", "/a/b", "/a/b/c", "/a-b", "/a?x=1", "/ab", "/z"]


class World:
    def __init__(self, seed, folder):
        chance = random.Random(seed)
        pages = [f"http://{host}{path}" for host in HOSTS for path in PATHS]
        self.links = {tuple(chance.sample(pages, 2)): chance.choice(["", "ก", "ข"]) for _ in range(150)}
        prefixes = chance.sample([host + path for host in HOSTS for path in ("", "", "/a", "/a/b")], 14)
        self.prefixes = {prefix: f"E{chance.randrange(9)}" for prefix in [*prefixes, "nowhere.test"]}
        (folder / "links.tsv").write_text(
            "".join(f"{a}\t{b}\t{text}\n" for (a, b), text in self.links.items())
        )
        rows = (f"{name},{prefix},{int(name[1]) % 2}\n" for prefix, name in self.prefixes.items())
        (folder / "entities.csv").write_text("name,url,odd\n" + "".join(rows))
        self.study = Workspace(folder / "data")
        self.study.build(folder / "links.tsv", entities=folder / "entities.csv", compress=seed == 1)
        self.cells = Counter(
            pair for link in self.links if len(set(pair := tuple(map(self.owner, link)))) == 2
        )
        self.names = sorted(
            {*self.prefixes.values(), *(self.owner(url) for link in self.links for url in link)}
        )

    def owner(self, url):
        host, rest = urlsplit(url).hostname, url.removeprefix("http://")
        paths = [p for p in self.prefixes if "/" in p and (rest == p or rest.startswith((f"{p}/", f"{p}?")))]
        hosts = [p for p in self.prefixes if f".{host}".endswith(f".{p}")]
        return self.prefixes[max(paths or hosts, key=len)] if paths or hosts else host[-7:]

    def peer(self, names):
        edges = [(names.index(a), names.index(b)) for a, b in self.cells if {a, b} <= set(names)]
        return igraph.Graph(len(names), edges, directed=True)


@pytest.fixture(scope="module", params=range(3))
def world(request, tmp_path_factory):
    return World(request.param, tmp_path_factory.mktemp("world"))


def test_the_matrix_and_the_links_behind_it(world, tmp_path):
    world.study.export("matrix", tmp_path / "m.csv")
    (_, *names), *rows = csv.reader((tmp_path / "m.csv").read_text().splitlines())
    found = {(row[0], name): int(n) for row in rows for name, n in zip(names, row[1:], strict=True)}
    assert sorted(names) == world.names and +Counter(found) == world.cells
    ask = partial(world.study.referrers, level="entity")
    for name in names:
        outside = {
            link: t for link, t in world.links.items() if world.owner(link[1]) == name != world.owner(link[0])
        }
        assert {(row.source, row.target): row.anchor for row in ask(name)} == outside
        assert len(list(ask(name, source=names[0]))) == world.cells[names[0], name]
        anchors = world.study.anchors(name, level="entity")
        assert {row.text: row.count for row in anchors} == Counter(filter(None, outside.values()))


def test_for_a_bare_name_outside_is_other_domains(world):
    for host in {urlsplit(target).hostname for _, target in world.links}:
        into = {(a, b) for a, b in world.links if urlsplit(b).hostname == host}
        assert {(row.source, row.target) for row in world.study.referrers(host, level="host")} == {
            (a, b) for a, b in into if urlsplit(a).hostname != host
        }
        assert {(row.source, row.target) for row in world.study.referrers(host)} == {
            (a, b) for a, b in into if host[-7:] not in a
        }


@pytest.mark.filterwarnings("ignore:More than 30% of hub")
def test_the_measures_are_igraphs(world):
    peer = world.peer(world.names)
    for by, expected in {
        "authority": peer.authority_score(),
        "hub": peer.hub_score(),
        "harmonic": peer.harmonic_centrality(mode="in", normalized=False),
        "links": [sum(n for (_, b), n in world.cells.items() if b == name) for name in world.names],
    }.items():
        rows = world.study.top(by=by, level="entity")
        assert dict(zip(rows["name"], rows[by], strict=True)) == pytest.approx(
            dict(zip(world.names, expected, strict=True)), abs=1e-7
        )
        assert rows[by] == sorted(rows[by], reverse=True)


def test_within_takes_the_graph_among_those_nodes_alone(world, tmp_path):
    names = [name for name in world.names if name[0] == "E" and int(name[1]) % 2]
    peer, part = world.peer(names), {"level": "entity", "within": "odd=1"}
    ranks = {row.name: row.pagerank for row in world.study.pagerank(**part)}
    assert ranks == pytest.approx(dict(zip(names, peer.pagerank(), strict=True)), abs=1e-6)
    [shape] = world.study.structure(**part)
    assert (shape.nodes, shape.edges, shape.strong_components) == (
        len(names),
        peer.ecount(),
        len(peer.components()),
    )
    assert sum(world.study.communities(**part)["hosts"]) == len(names)
    world.study.export("parquet", tmp_path / "out", **part)
    assert pq.read_table(tmp_path / "out/edges.parquet").num_rows == peer.ecount()
    for row in pq.read_table(tmp_path / "out/nodes.parquet").to_pylist():
        [node] = world.study.node(row["name"], level="entity")
        assert row.pop("odd") == "1" and all(getattr(node, key) == row[key] for key in row.keys() - {"id"})
    pages = {url for link in world.links for url in link if world.owner(url) in names}
    assert set(world.study.pagerank(within="odd=1")["url"]) == pages


def test_an_estimate_of_harmonic_centrality_lies_within_its_stated_error(tmp_path, monkeypatch):
    chance = random.Random(0)
    edges = {(a, int(600 * chance.random() ** 2)) for a in range(600) for _ in range(3)}
    (tmp_path / "links.tsv").write_text("".join(f"http://s{a}.test/\thttp://s{b}.test/\n" for a, b in edges))
    (study := Workspace(tmp_path / "data")).build(tmp_path / "links.tsv")
    monkeypatch.setattr(centrality, "EXACT_STEPS", 0)
    monkeypatch.setattr(centrality, "SAMPLED_SOURCES", 150)
    exact = study.graph().hosts.to_igraph().harmonic_centrality(mode="in", normalized=False)
    rows = study.top(by="harmonic", level="host", limit=300)
    deviations = np.array([abs(row.harmonic - exact[row.id]) / row.harmonic_error for row in rows])
    assert 0.5 < np.mean(deviations < 1) < 0.85 and np.mean(deviations < 3) > 0.97
