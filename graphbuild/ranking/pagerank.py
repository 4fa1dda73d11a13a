"""PageRank, plain or personalised. docs/pagerank.md defines it."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crawler.common.errors import UsageError
from graphbuild import jit
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DAMPING = 0.85
TOLERANCE = 1e-9
MAX_ITERATIONS = 1000
MEMORY_BYTES = 800_000_000
# Up to this many nodes and edges together, the power method is done before numba would have loaded.
SMALL_SIZE = 1_000_000

Seeds = Iterable[int] | Mapping[int, float]


class PageRank(NamedTuple):
    scores: Array
    iterations: int
    residual: float  # the L1 length of the last step
    converged: bool  # whether that was under the tolerance


def pagerank(
    forward: Adjacency,
    transpose: Adjacency,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
    method: str = "auto",
    seeds: Seeds | None = None,
    memory_bytes: int = MEMORY_BYTES,
) -> PageRank:
    """The scores of a surfer who restarts at `seeds`, which are ids or weights by id, or else anywhere.

    Decoded edges are kept in what the vectors leave of `memory_bytes`, which does not change the result.
    """
    if method not in ("auto", "power"):
        raise UsageError(f"there is no PageRank method {method!r}; use 'auto' or 'power'")
    if not 0 <= damping < 1 or not tolerance >= 0 or max_iterations < 1:
        raise UsageError("PageRank needs 0 <= damping < 1, tolerance >= 0 and max_iterations >= 1")
    n = forward.num_nodes
    teleport = np.broadcast_to(1 / n, n) if seeds is None else _teleport(seeds, n)
    if method == "power" or not jit.HAS_NUMBA or _is_small(forward):
        solve = _power_method
    else:
        from graphbuild.ranking.gauss_seidel import gauss_seidel

        solve = gauss_seidel
    scores, iterations, residual = solve(
        forward, transpose, teleport, damping, tolerance, max_iterations, memory_bytes
    )
    return PageRank(scores, iterations, residual, residual < tolerance)


def _is_small(forward: Adjacency) -> bool:
    edges_so_far = accumulate(int(degrees.sum()) for _, degrees in forward.degree_blocks(1 << 14))
    return all(forward.num_nodes + edges <= SMALL_SIZE for edges in edges_so_far)


def _teleport(seeds: Seeds, n: int) -> Array:
    ids = seeds if isinstance(seeds, np.ndarray) else np.array(list(seeds))
    if not ids.size:
        raise UsageError("personalised PageRank needs at least one seed")
    if ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= n:
        raise UsageError(f"seeds must be node ids, from 0 to {n - 1}; `id(url)` gives the id of a URL")
    teleport = np.zeros(n)
    if isinstance(seeds, Mapping):
        weights = np.array(list(seeds.values()))
        if weights.dtype.kind not in "iuf" or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
            raise UsageError("the seeds' weights must be finite numbers, none negative and not all zero")
        teleport[ids] = weights / weights.max()
    else:
        teleport[ids] = 1
    teleport[ids] /= teleport.sum()  # Only where it is set, so that the zeros take no memory.
    return teleport


def _power_method(
    forward: Adjacency,
    transpose: Adjacency,
    teleport: Array,
    damping: float,
    tolerance: float,
    max_iterations: int,
    memory_bytes: int,
) -> tuple[Array, int, float]:
    """Pull scores over the transpose, starting from `teleport`. O(n + m) time a step, and 21 bytes a node."""
    n = forward.num_nodes
    divisors = np.empty(n, np.uint32)
    for first, degrees in forward.degree_blocks():
        divisors[first : first + len(degrees)] = degrees
    kept = list(_matrices(transpose)) if 25 * n + 4 * int(divisors.sum()) <= memory_bytes else None
    dangling = divisors == 0
    divisors[dangling] = 1

    scores, shares = teleport.copy(), np.empty(n)
    iterations, residual = 0, np.inf
    while iterations < max_iterations and residual >= tolerance:
        np.divide(scores, divisors, out=shares)
        restarting = 1 - damping + damping * np.einsum("i,i", scores, dangling)
        residual = 0.0
        for nodes, matrix in kept or _matrices(transpose):
            pulled = damping * (matrix @ shares) + restarting * teleport[nodes]
            # One by one, so that the sum is the same however the blocks fall.
            steps = np.abs(pulled - scores[nodes])
            steps[0] += residual
            residual = float(steps.cumsum(out=steps)[-1])
            scores[nodes] = pulled
        iterations += 1
    return scores, iterations, residual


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
