"""Inputs, names, options and failures of a build, and opening what it made."""

import gzip
import hashlib
import json
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from crawler.common.errors import FormatError, NotFoundError, UsageError, YongyaiError
from crawler.common.workers import Workers
from graphbuild import Graph
from graphbuild.build import NothingToBuildError, build
from graphbuild.settings import BuildSettings
from graphbuild.stages.rank import rank
from tests.graphbuild.records import answer, graph_of, page, redirect, write

SITE = [
    redirect("http://a.test/", "https://a.test/"),
    page("https://a.test/", ("/ข่าว?id=1", "ข่าว"), "/ข่าว?id=2", "/", "http://[url]/", title="หน้าแรก"),
    answer("https://a.test/robots.txt", body="<a href=/x>", headers=["X-Yongyai-Role: robots"]),
    page("ftp://a.test/", "/x"),
]


@pytest.fixture(autouse=True)
def tasks_in_this_process(monkeypatch):
    """Spares each of these many builds the start of a worker."""
    monkeypatch.setattr("graphbuild.executors.Workers", ThreadPoolExecutor)


@pytest.fixture
def graph(tmp_path):
    return graph_of(tmp_path, SITE, name="first", keep_query=False)


def visible(workspace):
    return sorted(path.name for path in (workspace / "graphs").iterdir() if path.name != ".lock")


def test_the_manifest_counts_what_was_dropped_and_has_checksums(graph):
    manifest = json.loads((graph.folder / "manifest.json").read_text())
    assert manifest["dropped"] == {
        "bad_links": 1,
        "bad_record_urls": 1,
        "robots_and_sitemaps": 1,
        "self_links": 1,
    }
    files = [path for path in graph.folder.iterdir() if path.name != "manifest.json"]
    assert {name: file["sha256"] for name, file in manifest["files"].items()} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def test_urls_are_found_as_people_paste_them(graph):
    for pasted in "a.test/ข่าว", " HTTPS://A.test:443/%e0%b8%82่าว?id=9#top ":
        assert graph.node(graph.id(pasted)).in_degree == 1
    assert graph.node(graph.id("a.test")).title == "หน้าแรก"
    assert graph.node(graph.id("http://a.test")).status == 301
    assert [graph.find(url) for url in ("a.test/x", "", "mailto:x@a.test", "http://[")] == [None] * 4
    for ask in lambda: graph.id("b.test"), lambda: graph.url(-1), lambda: graph.backlink_rows(3):
        with pytest.raises(NotFoundError):
            ask()
    assert graph.backlink_rows(2, offset=10**30) == graph.outlink_rows(2) == graph.anchor_rows(2, 1) == []


def test_a_host_ranking_that_does_not_converge_is_reported(tmp_path, monkeypatch):
    def stuck_on_hosts(folder, nodes, memory_bytes):
        return replace(rank(folder, nodes, memory_bytes), converged=nodes > 1)

    monkeypatch.setattr("graphbuild.stages.pipeline.rank", stuck_on_hosts)
    assert not graph_of(tmp_path, SITE).manifest.pagerank.converged


def test_a_graph_may_have_no_edges(tmp_path):
    graph = graph_of(tmp_path, [page("http://a.test/")])
    assert (graph.num_nodes, graph.num_edges, graph.scores.tolist()) == (1, 0, [1])
    assert graph.backlink_rows(0) == graph.outlink_rows(0) == graph.anchor_rows(0) == []
    assert graph.to_scipy().shape == (1, 1)


def test_options_are_remembered_until_changed(tmp_path):
    given = [None, False, None, True, None]
    graphs = [graph_of(tmp_path, SITE, keep_query=each) for each in given]
    assert [graph.named("http://a.test/") is None for graph in graphs] == [True, False, False, True, True]
    *dated, current = visible(tmp_path)
    assert (len(dated), current) == (5, "current")
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d{6}(-\d)?", name) for name in dated)


@pytest.mark.parametrize("name", ["first", "", "current", "../x", "a/b", ".x", "a b", "a\n", "ก" * 100])
def test_a_bad_or_taken_name_is_refused(tmp_path, graph, name):
    with pytest.raises(UsageError):
        build(tmp_path, settings=BuildSettings(name=name))
    assert visible(tmp_path) == ["current", "first"]


def test_a_snapshot_opens_by_name_and_as_a_copy(tmp_path, graph):
    graph_of(tmp_path, [page("http://b.test/")], name="มีนาคม-2570")
    assert Graph.open(tmp_path).name == "มีนาคม-2570"
    assert Graph.open(tmp_path, "first").num_nodes == 3
    assert Graph.open(shutil.copytree(graph.folder, tmp_path / "copy")).num_nodes == 3
    with pytest.raises(NotFoundError, match="first"):
        Graph.open(tmp_path, "../copy")
    with pytest.raises(NotFoundError, match="no graph yet"):
        Graph.open(tmp_path / "elsewhere")


def test_a_cut_or_newer_snapshot_is_refused(tmp_path, graph):
    for path in list(graph.folder.iterdir()):
        if data := path.read_bytes():
            path.write_bytes(data[: len(data) // 2])
            with pytest.raises(FormatError, match=path.name):
                Graph.open(tmp_path)
            path.write_bytes(data)
    (graph.folder / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(FormatError, match="newer"):
        Graph.open(tmp_path)


def test_files_and_folders_from_elsewhere_are_read_once(tmp_path):
    folder = tmp_path / "old"
    write(folder / "2010/a.gz", SITE[:1])
    write(folder / "b", SITE[1:])
    (folder / "b").write_bytes(gzip.decompress((folder / "b").read_bytes()))
    (folder / ".DS_Store").write_text("not a record")
    manifest = build(tmp_path / "data", [folder / "b", folder])
    assert (manifest.counts.records, manifest.counts.edges, manifest.damage) == (4, 2, [])


def test_damaged_gzip_is_named_and_the_rest_is_read(tmp_path):
    path = tmp_path / "repository/a.gz"
    offsets = write(path, [page(f"http://a.test/{number}") for number in range(5)])
    data = bytearray(path.read_bytes()[:-20])
    data[offsets[2] - 15] ^= 0xFF
    path.write_bytes(data)
    manifest = build(tmp_path)
    assert [row.url[-1] for row in Graph.open(tmp_path).ranked_rows()] == ["0", "2", "3"]
    assert [(each.path, each.offset) for each in manifest.damage] == [(str(path), offsets[n]) for n in (1, 4)]
    assert manifest.dropped == {"damaged_records": 2}


def test_input_without_a_graph_in_it_leaves_the_last_snapshot(tmp_path, graph):
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "notes.txt").write_text("not a record")
    write(tmp_path / "errors.gz", [answer("http://a.test/", 404)])
    causes = {"folder": "no files", "empty": "is empty", "notes.txt": "notes.txt: not a", "errors.gz": "HTML"}
    for name, cause in causes.items():
        with pytest.raises(NothingToBuildError, match=cause):
            build(tmp_path, [tmp_path / name])
    with pytest.raises(NotFoundError, match="missing"):
        build(tmp_path, [tmp_path / "missing"])
    assert visible(tmp_path) == ["current", "first"]


def test_a_second_build_is_refused_while_one_runs(tmp_path, graph):
    with pytest.raises(YongyaiError, match="another build"):
        build(tmp_path, progress=lambda *_: build(tmp_path))
    assert visible(tmp_path) == ["current", "first"]


@pytest.mark.parametrize(
    "death",
    [
        "progress=lambda stage, *_: stage == 'Sorting backlinks' and die()",
        "progress=lambda stage, *_: stage == 'Ranking' and setattr(os, 'fsync', die)",
    ],
)
def test_a_killed_build_leaves_the_last_snapshot(tmp_path, graph, death):
    write(tmp_path / "repository/more.gz", [page("http://b.test/")])
    code = (
        "import os, pathlib; from graphbuild.build import build\n"
        "def die(*_): os.kill(os.getpid(), 9)\n"
        f"build(pathlib.Path({str(tmp_path)!r}), {death})"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert Graph.open(tmp_path).name == "first"
    assert len(visible(tmp_path)) == 3
    files = graph_of(tmp_path, SITE, name="second").manifest.files
    assert visible(tmp_path) == ["current", "first", "second"]
    assert files == build(tmp_path, settings=BuildSettings(from_scratch=True)).files != graph.manifest.files


@pytest.mark.fresh_workers
def test_a_worker_killed_in_a_stage_is_replaced_and_changes_no_file(tmp_path, graph, monkeypatch):
    workers = Workers(1)
    monkeypatch.setattr("graphbuild.executors.Workers", lambda count: workers)

    def kill(stage, done, total):
        if (stage, done) == ("Writing nodes", 1):
            workers._workers[0]._process.kill()

    first = workers._workers[0]._process
    assert build(tmp_path, progress=kill).files == graph.manifest.files
    assert workers._workers[0]._process is not first
