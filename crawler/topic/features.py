"""Choosing a topic's feature words, and turning pages into vectors of them.

scikit-learn is slow to import and a crawl needs none of it, so each function imports its own part.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawler.topic.model import page_words

FEATURES = 1000

Counts = Any  # A sparse matrix: how often each word (column) occurs in each page (row).
Floats = NDArray[np.float64]

_STOP_WORDS = """
    about above after again against all also am an and any are as at be because been before being below
    between both but by can could did do does down during each few for from further had has have having he
    her here hers him his how however if in into is it its itself just may me might more most much must my
    no nor not now of off on once only or other our out over own same shall she should so some such than
    that the their them then there these they this those through to too under until up upon us very was we
    were what when where which while who whom why will with would you your
    และ ที่ ของ ใน การ ความ เป็น หรือ โดย ซึ่ง จาก ได้ ให้ กับ แต่ ว่า นี้ นั้น แล้ว ด้วย อยู่ เช่น คือ
    一个 一些 一种 我们 他们 你们 这个 那个 这些 这样 可以 因为 所以 但是 而且 以及 或者 如果 就是 没有 已经
"""
STOP_WORDS = frozenset(_STOP_WORDS.split()) | frozenset("abcdefghijklmnopqrstuvwxyz")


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
