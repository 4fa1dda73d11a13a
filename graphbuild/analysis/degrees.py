"""Degree distributions."""

from collections import Counter
from typing import Any

import numpy as np

from graphbuild.analysis.memo import keep_last
from graphbuild.analysis.structure import covered
from graphbuild.snapshot.level import Level
from graphbuild.storage.adjacency import BLOCK_NODES


@keep_last(16)
def degree_counts(nodes: Level[Any, Any], everything: bool) -> list[tuple[int, int, int]]:
    """Each degree, with how many of the `covered` nodes have it as in-degree and as out-degree."""
    kept = covered(nodes, everything)
    ins: Counter[int] = Counter()
    outs: Counter[int] = Counter()
    for first in range(0, nodes.num_nodes, BLOCK_NODES):
        ids = first + np.flatnonzero(kept[first : first + BLOCK_NODES])
        for counts, degrees in (ins, nodes.in_degrees(ids)), (outs, nodes.out_degrees(ids)):
            distinct, times = np.unique_counts(degrees)
            counts.update(dict(zip(distinct.tolist(), times.tolist(), strict=True)))
    return [(degree, ins[degree], outs[degree]) for degree in sorted(ins | outs)]
