"""Each export, read back by the reader of its own ecosystem."""

import json

import msgspec
import networkx as nx
import pyarrow.parquet as pq
import pytest
import scipy.io

from crawler.common.errors import UsageError
from graphbuild.export import export, tables
from graphbuild.storage.adjacency import Adjacency
from tests.graphbuild.records import graph_of, page
from yongyai.cli.commands import run

A, B, C = "http://www.ku.ac.th/", "http://b.go.th/", "http://203.0.113.7/"
PAGES = [
    page(A, (B, "ข่าว\x01\x1b &lt;b&gt; &amp; ]]&gt;"), (C, '"=1+1"', True), A + "x", title="เกษตร\x02 &amp;"),
    page(A + "x", (B, "กรม"), (A, "หน้าแรก")),
    page(B, (A, "หน้าแรก"), (A + "x", "x"), ("http://z.th/", "z"), title="กรม"),
]
VIEWS = pytest.mark.parametrize("level, top", [("page", None), ("page", 3), ("host", None), ("domain", 2)])


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    return [graph_of(tmp_path_factory.mktemp("web"), PAGES, compress=on, workers=1) for on in (False, True)]


@pytest.fixture(params=[0, 1], ids=["plain", "compressed"])
def graph(graphs, request, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_NODES", 2)
    monkeypatch.setattr("graphbuild.storage.adjacency.BLOCK_NODES", 2)
    return graphs[request.param]


def expected(graph, level, top):
    """The nodes, and the links by their ends, as queries give them."""
    view = graph.level(level)
    ids = sorted(row.id for row in view.ranked_rows(limit=top))
    links = {
        (number, ids.index(link.id)): link
        for number, id in enumerate(ids)
        for link in view.outlink_rows(id)
        if link.id in ids
    }
    assert links
    return [view.node(id) for id in ids], links


def labels(link):
    if link.anchor is None:
        return {"weight": link.links}
    return {"anchor": link.anchor, "nofollow": link.nofollow}


def facts(node):
    more = {"pages": node.pages} if node.title is None else {"title": node.title}
    return {"pagerank": node.pagerank, "fetched": node.fetched, **more}


def all_known(node):
    """The fields of `node`'s answer that hold a value, but for its id and URL."""
    aliases = {} if node.title is None else {"num_aliases": 0}
    return with_values(msgspec.structs.asdict(node) | aliases | {"id": None, "url": None})


def with_values(row):
    return {name: value for name, value in row.items() if value is not None}


def without_the_page(row):
    """tests/search/test_text.py checks these columns."""
    return {name: value for name, value in row.items() if name not in ("date", "text", "duplicate_of")}


@VIEWS
def test_parquet(graph, tmp_path, level, top):
    nodes, links = expected(graph, level, top)
    assert export(graph, "parquet", tmp_path / "out", level, top) == len(nodes)
    rows = pq.read_table(tmp_path / "out/nodes.parquet").to_pylist()
    rows = list(map(without_the_page, rows))
    assert list(map(with_values, rows)) == [
        {"id": id, "url": n.url, **all_known(n)} for id, n in enumerate(nodes)
    ]
    rows = pq.read_table(tmp_path / "out/edges.parquet").to_pylist()
    found = sorted((row.pop("source"), row.pop("target"), row) for row in rows)
    assert found == [(*ends, labels(link)) for ends, link in links.items()]


@VIEWS
def test_graphml(graph, tmp_path, level, top):
    def legal(row):
        marks = dict.fromkeys([1, 2, 27], "\ufffd")
        return {key: v.translate(marks) if isinstance(v, str) else v for key, v in row.items()}

    nodes, links = expected(graph, level, top)
    export(graph, "graphml", tmp_path / "out", level, top)
    found = nx.read_graphml(tmp_path / "out", node_type=int)
    assert dict(found.nodes) == {id: legal({"label": n.url, **all_known(n)}) for id, n in enumerate(nodes)}
    assert dict(found.edges) == {ends: legal(labels(link)) for ends, link in links.items()}


@VIEWS
def test_mtx_and_tsv_edges(graph, tmp_path, level, top):
    nodes, links = expected(graph, level, top)
    export(graph, "mtx", tmp_path / "out.mtx", level, top)
    matrix = scipy.io.mmread(tmp_path / "out.mtx", spmatrix=False)
    assert matrix.shape == (len(nodes), len(nodes))
    assert dict(matrix.todok().items()) == {ends: getattr(link, "links", 1) for ends, link in links.items()}
    export(graph, "tsv", tmp_path / "out", level, top)
    found = nx.read_edgelist(tmp_path / "out/edges.txt", delimiter="\t", create_using=nx.DiGraph)
    assert {(int(source), int(target)) for source, target in found.edges} == set(links)


def test_the_command_reverses_host_names(graph, tmp_path, capsys):
    run(["export", "-d", str(graph.workspace), "--format", "tsv", "--level", "host", "-o", str(tmp_path)])
    assert "Exported 4 hosts" in capsys.readouterr().out
    assert (tmp_path / "vertices.txt").read_text() == "0\t203.0.113.7\n1\tth.ac.ku\n2\tth.go.b\n3\tth.z\n"


@pytest.mark.parametrize("top", [None, 3])
def test_jsonl(graph, tmp_path, top):
    export(graph, "jsonl", tmp_path / "out", top=top)
    rows = [json.loads(line) for line in (tmp_path / "out").read_bytes().splitlines()]
    assert list(map(without_the_page, rows)) == [
        {
            "id": id,
            "url": n.url,
            **facts(n),
            "thai_share": n.thai_share,
            "anchors": [row.text for row in graph.anchor_rows(n.id)],
        }
        for id, n in enumerate(expected(graph, "page", top)[0])
    ]
    assert any("ข่าว\x01" in text for row in rows for text in row["anchors"])


@pytest.mark.parametrize("level, prefix", [("page", ""), ("host", "host.")])
def test_haveliwala_equals_the_plain_snapshot(graph, graphs, tmp_path, level, prefix):
    export(graph, "haveliwala", tmp_path, level)
    for name in "forward.bin", "forward.idx", "transpose.bin", "transpose.idx", "urls.bin", "urls.idx":
        assert (tmp_path / name).read_bytes() == (graphs[0].folder / f"{prefix}{name}").read_bytes()


@pytest.mark.parametrize("format", ["tsv", "parquet", "mtx", "graphml", "haveliwala"])
def test_a_failed_export_leaves_nothing_and_spares_the_last(graphs, tmp_path, monkeypatch, format):
    def fail(*_):
        raise OSError(28, "No space left on device")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    for level in "host", "page":
        export(graphs[0], format, tmp_path / f"old.{format}", level)
    before = contents()
    monkeypatch.setattr(Adjacency, "blocks", fail)
    for name in "old", "new":
        with pytest.raises(UsageError, match="No space left"):
            export(graphs[0], format, tmp_path / f"{name}.{format}")
    assert contents() == before
    assert [path.name for path in tmp_path.iterdir()] == [f"old.{format}"]


@pytest.mark.parametrize("format", ["tsv", "mtx"])
def test_only_an_export_is_replaced(graphs, tmp_path, format):
    graph = graphs[0]
    export(graph, "tsv", tmp_path / "out")
    (notes := tmp_path / "out/notes.txt").write_text("mine")
    for path in notes, notes.parent, graph.workspace, graph.folder, graph.folder / "new", tmp_path / "no/x":
        with pytest.raises(UsageError, match="give -o"):
            export(graph, format, path)
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(("format", "target"), [("tsv", "notes"), ("mtx", "notes/mine.txt")])
def test_a_roundabout_path_does_not_get_past_the_checks(tmp_path, format, target):
    graph = graph_of(tmp_path / "data", [page("http://a.test/", "/1")])
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/mine.txt").write_text("mine")
    with pytest.raises(UsageError, match="new name"):
        export(graph, format, tmp_path / "missing/.." / target)
    assert (tmp_path / "notes/mine.txt").read_text() == "mine"
