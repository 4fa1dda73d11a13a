"""NAME.zst, a series of zstd frames that share a dictionary, and NAME.toc, which says where each one is.

The table holds a running CRC-32 of NAME.zst, so one call checks any run of frames before zstd sees it.
"""

import threading
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import zstandard

from crawler.common.errors import FormatError
from graphbuild.storage import REMEDY
from graphbuild.storage.columns import Array, map_file
from graphbuild.storage.compressed.merging import CHUNK, MAX_EDGE_BYTES, ROWS, split

LEVEL = 15  # Level 19 takes twice the time to save 0.2%.
DICTIONARY_BYTES = 1 << 14
_COLUMNS = 5


def train(samples: list[bytes]) -> bytes:
    """A dictionary for frames like these, or none if they are too few to repay it."""
    if sum(map(len, samples)) < 16 * DICTIONARY_BYTES:
        return b""
    return zstandard.train_dictionary(DICTIONARY_BYTES, [*samples], k=200, d=6, level=LEVEL).as_bytes()


def deflate(contents: list[bytes], dictionary: bytes) -> list[bytes]:
    compressor = zstandard.ZstdCompressor(
        LEVEL, zstandard.ZstdCompressionDict(dictionary), write_content_size=False, write_dict_id=False
    )
    return [content and compressor.compress(content) for content in contents]


def write(parts: Iterable[tuple[Array, Array]], dictionary: bytes, data: BinaryIO, toc: BinaryIO) -> None:
    """Join parts, each an array of FRAME and the deflated bytes that it describes."""
    tables, checks = [], [0]
    for table, deflated in parts:
        tables.append(table)
        data.write(deflated.data)
        for frame in np.split(deflated, np.cumsum(table["size"][:-1])):
            checks.append(zlib.crc32(frame.data, checks[-1]))
    table = np.concatenate(tables)
    columns = np.diff(table["node"], prepend=0), table["edges"], table["least"], table["size"], checks[1:]
    numbers = np.concatenate(([len(table)], *columns)).astype("<u4")
    toc.write(zstandard.ZstdCompressor(LEVEL, write_checksum=True).compress(numbers.tobytes() + dictionary))


class Frames:
    """The two files, open for reading. Threads may share them.

    Frame i starts at node `nodes[i]`, and `offsets[i]` edges come before it. Both end in the total.
    """

    def __init__(self, folder: Path, name: str, num_nodes: int) -> None:
        self.num_nodes = num_nodes
        self._path, toc = folder / f"{name}.zst", folder / f"{name}.toc"
        self._data = memoryview(map_file(self._path))
        self._thread = threading.local()
        (steps, edges, self.least, sizes, checks), self._dictionary = _read_toc(toc)
        self.nodes = np.append(np.cumsum(steps, dtype=np.int64), num_nodes)
        self.offsets = _offsets(edges)
        self._starts, self._checks = _offsets(sizes).data, np.insert(checks, 0, 0).data
        rows = np.diff(self.nodes)
        if steps[0] or rows[-1] < 1 or rows.max() > ROWS or edges.max() > ROWS * CHUNK:
            raise _damaged(toc)
        if rows[1:][steps[1:] == 0].max(initial=0) > 1:  # Only a single list takes several frames.
            raise _damaged(toc)
        if self._starts[-1] != len(self._data):
            raise self.damaged()

    def inflate(self, first: int, stop: int) -> bytes:
        """The contents of a run of frames, joined."""
        deflated = self._data[self._starts[first] : self._starts[stop]]
        if zlib.crc32(deflated, self._checks[first]) != self._checks[stop]:
            raise self.damaged()
        limit = MAX_EDGE_BYTES * (self.offsets.item(stop) - self.offsets.item(first))
        try:
            return self._decompressor().stream_reader(deflated, read_across_frames=True).read(limit)
        except zstandard.ZstdError:
            raise self.damaged() from None

    def edges(self, frame: int) -> tuple[Array, Array]:
        """The row and the neighbour of each edge in a frame."""
        count = self.offsets.item(frame + 1) - self.offsets.item(frame)
        if not count:
            return np.empty(0, np.uint8), np.empty(0, np.uint32)
        if (edges := split(self.inflate(frame, frame + 1), count, self.num_nodes)) is None:
            raise self.damaged()
        return edges

    def damaged(self) -> FormatError:
        return _damaged(self._path)

    def _decompressor(self) -> zstandard.ZstdDecompressor:
        if not hasattr(self._thread, "decompressor"):
            dictionary = zstandard.ZstdCompressionDict(self._dictionary)
            self._thread.decompressor = zstandard.ZstdDecompressor(dictionary)
        decompressor: zstandard.ZstdDecompressor = self._thread.decompressor
        return decompressor


def _read_toc(path: Path) -> tuple[Array, bytes]:
    stream = zstandard.ZstdDecompressor().decompressobj()
    try:
        content = stream.decompress(path.read_bytes())
    except zstandard.ZstdError:
        raise _damaged(path) from None
    count = int.from_bytes(content[:4], "little")
    end = 4 + 4 * _COLUMNS * count
    if not stream.eof or stream.unused_data or not count or len(content) < end:
        raise _damaged(path)
    return np.frombuffer(content, "<u4", _COLUMNS * count, 4).reshape(_COLUMNS, count), content[end:]


def _offsets(sizes: Array) -> Array:
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def _damaged(path: Path) -> FormatError:
    return FormatError(f"{path} is damaged; {REMEDY}")
