"""The byte layout of forward.bin and transpose.bin, and the reader over it."""

import struct
import subprocess
import sys

import numpy as np
import pytest
from berkeleydb import db

from graphbuild.build import TaskSizes
from graphbuild.storage import adjacency
from tests.graphbuild.records import graph_of, page, redirect

FANS = 70_000
HUB = "http://hub.test/"


def read_records(path):
    data, at = path.read_bytes(), 0
    while at < len(data):
        id, degree = struct.unpack_from("<IH", data, at)
        yield id, list(struct.unpack_from(f"<{degree}I", data, at + 6))
        at += 6 + 4 * degree


def test_the_files_have_the_documented_bytes(tmp_path):
    graph = graph_of(tmp_path, [page("http://a.test/c", "/"), page("http://a.test/", "/c", "/b")])
    files = {path.name: path.read_bytes() for path in graph.folder.iterdir()}
    assert files["forward.bin"] == struct.pack("<IH2I IH1I", 0, 2, 1, 2, 2, 1, 0)
    assert files["transpose.bin"] == struct.pack("<IHI IHI IHI", 0, 1, 2, 1, 1, 0, 2, 1, 0)
    assert files["forward.idx"] == struct.pack("<4I", 0, 14, 14, 24)
    assert files["urls.bin"] == b"http://a.test/http://a.test/bhttp://a.test/c"
    database = db.DB()
    database.open(str(graph.folder / "urls.db"), flags=db.DB_RDONLY)
    assert database.items() == [
        (b"http://a.test/", b"\0\0\0\0"),
        (b"http://a.test/b", b"\1\0\0\0"),
        (b"http://a.test/c", b"\2\0\0\0"),
    ]

    code = f"import graphbuild, sys; graphbuild.Graph.open({str(tmp_path)!r}).node(0); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"pyarrow", "scipy", "numba"} & set(loaded)


@pytest.mark.parametrize("index_type", ["<u4", "<u8"])
def test_lists_read_back_around_the_record_limit(tmp_path, index_type):
    degrees = np.array([0, 65_535, 65_536, 0, 1, 131_070, 131_071, 700_000, 400_000, 3, 0])
    rng = np.random.default_rng(1)
    lists = [np.cumsum(rng.integers(1, 5000, degree)) for degree in degrees]
    halves, sizes = adjacency.encode(0, degrees, np.concatenate(lists))
    halves.tofile(tmp_path / "forward.bin")
    np.cumsum([0, *sizes]).astype(index_type).tofile(tmp_path / "forward.idx")

    reader = adjacency.Adjacency(tmp_path, "forward", len(lists))
    for node, expected in enumerate(lists):
        assert reader.degree(node) == len(expected)
        assert np.array_equal(reader.neighbours(node), expected)
        assert np.array_equal(reader.take(node, np.arange(len(expected))), expected)
        for position in {0, 65_534, 65_535, 131_069, 131_070, len(expected) - 1}:
            if 0 <= position < len(expected):
                assert reader.position(node, expected[position]) == position
    blocks = list(reader.blocks())
    assert len(blocks) > 1
    assert np.array_equal(np.concatenate([np.diff(block.offsets) for block in blocks]), degrees)
    assert np.array_equal(np.concatenate([block.neighbours for block in blocks]), np.concatenate(lists))


def test_a_node_with_70000_links_each_way(tmp_path):
    fans = [f"http://fans.test/{number:05}" for number in range(FANS)]
    captures = [redirect(fan, HUB, 302) for fan in fans[:-1]]
    captures += [page(fans[-1], (HUB, "ศูนย์", True)), page(HUB, *fans), page("http://z.test/", fans[-1])]
    graph = graph_of(tmp_path, captures, TaskSizes(1 << 20, 2 << 20), keep_query=False)

    hub, ids = graph.id(HUB), list(range(FANS))
    for name in "forward.bin", "transpose.bin":
        own = [neighbours for id, neighbours in read_records(graph.folder / name) if id == hub]
        assert own == [ids[:65_535], ids[65_535:]]
    forward, backward = (
        [(id, other) for id, neighbours in read_records(graph.folder / name) for other in neighbours]
        for name in ("forward.bin", "transpose.bin")
    )
    assert sorted((target, source) for source, target in forward) == backward
    assert graph.backlinks(hub).tolist() == graph.outlinks(hub).tolist() == ids

    best, second = graph.backlink_rows(hub, limit=2)
    assert (best.url, best.anchor, best.nofollow, second.id) == (fans[-1], "ศูนย์", True, 0)
    assert [row.id for row in graph.backlink_rows(hub, 65_530, 20)] == ids[65_529:65_549]
    assert [row.anchor for row in graph.outlink_rows(FANS - 1)] == ["ศูนย์"]
