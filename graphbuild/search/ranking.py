"""The order of the pages that an index finds.

tantivy scores every match by BM25 and the document's weight. The best of those, the *head*, are then scored
more finely, and their copies folded. That only raises scores, so the rest can follow as tantivy has them.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from crawler.common.urls import readable_name
from graphbuild.search.asked import Part
from graphbuild.search.documents import rank_weights
from graphbuild.search.index import Index
from graphbuild.search.matching import Matcher
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import find_row
from graphbuild.storage.columns import Array, look_up
from graphbuild.text.spelling import folded

HEAD = 1000
FEW, WITH_PARTIAL = 10, 20  # With fewer complete matches than the first, partial ones fill up to the second.

_NAMES_READ = (
    40  # Of so many of the best pages, and as many front pages, the names are compared with the search.
)
_ANCHORS_READ = 5
_FRONT_BONUS = 3.0  # For a front page that has the name asked for, as against any other page that has it.


class Hit(NamedTuple):
    id: int
    score: float | None = None
    is_partial: bool = False
    copies: int = 0


class Ranking:
    """`total` counts the hits. It keeps no reference to the graph."""

    def __init__(
        self, graph: Graph, index: Index, parts: tuple[Part, ...], within: Sequence[range] | None, fold: bool
    ) -> None:
        self._index, self._fold = index, fold
        self._name = "".join("".join(part.text for part in parts).split())
        matcher = Matcher(graph, index, parts, within)
        self._query = matcher.complete()
        ids, scores, count = self._index.best(self._query, HEAD)
        fronts, front_scores, _ = self._index.best(
            matcher.front_pages(self._query), _NAMES_READ if count else 0
        )
        is_new = ~np.isin(fronts, ids)
        self._head_ids = np.append(ids, fronts[is_new])
        self._head = self._finely(graph, self._head_ids, np.append(scores, front_scores[is_new]), fronts)
        self._tail = ids[:0], scores[:0]
        self.total = len(self._head) + count - len(self._head_ids)
        if self.total < FEW and (query := matcher.partial(self._query)):
            ids, scores, _ = self._index.best(query, 5 * WITH_PARTIAL)
            is_new = ~np.isin(self._originals(graph, ids), self._originals(graph, self._head_ids))
            hits = self._finely(graph, ids[is_new], scores[is_new], ids[:0])[: WITH_PARTIAL - self.total]
            self._head += [hit._replace(is_partial=True) for hit in hits]
            self.total = len(self._head)

    def hits(self, offset: int, limit: int) -> list[Hit]:
        rest = slice(
            max(offset - len(self._head), 0), max(min(offset + limit, self.total) - len(self._head), 0)
        )
        ids, scores = self._tail
        if len(ids) < rest.stop:  # Twice as many as are needed, so that reading them all takes linear time.
            ids, scores, _ = self._index.best(self._query, 2 * (len(self._head_ids) + rest.stop))
            is_new = ~np.isin(ids, self._head_ids)
            ids, scores = self._tail = ids[is_new], scores[is_new]
        return self._head[offset : offset + limit] + list(map(Hit, ids[rest].tolist(), scores[rest].tolist()))

    def _finely(self, graph: Graph, ids: Array, scores: Array, fronts: Array) -> list[Hit]:
        weights = rank_weights(graph, ids, in_steps=False)
        scores = scores * weights / rank_weights(graph, ids, in_steps=True)
        is_front, best = np.isin(ids, fronts), np.max(scores / weights, initial=0)
        for place in {*np.lexsort((ids, -scores))[:_NAMES_READ].tolist(), *np.flatnonzero(is_front).tolist()}:
            share = self._share_of_name(graph, ids.item(place), is_front=is_front[place])
            # The title of a front page often has a greeting or a translation beside the name.
            bonus = _FRONT_BONUS * sqrt(share) if is_front[place] else share
            scores[place] += bonus * best * weights[place]
        order = np.lexsort((ids, -scores))
        _, firsts, sizes = np.unique(
            self._originals(graph, ids)[order], return_index=True, return_counts=True
        )
        kept, copies = order[np.sort(firsts)], sizes[firsts.argsort()] - 1
        rows = zip(ids[kept].tolist(), scores[kept].tolist(), copies.tolist(), strict=True)
        return [Hit(id, score, False, number) for id, score, number in rows]

    def _share_of_name(self, graph: Graph, id: int, *, is_front: bool) -> float:
        """How much the search spells out of one of its names, such as its title or a common anchor."""
        first, stop = graph.anchors.offsets[id : id + 2]
        names = [graph.texts[anchor] for anchor in range(first, min(stop, first + _ANCHORS_READ))]
        names.append(self._index.state.names.get(id, ""))
        names.append(readable_name(graph.hosts.urls[graph.hosts.of_pages(np.array([id])).item()]))
        if (row := find_row(graph.captured, id)) is not None:
            names.append(graph.titles[row])
            if is_front and self._index.texts and (stored := self._index.texts.read(row)):
                names.append(stored.site_names)
        squeezed = folded("\n".join(names)).replace(" ", "").split("\n")
        return max((len(self._name) / len(name) for name in squeezed if self._name in name), default=0)

    def _originals(self, graph: Graph, ids: Array) -> Array:
        """For each page, the one of which it is a copy, or else itself."""
        originals = ids.copy()
        if self._fold and self._index.texts:
            captured = np.asarray(graph.captured)
            is_captured, rows = look_up(captured, ids.astype(np.uint32))
            originals[is_captured] = captured[self._index.texts.places["original"][rows]]
        return originals
