"""Learning a lexicon from example texts: ridge regression for pages, and smoothed log odds for passages."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crawler.topic.features import Floats
from crawler.topic.lexicon import Lexicon, Word, frequencies
from crawler.topic.model import page_words
from crawler.topic.words import STOP_WORDS

MAX_WORDS = 30_000  # Those in the most examples.
MAX_EXAMPLES = 1000  # Of each kind. The regression's cost is cubic in them.

_MIN_PAGES = 2
_PENALTY = 0.3
_PRIOR_PAGES = 2  # Imagined for each word, and shared between the kinds, to pull rare words' odds to even.
_MIN_APART = 0.01
_DIGITS = 4


def learn(positives: Sequence[str], negatives: Sequence[str]) -> Lexicon | None:
    """Return None if the words do not tell the two kinds apart."""
    from scipy.sparse import csr_array  # A crawl needs none of it.

    positives, negatives = _spread(positives), _spread(negatives)
    pages = [page_words(text) for text in (*positives, *negatives)]
    labels = np.arange(len(pages)) < len(positives)
    holders = Counter(word for page in pages for word in dict.fromkeys(page) if word not in STOP_WORDS)
    words = [word for word, count in holders.most_common() if _MIN_PAGES <= count < len(pages)][:MAX_WORDS]
    column_of = {word: column for column, word in enumerate(words)}
    cells = [
        (row, column_of[word], amount)
        for row, page in enumerate(pages)
        for word, amount in frequencies(page, column_of).items()
    ]
    if not cells:
        return None
    rows, columns, amounts = map(np.array, zip(*cells, strict=True))

    in_positives = np.bincount(columns[labels[rows]], minlength=len(words))
    in_negatives = np.bincount(columns[~labels[rows]], minlength=len(words))
    idf = np.log(len(pages) / (in_positives + in_negatives))
    tf_idf = amounts * idf[columns]
    lengths = np.sqrt(np.bincount(rows, tf_idf**2))
    vectors = csr_array((tf_idf / lengths[rows], (rows, columns)), shape=(len(pages), len(words)))

    shares, unseen_scores = _ridge((vectors @ vectors.T).toarray(), labels.astype(float))
    baseline = unseen_scores[~labels].mean()
    apart = unseen_scores[labels].mean() - baseline
    if apart < _MIN_APART or not (in_positives.any() and in_negatives.any()):
        return None
    weights = vectors.T @ shares / apart
    measures = np.column_stack([idf, weights, _log_odds(in_positives, in_negatives)]).round(_DIGITS)
    entries = map(Word, *measures.T.tolist(), in_negatives.tolist())
    return Lexicon(round(float(baseline / apart), _DIGITS), dict(zip(words, entries, strict=True)))


def _spread(texts: Sequence[str]) -> Sequence[str]:
    step = -(-len(texts) // MAX_EXAMPLES)
    return texts[::step]


def _ridge(cosines: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Ridge regression in its dual form, where adding 1 to each cosine gives it an intercept.

    Return each page's share in the weights, and its score, less the intercept, had it been left out.
    """
    inverse = np.linalg.inv(cosines + 1 + _PENALTY * np.eye(len(labels)))
    shares = inverse @ labels
    left_out = labels - shares / np.diag(inverse)
    return shares, left_out - shares.sum()


def _log_odds(in_positives: NDArray[np.intp], in_negatives: NDArray[np.intp]) -> Floats:
    """Compare each word's part of the positives' words with its part of the negatives'."""
    even = in_positives.sum() / (in_positives.sum() + in_negatives.sum())
    odds = (in_positives + _PRIOR_PAGES * even) / (in_negatives + _PRIOR_PAGES * (1 - even))
    return np.asarray(np.log(odds * (1 - even) / even))
