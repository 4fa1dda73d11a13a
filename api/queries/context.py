"""What pages say around their links. It is read from the stored pages when asked for."""

import atexit
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from api.asking.lookup import Url, find
from api.asking.query import Rows
from crawler.common import urls
from crawler.common.errors import NotFoundError
from graphbuild.snapshot.graph import Graph

if TYPE_CHECKING:
    from crawler.common.workers import Workers

_TASK_ROWS = 50


class Context(Struct):
    id: int
    url: str
    pagerank: float
    before: str
    anchor: str
    after: str
    note: str  # Why there is no text, if so.


def context(
    graph: Graph,
    url: Url,
    source: Annotated[str | None, Meta(description="One linking page, if not all of them.")] = None,
) -> Rows[Context]:
    """The text around the links to a page, best-ranked linking page first."""
    target = find(graph, url)
    only = None if source is None else find(graph, source)
    if only is not None and target not in graph.outlinks(only):
        names = urls.readable(graph.url(only)), urls.readable(graph.url(target))
        raise NotFoundError("{} does not link to {}; `backlinks` lists the pages that do".format(*names))

    def sources(offset: int, limit: int) -> list[int]:
        if only is not None:
            return [only][offset : offset + limit]
        return [link.id for link in graph.backlink_rows(target, offset, limit)]

    def read(offset: int, limit: int) -> list[Context]:
        ids = sources(offset, limit)
        tasks = (ids[first : first + _TASK_ROWS] for first in range(0, len(ids), _TASK_ROWS))
        return [row for task in tasks for row in _worker().submit(_rows, graph.folder, target, task).result()]

    for id in sources(0, 1):
        _check_stored(graph, id)
    return Rows(graph.in_degree(target) if only is None else 1, read)


def _check_stored(graph: Graph, id: int) -> None:
    if (record := graph.record(id)) and not (graph.workspace / record[0]).is_file():
        raise NotFoundError(
            f"`context` reads the pages that graph {graph.name} was built from, and {Path(record[0]).name} "
            "is missing; put the repository or the imported files back, or ask `anchors`, which needs neither"
        )


def _rows(snapshot: Path, target: int, sources: list[int]) -> list[Context]:
    from graphbuild.analysis.context import surroundings  # Only the worker needs the parser.

    graph = Graph(snapshot)
    return [
        Context(id, graph.url(id), graph.scores.item(id), before, graph.link(id, target).anchor, after, note)
        for id, (before, after, note) in zip(sources, surroundings(graph, target, sources), strict=True)
    ]


@cache
def _worker() -> "Workers":
    """One worker serves every question, since starting it takes longer than answering."""
    from crawler.common.workers import Workers

    workers = Workers(1)
    atexit.register(workers.shutdown)
    return workers
