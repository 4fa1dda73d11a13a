"""The compressed form gives the same answers as the plain one, or a FormatError."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zstandard

from crawler.common.errors import FormatError
from graphbuild import Graph
from graphbuild.stages.compress import compress, replace_plain
from graphbuild.storage import adjacency
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.compressed import frames
from graphbuild.storage.compressed.merging import CHUNK, merge, split
from graphbuild.storage.compressed.unmerge import unmerge
from graphbuild.tasks.job import Job, Runner
from tests.graphbuild.records import graph_of, page
from tests.support.command import Command

FILES = ["forward.toc", "forward.zst", "transpose.toc", "transpose.zst"]


def random_lists(seed, nodes, longest=()):
    """Shared menus, nearby and far links, stretches of empty lists, and some lists of given lengths."""
    rng = np.random.default_rng(seed)
    menu = rng.integers(nodes, size=12)
    lists = []
    for node in range(nodes):
        near, far = (node + rng.integers(-9, 9, 4)) % nodes, rng.integers(nodes, size=rng.integers(12))
        links = np.unique(np.concatenate((menu[: rng.integers(12)], near, far)))
        lists.append(links[: 0 if node // 300 % 4 == 1 or rng.random() < 0.2 else None])
    for node, degree in longest:
        lists[node] = np.sort(rng.choice(nodes, degree, replace=False))
    return lists


def compressed(folder, lists, partition_weight=1 << 30, workers=1):
    (folder / "scratch").mkdir(parents=True)
    halves, sizes = adjacency.encode(0, np.array([len(each) for each in lists]), np.concatenate(lists))
    for name in "forward", "transpose":
        halves.tofile(folder / f"{name}.bin")
        np.cumsum([0, *sizes]).astype("<u4").tofile(folder / f"{name}.idx")
    job = Job(folder / "scratch", partition_weight)
    with ThreadPoolExecutor(workers) as threads:
        compress(job, Runner(threads, lambda *_: None), folder, len(lists))
    replace_plain(job, folder)
    return Adjacency(folder, "forward", len(lists))


def scanned(reader, first=0, stop=None):
    lists = []
    for block in reader.blocks(first, stop):
        assert (block.first, block.offsets[0], block.offsets[-1]) == (first + len(lists), 0, len(block[2]))
        lists += [each.tolist() for each in np.split(block.neighbours, block.offsets[1:-1])]
    return lists


@pytest.fixture(scope="module")
def large():
    longest = [(0, CHUNK + 1), (1, 2 * CHUNK), (127, 2 * CHUNK + 1), (128, CHUNK), (24_999, 25_000)]
    return random_lists(0, 25_000, longest + [(node, 20_000) for node in range(5000, 5040, 2)])


@pytest.mark.parametrize("nodes", [1, 2, 127, 128, 129, 700, "large"])
def test_lists_read_back(tmp_path, nodes, large):
    lists = large if nodes == "large" else random_lists(nodes, nodes)
    reader, expected = compressed(tmp_path, lists), [each.tolist() for each in lists]
    rng = np.random.default_rng(1)
    assert scanned(reader) == expected
    for first, stop in np.sort(rng.integers(len(lists) + 1, size=(6, 2))).tolist():
        assert scanned(reader, first, stop) == expected[first:stop]
        assert reader.degrees(first, stop).tolist() == [len(each) for each in lists[first:stop]]

    def check(node):
        own = lists[node]
        assert (reader.degree(node), reader.neighbours(node).tolist()) == (len(own), expected[node])
        assert len(reader.take(node, np.zeros(0, np.int64))) == 0
        positions = np.array([len(own) - 1, CHUNK, 0, CHUNK - 1, len(own) // 2, 0])
        positions = positions[(positions >= 0) & (positions < len(own))]
        assert reader.take(node, positions).tolist() == own[positions].tolist()
        assert [reader.position(node, int(other)) for other in own[positions]] == positions.tolist()

    nodes = [*range(min(len(lists), 400)), *rng.integers(len(lists), size=400).tolist(), len(lists) - 1]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check, nodes))


def test_the_division_of_work_changes_no_byte(tmp_path, large):
    compressed(tmp_path / "whole", large)
    compressed(tmp_path / "divided", large, 1 << 20, workers=3)
    for name in FILES:
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "divided" / name).read_bytes()
    toc = zstandard.decompress((tmp_path / "whole/forward.toc").read_bytes())
    assert len(toc) > 4 + 20 * int.from_bytes(toc[:4], "little"), "there should be a dictionary"


def unmerged(content, rows, edges, num_nodes):
    offsets, neighbours = np.zeros(rows + 1, np.int64), np.zeros(edges, np.uint32)
    data = np.frombuffer(content, np.uint8)
    if not unmerge(data, np.array([0, rows]), np.array([0, edges]), num_nodes, offsets, neighbours):
        return None
    return [each.tolist() for each in np.split(neighbours, offsets[1:-1])]


@pytest.mark.parametrize("seed", range(5))
def test_both_decoders_agree_on_ids_of_any_size_and_on_altered_frames(seed):
    rng, num_nodes = np.random.default_rng(seed), 2**32 - 1
    pool = np.append(rng.integers(2 ** rng.integers(1, 32, 30)), [0, num_nodes - 1])
    lists = [np.unique(rng.choice(pool, rng.integers(6))) for _ in range(128)]
    offsets = np.cumsum([0, *map(len, lists)])
    _, [content] = merge(np.array([0]), offsets, np.concatenate(lists))
    edges = int(offsets[-1])
    assert unmerged(content, 128, edges, num_nodes) == [each.tolist() for each in lists]

    refused = 0
    for _ in range(100):
        altered = bytearray(content[: None if rng.random() < 0.9 else rng.integers(1, len(content))])
        altered[rng.integers(len(altered))] = rng.integers(256)
        pair = split(bytes(altered), edges, num_nodes)
        found = pair and [pair[1][pair[0] == row].tolist() for row in range(128)]
        assert unmerged(bytes(altered), 128, edges, num_nodes) == found
        refused += found is None
    assert 0 < refused < 100


@pytest.mark.parametrize("name", FILES[:2])
def test_a_cut_or_altered_file_is_refused(tmp_path, name):
    lists = random_lists(2, 300)
    compressed(tmp_path, lists)
    whole, rng = (tmp_path / name).read_bytes(), random.Random(3)
    damaged = [whole[:size] for size in (0, 3, len(whole) // 2, len(whole) - 1)] + [whole + b"\0"]
    for at in rng.sample(range(6, len(whole)), 40):  # zstd ignores a few bits of a frame's header.
        damaged.append(whole[:at] + bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :])
    for content in damaged:
        (tmp_path / name).write_bytes(content)
        for read in scanned, lambda reader: [reader.neighbours(node) for node in (0, 128, 256)]:
            with pytest.raises(FormatError, match=f"{name} is damaged"):
                read(Adjacency(tmp_path, "forward", len(lists)))


@pytest.mark.parametrize("neighbours", [[1, 2, 3], [1, 2, 2**32 - 1]])
def test_intact_files_of_a_larger_graph_are_refused(tmp_path, neighbours):
    table, contents = merge(np.array([0]), np.array([0, 1, 3]), np.array(neighbours))
    [deflated] = frames.deflate(contents, b"")
    table["size"] = len(deflated)
    with (tmp_path / "forward.zst").open("wb") as data, (tmp_path / "forward.toc").open("wb") as toc:
        frames.write([(table, np.frombuffer(deflated, np.uint8))], b"", data, toc)
    for read in scanned, lambda reader: reader.neighbours(1):
        with pytest.raises(FormatError):
            read(Adjacency(tmp_path, "forward", 3))


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Snapshots `plain` and `small` of one web, with a long list each way."""
    folder, rng = tmp_path_factory.mktemp("web"), random.Random(4)
    urls = [f"http://site{number % 7}.test/{number}" for number in range(CHUNK + 200)]
    captures = [
        page(
            url, (urls[0], "หน้าแรก"), *((other, other[-1], other[-1] == "3") for other in rng.sample(urls, 3))
        )
        for url in urls[1:]
    ]
    graph_of(folder, [page(urls[0], *urls), *captures], name="plain")
    Command(folder)("build", "-d", folder, "--name", "small", "--compress")
    return folder


def test_a_compressed_snapshot_gives_the_same_answers(workspace):
    plain, small = Graph.open(workspace, "plain"), Graph.open(workspace, "small")
    assert sorted(name for name in small.manifest.files if name.startswith(("forward", "transpose"))) == FILES
    assert small.manifest.counts == plain.manifest.counts
    for id in [plain.id("http://site0.test/0"), *range(0, plain.num_nodes, 9)]:
        for query in "node", "outlink_rows", "backlink_rows", "anchor_rows":
            assert getattr(small, query)(id) == getattr(plain, query)(id)
    assert small.ranked_rows() == plain.ranked_rows()
    assert (small.to_scipy() != plain.to_scipy()).nnz == 0
    assert np.abs(small.pagerank().scores - plain.scores).sum() < 1e-8


@pytest.mark.parametrize("query", ["stats", "pagerank", "node", "outlinks", "backlinks", "anchors"])
def test_each_query_prints_the_same(workspace, query):
    url = [] if query in ("stats", "pagerank") else ["site0.test/0"]
    plain, small = (
        Command(workspace).json(query, *url, "-d", workspace, "--graph", name)["rows"]
        for name in ("plain", "small")
    )
    if query == "stats":
        small[0]["created"] = plain[0]["created"]
    assert small == plain != []


def test_a_look_up_does_not_load_numba(workspace):
    code = (
        f"import graphbuild, sys; graph = graphbuild.Graph.open({str(workspace)!r}, 'small'); "
        "graph.node(0), graph.outlink_rows(0), graph.backlink_rows(0); print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_the_workspace_remembers_each_option_apart(tmp_path):
    captures = [page("http://a.test/", "/b")]
    graph_of(tmp_path, captures, name="1", compress=True)
    graph = graph_of(tmp_path, captures, name="2", keep_query=True)
    assert graph.manifest.options.compress and (graph.folder / "forward.zst").exists()
    graph = graph_of(tmp_path, captures, name="3", compress=False)
    assert graph.manifest.options.keep_query and (graph.folder / "forward.bin").exists()
