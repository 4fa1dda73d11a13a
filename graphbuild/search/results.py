"""A search's rows, from the index if the snapshot has one, and otherwise from a scan."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from crawler.common.errors import FormatError, NotFoundError
from graphbuild.analysis.memo import keep_last
from graphbuild.analysis.patterns import ranges_within
from graphbuild.search.asked import Part
from graphbuild.search.index import Index, index_of
from graphbuild.search.match import OPEN, Match
from graphbuild.search.ranking import Hit, Ranking
from graphbuild.search.scan import scan
from graphbuild.search.snippets import Snippets
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import find_row
from graphbuild.storage.columns import Array
from graphbuild.text.spelling import folded

_ANCHORS_AT_ONCE = 256


class Results(NamedTuple):
    total: int
    read: Callable[[int, int], list[Match]]
    note: str  # What was not searched, and why.


def find(graph: Graph, parts: tuple[Part, ...], within: str | None, *, fold: bool) -> Results:
    try:
        index = index_of(graph)
    except (NotFoundError, FormatError) as lack:
        ids = _scanned(graph, parts, within)
        note = f"Only titles and anchors were searched: this graph {lack}."
        return Results(
            len(ids),
            lambda at, limit: _rows(graph, None, parts, list(map(Hit, ids[at : at + limit].tolist()))),
            note,
        )
    ranking = Ranking(graph, index, parts, None if within is None else ranges_within(graph, within), fold)
    return Results(
        ranking.total, lambda at, limit: _rows(graph, index, parts, ranking.hits(at, limit)), _note(index)
    )


@keep_last(4)
def _scanned(graph: Graph, parts: tuple[Part, ...], within: str | None) -> Array:
    return scan(graph, parts, None if within is None else ranges_within(graph, within))


def _note(index: Index) -> str:
    if not index.state.has_text:
        return "The pages' text was not searched, since the graph was built with --no-text."
    if unread := index.state.unread:
        return f"Of the pages, {unread:,} could not be read, so their text was not searched."
    return ""


def _rows(graph: Graph, index: Index | None, parts: tuple[Part, ...], hits: list[Hit]) -> list[Match]:
    snippets, rows = Snippets(parts), []
    for id, score, is_partial, copies in hits:
        title = snippet = ""
        if (row := find_row(graph.captured, id)) is not None:
            title = graph.titles[row]
            if index and index.texts and graph.facts is not None and (stored := index.texts.read(row)):
                quotable = stored.text if stored.quotable is None else stored.quotable
                snippet = snippets.of(quotable, graph.facts["snippet"].item(row))
        in_title, anchor = _where(graph, id, folded(title), parts, is_explained=is_partial or OPEN in snippet)
        page = id, graph.urls[id], title, graph.scores.item(id)
        rows.append(Match(*page, in_title, anchor, snippet, score and round(score, 4), is_partial, copies))
    return rows


def _where(
    graph: Graph, id: int, title: str, parts: tuple[Part, ...], *, is_explained: bool
) -> tuple[bool, str]:
    """Whether the title has any of the words, and for those that it lacks the commonest anchors that do.

    A page may have a million anchors. If its text explains the match, only the commonest are read.
    """
    in_title = any(piece in title for part in parts for piece in (part.text, *part.pieces))
    lacking = [part for part in parts if not all(piece in title for piece in part.pieces)]
    sought = {piece for part in lacking for piece in (part.text, *part.pieces) if piece not in title}
    found: dict[str, str] = {}
    for anchors in _anchors(graph, id) if lacking else ():
        compared = folded("\n".join(anchors))
        for piece in sought - found.keys():
            if (at := compared.find(piece)) >= 0:
                found[piece] = anchors[compared.count("\n", 0, at)]
        if is_explained or all(part.text in found for part in lacking):
            break
    pieces = (piece for part in lacking for piece in ([part.text] if part.text in found else part.pieces))
    return in_title, " | ".join(dict.fromkeys(found[piece] for piece in pieces if piece in found))


def _anchors(graph: Graph, id: int) -> Iterator[list[str]]:
    first, stop = graph.anchors.offsets[id : id + 2]
    for start in range(first, stop, _ANCHORS_AT_ONCE):
        yield [graph.texts[row] for row in range(start, min(start + _ANCHORS_AT_ONCE, stop))]
