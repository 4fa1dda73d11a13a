"""The two forms of adjacency lists."""

import struct
import zlib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zstandard

from crawler.common.errors import FormatError
from graphbuild.storage.adjacency import RECORD_DEGREE, Adjacency, encode
from graphbuild.storage.compressed import frames
from graphbuild.storage.compressed.merging import CHUNK, ROWS, group_starts, merge

_NUM_NODES = 300  # Of a graph whose files are damaged.
_RUN = struct.Struct("<BHIB")


def _lists(data, long):
    """Each `_RUN` skips some nodes and adds evenly spaced neighbours. Some are a few over or under `long`."""
    lists = [set()]
    for skip, count, first, step in _RUN.iter_unpack(data[: min(len(data) // _RUN.size, 12) * _RUN.size]):
        lists += [set() for _ in range(skip)]
        count = count % 40 if count < 0xFFF0 else long * (1 + count // 8 % 2) + count % 8 - 4
        lists[-1].update(range(first, min(first + count * (step + 1), 2**32 - 1), step + 1))
    return [sorted(each) for each in lists]


def _csr(lists):
    return np.cumsum([0, *map(len, lists)]), np.array([id for each in lists for id in each], np.uint32)


def _scanned(reader, stop):
    blocks = reader.blocks(0, stop)
    return [ids[start:end].tolist() for _, offsets, ids in blocks for start, end in pairwise(offsets)]


def _check(reader, lists):
    assert _scanned(reader, len(lists)) == lists
    assert reader.degrees(0, len(lists)).tolist() == list(map(len, lists))
    nodes = sorted({0, len(lists) // 2, *(node for node, own in enumerate(lists) if own)})
    gathered = [id for part in reader.gather(np.array(nodes)) for id in part.tolist()]
    assert sorted(gathered) == sorted(id for own in lists for id in own)
    for node in nodes:
        own = lists[node]
        assert (reader.degree(node), reader.neighbours(node).tolist()) == (len(own), own)
        places = len(own) - 1, 0, CHUNK - 1, CHUNK, RECORD_DEGREE - 1, RECORD_DEGREE
        places = [place for place in places if 0 <= place < len(own)]
        assert reader.take(node, np.array(places, np.int64)).tolist() == [own[place] for place in places]
        assert [reader.position(node, own[place]) for place in places] == places


def plain_round_trip(data):
    """The bytes are those of a slow writer, and every way of reading them gives the lists back."""
    lists = _lists(data, RECORD_DEGREE)
    offsets, neighbours = _csr(lists)
    halves, sizes = encode(0, np.diff(offsets), neighbours)
    records = (
        (node, own[at : at + RECORD_DEGREE])
        for node, own in enumerate(lists)
        for at in range(0, len(own), RECORD_DEGREE)
    )
    slow = (struct.pack(f"<IH{len(ids)}I", node, len(ids), *ids) for node, ids in records)
    assert halves.tobytes() == b"".join(slow)
    with TemporaryDirectory() as folder:
        halves.tofile(f"{folder}/x.bin")
        np.cumsum([0, *sizes]).astype("<u4").tofile(f"{folder}/x.idx")
        _check(Adjacency(Path(folder), "x", len(lists)), lists)


def compressed_round_trip(data):
    """Every way of reading gives the lists back."""
    lists = _lists(data, CHUNK)
    lists += [[]] * (-len(lists) % ROWS)
    offsets, neighbours = _csr(lists)
    table, contents = merge(group_starts(0, np.diff(offsets)), offsets, neighbours)
    deflated = frames.deflate(contents, b"")
    table["size"] = list(map(len, deflated))
    with TemporaryDirectory() as folder:
        with Path(folder, "x.zst").open("wb") as zst, Path(folder, "x.toc").open("wb") as toc:
            frames.write([(table, np.frombuffer(b"".join(deflated), np.uint8))], b"", zst, toc)
        reader = Adjacency(Path(folder), "x", len(lists))
        reader._form._frames.num_nodes = 2**32 - 1  # Spares us a graph of that many nodes.
        _check(reader, lists)


def _read_or_refuse(zst, toc):
    """Whatever is read lies within the graph, and single lists agree with the scan."""
    with TemporaryDirectory() as folder, suppress(FormatError):
        Path(folder, "x.zst").write_bytes(zst)
        Path(folder, "x.toc").write_bytes(toc)
        reader, singles = Adjacency(Path(folder), "x", _NUM_NODES), {}
        for node in 0, 1, 127, 128, 256, _NUM_NODES - 1:
            with suppress(FormatError):
                singles[node] = reader.neighbours(node).tolist()
                assert reader.degree(node) == len(singles[node])
                assert all(id < _NUM_NODES for id in singles[node])
        lists = _scanned(reader, _NUM_NODES)
        assert len(lists) == _NUM_NODES
        assert all(id < _NUM_NODES for own in lists for id in own)
        assert singles == {node: lists[node] for node in singles}


def _toc(columns):
    return zstandard.compress(np.array([len(columns[0]), *np.concatenate(columns)], "<u4").tobytes())


def damaged_files(data):
    """Any bytes as NAME.zst, NAME.toc and the table inside NAME.toc."""
    zst, _, toc = data.partition(b"|||")
    _read_or_refuse(zst, toc)
    _read_or_refuse(zst, zstandard.compress(toc))


def damaged_frames(data):
    """Any frames under checksums that are right, so that they reach the decoders."""
    rows, zst = [], b""
    for frame in data.split(b"|")[:8]:
        step, edges, least = frame[:3].ljust(3, b"\0")
        deflated = frame[3:] and zstandard.compress(frame[3:])
        zst += deflated
        rows.append((step, edges, least, len(deflated), zlib.crc32(zst)))
    _read_or_refuse(zst, _toc(list(zip(*rows, strict=True))))


_RUNS = [
    _RUN.pack(0, 3, 5, 1) + _RUN.pack(1, 2, 5, 3) + _RUN.pack(200, 9, 2**32 - 20, 0),
    _RUN.pack(2, 0xFFF5, 7, 0) + _RUN.pack(1, 0xFFFC, 0, 200) + _RUN.pack(1, 1, 0, 0),
]
_FRAME = b"\x80\x01\xff\x05\x03"
_ZST = zstandard.compress(_FRAME)
_TABLE = _toc([[0, 128, 128], [3, 0, 0], [0, 0, 0], [len(_ZST), 0, 0], [zlib.crc32(_ZST)] * 3])

TARGETS = {
    plain_round_trip: _RUNS,
    compressed_round_trip: _RUNS,
    damaged_files: [_ZST + b"|||" + _TABLE, _ZST + b"|||" + zstandard.decompress(_TABLE)],
    damaged_frames: [
        b"\0\3\0" + _FRAME + b"|\x80\0\0|\x80\1\0\x80\x81\1",
        b"\0\1\0\x80\2|\0\1\7\x80\7|\1\0\0|\x80\0\0|\x80\0\0",
        b"\0\1\0\x80\2|\0\1\7\x80\0|\x80\0\0|\x80\0\0",  # 128 lists in two frames.
    ],
}
