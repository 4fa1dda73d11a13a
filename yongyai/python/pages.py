"""The stored page of each fetched node, with its HTML and its text.

Each input file is read once, from front to back, so the time is linear even for a file that was gzipped
whole. Pages are parsed in worker processes, because a hostile one can hang the parser.
"""

from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from crawler.common import urls
from crawler.common.dates import moment
from crawler.common.errors import NotFoundError
from crawler.common.workers import OverLimitError, Workers, available_cores
from crawler.storage import repository
from crawler.storage.capture import NO_DATE, Capture
from crawler.topic.model import page_text
from graphbuild import Graph, readers
from graphbuild.analysis.archive import MovedCaptures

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
    by_file: dict[str, array[int]] = defaultdict(lambda: array("I"))
    for id in map(int, graph.flagged(["fetched"], 0, graph.num_nodes)):
        if graph.node(id).status is None:
            yield FetchedPage(id, graph.url(id), "", note="from a link list, which has no text"), None
        else:
            by_file[_place(graph, id)[0]].append(id)
    sizes, moved = {file.path: file.size for file in graph.inputs}, MovedCaptures(graph)
    for name, ids in by_file.items():
        # In a file that was gzipped whole, all records have one offset. The date and URL tell them apart.
        wanted = {(_place(graph, id)[1], graph.date(id), graph.url(id)): id for id in ids}
        for offset, capture in _captures(graph, name, sizes[name]):
            address = urls.address(capture.url) or capture.url
            key = offset, capture.date, address if graph.manifest.options.keep_query else urls.node(address)
            if key in wanted:
                yield _described(graph, wanted.pop(key), capture)
        for (_, date, url), id in wanted.items():
            if found := moved.find(name, url, date or NO_DATE):
                yield _described(graph, id, found)
            else:
                lost.append(id)


def _described(graph: Graph, id: int, capture: Capture) -> _Unparsed:
    node = graph.node(id)
    return FetchedPage(
        id, node.url, node.title, None if capture.date == NO_DATE else moment(capture.date)
    ), capture


def _place(graph: Graph, id: int) -> tuple[str, int]:
    place = graph.record(id)
    assert place is not None, "a fetched node has a capture"
    return place


def _captures(graph: Graph, name: str, size: int) -> Iterator[tuple[int, Capture]]:
    path = graph.workspace / name
    for item in readers.read(path, 0, size) if path.is_file() else ():
        if isinstance(item, readers.Record) and item.capture.ok and item.capture.role == "page":
            yield item.offset, item.capture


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
            page.text = page_text(capture)
        except OverLimitError:
            page.note = "the page defeats the parser"
    return [page for page, _ in task]
