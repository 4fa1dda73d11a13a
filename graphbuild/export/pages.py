"""What `jsonl` and `parquet` say of the page behind a node: its date, its main text, and what it copies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawler.common.workers import Workers, available_cores
from crawler.storage.capture import NO_DATE
from graphbuild.export.destination import scratch_beside
from graphbuild.export.details import TEXT, dates
from graphbuild.search.index import usable_index_of
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array, look_up
from graphbuild.tasks.job import Runner
from graphbuild.text.captures import page_rows
from graphbuild.text.gather import PAGES_A_WORKER, gather
from graphbuild.text.store import Texts

_MAX_WORKERS = 8


@contextmanager
def texts_of(graph: Graph, ids: Array | None, output: Path) -> Iterator[Texts]:
    """Of some nodes, or of all. What the search index has is not read again."""
    indexed = index.texts if (index := usable_index_of(graph)) else None
    if indexed and ids is None:
        yield indexed
        return
    rows = page_rows(graph)
    if ids is not None:  # Then a page is a copy only of one that is exported too.
        rows = rows[np.isin(np.asarray(graph.captured)[rows], ids)]
    with scratch_beside(output) as folder:
        with Workers(min(available_cores(), _MAX_WORKERS, len(rows) // PAGES_A_WORKER + 1)) as workers:
            gather(graph, rows, indexed, folder, Runner(workers, lambda stage, done, total: None))
        yield Texts(folder)


def page_columns(graph: Graph, texts: Texts | None, ids: Array) -> dict[str, pa.Array]:
    """Of ascending ids."""
    is_captured, rows = look_up(np.asarray(graph.captured), ids.astype(np.uint32))
    when = np.full(len(ids), NO_DATE)
    when[is_captured] = graph.captures["date"][rows]
    text: list[str | None] = [None] * len(ids)
    original: list[str | None] = [None] * len(ids)
    if texts:
        listed = np.flatnonzero(is_captured), rows, texts.places["original"][rows]
        for place, row, first in zip(*(each.tolist() for each in listed), strict=True):
            text[place] = texts.text(row)
            original[place] = None if first == row else graph.urls[graph.captured[first]]
    return {"date": dates(when), "text": pa.array(text, TEXT), "duplicate_of": pa.array(original, TEXT)}
