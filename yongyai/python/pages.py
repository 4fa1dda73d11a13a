"""The stored page of each fetched node, with its HTML and its main text.

Pages are parsed in worker processes, because a hostile one can hang the parser.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np
from w3lib.encoding import html_to_unicode

from crawler.common import urls
from crawler.common.dates import moment
from crawler.common.errors import NotFoundError
from crawler.common.workers import OverLimitError, Workers, available_cores
from crawler.parse import main_text
from crawler.storage import repository
from crawler.storage.capture import NO_DATE, Capture
from graphbuild import Graph
from graphbuild.storage.columns import LISTED
from graphbuild.text.captures import page_rows, read_rows

_MAX_WORKERS = 4  # One process reads for them all.
_TASK_PAGES, _TASK_BYTES = 64, 2 << 20
_REMEDY = "put the repository or the imported files back, or build again from what there is"


@dataclass(slots=True)  # pandas makes columns of a dataclass's fields.
class FetchedPage:
    id: int
    url: str
    title: str
    date: str | None = None
    html: str = ""
    text: str = ""
    note: str = ""  # Why there is no text, or only a part of it.

    def __repr__(self) -> str:
        return f"<FetchedPage {urls.readable(self.url)}: {len(self.text):,} characters of text>"


_Unparsed = tuple[FetchedPage, Capture | None]


def fetched_pages(graph: Graph) -> Iterator[FetchedPage]:
    repository.check_format(graph.workspace)
    count = min(available_cores(), _MAX_WORKERS)
    pending: deque[Future[list[FetchedPage]]] = deque()
    lost: list[int] = []
    with Workers(count) as workers:
        for task in _tasks(_stored(graph, lost)):
            pending.append(workers.submit(_parse, task))
            if len(pending) > 2 * count:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    if lost:
        raise NotFoundError(
            f"{len(lost):,} of the pages of graph {graph.name} are no longer where the build found them, "
            f"such as {urls.readable(graph.url(lost[0]))}; {_REMEDY}"
        )


def _stored(graph: Graph, lost: list[int]) -> Iterator[_Unparsed]:
    """Yield each fetched node with its capture. The ids of those that cannot be found go into `lost`."""
    captures = graph.captures
    for row in np.flatnonzero(captures["fetched"] & (captures["status"] == LISTED)).tolist():
        id = graph.captured[row]
        yield FetchedPage(id, graph.url(id), "", note="from a link list, which has no text"), None
    for row, capture in read_rows(graph, page_rows(graph)):
        if capture:
            yield _described(graph, graph.captured[row], capture)
        else:
            lost.append(graph.captured[row])


def _described(graph: Graph, id: int, capture: Capture) -> _Unparsed:
    node = graph.node(id)
    return FetchedPage(
        id, node.url, node.title, None if capture.date == NO_DATE else moment(capture.date)
    ), capture


def _tasks(pages: Iterable[_Unparsed]) -> Iterator[list[_Unparsed]]:
    task, size = [], 0
    for page, capture in pages:
        task.append((page, capture))
        size += len(capture.body) if capture else 0
        if len(task) >= _TASK_PAGES or size >= _TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def _parse(task: list[_Unparsed]) -> list[FetchedPage]:
    for page, capture in task:
        if capture is None:
            continue
        if not capture.is_html:
            page.note = "not HTML"
            continue
        _, page.html = html_to_unicode(capture.header("Content-Type"), capture.body, url=capture.url)
        if cut := capture.note("Cut"):
            page.note = f"not stored whole: {cut}"
        try:
            page.text = main_text.read(capture)
        except OverLimitError:
            page.note = "the page defeats the parser"
    return [page for page, _ in task]
