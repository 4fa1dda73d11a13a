"""The captures of many nodes, read in the order in which they are stored.

So the time is linear even for a file that was gzipped whole, in which all records have one offset.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from crawler.common import urls
from crawler.storage.capture import Capture
from graphbuild import readers
from graphbuild.analysis.archive import MovedCaptures
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.manifest import Input
from graphbuild.storage.columns import LISTED, Array

_SKIPPED_BYTES = 64 << 10  # It is quicker to begin reading anew than to read through more than this.


def page_rows(graph: Graph) -> Array:
    """The rows of `graph.captures` that are fetched pages, in the order in which they are stored."""
    captures = graph.captures
    rows = np.flatnonzero(captures["fetched"] & (captures["status"] < LISTED))
    return rows[np.lexsort((captures["offset"][rows], captures["input"][rows]))]


def read_rows(graph: Graph, rows: Array) -> Iterator[tuple[int, Capture | None]]:
    """Yield each of some `page_rows` with its capture, or with None if that is no longer to be found."""
    moved = MovedCaptures(graph)
    for number, of_file in groupby(rows, graph.captures["input"].item):
        file, own = graph.inputs[number], np.fromiter(of_file, np.int64)
        gaps = np.diff(graph.captures["offset"][own].astype(np.int64)) > _SKIPPED_BYTES
        for near in np.split(own, np.flatnonzero(gaps) + 1):
            places = graph.captures[["offset", "date"]][near].tolist()
            wanted = {
                (offset, date, graph.url(graph.captured[row])): row
                for row, (offset, date) in zip(near.tolist(), places, strict=True)
            }
            for offset, capture in _between(graph, file, places[0][0], places[-1][0]):
                url = capture.url if graph.manifest.options.keep_query else urls.node(capture.url)
                if (row := wanted.pop((offset, capture.date, url), None)) is not None:
                    yield row, capture
                if not wanted:
                    break
            for (_, date, url), row in wanted.items():
                yield row, moved.find(file.path, url, date)


def _between(graph: Graph, file: Input, first: int, last: int) -> Iterator[tuple[int, Capture]]:
    path = graph.workspace / file.path
    for item in readers.read(path, first, file.size) if path.is_file() else ():
        if isinstance(item, readers.Links) or (isinstance(item, readers.Record) and item.offset > last):
            return
        if isinstance(item, readers.Record) and item.capture.ok and item.capture.role == "page":
            item.capture.url = urls.address(item.capture.url) or item.capture.url
            yield item.offset, item.capture
