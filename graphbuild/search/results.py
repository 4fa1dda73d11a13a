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
        score = None if score is None else round(score, 4)
        rows.append(
            Match(
                id,
                graph.urls[id],
                title,
                graph.scores.item(id),
                in_title,
                anchor,
                snippet,
                score,
                is_partial,
                copies,
            )
        )
    return rows


def _where(
    graph: Graph, id: int, title: str, parts: tuple[Part, ...], *, is_explained: bool
) -> tuple[bool, str]:
    """Whether the title has any of the words, and for those that it lacks the commonest anchors that do.

    A page may have a million anchors. If its text explains the match, only the commonest are read.
    """
    wanted = [[part.text, *(term.text for term in part.terms)] for part in parts]
    in_title = any(text in title for texts in wanted for text in texts)
    lacking = [
        texts
        for texts in wanted
        if not any(all(t in title for t in way) for way in (texts[:1], texts[1:]) if way)
    ]
    found: dict[str, str] = {}
    for anchors in _anchors(graph, id) if lacking else ():
        compared = folded("\n".join(anchors))
        for text in {text for texts in lacking for text in texts} - found.keys():
            if text not in title and (at := compared.find(text)) >= 0:
                found[text] = anchors[compared.count("\n", 0, at)]
        if is_explained or all(whole in found for whole, *_ in lacking):
            break
    shown = (
        found[text]
        for whole, *terms in lacking
        for text in ([whole] if whole in found else terms)
        if text in found
    )
    return in_title, " | ".join(dict.fromkeys(shown))


def _anchors(graph: Graph, id: int) -> Iterator[list[str]]:
    first, stop = graph.anchors.offsets[id : id + 2]
    for start in range(first, stop, _ANCHORS_AT_ONCE):
        yield [graph.texts[row] for row in range(start, min(start + _ANCHORS_AT_ONCE, stop))]
