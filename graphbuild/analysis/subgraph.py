"""The graph among some of a level's nodes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from graphbuild.ranking.pagerank import PageRank, pagerank
from graphbuild.snapshot.level import Level
from graphbuild.storage import adjacency
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def among(nodes: Level[Any, Any], ids: Array) -> "csr_array":
    """The weighted matrix of the edges between some ascending ids, which are numbered afresh."""
    from scipy.sparse import csr_array

    numbers = np.full(nodes.num_nodes, -1, np.int32)
    numbers[ids] = np.arange(len(ids))
    parts, passed = [], 0
    for block in nodes.forward.blocks():
        sources, targets = numbers[block.owners()], numbers[block.neighbours]
        rows = np.flatnonzero((sources >= 0) & (targets >= 0))
        parts.append((sources[rows], targets[rows], nodes.weights(passed + rows)))
        passed += len(sources)
    sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    return csr_array((weights, (sources, targets)), shape=(len(ids), len(ids)))


def pagerank_among(nodes: Level[Any, Any], ids: Array, seeds: Array | None) -> PageRank:
    """Its scores are in the order of `ids`, and add up to 1. `seeds` are among those."""
    matrix = among(nodes, ids)
    with TemporaryDirectory(prefix="yongyai-") as name:
        forward = _mapped(Path(name), "forward", matrix)
        transpose = _mapped(Path(name), "transpose", matrix.T.tocsr())
        return pagerank(forward, transpose, seeds=None if seeds is None else ids.searchsorted(seeds))


def _mapped(folder: Path, name: str, matrix: "csr_array") -> Adjacency:
    matrix.sort_indices()
    halves, sizes = adjacency.encode(0, np.diff(matrix.indptr).astype(np.int64), matrix.indices)
    halves.tofile(folder / f"{name}.bin")
    np.append(0, np.cumsum(sizes)).astype("<u8").tofile(folder / f"{name}.idx")
    return Adjacency(folder, name, matrix.shape[0])
