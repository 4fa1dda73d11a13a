"""An altered snapshot or cached result never gives an answer, and a sound one is not read again and again."""

import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from api.asking import snapshots
from crawler.common.errors import FormatError
from graphbuild import Graph
from graphbuild.analysis.memo import once
from graphbuild.snapshot import integrity
from tests.graphbuild.records import graph_of, page

SITE = [page("http://a.test/", ("/1", "one"), "http://b.test/", title="A"), page("http://b.test/", "/2")]


def built(workspace):
    with patch("graphbuild.executors.Workers", ThreadPoolExecutor):
        return graph_of(workspace, SITE)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return built(tmp_path_factory.mktemp("original")).workspace


@pytest.fixture
def graph(original, tmp_path):
    return Graph.open(shutil.copytree(original, tmp_path / "data", symlinks=True))


@pytest.fixture
def hashed(monkeypatch):
    """The names of the files that were hashed. Every folder counts as large."""
    names, file_digest = [], hashlib.file_digest

    def spy(file, kind):
        names.append(Path(file.name).name)
        return file_digest(file, kind)

    monkeypatch.setattr(integrity, "SMALL_BYTES", 0)
    monkeypatch.setattr(hashlib, "file_digest", spy)
    return names


def flip(path):
    """Change one bit in place, and leave the size and the time of modification as they were."""
    stat = path.stat()
    with path.open("r+b") as file:
        last = file.read()[-1]
        file.seek(-1, os.SEEK_END)
        file.write(bytes([last ^ 1]))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_one_altered_bit_in_any_file_is_refused(graph):
    for name in (name for name, file in graph.manifest.files.items() if file.size):
        flip(graph.folder / name)
        with pytest.raises(FormatError, match=f"/{name} does not have the checksum"):
            Graph(graph.folder)
        flip(graph.folder / name)


def test_only_a_file_that_changed_since_the_build_is_read_and_only_once(hashed, tmp_path):
    graph = built(tmp_path)
    hashed.clear()
    Graph(graph.folder.rename(folder := graph.folder.with_name("renamed")))
    assert hashed == []
    flip(folder / "pagerank.bin")
    for _ in range(2):
        with pytest.raises(FormatError, match=r"pagerank\.bin"):
            Graph(folder)
    flip(folder / "pagerank.bin")
    assert Graph(folder).num_nodes == Graph(folder).num_nodes == 4
    assert hashed == ["pagerank.bin"] * 2


@pytest.mark.parametrize("case", ["copied out", "damaged receipt", "unwritable cache"])
def test_a_snapshot_without_a_receipt_is_read_once(hashed, graph, tmp_path, case):
    folder, cache = graph.folder, graph.workspace / "cache"
    if case == "copied out":
        folder = shutil.copytree(folder, tmp_path / "copy")
    elif case == "damaged receipt":
        flip(*cache.glob("receipts/*"))
    else:
        shutil.rmtree(cache)
        cache.touch()
    hashed.clear()
    Graph(folder), Graph(folder)
    assert sorted(hashed) == list(graph.manifest.files)
    assert {path.name for path in folder.iterdir()} == {*graph.manifest.files, "manifest.json"}


@pytest.mark.parametrize(
    ("alter", "needs_seal"),
    [
        (lambda fields: fields["options"].update(keep_query=False), True),
        (lambda fields: fields["counts"].update(dangling=0), True),
        (lambda fields: fields["counts"].update(nodes=3), False),
        (lambda fields: fields["levels"]["host"].update(edges=9), False),
        (lambda fields: fields["levels"].pop("domain"), False),
        (lambda fields: fields["files"].pop("texts.bin"), False),
    ],
)
def test_an_altered_manifest_is_refused(graph, alter, needs_seal):
    path = graph.folder / "manifest.json"
    fields = json.loads(path.read_text())
    path.write_text(json.dumps(fields, sort_keys=True))
    Graph(graph.folder)
    alter(fields)
    for seal in [fields["seal"]] if needs_seal else [fields["seal"], None]:
        path.write_text(json.dumps(fields | {"seal": seal}))
        with pytest.raises(FormatError, match="manifest"):
            Graph(graph.folder)


def test_a_stray_file_is_refused_only_if_it_looks_like_data(graph):
    for name in "README.txt", ".DS_Store", "._forward.bin", "Thumbs.db", "graph.tar.zst", "labels (1).bin":
        (graph.folder / name).touch()
    Graph(graph.folder)
    (graph.folder / "forward.toc").touch()
    with pytest.raises(FormatError, match=r"forward\.toc is not in the manifest"):
        Graph(graph.folder)


def test_a_snapshot_that_is_kept_open_is_given_up_when_a_file_is_cut(graph, monkeypatch):
    monkeypatch.setattr(snapshots, "RECHECK_S", 0)
    kept, path = snapshots.Snapshots(graph.workspace), graph.folder / "urls.bin"
    assert kept.get() is kept.get()
    whole = path.read_bytes()
    path.write_bytes(b"")
    with pytest.raises(FormatError, match=r"urls\.bin has 0 bytes"):
        kept.get()
    path.write_bytes(whole)
    assert kept.get().url(0) == "http://a.test/"


@pytest.mark.parametrize("damage", [flip, Path.unlink, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("name", ["b.npy", "files.json"])
def test_a_damaged_result_is_computed_again(graph, damage, name):
    calls = []

    def ask():
        found = once(graph, ("key",), lambda: calls.append(1) or {"b": np.arange(3), "a": np.ones(1)})
        return [(key, values.tolist()) for key, values in found.items()], len(calls)

    expected = [("b", [0, 1, 2]), ("a", [1])]
    assert ask() == ask() == (expected, 1)
    damage(*graph.workspace.glob(f"cache/results/*/{name}"))
    assert ask() == ask() == (expected, 2)
