"""A search without an index: one pass over a snapshot's titles and anchors."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from graphbuild.search.asked import Part
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array
from graphbuild.text.spelling import STAND_INS, folded

THREADS = 2
CHUNK_PAGES = 1 << 16

_MADE_BY_FOLDING = "แาำ"


class _Texts(NamedTuple):
    strings: Any  # an Arrow array
    pages: Array  # whose each is, counted from the chunk's first page


def scan(graph: Graph, parts: tuple[Part, ...], within: Sequence[range] | None) -> Array:
    """The pages that have each term somewhere in their title or in an anchor, best-ranked first."""
    needles = {piece for part in parts for piece in part.pieces}
    rare_first = sorted(needles, key=len, reverse=True)
    allowed, found = np.full(graph.num_nodes, within is None), np.zeros(graph.num_nodes, bool)
    for ids in within or ():
        allowed[ids.start : ids.stop] = True
    if graph.facts is not None:
        allowed[np.asarray(graph.captured)[graph.facts["noindex"]]] = False

    def scan_chunk(first: int) -> None:
        stop = min(first + CHUNK_PAGES, graph.num_nodes)
        found[first:stop] = _have_all(rare_first, _texts_of(graph, first, stop), allowed[first:stop])

    with ThreadPoolExecutor(THREADS) as threads:  # Arrow matches without the GIL.
        list(threads.map(scan_chunk, range(0, graph.num_nodes, CHUNK_PAGES)))
    return graph.ranking[found[graph.ranking]]


def _texts_of(graph: Graph, first: int, stop: int) -> list[_Texts]:
    """The titles and the anchors of the pages from `first` up to `stop`, read in place."""
    start, end = bisect_left(graph.captured, first), bisect_left(graph.captured, stop)
    titles = _Texts(graph.titles.to_arrow(start, end), np.asarray(graph.captured[start:end]) - first)
    bounds = np.asarray(graph.anchors.offsets[first : stop + 1], np.int64)
    pages = np.repeat(np.arange(stop - first), np.diff(bounds))
    return [titles, _Texts(graph.texts.to_arrow(bounds[0], bounds[-1]), pages)]


def _have_all(needles: Sequence[str], columns: list[_Texts], left: Array) -> Array:
    """Of the pages of a chunk that are `left`, those for which every needle is in one of their texts."""
    for needle in needles:
        if not left.all():
            columns = [_Texts(strings.filter(left[pages]), pages[left[pages]]) for strings, pages in columns]
        left = np.zeros_like(left)
        for strings, pages in columns:
            left[pages[_having(needle, strings)]] = True
    return left


def _having(needle: str, strings: Any) -> Array:
    """The rows that have a needle. Arrow finds those that may, and only they are folded, each text once."""
    from pyarrow.compute import match_substring_regex

    may_have = np.asarray(match_substring_regex(strings, _outline(needle)))
    candidates = strings.filter(may_have).dictionary_encode()
    have = np.array([needle in folded(text) for text in candidates.dictionary.to_pylist()], bool)
    rows: Array = np.flatnonzero(may_have)[have[np.asarray(candidates.indices)]]
    return rows


def _outline(needle: str) -> str:
    """An expression that any spelling of a needle matches: its plain letters in order, or else a stand-in.

    >>> _outline("น้ำ2").startswith("(?i)น.*2|[")
    True
    """
    letters = [
        letter
        for letter in needle
        if letter.isalnum() and letter not in _MADE_BY_FOLDING and unicodedata.is_normalized("NFD", letter)
    ]
    return f"(?i){'.*'.join(map(re.escape, letters))}|[{STAND_INS.replace('ς', '')}]"
