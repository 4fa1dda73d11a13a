"""A snapshot, opened for reading."""

from bisect import bisect_left
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np
from berkeleydb import db

from crawler import urls
from crawler.errors import FormatError, NotFoundError, UsageError
from graphbuild.adjacency import Adjacency
from graphbuild.columns import ANCHOR, CAPTURE, LISTED, Array, Lists, Strings, map_column
from graphbuild.manifest import Input, read_manifest
from graphbuild.pagerank import DAMPING, MAX_ITERATIONS, TOLERANCE, PageRank, power_method
from graphbuild.snapshots import locate

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Node(msgspec.Struct, gc=False):
    id: int
    url: str
    title: str
    pagerank: float
    in_degree: int
    out_degree: int
    fetched: bool
    merged: int  # how many pages merged into this node; 0 if none did
    status: int | None  # None if it was never captured
    seed: bool
    thai_share: float | None  # None unless fetched


class Link(msgspec.Struct, gc=False):
    """An edge, and the node at its far end."""

    id: int
    url: str
    pagerank: float
    anchor: str
    nofollow: bool


class Anchor(msgspec.Struct, gc=False):
    text: str
    count: int  # linking pages
    domains: int  # linking domains


class Ranked(msgspec.Struct, gc=False):
    id: int
    url: str
    pagerank: float


class Graph:
    """A web graph in memory-mapped files, which are released with the object. Threads may share one.

    The `*_rows` methods give `limit` rows (None for all) from `offset` on.
    """

    @classmethod
    def open(cls, path: str | Path, name: str | None = None) -> Self:
        """Open a workspace's newest snapshot or the one called `name`, or a snapshot's own folder."""
        return cls(locate(Path(path), name))

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.manifest = read_manifest(folder)
        self.num_nodes = n = self.manifest.counts.nodes
        self.num_edges = self.manifest.counts.edges
        self.forward = Adjacency(folder, "forward", n)
        self.transpose = Adjacency(folder, "transpose", n)
        self.scores = map_column(folder / "pagerank.bin", "<f8")
        self._ranking = map_column(folder / "ranking.bin", "<u4")
        self._urls = Strings(folder, "urls", n)
        self._labels = Lists(folder, "labels", n, "<u4")
        self._anchors = Lists(folder, "anchors", n, ANCHOR)
        self._texts = Strings(folder, "texts", len(self._anchors.values))
        self._captured = map_column(folder / "captured.bin", "<u4").data
        self._captures = map_column(folder / "captures.bin", CAPTURE)
        self._titles = Strings(folder, "titles", len(self._captured))
        self._hubs = map_column(folder / "hubs.bin", "<u4").data
        self._hub_orders = Lists(folder, "hub_orders", len(self._hubs), "<u4")
        self._ids = db.DB()
        try:
            self._ids.open(str(folder / "urls.db"), dbtype=db.DB_BTREE, flags=db.DB_RDONLY | db.DB_THREAD)
        except db.DBError as error:
            raise FormatError(f"{folder / 'urls.db'} is unreadable ({error}); run `yongyai build`") from None

    def find(self, url: str) -> int | None:
        """The id of a URL as people paste it. Without a scheme, the fetched or else better-ranked one."""
        address = urls.pasted(url)
        if address is None:
            return None
        if not self.manifest.options.keep_query:
            address = urls.node(address)
        if url.lstrip().lower().startswith(("http:", "https:")):
            return self._look_up(address)
        rest = address.partition(":")[2]
        found = [id for scheme in ("https", "http") if (id := self._look_up(f"{scheme}:{rest}")) is not None]
        return max(found, key=lambda id: (self.node(id).fetched, self.scores[id]), default=None)

    def id(self, url: str) -> int:
        """As `find`, but an unknown URL raises NotFoundError."""
        if (id := self.find(url)) is None:
            raise NotFoundError(f"{url!r} is not in graph {self.name}; check its spelling, or crawl it")
        return id

    def url(self, id: int) -> str:
        return self._urls[self._checked(id)]

    def outlinks(self, id: int) -> Array:
        return self.forward.neighbours(self._checked(id))

    def backlinks(self, id: int) -> Array:
        return self.transpose.neighbours(self._checked(id))

    def out_degree(self, id: int) -> int:
        return self.forward.degree(self._checked(id))

    def in_degree(self, id: int) -> int:
        return self.transpose.degree(self._checked(id))

    def num_anchors(self, id: int) -> int:
        return len(self._anchors[self._checked(id)])

    def node(self, id: int) -> Node:
        id = self._checked(id)
        title, fetched, merged, status, seed, thai_share = "", False, 0, None, False, None
        if (row := _row(self._captured, id)) is not None:
            title = self._titles[row]
            _, _, _, merged, share, status, fetched, seed = self._captures[row].item()
            status = None if status == LISTED else status
            thai_share = round(share, 4) if fetched and status else None
        degrees = self.transpose.degree(id), self.forward.degree(id)
        score = self.scores.item(id)
        return Node(id, self._urls[id], title, score, *degrees, fetched, merged, status, seed, thai_share)

    def record(self, id: int) -> tuple[str, int] | None:
        """The input file (relative to the workspace, if inside it) and offset of a node's capture."""
        if (row := _row(self._captured, self._checked(id))) is None:
            return None
        capture = self._captures[row]
        return self.inputs[capture["input"]].path, int(capture["offset"])

    @cached_property
    def inputs(self) -> list[Input]:
        return msgspec.json.decode((self.folder / "inputs.json").read_bytes(), type=list[Input])

    def outlink_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[Link]:
        """Where a node links to, in id order. There are `out_degree(id)` rows."""
        id = self._checked(id)
        positions = range(self.forward.degree(id))[_window(offset, limit)]
        rows = []
        for target in self.forward.take(id, np.array(positions, np.int64)).tolist():
            label = self._labels[target].item(self.transpose.position(target, id))
            text = self._texts[self._anchors.offsets[target] + (label >> 1) - 1] if label > 1 else ""
            rows.append(Link(target, self._urls[target], self.scores.item(target), text, bool(label & 1)))
        return rows

    def backlink_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[Link]:
        """Who links to a node, best-ranked first and then by id. There are `in_degree(id)` rows."""
        id = self._checked(id)
        if (hub := _row(self._hubs, id)) is not None:
            positions = self._hub_orders[hub][_window(offset, limit)]
            sources = self.transpose.take(id, positions)
        else:
            sources = self.transpose.neighbours(id)
            positions = (-self.scores.take(sources)).argsort(kind="stable")[_window(offset, limit)]
            sources = sources[positions]
        labels = self._labels[id].take(positions).tolist()
        before = self._anchors.offsets[id] - 1
        texts = {label: self._texts[before + (label >> 1)] if label > 1 else "" for label in set(labels)}
        # The hottest loop of the API, so it cuts the URLs out itself.
        data, at = self._urls.data, self._urls.offsets
        return [
            Link(source, data[at[source] : at[source + 1]].decode(), score, texts[label], label & 1 == 1)
            for source, score, label in zip(
                sources.tolist(), self.scores.take(sources).tolist(), labels, strict=True
            )
        ]

    def anchor_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[Anchor]:
        """The non-empty texts of the edges into a node, commonest first. There are `num_anchors(id)` rows."""
        id = self._checked(id)
        counts = self._anchors[id][_window(offset, limit)].tolist()
        first = self._anchors.offsets[id] + offset
        return [Anchor(self._texts[row], *pair) for row, pair in enumerate(counts, first)]

    def ranked_rows(self, offset: int = 0, limit: int | None = None) -> list[Ranked]:
        """All nodes, best-ranked first and then by id. There are `num_nodes` rows."""
        ids = self._ranking[_window(offset, limit)].tolist()
        return [Ranked(id, self._urls[id], self.scores.item(id)) for id in ids]

    def to_scipy(self) -> "csr_array":
        """The adjacency matrix: entry (i, j) is 1 if i links to j."""
        from scipy.sparse import csr_array

        n = self.num_nodes
        index = np.int32 if max(n, self.num_edges) < 2**31 else np.int64
        offsets, targets = np.zeros(n + 1, index), np.empty(self.num_edges, index)
        for block in self.forward.blocks():
            start = int(offsets[block.first])
            offsets[1:][block.nodes] = start + block.offsets[1:]
            targets[start : start + len(block.neighbours)] = block.neighbours
        return csr_array((np.ones(self.num_edges), targets, offsets), shape=(n, n))

    def pagerank(
        self,
        damping: float = DAMPING,
        tolerance: float = TOLERANCE,
        max_iterations: int = MAX_ITERATIONS,
        method: str = "power",
    ) -> PageRank:
        """Compute PageRank afresh. `scores` holds what the build computed with the defaults."""
        if method != "power":
            raise UsageError(f"there is no PageRank method {method!r}; use 'power'")
        return power_method(self.forward, self.transpose, damping, tolerance, max_iterations)

    def _look_up(self, url: str) -> int | None:
        value = self._ids.get(url.encode())
        return None if value is None else int.from_bytes(value, "little")

    def _checked(self, id: int) -> int:
        if not 0 <= id < self.num_nodes:
            raise NotFoundError(f"graph {self.name} has no node {id}; its ids are below {self.num_nodes}")
        return int(id)


def _row(ids: memoryview, id: int) -> int | None:
    row = bisect_left(ids, id)
    return row if row < len(ids) and ids[row] == id else None


def _window(offset: int, limit: int | None) -> slice:
    if offset < 0 or (limit is not None and limit < 0):
        raise UsageError("offset and limit cannot be negative")
    return slice(offset, None if limit is None else offset + limit)
