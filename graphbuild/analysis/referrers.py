"""The page edges that lead into a host, a domain or an entity from outside."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from graphbuild.analysis.external import is_external
from graphbuild.snapshot.graph import Anchor, Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.storage.columns import Array

_FIRST_BLOCK_PAGES = 1 << 10  # Blocks double from here, so that the first rows come quickly.


class Referrers:
    """By target and then by source, in id order. The pages are read only as far as rows are asked for."""

    def __init__(
        self, graph: Graph, sites: GroupGraph, id: int, *, other_domains: bool, source: int | None = None
    ) -> None:
        """With `other_domains`, a host's own domain is not outside. `source` keeps one site's links."""
        self._graph, self._sites, self._id = graph, sites, id
        linking = sites.backlinks(id)
        counts = is_external(graph, "host", id) if other_domains else np.ones(len(linking), bool)
        if source is not None:
            counts = linking == source
        self.total = int(sites.in_links[id][counts].sum())
        self._is_outside = np.zeros(sites.num_nodes, bool)
        self._is_outside[linking[counts]] = True
        self._only_from_other_domains = (other_domains and source is None) or self._has_whole_domains()
        self._found: list[Array] = []
        self._unread = self._edges()

    def read(self, offset: int, limit: int) -> Array:
        """Rows of source, target, and place among all the graph's backlinks."""
        while sum(map(len, self._found)) < min(offset + limit, self.total):
            self._found.append(next(self._unread))
        self._found = [np.concatenate([np.empty((0, 3), np.int64), *self._found])]
        return self._found[0][offset : offset + limit]

    def anchors(self) -> list[Anchor]:
        """Their texts, commonest first. `count` is in links."""
        graph, (sources, targets, places) = self._graph, self.read(0, self.total).T
        numbers = graph.labels.values[places] >> 1
        rows = (np.asarray(graph.anchors.offsets)[targets].astype(np.int64) + numbers - 1)[numbers > 0]
        domains = graph.domains.of_pages(sources[numbers > 0])
        pairs, times = np.unique(np.column_stack((rows, domains)), axis=0, return_counts=True)
        counts: Counter[str] = Counter()
        users: dict[str, set[int]] = defaultdict(set)
        for (row, domain), count in zip(pairs.tolist(), times.tolist(), strict=True):
            counts[text := graph.texts[row]] += count
            users[text].add(domain)
        return [Anchor(text, count, len(users[text])) for text, count in counts.most_common()]

    def _has_whole_domains(self) -> bool:
        domains, firsts = self._graph.domains, [pages.start for pages in self._sites.page_ranges(self._id)]
        own = np.unique(domains.of_pages(np.array(firsts)))
        is_closed = all(
            (self._sites.of_pages(np.array([pages.start, pages.stop - 1])) == self._id).all()
            for domain in own.tolist()
            for pages in domains.page_ranges(domain)
        )
        return is_closed and bool(domains.groups["pages"][own].sum() == self._sites.groups["pages"][self._id])

    def _edges(self) -> Iterator[Array]:
        graph, size = self._graph, _FIRST_BLOCK_PAGES
        offsets = np.asarray(graph.labels.offsets)
        for pages in self._sites.page_ranges(self._id):
            while pages:
                if self._only_from_other_domains:  # Then the pages that have none need not be read.
                    is_linked = graph.linking_domains[pages.start : pages.stop][: size << 6] > 0
                    pages = pages[int(is_linked.argmax()) if is_linked.any() else len(is_linked) :]
                part, pages, size = pages[:size], pages[size:], min(2 * size, 1 << 18)
                for block in graph.transpose.blocks(part.start, part.stop):
                    rows = np.flatnonzero(self._is_outside[self._sites.of_pages(block.neighbours)])
                    places = int(offsets[block.first]) + rows
                    yield np.column_stack((block.neighbours[rows], block.owners()[rows], places))
