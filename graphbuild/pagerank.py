"""PageRank by the power method."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crawler.errors import UsageError
from graphbuild.adjacency import BLOCK_NODES, Adjacency
from graphbuild.columns import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DAMPING = 0.85
TOLERANCE = 1e-9
MAX_ITERATIONS = 1000
# Up to this many nodes and edges together, blocks are decoded once and kept, at 4 bytes for each.
KEPT_SIZE = 32_000_000


class PageRank(NamedTuple):
    scores: Array
    iterations: int
    residual: float  # the L1 length of the last step


def power_method(
    forward: Adjacency,
    transpose: Adjacency,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> PageRank:
    """Pull scores over the transpose, from a uniform start, spreading the dangling nodes' mass evenly.

    Each step takes O(n + m) time. Memory is 20 bytes a node, and the blocks.
    """
    if not 0 <= damping < 1 or not tolerance >= 0 or max_iterations < 1:
        raise UsageError("PageRank needs 0 <= damping < 1, tolerance >= 0 and max_iterations >= 1")
    n = forward.num_nodes
    divisors = np.empty(n, np.uint32)
    num_edges = 0
    for first in range(0, n, BLOCK_NODES):
        degrees = forward.degrees(first, min(first + BLOCK_NODES, n))
        divisors[first : first + BLOCK_NODES] = degrees
        num_edges += int(degrees.sum())
    dangling = divisors == 0
    divisors[dangling] = 1
    kept = list(_matrices(transpose)) if n + num_edges <= KEPT_SIZE else None

    scores, shares = np.full(n, 1 / n), np.empty(n)
    iterations, residual = 0, np.inf
    while iterations < max_iterations and residual >= tolerance:
        np.divide(scores, divisors, out=shares)
        base = (1 - damping + damping * np.einsum("i,i", scores, dangling)) / n
        residual = 0.0
        for nodes, matrix in kept or _matrices(transpose):
            pulled = damping * (matrix @ shares) + base
            residual += float(np.abs(pulled - scores[nodes]).sum())
            scores[nodes] = pulled
        iterations += 1
    return PageRank(scores, iterations, residual)


def _matrices(adjacency: Adjacency) -> Iterator[tuple[slice, "csr_array"]]:
    """Each block as rows of the 0/1 matrix. They all share one array of ones."""
    from scipy.sparse import csr_array

    n = adjacency.num_nodes
    index = np.int32 if n < 2**31 else np.int64
    ones = np.ones(0)
    for block in adjacency.blocks():
        if len(ones) < len(block.neighbours):
            ones = np.ones(len(block.neighbours) * 5 // 4)
        arrays = ones[: len(block.neighbours)], block.neighbours.astype(index), block.offsets.astype(index)
        yield block.nodes, csr_array(arrays, shape=(len(block.offsets) - 1, n))
