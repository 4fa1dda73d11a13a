"""Choosing a topic's feature words, and turning pages into vectors of them.

scikit-learn is slow to import and a crawl needs none of it, so each function imports its own part.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawler.topic.model import page_words
from crawler.topic.words import STOP_WORDS

FEATURES = 1000

Counts = Any  # A sparse matrix: how often each word (column) occurs in each page (row).
Floats = NDArray[np.float64]


def count_words(texts: Iterable[str]) -> tuple[Counts, list[str]]:
    """Return the counts of all but the stop words, and the word of each column."""
    from sklearn.feature_extraction import DictVectorizer

    counter = DictVectorizer(sort=False)
    counts = counter.fit_transform(Counter(page_words(text)) for text in texts)
    columns = [column for column, word in enumerate(counter.feature_names_) if word not in STOP_WORDS]
    return counts[:, columns], [counter.feature_names_[column] for column in columns]


def choose(counts: Counts, labels: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the columns of the words whose presence chi-square ties most closely to the label."""
    from sklearn.feature_selection import chi2

    present = counts.sign()
    lacking = 1 - np.ravel(present.sum(axis=0)) / len(labels)  # The share of the pages without each word.
    columns = np.flatnonzero((lacking > 0) & (lacking < 1))
    if not len(columns):
        return columns
    # scikit-learn sums over the pages that have a word. Dividing adds those that lack it, as the paper does.
    chi_square = chi2(present[:, columns], labels)[0] / lacking[columns]
    return columns[np.argsort(-chi_square, kind="stable")[:FEATURES]]


def tf_idf(counts: Counts) -> Any:
    """Fit a transformer from counts to unit vectors, with idf = ln(pages / pages with the word)."""
    from sklearn.feature_extraction.text import TfidfTransformer

    transformer = TfidfTransformer(smooth_idf=False).fit(counts)
    transformer.idf_ -= 1  # scikit-learn adds 1, which would give weight to a menu that is on every page.
    return transformer
