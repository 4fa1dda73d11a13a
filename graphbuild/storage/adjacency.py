"""The one reader that queries and algorithms go through, and the plain form: Haveliwala's layout.

    record   uint32 id, uint16 degree, degree x uint32 neighbours; little-endian, all ascending
    NAME.idx the byte at which each node's records start, and the file's size

A node without neighbours has no record, and one with over 65,535 has several. Every field starts at an even
byte, so this module addresses the file in 16-bit halves.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from graphbuild.storage.columns import Array, map_file, map_index, spread
from graphbuild.storage.compressed.lists import CompressedLists

RECORD_DEGREE = 65_535
HEADER = np.dtype([("id", "<u4"), ("degree", "<u2")])
BLOCK_BYTES = 1 << 22
BLOCK_NODES = 1 << 19
_RECORD_BYTES = HEADER.itemsize + 4 * RECORD_DEGREE
_RECORD_HALVES = _RECORD_BYTES // 2

Count = TypeVar("Count", int, Array)


class Block(NamedTuple):
    """Whole lists in CSR form: node `first + i` has `neighbours[offsets[i]:offsets[i + 1]]`."""

    first: int
    offsets: Array
    neighbours: Array

    @property
    def nodes(self) -> slice:
        return slice(self.first, self.first + len(self.offsets) - 1)

    def owners(self) -> Array:
        """For each of `neighbours`, the node in whose list it stands."""
        return np.repeat(np.arange(self.first, self.nodes.stop), np.diff(self.offsets))


def encode(first: int, degrees: Array, neighbours: Array) -> tuple[Array, Array]:
    """The records of the nodes from `first` on, and how many bytes each node takes."""
    records = -(-degrees // RECORD_DEGREE)
    sizes = HEADER.itemsize * records + 4 * degrees
    owners, serials = spread(records)
    headers = np.empty(len(owners), HEADER)
    headers["id"] = first + owners
    headers["degree"] = np.minimum(degrees[owners] - serials * RECORD_DEGREE, RECORD_DEGREE)
    is_neighbour = _neighbour_halves(sizes)
    halves = np.empty(len(is_neighbour), "<u2")
    halves[is_neighbour] = neighbours.astype("<u4").view("<u2")
    halves[~is_neighbour] = headers.view("<u2")
    return halves, sizes


class Adjacency:
    """One direction of a graph: single lists for queries, blocks of lists for algorithms.

    It reads the compressed form if the folder has it, and the plain form otherwise. Threads may share it.
    """

    def __init__(self, folder: Path, name: str, num_nodes: int) -> None:
        self.num_nodes = num_nodes
        self._form: PlainLists | CompressedLists
        if (folder / f"{name}.toc").exists():
            self._form = CompressedLists(folder, name, num_nodes)
        else:
            self._form = PlainLists(folder, name, num_nodes)
        # Bound here, because a call in between would double the cost of a plain look-up.
        self.degree, self.degrees = self._form.degree, self._form.degrees
        self.neighbours, self.take = self._form.neighbours, self._form.take
        self.position, self.gather = self._form.position, self._form.gather

    def blocks(self, first: int = 0, stop: int | None = None) -> Iterator[Block]:
        """Every node once, or those from `first` up to `stop`, in order, a few megabytes at a time."""
        return map(Block._make, self._form.blocks(first, self.num_nodes if stop is None else stop))

    def degree_blocks(self, size: int = BLOCK_NODES) -> Iterator[tuple[int, Array]]:
        """The degrees of `size` nodes at a time, each block with its first node."""
        for first in range(0, self.num_nodes, size):
            yield first, self.degrees(first, min(first + size, self.num_nodes))


class PlainLists:
    """NAME.bin and NAME.idx."""

    def __init__(self, folder: Path, name: str, num_nodes: int) -> None:
        data = map_file(folder / f"{name}.bin")
        self._starts = map_index(folder / f"{name}.idx", num_nodes)
        self._halves = np.frombuffer(data, "<u2")
        # Overlapping items: _words[i] is the uint32 that starts at half i.
        self._words: Array = np.ndarray(max(len(self._halves) - 1, 0), "<u4", data, strides=(2,))

    def degree(self, node: int) -> int:
        return _degree(self._starts[node + 1] - self._starts[node])

    def degrees(self, first: int, stop: int) -> Array:
        return _degree(self._sizes(first, stop))

    def neighbours(self, node: int) -> Array:
        """All of a node's neighbours, ascending."""
        start, stop = self._starts[node], self._starts[node + 1]
        if stop - start > _RECORD_BYTES:
            return self.block(node, node + 1).neighbours
        return self._halves[start // 2 + 3 : stop // 2].view("<u4").copy()

    def take(self, node: int, positions: Array) -> Array:
        """`neighbours(node)[positions]`, at a cost that does not depend on the degree."""
        halves = positions * np.int64(2)
        if self.degree(node) > RECORD_DEGREE:
            halves += positions // RECORD_DEGREE * 3
        return self._words[self._starts[node] // 2 + 3 :][halves]

    def gather(self, nodes: Array) -> Iterator[Array]:
        """The neighbours of many ascending nodes, in no set order, a few megabytes at a time."""
        starts = np.asarray(self._starts)
        for batch in np.split(nodes, range(BLOCK_NODES, len(nodes), BLOCK_NODES)):
            firsts = starts[batch].astype(np.int64)
            degrees = _degree(starts[batch + 1].astype(np.int64) - firsts)
            is_long = degrees > RECORD_DEGREE
            yield from map(self.neighbours, batch[is_long].tolist())
            degrees[is_long] = 0
            before = np.cumsum(degrees) - degrees
            cuts = np.flatnonzero(np.diff(before // (BLOCK_BYTES // 8))) + 1
            for first, stop in pairwise([0, *cuts.tolist(), len(batch)]):
                shifts = firsts[first:stop] // 2 + 3 - 2 * (before[first:stop] - before[first])
                halves = np.repeat(shifts, degrees[first:stop])
                yield self._words[halves + np.arange(0, 2 * len(halves), 2)]

    def position(self, node: int, neighbour: int) -> int:
        """Where `neighbour`, which must be one, stands in `neighbours(node)`. O(log degree)."""
        start, stop = self._starts[node] // 2, self._starts[node + 1] // 2
        passed = 0
        while stop - start > _RECORD_HALVES and self._words[start + _RECORD_HALVES - 2] < neighbour:
            start += _RECORD_HALVES
            passed += RECORD_DEGREE
        # Not searchsorted, which would first copy the record to align it.
        record = self._halves[start + 3 : min(stop, start + _RECORD_HALVES)].data.cast("B").cast("I")
        return passed + bisect_left(record, neighbour)

    def blocks(self, first: int, stop: int) -> Iterator[Block]:
        while first < stop:
            last = min(first + BLOCK_NODES, stop)
            end = bisect_left(self._starts, self._starts[first] + BLOCK_BYTES, first + 1, last)
            yield self.block(first, end)
            first = end

    def block(self, first: int, stop: int) -> Block:
        sizes = self._sizes(first, stop)
        halves = self._halves[self._starts[first] // 2 : self._starts[stop] // 2]
        offsets = np.concatenate(([0], np.cumsum(_degree(sizes))))
        return Block(first, offsets, halves[_neighbour_halves(sizes)].view("<u4"))

    def _sizes(self, first: int, stop: int) -> Array:
        return np.diff(np.asarray(self._starts[first : stop + 1])).astype(np.int64)


def _degree(size: Count) -> Count:
    """The degree of a node whose records take `size` bytes."""
    degree: Count = (size - HEADER.itemsize * -(-size // _RECORD_BYTES)) // 4
    return degree


def _neighbour_halves(sizes: Array) -> Array:
    """For consecutive nodes of `sizes` bytes: which halves belong to neighbours and not to headers."""
    sizes = sizes[sizes > 0]
    owners, serials = spread(-(-sizes // _RECORD_BYTES))
    headers = (np.cumsum(sizes) - sizes)[owners] // 2 + serials * _RECORD_HALVES
    mask = np.ones(sizes.sum() // 2, bool)
    mask[headers] = mask[headers + 1] = mask[headers + 2] = False
    return mask
