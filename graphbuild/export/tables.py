"""A level's nodes and edges as Arrow tables, a few megabytes at a time."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from graphbuild.export.details import TEXT, details
from graphbuild.export.pages import page_columns
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.snapshot.level import Level
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import Array, Strings
from graphbuild.text.store import Texts

BATCH_NODES = 1 << 16
BATCH_PAGES = 1 << 12  # Where their texts come along.
_NODE = {"id": pa.int64(), "url": TEXT, "pagerank": pa.float64(), "fetched": pa.bool_()}
_EDGE = {"source": pa.int64(), "target": pa.int64()}


class Tables:
    """Only the nodes `within` some ids, and of those the `top` best-ranked, are kept.

    They stay in order, and are numbered from 0."""

    def __init__(self, level: Level[Any, Any], top: int | None, within: Array | None = None) -> None:
        self.level = level
        self.weighted = isinstance(level, GroupGraph)
        ranked = (
            level.ranking if within is None else level.ranking[np.isin(level.ranking, within, kind="table")]
        )
        self.num_nodes = len(ranked := ranked[:top])
        self.node_schema = pa.schema(_NODE | ({"pages": pa.int64()} if self.weighted else {"title": TEXT}))
        labels = {"weight": pa.int64()} if self.weighted else {"anchor": TEXT, "nofollow": pa.bool_()}
        self.edge_schema = pa.schema(_EDGE | labels)
        self.kept = ranked if self.num_nodes < level.num_nodes else None  # Their ids, unless all are kept.
        self.texts: Texts | None = None
        self._numbers: Array | None = None  # Each node's new id, or -1.
        if self.kept is not None:
            self._numbers = np.full(level.num_nodes, -1, np.int64)
            self._numbers[np.sort(ranked)] = np.arange(self.num_nodes)

    def count_edges(self) -> int:
        return self.level.num_edges if self._numbers is None else sum(map(len, self.pairs()))

    def batches(self) -> Iterator[Array]:
        """The snapshot's ids of the nodes that are kept."""
        cuts = {*range(0, self.level.num_nodes, BATCH_NODES), self.level.num_nodes}
        if self.texts and isinstance(self.level, Graph):
            cuts.update(self.level.captured[BATCH_PAGES::BATCH_PAGES])
        for first, stop in pairwise(sorted(cuts)):
            ids = np.arange(first, stop)
            if len(ids := ids if self._numbers is None else ids[self._numbers[ids] >= 0]):
                yield ids

    def nodes(self) -> Iterator[pa.Table]:
        return map(self.describe, self.batches())

    def detailed_nodes(self, *, with_pages: bool = False) -> Iterator[pa.Table]:
        """With all that `node` knows. The first table is empty, and has the schema."""
        for ids in chain([np.empty(0, np.int64)], self.batches()):
            table = self.describe(ids) if len(ids) else self.node_schema.empty_table()
            columns = details(self.level, ids)
            if with_pages and isinstance(self.level, Graph):
                columns |= page_columns(self.level, self.texts, ids)
            for name, column in columns.items():
                table = table.append_column(name, column)
            yield table

    def describe(self, ids: Array) -> pa.Table:
        """The rows of one of `batches`."""
        level = self.level
        fetched = np.isin(ids, level.flagged(["fetched"], int(ids[0]), int(ids[-1]) + 1))
        columns = [self._renumber(ids), take(level.urls, ids), level.scores[ids], fetched]
        if isinstance(level, GroupGraph):
            columns.append(level.groups["pages"][ids])
        elif isinstance(level, Graph):
            captured = np.asarray(level.captured)
            first, stop = captured.searchsorted(np.array([ids[0], ids[-1] + 1], np.uint32))
            rows = first + captured[first:stop].searchsorted(ids)
            columns.append(take(level.titles, rows, np.isin(ids, captured[first:stop])))
        return pa.table(columns, schema=self.node_schema)

    def pairs(self) -> Iterator[pa.Table]:
        """The edges by source, with their weights if they have any."""
        for sources, targets, rows in self._walk(self.level.forward):
            columns = {"source": self._renumber(sources), "target": self._renumber(targets)}
            if isinstance(self.level, GroupGraph):
                columns["weight"] = self.level.out_links.values[rows].astype(np.int64)
            yield pa.table(columns)

    def edges(self) -> Iterator[pa.Table]:
        """All that is known of the edges. Those of pages go by target, as their anchors are stored."""
        if not isinstance(graph := self.level, Graph):
            yield from self.pairs()
            return
        for targets, sources, rows in self._walk(graph.transpose):
            labels = graph.labels.values[rows]
            texts = np.asarray(graph.anchors.offsets)[targets].astype(np.int64) + (labels >> 1) - 1
            ends = self._renumber(sources), self._renumber(targets)
            anchors = take(graph.texts, texts, labels > 1)
            yield pa.table([*ends, anchors, labels & 1 == 1], schema=self.edge_schema)

    def _walk(self, lists: Adjacency) -> Iterator[tuple[Array, Array, Array]]:
        """The kept edges' nodes, their neighbours, and their places among all edges."""
        passed = 0
        for block in lists.blocks():
            nodes = block.owners()
            neighbours, rows = block.neighbours.astype(np.int64), np.arange(passed, passed + len(nodes))
            passed += len(nodes)
            if self._numbers is not None:
                kept = (self._numbers[nodes] >= 0) & (self._numbers[neighbours] >= 0)
                nodes, neighbours, rows = nodes[kept], neighbours[kept], rows[kept]
            if len(rows):
                yield nodes, neighbours, rows

    def _renumber(self, ids: Array) -> Array:
        return ids if self._numbers is None else self._numbers[ids]


def take(strings: Strings, rows: Array, present: Array | None = None) -> pa.Array:
    """Rows that lie near each other, with "" for those that are not `present`."""
    wanted = rows if present is None else rows[present]
    first, stop = (int(wanted.min()), int(wanted.max()) + 1) if len(wanted) else (0, 0)
    offsets = np.asarray(strings.offsets[first : stop + 1]).astype(np.int64)
    buffers = [None, pa.py_buffer(np.append(offsets, offsets[-1])), pa.py_buffer(strings.data)]
    span = pa.Array.from_buffers(TEXT, stop - first + 1, buffers)  # It ends with the empty string.
    return span.take((rows if present is None else np.where(present, rows, stop)) - first)
