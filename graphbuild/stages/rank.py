"""PageRank, and the orders by rank that would be too slow to sort for each query."""

from pathlib import Path

import numpy as np

from graphbuild.ranking.pagerank import MEMORY_BYTES, pagerank
from graphbuild.snapshot.manifest import Convergence
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import index_type
from graphbuild.tasks.arrays import inverse

HUB_DEGREE = 256  # Sorting this many backlinks takes less time than writing out twenty of them.
_WORKING_BYTES = 170_000_000  # Numba, and the blocks in hand.


def rank(snapshot: Path, nodes: int, memory_bytes: int = MEMORY_BYTES) -> Convergence:
    """Write the scores and orders, within `memory_bytes` on top of what the process already holds."""
    transpose = Adjacency(snapshot, "transpose", nodes)
    scores, iterations, residual, converged = pagerank(
        Adjacency(snapshot, "forward", nodes), transpose, memory_bytes=memory_bytes - _WORKING_BYTES
    )
    (snapshot / "pagerank.bin").write_bytes(scores.data)
    ranking = np.argsort(np.negative(scores, out=scores), kind="stable")
    del scores
    ranking = ranking.astype("<u4")
    (snapshot / "ranking.bin").write_bytes(ranking.data)
    places = inverse(ranking)
    del ranking

    hubs, offsets = [], [0]
    with (snapshot / "hub_orders.bin").open("wb") as file:
        for first, starts, sources in transpose.blocks():
            for row in np.flatnonzero(np.diff(starts) > HUB_DEGREE).tolist():
                order = places[sources[starts[row] : starts[row + 1]]].argsort()
                file.write(order.astype("<u4").data)
                hubs.append(first + row)
                offsets.append(offsets[-1] + len(order))
    (snapshot / "hubs.bin").write_bytes(np.array(hubs, "<u4").data)
    (snapshot / "hub_orders.idx").write_bytes(np.array(offsets, index_type(offsets[-1])).data)
    return Convergence(iterations, residual, converged)
