"""Learning a topic from example texts, after Xia, Liang and Guo (2006)."""

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.common.errors import UsageError
from crawler.topic import features, lexicon_training
from crawler.topic.features import Counts, Floats
from crawler.topic.model import LOG_ODDS_APART, Topic

ETA = 0.25
FOLDS = 5
MIN_EXAMPLES = FOLDS  # Of each kind, so that every fold has one.
_MIN_THRESHOLD = 0.01  # A page with no feature word scores 0, and is never relevant.


class Quality(NamedTuple):
    """How well the examples were judged by models that had not seen them."""

    precision: float
    recall: float
    f1: float


def train(
    positives: Sequence[str], negatives: Sequence[str], classifier: str = "widrow-hoff", seed: int = 0
) -> Topic:
    return train_and_assess(positives, negatives, classifier, seed)[0]


def train_and_assess(
    positives: Sequence[str], negatives: Sequence[str], classifier: str = "widrow-hoff", seed: int = 0
) -> tuple[Topic, Quality]:
    """Fit a topic to all the texts. Cross-validation gives its threshold and its quality."""
    require_enough(len(positives), "positive")
    require_enough(len(negatives), "negative")
    texts = [*positives, *negatives]
    order = random.Random(seed).sample(range(len(texts)), len(texts))
    counts, words = features.count_words(texts[number] for number in order)
    labels = np.array(order) < len(positives)

    folds = np.array(order) % FOLDS
    scores = np.zeros(len(texts))
    for fold in range(FOLDS):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        columns, tf_idf, weights = _fit(counts[seen], labels[seen], classifier)
        scores[unseen] = tf_idf.transform(counts[unseen][:, columns]) @ weights

    apart = float(scores[labels].mean() - scores[~labels].mean())
    if apart <= 0:
        raise _alike()
    threshold, quality = _best_threshold(scores[labels], scores[~labels])
    columns, tf_idf, weights = _fit(counts, labels, classifier)
    idf = dict(zip([words[column] for column in columns], tf_idf.idf_.tolist(), strict=True))
    topic = Topic(
        classifier=classifier,
        threshold=threshold,
        slope=LOG_ODDS_APART / apart,
        idf=idf,
        weights=dict(sorted(zip(idf, weights.tolist(), strict=True), key=lambda item: -item[1])),
        lexicon=lexicon_training.learn(positives, negatives),
    )
    return topic, quality


def require_enough(examples: int, kind: str) -> None:
    if examples < MIN_EXAMPLES:
        raise UsageError(
            f"too few usable {kind} examples: {examples}; give at least {MIN_EXAMPLES}, and 40 if you can"
        )


def widrow_hoff(vectors: Floats, labels: Sequence[bool]) -> Floats:
    """One pass of G ← G − 2η(G·I − L)I, from G = 0."""
    weights = np.zeros(vectors.shape[1])
    for vector, label in zip(vectors, labels, strict=True):
        weights -= 2 * ETA * (weights @ vector - label) * vector
    return weights


def _naive_bayes(vectors: Floats, labels: Sequence[bool]) -> Floats:
    from sklearn.naive_bayes import MultinomialNB

    off_topic, on_topic = MultinomialNB(alpha=0.1).fit(vectors, labels).feature_log_prob_
    return np.asarray(on_topic - off_topic)


def _svm(vectors: Floats, labels: Sequence[bool]) -> Floats:
    from sklearn.svm import LinearSVC

    machine = LinearSVC(class_weight="balanced", fit_intercept=False, random_state=0)
    return np.asarray(machine.fit(vectors, labels).coef_[0])


CLASSIFIERS: dict[str, Callable[[Floats, Sequence[bool]], Floats]] = {
    "widrow-hoff": widrow_hoff,
    "naive-bayes": _naive_bayes,
    "svm": _svm,
}


def _fit(counts: Counts, labels: NDArray[np.bool_], classifier: str) -> tuple[NDArray[np.intp], Any, Floats]:
    """Return the feature words' columns, their `tf_idf`, and their weights, which have unit length."""
    columns = features.choose(counts, labels)
    if not len(columns):
        raise _alike()
    tf_idf = features.tf_idf(counts[:, columns])
    weights = CLASSIFIERS[classifier](tf_idf.transform(counts[:, columns]).toarray(), labels.tolist())
    return columns, tf_idf, weights / (np.linalg.norm(weights) or 1)


def _best_threshold(positives: Floats, negatives: Floats) -> tuple[float, Quality]:
    """Return the cut with the best F1, halfway between two scores."""
    scores = np.unique(np.concatenate([positives, negatives]))
    cuts = np.maximum((scores[:-1] + scores[1:]) / 2, _MIN_THRESHOLD)
    right = len(positives) - np.searchsorted(np.sort(positives), cuts)
    accepted = right + len(negatives) - np.searchsorted(np.sort(negatives), cuts)
    f1 = 2 * right / (accepted + len(positives))
    best = f1.argmax()
    precision, recall = right[best] / max(accepted[best], 1), right[best] / len(positives)
    return float(cuts[best]), Quality(float(precision), float(recall), float(f1[best]))


def _alike() -> UsageError:
    return UsageError(
        "no words set the positive examples apart from the negative ones; "
        "give positives that share a subject, and negatives on other subjects"
    )
