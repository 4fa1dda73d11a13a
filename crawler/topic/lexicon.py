"""What a topic's examples say of every word in them. The strategy link-evidence judges by it.

The paper's classifier has a thousand words, and an anchor seldom holds one of them.
"""

import math
from collections import Counter
from collections.abc import Container
from functools import cache
from itertools import repeat
from typing import Annotated

import msgspec
from msgspec import Meta

from crawler.topic.words import STOP_WORDS

_LEAD_WORDS = 100  # A page's opening names its subject, so it counts twice.
_RELEVANT_FROM, _SLOPE = 0.7, 9  # Of a page's score, which is 0 for the mean negative and 1 for the positive.
_NAME_ODDS, _NAME_COMMONNESS = 0.07, -0.11  # Beside the cosine, in the score of an anchor.
_MIN_CONTEXT_WORDS = 5  # Fewer say less.
_WORST_CONTEXT = -1.0  # So that a passage on another subject cannot overrule an anchor on the topic.

_Bounded = Annotated[float, Meta(ge=-1e6, le=1e6)]


class Word(msgspec.Struct, frozen=True, array_like=True, gc=False):
    idf: Annotated[float, Meta(gt=0, le=100)]
    weight: _Bounded
    log_odds: _Bounded  # That a text is on the topic, for having this word.
    negatives: Annotated[int, Meta(ge=0, le=1 << 32)]  # The negative examples that have it.


class Lexicon(msgspec.Struct, frozen=True):
    baseline: _Bounded  # What the weights make of the mean negative example.
    words: dict[str, Word]


def frequencies(found: list[str], known: Container[str]) -> dict[str, float]:
    """Return 1 + ln(count) for each known word of a page, plus the same for its opening.

    >>> frequencies(["acid", *["the"] * 99, "base"], {"acid", "base", "salt"})
    {'acid': 2.0, 'base': 1.0}
    """
    counts = Counter(filter(known.__contains__, found))
    damped = dict(zip(counts, map(_damped, counts.values()), strict=True))
    for word, count in Counter(filter(known.__contains__, found[:_LEAD_WORDS])).items():
        damped[word] += _damped(count)
    return damped


@cache
def _damped(count: int) -> float:
    return 1 + math.log(count)


class Judge:
    """Scores pages, anchors and passages by a lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._baseline, self._words = lexicon.baseline, lexicon.words
        self._log_odds = {word: entry.log_odds for word, entry in lexicon.words.items()}

    def page(self, found: list[str]) -> float:
        """Return the relevance, from 0 to 1, of a page with these words."""
        score = self._dot(frequencies(found, self._words)) - self._baseline
        return (1 + math.tanh(_SLOPE * (score - _RELEVANT_FROM) / 2)) / 2

    def name(self, distinct: list[str]) -> float:
        """Score the words of an anchor and its URL, which are given without repeats or stop words."""
        known = [word for word in distinct if word in self._words]
        if not known:
            return 0
        extra = 0.0
        for word in known:
            entry = self._words[word]
            # A word that is common off the topic names a page that everybody links to, or a menu's item.
            extra += _NAME_ODDS * entry.log_odds + _NAME_COMMONNESS * math.log1p(entry.negatives)
        return self._dot(dict.fromkeys(known, 1.0)) + extra / len(distinct)

    def context(self, found: list[str]) -> float:
        """Return the mean log odds of the words near a link."""
        present = set(found) - STOP_WORDS
        total = math.fsum(map(self._log_odds.get, present, repeat(0.0)))  # Exact, whatever the set's order.
        return max(total / max(len(present), _MIN_CONTEXT_WORDS), _WORST_CONTEXT)

    def _dot(self, amounts: dict[str, float]) -> float:
        """Multiply the weights by the tf-idf vector of unit length."""
        product = squares = 0.0
        for word, amount in amounts.items():
            entry = self._words[word]
            tf_idf = amount * entry.idf
            product += tf_idf * entry.weight
            squares += tf_idf * tf_idf
        return product / (math.sqrt(squares) or 1)
