"""Degree distributions."""

from collections import Counter

import numpy as np

from graphbuild.adjacency import BLOCK_NODES, Adjacency


def degree_counts(lists: Adjacency) -> Counter[int]:
    """How many nodes have each degree. It holds one block of nodes, and O(√m) distinct degrees."""
    counts: Counter[int] = Counter()
    for first in range(0, lists.num_nodes, BLOCK_NODES):
        degrees, nodes = np.unique_counts(lists.degrees(first, min(first + BLOCK_NODES, lists.num_nodes)))
        counts.update(dict(zip(degrees.tolist(), nodes.tolist(), strict=True)))
    return counts
