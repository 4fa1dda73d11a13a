"""HITS and harmonic centrality. Like PageRank, both count an edge once, whatever its links."""

from collections.abc import Mapping

import numpy as np

from graphbuild.analysis.memo import keep_last, once
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.storage.columns import Array

EXACT_STEPS = 2_000_000_000  # Sources times edges, up to which harmonic centrality is exact.
SAMPLED_SOURCES = 1024
SEED = 0

_TOLERANCE, _MAX_ITERATIONS = 1e-12, 10_000
_AT_ONCE = 64  # Searches, one to a bit.


@keep_last(4)
def hits(sites: GroupGraph) -> Mapping[str, Array]:
    """Kleinberg's `authority` and `hub` scores by power iteration, each scaled so that the greatest is 1."""

    def compute() -> dict[str, Array]:
        matrix = sites.to_scipy()
        matrix.data[:] = 1
        transposed = matrix.T.tocsr()
        hub = authority = np.full(sites.num_nodes, float(sites.num_edges > 0))
        for _ in range(_MAX_ITERATIONS if sites.num_edges else 0):
            authority, earlier = _scaled(transposed @ hub), authority
            hub = _scaled(matrix @ authority)
            if np.abs(authority - earlier).max() < _TOLERANCE:
                break
        return {"authority": authority, "hub": hub}

    return once(sites, ("hits",), compute)


@keep_last(4)
def harmonic(sites: GroupGraph) -> Mapping[str, Array]:
    """The sum of 1 / distance from every other node (Boldi and Vigna, 2014), and its standard error.

    On a large graph, distance 1 is counted exactly, and the rest from a sample of the nodes that have edges.
    """

    def compute() -> dict[str, Array]:
        transposed = sites.to_scipy().T.tocsr()
        sources = np.flatnonzero(sites.out_degrees(np.arange(sites.num_nodes)))
        total = len(sources)
        if total * sites.num_edges > EXACT_STEPS and total > SAMPLED_SOURCES:
            sources = np.random.default_rng(SEED).choice(sources, SAMPLED_SOURCES, replace=False)
        sums, squares = _beyond_neighbours(transposed.indptr, transposed.indices, sources)
        k = max(len(sources), 2)
        variance = np.maximum(squares - sums**2 / k, 0) / (k - 1)
        error = total * np.sqrt(variance / k * max(1 - k / max(total, 1), 0))
        estimate = np.diff(transposed.indptr) + sums * (total / max(len(sources), 1))
        return {"harmonic": estimate, "harmonic_error": error}

    return once(sites, ("harmonic", EXACT_STEPS, SAMPLED_SOURCES, SEED), compute)


def _scaled(scores: Array) -> Array:
    scaled: Array = scores / scores.max()
    return scaled


def _beyond_neighbours(offsets: Array, backlinks: Array, sources: Array) -> tuple[Array, Array]:
    """Sum 1 / d and 1 / d² over the sources at a distance d of 2 or more. O(edges) a step for 64 sources."""
    n = len(offsets) - 1
    linked = np.flatnonzero(np.diff(offsets))
    sums, squares = np.zeros(n), np.zeros(n)
    for first in range(0, len(sources), _AT_ONCE):
        batch = sources[first : first + _AT_ONCE]
        seen = np.zeros(n, np.uint64)
        seen[batch] = np.uint64(1) << np.arange(len(batch), dtype=np.uint64)
        front, distance = seen.copy(), 0
        while front.any():
            reached = np.zeros(n, np.uint64)
            reached[linked] = np.bitwise_or.reduceat(front[backlinks], offsets[linked])
            front, distance = reached & ~seen, distance + 1
            seen |= front
            if distance > 1:
                arrivals = np.bitwise_count(front)
                sums += arrivals / distance
                squares += arrivals / distance**2
    return sums, squares
