"""What pages say around their links. It is read from the stored pages when asked for."""

import atexit
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from api.asking.lookup import External, Url, find
from api.asking.query import Rows
from crawler.common import urls
from crawler.common.errors import NotFoundError
from graphbuild.analysis.external import is_external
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
    external: External = False,
) -> Rows[Context]:
    """The text around the links to a page, best-ranked linking page first."""
    target = find(graph, url)
    only = None if source is None else find(graph, source)
    if only is not None and target not in graph.outlinks(only):
        names = urls.readable(graph.url(only)), urls.readable(graph.url(target))
        raise NotFoundError("{} does not link to {}; `backlinks` lists the pages that do".format(*names))

    among = is_external(graph, "page", target) if external and only is None else None

    def sources(offset: int, limit: int) -> list[int]:
        if only is not None:
            return [only][offset : offset + limit]
        return [link.id for link in graph.backlink_rows(target, offset, limit, among)]

    def read(offset: int, limit: int) -> list[Context]:
        ids = sources(offset, limit)
        texts = around(graph, [(id, target) for id in ids])
        return [
            Context(
                id, graph.url(id), graph.scores.item(id), before, graph.link(id, target).anchor, after, note
            )
            for id, (before, after, note) in zip(ids, texts, strict=True)
        ]

    for id in sources(0, 1):
        _check_stored(graph, id)
    total = graph.in_degree(target) if among is None else int(among.sum())
    return Rows(total if only is None else 1, read)


def around(graph: Graph, edges: list[tuple[int, int]]) -> list[tuple[str, str, str]]:
    """For each pair of source and target: the text before the link, that after it, and why there is none."""
    tasks = (edges[first : first + _TASK_ROWS] for first in range(0, len(edges), _TASK_ROWS))
    return [row for task in tasks for row in _worker().submit(_surroundings, graph.folder, task).result()]


def _check_stored(graph: Graph, id: int) -> None:
    if (record := graph.record(id)) and not (graph.workspace / record[0]).is_file():
        raise NotFoundError(
            f"`context` reads the pages that graph {graph.name} was built from, and {Path(record[0]).name} "
            "is missing; put the repository or the imported files back, or ask `anchors`, which needs neither"
        )


def _surroundings(snapshot: Path, edges: list[tuple[int, int]]) -> list[tuple[str, str, str]]:
    from graphbuild.analysis.context import surroundings  # Only the worker needs the parser.

    return surroundings(Graph(snapshot), edges)


@cache
def _worker() -> "Workers":
    """One worker serves every question, since starting it takes longer than answering."""
    from crawler.common.workers import Workers

    workers = Workers(1)
    atexit.register(workers.shutdown)
    return workers
