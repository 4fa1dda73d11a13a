"""Degree distributions."""

from collections import Counter

import numpy as np

from graphbuild.snapshot.adjacency import BLOCK_NODES, Adjacency
from graphbuild.snapshot.columns import Array


def degree_counts(lists: Adjacency, kept: Array) -> Counter[int]:
    """How many nodes in the mask `kept` have each degree. It reads one block of nodes at a time."""
    counts: Counter[int] = Counter()
    for first in range(0, lists.num_nodes, BLOCK_NODES):
        stop = min(first + BLOCK_NODES, lists.num_nodes)
        degrees, nodes = np.unique_counts(lists.degrees(first, stop)[kept[first:stop]])
        counts.update(dict(zip(degrees.tolist(), nodes.tolist(), strict=True)))
    return counts
