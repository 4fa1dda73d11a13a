"""What a topic's examples say of every word in them. The strategy link-evidence judges by it.

The paper's classifier has a thousand words, and an anchor seldom holds one of them.
"""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from operator import mul
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from crawler.topic.words import STOP_WORDS

_LEAD_WORDS = 100  # A page's opening names its subject, so it counts twice.
_RELEVANT_FROM, _SLOPE = 0.6, 9  # Of a page's score, which is 0 for the mean negative and 1 for the positive.
_NAME_ODDS, _NAME_COMMONNESS = 0.07, -0.11  # Beside the cosine, in the score of an anchor.
_MIN_CONTEXT_WORDS = 5  # Fewer say less.

_Bounded = Annotated[float, Meta(ge=-1e6, le=1e6)]


class Word(NamedTuple):
    idf: Annotated[float, Meta(gt=0, le=100)]
    weight: _Bounded
    log_odds: _Bounded  # That a text is on the topic, for having this word.
    negatives: Annotated[int, Meta(ge=0, le=1 << 32)]  # The negative examples that have it.


class Lexicon(msgspec.Struct, frozen=True):
    baseline: _Bounded  # What the weights make of the mean negative example.
    words: dict[str, Word]


def frequencies(found: list[str]) -> dict[str, float]:
    """Return 1 + ln(count) for each word of a page, plus the same for its opening.

    >>> frequencies(["acid"] + ["salt"] * 99 + ["base"])["base"], frequencies(["acid"])
    (1.0, {'acid': 2.0})
    """
    damped = {word: 1 + math.log(count) for word, count in Counter(found).items()}
    for word, count in Counter(found[:_LEAD_WORDS]).items():
        damped[word] += 1 + math.log(count)
    return damped


class Judge:
    """Scores pages, anchors and passages by a lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._baseline = lexicon.baseline
        entries = lexicon.words.items()
        self._idf = {word: entry.idf for word, entry in entries}
        self._weighted = {word: entry.idf * entry.weight for word, entry in entries}
        self._log_odds = {word: entry.log_odds for word, entry in entries}
        # A word that is common off the topic names a page that everybody links to, or a menu's item.
        self._in_name = {
            word: _NAME_ODDS * entry.log_odds + _NAME_COMMONNESS * math.log1p(entry.negatives)
            for word, entry in entries
        }

    def page(self, found: list[str]) -> float:
        """Return the relevance, from 0 to 1, of a page with these words."""
        score = self._dot(frequencies(found)) - self._baseline
        return (1 + math.tanh(_SLOPE * (score - _RELEVANT_FROM) / 2)) / 2

    def name(self, found: Iterable[str]) -> float:
        """Score the words of an anchor and its URL."""
        present = dict.fromkeys(set(found) - STOP_WORDS, 1.0)
        return self._dot(present) + _total(self._in_name, present) / (len(present) or 1)

    def context(self, found: Iterable[str]) -> float:
        """Return the mean log odds of the words near a link."""
        present = set(found) - STOP_WORDS
        return _total(self._log_odds, present) / max(len(present), _MIN_CONTEXT_WORDS)

    def _dot(self, amounts: dict[str, float]) -> float:
        """Multiply the weights by the tf-idf vector of unit length."""
        length = math.hypot(*map(mul, amounts.values(), map(self._idf.get, amounts, repeat(0))))
        weighted = map(mul, amounts.values(), map(self._weighted.get, amounts, repeat(0)))
        return math.fsum(weighted) / (length or 1)


def _total(values: dict[str, float], present: Iterable[str]) -> float:
    return math.fsum(map(values.get, present, repeat(0.0)))  # Exact, so a set's order makes no difference.
