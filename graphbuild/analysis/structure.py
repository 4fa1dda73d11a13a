"""Components, and the bow-tie of Broder and others ("Graph structure in the Web", 2000)."""

from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphbuild.analysis.memo import keep_last, once
from graphbuild.snapshot.level import Flag, Level
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BATCH_EDGES = 1 << 23


class Part(IntEnum):
    CORE = 0
    IN = 1
    OUT = 2
    TENDRILS = 3
    TUBES = 4
    DISCONNECTED = 5


def covered(nodes: Level[Any, Any], everything: bool, flag: Flag = "fetched") -> Array:
    """A mask of the fetched nodes, or of all. The build marks the nodes of a link list as fetched."""
    mask = np.full(nodes.num_nodes, everything)
    if not everything:
        mask[nodes.flagged([flag], 0, nodes.num_nodes)] = True
    return mask


def structure_of(
    nodes: Level[Any, Any], everything: bool = False, within: Array | None = None
) -> dict[str, int]:
    """The `measure` of the nodes that are `covered`, or of those among some ids."""
    if within is None:
        return dict(_sizes(nodes, everything))
    kept = np.zeros(nodes.num_nodes, bool)
    kept[within] = True
    if not everything:
        kept &= covered(nodes, everything, "known")
    return measure(nodes.forward, nodes.transpose, nodes.num_edges, kept)


@keep_last(16)
def _sizes(nodes: Level[Any, Any], everything: bool) -> list[tuple[str, int]]:
    def compute() -> dict[str, Array]:
        sizes = measure(nodes.forward, nodes.transpose, nodes.num_edges, covered(nodes, everything))
        return {name: np.array([size]) for name, size in sizes.items()}

    return [(name, size.item()) for name, size in once(nodes, ("structure", everything), compute).items()]


def measure(forward: Adjacency, transpose: Adjacency, num_edges: int, kept: Array) -> dict[str, int]:
    """Count the components and each `Part` of the subgraph of the nodes in the mask `kept`.

    Of equally large strong components, the core is the one with the lowest id.
    """
    with ThreadPoolExecutor(2) as threads:
        outward, inward = threads.map(lambda lists: _Subgraph(lists, num_edges, kept), (forward, transpose))
    strong = outward.strong_labels()
    weak = outward.weak_labels(strong)
    parts = np.full(len(strong), Part.DISCONNECTED, np.int8)
    strong_sizes = np.bincount(strong).astype(np.int32)
    if len(strong):
        centre = np.array([strong_sizes[strong].argmax()])
        before, after = inward.reached_from(centre), outward.reached_from(centre)
        # Each part overwrites those before it.
        parts[weak == weak[centre]] = Part.TENDRILS
        between = outward.reached_from(np.flatnonzero(before)) & inward.reached_from(np.flatnonzero(after))
        parts[between], parts[before], parts[after] = Part.TUBES, Part.IN, Part.OUT
        parts[before & after] = Part.CORE
    weak_sizes = np.bincount(weak)
    return {
        "nodes": outward.num_nodes,
        "edges": outward.num_edges,
        "strong_components": len(strong_sizes),
        "largest_strong": int(strong_sizes.max(initial=0)),
        "weak_components": len(weak_sizes),
        "largest_weak": int(weak_sizes.max(initial=0)),
        **{part.name.lower(): int(np.count_nonzero(parts == part)) for part in Part},
    }


class _Subgraph:
    """The kept nodes, numbered afresh, in CSR form. A spare last node lets a search start from many."""

    def __init__(self, lists: Adjacency, max_edges: int, kept: Array) -> None:
        self.num_nodes = n = int(np.count_nonzero(kept))
        index = np.int32 if max_edges + n < 2**31 else np.int64
        ids = np.cumsum(kept, dtype=index) - 1
        self._offsets: Array = np.zeros(n + 2, index)
        self._targets: Array = np.empty(max_edges + n, index)
        row = 0
        for block in lists.blocks():
            stays = np.repeat(kept[block.nodes], np.diff(block.offsets)) & kept[block.neighbours]
            ends = np.append(0, np.cumsum(stays))[block.offsets[1:][kept[block.nodes]]]
            start, targets = int(self._offsets[row]), ids[block.neighbours[stays]]
            self._offsets[row + 1 : row + 1 + len(ends)] = start + ends
            self._targets[start : start + len(targets)] = targets
            row += len(ends)
        self.num_edges = int(self._offsets[n])

    def strong_labels(self) -> Array:
        from scipy.sparse.csgraph import connected_components

        labels: Array = connected_components(self._matrix(self.num_nodes), connection="strong")[1]
        return labels

    def weak_labels(self, labels: Array) -> Array:
        """Merge strong components, a batch of edges at a time: SciPy copies twice what it is given."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        offsets, count = self._offsets[:-1], labels.max(initial=-1) + 1
        firsts = offsets.searchsorted(np.arange(0, self.num_edges, BATCH_EDGES, dtype=offsets.dtype))
        for first, stop in pairwise([*firsts, self.num_nodes]):
            sources = np.repeat(labels[first:stop], np.diff(offsets[first : stop + 1]))
            targets = labels[self._targets[offsets[first] : offsets[stop]]]
            apart = sources != targets
            joins = csr_array((apart[apart], (sources[apart], targets[apart])), shape=(count, count))
            count, merged = connected_components(joins, directed=False)
            labels = merged[labels]
        return labels

    def reached_from(self, sources: Array) -> Array:
        """A mask of the sources and of all that they lead to."""
        from scipy.sparse.csgraph import breadth_first_order

        n = self.num_nodes
        self._offsets[-1] = self.num_edges + len(sources)
        self._targets[self.num_edges : self._offsets[-1]] = sources
        reached = np.zeros(n + 1, bool)
        order: Array = breadth_first_order(self._matrix(n + 1), n, return_predecessors=False)
        reached[order] = True
        return reached[:n]

    def _matrix(self, rows: int) -> "csr_array":
        """SciPy wants float64 weights but never reads them, so one number stands for all."""
        from scipy.sparse import csr_array

        offsets = self._offsets[: rows + 1]
        weights = np.broadcast_to(1.0, offsets[-1])
        return csr_array((weights, self._targets[: offsets[-1]], offsets), shape=(rows, rows))
