"""What the graphs of pages, of hosts and of domains have in common. Algorithms are written against this."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import msgspec
import numpy as np

from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError
from graphbuild.ranking.pagerank import DAMPING, MAX_ITERATIONS, TOLERANCE, PageRank, Seeds, pagerank
from graphbuild.snapshot import interop
from graphbuild.snapshot.catalogue import SUCCESSOR
from graphbuild.snapshot.manifest import Counts, LevelCounts, Manifest
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import Array, Lists, Strings, map_column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEW_NODES = 256  # Looking these up one by one is quicker than decoding what lies between them.

LevelName = Literal["page", "host", "domain", "entity"]
Flag = Literal["fetched", "seed", "known"]  # A site is known if it is either. A page must be fetched.
NodeRow = TypeVar("NodeRow", bound=msgspec.Struct)
LinkRow = TypeVar("LinkRow", bound=msgspec.Struct)


class Ranked(msgspec.Struct, gc=False):
    id: int
    url: str
    pagerank: float


class Level(ABC, Generic[NodeRow, LinkRow]):
    """A graph in memory-mapped files, which are released with the object. Threads may share one.

    A host's or a domain's `url` is its name. The `*_rows` methods give `limit` rows (None for all) from
    `offset` on.
    """

    link_type: type[LinkRow]
    _in_offsets: memoryview  # Of a column with an item for each backlink. It is never compressed.

    def __init__(self, folder: Path, manifest: Manifest, level: LevelName) -> None:
        self.folder = folder
        self.name = folder.name.removeprefix(SUCCESSOR)
        self.manifest = manifest
        self.level_name = level
        self.counts: Counts | LevelCounts = manifest.counts if level == "page" else manifest.levels[level]
        self.num_nodes = n = self.counts.nodes
        self.num_edges = self.counts.edges
        prefix = "" if level == "page" else f"{level}."
        self.forward = Adjacency(folder, f"{prefix}forward", n)
        self.transpose = Adjacency(folder, f"{prefix}transpose", n)
        self.scores = map_column(folder / f"{prefix}pagerank.bin", "<f8")
        self.linking_domains = map_column(folder / f"{prefix}linking_domains.bin", "<u4")
        self.ranking = map_column(folder / f"{prefix}ranking.bin", "<u4")
        self.urls = Strings(folder, f"{prefix}urls", n)
        self._hubs = map_column(folder / f"{prefix}hubs.bin", "<u4").data
        self._hub_orders = Lists(folder, f"{prefix}hub_orders", len(self._hubs), "<u4")

    def __repr__(self) -> str:
        return f"<graph {self.name}: {self.num_nodes:,} {self.level_name}s, {self.num_edges:,} edges>"

    @abstractmethod
    def find(self, url: str) -> int | None:
        """The id of a URL as people paste it."""

    @abstractmethod
    def node(self, id: int) -> NodeRow:
        """All that is known of a node."""

    @abstractmethod
    def flagged(self, flags: Sequence[Flag], first: int, stop: int) -> Array:
        """The ids from `first` up to `stop` of the nodes that have all of some flags."""

    @abstractmethod
    def link(self, source: int, target: int) -> LinkRow:
        """The row for `target`, which must be among the outlinks of `source`."""

    @abstractmethod
    def outlink_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[LinkRow]:
        """Where a node links to, in id order. There are `out_degree(id)` rows."""

    @abstractmethod
    def backlink_rows(
        self, id: int, offset: int = 0, limit: int | None = None, among: Array | None = None
    ) -> list[LinkRow]:
        """Who links to a node, best-ranked first and then by id. There are `in_degree(id)` rows.

        `among` is a mask over `backlinks(id)` that keeps only some of them.
        """

    def id(self, url: str) -> int:
        """As `find`, but an unknown URL raises NotFoundError."""
        if (id := self.find(url)) is None:
            raise NotFoundError(f"{url!r} is not in graph {self.name}; check its spelling, or crawl it")
        return id

    def url(self, id: int) -> str:
        return self.urls[self._checked(id)]

    def label(self, id: int) -> str:
        """What people call a node."""
        return urls.readable_node(self.url(id))

    def outlinks(self, id: int) -> Array:
        return self.forward.neighbours(self._checked(id))

    def backlinks(self, id: int) -> Array:
        return self.transpose.neighbours(self._checked(id))

    def out_degree(self, id: int) -> int:
        return self.forward.degree(self._checked(id))

    def in_degree(self, id: int) -> int:
        id = self._checked(id)
        return self._in_offsets[id + 1] - self._in_offsets[id]

    def out_degrees(self, ids: Array) -> Array:
        """Of ascending ids."""
        if len(ids) <= _FEW_NODES:
            return np.array([self.forward.degree(id) for id in ids.tolist()], np.int64)
        degrees: Array = self.forward.degrees(ids.item(0), ids.item(-1) + 1).take(ids - ids[0])
        return degrees

    def in_degrees(self, ids: Array) -> Array:
        offsets = np.asarray(self._in_offsets)
        degrees: Array = (offsets[1:].take(ids) - offsets.take(ids)).astype(np.int64)
        return degrees

    def ranked_rows(self, offset: int = 0, limit: int | None = None) -> list[Ranked]:
        """All nodes, best-ranked first and then by id. There are `num_nodes` rows."""
        ids = self.ranking[window(offset, limit)].tolist()
        return [Ranked(id, self.urls[id], self.scores.item(id)) for id in ids]

    def to_scipy(self) -> "csr_array":
        """The adjacency matrix: entry (i, j) is the number of page edges from i to j."""
        from scipy.sparse import csr_array

        n = self.num_nodes
        index = np.int32 if max(n, self.num_edges) < 2**31 else np.int64
        offsets, targets = np.zeros(n + 1, index), np.empty(self.num_edges, index)
        for block in self.forward.blocks():
            start = int(offsets[block.first])
            offsets[1:][block.nodes] = start + block.offsets[1:]
            targets[start : start + len(block.neighbours)] = block.neighbours
        return csr_array((self.weights(slice(None)), targets, offsets), shape=(n, n))

    def to_igraph(self) -> Any:
        """An `igraph.Graph` with the same ids, each vertex's `name` and `pagerank`, and any edge `weight`."""
        names = [self.urls[id] for id in range(self.num_nodes)]
        return interop.to_igraph(self.to_scipy(), names, self.scores, weighted=self.level_name != "page")

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` of URLs or names, with their `id` and `pagerank`, and any edge `weight`."""
        names = [self.urls[id] for id in range(self.num_nodes)]
        return interop.to_networkx(self.to_scipy(), names, self.scores, weighted=self.level_name != "page")

    def pagerank(
        self,
        damping: float = DAMPING,
        tolerance: float = TOLERANCE,
        max_iterations: int = MAX_ITERATIONS,
        method: str = "auto",
        seeds: Seeds | None = None,
    ) -> PageRank:
        """Compute PageRank afresh, personalised if there are `seeds`. `scores` holds the build's result."""
        return pagerank(self.forward, self.transpose, damping, tolerance, max_iterations, method, seeds)

    def weights(self, places: Array | slice) -> Array:
        """The page edges behind some edges, which are given by their places in `forward`."""
        return np.broadcast_to(1.0, self.num_edges)[places].copy()

    def in_link_counts(self, ids: Array) -> Array:
        """The page edges into each of some ascending ids."""
        return self.in_degrees(ids)

    def _ranked_backlinks(
        self, id: int, offset: int, limit: int | None, among: Array | None
    ) -> tuple[Array, Array]:
        """The sources of `backlink_rows`, and their positions in `backlinks(id)`."""
        if (hub := find_row(self._hubs, id)) is not None:
            sources, order = None, self._hub_orders[hub]
        else:
            sources = self.transpose.neighbours(id)
            order = (-self.scores.take(sources)).argsort(kind="stable")
        positions = (order if among is None else order[among[order]])[window(offset, limit)]
        return self.transpose.take(id, positions) if sources is None else sources[positions], positions

    def _checked(self, id: int) -> int:
        if not 0 <= id < self.num_nodes:
            raise NotFoundError(f"graph {self.name} has no node {id}; its ids are below {self.num_nodes}")
        return int(id)


def find_row(ids: memoryview, id: int) -> int | None:
    row = bisect_left(ids, id)
    return row if row < len(ids) and ids[row] == id else None


def window(offset: int, limit: int | None) -> slice:
    if offset < 0 or (limit is not None and limit < 0):
        raise UsageError("offset and limit cannot be negative")
    return slice(offset, None if limit is None else offset + limit)
