"""Finding pages by their titles and anchors. There is no index: each word is one scan of those texts.

Thai is written without spaces, so a word matches anywhere in a text.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np

from graphbuild.columns import Array, Strings
from graphbuild.graph import Graph

THREADS = 2
CHUNK_TEXTS = 1 << 18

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


def words_of(text: str) -> tuple[str, ...]:
    """The distinct words of typed text, in one spelling.

    >>> words_of("ปี  ๒๕๗๐ 2570")
    ('ปี', '2570')
    """
    text = re.sub(_INVISIBLE, "", text).translate(str.maketrans(_THAI_DIGITS, _ARABIC_DIGITS))
    text = re.sub(f"{_NIKHAHIT}({_TONE}?){_SARA_AA}", rf"\1{_SARA_AM}", text)
    return tuple(dict.fromkeys(text.split()))


def matching_pages(graph: Graph, words: Sequence[str]) -> Array:
    """The pages that have each word in their title or in an anchor, best-ranked first and then by id."""
    found = np.ones(graph.num_nodes, bool)
    for word in words:
        found &= _pages_with(graph, _pattern(word))
        if not found.any():
            break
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


def _pages_with(graph: Graph, pattern: str) -> Array:
    """For each page, whether its title or one of its anchors matches."""
    found = np.zeros(graph.num_nodes, bool)
    captured, first_anchors = np.asarray(graph.captured), np.asarray(graph.anchors.offsets)
    for rows in _scan(graph.titles, pattern):
        found[captured[rows]] = True
    for rows in _scan(graph.texts, pattern):
        # In the column's own type, or searchsorted would convert the whole column.
        found[first_anchors.searchsorted(rows.astype(first_anchors.dtype), "right") - 1] = True
    return found


def _scan(texts: Strings, pattern: str) -> Iterator[Array]:
    """The rows that match, a chunk at a time. Arrow reads the mapped file in place, without the GIL."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def scan_chunk(first: int) -> Array:
        offsets = np.asarray(texts.offsets[first : first + CHUNK_TEXTS + 1], np.int64)
        chunk = pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, texts.data)))
        return first + np.flatnonzero(pc.match_substring_regex(chunk, pattern))

    with ThreadPoolExecutor(THREADS) as threads:
        yield from threads.map(scan_chunk, range(0, len(texts.offsets) - 1, CHUNK_TEXTS))
