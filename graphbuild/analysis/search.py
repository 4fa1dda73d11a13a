"""Finding pages by their titles and anchors. There is no index: a search is one scan of those texts.

Thai is written without spaces, so a word matches anywhere in a text.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec
import numpy as np

from graphbuild.analysis.memo import keep_last
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array

THREADS = 2
CHUNK_PAGES = 1 << 16

_INVISIBLE = "[\u00ad\u200b-\u200d\u2060\ufeff]"  # Hints for breaking and joining.
_SARA_AM, _NIKHAHIT, _SARA_AA, _TONE = "\u0e33", "\u0e4d", "\u0e32", "[\u0e48-\u0e4b]"
_ARABIC_DIGITS, _THAI_DIGITS = "0123456789", "๐๑๒๓๔๕๖๗๘๙"


class Match(msgspec.Struct, gc=False):
    id: int
    url: str
    title: str
    pagerank: float
    in_title: bool  # whether the title has any of the words
    anchor: str  # for each word that the title lacks, the commonest anchor that has it


class _Texts(NamedTuple):
    strings: Any  # an Arrow array
    pages: Array  # whose each is, counted from the chunk's first page


def words_of(text: str) -> tuple[str, ...]:
    """The distinct words of typed text, in one spelling.

    >>> words_of("ปี  ๒๕๗๐ 2570")
    ('ปี', '2570')
    """
    text = re.sub(_INVISIBLE, "", text).translate(str.maketrans(_THAI_DIGITS, _ARABIC_DIGITS))
    text = re.sub(f"{_NIKHAHIT}({_TONE}?){_SARA_AA}", rf"\1{_SARA_AM}", text)
    return tuple(dict.fromkeys(text.split()))


@keep_last(4)
def matching_pages(graph: Graph, words: tuple[str, ...]) -> Array:
    """The pages that have each word in their title or in an anchor, best-ranked first and then by id."""
    patterns = [_pattern(word) for word in sorted(words, key=len, reverse=True)]  # Long words are rarer.
    found = np.zeros(graph.num_nodes, bool)

    def scan(first: int) -> None:
        stop = min(first + CHUNK_PAGES, graph.num_nodes)
        found[first:stop] = _have_all(patterns, _texts_of(graph, first, stop), stop - first)

    with ThreadPoolExecutor(THREADS) as threads:  # Arrow matches without the GIL.
        list(threads.map(scan, range(0, graph.num_nodes, CHUNK_PAGES)))
    return graph.ranking[found[graph.ranking]]


def match_rows(graph: Graph, words: Sequence[str], ids: Array) -> list[Match]:
    """Say where the words stand, for some of the `matching_pages`."""
    patterns = [re.compile(_pattern(word)) for word in words]
    rows = []
    for node in map(graph.node, ids.tolist()):
        lacking = [pattern for pattern in patterns if not pattern.search(node.title)]
        anchors = dict.fromkeys(_commonest_anchor(graph, node.id, pattern) for pattern in lacking)
        in_title = len(lacking) < len(patterns)
        rows.append(Match(node.id, node.url, node.title, node.pagerank, in_title, " | ".join(anchors)))
    return rows


def _commonest_anchor(graph: Graph, id: int, pattern: re.Pattern[str]) -> str:
    texts = (graph.texts[row] for row in range(*graph.anchors.offsets[id : id + 2]))
    return next(filter(pattern.search, texts))


def _pattern(word: str) -> str:
    """Every spelling of a word, as an expression that means the same to RE2 and to `re`."""
    return f"{_INVISIBLE}*".join(map(_spellings, re.findall(f"{_TONE}?{_SARA_AM}|.", word)))


def _spellings(letter: str) -> str:
    if letter.endswith(_SARA_AM):  # Also typed as its two halves, with a tone mark before or between them.
        tone = letter[:-1]
        return f"(?:{letter}|{tone}{_NIKHAHIT}{_SARA_AA}|{_NIKHAHIT}{tone}{_SARA_AA})"
    if letter in _ARABIC_DIGITS:
        return f"[{letter}{_THAI_DIGITS[int(letter)]}]"
    # Cases are spelt out, because the two engines fold a few letters differently.
    cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
    return f"[{re.escape(''.join(sorted(cases)))}]"


def _texts_of(graph: Graph, first: int, stop: int) -> list[_Texts]:
    """The titles and the anchors of the pages from `first` up to `stop`, read in place."""
    start, end = bisect_left(graph.captured, first), bisect_left(graph.captured, stop)
    titles = _Texts(graph.titles.to_arrow(start, end), np.asarray(graph.captured[start:end]) - first)
    bounds = np.asarray(graph.anchors.offsets[first : stop + 1], np.int64)
    pages = np.repeat(np.arange(stop - first), np.diff(bounds))
    return [titles, _Texts(graph.texts.to_arrow(bounds[0], bounds[-1]), pages)]


def _have_all(patterns: Sequence[str], columns: list[_Texts], num_pages: int) -> Array:
    """For each page of a chunk, whether every pattern matches one of its texts."""
    from pyarrow.compute import match_substring_regex

    found = np.zeros(num_pages, bool)
    for strings, pages in columns:
        found[pages[np.asarray(match_substring_regex(strings, patterns[0]))]] = True
    if len(patterns) == 1 or not found.any():
        return found
    left = [_Texts(strings.filter(found[pages]), pages[found[pages]]) for strings, pages in columns]
    return _have_all(patterns[1:], left, num_pages)
