"""PageRank as the linear system y = teleport + damping * P'y, in which a dangling node passes nothing on.

Scaled to sum to 1, y is PageRank (Del Corso, Gulli and Romani, 2005), so dangling nodes stay out of the
iteration. The nodes are cut into segments. Most links stay within a host and so within a segment, which gets
Gauss-Seidel sweeps while it is in the processor's cache. Segments are swept in fixed waves, and see each
other's new scores only after the wave, so any number of threads gives the same bits. Every few iterations,
reduced rank extrapolation jumps to where the last steps were heading.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from threading import Lock
from typing import NamedTuple, TypeVar

import numpy as np

from crawler.common.workers import available_cores
from graphbuild.ranking import sweeps
from graphbuild.storage.adjacency import Adjacency, Block
from graphbuild.storage.columns import Array

SEGMENT_NODES = 1 << 16  # At most, since rows are numbered in 16 bits.
SEGMENT_EDGES = 1 << 18
HISTORY = 4  # Steps that an extrapolation combines.
WAVE_SEGMENTS = 8  # And so the most threads that can work.

Item = TypeVar("Item")
Result = TypeVar("Result")


class Segment(NamedTuple):
    first: int
    linking: slice
    rows: sweeps.Rows


def gauss_seidel(
    forward: Adjacency,
    transpose: Adjacency,
    teleport: Array,
    damping: float,
    tolerance: float,
    max_iterations: int,
    memory_bytes: int,
) -> tuple[Array, int, float]:
    """The scores, iterations and residual. Its vectors take 4 bytes a node and 28 a linking node."""
    n = forward.num_nodes
    numbers, degrees = _linking_nodes(forward)
    spare_bytes = memory_bytes - 4 * n - max(28 * len(degrees), 12 * len(degrees) + 8 * n)
    # With room for the segments at their largest and the blocks too, the last pass need not decode again.
    edges = int(degrees.sum())
    kept: list[Block] | None = [] if 10 * edges + 8 * n + 9 * len(degrees) <= spare_bytes else None

    def blocks() -> Iterator[Block]:
        for block in transpose.blocks():
            if kept is not None:
                kept.append(block)
            yield block

    with Threads() as threads:
        system = _System(threads, blocks, numbers, spare_bytes)
        shares, iterations, residual = system.solve(degrees, teleport, damping, tolerance, max_iterations)
        del system
        scores = np.empty(n)

        def pull(block: Block) -> None:
            nodes = block.nodes
            sweeps.pull(
                block.offsets, block.neighbours, numbers, shares, teleport[nodes], damping, scores[nodes]
            )

        threads.each(pull, kept or transpose.blocks())
    scores /= scores.sum()
    return scores, iterations, residual


class Threads(ThreadPoolExecutor):
    def __init__(self) -> None:
        self.count = min(available_cores(), WAVE_SEGMENTS)
        super().__init__(self.count)

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """As `map`, but the caller works too, and an item is drawn only when a thread is free for it."""
        numbered, lock = enumerate(items), Lock()
        results: dict[int, Result] = {}

        def draw() -> tuple[int, Item] | None:
            with lock:
                return next(numbered, None)

        def work() -> None:
            while drawn := draw():
                results[drawn[0]] = function(drawn[1])

        others = [self.submit(work) for _ in range(self.count - 1)]
        work()
        for future in others:
            future.result()
        return [results[number] for number in range(len(results))]


class _System:
    """The edges between linking nodes. The last waves are kept, and the others are made anew for each use."""

    def __init__(
        self, threads: Threads, blocks: Callable[[], Iterator[Block]], numbers: Array, spare_bytes: int
    ) -> None:
        self._threads, self._blocks, self._numbers = threads, blocks, numbers
        self._kept: deque[list[Segment]] = deque()
        self._dropped = 0
        for wave in self._make_waves():
            self._kept.append(wave)
            spare_bytes -= _bytes(wave)
            while spare_bytes < 0 and self._kept:
                spare_bytes += _bytes(self._kept.popleft())
                self._dropped += 1

    def solve(
        self, degrees: Array, teleport: Array, damping: float, tolerance: float, max_iterations: int
    ) -> tuple[Array, int, float]:
        each = self._threads.each
        shares, steps = np.zeros(len(degrees)), np.empty((HISTORY, len(degrees)), np.float32)
        parts = [slice(start, start + SEGMENT_NODES) for start in range(0, len(degrees), SEGMENT_NODES)]
        iterations, residual, last_jump = 0, np.inf, np.inf

        def sweep(segment: Segment) -> tuple[float, float]:
            first, linking, rows = segment
            step = steps[iterations % HISTORY]
            return sweeps.sweep(rows, linking.start, teleport[first:], damping, degrees, shares, step)

        def advance(part: slice, factors: dict[int, float]) -> None:
            for step, factor in factors.items():
                sweeps.advance(shares[part], degrees[part], steps[step, part], factor)

        while iterations < max_iterations and residual >= tolerance:
            sums = []
            for wave in chain(islice(self._make_waves(), self._dropped), self._kept):
                sums += each(sweep, wave)
                for segment in wave:
                    advance(segment.linking, {iterations % HISTORY: 1.0})
            length, total = np.sum(sums, axis=0)
            residual = float(length / (1 + damping * total))  # The divisor is the sum of y over all nodes.
            iterations += 1
            # A jump has to be earned by progress since the last one, so bad ones cannot prevent convergence.
            if iterations % HISTORY == 0 and tolerance <= residual < damping * last_jump:
                products = each(lambda part: sweeps.dot_products(steps, part.start, part.stop), parts)
                each(
                    partial(advance, factors=_extrapolation(sum(products, np.zeros((HISTORY, HISTORY))))),
                    parts,
                )
                last_jump = residual
        return shares, iterations, residual

    def _make_waves(self) -> Iterator[list[Segment]]:
        """Segments to sweep at once. Neighbours, which may share a host, go in different waves."""
        pieces = _cut(self._blocks())
        while segments := self._threads.each(self._arrange, islice(pieces, 2 * WAVE_SEGMENTS)):
            yield segments[::2]
            yield segments[1::2]

    def _arrange(self, piece: Block) -> Segment:
        low, high = self._numbers[[piece.first, piece.nodes.stop]].tolist()
        return Segment(piece.first, slice(low, high), sweeps.arrange(*piece, self._numbers))


def _bytes(wave: list[Segment]) -> int:
    return sum(array.nbytes for segment in wave for array in segment.rows)


def _linking_nodes(forward: Adjacency) -> tuple[Array, Array]:
    """How many linking nodes come before each node and before the end, and their out-degrees."""
    n, count = forward.num_nodes, 0
    numbers, degrees = np.empty(n + 1, np.uint32), np.empty(n + 1, np.uint32)
    for first, block in forward.degree_blocks():
        count = sweeps.number_linking(block, numbers[first:], degrees, count)
    numbers[n] = count
    return numbers, degrees[:count]


def _cut(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same lists in segments, whose bounds depend on the graph alone and not on how the blocks fall."""
    first, offsets, sources = 0, [np.zeros(1, np.int64)], []
    nodes = edges = 0
    for block in blocks:
        start, size = 0, len(block.offsets) - 1
        while start < size:
            begin = int(block.offsets[start])
            filled = int(block.offsets.searchsorted(begin + SEGMENT_EDGES - edges))
            stop = min(size, start + SEGMENT_NODES - nodes, filled)
            offsets.append(block.offsets[start + 1 : stop + 1] + (edges - begin))
            sources.append(block.neighbours[begin : block.offsets[stop]])
            nodes, edges, start = nodes + stop - start, edges + len(sources[-1]), stop
            if nodes == SEGMENT_NODES or edges >= SEGMENT_EDGES:
                yield Block(first, np.concatenate(offsets), np.concatenate(sources))
                first, offsets, sources = first + nodes, offsets[:1], []
                nodes = edges = 0
    if nodes:
        yield Block(first, np.concatenate(offsets), np.concatenate(sources))


def _extrapolation(products: Array) -> dict[int, float]:
    """How much more of each step to take, given their dot products.

    The mix of the steps that is shortest, with weights that sum to 1, is applied to the points they led to.
    """
    lengths = np.sqrt(products.diagonal())
    if not lengths.all():
        return {}
    cosines = products / np.outer(lengths, lengths) + 1e-12 * np.eye(HISTORY)
    weights = np.linalg.solve(cosines, 1 / lengths) / lengths
    return dict(enumerate((-weights.cumsum() / weights.sum())[:-1].tolist(), 1))
