"""Reading compressed lists. A single list costs one frame, and does not load numba."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np

from graphbuild import jit
from graphbuild.storage.columns import Array
from graphbuild.storage.compressed.frames import Frames
from graphbuild.storage.compressed.merging import CHUNK

CACHED_FRAMES = 128  # Of about 6 KB each on the web, and 1.3 MB at the very most.
BLOCK_EDGES = 1 << 18
BLOCK_FRAMES = 1 << 11
THREADS = 2

Run = tuple[int, Array, Array]  # The first node, offsets and neighbours.


class CompressedLists:
    """The compressed form behind `Adjacency`, with the methods of `PlainLists`."""

    def __init__(self, folder: Path, name: str, num_nodes: int) -> None:
        self._frames = frames = Frames(folder, name, num_nodes)
        self._nodes, self._offsets, self._least = frames.nodes.data, frames.offsets.data, frames.least.data
        self._edges = lru_cache(CACHED_FRAMES)(frames.edges)

    def degree(self, node: int) -> int:
        first, stop = self._group(node)
        if stop - first > 1:
            return self._offsets[stop] - self._offsets[first]
        return int(np.count_nonzero(self._edges(first)[0] == node - self._nodes[first]))

    def degrees(self, first: int, stop: int) -> Array:
        degrees = np.empty(stop - first, np.int64)
        for start, offsets, _ in self.blocks(first, stop):
            degrees[start - first :][: len(offsets) - 1] = np.diff(offsets)
        return degrees

    def neighbours(self, node: int) -> Array:
        first, stop = self._group(node)
        if stop - first > 1:
            return np.concatenate([self._frames.edges(chunk)[1] for chunk in range(first, stop)])
        return self._row(first, node)

    def take(self, node: int, positions: Array) -> Array:
        first, stop = self._group(node)
        if stop - first == 1:
            return self._row(first, node)[positions]
        taken = np.empty(len(positions), np.uint32)
        chunks, places = np.divmod(positions, CHUNK)
        order = chunks.argsort()
        needed, starts = np.unique(chunks[order], return_index=True)
        for chunk, wanted in zip(needed.tolist(), np.split(order, starts)[1:], strict=True):
            taken[wanted] = self._edges(first + chunk)[1][places[wanted]]
        return taken

    def gather(self, nodes: Array) -> Iterator[Array]:
        done, ids = 0, nodes.data
        while done < len(ids):
            first, stop = self._group(ids[done])
            end = bisect_left(ids, self._nodes[stop], done)
            wanted = np.zeros(self._nodes[stop] - self._nodes[first], bool)
            wanted[nodes[done:end] - self._nodes[first]] = True
            for frame in range(first, stop):
                rows, neighbours = self._frames.edges(frame)
                yield neighbours[wanted[rows]]
            done = end

    def position(self, node: int, neighbour: int) -> int:
        first, stop = self._group(node)
        frame = bisect_right(self._least, neighbour, first + 1, stop) - 1
        return (frame - first) * CHUNK + bisect_left(self._row(frame, node).data, neighbour)

    def blocks(self, first: int, stop: int) -> Iterator[Run]:
        if first >= stop:
            return
        for start, offsets, neighbours in self._runs(self._group(first)[0], self._group(stop - 1)[1]):
            wanted = offsets[max(first - start, 0) : stop - start + 1]
            yield max(first, start), wanted - wanted[0], neighbours[wanted[0] : wanted[-1]]

    def _group(self, node: int) -> tuple[int, int]:
        """The frames that hold a node's list. There are several only if it is long."""
        stop = bisect_right(self._nodes, node)
        return bisect_left(self._nodes, self._nodes[stop - 1], 0, stop), stop

    def _row(self, frame: int, node: int) -> Array:
        rows, neighbours = self._edges(frame)
        own: Array = neighbours[rows == node - self._nodes[frame]]
        return own

    def _runs(self, first: int, stop: int) -> Iterator[Run]:
        """Whole groups, decoded by threads that keep a little ahead of the caller."""
        ahead: deque[Future[Run]] = deque()
        with ThreadPoolExecutor(THREADS) as threads:
            while first < stop:
                last = min(first + BLOCK_FRAMES, stop)
                end = bisect_left(self._offsets, self._offsets[first] + BLOCK_EDGES, first + 1, last)
                end = bisect_right(self._nodes, self._nodes[end - 1])
                ahead.append(threads.submit(self._run if jit.HAS_NUMBA else self._slow_run, first, end))
                first = end
                if len(ahead) > THREADS:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _run(self, first: int, stop: int) -> Run:
        from graphbuild.storage.compressed.unmerge import unmerge

        frames = self._frames
        nodes = frames.nodes[first : stop + 1] - self._nodes[first]
        bounds = frames.offsets[first : stop + 1] - self._offsets[first]
        offsets, neighbours = np.zeros(nodes[-1] + 1, np.int64), np.empty(bounds[-1], np.uint32)
        data = np.frombuffer(frames.inflate(first, stop), np.uint8)
        if not unmerge(data, nodes, bounds, frames.num_nodes, offsets, neighbours):
            raise frames.damaged()
        return self._nodes[first], offsets, neighbours

    def _slow_run(self, first: int, stop: int) -> Run:
        """As `_run`, without numba: decode frame by frame, and sort the edges by node."""
        start, size = self._nodes[first], self._nodes[stop] - self._nodes[first]
        rows, neighbours = zip(*map(self._frames.edges, range(first, stop)), strict=True)
        nodes = np.concatenate(rows) + np.repeat(self._frames.nodes[first:stop] - start, list(map(len, rows)))
        if nodes.max(initial=0) >= size:
            raise self._frames.damaged()
        offsets = np.append(0, np.bincount(nodes, minlength=size).cumsum())
        return start, offsets, np.concatenate(neighbours)[nodes.argsort(kind="stable")]
