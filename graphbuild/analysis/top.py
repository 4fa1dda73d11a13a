"""The best nodes by some measure, in one pass that holds a chunk of ids and the leaders so far."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from graphbuild.snapshot.level import Flag, Level
from graphbuild.storage.columns import Array

Measure = Literal["pagerank", "in_degree", "out_degree", "linking_domains", "links"]

CHUNK_NODES = 1 << 19


class Ranking:
    """The nodes in `ranges` that have all the `flags`: by falling measure, then PageRank, then by id.

    In place of a measure, `by` may be other scores.
    """

    def __init__(
        self, nodes: Level[Any, Any], by: Measure | Array, ranges: Sequence[range], flags: Sequence[Flag]
    ) -> None:
        self._nodes, self._ranges, self._flags = nodes, ranges, flags
        measures: dict[Measure, Callable[[Array], Array]] = {  # From ascending ids to their values.
            "pagerank": nodes.scores.take,
            "in_degree": nodes.in_degrees,
            "out_degree": nodes.out_degrees,
            "linking_domains": nodes.linking_domains.take,
            "links": nodes.in_link_counts,
        }
        self._measure = measures[by] if isinstance(by, str) else by.take
        self._scores = nodes.scores if isinstance(by, str) else by
        self._leaders: Array = np.zeros(0, np.uint32)
        self.total = sum(map(len, self._chunks() if flags else ranges))

    def ids(self, offset: int, limit: int) -> Array:
        if len(self._leaders) < min(offset + limit, self.total):
            # Whoever streams the whole ranking should not pay a pass for each block of it.
            self._leaders = self._best(max(offset + limit, 16 * len(self._leaders)))
        return self._leaders[offset : offset + limit]

    def _best(self, count: int) -> Array:
        ids, values = np.zeros(0, np.uint32), np.zeros(0)
        for chunk in self._chunks():
            measured = self._measure(chunk)
            contends = measured >= values.min() if len(ids) == count else slice(None)
            ids, values = np.append(ids, chunk[contends]), np.append(values, measured[contends])
            if len(ids) > count:
                kept = _greatest(count, values, self._scores[ids])
                ids, values = ids[kept], values[kept]
        return ids[np.lexsort((-self._scores[ids], -values))]

    def _chunks(self) -> Iterator[Array]:
        for ids in self._ranges:
            for first in ids[::CHUNK_NODES]:
                stop = min(first + CHUNK_NODES, ids.stop)
                if not self._flags:
                    yield np.arange(first, stop, dtype=np.uint32)
                elif len(chunk := self._nodes.flagged(self._flags, first, stop)):
                    yield chunk


def _greatest(count: int, values: Array, *tie_breaks: Array) -> Array:
    """A mask of the `count` greatest values. What the tie-breaks leave tied goes to the first."""
    least = np.partition(values, -count)[-count]
    kept: Array = values > least
    tied, room = np.flatnonzero(values == least), count - int(np.count_nonzero(kept))
    kept[tied[_greatest(room, *(other[tied] for other in tie_breaks)) if tie_breaks else slice(room)]] = True
    return kept
