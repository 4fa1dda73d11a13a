"""The piece of a page's text that best shows why it was found."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from graphbuild.search.asked import Part, is_compound_of, terms_of
from graphbuild.search.match import CLOSE, OPEN
from graphbuild.text.spelling import levelled, usual
from graphbuild.text.words import is_unspaced, placed

LENGTH = 200  # Characters, without the marks.

_LEAD = 40  # Characters before the first match.
_MARGIN = 30  # Read on either side, so that the words at the edges are cut as in the whole text.
_PLACES_TRIED = 8  # For each term.
_OWN_MARKS = str.maketrans({OPEN: '"', CLOSE: '"', "\n": " "})

_Span = tuple[int, int]  # Where a match starts and stops.


class Snippets:
    def __init__(self, parts: tuple[Part, ...]) -> None:
        self._terms = terms_of(parts)
        self._anywhere = [part.text for part in parts if part.is_sought_by_letters]
        self._short = [part.text for part in parts if part.is_thai and len(part.text) >= 3]
        self._patterns = [re.compile(_pattern(term.words)) for term in self._terms]

    def of(self, text: str, length: int = LENGTH) -> str:
        """Whole words of a text, with the matches between OPEN and CLOSE.

        >>> from graphbuild.search.asked import parts_of
        >>> Snippets(parts_of("ปี")).of("ปีกนก ปีนี้")
        'ปีกนก «ปี»นี้'
        """
        shown = usual(text)
        compared, length = levelled(shown), min(length, LENGTH)
        start = max(self._best_place(compared, length) - _LEAD * length // LENGTH, 0)
        before = max(start - _MARGIN, 0)
        words = [(word, before + at) for word, at in placed(compared[before : start + length + _MARGIN])]
        words = [(word, at) for word, at in words if start <= at <= start + length - len(word)]
        if not words:
            return ""
        start = words[0][1] if start else 0
        stop = len(shown) if len(shown) <= start + length else words[-1][1] + len(words[-1][0])
        pieces, done = ["… " if start else ""], start
        for first, end in _joined([*self._matches(words), *self._pieces(compared, start, stop)]):
            pieces += (
                shown[done:first].translate(_OWN_MARKS),
                OPEN,
                shown[first:end].translate(_OWN_MARKS),
                CLOSE,
            )
            done = end
        return "".join([*pieces, shown[done:stop].translate(_OWN_MARKS), " …" if stop < len(shown) else ""])

    def _best_place(self, text: str, length: int) -> int:
        """The first of the matches that are followed by the most terms. A long term counts for more."""
        places = sorted(
            (found.start(), number)
            for number, pattern in enumerate(self._patterns)
            for found in islice(pattern.finditer(text), _PLACES_TRIED)
        )
        reach = length - _LEAD

        def worth(first: int) -> int:
            near = takewhile(lambda place: place[0] < places[first][0] + reach, places[first:])
            return sum([len(self._terms[number].text) for number in {number for _, number in near}])

        return places[max(range(len(places)), key=worth)][0] if places else 0

    def _matches(self, words: list[tuple[str, int]]) -> Iterator[_Span]:
        spelt = tuple(word for word, _ in words)
        for piece in self._short:
            for word, start in words:
                if piece in word and is_compound_of(word, piece):
                    yield start + word.index(piece), start + word.index(piece) + len(piece)
        for term in self._terms:
            size, first = len(term.words), term.words[0]
            for number in [number for number, word in enumerate(spelt) if word == first]:
                if spelt[number : number + size] == term.words:
                    yield words[number][1], words[number + size - 1][1] + len(term.words[-1])

    def _pieces(self, text: str, start: int, stop: int) -> Iterator[_Span]:
        for piece in self._anywhere:
            at = start
            while (at := text.find(piece, at, stop)) >= 0:
                yield at, (at := at + len(piece))


def _joined(spans: list[_Span]) -> list[_Span]:
    """In order, with those that touch made one."""
    joined: list[_Span] = []
    for start, stop in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], stop)
        else:
            joined.append((start, stop))
    return joined


def _pattern(words: Sequence[str]) -> str:
    """It begins with the letters themselves, which `re` finds far sooner than a word's boundary."""
    first, *rest = map(re.escape, words)
    letter = r"[^\W_ก-๛]"
    start = f"(?<!{letter}{first})" if words[0].isalnum() and not is_unspaced(words[0]) else ""
    end = f"(?!{letter})" if words[-1].isalnum() and not is_unspaced(words[-1]) else ""
    return r"[\W_]{0,8}".join([first + start, *rest]) + end
